/*
 * scan.c
 *	  The foreign-data wrapper that totals views read through.
 *
 * The executor has checked that the view's owner may read the foreign table.  The
 * scan itself runs as the reader, and becomes an owner only to run that one's code.
 */
#include "postgres.h"

#include "access/parallel.h"
#include "commands/explain.h"
#include "executor/executor.h"
#include "nodes/nodeFuncs.h"
#include "utils/builtins.h"
#include "utils/datum.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/ruleutils.h"

#include "compat.h"
#include "rollup/condition.h"
#include "settings.h"
#include "totals/groups_table.h"
#include "totals/read/reader.h"
#include "totals/read/scan.h"
#include "totals/request.h"

PG_FUNCTION_INFO_V1(calc_totals_handler);

/* In the planner's units: about 5,000 rows of a table. */
#define SLOW_READ_COST 100

/* How long after a refresh another may be asked for, where that will not help for good. */
#define FUTILE_PAUSE_MS 10000

typedef struct TotalsScan
{
	Totals *totals;
	const List *columns;
	bool *states; /* that those need */
	int order;
	List *conditions;
	List *values; /* of ExprState */
	MemoryContext value_context;

	Reading *reading; /* NULL until the first row is asked for */
	Reader *reader;
	bool is_started;
	bool is_done;
	bool has_rows;
} TotalsScan;

static bool *
states_needed(const Rollup *rollup, const List *columns)
{
	bool *states = palloc0(rollup->nstates);
	ListCell *cell;

	for (int i = 0; i < rollup->nstates; i++)
	{
		const State *state = &rollup->states[i];

		foreach(cell, columns)
			states[i] |= lfirst_int(cell) == result_column(rollup, i) ||
						 (lfirst_int(cell) >= state->first_column &&
						  lfirst_int(cell) < state->first_column + state->ncolumns);
	}
	return states;
}

static void
begin_scan(ForeignScanState *node, int flags)
{
	const ForeignScan *plan = (ForeignScan *) node->ss.ps.plan;
	TotalsScan *scan = node->fdw_state = palloc0(sizeof(TotalsScan));
	ListCell *cell;

	scan->totals = totals_of_groups(node->ss.ss_currentRelation);
	scan->columns = list_nth(plan->fdw_private, SCAN_COLUMNS);
	scan->states = states_needed(scan->totals->rollup, scan->columns);
	scan->order = intVal(list_nth(plan->fdw_private, SCAN_ORDER));
	scan->values = ExecInitExprList(plan->fdw_exprs, &node->ss.ps);
	scan->value_context = AllocSetContextCreate(CurrentMemoryContext, "combine_calc conditions",
												ALLOCSET_SMALL_SIZES);
	foreach(cell, (List *) list_nth(plan->fdw_private, SCAN_CONDITIONS))
	{
		const List *items = lfirst(cell);

		scan->conditions = lappend(
			scan->conditions,
			condition_create(scan->totals->rollup, (int) list_nth_oid(items, CONDITION_ITEM_KEY),
							 list_nth_oid(items, CONDITION_ITEM_KIND),
							 (StrategyNumber) list_nth_oid(items, CONDITION_ITEM_STRATEGY),
							 list_nth_oid(items, CONDITION_ITEM_OPERATOR_TYPE),
							 list_nth_oid(items, CONDITION_ITEM_VALUE_TYPE)));
	}
	ExecStoreAllNullTuple(node->ss.ss_ScanTupleSlot);
}

/* False if no group can meet the conditions. */
static bool
set_values(TotalsScan *scan, ExprContext *context)
{
	ListCell *condition;
	ListCell *expression;

	MemoryContextReset(scan->value_context);
	MemoryContextSwitchTo(scan->value_context);
	forboth(condition, scan->conditions, expression, scan->values)
	{
		ExprState *state = lfirst(expression);
		NullableDatum value;

		value.value = ExecEvalExpr(state, context, &value.isnull);
		if (!value.isnull && !IsA(state->expr, Const) &&
			get_typlen(exprType((Node *) state->expr)) == -1)
			value.value = PointerGetDatum(PG_DETOAST_DATUM(value.value));
		if (!condition_set_value(lfirst(condition), value))
			return false;
	}
	return true;
}

static void
start_scan(ForeignScanState *node)
{
	TotalsScan *scan = node->fdw_state;
	EState *estate = node->ss.ps.state;
	MemoryContext caller = MemoryContextSwitchTo(estate->es_query_cxt);

	if (scan->reading == NULL)
	{
		scan->reading = reading_begin(scan->totals, estate->es_snapshot, NULL);
		scan->reader = reader_open(scan->reading, scan->totals, scan->states, READ_ALL);
	}
	scan->is_started = true;
	scan->has_rows = false;
	scan->is_done = !set_values(scan, node->ss.ps.ps_ExprContext);
	if (!scan->is_done)
		reader_start(scan->reader, scan->conditions, scan->order & SCAN_BY_TIME,
					 scan->order & SCAN_BACKWARD);
	MemoryContextSwitchTo(caller);
}

static const Partial *
next_group(TotalsScan *scan)
{
	const Partial *group = scan->is_done ? NULL : reader_next(scan->reader);

	if (likely(group != NULL))
	{
		scan->has_rows = true;
		return group;
	}
	scan->is_done = true;
	if (scan->has_rows || scan->totals->rollup->nkeys > 0)
		return NULL;
	scan->has_rows = true;
	return reader_empty_group(scan->reader);
}

/* With a bit for each state, whatever was stored. */
static NullableDatum
unknown_states(const Rollup *rollup, const Partial *group)
{
	VarBit *bits = group->unknown != NULL ? make_state_bits(rollup, CurrentMemoryContext) : NULL;

	for (int i = 0; i < rollup->nstates && bits != NULL; i++)
		if (state_bit(group->unknown, i))
			set_state_bit(bits, i);
	return (NullableDatum){PointerGetDatum(bits), bits == NULL};
}

static TupleTableSlot *
iterate_scan(ForeignScanState *node)
{
	TotalsScan *scan = node->fdw_state;
	const Rollup *rollup = scan->totals->rollup;
	TupleTableSlot *slot = ExecClearTuple(node->ss.ss_ScanTupleSlot);
	const Partial *group;
	ListCell *cell;

	if (unlikely(!scan->is_started))
		start_scan(node);
	if ((group = next_group(scan)) == NULL)
		return slot;
	foreach(cell, scan->columns)
	{
		int column = lfirst_int(cell);
		NullableDatum value =
			column < rollup->ncolumns
				? (NullableDatum){group->row.values[column], group->row.nulls[column]}
			: column == unknown_column(rollup)
				? unknown_states(rollup, group)
				: partial_result(rollup, group, column - result_column(rollup, 0));

		slot->tts_values[column] = value.value;
		slot->tts_isnull[column] = value.isnull;
	}
	return ExecStoreVirtualTuple(slot);
}

static void
rescan(ForeignScanState *node)
{
	((TotalsScan *) node->fdw_state)->is_started = false;
}

static bool
deserves_refresh(const Reading *reading)
{
	if (reading->log_rows > auto_refresh_rows)
		return true;
	return reading->source_cost >= SLOW_READ_COST &&
		   (!reading->has_lasting_fault || reading->control->refreshed_at == DT_NOBEGIN ||
			TimestampDifferenceExceeds(reading->control->refreshed_at, GetCurrentTimestamp(),
									   FUTILE_PAUSE_MS));
}

static void
end_scan(ForeignScanState *node)
{
	TotalsScan *scan = node->fdw_state;

	if (scan->reading == NULL)
		return;
	if (deserves_refresh(scan->reading))
		request_after_slow_read(scan->totals->base);
	ExecClearTuple(node->ss.ss_ScanTupleSlot);
	reader_close(scan->reader);
	reading_end(scan->reading);
}

static char *
key_label(const Rollup *rollup, int number)
{
	const char *name = rollup->keys[number].name;

	return name != NULL ? pstrdup(quote_identifier(name)) : rollup_column_name(rollup, number);
}

static char *
describe_conditions(const ForeignScanState *node, const ExplainState *explain)
{
	const TotalsScan *scan = node->fdw_state;
	List *context = set_deparse_context_plan(explain->deparse_cxt, node->ss.ps.plan, NIL);
	StringInfoData text;
	ListCell *cell;
	ListCell *value;

	initStringInfo(&text);
	forboth(cell, scan->conditions, value, ((ForeignScan *) node->ss.ps.plan)->fdw_exprs)
	{
		const Condition *condition = lfirst(cell);

		appendStringInfo(&text, "%s(%s ", text.len > 0 ? " AND " : "",
						 key_label(scan->totals->rollup, condition->number));
		if (condition->kind == CONDITION_IS_NULL || condition->kind == CONDITION_IS_NOT_NULL)
			appendStringInfoString(&text, condition->kind == CONDITION_IS_NULL ? "IS NULL)"
																			   : "IS NOT NULL)");
		else
			appendStringInfo(&text, condition->kind == CONDITION_IN ? "%s ANY (%s))" : "%s %s)",
							 get_opname(condition->opno),
							 deparse_expression(lfirst(value), context, explain->verbose, false));
	}
	return text.data;
}

static List *
describe_order(const TotalsScan *scan)
{
	KeyOrder order = key_order(scan->totals->rollup, scan->order & SCAN_BY_TIME);
	List *keys = NIL;

	for (int i = 0; i < order.nkeys; i++)
		keys = lappend(keys, psprintf("%s%s", key_label(scan->totals->rollup, order.numbers[i]),
									  scan->order & SCAN_BACKWARD ? " DESC" : ""));
	return keys;
}

static void
explain_count(const char *label, int64 count, ExplainState *explain)
{
	if (count > 0 || explain->format != EXPLAIN_FORMAT_TEXT)
		ExplainPropertyInteger(label, NULL, count, explain);
}

static void
explain_scan(ForeignScanState *node, ExplainState *explain)
{
	const TotalsScan *scan = node->fdw_state;
	const Reading *reading = scan->reading;

	ExplainPropertyText("Totals", totals_name(scan->totals), explain);
	if (scan->conditions != NIL)
		ExplainPropertyText("Key Cond", describe_conditions(node, explain), explain);
	if (scan->order & SCAN_IS_ORDERED)
		ExplainPropertyList("Order", describe_order(scan), explain);
	if (!explain->analyze || reading == NULL)
		return;
	explain_count("Log Rows", reading->log_rows, explain);
	explain_count("Dirty Groups", reading->dirty_groups, explain);
	explain_count("Stale Partitions", reading->stale_leaves, explain);
	explain_count("Source Rows", reading->source_rows, explain);
}

Datum
calc_totals_handler(PG_FUNCTION_ARGS)
{
	FdwRoutine *routine = makeNode(FdwRoutine);

	routine->GetForeignRelSize = totals_estimate_size;
	routine->GetForeignPaths = totals_add_paths;
	routine->GetForeignPlan = totals_make_plan;
	routine->BeginForeignScan = begin_scan;
	routine->IterateForeignScan = iterate_scan;
	routine->ReScanForeignScan = rescan;
	routine->EndForeignScan = end_scan;
	routine->ExplainForeignScan = explain_scan;
	PG_RETURN_POINTER(routine);
}
