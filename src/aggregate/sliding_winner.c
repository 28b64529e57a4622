/*
 * sliding_winner.c
 *	  sliding_min, sliding_max, first_by and last_by as moving aggregates.
 */
#include "postgres.h"

#include "aggregate/context.h"
#include "aggregate/ranking_call.h"
#include "frame/deque.h"

PG_FUNCTION_INFO_V1(sliding_min_enter);
PG_FUNCTION_INFO_V1(sliding_max_enter);
PG_FUNCTION_INFO_V1(first_by_enter);
PG_FUNCTION_INFO_V1(last_by_enter);
PG_FUNCTION_INFO_V1(calc_deque_leave);
PG_FUNCTION_INFO_V1(calc_deque_result);

static inline Datum
enter(FunctionCallInfo fcinfo, RankingGoal goal)
{
	Deque *deque = (Deque *) PG_GETARG_POINTER(0);
	Candidate candidate;

	if (unlikely(PG_ARGISNULL(0)))
		deque = deque_create(ranking_for_call(fcinfo, goal), aggregate_context(fcinfo));
	deque_enter(deque, candidate_of_call(fcinfo, &candidate) ? &candidate : NULL);
	PG_RETURN_POINTER(deque);
}

Datum
sliding_min_enter(PG_FUNCTION_ARGS)
{
	return enter(fcinfo, GOAL_MIN);
}

Datum
sliding_max_enter(PG_FUNCTION_ARGS)
{
	return enter(fcinfo, GOAL_MAX);
}

Datum
first_by_enter(PG_FUNCTION_ARGS)
{
	return enter(fcinfo, GOAL_FIRST_BY);
}

Datum
last_by_enter(PG_FUNCTION_ARGS)
{
	return enter(fcinfo, GOAL_LAST_BY);
}

Datum
calc_deque_leave(PG_FUNCTION_ARGS)
{
	deque_leave((Deque *) PG_GETARG_POINTER(0));
	return PG_GETARG_DATUM(0);
}

Datum
calc_deque_result(PG_FUNCTION_ARGS)
{
	const Candidate *winner = PG_ARGISNULL(0) ? NULL : deque_winner((Deque *) PG_GETARG_POINTER(0));

	if (winner == NULL)
		PG_RETURN_NULL();
	return winner->value;
}
