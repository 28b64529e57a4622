/*
 * parallel.c
 *	  Keeping a statement out of parallel mode, where it runs code that the planner has not seen.
 *
 * The planner judges whether a query may go parallel before it has the policies or the
 * expressions of totals.  A function that is unsafe, as one is by default, may fail even in the
 * leader: before 17, any with an EXCEPTION block does.
 */
#include "postgres.h"

#include "catalog/pg_proc.h"
#include "optimizer/clauses.h"

#include "totals/read/parallel.h"

static char
hazard_of(const List *expressions)
{
	Query probe = {.type = T_Query, .commandType = CMD_SELECT, .havingQual = (Node *) expressions};

	return max_parallel_hazard(&probe);
}

static void
forbid_parallel_plans(PlannerInfo *root)
{
	root->glob->parallelModeOK = false;
	for (; root != NULL; root = root->parent_root)
		for (int i = 1; i < root->simple_rel_array_size; i++)
			if (root->simple_rel_array[i] != NULL)
				root->simple_rel_array[i]->consider_parallel = false;
}

void
plan_will_evaluate(PlannerInfo *root, const List *expressions)
{
	if (expressions != NIL && root->glob->parallelModeOK &&
		hazard_of(expressions) == PROPARALLEL_UNSAFE)
		forbid_parallel_plans(root);
}

/* A tier's own rollup is of the view below, which is read in its turn. */
static char
hazard_of_totals(const Totals *totals)
{
	List *expressions = NIL;

	for (; totals != NULL; totals = totals->lower)
	{
		expressions = list_concat(expressions, rollup_expressions(totals->rollup));
		for (int i = 0; i < totals->rollup->nstates; i++)
			expressions = lappend(expressions, totals->rollup->states[i].call);
	}
	return hazard_of(expressions);
}

void
plan_will_read(PlannerInfo *root, Totals *totals)
{
	if (!root->glob->parallelModeOK)
		return;
	if (totals->parallel_hazard == '\0')
		totals->parallel_hazard = hazard_of_totals(totals);
	if (totals->parallel_hazard == PROPARALLEL_UNSAFE)
		forbid_parallel_plans(root);
}

/* A subquery that was planned earlier may have a Gather, which then runs in the leader alone. */
void
run_without_workers(const EState *estate)
{
	estate->es_plannedstmt->parallelModeNeeded = false;
}
