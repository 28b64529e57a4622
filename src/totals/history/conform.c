/*
 * conform.c
 *	  Checking a state that comes from outside, and fitting it to its column.
 */
#include "postgres.h"

#include "utils/fmgrprotos.h"

#include "calc/convert.h"
#include "calc/stats.h"
#include "calc/stored.h"
#include "calc/sum.h"
#include "calc/sum_result.h"
#include "extension.h"
#include "totals/history/conform.h"

bool
is_other_kind_of_sum(const State *state, Oid type)
{
	return state->ops == &float_sum_ops
			   ? type == INT8OID || type == NUMERICOID
			   : state->ops == &exact_sum_ops && type == extension_type("calc");
}

static Calc *
unpack(Datum stored)
{
	return calc_unpack(stored, palloc(sizeof(Calc)));
}

/* The source's column may have changed from exact numbers to floats, or back. */
static const char *
conform_sum(const State *state, Columns stored, Oid type)
{
	bool is_calc = type != INT8OID && type != NUMERICOID;
	Calc *calc = is_calc ? unpack(stored.values[0]) : palloc(sizeof(Calc));

	if (!is_calc)
	{
		calc_init_counted(calc);
		calc->kind = KIND_EXACT;
		calc->count = read_count(stored, 1);
		calc = sum_add(calc, row_read_value(type, stored.values[0]));
	}
	if (!calc->has_sum || calc->count <= 0)
		return "a sum needs a positive count";
	if (read_count(stored, 2) < 0 || read_count(stored, 2) > calc->count)
		return "its last column must be from 0 to its count";
	if (type == state->columns[0].oid && (!is_calc || calc->kind == KIND_FLOAT))
		return NULL;

	calc = calc_with_kind(calc, state->ops == &float_sum_ops ? KIND_FLOAT : KIND_EXACT);
	stored.values[0] = state->ops == &float_sum_ops ? calc_pack(calc) : sum_as_numeric(calc);
	if (state->columns[0].oid == INT8OID)
		stored.values[0] = DirectFunctionCall1(numeric_int8, stored.values[0]);
	set_count(stored, 1, state->ops == &float_sum_ops ? 0 : calc->count);
	set_count(stored, 2, 0);
	return NULL;
}

static const char *
missing_field(const State *state, const Calc *calc, bool must_have_ends)
{
	bool is_number = state->shape.value_type != TEXTOID && state->shape.value_type != JSONBOID;
	int keyed_by = (OidIsValid(state->shape.at_type) ? KEYED_BY_AT : 0) |
				   (OidIsValid(state->shape.seq_type) ? KEYED_BY_SEQ : 0);

	if (!calc->has_count || calc->count == 0)
		return "the calc lacks the field \"count\"";
	if (is_number && !(calc->has_sum && calc_has(calc, SLOT_MIN) && calc_has(calc, SLOT_MAX)))
		return psprintf("the calc lacks the field \"%s\"", !calc->has_sum			   ? "sum"
														   : !calc_has(calc, SLOT_MIN) ? "min"
																					   : "max");
	if (!is_number && calc->kind != KIND_NONE)
		return "the calc is of numbers, and the column's values are not";
	if (state->aggregate.keeps != KEEP_BASIC && !calc_has_squares(calc))
		return "the calc lacks the field \"sum_squares\"";
	if (state->aggregate.keeps == KEEP_SKETCH && !calc_has_histogram(calc))
		return "the calc lacks the field \"histogram\"";
	if (calc_has(calc, SLOT_FIRST) != calc_has(calc, SLOT_LAST) ||
		(must_have_ends && keyed_by != 0 && !calc_has_ends(calc)))
		return psprintf("the calc lacks the field \"%s\"",
						calc_has(calc, SLOT_FIRST) ? "last" : "first");
	if (calc_has_ends(calc) && calc->keyed_by != keyed_by)
		return "the calc lacks the keys that the column's first and last have, or has other ones";
	return NULL;
}

static const char *
conform_calc(const State *state, Columns stored, bool must_have_ends)
{
	Calc *calc = unpack(stored.values[0]);
	Oid type = state->shape.value_type;
	const char *fault;

	if (calc_is_empty(calc))
	{
		stored.nulls[0] = true;
		return NULL;
	}
	if ((fault = missing_field(state, calc, must_have_ends)) != NULL)
		return fault;
	if (calc->kind != KIND_NONE)
		calc =
			calc_with_kind(calc, type == FLOAT4OID || type == FLOAT8OID ? KIND_FLOAT : KIND_EXACT);
	calc->keeps = Min(calc->keeps, state->aggregate.keeps);
	stored.values[0] = calc_pack(calc);
	return NULL;
}

const char *
conform_state(const State *state, Columns stored, Oid type, bool must_have_ends)
{
	if (state->ncolumns == 0 || stored.nulls[0])
		return NULL;
	if (state->ops == &exact_sum_ops || state->ops == &float_sum_ops)
		return conform_sum(state, stored, type);
	if (state->ops == &calc_ops)
		return conform_calc(state, stored, must_have_ends);
	if (state->ops == &combined_calc_ops)
		check_calc_is_keyed(unpack(stored.values[0]));
	if (state->ops == &count_ops && read_count(stored, 0) < 0)
		return "a count cannot be negative";
	if (state->ops == &winner_ops && stored.nulls[1])
		return "a value needs its key";
	return NULL;
}
