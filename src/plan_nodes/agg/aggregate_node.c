/*
 * aggregate_node.c
 *	  CalcAggregate: grouping that works on batches of rows.
 *
 * When memory is full it keeps its groups, and rows of other groups wait in files.  But under the
 * server's Finalize Aggregate a group may come out more than once.  There, if the groups so far had
 * many rows each, as they do in a table that is in order of time, it returns them and starts again.
 */
#include "postgres.h"

#include "commands/explain.h"
#include "executor/executor.h"
#include "executor/nodeHash.h"
#include "miscadmin.h"
#include "optimizer/tlist.h"
#include "utils/memutils.h"

#include "compat.h"
#include "plan_nodes/agg/aggregate_node.h"
#include "plan_nodes/agg/dense_groups.h"
#include "plan_nodes/agg/group_calls.h"
#include "plan_nodes/agg/row_spill.h"
#include "plan_nodes/batch/input.h"
#include "plan_nodes/batch/key_table.h"
#include "plan_nodes/batch/project.h"

#define ROWS_WORTH_RESTART 4

/* Beside aggregates with DISTINCT, the groups have this share of the memory. */
#define GROUPS_SHARE 4

typedef struct AggregateNode
{
	CustomScanState base;
	int nkeys;
	GroupCalls calls;
	TupleDesc inputs;
	bool is_in_one_piece;
	bool is_final;
	bool always_has_group;
	BatchInput *input;
	MemoryContext groups_context;
	MemoryContext batch_memory; /* for values that were made plain */
	Size limit;

	KeyTable *groups; /* NULL until the first row is asked for */
	DenseGroups *dense;
	int64 next_group;
	int64 rows_in_groups;
	bool is_full;
	bool is_at_end; /* of the child, or of the file that it is reading */
	bool reads_file;
	bool has_all_groups;
	RowSpill *spill;

	Size peak_bytes;
	int64 restarts;
	int64 spilled_rows;
} AggregateNode;

static void
describe_calls(AggregateNode *node, const CustomScan *plan)
{
	List *arguments = list_nth(plan->custom_private, AGGREGATE_ARGUMENTS);
	Size distinct_bytes = node->limit - node->limit / GROUPS_SHARE;

	node->nkeys = list_length(plan->custom_scan_tlist) - list_length(arguments);
	node->calls = group_calls_create(
		list_copy_tail(get_tlist_exprs(plan->custom_scan_tlist, true), node->nkeys), arguments,
		list_nth(plan->custom_private, AGGREGATE_INPUTS), node->groups_context,
		node->base.ss.ps.ps_ExprContext->ecxt_per_tuple_memory, distinct_bytes);
	if (node->calls.ndistinct > 0)
		node->limit -= distinct_bytes;
}

static void
begin_node(CustomScanState *state, EState *estate, int flags)
{
	AggregateNode *node = (AggregateNode *) state;
	const CustomScan *plan = (CustomScan *) state->ss.ps.plan;
	List *inputs = list_nth(plan->custom_private, AGGREGATE_INPUTS);

	outerPlanState(node) = ExecInitNode(
		outerPlan(plan), estate, flags & ~(EXEC_FLAG_REWIND | EXEC_FLAG_BACKWARD | EXEC_FLAG_MARK));
	node->limit = get_hash_memory_limit();
	node->groups_context = key_table_context("combine_calc groups", node->limit);
	node->batch_memory =
		AllocSetContextCreate(CurrentMemoryContext, "combine_calc batch", ALLOCSET_DEFAULT_SIZES);
	node->inputs = ExecTypeFromExprList(inputs);
	node->is_in_one_piece = boolVal(list_nth(plan->custom_private, AGGREGATE_IN_ONE_PIECE));
	node->is_final = boolVal(list_nth(plan->custom_private, AGGREGATE_IS_FINAL));
	node->always_has_group = boolVal(list_nth(plan->custom_private, AGGREGATE_ALWAYS_HAS_GROUP));
	node->input = input_create(outerPlanState(node), inputs);
	describe_calls(node, plan);
}

static bool
is_first_use(Vector **vectors, int number)
{
	for (int i = 0; i < number; i++)
		if (vectors[i] == vectors[number])
			return false;
	return true;
}

/* Returns how many rows are left. */
static int
spill_rows(AggregateNode *node, Vector **vectors, char **rooms, int count)
{
	uint32 hashes[BATCH_ROWS];
	int spilled[BATCH_ROWS];
	int left[BATCH_ROWS];
	int nleft = 0;

	if (node->spill == NULL)
		node->spill = row_spill_create(node->inputs, node->limit / 8);
	for (int n = 0; n < node->inputs->natts; n++)
		vector_flatten(vectors[n], count, node->batch_memory);
	for (int i = 0; i < count; i++)
	{
		spilled[i - nleft] = left[nleft] = i;
		rooms[nleft] = rooms[i];
		nleft += rooms[nleft] != NULL;
	}
	key_table_hashes(node->groups, count, hashes);
	row_spill_put(node->spill, vectors, hashes, spilled, count - nleft);
	for (int n = 0; n < node->inputs->natts; n++)
		if (is_first_use(vectors, n))
			vector_keep(vectors[n], vectors[n], left, nleft);
	node->spilled_rows += count - nleft;
	return nleft;
}

/* Groups that are there can still grow, as a sketch does. */
static bool
should_restart(const AggregateNode *node, bool has_just_filled)
{
	Size allocated = node->groups_context->mem_allocated;
	int64 count = key_table_count(node->groups);

	if (node->is_in_one_piece)
		return false;

	/* Such a group is copied as it is passed on, and gains nothing by waiting. */
	if (count == 1 && node->calls.grows_with_rows)
		return allocated > node->limit / 8;
	return (allocated > node->limit && count > 1) ||
		   (has_just_filled && node->rows_in_groups >= ROWS_WORTH_RESTART * count);
}

/* As key_table_find(), for keys in any form. */
static int
find_groups(AggregateNode *node, RowBatch *batch, Size limit, char **rooms)
{
	if (dense_groups_find(node->dense, batch, &limit, rooms, node->batch_memory))
		return 0;
	for (int n = 0; n < node->nkeys; n++)
		vector_flatten(batch->vectors[n], batch->count, node->batch_memory);
	return key_table_find(node->groups, batch->vectors, batch->count, limit, rooms);
}

static RowBatch
next_batch(AggregateNode *node)
{
	MemoryContextReset(node->batch_memory);
	return node->reads_file ? row_spill_read(node->spill) : input_next_in_any_form(node->input);
}

static void
fill_groups(AggregateNode *node)
{
	char *rooms[BATCH_ROWS];
	RowBatch batch;

	MemoryContextReset(node->groups_context);
	node->groups =
		key_table_create(node->inputs, node->nkeys, node->calls.room, node->groups_context);
	node->dense = dense_groups_create(node->groups, node->inputs, node->nkeys, node->limit / 16,
									  node->groups_context);
	node->next_group = node->rows_in_groups = 0;
	node->is_full = false;
	while ((batch = next_batch(node)).count > 0)
	{
		bool was_full = node->is_full;

		/* It leaves room for the files. */
		if (find_groups(node, &batch, node->is_full ? 0 : node->limit - node->limit / 8, rooms) > 0)
		{
			node->is_full = true;
			batch.count = spill_rows(node, batch.vectors, rooms, batch.count);
		}
		group_calls_add(&node->calls, batch, rooms, node->batch_memory);
		node->rows_in_groups += batch.count;
		node->peak_bytes = Max(node->peak_bytes, node->groups_context->mem_allocated +
													 group_calls_bytes(&node->calls));
		if (unlikely(should_restart(node, node->is_full && !was_full)))
		{
			node->restarts++;
			return;
		}
	}
	if (node->always_has_group)
		key_table_find(node->groups, NULL, 1, node->limit, rooms);
	group_calls_complete(&node->calls);
	node->is_at_end = true;
	node->has_all_groups = node->is_final && !node->is_full && !node->reads_file;
}

static TupleTableSlot *
next_group(ScanState *state)
{
	AggregateNode *node = (AggregateNode *) state;
	TupleTableSlot *slot = ExecClearTuple(state->ss_ScanTupleSlot);
	MemoryContext caller;
	char *room;

	while (node->groups == NULL || node->next_group == key_table_count(node->groups))
	{
		if (node->is_at_end && (node->spill == NULL || !row_spill_next_file(node->spill)))
			return slot;
		node->reads_file |= node->is_at_end;
		node->is_at_end = false;
		fill_groups(node);
	}
	room = key_table_room(node->groups, node->next_group++);
	caller = MemoryContextSwitchTo(state->ps.ps_ExprContext->ecxt_per_tuple_memory);
	key_table_read_keys(node->groups, room, slot->tts_values, slot->tts_isnull);
	group_calls_read(&node->calls, room, slot->tts_values + node->nkeys,
					 slot->tts_isnull + node->nkeys);
	MemoryContextSwitchTo(caller);
	return ExecStoreVirtualTuple(slot);
}

static TupleTableSlot *
run_node(CustomScanState *state)
{
	ExprContext *context = state->ss.ps.ps_ExprContext;

	for (;;)
	{
		CHECK_FOR_INTERRUPTS();
		ResetExprContext(context);
		context->ecxt_scantuple = next_group(&state->ss);
		if (TupIsNull(context->ecxt_scantuple) || ExecQual(state->ss.ps.qual, context))
			return project_scan_row(&state->ss, context->ecxt_scantuple);
		InstrCountFiltered1(state, 1);
	}
}

static void
close_files(AggregateNode *node)
{
	if (node->spill != NULL)
		row_spill_reset(node->spill);
	group_calls_reset(&node->calls);
}

static void
rescan_node(CustomScanState *state)
{
	AggregateNode *node = (AggregateNode *) state;

	node->next_group = 0;
	if (node->has_all_groups && state->ss.ps.chgParam == NULL &&
		outerPlanState(node)->chgParam == NULL)
		return;
	close_files(node);
	node->groups = NULL;
	node->is_at_end = node->reads_file = node->has_all_groups = false;
	input_rescan(node->input);
	if (outerPlanState(node)->chgParam == NULL)
		ExecReScan(outerPlanState(node));
}

static void
end_node(CustomScanState *state)
{
	close_files((AggregateNode *) state);
	ExecEndNode(outerPlanState(state));
}

static void
explain_node(CustomScanState *state, List *ancestors, ExplainState *explain)
{
	const AggregateNode *node = (AggregateNode *) state;

	if (!explain->analyze || node->peak_bytes == 0)
		return;
	ExplainPropertyInteger("Memory Usage", "kB", (int64) (node->peak_bytes + 1023) / 1024, explain);
	ExplainPropertyInteger("Restarts", NULL, node->restarts, explain);
	ExplainPropertyInteger("Spilled Rows", NULL,
						   node->spilled_rows + group_calls_spilled_rows(&node->calls), explain);
}

static Node *
create_state(CustomScan *plan)
{
	static const CustomExecMethods methods = {"CalcAggregate", begin_node,
											  run_node,		   end_node,
											  rescan_node,	   .ExplainCustomScan = explain_node};
	AggregateNode *node = palloc0(sizeof(AggregateNode));

	NodeSetTag(node, T_CustomScanState);
	node->base.methods = &methods;
	return (Node *) node;
}

const CustomScanMethods aggregate_node_methods = {"CalcAggregate", create_state};
