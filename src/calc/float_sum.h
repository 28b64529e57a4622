/*
 * float_sum.h
 *	  Exact sums of doubles.
 *
 * Every finite double is an integer times a power of two, and so is any sum of
 * them.  Most sums fit a "head": 128 bits and a scale.  Whatever does not is
 * added to a WideSum, which spans the whole range of doubles.
 */
#ifndef COMBINE_CALC_FLOAT_SUM_H
#define COMBINE_CALC_FLOAT_SUM_H

#include "utils/numeric.h"

/* The scale of the least subnormal, which is the unit of a WideSum. */
#define FLOAT_MIN_SCALE (-1074)

/* 2098 bits for one double, 64 for a count of them, and a sign. */
#define WIDE_SUM_LIMBS 34

/* Two's complement, least limb first. */
typedef struct WideSum
{
	uint64 limbs[WIDE_SUM_LIMBS];
} WideSum;

/* digits * 2^scale */
typedef struct FloatTerm
{
	int128 digits;
	int scale;
} FloatTerm;

/* The scale of NaN and the infinities is above that of any finite double. */
static inline FloatTerm
float_term(double number)
{
	int64 bits;
	int64 digits;
	int exponent;

	memcpy(&bits, &number, sizeof(bits));
	exponent = (int) (bits >> 52) & 0x7FF;
	digits = (bits & ((INT64CONST(1) << 52) - 1)) | ((int64) (exponent != 0) << 52);
	return (FloatTerm){bits < 0 ? -digits : digits, Max(exponent, 1) - 1 + FLOAT_MIN_SCALE};
}

/* False, with the head unchanged, if the sum would not fit. */
extern bool float_head_add(int128 *head, int16 *scale, FloatTerm term);

/* As float_head_add() for a finite double, but gives up unless the scale can stay. */
static inline bool
float_head_add_quickly(int128 *head, int16 scale, double number)
{
	FloatTerm term = float_term(number);
	unsigned shift = term.scale - scale;
	int128 sum;

	if (unlikely(shift > 62))
		return number == 0;
	if (unlikely(__builtin_add_overflow(
			*head, (int128) (int64) term.digits * (INT64CONST(1) << shift), &sum)))
		return false;
	*head = sum;
	return true;
}

extern void wide_sum_add_term(WideSum *sum, FloatTerm term);
extern void wide_sum_add(WideSum *sum, const WideSum *other);
extern void wide_sum_negate(WideSum *sum);
extern bool wide_sum_to_term(const WideSum *sum, FloatTerm *term);

#endif /* COMBINE_CALC_FLOAT_SUM_H */
