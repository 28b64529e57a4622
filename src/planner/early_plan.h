/*
 * early_plan.h
 *	  Planning a grouping of a join both as it is written, and with a table grouped first.
 */
#ifndef COMBINE_CALC_EARLY_PLAN_H
#define COMBINE_CALC_EARLY_PLAN_H

#include "optimizer/planner.h"

extern PlannedStmt *plan_with_early_groups(planner_hook_type plan, Query *query, const char *text,
										   int options, ParamListInfo parameters);

#endif /* COMBINE_CALC_EARLY_PLAN_H */
