/*
 * subtract.h
 *	  Taking values out of a calc again, where that can be done exactly.
 */
#ifndef COMBINE_CALC_SUBTRACT_H
#define COMBINE_CALC_SUBTRACT_H

#include "calc/calc.h"

/*
 * Is what `part` leaves of `total` still known?  It is not if the part may hold
 * the min, max, first or last, or swallowed a NaN or bins that were merged.  The
 * scale of what is left is for the caller to vouch for.
 */
extern bool calc_can_subtract(const Calc *total, const Calc *part);

/* Takes away what adds up, and leaves the rest.  It follows the rule in calc.h. */
pg_nodiscard extern Calc *calc_subtract(Calc *total, const Calc *part);

#endif /* COMBINE_CALC_SUBTRACT_H */
