/*
 * source.c
 *	  Totals from the rows of the source.
 *
 * Queries are built as trees from the owner's own expressions, and run as the
 * owner.  All that a reader adds to them is constants, compared by btree operators.
 */
#include "postgres.h"

#include "access/sysattr.h"
#include "access/table.h"
#include "catalog/pg_operator.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "parser/parse_oper.h"
#include "parser/parse_relation.h"
#include "utils/array.h"
#include "utils/fmgroids.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"
#include "utils/typcache.h"

#include "compat.h"
#include "rollup/condition.h"
#include "rollup/expression.h"
#include "rollup/group_table.h"
#include "store/run.h"
#include "totals/leaves.h"
#include "totals/read/source.h"

/* To plan and start one query. */
#define STARTUP_COST 10

typedef struct SourceScan
{
	Reading *reading;
	const Rollup *rollup;
	const List *conditions;
	Sink sink;
	Oid leaf;
	StateSet states;
	GroupTable *groups;
} SourceScan;

/* NULL if the table has gone, as one may that was detached after the snapshot. */
static Query *
make_query(const Reading *reading, Oid relid, bool is_whole_source, List *outputs, List *where)
{
	Oid source = totals_table(reading->base);
	Relation table = try_table_open(relid, AccessShareLock);
	ParseState *state = make_parsestate(NULL);
	Query *query = makeNode(Query);
	RangeTblRef *from = makeNode(RangeTblRef);
	RangeTblEntry *entry;
	ListCell *cell;

	if (table == NULL)
		return NULL;
	entry =
		addRangeTableEntryForRelation(state, table, AccessShareLock, NULL, is_whole_source, true)
			->p_rte;
	table_close(table, NoLock);
	adopt_range_table(query, state);
	pull_varattnos((Node *) list_make2(outputs, where), 1,
				   &privileges_of(query, entry)->selectedCols);
	privileges_of(query, entry)->selectedCols =
		bms_del_member(privileges_of(query, entry)->selectedCols,
					   TableOidAttributeNumber - FirstLowInvalidHeapAttributeNumber);

	if (reading->progress != NULL && !reading->base->is_legacy)
		where = lcons(progress_condition(reading->progress), list_copy(where));
	from->rtindex = 1;
	query->commandType = CMD_SELECT;
	query->canSetTag = true;
	query->jointree =
		makeFromExpr(list_make1(from),
					 where != NIL ? expression_in(relid, source, make_ands_explicit(where)) : NULL);
	foreach(cell, outputs)
		query->targetList =
			lappend(query->targetList,
					makeTargetEntry((Expr *) expression_in(relid, source, lfirst(cell)),
									(AttrNumber) (foreach_current_index(cell) + 1), NULL, false));
	return query;
}

/* A partition has privileges and policies of its own, which reading it by its parent ignores. */
static PlannedStmt *
plan_query(Query *query)
{
	bool is_whole_source = linitial_node(RangeTblEntry, query->rtable)->inh;
	PlannedStmt *plan = store_plan_query(is_whole_source ? store_rewrite_query(query) : query);

	if (!is_whole_source)
		waive_privileges(plan, linitial_node(RangeTblEntry, plan->rtable));
	return plan;
}

/* A range of time can have more than the buckets that it was made from. */
static void
pass_group(const Partial *partial, void *argument)
{
	const SourceScan *scan = argument;

	if (conditions_hold(scan->conditions, partial->row))
		sink_put(scan->sink, partial);
}

static Cost
run_query(SourceScan *scan, Query *query, RowReader reader)
{
	Reading *reading = scan->reading;
	StoreScope scope = store_become(reading->base->owner);
	PlannedStmt *plan;
	Cost cost;

	store_pin_output_styles();
	PushActiveSnapshot(reading->snapshot);
	plan = plan_query(query);
	cost = STARTUP_COST + plan->planTree->total_cost;
	if (scan->sink.function != NULL)
	{
		reading->source_cost += cost;
		reading->source_rows += (int64) store_execute_plan(plan, reading->snapshot, reader, scan);
	}
	PopActiveSnapshot();
	store_become_caller(scope);
	return cost;
}

static void
add_row(const Datum *values, const bool *nulls, void *argument)
{
	SourceScan *scan = argument;
	Columns row = {unconstify(Datum *, values), unconstify(bool *, nulls)};

	group_table_add(scan->groups, scan->leaf, 1, row, columns_from(row, scan->rollup->nkeys),
					scan->states);
	if (unlikely(group_table_is_full(scan->groups)))
		group_table_flush(scan->groups, (Sink){pass_group, scan});
}

static Cost
read_leaf(SourceScan *scan, const List *where)
{
	MemoryContext context =
		AllocSetContextCreate(CurrentMemoryContext, "combine_calc source", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(context);
	Query *query = make_query(
		scan->reading, scan->leaf, scan->reading->is_secured, rollup_row_outputs(scan->rollup),
		list_concat_copy(where, conditions_to_expressions(scan->rollup, scan->conditions)));
	Cost cost = 0;

	scan->groups = group_table_create(scan->rollup);
	if (query != NULL)
		cost = run_query(scan, query, add_row);
	group_table_flush(scan->groups, (Sink){pass_group, scan});
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(context);
	return cost;
}

Cost
source_read_leaf(Reading *reading, Oid leaf, const List *conditions, StateSet states, Sink sink)
{
	if (sink.function != NULL)
		reading_check_not_dropped(reading, leaf);
	return read_leaf(&(SourceScan){reading, reading->base->rollup, conditions, sink, leaf, states},
					 reading->where);
}

void
source_read_frozen(Reading *reading, Sink sink)
{
	const Rollup *rollup = reading->base->rollup;
	List *unfrozen = reading->where;
	bool are_all;
	ListCell *cell;

	if (!is_frozen(reading->control))
		return;
	reading->where = lappend(list_copy(rollup->where),
							 frozen_condition(rollup, reading->control->frozen_before, true));
	foreach(cell, reading_leaves(reading, NIL, &are_all))
		source_read_leaf(reading, lfirst_oid(cell), NIL, NULL, sink);
	reading->where = unfrozen;
}

/* The planner may see a partition that we did not. */
static Expr *
is_in_leaves(const List *leaves)
{
	ScalarArrayOpExpr *test = makeNode(ScalarArrayOpExpr);
	Datum *oids = palloc(sizeof(Datum) * list_length(leaves));
	const TypeCacheEntry *type = lookup_type_cache(OIDOID, TYPECACHE_EQ_OPR);

	for (int i = 0; i < list_length(leaves); i++)
		oids[i] = ObjectIdGetDatum(list_nth_oid(leaves, i));
	test->opno = type->eq_opr;
	test->opfuncid = F_OIDEQ;
	test->useOr = true;
	test->args = list_make2(makeVar(1, TableOidAttributeNumber, OIDOID, -1, InvalidOid, 0),
							make_constant(OIDARRAYOID, PointerGetDatum(construct_array(
														   oids, list_length(leaves), OIDOID,
														   sizeof(Oid), true, TYPALIGN_INT))));
	test->location = -1;
	return leaves != NIL ? (Expr *) test : (Expr *) makeBoolConst(false, false);
}

static void
pass_results(const Datum *values, const bool *nulls, void *argument)
{
	SourceScan *scan = argument;
	const Rollup *rollup = scan->rollup;
	Partial partial = {NO_LEAF, make_row(rollup->ncolumns)};
	int next = rollup->nkeys;

	memcpy(partial.row.values, values, rollup->nkeys * sizeof(Datum));
	memcpy(partial.row.nulls, nulls, rollup->nkeys);
	for (const State *state = rollup->states; state < rollup->states + rollup->nstates; state++)
	{
		if (state->ops != &recomputed_ops)
			continue;
		partial.row.values[state->first_column] = values[next];
		partial.row.nulls[state->first_column] = nulls[next++];
	}
	pass_group(&partial, scan);
}

Cost
source_aggregate(Reading *reading, const Rollup *rollup, const List *results, const List *leaves,
				 const List *conditions, Sink sink)
{
	MemoryContext context =
		AllocSetContextCreate(CurrentMemoryContext, "combine_calc source", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(context);
	List *outputs = list_concat(rollup_key_expressions(rollup), results);
	List *where = list_concat_copy(
		rollup->where, list_copy_tail(reading->where, list_length(reading->base->rollup->where)));
	Query *query;
	Cost cost;

	for (int i = 0; i < rollup->nstates && results == NIL; i++)
		if (rollup->states[i].ops == &recomputed_ops)
			outputs = lappend(outputs, rollup->states[i].call);
	if (!reading->is_secured || leaves == NIL)
		where = lappend(where, is_in_leaves(leaves));
	query = make_query(reading, rollup->source, true, outputs,
					   list_concat(where, conditions_to_expressions(rollup, conditions)));
	query->hasAggs = list_length(outputs) > rollup->nkeys;
	for (int i = 0; i < rollup->nkeys; i++)
		group_by(query, list_nth(query->targetList, i));

	cost = run_query(&(SourceScan){reading, rollup, conditions, sink}, query, pass_results);
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(context);
	return cost;
}
