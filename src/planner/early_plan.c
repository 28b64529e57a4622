/*
 * early_plan.c
 *	  Planning a grouping of a join both as it is written, and with a table grouped first.
 *
 * The second is tried only if CalcAggregate was offered for the first, and that is not cheap.  It
 * must cost less, and leave the join so few rows that it still gains if the estimate is somewhat
 * off.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "optimizer/optimizer.h"

#include "plan_nodes/agg/aggregate_node.h"
#include "plan_nodes/batch/join_reader.h"
#include "planner/aggregate_path.h"
#include "planner/early_groups.h"
#include "planner/early_plan.h"
#include "planner/use_totals.h"

/* For each join, many times what the second planning takes. */
#define CHEAP_JOIN_COST 1000

#define MIN_ROWS_OF_PART 8

/* Of what the server counts for a hash join's own work, if the node does it in batches. */
#define BATCHED_JOIN_SHARE 0.1

/* What each row of any other join costs beyond that, in cpu_tuple_cost. */
#define JOINED_ROW_TUPLES 4

typedef struct Survey
{
	Cost cost;
	int joins;
	bool joins_groups;
	bool joins_small_groups;
} Survey;

static bool
is_group_node(const Plan *plan)
{
	return IsA(plan, CustomScan) && ((const CustomScan *) plan)->methods == &aggregate_node_methods;
}

static bool
is_join(const Plan *plan)
{
	return IsA(plan, HashJoin) || IsA(plan, MergeJoin) || IsA(plan, NestLoop);
}

/* Beside what our node does in batches, the server's costs are too low for a join's rows. */
static Cost
correction_for_join(const Plan *join, bool is_batched)
{
	const Plan *outer = outerPlan(join);

	if (!is_batched)
		return JOINED_ROW_TUPLES * cpu_tuple_cost * Max(join->plan_rows, outer->plan_rows);
	return (BATCHED_JOIN_SHARE - 1) *
		   (join->total_cost - join->startup_cost - (outer->total_cost - outer->startup_cost));
}

/* `is_joined` says that a join has its rows, and `in_batches` that the node asks for them so. */
static void
survey_plan(Survey *survey, const Plan *plan, bool is_joined, bool in_batches)
{
	ListCell *cell;

	if (plan == NULL)
		return;
	check_stack_depth();
	in_batches = is_group_node(plan) || (in_batches && join_can_be_batched(plan));
	if (is_join(plan))
	{
		survey->joins++;
		survey->cost += correction_for_join(plan, in_batches);
	}
	else if (is_group_node(plan) && is_joined)
	{
		survey->joins_groups = true;
		survey->joins_small_groups |=
			plan->plan_rows * MIN_ROWS_OF_PART > outerPlan(plan)->plan_rows;
	}
	is_joined = is_join(plan) || (is_joined && !is_group_node(plan));
	survey_plan(survey, outerPlan(plan), is_joined, in_batches);
	survey_plan(survey, innerPlan(plan), is_joined, false);
	if (IsA(plan, SubqueryScan))
		survey_plan(survey, ((const SubqueryScan *) plan)->subplan, is_joined, false);
	foreach(cell, IsA(plan, Append) ? ((const Append *) plan)->appendplans : NIL)
		survey_plan(survey, lfirst(cell), is_joined, false);
}

static Survey
survey_statement(const PlannedStmt *statement)
{
	Survey survey = {statement->planTree->total_cost};
	ListCell *cell;

	survey_plan(&survey, statement->planTree, false, false);
	foreach(cell, statement->subplans)
		survey_plan(&survey, lfirst(cell), false, false);
	return survey;
}

PlannedStmt *
plan_with_early_groups(planner_hook_type plan, Query *query, const char *text, int options,
					   ParamListInfo parameters)
{
	uint64 offered = joins_offered_node;
	const Query *original;
	PlannedStmt *written;
	PlannedStmt *early;
	Survey first;
	Survey second;

	if (!might_group_early(query) || why_not_from_totals(query) != NULL)
		return plan(query, text, options, parameters);
	original = copyObject(query);
	written = plan(query, text, options, parameters);
	first = survey_statement(written);
	if (joins_offered_node == offered || first.cost < CHEAP_JOIN_COST * first.joins ||
		(query = rewrite_to_group_early(original)) == NULL)
		return written;
	early = plan(query, text, options, parameters);
	second = survey_statement(early);
	if (!second.joins_groups || second.joins_small_groups || second.cost >= first.cost)
		return written;

	/* The role may execute the aggregates that stand in for those written. */
	early->dependsOnRole = true;
	return early;
}
