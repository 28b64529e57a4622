/*
 * deque.c
 *	  sliding_min, sliding_max, first_by and last_by as moving aggregates.
 *
 * A row that a later one beats can never win again, as it leaves the frame
 * first.  So we keep only unbeaten rows, oldest first, and the oldest is the
 * winner.  Each row enters and leaves once, whatever the frame's size.
 */
#include "postgres.h"

#include "aggregate/contest.h"
#include "aggregate/context.h"
#include "aggregate/ring.h"

PG_FUNCTION_INFO_V1(sliding_min_enter);
PG_FUNCTION_INFO_V1(sliding_max_enter);
PG_FUNCTION_INFO_V1(first_by_enter);
PG_FUNCTION_INFO_V1(last_by_enter);
PG_FUNCTION_INFO_V1(calc_deque_leave);
PG_FUNCTION_INFO_V1(calc_deque_result);

typedef struct Unbeaten
{
	uint64 row_number;
	Entrant entrant;
} Unbeaten;

typedef struct Deque
{
	Contest *contest;
	Ring unbeaten;
	uint64 rows_entered;
	uint64 rows_left;
} Deque;

static Deque *
create_deque(FunctionCallInfo fcinfo, ContestGoal goal)
{
	MemoryContext context = aggregate_context(fcinfo);
	Deque *deque = MemoryContextAllocZero(context, sizeof(Deque));

	deque->contest = contest_for_call(fcinfo, goal);
	ring_init(&deque->unbeaten, sizeof(Unbeaten), context);
	return deque;
}

static Datum
enter(FunctionCallInfo fcinfo, ContestGoal goal)
{
	Deque *deque = PG_ARGISNULL(0) ? create_deque(fcinfo, goal) : (Deque *) PG_GETARG_POINTER(0);
	Contest *contest = deque->contest;
	bool needs_memory = entrants_need_memory(contest);
	Unbeaten row = {.row_number = deque->rows_entered++};

	if (!entrant_of_call(fcinfo, &row.entrant))
		PG_RETURN_POINTER(deque);

	while (deque->unbeaten.count > 0)
	{
		const Unbeaten *newest = ring_at(&deque->unbeaten, deque->unbeaten.count - 1);

		if (!contest_later_wins(contest, newest->entrant.key, row.entrant.key))
			break;
		if (needs_memory)
			entrant_free(contest, newest->entrant);
		ring_drop_newest(&deque->unbeaten);
	}
	if (needs_memory)
		row.entrant = entrant_copy(contest, row.entrant, deque->unbeaten.context);
	*(Unbeaten *) ring_push(&deque->unbeaten) = row;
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
	Deque *deque = (Deque *) PG_GETARG_POINTER(0);
	const Unbeaten *oldest = ring_at(&deque->unbeaten, 0);

	if (deque->unbeaten.count > 0 && oldest->row_number == deque->rows_left)
	{
		if (entrants_need_memory(deque->contest))
			entrant_free(deque->contest, oldest->entrant);
		ring_drop_oldest(&deque->unbeaten);
	}
	deque->rows_left++;
	PG_RETURN_POINTER(deque);
}

Datum
calc_deque_result(PG_FUNCTION_ARGS)
{
	const Deque *deque = (Deque *) PG_GETARG_POINTER(0);

	if (PG_ARGISNULL(0) || deque->unbeaten.count == 0)
		PG_RETURN_NULL();
	return ((Unbeaten *) ring_at(&deque->unbeaten, 0))->entrant.value;
}
