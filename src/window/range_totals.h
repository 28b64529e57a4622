/*
 * range_totals.h
 *	  The calc of any range of sorted slices, for a constant number of combines.
 */
#ifndef COMBINE_CALC_RANGE_TOTALS_H
#define COMBINE_CALC_RANGE_TOTALS_H

#include "window/slices.h"

typedef struct RangeTotals RangeTotals;

/* It lives in the current memory context.  The slices must not change while it is in use. */
extern RangeTotals *range_totals_create(const Slices *slices);

/*
 * Of the slices at from <= position < to, which must be one or more.  The calc
 * is a slice's own, or made in the current memory context.
 */
extern const Calc *range_totals_calc(RangeTotals *totals, int from, int to);
extern int64 range_totals_events(const RangeTotals *totals, int from, int to);

#endif /* COMBINE_CALC_RANGE_TOTALS_H */
