/*
 * all_rows.h
 *	  Running a user's code so that no policy hides a row from it.
 */
#ifndef COMBINE_CALC_ALL_ROWS_H
#define COMBINE_CALC_ALL_ROWS_H

#include "executor/execdesc.h"

/* No policy holds on the present user's own tables, and any other that would is an error. */
extern void store_with_all_rows(void (*work)(void *), void *argument);

/* For each query that starts, and each table that is read by way of totals. */
extern void store_keep_policies_forced(const QueryDesc *query, bool is_own_query);
extern void store_check_lifted_policy(Oid table, Oid reader);

#endif /* COMBINE_CALC_ALL_ROWS_H */
