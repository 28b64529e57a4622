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
#include "parser/parsetree.h"
#include "utils/builtins.h"
#include "utils/datum.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/rls.h"
#include "utils/ruleutils.h"

#include "compat.h"
#include "rollup/condition.h"
#include "settings.h"
#include "totals/answer/answer.h"
#include "totals/core/groups_table.h"
#include "totals/read/parallel.h"
#include "totals/read/policy.h"
#include "totals/read/reader.h"
#include "totals/scan/explain.h"
#include "totals/scan/hold.h"
#include "totals/scan/plan.h"
#include "totals/scan/secure_scan.h"
#include "totals/scan/styles.h"
#include "totals/storage/request.h"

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
	const List *answer_items;
	const List *planned_leaves;
	SourceHold hold;
	int security;

	Reading *reading; /* NULL until the first row is asked for */
	Reader *reader;
	Answer *answer; /* in place of the reader */
	const NullableDatum *answer_values;
	bool is_started;
	bool is_reading;
	bool is_done;
	bool has_rows;
} TotalsScan;

static bool *
states_needed(const Rollup *rollup, const List *columns)
{
	bool *states = palloc0(rollup->nstates);

	for (int i = 0; i < rollup->nstates; i++)
		states[i] = groups_state_is_read(rollup, i, columns);
	return states;
}

static bool
reads_history(const TotalsScan *scan)
{
	return scan->answer_items == NIL || intVal(list_nth(scan->answer_items, ANSWER_HISTORY)) != 0;
}

static void
begin_scan(ForeignScanState *node, int flags)
{
	const ForeignScan *plan = (ForeignScan *) node->ss.ps.plan;
	TotalsScan *scan = node->fdw_state = palloc0(sizeof(TotalsScan));

	scan->totals = totals_of_groups(node->ss.ss_currentRelation);
	totals_check_styles(scan->totals);
	scan->columns = list_nth(plan->fdw_private, SCAN_COLUMNS);
	scan->states = states_needed(scan->totals->rollup, scan->columns);
	scan->order = intVal(list_nth(plan->fdw_private, SCAN_ORDER));
	scan->values = ExecInitExprList(plan->fdw_exprs, &node->ss.ps);
	scan->value_context = AllocSetContextCreate(CurrentMemoryContext, "combine_calc conditions",
												ALLOCSET_SMALL_SIZES);
	scan->conditions =
		conditions_from_items(scan->totals->rollup, list_nth(plan->fdw_private, SCAN_CONDITIONS));
	scan->answer_items = list_nth(plan->fdw_private, SCAN_ANSWER);
	scan->planned_leaves = list_nth(plan->fdw_private, SCAN_LEAVES);
	scan->security = intVal(list_nth(plan->fdw_private, SCAN_SECURITY));
	if (!(flags & EXEC_FLAG_EXPLAIN_ONLY))
		scan->hold =
			hold_source(scan->totals, scan->planned_leaves, reads_history(scan), node->ss.ps.state);
	if (scan->security & SCAN_IS_SERIAL)
		run_without_workers(node->ss.ps.state);
	ExecStoreAllNullTuple(node->ss.ss_ScanTupleSlot);
}

static NullableDatum *
evaluate_values(const TotalsScan *scan, ExprContext *context)
{
	NullableDatum *values = palloc(sizeof(NullableDatum) * list_length(scan->values));
	ListCell *cell;

	foreach(cell, scan->values)
	{
		ExprState *state = lfirst(cell);
		NullableDatum *value = &values[foreach_current_index(cell)];

		value->value = ExecEvalExpr(state, context, &value->isnull);
		if (!value->isnull && !IsA(state->expr, Const) &&
			get_typlen(exprType((Node *) state->expr)) == -1)
			value->value = PointerGetDatum(PG_DETOAST_DATUM(value->value));
	}
	return values;
}

static void
open_totals(TotalsScan *scan, const EState *estate)
{
	MemoryContext caller = MemoryContextSwitchTo(estate->es_query_cxt);

	scan->reading = reading_begin(scan->totals, scan->hold.snapshot, NULL);
	reading_keep_to(scan->reading, scan->planned_leaves);
	if (!(scan->security & SCAN_IS_SECURED))
		secure_reading(scan->reading, scan->totals);
	else if (scan->answer_items == NIL && !row_security)
		policies_apply(totals_table(scan->totals)); /* for its error */
	if (scan->answer_items != NIL)
		scan->answer = answer_open(scan->reading, scan->answer_items, scan->states);
	else
		scan->reader = reader_open(scan->reading, scan->totals, scan->states, READ_ALL);
	MemoryContextSwitchTo(caller);
}

static void
start_scan(ForeignScanState *node)
{
	TotalsScan *scan = node->fdw_state;
	const NullableDatum *values;
	MemoryContext caller;
	ListCell *cell;

	if (scan->reading == NULL)
		open_totals(scan, node->ss.ps.state);
	scan->is_started = true;
	scan->is_reading = scan->has_rows = scan->is_done = false;

	MemoryContextReset(scan->value_context);
	caller = MemoryContextSwitchTo(scan->value_context);
	values = evaluate_values(scan, node->ss.ps.ps_ExprContext);
	if (scan->security & SCAN_HAS_GATE)
	{
		NullableDatum gate = values[list_length(scan->values) - 1];

		scan->is_done = gate.isnull || !DatumGetBool(gate.value);
	}
	foreach(cell, scan->conditions)
		scan->is_done |= !condition_set_value(lfirst(cell), *values++);
	scan->answer_values = values;
	MemoryContextSwitchTo(caller);
}

static void
start_reading(TotalsScan *scan)
{
	MemoryContext caller = MemoryContextSwitchTo(scan->value_context);

	if (scan->answer != NULL)
		answer_start(scan->answer, scan->conditions, scan->answer_values);
	else
		reader_start(scan->reader, scan->conditions, scan->order & SCAN_BY_TIME,
					 scan->order & SCAN_BACKWARD);
	scan->is_reading = true;
	MemoryContextSwitchTo(caller);
}

static const Partial *
next_group(TotalsScan *scan)
{
	const Partial *group = NULL;

	if (unlikely(!scan->is_reading && !scan->is_done))
		start_reading(scan);
	if (!scan->is_done)
		group = scan->answer != NULL ? answer_next(scan->answer) : reader_next(scan->reader);
	if (likely(group != NULL))
	{
		scan->has_rows = true;
		return group;
	}
	scan->is_done = true;
	if (scan->has_rows || scan->totals->rollup->nkeys > 0 || scan->answer != NULL)
		return NULL;
	scan->has_rows = true;
	return reader_empty_group(scan->reader);
}

/* It leaves the slot empty at the end. */
static void
store_next_group(TotalsScan *scan, TupleTableSlot *slot)
{
	const Rollup *rollup = scan->totals->rollup;
	const Partial *group = next_group(scan);
	ListCell *cell;

	if (group == NULL)
		return;
	foreach(cell, scan->columns)
	{
		int column = lfirst_int(cell);
		NullableDatum value = groups_value(rollup, group, column);

		slot->tts_values[column] = value.value;
		slot->tts_isnull[column] = value.isnull;
	}
	ExecStoreVirtualTuple(slot);
}

/* The group that fails may be another tenant's, and an error may quote its values. */
static void
store_next_group_discreetly(TotalsScan *scan, TupleTableSlot *slot)
{
	MemoryContext caller = CurrentMemoryContext;

	PG_TRY();
	{
		store_next_group(scan, slot);
	}
	PG_CATCH();
	{
		MemoryContextSwitchTo(caller);
		rethrow_without_values(scan->totals);
	}
	PG_END_TRY();
}

static TupleTableSlot *
iterate_scan(ForeignScanState *node)
{
	TotalsScan *scan = node->fdw_state;
	TupleTableSlot *slot = ExecClearTuple(node->ss.ss_ScanTupleSlot);

	if (unlikely(!scan->is_started))
		start_scan(node);
	if (scan->security & SCAN_HIDES_GROUPS)
		store_next_group_discreetly(scan, slot);
	else
		store_next_group(scan, slot);
	return slot;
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
	return reading->source_cost - reading->ragged_cost >= SLOW_READ_COST &&
		   (!reading->has_lasting_fault || reading->control->refreshed_at == DT_NOBEGIN ||
			TimestampDifferenceExceeds(reading->control->refreshed_at, GetCurrentTimestamp(),
									   FUTILE_PAUSE_MS));
}

static void
close_totals(TotalsScan *scan)
{
	if (scan->reading->policies == NIL && deserves_refresh(scan->reading))
		request_after_slow_read(scan->totals->base);
	if (scan->answer != NULL)
		answer_close(scan->answer);
	else
		reader_close(scan->reader);
	reading_end(scan->reading);
}

static void
end_scan(ForeignScanState *node)
{
	TotalsScan *scan = node->fdw_state;

	ExecClearTuple(node->ss.ss_ScanTupleSlot);
	if (scan->reading != NULL)
		close_totals(scan);
	hold_release(&scan->hold);
}

static void
explain_scan(ForeignScanState *node, ExplainState *explain)
{
	const TotalsScan *scan = node->fdw_state;

	explain_totals_plan(scan->totals, (ForeignScan *) node->ss.ps.plan, explain);
	if (explain->analyze && scan->reading != NULL)
		explain_totals_work(scan->reading, explain);
}

static const char *
view_name_of(Oid groups)
{
	const Store *store = store_of_part(groups);

	return get_rel_name(store != NULL ? store->relids[PART_VIEW] : groups);
}

/* The server would take FOR UPDATE of a foreign table, and lock nothing. */
static RowMarkType
choose_row_mark(RangeTblEntry *entry, LockClauseStrength strength)
{
	if (strength != LCS_NONE)
		ereport(
			ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			errmsg("cannot lock groups of the totals \"%s\"", view_name_of(entry->relid)),
			errhint("Lock a row of a table, or guard the groups with calc_totals_add_check()."));
	return ROW_MARK_COPY;
}

static List *
refuse_writing(PlannerInfo *root, ModifyTable *plan, Index target, int number)
{
	ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			errmsg("cannot write to the totals \"%s\"",
				   view_name_of(planner_rt_fetch(target, root)->relid)),
			errhint("Change the rows of their source."));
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
	routine->GetForeignRowMarkType = choose_row_mark;
	routine->PlanForeignModify = refuse_writing;
	PG_RETURN_POINTER(routine);
}
