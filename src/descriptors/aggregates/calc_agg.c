/*
 * calc_agg.c
 *	  calc_agg, calc_stats and calc_sketch.  The variant is what the calc keeps.
 */
#include "postgres.h"

#include "nodes/nodeFuncs.h"

#include "calc/stats_row.h"
#include "calc/stored.h"
#include "descriptors/common/calc_of_rows.h"
#include "descriptors/core/batch_state.h"
#include "descriptors/core/frame_state.h"
#include "expr/expression.h"
#include "frame/calc_queue.h"

PG_FUNCTION_INFO_V1(calc_keeping);

/* In totals */

static Datum
calc_of_no_rows(void)
{
	Calc calc;

	calc_init_counted(&calc);
	return calc_pack(&calc);
}

static NullableDatum
calc_result(const State *state, Columns stored)
{
	return (NullableDatum){stored.nulls[CALC] ? calc_of_no_rows() : stored.values[CALC]};
}

static Expr *
calc_regroup(const State *state, Expr **stored)
{
	return make_coalesce(make_combine(stored[CALC]),
						 make_constant(state->columns[CALC].oid, calc_of_no_rows()));
}

static bool
calc_enriches(const State *state, const State *old)
{
	return state->known.variant >= old->known.variant;
}

/* The same calc, without the optional fields that come after those of that CalcKeep. */
Datum
calc_keeping(PG_FUNCTION_ARGS)
{
	Calc *calc = calc_unpack(PG_GETARG_DATUM(0), palloc(sizeof(Calc)));
	int32 keeps = Max(PG_GETARG_INT32(1), KEEP_BASIC);

	calc->keeps = (uint8) Min(calc->keeps, keeps);
	return calc_pack(calc);
}

static Expr *
calc_from_richer(const State *state, const State *kept, Expr **stored)
{
	if (kept->known.variant < state->known.variant)
		return NULL;
	return make_our_call("calc_keeping",
						 list_make2(calc_regroup(kept, stored),
									make_constant(INT4OID, Int32GetDatum(state->known.variant))));
}

static CalcOfEnds
calc_to_ends(const State *state, Expr **stored)
{
	if (list_length(state->args) != 2 || !OidIsValid(state->shape.at_type))
		return (CalcOfEnds){NULL};
	return (CalcOfEnds){rows_to_calc(state, stored).calc, linitial(state->args),
						lsecond(state->args)};
}

static const StateOps calc_ops = {
	.add = rows_add,
	.merge = rows_merge,
	.subtract = rows_subtract,
	.store = rows_store,
	.result = calc_result,
	.from_result = first_column_is_result,
	.regroup = calc_regroup,
	.discount = rows_discount,
	.conform = rows_conform,
	.to_count = rows_to_count,
	.to_calc = rows_to_calc,
	.to_values = rows_to_values,
	.from_values = rows_from_values,
	.enriches = calc_enriches,
	.lacking = rows_lacking,
	.to_ends = calc_to_ends,
	.from_richer = calc_from_richer,
};

static bool
is_number_type(Oid type)
{
	return row_takes_value_type(type) && type != TEXTOID && type != VARCHAROID && type != JSONBOID;
}

static bool
takes_arguments(const State *state)
{
	if (!row_takes_keys(state_argument_type(state, 1), state_argument_type(state, 2)))
		return false;
	if (state->known.variant == KEEP_BASIC)
		return row_takes_value_type(state->known.value_type);
	return is_number_type(state->known.value_type);
}

static const StateOps *
describe_state(State *state, bool is_to_keep)
{
	if (!is_to_keep && !takes_arguments(state))
		return NULL;
	rows_describe(state, (CalcKeep) state->known.variant, true);
	if (list_length(state->args) == 1)
		state->refusal = (Refusal){
			psprintf("%s without a key", state->known.usual_name),
			"Its first and last would depend on the order of the rows.",
			psprintf("Write %1$s(value, at) or %1$s(value, seq).", state->known.usual_name)};
	return &calc_ops;
}

/* In CalcAggregate, where each common shape of row has a loop with its types compiled in */

/* A basic calc lies in its group's room, until it needs a tail. */
typedef struct CalcInRoom
{
	Calc calc; /* once it has moved, one that takes no row quickly */
	Calc *moved;
} CalcInRoom;

static Oid
group_argument_type(const Aggref *call, int number)
{
	return number < list_length(call->aggargtypes) ? list_nth_oid(call->aggargtypes, number)
												   : InvalidOid;
}

static void
calc_begin_batches(BatchState *state, Aggref *call)
{
	state->shape = row_shape_of_arguments(state->known.value_type, group_argument_type(call, 1),
										  group_argument_type(call, 2));
}

/* In place of a value's type, for a scaled vector. */
#define SCALED_NUMERIC InvalidOid

static pg_attribute_always_inline void
read_row(CalcRow *row, RowShape shape, Vector *const *args, int number, bool has_nulls)
{
	NullableDatum given[MAX_BATCH_ARGS];
	int count = 1 + OidIsValid(shape.at_type) + OidIsValid(shape.seq_type);

	for (int n = 0; n < count; n++)
		given[n] = (NullableDatum){args[n]->values[number], has_nulls && args[n]->nulls[number]};
	if (shape.value_type != SCALED_NUMERIC)
	{
		row_read_into(row, shape, given);
		return;
	}
	row_read_into(row, (RowShape){INT8OID, shape.at_type, shape.seq_type}, given);
	if (!given[0].isnull)
		row->value.tag = (uint8) args[0]->scale;
}

static void
read_any_row(CalcRow *row, RowShape shape, Vector *const *args, int number)
{
	if (args[0]->form == VECTOR_SCALED)
		shape.value_type = SCALED_NUMERIC;
	read_row(row, shape, args, number, true);
}

static pg_noinline void
add_any_row(const BatchState *state, char *room, Vector **args, int number)
{
	CalcInRoom *kept = state_in_room(CalcInRoom, state, room);
	CalcRow row;
	Calc *changed;

	read_any_row(&row, state->shape, args, number);
	if (kept->moved != NULL)
		calc_keep(&kept->moved, calc_add(kept->moved, &row));
	else if ((changed = kept->calc.has_count
							? calc_add(&kept->calc, &row)
							: calc_init_from_row(&kept->calc, &row)) != &kept->calc)
	{
		kept->moved = calc_copy(changed, state->context);
		kept->calc.has_sum = false;
	}
	limit_garbage();
}

static pg_noinline void
add_any_row_with_stats(const BatchState *state, char *room, Vector **args, int number)
{
	Calc **kept = state_in_room(Calc *, state, room);
	CalcRow row;

	read_any_row(&row, state->shape, args, number);
	if (*kept == NULL)
		calc_init_keeping(*kept = MemoryContextAlloc(state->context, sizeof(Calc)),
						  (CalcKeep) state->known.variant);
	calc_keep(kept, calc_add(*kept, &row));
	limit_garbage();
}

static pg_attribute_always_inline void
add_rows(const BatchState *state, RowShape shape, bool has_nulls, bool has_stats, RowBatch args,
		 char *const *rooms)
{
	Size offset = state->offset;
	Vector *const columns[] = {args.vectors[0], args.vectors[1], args.vectors[2]};

	for (int i = 0; i < args.count; i++)
	{
		Calc *calc = has_stats ? *(Calc **) (rooms[i] + offset) : (Calc *) (rooms[i] + offset);
		CalcRow row;

		if (args.upcoming != no_upcoming_page)
			prefetch_line(args.upcoming, i);
		if (has_nulls && columns[0]->nulls[i])
			continue;
		read_row(&row, shape, columns, i, has_nulls);
		if (!has_stats && unlikely(!calc_add_basic_quickly(calc, &row)))
			add_any_row(state, rooms[i], args.vectors, i);
		else if (has_stats && unlikely(calc == NULL || !calc_add_basic_quickly(calc, &row)))
			add_any_row_with_stats(state, rooms[i], args.vectors, i);
		else if (has_stats && unlikely(!stats_add_quickly(calc, row.value)))
			calc_keep((Calc **) (rooms[i] + offset), stats_add_for_good(calc, row.value));
	}
}

static pg_attribute_always_inline void
add_rows_of_type(const BatchState *state, Oid type, bool has_stats, RowBatch args,
				 char *const *rooms)
{
	RowShape shape = state->shape;

	if (shape.at_type == DATEOID || !OidIsValid(shape.at_type) || OidIsValid(shape.seq_type))
		add_rows(state, (RowShape){type, shape.at_type, shape.seq_type}, true, has_stats, args,
				 rooms);
	else if (args.vectors[0]->has_nulls || args.vectors[1]->has_nulls)
		add_rows(state, (RowShape){type, TIMESTAMPTZOID}, true, has_stats, args, rooms);
	else
		add_rows(state, (RowShape){type, TIMESTAMPTZOID}, false, has_stats, args, rooms);
}

/* The datum of a narrower integer is normal, so it reads as a bigint. */
static pg_attribute_always_inline void
add_batch(const BatchState *state, bool has_stats, RowBatch args, char *const *rooms)
{
	if (state->shape.value_type == FLOAT8OID)
		add_rows_of_type(state, FLOAT8OID, has_stats, args, rooms);
	else if (args.vectors[0]->form == VECTOR_SCALED)
		add_rows_of_type(state, SCALED_NUMERIC, has_stats, args, rooms);
	else if (state->shape.value_type == NUMERICOID)
		add_rows_of_type(state, NUMERICOID, has_stats, args, rooms);
	else if (state->shape.value_type == FLOAT4OID)
		add_rows_of_type(state, FLOAT4OID, has_stats, args, rooms);
	else
		add_rows_of_type(state, INT8OID, has_stats, args, rooms);
}

static void
basic_add_batch(const BatchState *state, RowBatch args, char *const *rooms)
{
	add_batch(state, false, args, rooms);
}

static void
stats_add_batch(const BatchState *state, RowBatch args, char *const *rooms)
{
	add_batch(state, true, args, rooms);
}

static NullableDatum
basic_partial(const BatchState *state, void *place)
{
	const CalcInRoom *kept = place;

	return (NullableDatum){PointerGetDatum(kept->moved != NULL ? kept->moved : &kept->calc),
						   !kept->calc.has_count};
}

static NullableDatum
stats_partial(const BatchState *state, void *place)
{
	return (NullableDatum){PointerGetDatum(*(Calc **) place), *(Calc **) place == NULL};
}

static const BatchOps basic_batch_ops = {.size = sizeof(CalcInRoom),
										 .begin = calc_begin_batches,
										 .add = basic_add_batch,
										 .partial = basic_partial,
										 .takes_scaled = true};
static const BatchOps stats_batch_ops = {.size = sizeof(Calc *),
										 .begin = calc_begin_batches,
										 .add = stats_add_batch,
										 .partial = stats_partial,
										 .takes_scaled = true};

/* Types that a calc does not take are left to its support functions, to refuse at the first row. */
static const BatchOps *
choose_batch_ops(const KnownCall *known, const Aggref *call)
{
	if (!is_number_type(known->value_type) ||
		!row_takes_keys(group_argument_type(call, 1), group_argument_type(call, 2)))
		return &support_function_batch_ops;
	return known->variant == KEEP_BASIC ? &basic_batch_ops : &stats_batch_ops;
}

/* With no key, first and last go by the order of the rows. */
static bool
depends_on_order(const KnownCall *known, const Aggref *call)
{
	return list_length(call->args) == 1;
}

static Expr *
from_parts(const KnownCall *known, const Aggref *call, List **columns)
{
	const List *types = call->aggargtypes;

	if (depends_on_order(known, call) || !is_number_type(known->value_type) ||
		!row_takes_keys(lsecond_oid(types),
						list_length(types) > 2 ? lthird_oid(types) : InvalidOid))
		return NULL;
	return make_coalesce(make_combine(column_of_parts(call, columns)),
						 make_constant(call->aggtype, calc_of_no_rows()));
}

/* In CalcFrames */

static Oid
window_argument_type(const WindowFunc *written, int number)
{
	return number < list_length(written->args) ? exprType(list_nth(written->args, number))
											   : InvalidOid;
}

static void
calc_begin_frames(FrameCall *call, const KnownCall *known, const WindowFunc *written)
{
	call->shape = row_shape_of_arguments(known->value_type, window_argument_type(written, 1),
										 window_argument_type(written, 2));
}

static void
calc_enter(FrameCall *call, const Datum *values, const bool *nulls)
{
	NullableDatum args[3] = {{.isnull = true}, {.isnull = true}, {.isnull = true}};
	CalcRow row;

	if (unlikely(frame_state_of(CalcQueue, call) == NULL))
		call->state.value = PointerGetDatum(calc_queue_create(call->context));
	for (int i = 0; i < call->nargs; i++)
		args[i] = (NullableDatum){values[i], nulls[i]};
	row_read_into(&row, call->shape, args);
	calc_queue_push_row(frame_state_of(CalcQueue, call), &row);
}

static void
calc_leave(FrameCall *call, const Datum *values, const bool *nulls)
{
	calc_queue_pop(frame_state_of(CalcQueue, call));
}

static Datum
calc_frame_result(FrameCall *call, bool *isnull)
{
	Calc scratch;
	Calc *total = calc_queue_total(frame_state_of(CalcQueue, call), &scratch);

	total->has_count = true;
	*isnull = false;
	return calc_pack(total);
}

/* It works on the queue directly, and so needs no copy of the frame's rows. */
static const FrameOps queue_frame_ops = {.begin = calc_begin_frames,
										 .enter = calc_enter,
										 .leave = calc_leave,
										 .result = calc_frame_result};

static const FrameOps *
choose_frame_ops(const KnownCall *known, const WindowFunc *call)
{
	if (known->variant != KEEP_BASIC || call->aggfilter != NULL ||
		!row_takes_value_type(known->value_type) ||
		!row_takes_keys(window_argument_type(call, 1), window_argument_type(call, 2)))
		return NULL;
	return &queue_frame_ops;
}

static const AggregateName names[] = {
	{"calc_agg", ORIGIN_OURS, KEEP_BASIC, .combined_by = "calc_combine_agg"},
	{"calc_stats", ORIGIN_OURS, KEEP_STATS, .combined_by = "calc_combine_agg"},
	{"calc_sketch", ORIGIN_OURS, KEEP_SKETCH, .combined_by = "calc_combine_agg"},
	{NULL},
};

static const AggregateDescriptor descriptor = {
	.names = names,
	.describe_state = describe_state,
	.from_parts = from_parts,
	.choose_batch_ops = choose_batch_ops,
	.depends_on_order = depends_on_order,
	.asks_for_group_node = true,
	.choose_frame_ops = choose_frame_ops,
};

REGISTER_DESCRIPTOR(descriptor);
