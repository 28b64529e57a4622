/*
 * exact_sum.c
 *	  sum and avg of integers and of numeric.
 *
 * In totals the last column is as scale_add() says.
 */
#include "postgres.h"

#include "common/int.h"
#include "utils/fmgroids.h"
#include "utils/fmgrprotos.h"

#include "calc/sum.h"
#include "calc/sum_result.h"
#include "compat/partial_state.h"
#include "descriptors/common/exact_numbers.h"
#include "descriptors/common/sums.h"
#include "descriptors/core/batch_loop.h"
#include "expr/expression.h"
#include "extension.h"
#include "vector/numerics.h"
#include "vector/reduce.h"

/* In totals */

static inline void
add_exact(Accumulator *total, CalcValue number, int64 count, int64 below, MemoryContext context)
{
	Calc *calc = calc_to_change(total, KIND_EXACT, context);

	scale_add(total, value_scale(number), count, below);
	total->count += count;
	calc_keep(&total->calc, sum_add(calc, number));
}

static void
exact_add(const State *state, Accumulator *total, Columns args, MemoryContext context)
{
	add_exact(total, row_read_value(state->known.value_type, args.values[0]), 1, 0, context);
}

static bool
exact_merge(const State *state, Accumulator *total, Columns stored, bool may_fail,
			MemoryContext context)
{
	CalcValue sum = row_read_value(state->columns[SUM].oid, stored.values[SUM]);

	if (may_fail && total->has_value && (is_near_overflow(sum) || may_overflow(total->calc)))
		return false;
	add_exact(total, sum, read_count(stored, COUNT), read_count(stored, EXTRA), context);
	return true;
}

/* A NaN that stays has no scale to lose. */
static bool
exact_subtract(const State *state, Accumulator *total, const Accumulator *part)
{
	return (part->count == total->count || !sum_is_finite(total->calc) ||
			scale_subtract(total, part)) &&
		   subtract_sum(state, total, part);
}

static void
exact_store(const State *state, const Accumulator *total, Columns stored)
{
	set_column(stored, SUM,
			   state->columns[SUM].oid == INT8OID ? sum_as_int8(total->calc)
												  : sum_as_numeric(total->calc));
	set_count(stored, COUNT, total->count);
	set_count(stored, EXTRA, total->extra);
}

static NullableDatum
exact_result(const State *state, Columns stored)
{
	Datum sum = stored.values[SUM];

	if (stored.nulls[SUM] || state->known.variant == VARIANT_SUM)
		return result_is_first_column(state, stored);
	if (state->columns[SUM].oid == INT8OID)
		sum = NumericGetDatum(int64_to_numeric(DatumGetInt64(sum)));
	return (NullableDatum){DirectFunctionCall2(
		numeric_div, sum, NumericGetDatum(int64_to_numeric(read_count(stored, COUNT))))};
}

static Expr *
exact_regroup(const State *state, Expr **stored)
{
	if (state->known.variant == VARIANT_SUM)
		return make_cast(make_sum(stored[SUM]), state->columns[SUM].oid);
	return make_call(F_NUMERIC_DIV, list_make2(make_sum(stored[SUM]), make_sum(stored[COUNT])));
}

static bool
conforms_float_sum(const State *state, Oid type)
{
	return type == extension_type("calc");
}

static const StateOps exact_sum_ops = {
	.add = exact_add,
	.merge = exact_merge,
	.subtract = exact_subtract,
	.store = exact_store,
	.result = exact_result,
	.from_result = sum_from_result,
	.regroup = exact_regroup,
	.discount = subtract_sum,
	.conform = conform_sum,
	.conforms_type = conforms_float_sum,
	.serves = sum_serves_mean,
	.to_count = sum_to_count,
	.from_calc = sum_from_calc,
	.to_values = sum_to_values,
	.from_values = sum_from_values,
};

static const StateOps *
describe_state(State *state, bool is_to_keep)
{
	Oid type = state->known.value_type;

	sum_add_columns(state, type == INT2OID || type == INT4OID ? INT8OID : NUMERICOID);
	return &exact_sum_ops;
}

/* In CalcAggregate */

/* A count and a sum, which one instruction adds to. */
typedef int64 SmallSum __attribute__((vector_size(2 * sizeof(int64)), aligned(MAXIMUM_ALIGNOF)));

/* Decimals add up in `digits`, at the greatest scale so far, and what does not fit in `rest`. */
typedef struct ExactSum
{
	int64 count;
	int128 digits;
	int scale;
	Numeric rest;
} ExactSum;

static pg_attribute_always_inline void
add_small(RowBatch args, Size offset, char *const *rooms, bool bare)
{
	const Datum *values = args.vectors[0]->values;
	const bool *nulls = args.vectors[0]->nulls;

#pragma GCC unroll 4
	for (int i = 0; i < args.count; i++)
	{
		int64 counts = !skips_row(args, nulls, i, bare);

		*(SmallSum *) (rooms[i] + offset) += (SmallSum){counts, DatumGetInt64(values[i]) & -counts};
	}
}

static void
small_add_batch(const BatchState *state, RowBatch args, char *const *rooms)
{
	if (!args.is_one_group)
	{
		RUN_LOOP(add_small, args, state->offset, rooms);
		return;
	}
	prefetch_upcoming(args);
	*state_in_room(SmallSum, state, rooms[0]) +=
		(SmallSum){count_values(args), vector_sum(args.vectors[0], args.count)};
}

static NullableDatum
small_partial(const BatchState *state, void *place)
{
	int64 count = (*(const SmallSum *) place)[0];
	int64 sum = (*(const SmallSum *) place)[1];

	if (state->known.variant == VARIANT_SUM)
		return (NullableDatum){Int64GetDatum(sum), count == 0};
	return (NullableDatum){partial_small_mean(count, sum)};
}

static void
add_to_rest(const BatchState *state, ExactSum *total, Numeric sum)
{
	if (total->rest != NULL)
	{
		sum = numeric_apply(numeric_add, total->rest, sum);
		pfree(total->rest);
	}
	total->rest = memcpy(MemoryContextAlloc(state->context, VARSIZE(sum)), sum, VARSIZE(sum));
	limit_garbage();
}

/* Below this, the digits have room for 2^62 more values of 64 bits. */
static inline bool
has_room(int128 digits)
{
	return digits > -((int128) 1 << 125) && digits < (int128) 1 << 125;
}

static bool
scale_up(int128 *digits, int places)
{
	int128 scaled;

	if (__builtin_mul_overflow(*digits, (int128) powers_of_ten[places], &scaled) ||
		!has_room(scaled))
		return false;
	*digits = scaled;
	return true;
}

static pg_noinline void
add_at_other_scale(const BatchState *state, ExactSum *total, int128 digits, int scale)
{
	if (!has_room(total->digits) ||
		(scale > total->scale && !scale_up(&total->digits, scale - total->scale)))
	{
		add_to_rest(state, total, decimal_to_numeric(total->digits, total->scale));
		total->digits = 0;
	}
	total->scale = Max(total->scale, scale);
	if (scale_up(&digits, total->scale - scale))
		total->digits += digits;
	else
		add_to_rest(state, total, decimal_to_numeric(digits, scale));
}

static pg_attribute_always_inline void
add_digits(const BatchState *state, ExactSum *total, int128 digits, int scale, int count)
{
	total->count += count;
	if (likely(scale == total->scale))
		total->digits += digits;
	else if (total->count == count)
		*total = (ExactSum){count, digits, scale};
	else
		add_at_other_scale(state, total, digits, scale);
}

static inline bool
sum_fits_word(const Vector *vector)
{
	const int64 limit = PG_INT64_MAX / (int64) BATCH_ROWS;

	return vector->has_bounds && vector->least >= -limit && vector->greatest <= limit;
}

/* Of bigints, or of a scaled vector. */
static pg_attribute_always_inline void
add_words(RowBatch args, const BatchState *state, int scale, char *const *rooms, bool bare)
{
	const Datum *values = args.vectors[0]->values;
	const bool *nulls = args.vectors[0]->nulls;
	Size offset = state->offset;
	int128 sum = 0;
	int count;

	if (!args.is_one_group)
	{
#pragma GCC unroll 2
		for (int i = 0; i < args.count; i++)
			if (!skips_row(args, nulls, i, bare))
				add_digits(state, (ExactSum *) (rooms[i] + offset), DatumGetInt64(values[i]), scale,
						   1);
		return;
	}
	if (sum_fits_word(args.vectors[0]))
		sum = vector_sum(args.vectors[0], args.count);
	else
#pragma GCC unroll 4
		for (int i = 0; i < args.count; i++)
			sum += DatumGetInt64(values[i]) & -(int64) !skips_row(args, nulls, i, bare);
	count = count_values(args);
	if (count > 0)
		add_digits(state, (ExactSum *) (rooms[0] + offset), sum, scale, count);
}

/* A row of a lesser scale than its total's takes no branch of its own. */
static void
add_mixed(const BatchState *state, RowBatch args, char *const *rooms)
{
	const Vector *vector = args.vectors[0];

	for (int i = 0; i < args.count; i++)
	{
		ExactSum *total = state_in_room(ExactSum, state, rooms[i]);
		int64 digits = DatumGetInt64(vector->values[i]);
		int places = total->scale - vector->scales[i];
		int64 scaled;

		if (skips_row(args, vector->nulls, i, false))
			continue;
		if (likely(places >= 0 && !pg_mul_s64_overflow(digits, powers_of_ten[places], &scaled)))
			add_digits(state, total, scaled, total->scale, 1);
		else
			add_digits(state, total, digits, vector->scales[i], 1);
	}
}

static void
add_numerics(const BatchState *state, RowBatch args, char *const *rooms)
{
	for (int i = 0; i < args.count; i++)
	{
		ExactSum *total = state_in_room(ExactSum, state, rooms[i]);
		CalcValue value;

		if (skips_row(args, args.vectors[0]->nulls, i, false))
			continue;
		value = value_from_numeric(args.vectors[0]->values[i]);
		if (likely(tag_is_decimal(value.tag)))
			add_digits(state, total, value.word, value.tag, 1);
		else
		{
			total->count++;
			add_to_rest(state, total, value_to_numeric(value));
		}
	}
}

static void
exact_add_batch(const BatchState *state, RowBatch args, char *const *rooms)
{
	bool is_scaled = args.vectors[0]->form == VECTOR_SCALED;

	if (is_scaled || state->known.value_type == INT8OID)
		RUN_LOOP(add_words, args, state, is_scaled ? args.vectors[0]->scale : 0, rooms);
	else if (args.vectors[0]->form == VECTOR_MIXED)
		add_mixed(state, args, rooms);
	else
		add_numerics(state, args, rooms);
}

static Numeric
whole_sum(const ExactSum *total)
{
	char room[SMALL_NUMERIC_SIZE];
	Numeric sum;

	if (total->digits == (int64) total->digits)
		sum = DatumGetNumeric(numeric_from_digits((int64) total->digits, total->scale, room));
	else
		sum = decimal_to_numeric(total->digits, total->scale);
	Assert((char *) sum != room);
	return total->rest != NULL ? numeric_apply(numeric_add, sum, total->rest) : sum;
}

static NullableDatum
exact_batch_result(const BatchState *state, void *place)
{
	const ExactSum *total = place;

	if (total->count == 0)
		return (NullableDatum){.isnull = true};
	if (state->known.variant == VARIANT_SUM)
		return (NullableDatum){NumericGetDatum(whole_sum(total))};
	return (NullableDatum){NumericGetDatum(
		numeric_apply(numeric_div, whole_sum(total), int64_to_numeric(total->count)))};
}

static NullableDatum
exact_partial(const BatchState *state, void *place)
{
	const ExactSum *total = place;
	Numeric sum = whole_sum(total);

	if (total->count == 0)
		return (NullableDatum){.isnull = true};
	if (state->known.value_type == NUMERICOID)
		return (NullableDatum){partial_numeric_sum(total->count, sum)};
	return (NullableDatum){partial_bigint_sum(total->count, sum)};
}

static const BatchOps small_batch_ops = {
	.size = sizeof(SmallSum), .add = small_add_batch, .partial = small_partial};
static const BatchOps exact_batch_ops = {.size = sizeof(ExactSum),
										 .add = exact_add_batch,
										 .partial = exact_partial,
										 .result = exact_batch_result,
										 .takes_scaled = true,
										 .takes_mixed = true};

static const BatchOps *
choose_batch_ops(const KnownCall *known, const Aggref *call)
{
	if (known->origin == ORIGIN_OURS || !KNOWS_PARTIAL_STATES)
		return &support_function_batch_ops;
	if (known->value_type == INT2OID || known->value_type == INT4OID)
		return &small_batch_ops;
	return &exact_batch_ops;
}

/* In CalcFrames */

/* The built-ins start again where a numeric that leaves had the greatest scale. */
static Oid
find_moving_function(const KnownCall *known, const WindowFunc *call)
{
	if (known->origin == ORIGIN_OURS || known->value_type != NUMERICOID)
		return call->winfnoid;
	return extension_find_function(known->variant == VARIANT_SUM ? "sliding_sum" : "sliding_avg", 1,
								   &known->value_type);
}

static Expr *
from_parts(const KnownCall *known, const Aggref *call, List **columns)
{
	Expr *value = linitial_node(TargetEntry, call->args)->expr;
	Aggref *sum = make_aggregate_of_number("sum", value, call->aggfilter);
	Expr *counts = NULL;

	if (known->variant == VARIANT_MEAN)
		counts = make_sum(column_of_parts(make_count(value, call->aggfilter), columns));
	return sum_or_mean(known, call, make_sum(column_of_parts(sum, columns)), counts);
}

static bool
takes(Oid type)
{
	return type == INT2OID || type == INT4OID || type == INT8OID || type == NUMERICOID;
}

static const AggregateDescriptor descriptor = {
	.names = sum_names,
	.takes = takes,
	.describe_state = describe_state,
	.from_sum_and_count = sum_or_mean,
	.from_parts = from_parts,
	.choose_batch_ops = choose_batch_ops,
	.runs_in_frames = true,
	.find_moving_function = find_moving_function,
};

REGISTER_DESCRIPTOR(descriptor);
