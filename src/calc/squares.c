/*
 * squares.c
 *	  The exact sum of squares of a calc's finite values.
 *
 * The square of a double is an integer times 2^-2148.  Of that integer's 68
 * limbs we keep just the range that is in use, which is seldom more than five.
 * Exact numbers go as in sum.c: into a head of 128 bits, and else a numeric.
 */
#include "postgres.h"

#include "utils/float.h"
#include "utils/fmgrprotos.h"

#include "calc/squares.h"
#include "calc/sum.h"

static Calc *
widen_range(Calc *calc, int low, int high)
{
	CalcStats *stats = calc_stats_of(calc);
	int old_low = stats->length > 0 ? stats->scale : low;
	int old_length = (int) stats->length;
	uint64 *limbs;

	high = Max(high, old_low + old_length);
	low = Min(low, old_low);
	if (high - low == old_length)
		return calc;

	calc = calc_reserve_stats(calc, (high - low) * sizeof(uint64), 0);
	stats = calc_stats_of(calc);
	limbs = stats_squares(stats);
	memmove(limbs + (old_low - low), limbs, old_length * sizeof(uint64));
	memset(limbs, 0, (old_low - low) * sizeof(uint64));
	memset(limbs + (old_low - low) + old_length, 0, (high - old_low - old_length) * sizeof(uint64));
	stats->scale = low;
	stats->length = high - low;
	return calc;
}

/* Adds an integer that starts at a bit, leaving a limb above it and all else for the carry. */
static Calc *
add_limbs(Calc *calc, const uint64 *limbs, int count, int position, int sign)
{
	CalcStats *stats = calc_stats_of(calc);
	int high;

	while (count > 0 && limbs[count - 1] == 0)
		count--;
	if (count == 0)
		return calc;
	high = position / 64 + count + 2;
	if (stats->length > 0 && stats_squares(stats)[stats->length - 1] != 0)
		high = Max(high, stats->scale + (int) stats->length + 1);

	calc = widen_range(calc, position / 64, high);
	stats = calc_stats_of(calc);
	for (int i = 0; i < count; i++)
		limbs_add_at(stats_squares(stats), (int) stats->length, limbs[i],
					 position + 64 * (i - stats->scale), sign < 0);
	return calc;
}

Calc *
squares_add_float(Calc *calc, const FloatSum *squares)
{
	return add_limbs(calc, squares->limbs, squares->limb_count, squares->scale - SQUARES_MIN_SCALE,
					 1);
}

Calc *
squares_add_exact(Calc *calc, Numeric squares)
{
	CalcStats *stats = calc_stats_of(calc);

	if (stats->length > 0)
		squares = numeric_apply(numeric_add, (Numeric) stats_squares(stats), squares);
	calc = calc_reserve_stats(calc, VARSIZE(squares), 0);
	stats = calc_stats_of(calc);
	stats->length = VARSIZE(squares);
	memcpy(stats_squares(stats), squares, stats->length);
	return calc;
}

static bool
raise_scale(int128 *digits, int places)
{
	for (; places > 0; places--)
		if (__builtin_add_overflow(*digits, *digits, digits) || *digits > (int128) 1 << 124 ||
			*digits < -((int128) 1 << 124))
			return false;
		else
			*digits *= 5;
	return true;
}

static Calc *
add_to_head(Calc *calc, int128 digits, int scale)
{
	CalcStats *stats = calc_stats_of(calc);
	int common = Max(stats->scale, scale);
	int128 head = stats->head;
	int128 term = digits;

	if (!raise_scale(&head, common - stats->scale) || !raise_scale(&term, common - scale) ||
		__builtin_add_overflow(head, term, &head))
	{
		calc = squares_add_exact(calc, decimal_to_numeric(stats->head, stats->scale));
		stats = calc_stats_of(calc);
		head = digits;
		common = scale;
	}
	stats->head = head;
	stats->scale = common;
	return calc;
}

static Numeric
with_sign(Numeric number, int sign)
{
	return sign > 0 ? number
					: DatumGetNumeric(DirectFunctionCall1(numeric_uminus, NumericGetDatum(number)));
}

Calc *
squares_add(Calc *calc, CalcValue number, int sign)
{
	if (tag_is_decimal(number.tag))
		return add_to_head(calc, sign * ((int128) number.word * number.word), 2 * number.tag);
	if (!value_is_finite(number))
		return calc;
	if (number.tag == VALUE_FLOAT)
	{
		FloatTerm term = float_term(value_float(number));
		uint128 square = (uint128) (term.digits * term.digits);

		return add_limbs(calc, (uint64[]){(uint64) square, (uint64) (square >> 64)}, 2,
						 2 * term.scale - SQUARES_MIN_SCALE, sign);
	}
	return squares_add_exact(calc, with_sign(numeric_apply(numeric_mul, value_to_numeric(number),
														   value_to_numeric(number)),
											 sign));
}

Calc *
squares_merge(Calc *calc, const Calc *other, int sign)
{
	const CalcStats *stats = calc_stats_of(other);

	if (other->kind == KIND_FLOAT)
		return add_limbs(calc, stats_squares(stats), (int) stats->length, 64 * stats->scale, sign);
	if (stats->length > 0)
		calc = squares_add_exact(calc, with_sign((Numeric) stats_squares(stats), sign));
	return add_to_head(calc, sign * stats->head, stats->scale);
}

Numeric
squares_get_exact(const Calc *calc)
{
	const CalcStats *stats = calc_stats_of(calc);
	Numeric head = decimal_to_numeric(stats->head, stats->scale);

	return stats->length > 0 ? numeric_apply(numeric_add, head, (Numeric) stats_squares(stats))
							 : head;
}

void
squares_get_float(const Calc *calc, FloatSum *squares)
{
	const CalcStats *stats = calc_stats_of(calc);

	float_sum_from_limbs(squares, stats_squares(stats), (int) stats->length,
						 64 * stats->scale + SQUARES_MIN_SCALE, false);
	float_sum_check_range(squares, SQUARES_MAX_BITS);
}

CalcValue
squares_value(const Calc *calc)
{
	FloatSum squares;

	if (!sum_is_finite(calc))
	{
		CalcValue special = value_from_float(
			value_is_nan(calc_get(calc, SLOT_MAX)) ? get_float8_nan() : get_float8_infinity());

		return calc->kind == KIND_FLOAT
				   ? special
				   : value_from_numeric(NumericGetDatum(value_to_numeric(special)));
	}
	if (calc->kind == KIND_EXACT)
		return value_from_numeric(NumericGetDatum(squares_get_exact(calc)));
	squares_get_float(calc, &squares);
	return value_from_float_sum(&squares);
}
