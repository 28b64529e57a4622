/*
 * nullable.h
 *	  Which of a query's relations its outer joins can make NULL.
 */
#ifndef COMBINE_CALC_NULLABLE_H
#define COMBINE_CALC_NULLABLE_H

#include "nodes/parsenodes.h"

/*
 * Where a condition must stand to take rows from this relation, before any outer join makes up for
 * them: in WHERE, or in that join's ON.  NULL below a full join, which has no such place.
 */
extern Node **place_of_conditions(Query *query, int relation);
extern bool is_on_nullable_side(Query *query, int relation);

/* Is it NULL wherever any column in it is? */
extern bool is_strict(const void *expr);

/* Is it NULL wherever all its columns of this query are?  It must have one. */
extern bool is_null_with_its_columns(const void *expr);

/*
 * From PostgreSQL 16 on, a column names the joins that can make it NULL.  We take those marks off
 * while we move expressions about, and work them out anew.  The query has no LATERAL, and when it
 * is marked no expression refers to a join's own columns.
 */
extern void unmark_nullable_columns(Query *query);
extern void mark_nullable_columns(Query *query);

#endif /* COMBINE_CALC_NULLABLE_H */
