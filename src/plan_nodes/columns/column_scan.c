/*
 * column_scan.c
 *	  CalcColumns: the scan of a table that reads its column index wherever it can.
 *
 * CalcAggregate takes its batches whole.  Any other node gets rows, and may stop at any of them.
 * So then only conditions that cannot fail are applied ahead, to a batch.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/parallel.h"
#include "commands/explain.h"
#include "executor/executor.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/tlist.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"

#include "expr/expression.h"
#include "plan_nodes/batch/batch_source.h"
#include "plan_nodes/columns/block_test.h"
#include "plan_nodes/columns/column_pass.h"
#include "plan_nodes/columns/column_scan.h"
#include "plan_nodes/columns/index_columns.h"

typedef struct SharedColumnScan
{
	RangeQueue queue;
	pg_atomic_uint64 counts[PASS_COUNTS];
} SharedColumnScan;

typedef struct ColumnScanNode
{
	BatchSource batches;
	ColumnSource source;
	bool is_prepared;
	SharedColumnScan *shared; /* NULL unless it runs in parallel */
	RangeQueue own_queue;
	ColumnPass *pass;
	bool is_done;
	uint64 counts[PASS_COUNTS];

	/* When it gives rows. */
	RowBatch batch;
	int next_row;
	MemoryContext plain_values;
} ColumnScanNode;

static Oid
index_of(const CustomScanState *state)
{
	const CustomScan *plan = (const CustomScan *) state->ss.ps.plan;

	return linitial_oid(list_nth(plan->custom_private, COLUMN_SCAN_INDEX));
}

static List *
conditions_at(const CustomScan *plan, ColumnScanItem item)
{
	List *conditions = NIL;
	ListCell *cell;

	foreach(cell, (List *) list_nth(plan->custom_private, item))
		conditions = lappend(conditions, list_nth(plan->scan.plan.qual, lfirst_int(cell)));
	return conditions;
}

static void
begin_node(CustomScanState *state, EState *estate, int flags)
{
	ColumnScanNode *node = (ColumnScanNode *) state;
	const CustomScan *plan = (CustomScan *) state->ss.ps.plan;

	if (flags & EXEC_FLAG_EXPLAIN_ONLY)
		return;
	node->source = (ColumnSource){
		&state->ss,
		index_open(index_of(state), exec_rt_fetch(plan->scan.scanrelid, estate)->rellockmode),
		plan->custom_exprs, conditions_at(plan, COLUMN_SCAN_IMPLIED),
		.block_conditions = conditions_at(plan, COLUMN_SCAN_TESTED)};
}

static void
end_pass(ColumnScanNode *node)
{
	uint64 counts[PASS_COUNTS] = {0};

	if (node->pass == NULL)
		return;
	column_pass_end(node->pass, counts);
	node->pass = NULL;
	node->batch.count = node->next_row = 0;
	InstrCountFiltered1(node,
						counts[ROWS_FROM_INDEX] + counts[ROWS_FROM_TABLE] - counts[ROWS_GIVEN]);
	for (int i = 0; i < PASS_COUNTS; i++)
	{
		if (node->shared != NULL)
			pg_atomic_fetch_add_u64(&node->shared->counts[i], (int64) counts[i]);
		else
			node->counts[i] += counts[i];
	}
}

/* A pass is freed as soon as it ends, as there may be thousands of partitions. */
static bool
next_batch(ColumnScanNode *node, RowBatch *batch)
{
	if (node->is_done)
		return false;
	if (node->pass == NULL && node->shared != NULL)
		node->pass = column_pass_start(&node->source, &node->shared->queue);
	else if (node->pass == NULL)
	{
		range_queue_init(&node->own_queue, node->batches.base.ss.ss_currentRelation);
		node->pass = column_pass_start(&node->source, &node->own_queue);
	}
	node->is_done = !column_pass_next(node->pass, batch);
	if (node->is_done)
		end_pass(node);
	return !node->is_done;
}

static bool
can_run_in_batches(Node *expressions)
{
	return !contain_subplans(expressions) && !contain_volatile_functions(expressions);
}

/* On the index's rows.  On the table's, the index's expressions have all been run before. */
static bool
cannot_fail(const ColumnSource *source, Expr *condition)
{
	bool is_covered = true;
	Expr *of_index =
		linitial(refer_to_index(list_make1(condition), source->index_columns, &is_covered));
	const BlockTest *test;

	if (!is_covered || !can_run_in_batches((Node *) condition))
		return false;
	test = block_test_create(of_index);
	return (test != NULL && block_test_is_simple(test)) || !contain_leaked_vars((Node *) of_index);
}

static void
prepare_for_rows(ColumnScanNode *node)
{
	PlanState *state = &node->batches.base.ss.ps;
	MemoryContext caller = MemoryContextSwitchTo(state->state->es_query_cxt);
	ColumnSource *source = &node->source;
	List *later = NIL;
	ListCell *cell;

	foreach(cell, state->plan->qual)
	{
		if (list_member_ptr(source->implied, lfirst(cell)) ||
			(later == NIL && cannot_fail(source, lfirst(cell))))
			source->conditions = lappend(source->conditions, lfirst(cell));
		else
			later = lappend(later, lfirst(cell));
	}
	state->qual = ExecInitQual(later, state);
	renumber_columns((Node *) list_make2(state->plan->targetlist, later), &source->expressions);
	ExecStoreAllNullTuple(node->batches.base.ss.ss_ScanTupleSlot);
	node->plain_values = AllocSetContextCreate(CurrentMemoryContext, "combine_calc plain values",
											   ALLOCSET_SMALL_SIZES);
	node->is_prepared = true;
	MemoryContextSwitchTo(caller);
}

/* Columns that nothing needs stay NULL. */
static TupleTableSlot *
next_row(ScanState *state)
{
	ColumnScanNode *node = (ColumnScanNode *) state;
	TupleTableSlot *slot = ExecClearTuple(state->ss_ScanTupleSlot);
	ListCell *cell;

	if (node->next_row == node->batch.count)
	{
		if (!next_batch(node, &node->batch))
			return slot;
		node->next_row = 0;
		MemoryContextReset(node->plain_values);
		for (int n = 0; n < list_length(node->source.expressions); n++)
			vector_flatten(node->batch.vectors[n], node->batch.count, node->plain_values);
	}
	foreach(cell, node->source.expressions)
	{
		const Vector *vector = node->batch.vectors[foreach_current_index(cell)];
		int column = lfirst_node(Var, cell)->varattno - 1;

		slot->tts_values[column] = vector->values[node->next_row];
		slot->tts_isnull[column] = vector->nulls[node->next_row];
	}
	node->next_row++;
	return ExecStoreVirtualTuple(slot);
}

static bool
recheck_row(ScanState *state, TupleTableSlot *slot)
{
	elog(ERROR, "CalcColumns has no row that could be locked");
}

static TupleTableSlot *
run_node(CustomScanState *state)
{
	if (unlikely(!((ColumnScanNode *) state)->is_prepared))
		prepare_for_rows((ColumnScanNode *) state);
	return ExecScan(&state->ss, next_row, recheck_row);
}

static TupleTableSlot *
give_empty_slot(PlanState *state)
{
	ColumnScanNode *node = (ColumnScanNode *) state;

	return node->is_done ? NULL : ExecStoreAllNullTuple(node->batches.base.ss.ss_ScanTupleSlot);
}

static bool
adopt_node(BatchSource *source)
{
	PlanState *node = &source->base.ss.ps;

	if (!can_run_in_batches((Node *) list_make2(node->plan->targetlist, node->plan->qual)))
		return false;
	ExecSetExecProcNode(node, give_empty_slot);
	return true;
}

static void
prepare_for_batches(ColumnScanNode *node, List *expressions)
{
	PlanState *state = &node->batches.base.ss.ps;
	MemoryContext caller = MemoryContextSwitchTo(state->state->es_query_cxt);

	node->source.conditions = state->plan->qual;
	node->source.expressions =
		(List *) replace_columns(expressions, get_tlist_exprs(state->plan->targetlist, true));
	node->is_prepared = true;
	MemoryContextSwitchTo(caller);
}

static bool
give_batch(BatchSource *source, PlanState *top, List *expressions, RowBatch *batch)
{
	PlanState *node = &source->base.ss.ps;
	bool is_found;
	double rows;

	if (unlikely(!((ColumnScanNode *) node)->is_prepared))
		prepare_for_batches((ColumnScanNode *) node, expressions);
	if (likely(node->instrument == NULL))
		return next_batch((ColumnScanNode *) node, batch);

	/* The slot was counted as a row. */
	InstrStartNode(node->instrument);
	if (top != node)
		InstrStartNode(top->instrument);
	is_found = next_batch((ColumnScanNode *) node, batch);
	rows = is_found ? batch->count : -1;
	if (top != node)
		InstrStopNode(top->instrument, rows);
	InstrStopNode(node->instrument, rows);
	return is_found;
}

static void
rescan_node(CustomScanState *state)
{
	end_pass((ColumnScanNode *) state);
	((ColumnScanNode *) state)->is_done = false;
	ExecScanReScan(&state->ss);
}

static void
end_node(CustomScanState *state)
{
	ColumnScanNode *node = (ColumnScanNode *) state;

	end_pass(node);
	if (node->source.table_scan != NULL)
		ExecEndNode(&node->source.table_scan->ss.ps);
	if (node->source.index != NULL)
		index_close(node->source.index, NoLock);
}

static Size
size_of_shared(CustomScanState *state, ParallelContext *context)
{
	return sizeof(SharedColumnScan);
}

static void
create_shared(CustomScanState *state, ParallelContext *context, void *memory)
{
	SharedColumnScan *shared = ((ColumnScanNode *) state)->shared = memory;

	range_queue_init(&shared->queue, state->ss.ss_currentRelation);
	for (int i = 0; i < PASS_COUNTS; i++)
		pg_atomic_init_u64(&shared->counts[i], 0);
}

static void
reset_shared(CustomScanState *state, ParallelContext *context, void *memory)
{
	range_queue_init(&((SharedColumnScan *) memory)->queue, state->ss.ss_currentRelation);
}

static void
attach_shared(CustomScanState *state, shm_toc *contents, void *memory)
{
	((ColumnScanNode *) state)->shared = memory;
}

/* A cursor's plan is shut down after each fetch, and goes on.  A parallel one never does. */
static void
detach_shared(CustomScanState *state)
{
	ColumnScanNode *node = (ColumnScanNode *) state;

	if (node->shared == NULL)
		return;
	end_pass(node);
	for (int i = 0; i < PASS_COUNTS; i++)
		node->counts[i] += pg_atomic_read_u64(&node->shared->counts[i]);
	node->shared = NULL;
	node->is_done = true;
}

static void
explain_node(CustomScanState *state, List *ancestors, ExplainState *explain)
{
	ColumnScanNode *node = (ColumnScanNode *) state;
	const char *name = get_rel_name(index_of(state));

	ExplainPropertyText("Index Name",
						explain->format == EXPLAIN_FORMAT_TEXT ? quote_identifier(name) : name,
						explain);
	if (!explain->analyze)
		return;
	end_pass(node);
	ExplainPropertyUInteger("Rows From Index", NULL, node->counts[ROWS_FROM_INDEX], explain);
	ExplainPropertyUInteger("Rows From Table", NULL, node->counts[ROWS_FROM_TABLE], explain);
	ExplainPropertyUInteger("Blocks Read", NULL, node->counts[BLOCKS_READ], explain);
	ExplainPropertyUInteger("Blocks Skipped", NULL, node->counts[BLOCKS_SKIPPED], explain);
}

static Node *
create_state(CustomScan *plan)
{
	static const CustomExecMethods methods = {batch_source_name,
											  begin_node,
											  run_node,
											  end_node,
											  rescan_node,
											  .EstimateDSMCustomScan = size_of_shared,
											  .InitializeDSMCustomScan = create_shared,
											  .ReInitializeDSMCustomScan = reset_shared,
											  .InitializeWorkerCustomScan = attach_shared,
											  .ShutdownCustomScan = detach_shared,
											  .ExplainCustomScan = explain_node};
	ColumnScanNode *node = palloc0(sizeof(ColumnScanNode));

	NodeSetTag(node, T_CustomScanState);
	node->batches.base.methods = &methods;
	node->batches.adopt = adopt_node;
	node->batches.next = give_batch;
	return (Node *) node;
}

const CustomScanMethods column_scan_methods = {batch_source_name, create_state};
