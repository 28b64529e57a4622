/*
 * source.c
 *	  SQL that computes totals from the source: for a leaf, a group or a range of buckets.
 *
 * It is written from the definition each time, so it follows renames.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "storage/bufmgr.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/rls.h"
#include "utils/ruleutils.h"
#include "utils/timestamp.h"

#include "totals/columns.h"
#include "totals/source.h"

#define ALIAS "source"

/* Parsing and planning one group's query, in the planner's units. */
#define PLANNING_COST 30

char *
source_expression(const Definition *definition, const Expr *expr)
{
	return deparse_expression((Node *) expr, deparse_context_for(ALIAS, definition->source), false,
							  true);
}

char *
key_match(const GroupKey *key, const char *expr, NullableDatum value, Parameters *parameters)
{
	Oid type = getBaseType(key->type.oid);
	StringInfoData match;

	/* For a composite, IS NULL would also match one whose fields are all NULL. */
	if (value.isnull)
		return psprintf("(%s) IS NOT DISTINCT FROM NULL", expr);

	initStringInfo(&match);
	generate_operator_clause(&match,
							 type == key->type.oid
								 ? psprintf("(%s)", expr)
								 : psprintf("(%s)::%s", expr, format_type_with_typemod(type, -1)),
							 type, key->equality, bind_value(parameters, type, value.value), type);
	return match.data;
}

/* A range on the time itself, which an index or a partition key can use. */
static char *
bucket_match(GroupKey *key, const char *time, NullableDatum start, Parameters *parameters)
{
	bool is_date = key->type.oid == DATEOID;
	char *first;
	Datum last;

	if (start.isnull || (is_date ? DATE_NOT_FINITE(DatumGetDateADT(start.value))
								 : TIMESTAMP_NOT_FINITE(DatumGetTimestamp(start.value))))
		return key_match(key, time, start, parameters);

	first = bind_value(parameters, key->type.oid, start.value);
	last = bucket_datum(key, grid_next(&key->grid, bucket_time(key, start.value)));
	return psprintf("(%1$s) >= %2$s AND (%1$s) < %3$s", time, first,
					bind_value(parameters, key->type.oid, last));
}

static char *
state_aggregate(const Definition *definition, const KeptState *state)
{
	static const char *const names[] = {
		[STATE_COUNT] = "count", [STATE_ROWS] = "calc_agg", [STATE_CALCS] = "calc_combine_agg",
		[STATE_MIN] = "min",	 [STATE_MAX] = "max",		[STATE_SUM] = "sum"};
	bool is_ours = state->kind == STATE_ROWS || state->kind == STATE_CALCS;
	StringInfoData call;

	initStringInfo(&call);
	appendStringInfo(
		&call, "%s.%s(%s)", is_ours ? extension_schema_name() : "pg_catalog", names[state->kind],
		state->args == NIL ? "*" : source_expression(definition, (Expr *) state->args));
	if (state->filter != NULL)
		appendStringInfo(&call, " FILTER (WHERE %s)", source_expression(definition, state->filter));
	return call.data;
}

/* A partition has privileges and policies of its own, which reading it by its parent ignores. */
static bool
can_read_alone(Oid leaf, Oid source)
{
	return leaf == source || (pg_class_aclcheck(leaf, GetUserId(), ACL_SELECT) == ACLCHECK_OK &&
							  check_enable_rls(leaf, InvalidOid, true) != RLS_ENABLED &&
							  check_enable_rls(source, InvalidOid, true) != RLS_ENABLED &&
							  get_rel_relispartition(leaf));
}

static void
append_from_and_where(StringInfo sql, Oid source, Oid leaf)
{
	const char *bounds;

	if (leaf == ALL_LEAVES)
		appendStringInfo(sql, " FROM %s " ALIAS " WHERE true", relation_name(source));
	else if (can_read_alone(leaf, source))
		appendStringInfo(sql, " FROM ONLY %s " ALIAS " WHERE true", relation_name(leaf));
	else
	{
		bounds = get_rel_relispartition(leaf) ? pg_get_partconstrdef_string(leaf, ALIAS) : NULL;
		appendStringInfo(sql, " FROM %s " ALIAS " WHERE tableoid = '%u' AND %s",
						 relation_name(source), leaf, bounds && *bounds ? bounds : "true");
	}
}

static void
append_narrowing(StringInfo sql, const Definition *definition, SourceScan scan,
				 Parameters *parameters)
{
	const GroupKey *bucket = definition->bucket;

	for (int i = 0; i < definition->nkeys && scan.group != NULL; i++)
	{
		GroupKey *key = &definition->keys[i];
		const char *expr = source_expression(definition, indexable_part(key));

		appendStringInfo(sql, " AND %s",
						 key->time ? bucket_match(key, expr, scan.group[i], parameters)
								   : key_match(key, expr, scan.group[i], parameters));
	}
	if (scan.from != NULL)
		appendStringInfo(sql, " AND ((%1$s) >= %2$s OR (%1$s) IS NULL)",
						 source_expression(definition, bucket->time),
						 bind_value(parameters, bucket->type.oid, *scan.from));
	if (scan.until != NULL)
		appendStringInfo(sql, " AND (%s) < %s", source_expression(definition, bucket->time),
						 bind_value(parameters, bucket->type.oid, *scan.until));
}

char *
source_totals(const Totals *totals, SourceScan scan, Oid label, Parameters *parameters)
{
	const Definition *definition = totals->definition;
	StringInfoData sql;

	initStringInfo(&sql);
	appendStringInfo(&sql, "SELECT '%u'::oid AS leaf", label);
	for (int i = 0; i < definition->nkeys; i++)
		appendStringInfo(&sql, ", %s AS key_%d",
						 source_expression(definition, definition->keys[i].expr), i + 1);
	for (int i = 0; i < definition->nstates; i++)
		appendStringInfo(&sql, ", %s AS total_%d",
						 state_aggregate(definition, &definition->states[i]), i + 1);

	append_from_and_where(&sql, definition->source, scan.leaf);
	if (definition->where != NULL)
		appendStringInfo(&sql, " AND %s", source_expression(definition, definition->where));
	append_narrowing(&sql, definition, scan, parameters);

	/* By position: the source may have a column called key_1. */
	for (int i = 0; i < definition->nkeys; i++)
		appendStringInfo(&sql, "%s%d", i == 0 ? " GROUP BY " : ", ", i + 2);
	if (definition->nkeys == 0)
		appendStringInfoString(&sql, " HAVING count(*) > 0");
	return sql.data;
}

static Cost
scan_cost(const Totals *totals, SourceScan scan)
{
	Parameters parameters = {0};
	const char *sql = source_totals(totals, scan, FROZEN_LEAF, &parameters);

	return statement_cost(sql, &parameters);
}

/* One dirty group of each leaf stands for the rest. */
List *
source_too_dirty(const Totals *totals, const List *leaves, bool leaf_by_leaf)
{
	const Definition *definition = totals->definition;
	Relation dirty = totals_open_part(totals, PART_DIRTY, AccessShareLock);
	bool is_empty = RelationGetNumberOfBlocks(dirty) == 0;
	List *too_dirty = NIL;
	SPITupleTable *samples;

	RelationClose(dirty);
	if (is_empty)
		return NIL;

	statement_read(psprintf("SELECT DISTINCT ON (leaf) count(*) OVER (PARTITION BY leaf), *"
							" FROM (SELECT DISTINCT * FROM %s) groups",
							totals->store->names[PART_DIRTY]),
				   NULL);
	samples = SPI_tuptable;
	for (uint64 row = 0; row < samples->numvals; row++)
	{
		NullableDatum values[INDEX_MAX_KEYS + 1] = {0};
		Oid leaf;
		Cost one_group;

		for (int i = 0; i < definition->nkeys + 2; i++)
			values[i].value =
				SPI_getbinval(samples->vals[row], samples->tupdesc, i + 1, &values[i].isnull);
		leaf = DatumGetObjectId(values[1].value);
		if (!list_member_oid(leaves, leaf))
			continue;

		one_group = PLANNING_COST +
					scan_cost(totals, (SourceScan){leaf_by_leaf ? leaf : ALL_LEAVES, &values[2]});
		if (one_group * (Cost) DatumGetInt64(values[0].value) >
			PLANNING_COST + scan_cost(totals, (SourceScan){.leaf = leaf}))
			too_dirty = lappend_oid(too_dirty, leaf);
	}
	return too_dirty;
}
