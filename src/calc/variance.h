/*
 * variance.h
 *	  Variance and standard deviation, from a calc's count, sum and sum of squares.
 */
#ifndef COMBINE_CALC_VARIANCE_H
#define COMBINE_CALC_VARIANCE_H

#include "calc/calc.h"

/* Bits that tell the four apart. */
#define VARIANCE_OF_SAMPLE 0
#define VARIANCE_OF_POPULATION 1
#define VARIANCE_ROOT 2

/*
 * For a calc that has squares.  It is absent for a sample of one value.  For
 * floats it is a float, unless it is past their range.
 */
extern CalcValue variance_value(const Calc *calc, int variety);

/* The same as the built-in aggregate returns it: a float8 for floats, and else a numeric. */
extern NullableDatum variance_datum(const Calc *calc, int variety);

/* No values could have these squares and this sum. */
extern bool squares_are_too_small(const Calc *calc);

#endif /* COMBINE_CALC_VARIANCE_H */
