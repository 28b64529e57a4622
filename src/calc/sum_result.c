/*
 * sum_result.c
 *	  A calc's sum and mean, with the result types and the errors of sum() and avg().
 */
#include "postgres.h"

#include "utils/float.h"

#include "calc/sum.h"
#include "calc/sum_result.h"

/* As with sum(), finite values that add up past the range are an error, and -0s give -0. */
static inline double
checked_float_sum(const Calc *total, double sum)
{
	if (unlikely(isinf(sum)) && sum_is_finite_float(total))
		float_overflow_error();
	if (unlikely(sum == 0) && calc_has(total, SLOT_MAX) &&
		value_compare(calc_get(total, SLOT_MAX), value_from_float(-0.0)) == 0)
		return -0.0;
	return sum;
}

/* Anyone can call a final function, with a state of the other kind. */
static inline void
check_float_total(const Calc *total)
{
	if (unlikely(total->kind != KIND_FLOAT))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("the state does not hold a float sum"));
}

Datum
sum_as_float8(const Calc *total)
{
	check_float_total(total);
	return Float8GetDatum(checked_float_sum(total, sum_to_double(total, 1)));
}

Datum
sum_as_float4(const Calc *total)
{
	FloatSum sum;

	check_float_total(total);
	if (!sum_is_finite_float(total))
		return Float4GetDatum((float) sum_to_double(total, 1));
	sum_get_float(total, &sum);
	return Float4GetDatum((float) checked_float_sum(total, float_sum_to_real(&sum)));
}

Datum
sum_as_int8(const Calc *total)
{
	CalcValue sum = sum_value(total);

	if (sum.tag != 0)
		ereport(ERROR, errcode(ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE), errmsg("bigint out of range"));
	return Int64GetDatum(sum.word);
}

Datum
sum_as_numeric(const Calc *total)
{
	return NumericGetDatum(value_to_numeric(sum_value(total)));
}

Datum
avg_as_float8(const Calc *total)
{
	check_float_total(total);
	return Float8GetDatum(sum_to_double(total, total->count));
}

Datum
avg_as_numeric(const Calc *total)
{
	return NumericGetDatum(value_to_numeric(sum_mean(total)));
}
