/*
 * group_count.h
 *	  How many groups a hash table should expect.
 */
#ifndef COMBINE_CALC_GROUP_COUNT_H
#define COMBINE_CALC_GROUP_COUNT_H

#include "nodes/pathnodes.h"

extern double estimate_group_count(PlannerInfo *root, const List *keys, double rows);

#endif /* COMBINE_CALC_GROUP_COUNT_H */
