/*
 * deque.h
 *	  The winner of a moving frame, for sliding_min, sliding_max, first_by and last_by.
 *
 * A row that a later one beats can never win again, as it leaves the frame
 * first.  So we keep only unbeaten rows, oldest first, and the oldest is the
 * winner.  Each row enters and leaves once, whatever the frame's size.
 */
#ifndef COMBINE_CALC_DEQUE_H
#define COMBINE_CALC_DEQUE_H

#include "frame/ranking.h"
#include "frame/ring.h"

typedef struct Unbeaten
{
	uint64 row_number;
	Candidate candidate;
} Unbeaten;

typedef struct Deque
{
	Ranking *ranking;
	Ring unbeaten;
	uint64 rows_entered;
	uint64 rows_left;
} Deque;

static inline Deque *
deque_create(Ranking *ranking, MemoryContext context)
{
	Deque *deque = MemoryContextAllocZero(context, sizeof(Deque));

	deque->ranking = ranking;
	ring_init(&deque->unbeaten, sizeof(Unbeaten), context);
	return deque;
}

/* A row that has no candidate takes no part, but leaves in its turn like any other. */
static inline void
deque_enter(Deque *deque, const Candidate *candidate)
{
	Ranking *ranking = deque->ranking;
	bool needs_memory = candidates_need_memory(ranking);
	uint64 row_number = deque->rows_entered++;
	Unbeaten *row;

	if (candidate == NULL)
		return;
	while (deque->unbeaten.count > 0)
	{
		const Unbeaten *newest = ring_at(&deque->unbeaten, deque->unbeaten.count - 1);

		if (!ranking_later_wins(ranking, newest->candidate.key, candidate->key))
			break;
		if (needs_memory)
			candidate_free(ranking, newest->candidate);
		ring_drop_newest(&deque->unbeaten);
	}
	row = ring_push(&deque->unbeaten);
	row->row_number = row_number;
	row->candidate =
		needs_memory ? candidate_copy(ranking, *candidate, deque->unbeaten.context) : *candidate;
}

static inline void
deque_leave(Deque *deque)
{
	const Unbeaten *oldest = ring_at(&deque->unbeaten, 0);

	if (deque->unbeaten.count > 0 && oldest->row_number == deque->rows_left)
	{
		if (candidates_need_memory(deque->ranking))
			candidate_free(deque->ranking, oldest->candidate);
		ring_drop_oldest(&deque->unbeaten);
	}
	deque->rows_left++;
}

/* NULL if no row of the frame takes part. */
static inline const Candidate *
deque_winner(const Deque *deque)
{
	return deque->unbeaten.count > 0 ? &((Unbeaten *) ring_at(&deque->unbeaten, 0))->candidate
									 : NULL;
}

#endif /* COMBINE_CALC_DEQUE_H */
