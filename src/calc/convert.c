/*
 * convert.c
 *	  Making a calc fit to combine with others that were built in another way.
 */
#include "postgres.h"

#include "calc/convert.h"
#include "calc/histogram.h"
#include "calc/squares.h"
#include "calc/sum.h"
#include "calc/variance.h"

static CalcValue
number_of_kind(CalcValue number, CalcKind kind)
{
	if (!tag_is_number(number.tag))
		return number;
	if (kind == KIND_FLOAT)
		return value_from_float(value_to_double(number));
	return value_from_numeric(NumericGetDatum(value_to_numeric(number)));
}

static Calc *
add_squares(Calc *calc, CalcValue squares)
{
	FloatSum exact;

	if (calc->kind == KIND_EXACT)
		return squares_add_exact(calc, value_to_numeric(squares));
	float_sum_from_term(&exact, float_term(value_float(squares)));
	return squares_add_float(calc, &exact);
}

static Calc *
convert_stats(Calc *result, const Calc *from)
{
	CalcValue squares = number_of_kind(squares_value(from), result->kind);
	CalcValue last_place;

	if (sum_is_finite(result) && !value_is_finite(squares))
		return result;
	result->keeps = from->keeps;
	result = calc_reserve_stats(result, 0, 0);
	if (result->keeps == KEEP_SKETCH)
		result = histogram_merge(result, from, 1);
	if (!sum_is_finite(result))
		return result;

	/* Where all values are the same, rounding can leave the squares just short of the sum's. */
	result = add_squares(result, squares);
	last_place =
		number_of_kind(value_from_float(ldexp(value_to_double(squares), -50)), result->kind);
	if (squares_are_too_small(result) && value_is_finite(last_place))
		result = add_squares(result, last_place);
	if (squares_are_too_small(result))
		result->keeps = KEEP_BASIC;
	return result;
}

Calc *
calc_with_kind(Calc *calc, CalcKind kind)
{
	Calc *result;

	if (calc->kind == kind || calc->kind == KIND_NONE || kind == KIND_NONE)
		return calc;
	result = palloc(sizeof(Calc));
	calc_init(result);
	result->kind = kind;
	result->has_count = calc->has_count;
	result->count = calc->count;
	result->keyed_by = calc->keyed_by;
	result->first_key = calc->first_key;
	result->last_key = calc->last_key;
	if (calc->has_sum)
		result = sum_add(result, number_of_kind(sum_value(calc), kind));
	for (CalcSlot slot = SLOT_MIN; slot <= SLOT_LAST; slot++)
		result = calc_set(result, slot, number_of_kind(calc_get(calc, slot), kind));
	return calc_has_squares(calc) ? convert_stats(result, calc) : result;
}

static CalcKey
key_by(uint8 keyed_by, uint8 had, CalcKey own, CalcKey lent)
{
	return (CalcKey){!(keyed_by & KEYED_BY_AT) ? 0
					 : had & KEYED_BY_AT	   ? own.at
											   : lent.at,
					 !(keyed_by & KEYED_BY_SEQ) ? 0
					 : had & KEYED_BY_SEQ		? own.seq
												: lent.seq};
}

void
calc_set_keyed_by(Calc *calc, uint8 keyed_by, CalcKey key)
{
	if (!calc_has_ends(calc))
		return;
	calc->first_key = key_by(keyed_by, calc->keyed_by, calc->first_key, key);
	calc->last_key = key_by(keyed_by, calc->keyed_by, calc->last_key, key);
	calc->keyed_by = keyed_by;
}
