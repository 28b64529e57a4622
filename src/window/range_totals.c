/*
 * range_totals.c
 *	  The calc of any range of sorted slices, for a constant number of combines.
 *
 * Early results ask for ranges of many lengths from each start, so a sliding
 * queue will not do.  This is a disjoint sparse table, built on demand.  Each
 * range is split at its roundest position, the pivot.  Running totals that
 * lead away from the pivot on both sides then give it in one combine.
 *
 * As the starts of ranges only move forward, we keep one pivot of each
 * roundness.  Windows of w slices meet a new pivot about every w positions,
 * and take it w slices each way.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "nodes/pg_list.h"
#include "port/pg_bitutils.h"
#include "utils/memutils.h"

#include "window/range_totals.h"

typedef struct Pivot
{
	int position;
	List *before; /* item n is the total of the n + 1 slices before the position */
	List *after;  /* and of the n + 1 slices from it on */
} Pivot;

struct RangeTotals
{
	const Slice *slices;
	Pivot pivots[31];
	int64 events_before[FLEXIBLE_ARRAY_MEMBER];
};

RangeTotals *
range_totals_create(const Slices *slices)
{
	RangeTotals *totals = palloc0(sizeof(RangeTotals) + (slices->count + 1) * sizeof(int64));

	totals->slices = slices->items;
	for (int i = 0; i < slices->count; i++)
		totals->events_before[i + 1] = totals->events_before[i] + slices->items[i].events;
	return totals;
}

int64
range_totals_events(const RangeTotals *totals, int from, int to)
{
	return totals->events_before[to] - totals->events_before[from];
}

/* The total of `count` slices that lead away from `nearest`.  All are keyed, so in any order. */
static const Calc *
running_total(RangeTotals *totals, List **known, int nearest, int direction, int count)
{
	MemoryContext context = GetMemoryChunkContext(totals);

	for (int n = list_length(*known); n < count; n++)
	{
		Calc *total = calc_copy(totals->slices[nearest + n * direction].calc, context);
		MemoryContext caller;

		CHECK_FOR_INTERRUPTS();
		if (n > 0)
			calc_keep(&total, calc_merge(total, llast(*known)));
		caller = MemoryContextSwitchTo(context);
		*known = lappend(*known, total);
		MemoryContextSwitchTo(caller);
	}
	return list_nth(*known, count - 1);
}

const Calc *
range_totals_calc(RangeTotals *totals, int from, int to)
{
	int roundness;
	int position;
	Pivot *pivot;
	const Calc *before;

	if (to - from == 1)
		return totals->slices[from].calc;

	roundness = pg_leftmost_one_pos32(from ^ (to - 1));
	position = (to - 1) >> roundness << roundness;
	pivot = &totals->pivots[roundness];
	if (pivot->position != position)
	{
		list_free_deep(pivot->before);
		list_free_deep(pivot->after);
		*pivot = (Pivot){.position = position};
	}
	before = running_total(totals, &pivot->before, position - 1, -1, position - from);
	return calc_merge(calc_copy(before, CurrentMemoryContext),
					  running_total(totals, &pivot->after, position, 1, to - position));
}
