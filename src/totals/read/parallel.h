/*
 * parallel.h
 *	  Keeping a statement out of parallel mode, where it runs code that the planner has not seen.
 */
#ifndef COMBINE_CALC_TOTALS_PARALLEL_H
#define COMBINE_CALC_TOTALS_PARALLEL_H

#include "nodes/execnodes.h"
#include "nodes/pathnodes.h"

#include "totals/core/totals.h"

/* Each clears the planner's parallelModeOK if anything is parallel unsafe. */
extern void plan_will_evaluate(PlannerInfo *root, const List *expressions);
extern void plan_will_read(PlannerInfo *root, Totals *totals);

/* For a plan that was made after that, as it starts. */
extern void run_without_workers(const EState *estate);

#endif /* COMBINE_CALC_TOTALS_PARALLEL_H */
