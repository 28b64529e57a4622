/*
 * plan.h
 *	  What the planner tells a scan of totals.
 */
#ifndef COMBINE_CALC_TOTALS_PLAN_H
#define COMBINE_CALC_TOTALS_PLAN_H

#include "foreign/fdwapi.h"

/* The items of fdw_private. */
typedef enum ScanItem
{
	SCAN_COLUMNS,	 /* of int: those that are read, from 0 */
	SCAN_CONDITIONS, /* from condition_items(); their values begin fdw_exprs */
	SCAN_ORDER,		 /* an Integer, of the flags below */
	SCAN_ANSWER,	 /* NIL, or what answer.h describes */
	SCAN_LEAVES,	 /* from hold_source_in_plan() */
	SCAN_SECURITY,	 /* an Integer, of the last flags below */
	SCAN_ITEM_COUNT
} ScanItem;

#define SCAN_BY_TIME 1
#define SCAN_BACKWARD 2
#define SCAN_IS_ORDERED 4

#define SCAN_IS_SECURED 1	/* the plan hides all that the reader may not see */
#define SCAN_HAS_GATE 2		/* the last of fdw_exprs must be true, or the reader sees no row */
#define SCAN_HIDES_GROUPS 4 /* it works out groups that its filter then keeps from the reader */
#define SCAN_IS_SERIAL 8	/* the statement must not enter parallel mode */

/* The wrapper's callbacks. */
extern void totals_estimate_size(PlannerInfo *root, RelOptInfo *rel, Oid relid);
extern void totals_add_paths(PlannerInfo *root, RelOptInfo *rel, Oid relid);
extern ForeignScan *totals_make_plan(PlannerInfo *root, RelOptInfo *rel, Oid relid,
									 ForeignPath *path, List *targets, List *clauses, Plan *outer);

#endif /* COMBINE_CALC_TOTALS_PLAN_H */
