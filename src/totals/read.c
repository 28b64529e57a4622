/*
 * read.c
 *	  What the view calls when its parts are not enough.
 *
 * A view's functions run as whoever reads it, who may have no privilege on the
 * source, or even on the view if it lies inside another.  So the view shows a
 * ticket, which it reads from the ledger with its owner's privileges.
 *
 * Reading the source here, and not in the view's own SQL, keeps its cost out of
 * the plan of every read, where it would set off JIT.
 */
#include "postgres.h"

#include "funcapi.h"
#include "miscadmin.h"
#include "utils/acl.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "totals/leaves.h"
#include "totals/pending.h"
#include "totals/source.h"

PG_FUNCTION_INFO_V1(calc_totals_trusted);
PG_FUNCTION_INFO_V1(calc_totals_scan);
PG_FUNCTION_INFO_V1(calc_totals_regroup);

enum
{
	ARG_QUERY,
	ARG_TICKET,
	ARG_LOG_ROW,
	ARG_TRUSTED
};

/* A ledger that is empty, as after a schema-only restore, has no ticket to show. */
static bool
may_read(const Totals *totals, Oid reader, NullableDatum ticket)
{
	Oid view = totals->store->relids[PART_VIEW];

	return has_privs_of_role(reader, totals->store->owner) ||
		   (ledger_has_ticket(totals, ticket) &&
			(!ticket.isnull || pg_class_aclcheck(view, reader, ACL_SELECT) == ACLCHECK_OK));
}

/* It ends with store_leave(). */
static Totals *
enter(FunctionCallInfo fcinfo, StoreScope *scope)
{
	Store *store = PG_ARGISNULL(ARG_QUERY) ? NULL : store_of_part(PG_GETARG_OID(ARG_QUERY));
	Totals *totals;

	if (store == NULL)
		ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
				errmsg("the relation is not a part of a " TOTALS_KIND));
	*scope = totals_enter(store);
	totals = totals_of(store_open(store->relids[PART_VIEW], TOTALS_KIND, STORE_OWNERSHIP));
	if (!may_read(totals, scope->user, fcinfo->args[ARG_TICKET]))
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("permission denied for " TOTALS_KIND " \"%s\"",
					   get_rel_name(store->relids[PART_VIEW])));
	return totals;
}

static void
check_row_type(FunctionCallInfo fcinfo, const Totals *totals)
{
	Relation log = totals_open_part(totals, PART_LOG, AccessShareLock);

	if (get_fn_expr_argtype(fcinfo->flinfo, ARG_LOG_ROW) != log->rd_rel->reltype)
		ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
				errmsg("the row must be of type %s", totals->store->names[PART_LOG]));
	RelationClose(log);
}

/* The leaves whose rows in the parts count. */
Datum
calc_totals_trusted(PG_FUNCTION_ARGS)
{
	StoreScope scope;
	const Totals *totals = enter(fcinfo, &scope);
	Ledger ledger = ledger_read(totals, GetActiveSnapshot());
	List *trusted = NIL;
	Datum result;

	if (!pending_exists(totals->store->relids[PART_VIEW]))
		trusted = leaves_trusted(totals, leaves_of(totals->definition->source), &ledger);
	trusted = list_difference_oid(trusted, source_too_dirty(totals, trusted, false));

	result = SPI_datumTransfer(leaves_to_array(lcons_oid(FROZEN_LEAF, trusted)), false, -1);
	store_leave(scope);
	return result;
}

/* The unfrozen totals of all other leaves, labelled so that they count. */
Datum
calc_totals_scan(PG_FUNCTION_ARGS)
{
	StoreScope scope;
	const Totals *totals = enter(fcinfo, &scope);
	List *trusted =
		PG_ARGISNULL(ARG_TRUSTED) ? NIL : leaves_from_array(PG_GETARG_DATUM(ARG_TRUSTED));
	List *others = list_difference_oid(leaves_of(totals->definition->source), trusted);

	check_row_type(fcinfo, totals);
	InitMaterializedSRF(fcinfo, 0);
	if (others != NIL)
	{
		Ledger ledger = ledger_read(totals, GetActiveSnapshot());
		ListCell *cell;

		foreach(cell, others)
		{
			SourceScan scan = {lfirst_oid(cell), .from = ledger_unfrozen(&ledger)};
			Parameters parameters = {0};

			statement_return(source_totals(totals, scan, FROZEN_LEAF, &parameters), &parameters,
							 (ReturnSetInfo *) fcinfo->resultinfo);
		}
	}
	store_leave(scope);
	return (Datum) 0;
}

/* One group afresh, from a row of the log that has its keys.  NULL if it has no rows left. */
Datum
calc_totals_regroup(PG_FUNCTION_ARGS)
{
	StoreScope scope;
	const Totals *totals = enter(fcinfo, &scope);
	NullableDatum keys[INDEX_MAX_KEYS];
	Parameters parameters = {0};
	HeapTupleHeader group = NULL;
	TupleDesc columns;

	check_row_type(fcinfo, totals);
	get_call_result_type(fcinfo, NULL, &columns);
	if (!PG_ARGISNULL(ARG_LOG_ROW))
	{
		for (int i = 0; i < totals->definition->nkeys; i++)
			keys[i].value = GetAttributeByNum(PG_GETARG_HEAPTUPLEHEADER(ARG_LOG_ROW),
											  (AttrNumber) (i + 2), &keys[i].isnull);
		if (statement_read(
				source_totals(totals, (SourceScan){.group = keys}, FROZEN_LEAF, &parameters),
				&parameters) > 0)
			group = SPI_returntuple(SPI_tuptable->vals[0], columns);
	}
	store_leave(scope);
	if (group == NULL)
		PG_RETURN_NULL();
	PG_RETURN_HEAPTUPLEHEADER(group);
}
