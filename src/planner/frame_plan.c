/*
 * frame_plan.c
 *	  Putting CalcFrames into a finished plan.
 *
 * It returns the rows of the WindowAgg that it replaces, in the same order but for ties, and
 * is never slower.  So there is nothing for the planner to weigh, and the rest of the plan stands.
 */
#include "postgres.h"

#include "access/transam.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"
#include "optimizer/tlist.h"
#include "utils/timestamp.h"

#include "compat/aggregate_caller.h"
#include "descriptors/core/frame_state.h"
#include "plan_nodes/frames/frame.h"
#include "plan_nodes/frames/frame_node.h"
#include "plan_nodes/sort/row_order.h"
#include "planner/frame_plan.h"

typedef struct WindowCalls
{
	int ncolumns;
	List *calls;
} WindowCalls;

/* With parts of both signs, an interval can put a bound on the wrong side of the current row. */
static bool
is_plain_offset(const Node *offset, Oid in_range)
{
	const Const *constant = (const Const *) offset;
	const Interval *span;

	if (!OidIsValid(in_range))
		return true;
	if (exprType(offset) != INTERVALOID)
		return in_range < FirstGenbkiObjectId;
	if (!IsA(constant, Const) || constant->constisnull)
		return false;
	span = DatumGetIntervalP(constant->constvalue);
	return in_range < FirstGenbkiObjectId && span->month >= 0 && span->day >= 0 && span->time >= 0;
}

static bool
has_our_frame(const WindowAgg *window)
{
	return !(window->frameOptions &
			 (FRAMEOPTION_START_OFFSET_FOLLOWING | FRAMEOPTION_END_OFFSET_PRECEDING |
			  FRAMEOPTION_GROUPS | FRAMEOPTION_EXCLUSION)) &&
		   window->runCondition == NIL && window->plan.qual == NIL &&
		   is_plain_offset(window->startOffset, window->startInRangeFunc) &&
		   is_plain_offset(window->endOffset, window->endInRangeFunc);
}

/* The child's columns, and the calls, become columns of the scan tuple. */
static Node *
refer_to_scan_tuple(Node *node, WindowCalls *found)
{
	if (node != NULL && IsA(node, Var))
	{
		Var *column = copyObject((Var *) node);

		column->varno = INDEX_VAR;
		return (Node *) column;
	}
	if (node != NULL && IsA(node, WindowFunc))
	{
		int number = 0;

		found->calls = list_append_unique(found->calls, node);
		while (!equal(list_nth(found->calls, number), node))
			number++;
		return (Node *) makeVar(INDEX_VAR, (AttrNumber) (found->ncolumns + number + 1),
								exprType(node), -1, exprCollation(node), 0);
	}
	return expression_tree_mutator(node, refer_to_scan_tuple, found);
}

/* NIL unless all can run, and one is ours. */
static List *
functions_to_run(const List *calls, bool moves)
{
	List *functions = NIL;
	bool has_ours = false;
	ListCell *cell;

	foreach(cell, calls)
	{
		WindowFunc *call = lfirst_node(WindowFunc, cell);
		KnownCall known = known_window_call(call);
		Oid function = frame_function_of(&known, call, moves);

		if (!OidIsValid(function) || contain_volatile_functions((Node *) call) ||
			contain_subplans((Node *) call))
			return NIL;
		functions = lappend_oid(functions, function);
		has_ours |= known.origin == ORIGIN_OURS;
	}
	return has_ours ? functions : NIL;
}

static bool
calls_an_extension(Node *node, void *unused)
{
	return node != NULL &&
		   ((IsA(node, WindowFunc) && ((WindowFunc *) node)->winfnoid >= FirstNormalObjectId) ||
			expression_tree_walker(node, calls_an_extension, NULL));
}

/* A key that is not a word has its values ranked, which pays only where they repeat. */
static bool
suits_our_sort(const Sort *sort, const Plan *rows, const WindowAgg *window)
{
	for (int i = 0; i < sort->numCols; i++)
	{
		bool is_partition_key = false;

		for (int n = 0; n < window->partNumCols; n++)
			is_partition_key |= window->partColIdx[n] == sort->sortColIdx[i];
		if (!is_partition_key &&
			order_word_kind(exprType((Node *) list_nth_node(TargetEntry, rows->targetlist,
															sort->sortColIdx[i] - 1)
										 ->expr),
							sort->sortOperators[i]) == WORD_NONE)
			return false;
	}
	return true;
}

/* The workers still scan, but no longer sort. */
static Plan *
gather_unsorted(const GatherMerge *merge)
{
	Gather *gather = palloc(sizeof(Gather));

	*gather = (Gather){merge->plan, merge->num_workers, merge->rescan_param,
					   .initParam = merge->initParam};
	NodeSetTag(gather, T_Gather);
	outerPlan(gather) = outerPlan(outerPlan(merge));
	return &gather->plan;
}

/* 0 unless the node passes on that column of its child. */
static AttrNumber
output_of_column(const Plan *node, AttrNumber column)
{
	ListCell *cell;

	foreach(cell, node->targetlist)
	{
		const TargetEntry *entry = lfirst(cell);

		if (IsA(entry->expr, Var) && ((Var *) entry->expr)->varattno == column)
			return entry->resno;
	}
	return InvalidAttrNumber;
}

/* A Gather Merge orders by its child's columns, and may put out others. */
static bool
take_merge_keys(Sort *keys, const GatherMerge *merge)
{
	AttrNumber *columns = palloc(sizeof(AttrNumber) * merge->numCols);

	for (int i = 0; i < merge->numCols; i++)
		if ((columns[i] = output_of_column(&merge->plan, merge->sortColIdx[i])) == 0)
			return false;
	*keys = (Sort){keys->plan,			 merge->numCols,	columns,
				   merge->sortOperators, merge->collations, merge->nullsFirst};
	return true;
}

/* Returns its keys, if the node is to do the sort below it. */
static Sort *
take_over_sort(Plan *node, const WindowAgg *window)
{
	Plan *child = outerPlan(node);
	const GatherMerge *merge = IsA(child, GatherMerge) ? (GatherMerge *) child : NULL;
	const Plan *sort = merge != NULL ? outerPlan(merge) : child;
	Sort *keys = makeNode(Sort);

	if (!IsA(sort, Sort) || sort->initPlan != NIL)
		return NULL;
	*keys = *(const Sort *) sort;
	keys->plan = (Plan){T_Sort};
	if ((merge != NULL && !take_merge_keys(keys, merge)) || !suits_our_sort(keys, child, window))
		return NULL;
	outerPlan(node) = merge != NULL ? gather_unsorted(merge) : outerPlan(sort);
	return keys;
}

static List *
append_entry(List *entries, void *expr)
{
	return lappend(entries,
				   makeTargetEntry(expr, (AttrNumber) (list_length(entries) + 1), NULL, false));
}

static Plan *
replace_window(WindowAgg *window)
{
	WindowCalls found = {list_length(outerPlan(window)->targetlist)};
	CustomScan *node;
	List *targets;
	List *functions;
	ListCell *cell;

	if (!calls_an_extension((Node *) window->plan.targetlist, NULL) || !has_our_frame(window))
		return &window->plan;
	targets = (List *) refer_to_scan_tuple((Node *) window->plan.targetlist, &found);
	if ((functions = functions_to_run(found.calls, frame_moves(window))) == NIL)
		return &window->plan;

	node = makeNode(CustomScan);
	node->scan.plan = window->plan;
	NodeSetTag(node, T_CustomScan);
	node->scan.plan.targetlist = targets;
	node->methods = &frame_node_methods;
	foreach(cell, outerPlan(node)->targetlist)
		node->custom_scan_tlist =
			append_entry(node->custom_scan_tlist, makeVarFromTargetEntry(OUTER_VAR, lfirst(cell)));
	window->plan = (Plan){T_WindowAgg};
	foreach(cell, found.calls)
	{
		const WindowFunc *call = lfirst(cell);

		/* EXPLAIN can show a WindowFunc only under a WindowAgg. */
		node->custom_scan_tlist =
			append_entry(node->custom_scan_tlist,
						 makeFuncExpr(call->winfnoid, call->wintype, call->args, call->wincollid,
									  call->inputcollid, COERCE_EXPLICIT_CALL));
		window->plan.targetlist =
			append_entry(window->plan.targetlist,
						 expression_tree_mutator(lfirst(cell), refer_to_scan_tuple, &found));
	}
	node->custom_private = list_make3(window, functions, take_over_sort(&node->scan.plan, window));
	return &node->scan.plan;
}

static void replace_in_list(List *plans);

static Plan *
replace_in_plan(Plan *plan)
{
	if (plan == NULL)
		return NULL;
	check_stack_depth();
	plan->lefttree = replace_in_plan(plan->lefttree);
	plan->righttree = replace_in_plan(plan->righttree);
	if (IsA(plan, SubqueryScan))
		((SubqueryScan *) plan)->subplan = replace_in_plan(((SubqueryScan *) plan)->subplan);
	else if (IsA(plan, Append))
		replace_in_list(((Append *) plan)->appendplans);
	else if (IsA(plan, MergeAppend))
		replace_in_list(((MergeAppend *) plan)->mergeplans);
	return IsA(plan, WindowAgg) ? replace_window((WindowAgg *) plan) : plan;
}

static void
replace_in_list(List *plans)
{
	ListCell *cell;

	foreach(cell, plans)
		lfirst(cell) = replace_in_plan(lfirst(cell));
}

void
use_frame_nodes(PlannedStmt *statement)
{
	if (!KNOWS_AGGREGATE_CALLERS)
		return;
	statement->planTree = replace_in_plan(statement->planTree);
	replace_in_list(statement->subplans);
}
