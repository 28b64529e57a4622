/*
 * extreme.c
 *	  min and max of any type.  bool_and and bool_or are those of booleans.
 *
 * Totals also count the other rows that have the very same value, so that one of those can go.
 */
#include "postgres.h"

#include "catalog/pg_aggregate.h"
#include "nodes/nodeFuncs.h"
#include "utils/datum.h"
#include "utils/float.h"
#include "utils/fmgroids.h"
#include "utils/fmgrprotos.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"
#include "utils/typcache.h"

#include "descriptors/common/kept_value.h"
#include "descriptors/core/batch_loop.h"
#include "descriptors/core/frame_state.h"
#include "expr/expression.h"
#include "extension.h"
#include "frame/deque.h"
#include "normal_datum.h"
#include "vector/reduce.h"
#include "vector/word.h"

typedef enum ExtremeVariant
{
	LEAST,
	GREATEST
} ExtremeVariant;

#define VALUE 0
#define TIES 1

/* In totals */

/* Equal values may be spelled in different ways, and then the count of ties is given up. */
static void
offer_extreme(const State *state, Accumulator *total, Datum value, int64 ties,
			  MemoryContext context)
{
	const ColumnType *type = &state->columns[VALUE];
	int order = total->has_value ? compare_values(state, value, total->value) : -1;

	if (order < 0)
	{
		replace_value(&total->value, total->has_value, value, type, context);
		total->extra = ties;
	}
	else if (order == 0 && ties >= 0 && total->extra >= 0 &&
			 datum_image_eq(normal_datum(value, type->by_value, type->length), total->value,
							type->by_value, type->length))
		total->extra += ties + 1;
	else if (order == 0)
		total->extra = -1;
	total->has_value = true;
}

static void
extreme_add(const State *state, Accumulator *total, Columns args, MemoryContext context)
{
	offer_extreme(state, total, args.values[0], 0, context);
}

static bool
extreme_merge(const State *state, Accumulator *total, Columns stored, bool may_fail,
			  MemoryContext context)
{
	offer_extreme(state, total, stored.values[VALUE], read_count(stored, TIES), context);
	return true;
}

static bool
extreme_subtract(const State *state, Accumulator *total, const Accumulator *part)
{
	if (compare_values(state, part->value, total->value) > 0)
		return true;
	total->extra -= part->extra + 1;
	return total->extra >= 0 && part->extra >= 0;
}

static void
extreme_store(const State *state, const Accumulator *total, Columns stored)
{
	set_column(stored, VALUE, total->value);
	set_count(stored, TIES, total->extra);
}

static bool
extreme_serves(const State *kept, const State *wanted)
{
	return kept->known.variant == wanted->known.variant &&
		   kept->call->inputcollid == wanted->call->inputcollid;
}

static Expr *
extreme_from_calc(const State *state, CalcOfValues values)
{
	bool is_float = values.type == FLOAT4OID || values.type == FLOAT8OID;
	const char *reader = psprintf(is_float ? "calc_float_%s" : "calc_%s", state->known.usual_name);

	return make_cast(make_our_call(reader, list_make1(values.calc)), state->call->aggtype);
}

/* One that was a value of that type. */
static Datum
number_as_type(CalcValue number, Oid type)
{
	switch (getBaseType(type))
	{
		case FLOAT4OID:
			return Float4GetDatum((float4) value_to_double(number));
		case FLOAT8OID:
			return Float8GetDatum(value_to_double(number));
		case INT2OID:
			return DirectFunctionCall1(numeric_int2, NumericGetDatum(value_to_numeric(number)));
		case INT4OID:
			return DirectFunctionCall1(numeric_int4, NumericGetDatum(value_to_numeric(number)));
		case INT8OID:
			return DirectFunctionCall1(numeric_int8, NumericGetDatum(value_to_numeric(number)));
		default:
			Assert(getBaseType(type) == NUMERICOID);
			return NumericGetDatum(value_to_numeric(number));
	}
}

static bool
extreme_from_values(const State *state, KeptValues values, Columns stored)
{
	CalcSlot slot = state->known.variant == LEAST ? SLOT_MIN : SLOT_MAX;

	if (values.lacks & (slot == SLOT_MIN ? FIELD_MIN : FIELD_MAX))
		return false;
	if (calc_has(values.calc, slot))
		set_column(stored, VALUE,
				   number_as_type(calc_get(values.calc, slot), state->call->aggtype));
	return true;
}

/* A calc has a time with no zone as if that were UTC. */
static Expr *
extreme_from_ends(const State *state, CalcOfEnds ends)
{
	Oid type = state->call->aggtype;
	Expr *time;

	if (!ends.has_every_row || !equal(linitial(state->args), ends.time) ||
		type != getBaseType(type))
		return NULL;
	time = make_our_call(state->known.variant == LEAST ? "calc_first_at" : "calc_last_at",
						 list_make1(ends.calc));
	if (type == TIMESTAMPTZOID)
		return time;
	return make_cast(
		make_call(F_TIMEZONE_INTERVAL_TIMESTAMPTZ,
				  list_make2(make_constant(INTERVALOID, PointerGetDatum(palloc0(sizeof(Interval)))),
							 time)),
		type);
}

static const StateOps extreme_ops = {
	.add = extreme_add,
	.merge = extreme_merge,
	.subtract = extreme_subtract,
	.store = extreme_store,
	.result = result_is_first_column,
	.from_result = first_column_is_result,
	.regroup = regroup_by_same_aggregate,
	.serves = extreme_serves,
	.from_calc = extreme_from_calc,
	.from_values = extreme_from_values,
	.from_ends = extreme_from_ends,
};

static const StateOps *
describe_state(State *state, bool is_to_keep)
{
	state->order = order_of_winners(linitial(state->args), state->known.variant == LEAST);
	if (state->order == NULL)
		return NULL;
	state_add_column(state, state->call->aggtype, state->call->aggcollid);
	state_add_column(state, INT8OID, InvalidOid);
	return &extreme_ops;
}

/* In CalcAggregate */

/* Its rank is greater the better it is, so that no row is worse than the zeros it starts as. */
typedef struct IntegerExtreme
{
	uint64 rank;
	bool has_value;
} IntegerExtreme;

typedef struct FloatExtreme
{
	Datum value;
	bool has_value;
} FloatExtreme;

typedef struct NumericExtreme
{
	CalcValue value;
	bool has_value;
} NumericExtreme;

/* Turns an integer into its rank, and back. */
static inline uint64
rank_mask(const BatchState *state)
{
	return (uint64) (state->known.variant == GREATEST ? PG_INT64_MIN : PG_INT64_MAX);
}

static pg_attribute_always_inline void
offer_integers(RowBatch args, const BatchState *state, char *const *rooms, bool bare)
{
	const Datum *values = args.vectors[0]->values;
	const bool *nulls = args.vectors[0]->nulls;
	uint64 mask = rank_mask(state);
	Size offset = state->offset;

#pragma GCC unroll 4
	for (int i = 0; i < args.count; i++)
	{
		IntegerExtreme *extreme = (IntegerExtreme *) (rooms[i] + offset);
		bool counts = !skips_row(args, nulls, i, bare);
		uint64 rank = (values[i] ^ mask) & -(uint64) counts;

		/* The worst rank wraps around, so that it too is kept if it comes first. */
		if (unlikely(rank - 1 >= extreme->rank) && counts)
			*extreme = (IntegerExtreme){Max(extreme->rank, rank), true};
	}
}

static void
integer_extreme_add(const BatchState *state, RowBatch args, char *const *rooms)
{
	IntegerExtreme *extreme;
	int64 least;
	int64 greatest;
	uint64 rank;

	if (!args.is_one_group)
	{
		RUN_LOOP(offer_integers, args, state, rooms);
		return;
	}
	prefetch_upcoming(args);
	vector_extremes(args.vectors[0], args.count, &least, &greatest);
	if (least > greatest)
		return;
	extreme = state_in_room(IntegerExtreme, state, rooms[0]);
	rank = (uint64) (state->known.variant == GREATEST ? greatest : least) ^ rank_mask(state);
	*extreme = (IntegerExtreme){Max(extreme->rank, rank), true};
}

static NullableDatum
integer_extreme_partial(const BatchState *state, void *place)
{
	const IntegerExtreme *extreme = place;

	return (NullableDatum){extreme->rank ^ rank_mask(state), !extreme->has_value};
}

/* Among equals the later wins, as in the built-ins, and NaN is the greatest. */
static pg_attribute_always_inline void
offer_floats(RowBatch args, Size offset, char *const *rooms, bool is_single, bool is_max, bool bare)
{
	const Datum *values = args.vectors[0]->values;
	const bool *nulls = args.vectors[0]->nulls;

#pragma GCC unroll 2
	for (int i = 0; i < args.count; i++)
	{
		FloatExtreme *extreme = (FloatExtreme *) (rooms[i] + offset);
		double kept = is_single ? DatumGetFloat4(extreme->value) : DatumGetFloat8(extreme->value);
		double value = is_single ? DatumGetFloat4(values[i]) : DatumGetFloat8(values[i]);

		if (skips_row(args, nulls, i, bare) ||
			likely((is_max ? value < kept : value > kept) && extreme->has_value))
			continue;
		if (!extreme->has_value || (is_max ? float8_ge(value, kept) : float8_le(value, kept)))
			*extreme = (FloatExtreme){values[i], true};
	}
}

static void
float_extreme_add(const BatchState *state, RowBatch args, char *const *rooms)
{
	bool is_max = state->known.variant == GREATEST;

	if (word_kind(state->known.value_type) == WORD_FLOAT4)
		RUN_LOOP(offer_floats, args, state->offset, rooms, true, is_max);
	else if (is_max)
		RUN_LOOP(offer_floats, args, state->offset, rooms, false, true);
	else
		RUN_LOOP(offer_floats, args, state->offset, rooms, false, false);
}

static NullableDatum
float_extreme_partial(const BatchState *state, void *place)
{
	return (NullableDatum){((FloatExtreme *) place)->value, !((FloatExtreme *) place)->has_value};
}

static pg_noinline void
offer_any_numeric(const BatchState *state, NumericExtreme *extreme, CalcValue value)
{
	int order = extreme->has_value
					? numeric_compare(value_to_numeric(value), value_to_numeric(extreme->value))
					: 0;

	if (state->known.variant == GREATEST ? order < 0 : order > 0)
		return;
	if (tag_has_bytes(value.tag))
		value.bytes =
			memcpy(MemoryContextAlloc(state->context, value.length), value.bytes, value.length);
	if (extreme->has_value && tag_has_bytes(extreme->value.tag))
		pfree(unconstify(char *, extreme->value.bytes));
	*extreme = (NumericExtreme){value, true};
}

static pg_attribute_always_inline void
offer_numerics(RowBatch args, const BatchState *state, char *const *rooms, bool is_scaled,
			   bool bare)
{
	const Datum *values = args.vectors[0]->values;
	const bool *nulls = args.vectors[0]->nulls;
	int64 inversion = state->known.variant == GREATEST ? -1 : 0;
	uint8 scale = (uint8) args.vectors[0]->scale;
	Size offset = state->offset;

	for (int i = 0; i < args.count; i++)
	{
		NumericExtreme *extreme = (NumericExtreme *) (rooms[i] + offset);
		CalcValue value = {.tag = scale, .word = DatumGetInt64(values[i])};

		if (skips_row(args, nulls, i, bare))
			continue;
		if (!is_scaled)
			value = value_from_numeric(values[i]);
		if (unlikely(!extreme->has_value || value.tag != extreme->value.tag ||
					 (!is_scaled && tag_has_bytes(value.tag))))
			offer_any_numeric(state, extreme, value);
		else if (unlikely((value.word ^ inversion) < (extreme->value.word ^ inversion)))
			extreme->value.word = value.word;
	}
}

static void
numeric_extreme_add(const BatchState *state, RowBatch args, char *const *rooms)
{
	if (args.vectors[0]->form == VECTOR_SCALED)
		RUN_LOOP(offer_numerics, args, state, rooms, true);
	else
		offer_numerics(args, state, rooms, false, false);
}

static NullableDatum
numeric_extreme_partial(const BatchState *state, void *place)
{
	const NumericExtreme *extreme = place;

	return extreme->has_value ? (NullableDatum){NumericGetDatum(value_to_numeric(extreme->value))}
							  : (NullableDatum){.isnull = true};
}

static const BatchOps integer_batch_ops = {
	.size = sizeof(IntegerExtreme), .add = integer_extreme_add, .partial = integer_extreme_partial};
static const BatchOps float_batch_ops = {
	.size = sizeof(FloatExtreme), .add = float_extreme_add, .partial = float_extreme_partial};
static const BatchOps numeric_batch_ops = {.size = sizeof(NumericExtreme),
										   .add = numeric_extreme_add,
										   .partial = numeric_extreme_partial,
										   .takes_scaled = true};

static const BatchOps *
choose_batch_ops(const KnownCall *known, const Aggref *call)
{
	if (known->origin == ORIGIN_SERVER && word_kind(known->value_type) != WORD_NONE)
		return word_kind(known->value_type) == WORD_INTEGER ? &integer_batch_ops : &float_batch_ops;
	if (known->origin == ORIGIN_SERVER && known->value_type == NUMERICOID)
		return &numeric_batch_ops;
	return &support_function_batch_ops;
}

/* In CalcFrames */

static void
extreme_begin_frames(FrameCall *call, const KnownCall *known, const WindowFunc *written)
{
	RankingTerms terms = {known->variant == LEAST ? GOAL_MIN : GOAL_MAX, known->value_type,
						  known->value_type};

	call->private = ranking_create(terms, CurrentMemoryContext);
}

static void
extreme_enter(FrameCall *call, const Datum *values, const bool *nulls)
{
	if (unlikely(frame_state_of(Deque, call) == NULL))
		call->state.value = PointerGetDatum(deque_create(call->private, call->context));
	deque_enter(frame_state_of(Deque, call), nulls[0] ? NULL : &(Candidate){values[0], values[0]});
}

static void
extreme_leave(FrameCall *call, const Datum *values, const bool *nulls)
{
	deque_leave(frame_state_of(Deque, call));
}

static Datum
extreme_result(FrameCall *call, bool *isnull)
{
	const Candidate *winner = deque_winner(frame_state_of(Deque, call));

	*isnull = winner == NULL;
	return winner != NULL ? winner->value : (Datum) 0;
}

/* It works on the deque directly, and so needs no copy of the frame's rows. */
static const FrameOps deque_frame_ops = {.begin = extreme_begin_frames,
										 .enter = extreme_enter,
										 .leave = extreme_leave,
										 .result = extreme_result};

static const FrameOps *
choose_frame_ops(const KnownCall *known, const WindowFunc *call)
{
	if (call->aggfilter != NULL || word_kind(known->value_type) == WORD_NONE)
		return NULL;
	return &deque_frame_ops;
}

/* The built-ins start again where they cannot take a row away. */
static Oid
find_moving_function(const KnownCall *known, const WindowFunc *call)
{
	if (known->origin == ORIGIN_OURS)
		return call->winfnoid;
	return extension_find_function(known->variant == LEAST ? "sliding_min" : "sliding_max", 1,
								   (Oid[]){ANYCOMPATIBLEOID});
}

/* The members of an array or a row may have no order, which is found only as two are compared. */
static Expr *
from_parts(const KnownCall *known, const Aggref *call, List **columns)
{
	if (known->origin != ORIGIN_SERVER || type_is_array(call->aggtype) ||
		type_is_rowtype(call->aggtype))
		return NULL;
	return make_aggregate(call->aggfnoid, list_make1(column_of_parts(call, columns)), call->aggtype,
						  call->aggcollid, call->inputcollid);
}

static const AggregateName names[] = {
	[LEAST] = {"min", ORIGIN_SERVER, LEAST, .combined_by = "min"},
	[GREATEST] = {"max", ORIGIN_SERVER, GREATEST, .combined_by = "max"},
	{"bool_and", ORIGIN_SERVER, LEAST, .synonym_of = "min", .combined_by = "min"},
	{"every", ORIGIN_SERVER, LEAST, .synonym_of = "min", .combined_by = "min"},
	{"bool_or", ORIGIN_SERVER, GREATEST, .synonym_of = "max", .combined_by = "max"},
	{"sliding_min", ORIGIN_OURS, LEAST, .synonym_of = "min", .combined_by = "min"},
	{"sliding_max", ORIGIN_OURS, GREATEST, .synonym_of = "max", .combined_by = "max"},
	{NULL},
};

/* Another extension's min and max declare their order, as the planner's own shortcut needs. */
static const AggregateName *
recognize(Oid function)
{
	Oid order = GetSysCacheOid1(AGGFNOID, Anum_pg_aggregate_aggsortop, ObjectIdGetDatum(function));
	const TypeCacheEntry *type;

	if (!OidIsValid(order) || get_typtype(get_func_rettype(function)) != TYPTYPE_BASE)
		return NULL;
	type = lookup_type_cache(get_func_rettype(function), TYPECACHE_LT_OPR | TYPECACHE_GT_OPR);
	if (order == type->lt_opr)
		return &names[LEAST];
	return order == type->gt_opr ? &names[GREATEST] : NULL;
}

static const AggregateDescriptor descriptor = {
	.names = names,
	.recognize = recognize,
	.describe_state = describe_state,
	.over_keys = repeats_do_not_matter,
	.from_parts = from_parts,
	.choose_batch_ops = choose_batch_ops,
	.runs_in_frames = true,
	.choose_frame_ops = choose_frame_ops,
	.find_moving_function = find_moving_function,
};

REGISTER_DESCRIPTOR(descriptor);
