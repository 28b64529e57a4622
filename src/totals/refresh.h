/*
 * refresh.h
 *	  Brings stored totals up to date.
 */
#ifndef COMBINE_CALC_REFRESH_H
#define COMBINE_CALC_REFRESH_H

#include "totals/totals.h"

/* After totals_enter().  Returns the number of groups written. */
extern int64 totals_refresh(const Totals *totals, bool from_scratch);

#endif /* COMBINE_CALC_REFRESH_H */
