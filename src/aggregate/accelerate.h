/*
 * accelerate.h
 *	  The setting combine_calc.accelerate_windows.
 */
#ifndef COMBINE_CALC_ACCELERATE_H
#define COMBINE_CALC_ACCELERATE_H

extern void accelerate_init(void);

#endif /* COMBINE_CALC_ACCELERATE_H */
