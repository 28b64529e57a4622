/*
 * hooks.c
 *	  Every hook that we set in the server.
 *
 * The library is loaded by the first call that needs it, which may be in the
 * middle of a statement.  So nothing may depend, for being right, on a hook
 * having been there when the statement began.
 */
#include "postgres.h"

#include "optimizer/planner.h"
#include "utils/guc.h"

#include "planner/accelerate.h"
#include "planner/hooks.h"
#include "settings.h"
#include "store/run.h"

static planner_hook_type next_planner;

static PlannedStmt *
plan_as_it_stands(Query *query, const char *text, int options, ParamListInfo parameters)
{
	return (next_planner ? next_planner : standard_planner)(query, text, options, parameters);
}

static PlannedStmt *
on_planning(Query *query, const char *text, int options, ParamListInfo parameters)
{
	PlannedStmt *plan;

	if (options & CURSOR_OPT_BY_INDEX)
	{
		int level = NewGUCNestLevel();

		store_pin_index_plans();
		plan = plan_as_it_stands(query, text, options & ~CURSOR_OPT_BY_INDEX, parameters);
		AtEOXact_GUC(false, level);
		return plan;
	}
	if (accelerate_windows)
		accelerate_window_calls(query);
	return plan_as_it_stands(query, text, options, parameters);
}

void
hooks_install(void)
{
	next_planner = planner_hook;
	planner_hook = on_planning;
}
