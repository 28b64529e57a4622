/*
 * secure_join.h
 *	  Row security on the tables that a totals view joins.
 */
#ifndef COMBINE_CALC_SECURE_JOIN_H
#define COMBINE_CALC_SECURE_JOIN_H

#include "nodes/parsenodes.h"

/*
 * Has it calc_totals_secure() in FROM?  Then its tables, at any depth, have yet to get the reader's
 * policies, and none may be moved, or replaced by totals.
 */
extern bool awaits_readers_policies(const Query *query);

#endif /* COMBINE_CALC_SECURE_JOIN_H */
