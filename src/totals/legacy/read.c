/*
 * read.c
 *	  The functions that views and triggers of 1.0 name.
 *
 * Such a view adds up the rows of its parts for the leaves that we call trusted,
 * and whatever calc_totals_scan() returns.  We trust only the frozen ones.
 *
 * The functions run as whoever reads the view, who may have no privilege on the
 * source.  So the view shows a ticket, which it reads with its owner's privileges.
 */
#include "postgres.h"

#include "access/relation.h"
#include "funcapi.h"
#include "miscadmin.h"
#include "utils/acl.h"
#include "utils/array.h"
#include "utils/fmgrprotos.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "calc/stored.h"
#include "store/run.h"
#include "totals/legacy/layout.h"
#include "totals/read/source.h"

PG_FUNCTION_INFO_V1(calc_totals_trusted);
PG_FUNCTION_INFO_V1(calc_totals_scan);
PG_FUNCTION_INFO_V1(calc_totals_regroup);
PG_FUNCTION_INFO_V1(calc_totals_queue);
PG_FUNCTION_INFO_V1(calc_totals_keyed);

typedef struct TicketCheck
{
	NullableDatum shown;
	bool is_right;
} TicketCheck;

typedef struct LegacyScan
{
	const Rollup *rollup;
	const ReturnSetInfo *result;
} LegacyScan;

static void
check_ticket(const Datum *values, const bool *nulls, void *argument)
{
	TicketCheck *check = argument;

	check->is_right |= !nulls[0] && !check->shown.isnull &&
					   DatumGetBool(DirectFunctionCall2(uuid_eq, values[0], check->shown.value));
}

/* A ledger that is empty, as after a schema-only restore, has no ticket to show. */
static bool
may_read(Store *store, NullableDatum ticket)
{
	static const Statement tickets = {"SELECT ticket FROM {5}", .columns = {UUIDOID},
									  .reads_all = true, .keeps_snapshot = true};
	TicketCheck check = {ticket};
	StoreScope scope = store_enter(store);
	uint64 count = store_execute(store, &tickets, NULL, check_ticket, &check);

	store_leave(scope);
	return check.is_right || store_permits(store, STORE_OWNERSHIP) ||
		   (count == 0 && store_permits(store, ACL_SELECT));
}

static Totals *
totals_of_call(FunctionCallInfo fcinfo)
{
	Totals *totals = totals_of_part(PG_ARGISNULL(0) ? InvalidOid : PG_GETARG_OID(0), PART_QUERY);

	if (!totals->is_legacy || !may_read(totals->store, fcinfo->args[1]))
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("permission denied for totals view \"%s\"", totals_name(totals)));
	return totals;
}

Datum
calc_totals_trusted(PG_FUNCTION_ARGS)
{
	totals_of_call(fcinfo);
	PG_RETURN_ARRAYTYPE_P(construct_array(&(Datum){ObjectIdGetDatum(NO_LEAF)}, 1, OIDOID,
										  sizeof(Oid), true, TYPALIGN_INT));
}

static void
return_partial(const Partial *partial, void *argument)
{
	const LegacyScan *scan = argument;
	Columns row = make_row(scan->result->setDesc->natts);

	legacy_fill_row(scan->rollup, partial, row);
	tuplestore_putvalues(scan->result->setResult, scan->result->setDesc, row.values, row.nulls);
}

Datum
calc_totals_scan(PG_FUNCTION_ARGS)
{
	Totals *totals = totals_of_call(fcinfo);
	Relation log = legacy_open(totals, LEGACY_LOG, AccessShareLock);
	LegacyScan scan = {totals->rollup, (ReturnSetInfo *) fcinfo->resultinfo};
	Reading *reading;
	bool are_all;
	ListCell *cell;

	if (get_fn_expr_argtype(fcinfo->flinfo, 2) != log->rd_rel->reltype)
		ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
				errmsg("the row must be of type %s", totals->store->names[LEGACY_LOG]));
	relation_close(log, NoLock);
	InitMaterializedSRF(fcinfo, 0);

	reading = reading_begin(totals, GetActiveSnapshot(), NULL);
	foreach(cell, reading_leaves(reading, NIL, &are_all))
		source_read_leaf(reading, lfirst_oid(cell), NIL, NULL, (Sink){return_partial, &scan});
	reading_end(reading);
	return (Datum) 0;
}

/* The view calls it for a dirty group of a trusted leaf, and frozen groups are never dirty. */
Datum
calc_totals_regroup(PG_FUNCTION_ARGS)
{
	store_damaged(totals_of_call(fcinfo)->store);
}

/* The WHEN clause of a trigger that 1.0 made, which conversion leaves as it is. */
Datum
calc_totals_queue(PG_FUNCTION_ARGS)
{
	PG_RETURN_BOOL(true);
}

Datum
calc_totals_keyed(PG_FUNCTION_ARGS)
{
	Calc scratch;

	check_calc_is_keyed(calc_unpack(PG_GETARG_DATUM(0), &scratch));
	PG_RETURN_DATUM(PG_GETARG_DATUM(0));
}
