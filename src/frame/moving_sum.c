/*
 * moving_sum.c
 *	  The exact sum of a moving frame: what is rare enough to be out of line.
 */
#include "postgres.h"

#include "utils/float.h"

#include "calc/sum.h"
#include "frame/moving_sum.h"

MovingSum *
moving_sum_create(CalcKind kind, CalcKeep keeps, MemoryContext context)
{
	MovingSum *moving = MemoryContextAllocZero(context, sizeof(MovingSum));

	moving->finite = MemoryContextAlloc(context, sizeof(Calc));
	calc_init_keeping(moving->finite, keeps);
	moving->finite->kind = kind;
	moving->finite->has_sum = true;
	if (keeps != KEEP_BASIC)
		calc_keep(&moving->finite, calc_reserve_stats(moving->finite, 0, 0));
	return moving;
}

void
moving_sum_move_rare_float(MovingSum *moving, double number, int sign)
{
	if (isnan(number))
		moving->nans += sign;
	else if (isinf(number))
		*(number > 0 ? &moving->infinities : &moving->minus_infinities) += sign;
	else if (number == 0)
		moving->minus_zeros += signbit(number) ? sign : 0;
	else
		calc_keep(&moving->finite, sum_add(moving->finite, value_from_float(sign * number)));
}

const Calc *
moving_sum_rare_total(const MovingSum *moving, Calc *scratch)
{
	Calc *total;
	double only;

	if (moving->nans > 0 || (moving->infinities > 0 && moving->minus_infinities > 0))
		only = get_float8_nan();
	else if (moving->infinities > 0)
		only = get_float8_infinity();
	else if (moving->minus_infinities > 0)
		only = -get_float8_infinity();
	else if (moving->minus_zeros == moving->finite->count)
		only = -0.0;
	else
		return moving->finite;

	calc_init_keeping(scratch, moving->finite->keeps);
	total = calc_add(scratch, &(CalcRow){.value = value_from_float(only), .summed = true});
	total->count = moving->finite->count;
	return total;
}
