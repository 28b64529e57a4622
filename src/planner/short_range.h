/*
 * short_range.h
 *	  A grouping that runs for each row of another query, over a range of time from that row.
 */
#ifndef COMBINE_CALC_SHORT_RANGE_H
#define COMBINE_CALC_SHORT_RANGE_H

#include "planner/matching.h"
#include "totals/core/totals.h"

/* A condition for the totals to be worth reading.  NULL if the range is not of that kind. */
extern Expr *range_is_long(const Matching *match, const Totals *base);

#endif /* COMBINE_CALC_SHORT_RANGE_H */
