/*
 * variance.c
 *	  Variance and standard deviation, from a calc's count, sum and sum of squares.
 *
 * The textbook formula, count * squares - sum^2, cancels badly in floating
 * point.  Here every term is exact, and nothing is rounded until the division.
 */
#include "postgres.h"

#include "utils/float.h"
#include "utils/fmgrprotos.h"

#include "calc/squares.h"
#include "calc/sum.h"
#include "calc/variance.h"

/* Enough that rounding a root twice gives what rounding it once would. */
#define GUARD_DIGITS 20

static Numeric
exact_spread(const Calc *calc)
{
	Numeric sum = value_to_numeric(sum_value(calc));

	return numeric_apply(
		numeric_sub,
		numeric_apply(numeric_mul, int64_to_numeric(calc->count), squares_get_exact(calc)),
		numeric_apply(numeric_mul, sum, sum));
}

static void
float_spread(const Calc *calc, FloatSum *spread)
{
	FloatSum sum;
	FloatSum squares;

	sum_get_float(calc, &sum);
	squares_get_float(calc, &squares);
	float_sum_spread(spread, calc->count, &squares, &sum);
}

bool
squares_are_too_small(const Calc *calc)
{
	FloatSum spread;

	if (!sum_is_finite(calc))
		return false;
	if (calc->kind == KIND_FLOAT)
	{
		float_spread(calc, &spread);
		return spread.negative;
	}

	/* Squares with more places than a numeric can have were rounded. */
	return 2 * sum_scale(calc) <= NUMERIC_MAX_PLACES &&
		   numeric_compare(exact_spread(calc), int64_to_numeric(0)) < 0;
}

/* With the scale that the built-ins choose. */
static Numeric
exact_variance(const Calc *calc, int64 degrees, bool root)
{
	Numeric spread = exact_spread(calc);
	Numeric variance;
	int scale;

	if (numeric_compare(spread, int64_to_numeric(0)) <= 0)
		return int64_to_numeric(0);
	variance = numeric_apply(
		numeric_div, spread,
		numeric_apply(numeric_mul, int64_to_numeric(calc->count), int64_to_numeric(degrees)));
	if (!root)
		return variance;
	scale = numeric_display_scale(variance);
	return numeric_to_scale(
		DatumGetNumeric(DirectFunctionCall1(
			numeric_sqrt, NumericGetDatum(numeric_to_scale(variance, scale + GUARD_DIGITS)))),
		scale);
}

static CalcValue
float_variance(const Calc *calc, int64 degrees, bool root)
{
	FloatSum spread;
	double fraction;
	int exponent;

	float_spread(calc, &spread);
	if (spread.limb_count == 0 || spread.negative)
		return value_from_float(0);

	/* Apart from its exponent, so that a root is right where its square is out of range. */
	fraction = float_sum_divide(&spread, calc->count, degrees, &exponent);
	if (root)
	{
		fraction = sqrt(ldexp(fraction, exponent & 1));
		exponent >>= 1;
	}
	if (likely(isnormal(ldexp(fraction, exponent))))
		return value_from_float(ldexp(fraction, exponent));

	float_sum_from_term(&spread, float_term(fraction));
	spread.scale += exponent;
	return value_from_float_sum(&spread);
}

CalcValue
variance_value(const Calc *calc, int variety)
{
	int64 degrees = calc->count - !(variety & VARIANCE_OF_POPULATION);

	if (degrees <= 0)
		return value_absent();
	if (!sum_is_finite(calc))
		return value_from_float(get_float8_nan());
	if (calc->kind == KIND_FLOAT)
		return float_variance(calc, degrees, variety & VARIANCE_ROOT);
	return value_from_numeric(
		NumericGetDatum(exact_variance(calc, degrees, variety & VARIANCE_ROOT)));
}

NullableDatum
variance_datum(const Calc *calc, int variety)
{
	CalcValue value = variance_value(calc, variety);
	double number;

	if (value.tag == VALUE_ABSENT)
		return (NullableDatum){.isnull = true};
	if (calc->kind != KIND_FLOAT)
		return (NullableDatum){NumericGetDatum(value_to_numeric(value))};
	number = value_to_double(value);
	if (isinf(number))
		float_overflow_error();
	return (NullableDatum){Float8GetDatum(number)};
}
