/*
 * early_groups.h
 *	  Has a grouping of a join group one table first, before the others are looked at.
 */
#ifndef COMBINE_CALC_EARLY_GROUPS_H
#define COMBINE_CALC_EARLY_GROUPS_H

#include "nodes/parsenodes.h"

/* A quick look at all its levels, which rules out most queries. */
extern bool might_group_early(Query *query);

/* A copy in which each level that can do so does, or NULL if none can. */
extern Query *rewrite_to_group_early(const Query *query);

#endif /* COMBINE_CALC_EARLY_GROUPS_H */
