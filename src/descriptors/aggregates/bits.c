/*
 * bits.c
 *	  bit_and and bit_or.
 *
 * Totals keep only the result, and nothing can be subtracted from that.
 */
#include "postgres.h"

#include "nodes/nodeFuncs.h"
#include "utils/varbit.h"

#include "descriptors/common/kept_value.h"

#define VALUE 0

static void
bits_add(const State *state, Accumulator *total, Columns args, MemoryContext context)
{
	replace_value(&total->value, total->has_value,
				  total->has_value ? FunctionCall2(state->private, total->value, args.values[0])
								   : args.values[0],
				  &state->columns[VALUE], context);
	total->has_value = true;
}

static bool
bits_merge(const State *state, Accumulator *total, Columns stored, bool may_fail,
		   MemoryContext context)
{
	bits_add(state, total, stored, context);
	return true;
}

static bool
bits_subtract(const State *state, Accumulator *total, const Accumulator *part)
{
	return false;
}

static void
bits_store(const State *state, const Accumulator *total, Columns stored)
{
	set_column(stored, VALUE, total->value);
}

static const StateOps bits_ops = {
	.add = bits_add,
	.merge = bits_merge,
	.subtract = bits_subtract,
	.store = bits_store,
	.result = result_is_first_column,
	.from_result = first_column_is_result,
	.regroup = regroup_by_same_aggregate,
};

/* Strings of two lengths do not combine, and the log may hold both though the table never did. */
static bool
varying_merge(const State *state, Accumulator *total, Columns stored, bool may_fail,
			  MemoryContext context)
{
	if (may_fail && total->has_value &&
		VARBITLEN(DatumGetVarBitP(total->value)) !=
			VARBITLEN(DatumGetVarBitP(stored.values[VALUE])))
		return false;
	return bits_merge(state, total, stored, may_fail, context);
}

static bool
varying_vouches(const Accumulator *known, const Accumulator *part)
{
	return known->has_value;
}

static uint64
varying_form(const State *state, Columns args)
{
	return VARBITLEN(DatumGetVarBitP(args.values[0]));
}

static const StateOps varying_ops = {
	.add = bits_add,
	.merge = varying_merge,
	.subtract = bits_subtract,
	.store = bits_store,
	.result = result_is_first_column,
	.from_result = first_column_is_result,
	.regroup = regroup_by_same_aggregate,
	.vouches = varying_vouches,
	.form_of_row = varying_form,
};

static const StateOps *
describe_state(State *state, bool is_to_keep)
{
	state->private = step_function_of(state->call);
	state_add_column(state, state->call->aggtype, InvalidOid);
	if (state->known.value_type == BITOID && exprTypmod(linitial(state->args)) < 0)
		return &varying_ops;
	return &bits_ops;
}

static const AggregateName names[] = {
	{"bit_and", ORIGIN_SERVER, .combined_by = "bit_and"},
	{"bit_or", ORIGIN_SERVER, .combined_by = "bit_or"},
	{NULL},
};

static const AggregateDescriptor descriptor = {
	.names = names,
	.describe_state = describe_state,
	.over_keys = repeats_do_not_matter,
};

REGISTER_DESCRIPTOR(descriptor);
