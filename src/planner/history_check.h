/*
 * history_check.h
 *	  With include_history, a grouping that reads a source itself must check that it needs
 *	  no history.
 */
#ifndef COMBINE_CALC_HISTORY_CHECK_H
#define COMBINE_CALC_HISTORY_CHECK_H

#include "nodes/parsenodes.h"

/*
 * Adds to the query's WHERE a check for each source whose rows come into `plain`, which is the same
 * query or its flattened form.  The WITH queries are all that it could read.
 */
extern void add_history_checks(Query *query, Query *plain, const List *with_queries,
							   const List *verdicts);

/* Is it the table of some totals, and not just a partition of that? */
extern bool is_whole_source(const RangeTblEntry *entry);

#endif /* COMBINE_CALC_HISTORY_CHECK_H */
