/*
 * count.c
 *	  count(*) and count(value).
 */
#include "postgres.h"

#include "common/int.h"
#include "nodes/makefuncs.h"
#include "utils/fmgroids.h"

#include "descriptors/common/sums.h"
#include "descriptors/core/batch_loop.h"
#include "descriptors/core/state.h"
#include "expr/expression.h"

/* In totals */

static void
count_add(const State *state, Accumulator *total, Columns args, MemoryContext context)
{
	total->has_value = true;
	total->count++;
}

static bool
count_merge(const State *state, Accumulator *total, Columns stored, bool may_fail,
			MemoryContext context)
{
	total->has_value = true;
	if (pg_add_s64_overflow(total->count, read_count(stored, 0), &total->count))
		ereport(ERROR, errcode(ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE), errmsg("bigint out of range"));
	return true;
}

static bool
count_subtract(const State *state, Accumulator *total, const Accumulator *part)
{
	total->count -= part->count;
	return total->count >= 0;
}

static void
count_store(const State *state, const Accumulator *total, Columns stored)
{
	set_count(stored, 0, total->count);
}

static NullableDatum
count_result(const State *state, Columns stored)
{
	return (NullableDatum){Int64GetDatum(read_count(stored, 0))};
}

static Expr *
count_regroup(const State *state, Expr **stored)
{
	return make_total_count(stored[0]);
}

static const char *
count_conform(const State *state, Columns stored, Oid type, bool must_have_ends)
{
	return read_count(stored, 0) < 0 ? "a count cannot be negative" : NULL;
}

static Expr *
count_from_count(const State *state, Expr *count)
{
	return count;
}

static KeptValues
count_to_values(const State *state, Columns stored, bool is_counted)
{
	return values_counted(read_count(stored, 0));
}

static bool
count_from_values(const State *state, KeptValues values, Columns stored)
{
	if (values.lacks & FIELD_COUNT)
		return false;
	set_count(stored, 0, values.calc->count);
	return true;
}

/* The sum of 1 for each row that it counts, and of 0 for each other. */
static Aggref *
count_as_sum(const State *state)
{
	Expr *value = make_constant(INT4OID, Int32GetDatum(1));
	Expr *zero = make_constant(INT4OID, Int32GetDatum(0));

	if (state->args != NIL)
		value = make_case(make_null_test(linitial(state->args), IS_NOT_NULL), value, zero);
	if (state->call->aggfilter != NULL)
		value = make_case(state->call->aggfilter, value, zero);
	return (Aggref *) make_aggregate(F_SUM_INT4, list_make1(value), INT8OID, InvalidOid,
									 InvalidOid);
}

static void
count_to_sum(const State *state, Columns stored, int64 rows, Columns sum)
{
	set_column(sum, SUM, Int64GetDatum(state_is_row_count(state) ? rows : read_count(stored, 0)));
	set_count(sum, COUNT, rows);
}

static const StateOps count_ops = {
	.add = count_add,
	.merge = count_merge,
	.subtract = count_subtract,
	.store = count_store,
	.result = count_result,
	.from_result = first_column_is_result,
	.regroup = count_regroup,
	.discount = count_subtract,
	.conform = count_conform,
	.from_count = count_from_count,
	.to_values = count_to_values,
	.from_values = count_from_values,
	.nullable_call = count_as_sum,
	.to_nullable = count_to_sum,
};

static const StateOps row_count_ops = {
	.result = count_result,
	.from_result = first_column_is_result,
	.regroup = count_regroup,
	.from_count = count_from_count,
	.to_values = count_to_values,
	.from_values = count_from_values,
	.nullable_call = count_as_sum,
	.to_nullable = count_to_sum,
};

static const StateOps *
describe_state(State *state, bool is_to_keep)
{
	if (state->call->aggstar && state->call->aggfilter == NULL)
		return &row_count_ops;
	state_add_column(state, INT8OID, InvalidOid);
	return &count_ops;
}

static Expr *
over_keys(Aggref *call, Expr *rows)
{
	Expr *filter = call->aggfilter != NULL ? call->aggfilter : (Expr *) makeBoolConst(true, false);
	Expr *has_value;

	if (call->args == NIL)
		return NULL;
	has_value = make_null_test(linitial_node(TargetEntry, call->args)->expr, IS_NOT_NULL);
	return with_filter(make_total_count(rows), make_case(filter, has_value, NULL));
}

/* In CalcAggregate */

static Expr *
from_parts(const KnownCall *known, const Aggref *call, List **columns)
{
	return make_total_count(column_of_parts(call, columns));
}

static pg_attribute_always_inline void
count_rows(RowBatch args, const bool *nulls, Size offset, char *const *rooms, bool bare)
{
#pragma GCC unroll 4
	for (int i = 0; i < args.count; i++)
		*(int64 *) (rooms[i] + offset) += !skips_row(args, nulls, i, bare);
}

/* count(*) has no vector, unless it has a FILTER. */
static void
count_add_batch(const BatchState *state, RowBatch args, char *const *rooms)
{
	static const bool no_nulls[BATCH_ROWS];

	if (args.is_one_group)
	{
		prefetch_upcoming(args);
		*state_in_room(int64, state, rooms[0]) += count_values(args);
		return;
	}
	RUN_LOOP(count_rows, args, args.vectors[0] != NULL ? args.vectors[0]->nulls : no_nulls,
			 state->offset, rooms);
}

static NullableDatum
count_partial(const BatchState *state, void *place)
{
	return (NullableDatum){Int64GetDatum(*(int64 *) place)};
}

static const BatchOps count_batch_ops = {
	.size = sizeof(int64), .add = count_add_batch, .partial = count_partial, .takes_scaled = true};

static const BatchOps *
choose_batch_ops(const KnownCall *known, const Aggref *call)
{
	return &count_batch_ops;
}

static const AggregateName names[] = {
	{"count", ORIGIN_SERVER, .combined_by = "sum"},
	{NULL},
};

static const AggregateDescriptor descriptor = {
	.names = names,
	.describe_state = describe_state,
	.over_keys = over_keys,
	.from_parts = from_parts,
	.choose_batch_ops = choose_batch_ops,
	.runs_in_frames = true,
};

REGISTER_DESCRIPTOR(descriptor);
