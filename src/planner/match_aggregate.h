/*
 * match_aggregate.h
 *	  A query's aggregate, from the keys and states of totals, in whichever form it is written.
 */
#ifndef COMBINE_CALC_MATCH_AGGREGATE_H
#define COMBINE_CALC_MATCH_AGGREGATE_H

#include "planner/matching.h"

/*
 * Its result over rows of the base's foreign table.  NULL, with nothing changed, if there is
 * none.
 */
extern Expr *match_aggregate(Matching *match, const State *state);

/* A condition on one row of that table: has any of its source rows this value?  Or NULL. */
extern Expr *group_has_value(const Matching *match, Expr *value);

/* count(value), with the filter of this call. */
extern State count_of_value(Expr *value, Expr *filter);

#endif /* COMBINE_CALC_MATCH_AGGREGATE_H */
