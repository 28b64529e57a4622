/*
 * float_sum.c
 *	  Exact sums of doubles, and their one rounding.
 *
 * All of it is integer arithmetic, so every machine gives the same bits.
 */
#include "postgres.h"

#include <float.h>
#include <math.h>

#include "port/pg_bitutils.h"
#include "utils/fmgrprotos.h"

#include "calc/decimal.h"
#include "calc/float_sum.h"

#define LIMB_BITS 64
#define DOUBLE_DECIMAL_DIGITS 17

/* The leading 128 bits of a sum, the top one set. */
typedef struct LeadingBits
{
	uint128 bits;
	int scale;
	bool inexact; /* something non-zero lies below them */
} LeadingBits;

static uint128
magnitude_of(int128 digits)
{
	return digits < 0 ? -(uint128) digits : (uint128) digits;
}

static int
bit_length(uint128 bits)
{
	uint64 high = (uint64) (bits >> LIMB_BITS);

	if (high != 0)
		return LIMB_BITS + pg_leftmost_one_pos64(high) + 1;
	return bits == 0 ? 0 : pg_leftmost_one_pos64((uint64) bits) + 1;
}

static void
check_bits(int bits, int max_bits)
{
	if (bits > max_bits)
		ereport(ERROR, errcode(ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE),
				errmsg("float sum is out of range"),
				errdetail("A float sum must stay under 2^%d.", max_bits));
}

static void
check_sum_bits(int bits)
{
	check_bits(bits, FLOAT_SUM_MAX_BITS);
}

static bool
lower_scale(FloatTerm *term, int scale)
{
	int shift = term->scale - scale;

	if (shift > 0 && bit_length(magnitude_of(term->digits)) + shift > 127)
		return false;
	*term = (FloatTerm){(int128) ((uint128) term->digits << shift), scale};
	return true;
}

bool
float_head_add(int128 *head, int16 *scale, int128 term_digits, int term_scale)
{
	FloatTerm term = {term_digits, term_scale};
	FloatTerm held = {*head, *scale};
	int128 sum = term.digits;

	if (term.digits == 0)
		return true;
	if (held.digits != 0)
	{
		bool aligned = held.scale > term.scale ? lower_scale(&held, term.scale)
											   : lower_scale(&term, held.scale);

		if (!aligned || __builtin_add_overflow(held.digits, term.digits, &sum))
			return false;
	}
	*head = sum;
	*scale = (int16) term.scale;
	return true;
}

void
limbs_add_at(uint64 *limbs, int count, uint64 bits, int position, bool subtract)
{
	uint128 rest = (uint128) bits << (position % LIMB_BITS);

	for (int i = position / LIMB_BITS; rest != 0 && i < count; i++)
	{
		uint64 *limb = &limbs[i];
		bool carry = subtract ? __builtin_sub_overflow(*limb, (uint64) rest, limb)
							  : __builtin_add_overflow(*limb, (uint64) rest, limb);

		rest = (rest >> LIMB_BITS) + carry;
	}
}

static void
add_limb_at(WideSum *sum, uint64 bits, int position, bool subtract)
{
	limbs_add_at(sum->limbs, WIDE_SUM_LIMBS, bits, position, subtract);
}

/* With both sides in range a spare bit is left, so an addition never wraps unseen. */
static void
check_wide_range(const WideSum *sum)
{
	int64 top = (int64) sum->limbs[WIDE_SUM_LIMBS - 1];

	check_sum_bits(bit_length((uint64) (top < 0 ? ~top : top)) + (WIDE_SUM_LIMBS - 1) * LIMB_BITS +
				   FLOAT_MIN_SCALE);
}

void
wide_sum_add_term(WideSum *sum, FloatTerm term)
{
	uint128 magnitude = magnitude_of(term.digits);
	int position = term.scale - FLOAT_MIN_SCALE;

	check_sum_bits(bit_length(magnitude) + term.scale);
	add_limb_at(sum, (uint64) magnitude, position, term.digits < 0);
	add_limb_at(sum, (uint64) (magnitude >> LIMB_BITS), position + LIMB_BITS, term.digits < 0);
	check_wide_range(sum);
}

void
wide_sum_add(WideSum *sum, const WideSum *other)
{
	uint128 carry = 0;

	for (int i = 0; i < WIDE_SUM_LIMBS; i++)
	{
		carry += (uint128) sum->limbs[i] + other->limbs[i];
		sum->limbs[i] = (uint64) carry;
		carry >>= LIMB_BITS;
	}
	check_wide_range(sum);
}

static int
float_sum_bits(const FloatSum *sum)
{
	return (sum->limb_count - 1) * LIMB_BITS + bit_length(sum->limbs[sum->limb_count - 1]) +
		   sum->scale;
}

void
float_sum_check_range(const FloatSum *sum, int max_bits)
{
	if (sum->limb_count > 0)
		check_bits(float_sum_bits(sum), max_bits);
}

/* Takes a magnitude, and strips the zeros from both its ends. */
void
float_sum_from_limbs(FloatSum *sum, const uint64 *limbs, int count, int scale, bool negative)
{
	int low = 0;
	int shift;

	while (count > 0 && limbs[count - 1] == 0)
		count--;
	sum->negative = negative;
	sum->scale = 0;
	sum->limb_count = 0;
	if (count == 0)
		return;

	while (limbs[low] == 0)
		low++;
	shift = pg_rightmost_one_pos64(limbs[low]);
	sum->scale = scale + low * LIMB_BITS + shift;
	for (int i = low; i < count; i++)
	{
		uint128 above = i + 1 < count ? limbs[i + 1] : 0;

		sum->limbs[sum->limb_count++] = (uint64) ((above << LIMB_BITS | limbs[i]) >> shift);
	}
	if (sum->limbs[sum->limb_count - 1] == 0)
		sum->limb_count--;
}

void
float_sum_from_term(FloatSum *sum, FloatTerm term)
{
	uint128 magnitude = magnitude_of(term.digits);
	int shift = (uint64) magnitude != 0 ? pg_rightmost_one_pos64((uint64) magnitude)
				: magnitude != 0
					? LIMB_BITS + pg_rightmost_one_pos64((uint64) (magnitude >> LIMB_BITS))
					: 0;

	magnitude >>= shift;
	sum->negative = term.digits < 0;
	sum->scale = magnitude != 0 ? term.scale + shift : 0;
	sum->limbs[0] = (uint64) magnitude;
	sum->limbs[1] = (uint64) (magnitude >> LIMB_BITS);
	sum->limb_count = (magnitude != 0) + (sum->limbs[1] != 0);
	float_sum_check_range(sum, FLOAT_SUM_MAX_BITS);
}

static void
negate(uint64 *limbs, int count)
{
	for (int i = 0; i < count; i++)
		limbs[i] = ~limbs[i];
	limbs_add_at(limbs, count, 1, 0, false);
}

void
float_sum_from_wide(FloatSum *sum, WideSum wide)
{
	bool negative = (int64) wide.limbs[WIDE_SUM_LIMBS - 1] < 0;

	if (negative)
		negate(wide.limbs, WIDE_SUM_LIMBS);
	float_sum_from_limbs(sum, wide.limbs, WIDE_SUM_LIMBS, FLOAT_MIN_SCALE, negative);
	float_sum_check_range(sum, FLOAT_SUM_MAX_BITS);
}

void
float_sum_to_wide(const FloatSum *sum, WideSum *wide)
{
	memset(wide, 0, sizeof(*wide));
	for (int i = 0; i < sum->limb_count; i++)
		add_limb_at(wide, sum->limbs[i], sum->scale - FLOAT_MIN_SCALE + i * LIMB_BITS,
					sum->negative);
}

static bool
is_canonical(const FloatSum *sum, int min_scale, int max_bits)
{
	if (sum->limb_count == 0)
		return !sum->negative && sum->scale == 0;
	return sum->limbs[0] % 2 == 1 && sum->limbs[sum->limb_count - 1] != 0 &&
		   sum->scale >= min_scale && float_sum_bits(sum) <= max_bits;
}

bool
float_sum_is_valid(const FloatSum *sum)
{
	return is_canonical(sum, FLOAT_MIN_SCALE, FLOAT_SUM_MAX_BITS);
}

bool
float_squares_are_valid(const FloatSum *squares)
{
	return !squares->negative && is_canonical(squares, SQUARES_MIN_SCALE, SQUARES_MAX_BITS);
}

/* Adds or subtracts the product of two magnitudes, times 2^position. */
static void
add_product(uint64 *limbs, int count, const FloatSum *one, const uint64 *other, int other_count,
			int position, bool subtract)
{
	for (int i = 0; i < other_count && one->limb_count > 0; i++)
	{
		uint128 carry = 0;

		for (int j = 0; j <= one->limb_count; j++, carry >>= LIMB_BITS)
		{
			if (j < one->limb_count)
				carry += (uint128) one->limbs[j] * other[i];
			limbs_add_at(limbs, count, (uint64) carry, position + (i + j) * LIMB_BITS, subtract);
		}
	}
}

void
float_sum_spread(FloatSum *spread, int64 count, const FloatSum *squares, const FloatSum *sum)
{
	int scale = sum->limb_count == 0 ? squares->scale : Min(squares->scale, 2 * sum->scale);
	int top = Max(squares->limb_count > 0 ? float_sum_bits(squares) + LIMB_BITS : scale,
				  sum->limb_count > 0 ? 2 * float_sum_bits(sum) : scale);
	int length = (top - scale) / LIMB_BITS + 2;
	uint64 limbs[lengthof(spread->limbs)];
	bool negative;

	Assert(length <= lengthof(limbs));
	memset(limbs, 0, length * sizeof(uint64));
	add_product(limbs, length, squares, (uint64[]){count}, 1, squares->scale - scale, false);
	add_product(limbs, length, sum, sum->limbs, sum->limb_count, 2 * sum->scale - scale, true);
	negative = (int64) limbs[length - 1] < 0;
	if (negative)
		negate(limbs, length);
	float_sum_from_limbs(spread, limbs, length, scale, negative);
}

static LeadingBits
leading_bits(const FloatSum *sum)
{
	int top = sum->limb_count - 1;
	int spare = LIMB_BITS - bit_length(sum->limbs[top]);
	uint128 bits = (uint128) sum->limbs[top] << LIMB_BITS | (top > 0 ? sum->limbs[top - 1] : 0);
	uint128 third = top > 1 ? sum->limbs[top - 2] : 0;
	int scale = float_sum_bits(sum) - 128;

	/* The sum is odd, so any bit that is cut off leaves it inexact. */
	return (LeadingBits){bits << spare | third >> (LIMB_BITS - spare), scale, scale > sum->scale};
}

/* To nearest, ties to even, in a format of so many bits whose least unit is 2^min_scale. */
static double
round_quotient(const FloatSum *sum, int64 divisor, int precision, int min_scale)
{
	LeadingBits leading;
	int dropped;
	uint64 kept = 0;

	if (sum->limb_count == 0)
		return 0;
	leading = leading_bits(sum);
	if (divisor != 1)
	{
		uint128 quotient = leading.bits / (uint64) divisor;

		leading.inexact |= quotient * (uint64) divisor != leading.bits;
		leading.bits = quotient;
	}

	dropped = Max(bit_length(leading.bits) - precision, min_scale - leading.scale);
	if (dropped <= 128)
	{
		/* NOLINTNEXTLINE(*.UndefinedBinaryOperatorResult): any quotient has 64 bits or more */
		uint128 halves = leading.bits >> (dropped - 1);
		bool past_half = leading.inexact || halves << (dropped - 1) != leading.bits;

		kept = (uint64) (halves >> 1);
		if (halves % 2 == 1 && (past_half || kept % 2 == 1))
			kept++;
	}
	return ldexp(sum->negative ? -(double) kept : (double) kept, leading.scale + dropped);
}

double
float_sum_to_double(const FloatSum *sum, int64 divisor)
{
	return round_quotient(sum, divisor, DBL_MANT_DIG, FLOAT_MIN_SCALE);
}

double
float_sum_divide(const FloatSum *sum, int64 one, int64 other, int *exponent)
{
	LeadingBits leading = leading_bits(sum);
	uint128 divisor = (uint128) one * (uint64) other;

	/* A divisor of more than 64 bits loses the last of them, which moves no result by a place. */
	int dropped = Max(bit_length(divisor) - LIMB_BITS, 0);
	uint128 quotient = leading.bits / Max((uint64) (divisor >> dropped), 1);

	Assert(divisor > 0);
	*exponent = leading.scale - dropped;
	return (double) quotient;
}

float
float_sum_to_real(const FloatSum *sum)
{
	return (float) round_quotient(sum, 1, FLT_MANT_DIG, FLT_MIN_EXP - FLT_MANT_DIG);
}

Numeric
float_sum_to_numeric(const FloatSum *sum)
{
	LeadingBits leading = leading_bits(sum);
	int128 digits = (int128) (leading.bits >> 1);
	Numeric number = decimal_to_numeric(sum->negative ? -digits : digits, 0);
	int scale = leading.scale + 1;
	int length;

	/* A negative power of two is one of five, with the point moved. */
	for (int left = abs(scale); left > 0; left--)
		number = numeric_apply(numeric_mul, number, int64_to_numeric(scale > 0 ? 2 : 5));

	length = (int) strlen(numeric_to_cstring(number)) - sum->negative;
	number = numeric_to_scale(number, DOUBLE_DECIMAL_DIGITS - length);
	if (scale >= 0)
		return number;
	number = numeric_from_cstring(psprintf("%se%d", numeric_to_cstring(number), scale));
	return DatumGetNumeric(DirectFunctionCall1(numeric_trim_scale, NumericGetDatum(number)));
}
