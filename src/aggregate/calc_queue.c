/*
 * calc_queue.c
 *	  A queue of calcs whose total costs a constant number of combines, amortised.
 *
 * Nothing can be subtracted from a min or a first, so the queue has two parts.
 * In the older, each entry holds the total from itself to that part's end.  In
 * the newer, entries are as they came, and one calc holds their total.  When
 * the older part runs out, one backward pass turns the newer into it.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "aggregate/calc_queue.h"
#include "aggregate/ring.h"

struct CalcQueue
{
	Ring entries; /* of Calc pointers */
	Size older_count;
	Calc *newer_total;
};

static inline Calc **
entry(const CalcQueue *queue, Size index)
{
	return ring_at(&queue->entries, index);
}

static void
reset_newer_total(CalcQueue *queue)
{
	if (queue->newer_total != NULL)
		pfree(queue->newer_total);
	queue->newer_total = MemoryContextAlloc(queue->entries.context, sizeof(Calc));
	calc_init(queue->newer_total);
}

CalcQueue *
calc_queue_create(MemoryContext context)
{
	CalcQueue *queue = MemoryContextAllocZero(context, sizeof(CalcQueue));

	ring_init(&queue->entries, sizeof(Calc *), context);
	reset_newer_total(queue);
	return queue;
}

void
calc_queue_push(CalcQueue *queue, const Calc *calc)
{
	calc_keep(&queue->newer_total, calc_merge(queue->newer_total, calc));
	*(Calc **) ring_push(&queue->entries) = calc_copy(calc, queue->entries.context);
}

void
calc_queue_pop(CalcQueue *queue)
{
	Assert(queue->entries.count > 0);
	if (queue->older_count == 0)
	{
		/* The oldest is leaving, so it needs no total. */
		for (Size i = queue->entries.count - 1; i > 1; i--)
		{
			CHECK_FOR_INTERRUPTS();
			calc_keep(entry(queue, i - 1), calc_merge(*entry(queue, i - 1), *entry(queue, i)));
		}
		queue->older_count = queue->entries.count;
		reset_newer_total(queue);
	}
	pfree(*entry(queue, 0));
	ring_drop_oldest(&queue->entries);
	queue->older_count--;
}

Calc *
calc_queue_total(const CalcQueue *queue, Calc *scratch)
{
	const Calc *older = queue->older_count > 0 ? *entry(queue, 0) : NULL;
	Calc *total = scratch;

	if (older == NULL)
		calc_init(total);
	else if (VARSIZE(older) == sizeof(Calc))
		*total = *older;
	else
		total = calc_copy(older, CurrentMemoryContext);
	return calc_merge(total, queue->newer_total);
}
