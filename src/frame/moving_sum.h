/*
 * moving_sum.h
 *	  The exact sum of a moving frame of integers or floats, and its sum of squares.
 *
 * Since the sums are exact, a row that leaves is simply subtracted.  NaN and
 * the infinities cannot be, so they are counted apart.
 */
#ifndef COMBINE_CALC_MOVING_SUM_H
#define COMBINE_CALC_MOVING_SUM_H

#include "calc/squares.h"

typedef struct MovingSum
{
	Calc *finite; /* its count is of all values; it has no min, max, first or last */
	int64 nans;
	int64 infinities;
	int64 minus_infinities;
	int64 minus_zeros; /* a sum of nothing else is -0 */
} MovingSum;

extern MovingSum *moving_sum_create(CalcKind kind, CalcKeep keeps, MemoryContext context);
extern void moving_sum_move_rare_float(MovingSum *moving, double number, int sign);
extern const Calc *moving_sum_rare_total(const MovingSum *moving, Calc *scratch);

/* A value enters the frame with sign 1, and leaves with -1. */
static pg_attribute_always_inline void
moving_sum_move(MovingSum *moving, CalcValue value, int sign)
{
	Calc *finite = moving->finite;

	finite->count += sign;
	if (value.tag != VALUE_FLOAT)
		finite->sum_head += sign * (int128) value.word;
	else if (value_float(value) == 0 ||
			 !float_head_add_quickly(&finite->sum_head, finite->sum_scale,
									 sign * value_float(value)))
		moving_sum_move_rare_float(moving, value_float(value), sign);
}

/* The same for its square, where those are kept. */
static pg_attribute_always_inline void
moving_sum_move_square(MovingSum *moving, CalcValue value, int sign)
{
	if (!squares_add_quickly(calc_stats_of(moving->finite), value, sign))
		calc_keep(&moving->finite, squares_add(moving->finite, value, sign));
}

/* A calc with the count and sums to report, or NULL where the frame has no value. */
static inline const Calc *
moving_sum_total(const MovingSum *moving, Calc *scratch)
{
	if (moving->finite->count == 0)
		return NULL;
	if (likely((moving->nans | moving->infinities | moving->minus_infinities |
				moving->minus_zeros) == 0))
		return moving->finite;
	return moving_sum_rare_total(moving, scratch);
}

#endif /* COMBINE_CALC_MOVING_SUM_H */
