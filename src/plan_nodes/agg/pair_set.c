/*
 * pair_set.c
 *	  A set of pairs of words.
 *
 * The pairs lie in the slots, so a row waits for memory once, where a key table would have it wait
 * twice.  The set is cut into parts by hash, so that growing takes little memory beside its own.
 */
#include "postgres.h"

#include "nodes/memnodes.h"
#include "port/pg_bitutils.h"

#include "plan_nodes/agg/pair_set.h"

#define PARTS 16
#define FIRST_SLOTS 8
#define MAX_SLOTS (1 << 30)

/* With fewer slots a part is kept sparse, so that few rows probe twice. */
#define MANY_SLOTS 1024

/* Most searches end within so many slots of their first. */
#define LIKELY_STEPS 3

#define MULTIPLIER UINT64CONST(0x9E3779B97F4A7C15)
#define SCRAMBLER UINT64CONST(0xD6E8FEB86659FD93)

typedef struct Pair
{
	Datum first;
	Datum second;
} Pair;

typedef struct Part
{
	Pair *slots;
	uint32 room; /* for so many slots */
	uint32 mask;
	uint32 count;
	uint32 most; /* before it must grow */
	bool is_full;
} Part;

struct PairSet
{
	MemoryContext context;
	Size limit;
	Part parts[PARTS];
};

static inline uint64
hash_of(Pair pair)
{
	uint64 hash = pair.first * MULTIPLIER + pair.second;

	hash = (hash ^ hash >> 32) * SCRAMBLER;
	hash = (hash ^ hash >> 32) * SCRAMBLER;
	return hash ^ hash >> 32;
}

static inline Part *
part_of(PairSet *set, uint64 hash)
{
	return &set->parts[hash / (PG_UINT64_MAX / PARTS + 1)];
}

/* The slot that has the pair, or else where it belongs. */
static inline Pair *
find_slot(const Part *part, Pair pair, uint64 hash)
{
	for (;; hash++)
	{
		Pair *slot = &part->slots[hash & part->mask];

		if (likely((((slot->first ^ pair.first) | (slot->second ^ pair.second)) == 0) |
				   (slot->second == 0)))
			return slot;
	}
}

/* Memory that is used again need not be fetched from the system again. */
static void
make_slots(const PairSet *set, Part *part, uint32 count, bool is_sparse)
{
	if (part->slots == NULL || count > part->room)
	{
		if (part->slots != NULL)
			pfree(part->slots);
		part->slots = MemoryContextAllocHuge(set->context, sizeof(Pair) * count);
		part->room = count;
	}
	memset(part->slots, 0, sizeof(Pair) * count);
	*part = (Part){part->slots, part->room, count - 1,
				   .most = is_sparse ? count / 4 : count / 2 + count / 8};
}

PairSet *
pair_set_create(MemoryContext context, Size limit)
{
	PairSet *set = MemoryContextAllocZero(context, sizeof(PairSet));

	set->context = context;
	set->limit = limit;
	pair_set_empty(set, 0);
	return set;
}

void
pair_set_empty(PairSet *set, int64 expected)
{
	uint64 wanted = pg_nextpower2_64(Max(2 * expected / PARTS, FIRST_SLOTS));

	for (Part *part = set->parts; part < set->parts + PARTS; part++)
		make_slots(set, part, (uint32) Min(wanted, Max(part->room, FIRST_SLOTS)), false);
}

/* False if it can take no more. */
static pg_noinline bool
grow(const PairSet *set, Part *part)
{
	Pair *old = part->slots;
	uint32 nold = part->mask + 1;
	uint32 count = part->count;

	if (nold == MAX_SLOTS || set->context->mem_allocated + 2 * sizeof(Pair) * nold > set->limit)
	{
		part->is_full = true;
		return false;
	}
	*part = (Part){0};
	make_slots(set, part, 2 * nold,
			   nold < MANY_SLOTS && sizeof(Pair) * nold * PARTS * 8 < set->limit);
	part->count = count;
	for (uint32 i = 0; i < nold; i++)
		if (old[i].second != 0)
			*find_slot(part, old[i], hash_of(old[i])) = old[i];
	pfree(old);
	return true;
}

void
pair_set_add(PairSet *set, const Datum *firsts, const Datum *seconds, int count, uint8 *fates,
			 uint32 *short_hashes)
{
	uint64 hashes[BATCH_ROWS];

	for (int i = 0; i < count; i++)
	{
		uint64 hash = hashes[i] = hash_of((Pair){firsts[i], seconds[i]});
		const Part *part = part_of(set, hash);

		short_hashes[i] = (uint32) (hash >> 28);
		__builtin_prefetch(&part->slots[hash & part->mask]);
		__builtin_prefetch(&part->slots[(hash + LIKELY_STEPS) & part->mask]);
	}
	for (int i = 0; i < count; i++)
	{
		Pair pair = {firsts[i], seconds[i]};
		Part *part = part_of(set, hashes[i]);
		bool has_room = likely(part->count < part->most) || (!part->is_full && grow(set, part));
		Pair *slot = find_slot(part, pair, hashes[i]);
		bool is_new = slot->second == 0;

		Assert(pair.second != 0);
		fates[i] = is_new * (has_room ? PAIR_ADDED : PAIR_REFUSED);
		if (has_room)
		{
			*slot = pair;
			part->count += is_new;
		}
	}
}
