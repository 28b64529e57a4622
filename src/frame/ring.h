/*
 * ring.h
 *	  A growable ring of fixed-size items, oldest first.
 */
#ifndef COMBINE_CALC_RING_H
#define COMBINE_CALC_RING_H

#define RING_FIRST_CAPACITY 8

typedef struct Ring
{
	MemoryContext context;
	char *items;
	Size item_size;
	Size capacity; /* a power of two */
	Size oldest;
	Size count;
} Ring;

static inline void
ring_init(Ring *ring, Size item_size, MemoryContext context)
{
	*ring = (Ring){
		.context = context,
		.items = MemoryContextAlloc(context, RING_FIRST_CAPACITY * item_size),
		.item_size = item_size,
		.capacity = RING_FIRST_CAPACITY,
	};
}

static inline void *
ring_at(const Ring *ring, Size index)
{
	return ring->items + ((ring->oldest + index) & (ring->capacity - 1)) * ring->item_size;
}

static inline void
ring_make_room(Ring *ring)
{
	if (unlikely(ring->count == ring->capacity))
	{
		Size bytes = ring->capacity * ring->item_size;

		/* The items that had wrapped round now follow the others. */
		ring->items = repalloc_huge(ring->items, 2 * bytes);
		memcpy(ring->items + bytes, ring->items, ring->oldest * ring->item_size);
		ring->capacity *= 2;
	}
}

/* Both return the new item, for the caller to fill. */
static inline void *
ring_push(Ring *ring)
{
	ring_make_room(ring);
	return ring_at(ring, ring->count++);
}

static inline void *
ring_push_oldest(Ring *ring)
{
	ring_make_room(ring);
	ring->oldest = (ring->oldest - 1) & (ring->capacity - 1);
	ring->count++;
	return ring_at(ring, 0);
}

static inline void
ring_drop_oldest(Ring *ring)
{
	ring->oldest = (ring->oldest + 1) & (ring->capacity - 1);
	ring->count--;
}

static inline void
ring_drop_newest(Ring *ring)
{
	ring->count--;
}

#endif /* COMBINE_CALC_RING_H */
