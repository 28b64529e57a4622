/*
 * sliding_sum.c
 *	  sliding_sum, sliding_avg, sliding_variance and sliding_stddev.
 *
 * As ordinary aggregates they are calc_agg or calc_stats with another final
 * function.  In a frame, integers and floats keep a MovingSum.  A numeric sum
 * takes the greatest scale in the frame, which no subtraction can give back, so
 * numerics use calc_agg's queue.
 */
#include "postgres.h"

#include "aggregate/context.h"
#include "aggregate/row.h"
#include "calc/sum_result.h"
#include "calc/variance.h"
#include "frame/moving_calc.h"
#include "frame/moving_sum.h"

static pg_attribute_always_inline Datum
move_row(FunctionCallInfo fcinfo, Oid type, CalcKeep keeps, int sign)
{
	MovingSum *moving = (MovingSum *) PG_GETARG_POINTER(0);
	CalcValue value;

	if (unlikely(PG_ARGISNULL(0)))
		moving = moving_sum_create(type == FLOAT4OID || type == FLOAT8OID ? KIND_FLOAT : KIND_EXACT,
								   keeps, aggregate_context(fcinfo));
	if (PG_ARGISNULL(1))
		PG_RETURN_POINTER(moving);

	value = row_read_value(type, PG_GETARG_DATUM(1));
	moving_sum_move(moving, value, sign);
	if (keeps != KEEP_BASIC)
		moving_sum_move_square(moving, value, sign);
	PG_RETURN_POINTER(moving);
}

#define MOVING_STEP(name, type, keeps, sign)                                                       \
	PG_FUNCTION_INFO_V1(name);                                                                     \
	Datum name(PG_FUNCTION_ARGS)                                                                   \
	{                                                                                              \
		return move_row(fcinfo, type, keeps, sign);                                                \
	}

#define MOVING_STEPS(name, type)                                                                   \
	MOVING_STEP(sliding_sum_enter_##name, type, KEEP_BASIC, 1)                                     \
	MOVING_STEP(sliding_sum_leave_##name, type, KEEP_BASIC, -1)                                    \
	MOVING_STEP(sliding_squares_enter_##name, type, KEEP_STATS, 1)                                 \
	MOVING_STEP(sliding_squares_leave_##name, type, KEEP_STATS, -1)                                \
	extern int no_such_variable

MOVING_STEPS(int2, INT2OID);
MOVING_STEPS(int4, INT4OID);
MOVING_STEPS(int8, INT8OID);
MOVING_STEPS(float4, FLOAT4OID);
MOVING_STEPS(float8, FLOAT8OID);

/* Each *_total() gives a calc with the sum to report, or NULL where there is no value. */
static inline const Calc *
state_total(NullableDatum state, Calc *scratch)
{
	const Calc *calc = (Calc *) DatumGetPointer(state.value);

	return state.isnull || calc->count == 0 || !calc->has_sum ? NULL : calc;
}

static inline const Calc *
moving_total(NullableDatum state, Calc *scratch)
{
	return state.isnull ? NULL
						: moving_sum_total((MovingSum *) DatumGetPointer(state.value), scratch);
}

static inline const Calc *
frame_total(NullableDatum state, Calc *scratch)
{
	return state.isnull ? NULL
						: moving_calc_total((MovingCalc *) DatumGetPointer(state.value), scratch);
}

/* Anyone can call a final function, with a state of another sort. */
static inline Datum
return_variance(FunctionCallInfo fcinfo, const Calc *total, CalcKind kind, int variety)
{
	NullableDatum result;

	if (unlikely(!calc_has_squares(total) || total->kind != kind))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("the state does not hold such a sum of squares"));
	result = variance_datum(total, variety);
	fcinfo->isnull = result.isnull;
	return result.value;
}

#define variance_as_numeric(total) return_variance(fcinfo, total, KIND_EXACT, VARIANCE_OF_SAMPLE)
#define variance_as_float8(total) return_variance(fcinfo, total, KIND_FLOAT, VARIANCE_OF_SAMPLE)
#define stddev_as_numeric(total) return_variance(fcinfo, total, KIND_EXACT, VARIANCE_ROOT)
#define stddev_as_float8(total) return_variance(fcinfo, total, KIND_FLOAT, VARIANCE_ROOT)

/* sliding.sql and stats.sql build these names. */
#define FINAL(result, source)                                                                      \
	PG_FUNCTION_INFO_V1(sliding_##result##_of_##source);                                           \
	Datum sliding_##result##_of_##source(PG_FUNCTION_ARGS)                                         \
	{                                                                                              \
		Calc scratch;                                                                              \
		const Calc *total = source##_total(fcinfo->args[0], &scratch);                             \
                                                                                                   \
		if (total == NULL)                                                                         \
			PG_RETURN_NULL();                                                                      \
		return result(total);                                                                      \
	}                                                                                              \
	extern int no_such_variable

FINAL(sum_as_int8, state);
FINAL(sum_as_int8, moving);
FINAL(sum_as_numeric, state);
FINAL(sum_as_numeric, moving);
FINAL(sum_as_numeric, frame);
FINAL(sum_as_float4, state);
FINAL(sum_as_float4, moving);
FINAL(sum_as_float8, state);
FINAL(sum_as_float8, moving);
FINAL(avg_as_numeric, state);
FINAL(avg_as_numeric, moving);
FINAL(avg_as_numeric, frame);
FINAL(avg_as_float8, state);
FINAL(avg_as_float8, moving);
FINAL(variance_as_numeric, state);
FINAL(variance_as_numeric, moving);
FINAL(variance_as_numeric, frame);
FINAL(variance_as_float8, state);
FINAL(variance_as_float8, moving);
FINAL(stddev_as_numeric, state);
FINAL(stddev_as_numeric, moving);
FINAL(stddev_as_numeric, frame);
FINAL(stddev_as_float8, state);
FINAL(stddev_as_float8, moving);
