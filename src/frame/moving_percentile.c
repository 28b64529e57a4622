/*
 * moving_percentile.c
 *	  The two values of a moving frame that a percentile lies between.
 *
 * Two heaps meet at the percentile: no value in the lower is greater than any
 * in the upper, and those two that we want are on top.  Each value knows its
 * place, so it can leave from the middle of a heap.  A row costs the logarithm
 * of the frame at most, and a constant on average.
 */
#include "postgres.h"

#include <math.h>

#include "miscadmin.h"

#include "frame/moving_percentile.h"
#include "frame/ring.h"

typedef enum Side
{
	LOWER,
	UPPER
} Side;

/* In the lower heap the rank is inverted, so that both have the least on top. */
typedef struct HeapEntry
{
	int64 rank;
	uint64 number; /* of the value, in the order of entering */
} HeapEntry;

typedef struct Heap
{
	HeapEntry *entries;
	Size count;
	Size capacity;
} Heap;

typedef struct Member
{
	Size place; /* twice its position in a heap, plus that heap's side */
	char value[FLEXIBLE_ARRAY_MEMBER];
} Member;

struct MovingPercentile
{
	Ring members;
	uint64 left; /* the number of the oldest */
	Size value_size;
	TieBreaker break_tie;
	Heap heaps[2];
};

MovingPercentile *
moving_percentile_create(Size value_size, TieBreaker break_tie, MemoryContext context)
{
	MovingPercentile *moving = MemoryContextAllocZero(context, sizeof(MovingPercentile));

	ring_init(&moving->members, sizeof(Member) + MAXALIGN(value_size), context);
	moving->value_size = value_size;
	moving->break_tie = break_tie;
	for (Side side = LOWER; side <= UPPER; side++)
		moving->heaps[side] =
			(Heap){MemoryContextAlloc(context, RING_FIRST_CAPACITY * sizeof(HeapEntry)), 0,
				   RING_FIRST_CAPACITY};
	return moving;
}

static inline Member *
member_of(const MovingPercentile *moving, HeapEntry entry)
{
	return ring_at(&moving->members, entry.number - moving->left);
}

static inline bool
goes_above(const MovingPercentile *moving, Side side, HeapEntry one, HeapEntry other)
{
	int order;

	if (likely(moving->break_tie == NULL) || one.rank != other.rank)
		return one.rank < other.rank;
	order = moving->break_tie(member_of(moving, one)->value, member_of(moving, other)->value);
	return side == LOWER ? order > 0 : order < 0;
}

static inline void
put(MovingPercentile *moving, Side side, Size position, HeapEntry entry)
{
	moving->heaps[side].entries[position] = entry;
	member_of(moving, entry)->place = 2 * position + side;
}

/* Fills a hole in a heap, moving up or down from there as the entry needs. */
static void
settle(MovingPercentile *moving, Side side, Size hole, HeapEntry entry)
{
	const HeapEntry *entries = moving->heaps[side].entries;
	Size count = moving->heaps[side].count;

	for (; hole > 0 && goes_above(moving, side, entry, entries[(hole - 1) / 2]);
		 hole = (hole - 1) / 2)
		put(moving, side, hole, entries[(hole - 1) / 2]);
	for (Size child; (child = 2 * hole + 1) < count; hole = child)
	{
		child += child + 1 < count && goes_above(moving, side, entries[child + 1], entries[child]);
		if (!goes_above(moving, side, entries[child], entry))
			break;
		put(moving, side, hole, entries[child]);
	}
	put(moving, side, hole, entry);
}

static void
push(MovingPercentile *moving, Side side, HeapEntry entry)
{
	Heap *heap = &moving->heaps[side];

	if (unlikely(heap->count == heap->capacity))
	{
		heap->entries = repalloc_huge(heap->entries, 2 * heap->capacity * sizeof(HeapEntry));
		heap->capacity *= 2;
	}
	settle(moving, side, heap->count++, entry);
}

static HeapEntry
take(MovingPercentile *moving, Side side, Size position)
{
	Heap *heap = &moving->heaps[side];
	HeapEntry taken = heap->entries[position];

	if (position < --heap->count)
		settle(moving, side, position, heap->entries[heap->count]);
	return taken;
}

static inline HeapEntry
inverted(HeapEntry entry)
{
	return (HeapEntry){~entry.rank, entry.number};
}

void
moving_percentile_enter(MovingPercentile *moving, int64 rank, const void *value)
{
	HeapEntry entry = {rank, moving->left + moving->members.count};
	const Heap *lower = &moving->heaps[LOWER];

	memcpy(((Member *) ring_push(&moving->members))->value, value, moving->value_size);
	if (lower->count > 0 && goes_above(moving, LOWER, lower->entries[0], inverted(entry)))
		push(moving, LOWER, inverted(entry));
	else
		push(moving, UPPER, entry);
}

void
moving_percentile_leave(MovingPercentile *moving)
{
	Size place = ((Member *) ring_at(&moving->members, 0))->place;

	take(moving, place % 2, place / 2);
	ring_drop_oldest(&moving->members);
	moving->left++;
}

/* By the arithmetic of percentile_cont(), so that the results are the same to the last bit. */
bool
moving_percentile_find(MovingPercentile *moving, double fraction, const void **low,
					   const void **high, double *share)
{
	double position = fraction * (double) ((int64) moving->members.count - 1);
	Size wanted = (Size) Max(position, 0) + 1;
	const Heap *heaps = moving->heaps;

	if (moving->members.count == 0)
		return false;
	while (heaps[LOWER].count != wanted)
	{
		Side from = heaps[LOWER].count > wanted ? LOWER : UPPER;

		CHECK_FOR_INTERRUPTS();
		push(moving, !from, inverted(take(moving, from, 0)));
	}
	*share = position - (double) (wanted - 1);
	*low = member_of(moving, heaps[LOWER].entries[0])->value;
	*high = *share > 0 ? member_of(moving, heaps[UPPER].entries[0])->value : *low;
	return true;
}
