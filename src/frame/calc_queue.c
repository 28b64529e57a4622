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

#include "frame/calc_queue.h"
#include "frame/ring.h"

/* Most calcs have no tail, and then need no memory of their own. */
typedef struct QueuedCalc
{
	Calc *large;
	Calc small;
} QueuedCalc;

struct CalcQueue
{
	Ring entries;
	Size older_count;
	QueuedCalc newer_total;
};

static inline Calc *
calc_of(const QueuedCalc *entry)
{
	return unlikely(entry->large != NULL) ? entry->large : unconstify(Calc *, &entry->small);
}

static inline QueuedCalc *
entry_at(const CalcQueue *queue, Size index)
{
	return ring_at(&queue->entries, index);
}

static inline void
fill_entry(const CalcQueue *queue, QueuedCalc *entry, const Calc *calc)
{
	entry->large = VARSIZE(calc) == sizeof(Calc) ? NULL : calc_copy(calc, queue->entries.context);
	entry->small = *calc;
}

static inline void
clear_entry(QueuedCalc *entry)
{
	if (unlikely(entry->large != NULL))
		pfree(entry->large);
	entry->large = NULL;
}

/* For the result of changing the entry's calc. */
static inline void
keep_in_entry(const CalcQueue *queue, QueuedCalc *entry, Calc *changed)
{
	if (likely(changed == calc_of(entry)))
		return;
	clear_entry(entry);
	fill_entry(queue, entry, changed);
	pfree(changed);
}

static inline void
merge_into_entry(const CalcQueue *queue, QueuedCalc *entry, const Calc *later)
{
	if (!calc_merge_quickly(calc_of(entry), later))
		keep_in_entry(queue, entry, calc_merge(calc_of(entry), later));
}

CalcQueue *
calc_queue_create(MemoryContext context)
{
	CalcQueue *queue = MemoryContextAllocZero(context, sizeof(CalcQueue));

	ring_init(&queue->entries, sizeof(QueuedCalc), context);
	calc_init(&queue->newer_total.small);
	return queue;
}

void
calc_queue_push(CalcQueue *queue, const Calc *calc)
{
	merge_into_entry(queue, &queue->newer_total, calc);
	fill_entry(queue, ring_push(&queue->entries), calc);
}

void
calc_queue_push_row(CalcQueue *queue, const CalcRow *row)
{
	QueuedCalc *total = &queue->newer_total;
	QueuedCalc *entry;

	if (!calc_add_quickly(calc_of(total), row))
		keep_in_entry(queue, total, calc_add(calc_of(total), row));
	entry = ring_push(&queue->entries);
	entry->large = NULL;
	keep_in_entry(queue, entry, calc_init_from_row(&entry->small, row));
}

void
calc_queue_push_oldest(CalcQueue *queue, const Calc *calc)
{
	QueuedCalc *entry = ring_push_oldest(&queue->entries);

	fill_entry(queue, entry, calc);
	if (queue->older_count++ > 0)
		merge_into_entry(queue, entry, calc_of(entry_at(queue, 1)));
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
			merge_into_entry(queue, entry_at(queue, i - 1), calc_of(entry_at(queue, i)));
		}
		queue->older_count = queue->entries.count;
		clear_entry(&queue->newer_total);
		calc_init(&queue->newer_total.small);
	}
	clear_entry(entry_at(queue, 0));
	ring_drop_oldest(&queue->entries);
	queue->older_count--;
}

Calc *
calc_queue_total(const CalcQueue *queue, Calc *scratch)
{
	const Calc *newer = calc_of(&queue->newer_total);
	const Calc *first = queue->older_count > 0 ? calc_of(entry_at(queue, 0)) : newer;
	Calc *total = scratch;

	if (VARSIZE(first) == sizeof(Calc))
		*total = *first;
	else
		total = calc_copy(first, CurrentMemoryContext);
	return first == newer || calc_merge_quickly(total, newer) ? total : calc_merge(total, newer);
}
