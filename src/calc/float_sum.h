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

/* Sums stay under 2^1100, which 2^76 of the largest double do not reach. */
#define FLOAT_SUM_MAX_BITS 1100
#define WIDE_SUM_LIMBS 34

/* The same for sums of squares. */
#define SQUARES_MIN_SCALE (2 * FLOAT_MIN_SCALE)
#define SQUARES_MAX_BITS (2 * FLOAT_SUM_MAX_BITS)
#define SQUARES_LIMBS (2 * WIDE_SUM_LIMBS)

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

/* The scale that float_term() gives NaN and the infinities, and no finite double. */
#define FLOAT_SPECIAL_SCALE 972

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

/*
 * False, with the head unchanged, if the sum would not fit.  The term comes in
 * two arguments, as a FloatTerm would be passed through memory, which stalls.
 */
extern bool float_head_add(int128 *head, int16 *scale, int128 term_digits, int term_scale);

/* As float_head_add() for a double, but gives up unless it is normal and the scale can stay. */
static inline bool
float_head_add_quickly(int128 *head, int16 scale, double number)
{
	int64 bits;
	unsigned exponent;
	unsigned shift;
	int128 sum;

	memcpy(&bits, &number, sizeof(bits));
	exponent = ((unsigned) (bits >> 52) & 0x7FF) - 1;
	shift = exponent + FLOAT_MIN_SCALE - scale;
	if (unlikely(shift > 62) || unlikely(exponent >= 0x7FE))
		return number == 0;
	if (unlikely(__builtin_add_overflow(
			*head,
			(int128) ((bits & ((INT64CONST(1) << 52) - 1)) | INT64CONST(1) << 52) *
				(int64) ((uint64) (bits >> 63 | 1) << shift),
			&sum)))
		return false;
	*head = sum;
	return true;
}

/* Adds or subtracts bits * 2^position, carrying as far as the limbs go. */
extern void limbs_add_at(uint64 *limbs, int count, uint64 bits, int position, bool subtract);

extern void wide_sum_add_term(WideSum *sum, FloatTerm term);
extern void wide_sum_add(WideSum *sum, const WideSum *other);

/* An exact sum, written the one way: limbs * 2^scale, with no limbs for zero and else odd. */
typedef struct FloatSum
{
	bool negative;
	int scale;
	int limb_count;
	uint64 limbs[SQUARES_LIMBS + 8]; /* room for squares times a count */
} FloatSum;

extern void float_sum_from_limbs(FloatSum *sum, const uint64 *limbs, int count, int scale,
								 bool negative);
extern void float_sum_from_term(FloatSum *sum, FloatTerm term);
extern void float_sum_from_wide(FloatSum *sum, WideSum wide);
extern void float_sum_to_wide(const FloatSum *sum, WideSum *wide);

/* Is it written the one way, and in range?  For sums that come from outside. */
extern bool float_sum_is_valid(const FloatSum *sum);
extern bool float_squares_are_valid(const FloatSum *squares);
extern void float_sum_check_range(const FloatSum *sum, int max_bits);

/* count * squares - sum^2 */
extern void float_sum_spread(FloatSum *spread, int64 count, const FloatSum *squares,
							 const FloatSum *sum);

/* A positive sum over the product of two counts, as a normal double times 2^*exponent. */
extern double float_sum_divide(const FloatSum *sum, int64 one, int64 other, int *exponent);

/* The nearest double, or real, to sum / divisor; an infinity past the type's range. */
extern double float_sum_to_double(const FloatSum *sum, int64 divisor);
extern float float_sum_to_real(const FloatSum *sum);

/* For a sum past the range of a double: rounded to as many digits as one can have. */
extern Numeric float_sum_to_numeric(const FloatSum *sum);

#endif /* COMBINE_CALC_FLOAT_SUM_H */
