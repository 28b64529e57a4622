/*
 * sliding_percentile.c
 *	  sliding_percentile, sliding_median and sliding_count_distinct.
 *
 * They have no cheaper state for a frame that only grows, so they use the moving one.
 */
#include "postgres.h"

#include "utils/fmgrprotos.h"
#include "utils/timestamp.h"

#include "aggregate/context.h"
#include "aggregate/ranking_call.h"
#include "argument.h"
#include "calc/value.h"
#include "frame/moving_distinct.h"
#include "frame/moving_percentile.h"

PG_FUNCTION_INFO_V1(sliding_percentile_enter_float8);
PG_FUNCTION_INFO_V1(sliding_percentile_enter_interval);
PG_FUNCTION_INFO_V1(sliding_percentile_leave);
PG_FUNCTION_INFO_V1(sliding_percentile_as_float8);
PG_FUNCTION_INFO_V1(sliding_percentile_as_interval);
PG_FUNCTION_INFO_V1(sliding_distinct_enter);
PG_FUNCTION_INFO_V1(sliding_distinct_leave);
PG_FUNCTION_INFO_V1(sliding_distinct_result);

#define ARG_FRACTION 2

typedef struct PercentileState
{
	MovingPercentile *values;
	NullableDatum fraction;
} PercentileState;

static PercentileState *
state_to_change(FunctionCallInfo fcinfo, Size value_size, TieBreaker break_tie)
{
	NullableDatum fraction = PG_NARGS() > ARG_FRACTION ? fcinfo->args[ARG_FRACTION]
													   : (NullableDatum){Float8GetDatum(0.5)};
	PercentileState *state = (PercentileState *) PG_GETARG_POINTER(0);

	if (unlikely(PG_ARGISNULL(0)))
	{
		MemoryContext context = aggregate_context(fcinfo);

		if (!fraction.isnull)
			check_fraction(DatumGetFloat8(fraction.value));
		state = MemoryContextAlloc(context, sizeof(PercentileState));
		*state =
			(PercentileState){moving_percentile_create(value_size, break_tie, context), fraction};
	}
	else if (unlikely(fraction.isnull != state->fraction.isnull ||
					  (!fraction.isnull && fraction.value != state->fraction.value)))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("the fraction of sliding_percentile must not vary within a frame"),
				errhint("Add what it depends on to PARTITION BY."));
	return state;
}

Datum
sliding_percentile_enter_float8(PG_FUNCTION_ARGS)
{
	PercentileState *state = state_to_change(fcinfo, sizeof(double), NULL);
	double number = PG_GETARG_FLOAT8(1);

	if (!PG_ARGISNULL(1))
		moving_percentile_enter(state->values, value_from_float(number).word, &number);
	PG_RETURN_POINTER(state);
}

static int
compare_intervals(const void *one, const void *other)
{
	return DatumGetInt32(
		DirectFunctionCall2(interval_cmp, PointerGetDatum(one), PointerGetDatum(other)));
}

Datum
sliding_percentile_enter_interval(PG_FUNCTION_ARGS)
{
	PercentileState *state = state_to_change(fcinfo, sizeof(Interval), compare_intervals);

	if (!PG_ARGISNULL(1))
		moving_percentile_enter(state->values, 0, PG_GETARG_INTERVAL_P(1));
	PG_RETURN_POINTER(state);
}

Datum
sliding_percentile_leave(PG_FUNCTION_ARGS)
{
	if (!PG_ARGISNULL(1))
		moving_percentile_leave(((PercentileState *) PG_GETARG_POINTER(0))->values);
	return unchanged_state(fcinfo);
}

static inline bool
find_neighbours(FunctionCallInfo fcinfo, const void **low, const void **high, double *share)
{
	const PercentileState *state = (PercentileState *) PG_GETARG_POINTER(0);

	return !PG_ARGISNULL(0) && !state->fraction.isnull &&
		   moving_percentile_find(state->values, DatumGetFloat8(state->fraction.value), low, high,
								  share);
}

Datum
sliding_percentile_as_float8(PG_FUNCTION_ARGS)
{
	const void *low;
	const void *high;
	double share;

	if (!find_neighbours(fcinfo, &low, &high, &share))
		PG_RETURN_NULL();
	if (share == 0)
		PG_RETURN_FLOAT8(*(const double *) low);
	PG_RETURN_FLOAT8(*(const double *) low +
					 share * (*(const double *) high - *(const double *) low));
}

Datum
sliding_percentile_as_interval(PG_FUNCTION_ARGS)
{
	const void *low;
	const void *high;
	double share;
	Datum distance;

	if (!find_neighbours(fcinfo, &low, &high, &share))
		PG_RETURN_NULL();
	if (share == 0)
		PG_RETURN_POINTER(memcpy(palloc(sizeof(Interval)), low, sizeof(Interval)));
	distance = DirectFunctionCall2(interval_mi, PointerGetDatum(high), PointerGetDatum(low));
	return DirectFunctionCall2(interval_pl,
							   DirectFunctionCall2(interval_mul, distance, Float8GetDatum(share)),
							   PointerGetDatum(low));
}

static Datum
move_distinct(FunctionCallInfo fcinfo, int sign)
{
	MovingDistinct *moving = (MovingDistinct *) PG_GETARG_POINTER(0);

	if (PG_ARGISNULL(0))
		moving = moving_distinct_create(ranking_for_call(fcinfo, GOAL_DISTINCT),
										aggregate_context(fcinfo));
	if (!PG_ARGISNULL(1))
		moving_distinct_move(moving, PG_GETARG_DATUM(1), sign);
	PG_RETURN_POINTER(moving);
}

Datum
sliding_distinct_enter(PG_FUNCTION_ARGS)
{
	return move_distinct(fcinfo, 1);
}

Datum
sliding_distinct_leave(PG_FUNCTION_ARGS)
{
	return move_distinct(fcinfo, -1);
}

Datum
sliding_distinct_result(PG_FUNCTION_ARGS)
{
	PG_RETURN_INT64(
		PG_ARGISNULL(0) ? 0 : moving_distinct_count((MovingDistinct *) PG_GETARG_POINTER(0)));
}
