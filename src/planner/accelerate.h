/*
 * accelerate.h
 *	  The setting combine_calc.accelerate_windows.
 */
#ifndef COMBINE_CALC_ACCELERATE_H
#define COMBINE_CALC_ACCELERATE_H

#include "nodes/parsenodes.h"

/* Changes the query in place. */
extern void accelerate_window_calls(Query *query);

#endif /* COMBINE_CALC_ACCELERATE_H */
