/*
 * aggregate_path.h
 *	  Offering the planner CalcAggregate.
 */
#ifndef COMBINE_CALC_AGGREGATE_PATH_H
#define COMBINE_CALC_AGGREGATE_PATH_H

#include "nodes/pathnodes.h"

/* How many groupings of a join this process has offered it for. */
extern uint64 joins_offered_node;

/* For create_upper_paths_hook, at the stage of grouping. */
extern void add_aggregate_paths(PlannerInfo *root, RelOptInfo *input, RelOptInfo *grouped,
								const GroupPathExtraData *extra);

#endif /* COMBINE_CALC_AGGREGATE_PATH_H */
