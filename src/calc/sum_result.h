/*
 * sum_result.h
 *	  A calc's sum and mean, with the result types and the errors of sum() and avg().
 */
#ifndef COMBINE_CALC_SUM_RESULT_H
#define COMBINE_CALC_SUM_RESULT_H

#include "calc/calc.h"

/* The calc has a sum and a positive count. */
extern Datum sum_as_int8(const Calc *total);
extern Datum sum_as_numeric(const Calc *total);
extern Datum sum_as_float4(const Calc *total);
extern Datum sum_as_float8(const Calc *total);
extern Datum avg_as_numeric(const Calc *total);
extern Datum avg_as_float8(const Calc *total);

#endif /* COMBINE_CALC_SUM_RESULT_H */
