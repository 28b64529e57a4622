/*
 * group_entry.h
 *	  From 18 on, a grouped query's columns refer to its keys through a last range table entry.
 */
#ifndef COMBINE_CALC_COMPAT_GROUP_ENTRY_H
#define COMBINE_CALC_COMPAT_GROUP_ENTRY_H

#include "nodes/parsenodes.h"

#if PG_VERSION_NUM >= 180000
#define has_group_entry(query) ((query)->hasGroupRTE)
#define set_grouped_expressions(entry, keys) ((entry)->groupexprs = (keys))
#else
#define has_group_entry(query) false
#define set_grouped_expressions(entry, keys) ((void) 0)
#endif

/* Puts the keys themselves in those places, and removes the entry. */
extern void ungroup_query(Query *query);

#endif /* COMBINE_CALC_COMPAT_GROUP_ENTRY_H */
