/*
 * use_totals.c
 *	  Planning a query with totals in place of their source.
 *
 * The stock plan comes first.  If that is cheap, to look for a better one would take
 * longer than to run it.  Otherwise every grouping that totals can answer is rewritten,
 * the result is planned too, and the cheaper plan wins.  With history there is no such choice.
 */
#include "postgres.h"

#include "utils/snapmgr.h"

#include "planner/rewrite.h"
#include "planner/sources.h"
#include "planner/use_totals.h"
#include "settings.h"

/* About what the second planning takes. */
#define CHEAP_PLAN_COST 100

/* Where several totals fit one grouping, this many are tried. */
#define MAX_CHOICES 4

const char *
why_not_from_totals(const Query *query)
{
	if (query->commandType != CMD_SELECT || query->hasModifyingCTE || query->rowMarks != NIL)
		return "the query writes or locks rows";
	return NULL;
}

/* Which totals a role may use is settled here, and so its plan is for that role. */
static PlannedStmt *
plan_with_history(planner_hook_type plan, Query *query, const char *text, int options,
				  ParamListInfo parameters)
{
	TotalsSearch search = {.includes_history = true, .refusal = why_not_from_totals(query)};
	PlannedStmt *planned;

	if (!ActiveSnapshotSet())
		search.refusal = "the query is planned with no snapshot";
	planned = plan(rewrite_with_totals(query, &search), text, options, parameters);
	planned->dependsOnRole = true;
	return planned;
}

/* Its cost is that of both ways, of which only one runs, and so is no reason to compile it. */
static PlannedStmt *
plan_both_ways(planner_hook_type plan, const Query *query, const char *text, int options,
			   ParamListInfo parameters, int choice, const PlannedStmt *from_totals)
{
	TotalsSearch search = {.choice = choice, .keeps_stock = true};
	PlannedStmt *both = plan(rewrite_with_totals(query, &search), text, options, parameters);

	both->dependsOnRole = true;
	both->jitFlags = from_totals->jitFlags;
	return both;
}

PlannedStmt *
plan_with_totals(planner_hook_type plan, Query *query, const char *text, int options,
				 ParamListInfo parameters)
{
	TotalsSearch search = {.matches = 1};
	TotalsSearch chosen = {0};
	const Query *original;
	PlannedStmt *best;

	if (!might_use_totals(query))
		return plan(query, text, options, parameters);
	if (include_history)
		return plan_with_history(plan, query, text, options, parameters);
	if (why_not_from_totals(query) != NULL || !ActiveSnapshotSet())
		return plan(query, text, options, parameters);

	original = copyObject(query);
	best = plan(query, text, options, parameters);
	if (best->planTree->total_cost < CHEAP_PLAN_COST)
		return best;
	for (; search.choice < Min(search.matches, MAX_CHOICES); search.choice++)
	{
		PlannedStmt *other;

		query = rewrite_with_totals(original, &search);
		if (search.matches == 0)
			break;
		other = plan(query, text, options, parameters);
		other->dependsOnRole = true;
		if (other->planTree->total_cost < best->planTree->total_cost)
		{
			best = other;
			chosen = search;
		}
	}
	if (chosen.has_unknown_range)
		return plan_both_ways(plan, original, text, options, parameters, chosen.choice, best);
	return best;
}
