/*
 * key_table.c
 *	  A hash table that finds the groups of a whole batch of rows.
 *
 * A key that is passed by value is one word, and any other is two.  So a row is hashed and
 * compared a word at a time, and only long keys are ever looked at twice.  An entry has those
 * words, a word of which keys are NULL, a pointer to a copy of each key that its words do not
 * tell, and then its room.  A slot has half of its entry's hash, so a search seldom visits an
 * entry that it does not want, and growing visits none.
 *
 * A table starts with one multiplication for each word as its hash.  That spreads small
 * numbers perfectly, but piles up keys that are certain distances apart.  At the first sign of
 * that, it goes over for good to a hash that scrambles all bits.
 */
#include "postgres.h"

#include "fmgr.h"
#include "nodes/memnodes.h"
#include "port/pg_bitutils.h"
#include "utils/datum.h"
#include "utils/memutils.h"

#include "compat.h"
#include "plan_nodes/batch/key_table.h"
#include "plan_nodes/batch/key_words.h"

#define FIRST_SLOTS 256
#define BLOCK_ENTRIES 32
#define MAX_ENTRIES (PG_INT32_MAX / 2)

/*
 * With fewer slots it is kept sparse, so that few rows probe twice.  With more, it
 * leaves the cache.
 */
#define MANY_SLOTS 16384

#define SCRAMBLER UINT64CONST(0xD6E8FEB86659FD93)

#define SLOTS_PER_FILTER_WORD 16

/* The signs: one entry is this far from its own slot, or they are so many steps off in all. */
#define FAR_STEPS 8
#define MANY_STEPS(entries) ((entries) / 8 + FAR_STEPS)

typedef struct Slot
{
	uint32 hash;
	uint32 entry; /* its number plus one, or 0 */
} Slot;

struct KeyTable
{
	MemoryContext context;
	TupleDesc columns;
	int nkeys;
	int nwords;
	Size room_offset;
	Size entry_size;

	Slot *slots;
	int shift; /* from a hash to a slot */
	uint64 mask;
	uint32 count;
	List *blocks;
	bool scrambles;
	bool is_clustered;
	int64 steps; /* from each entry's own slot to where it is */

	/* Once it is full: two bits for each entry, which rule out most rows that have none. */
	uint64 *filter;

	/* Of the last batch. */
	const uint64 *words[2 * MAX_TABLE_KEYS];
	uint64 *buffers[2 * MAX_TABLE_KEYS];
	bool has_long_keys;
	bool has_nulls;
	uint32 nulls[BATCH_ROWS];
};

static void
make_slots(KeyTable *table, uint64 count)
{
	table->slots = MemoryContextAllocExtended(table->context, sizeof(Slot) * count,
											  MCXT_ALLOC_HUGE | MCXT_ALLOC_ZERO);
	table->shift = 32 - pg_leftmost_one_pos64(count);
	table->mask = count - 1;
	table->steps = 0;
}

MemoryContext
key_table_context(const char *name, Size limit)
{
	Size block = Max(pg_prevpower2_size_t(Max(limit / 16, 1)), ALLOCSET_DEFAULT_INITSIZE);

	return AllocSetContextCreateInternal(CurrentMemoryContext, name, 0, ALLOCSET_DEFAULT_INITSIZE,
										 Min(block, ALLOCSET_DEFAULT_MAXSIZE));
}

KeyTable *
key_table_create(TupleDesc columns, int nkeys, Size room, MemoryContext context)
{
	KeyTable *table = MemoryContextAllocZero(context, sizeof(KeyTable));

	Assert(nkeys <= MAX_TABLE_KEYS);
	table->context = context;
	table->columns = columns;
	table->nkeys = table->nwords = nkeys;
	for (int i = 0; i < nkeys; i++)
		table->nwords += !TupleDescAttr(columns, i)->attbyval;
	for (int i = 0; i < table->nwords; i++)
		table->words[i] = table->buffers[i] =
			MemoryContextAlloc(context, sizeof(uint64) * BATCH_ROWS);
	table->room_offset =
		sizeof(uint64) * (table->nwords + 1) + sizeof(Datum) * (table->nwords - nkeys);
	table->entry_size = table->room_offset + MAXALIGN(room);
	make_slots(table, FIRST_SLOTS);
	return table;
}

static inline uint64
scramble(uint64 hash)
{
	hash = (hash ^ hash >> 32) * SCRAMBLER;
	return (hash ^ hash >> 32) * SCRAMBLER;
}

static inline uint32
finish_hash(uint64 hash, bool scrambles)
{
	return (uint32) ((scrambles ? scramble(hash) : hash) >> 32);
}

/* A key has the word of its own number.  Second words come after all of those. */
static void
read_keys(KeyTable *table, Vector **keys, int count)
{
	int second = table->nkeys;

	if (table->has_nulls)
		memset(table->nulls, 0, sizeof(table->nulls));
	table->has_nulls = false;
	table->has_long_keys = false;
	for (int n = 0; n < table->nkeys; n++)
	{
		const FormData_pg_attribute *column = TupleDescAttr(table->columns, n);
		const Vector *key = keys[n];

		table->has_nulls |= key->has_nulls;
		for (int i = 0; key->has_nulls && i < count; i++)
			table->nulls[i] |= (uint32) key->nulls[i] << n;
		if (!column->attbyval)
		{
			table->has_long_keys |= words_of_keys(key, column->attlen, count, table->buffers[n],
												  table->buffers[second++]);
			continue;
		}
		table->words[n] = key->has_nulls ? table->buffers[n] : (const uint64 *) key->values;
		for (int i = 0; key->has_nulls && i < count; i++)
			table->buffers[n][i] = key->nulls[i] ? 0 : key->values[i];
	}
}

static inline bool
long_keys_match(const KeyTable *table, const uint64 *entry, Vector **keys, int row)
{
	const uint64 *second = entry + table->nkeys;
	const Datum *kept = (const Datum *) entry + table->nwords + 1;

	for (int n = 0; n < table->nkeys; n++)
	{
		const FormData_pg_attribute *column = TupleDescAttr(table->columns, n);

		if (column->attbyval)
			continue;
		if (*second++ >= LONG_KEY && !have_same_bytes(*kept, keys[n]->values[row], column) &&
			!datum_image_eq(*kept, keys[n]->values[row], false, column->attlen))
			return false;
		kept++;
	}
	return true;
}

static inline uint64 *
entry_numbered(const KeyTable *table, uint32 number)
{
	return (uint64 *) ((char *) list_nth(table->blocks, (int) (number / BLOCK_ENTRIES)) +
					   number % BLOCK_ENTRIES * table->entry_size);
}

static inline void
put_slot(KeyTable *table, Slot slot)
{
	uint64 place = slot.hash >> table->shift;
	int64 steps = 0;

	for (; table->slots[place].entry != 0; steps++)
		place = (place + 1) & table->mask;
	table->slots[place] = slot;
	table->steps += steps;
	table->is_clustered |= steps > FAR_STEPS || table->steps > MANY_STEPS(table->count);
}

static inline void
link_entry(KeyTable *table, uint32 number)
{
	const uint64 *entry = entry_numbered(table, number);
	uint64 hash = entry[table->nwords];

	for (int n = 0; n < table->nwords; n++)
		hash = mix_word(hash, entry[n]);
	put_slot(table, (Slot){finish_hash(hash, table->scrambles), number + 1});
}

static void
start_scrambling(KeyTable *table)
{
	table->scrambles = true;
	memset(table->slots, 0, sizeof(Slot) * (table->mask + 1));
	for (uint32 number = 0; number < table->count; number++)
		link_entry(table, number);
}

static void
grow(KeyTable *table)
{
	Slot *old = table->slots;
	uint64 nold = table->mask + 1;

	make_slots(table, 2 * nold);
	for (uint64 place = 0; place < nold; place++)
		if (old[place].entry != 0)
			put_slot(table, old[place]);
	pfree(old);
}

/* False if it may have no more entries.  With no memory for more slots, it crowds those it has. */
static bool
make_room(KeyTable *table, Size limit)
{
	uint64 nslots = table->mask + 1;
	Size slot_bytes = sizeof(Slot) * nslots;
	Size allocated = table->context->mem_allocated;

	if (limit == 0 || table->count == MAX_ENTRIES || (table->count > 0 && allocated > limit))
		return false;
	if ((uint64) table->count < nslots / (nslots < MANY_SLOTS && 8 * slot_bytes < limit ? 8 : 2))
		return true;
	if (allocated + 2 * slot_bytes > limit)
		return (uint64) table->count < nslots - nslots / 4;
	grow(table);
	return true;
}

static Datum
copy_key(Datum key, int length)
{
	if (length == -1 && VARATT_IS_EXTERNAL(DatumGetPointer(key)))
		return PointerGetDatum(PG_DETOAST_DATUM_PACKED(key));
	return datumCopy(key, false, length);
}

static pg_noinline uint64 *
add_entry(KeyTable *table, Vector **keys, int row, Size limit)
{
	MemoryContext caller;
	uint64 *entry;
	const uint64 *second;
	Datum *kept;

	if (!make_room(table, limit))
	{
		/* A row that has no entry walks to the end of a run of slots, and adds no sign. */
		if (!table->scrambles)
			start_scrambling(table);
		return NULL;
	}
	caller = MemoryContextSwitchTo(table->context);
	if (table->count % BLOCK_ENTRIES == 0)
		table->blocks = lappend(table->blocks, palloc0(table->entry_size * BLOCK_ENTRIES));
	entry = entry_numbered(table, table->count);
	for (int n = 0; n < table->nwords; n++)
		entry[n] = table->words[n][row];
	entry[table->nwords] = table->nulls[row];
	second = entry + table->nkeys;
	kept = (Datum *) entry + table->nwords + 1;
	for (int n = 0; n < table->nkeys; n++)
	{
		const FormData_pg_attribute *column = TupleDescAttr(table->columns, n);

		if (column->attbyval)
			continue;
		if (!keys[n]->nulls[row] && (column->attlen != -1 || *second >= LONG_KEY))
			*kept = copy_key(keys[n]->values[row], column->attlen);
		second++;
		kept++;
	}
	link_entry(table, table->count++);
	table->filter = NULL;
	if (table->is_clustered && !table->scrambles)
		start_scrambling(table);
	MemoryContextSwitchTo(caller);
	return entry;
}

static pg_attribute_always_inline uint64
hash_of_row(const KeyTable *table, int row, int nwords)
{
	uint64 hash = table->nulls[row];

#pragma GCC unroll 3
	for (int n = 0; n < nwords; n++)
		hash = mix_word(hash, table->words[n][row]);
	return hash;
}

static pg_attribute_always_inline bool
entry_matches(const KeyTable *table, const uint64 *entry, Vector **keys, int row, int nwords,
			  bool has_long_keys)
{
	uint64 difference = entry[nwords] ^ table->nulls[row];

#pragma GCC unroll 3
	for (int n = 0; n < nwords; n++)
		difference |= entry[n] ^ table->words[n][row];
	return likely(difference == 0) && (!has_long_keys || long_keys_match(table, entry, keys, row));
}

static pg_attribute_always_inline uint64 *
find_entry(const KeyTable *table, Vector **keys, int row, int nwords, bool has_long_keys,
		   bool scrambles)
{
	uint32 hash = finish_hash(hash_of_row(table, row, nwords), scrambles);

	for (uint64 place = hash >> table->shift; likely(table->slots[place].entry != 0);
		 place = (place + 1) & table->mask)
	{
		uint64 *entry;

		if (unlikely(table->slots[place].hash != hash))
			continue;
		entry = entry_numbered(table, table->slots[place].entry - 1);
		if (entry_matches(table, entry, keys, row, nwords, has_long_keys))
			return entry;
	}
	return NULL;
}

static inline uint64 *
filter_word(const KeyTable *table, uint32 hash)
{
	return &table->filter[(hash >> table->shift) / SLOTS_PER_FILTER_WORD];
}

static inline uint64
filter_bits(uint32 hash)
{
	return UINT64CONST(1) << hash % 64 | UINT64CONST(1) << hash / 64 % 64;
}

static void
make_filter(KeyTable *table)
{
	table->filter = MemoryContextAllocExtended(
		table->context, sizeof(uint64) * (table->mask + 1) / SLOTS_PER_FILTER_WORD,
		MCXT_ALLOC_HUGE | MCXT_ALLOC_ZERO);
	for (const Slot *slot = table->slots; slot <= table->slots + table->mask; slot++)
		if (slot->entry != 0)
			*filter_word(table, slot->hash) |= filter_bits(slot->hash);
}

/* Lists the rows that may have an entry, and returns how many they are. */
static pg_attribute_always_inline int
hash_rows(const KeyTable *restrict table, int count, int nwords, uint32 *hashes, int *rows)
{
	int nrows = 0;

	for (int i = 0; i < count; i++)
	{
		uint32 hash = hashes[i] = finish_hash(hash_of_row(table, i, nwords), table->scrambles);

		rows[nrows] = i;
		nrows += table->filter == NULL || (filter_bits(hash) & ~*filter_word(table, hash)) == 0;
	}
	return nrows;
}

/*
 * For a table that is out of the cache: each step is taken for all rows, so that their waits for
 * memory overlap.  It gives NULL for a row that has no entry.
 */
static pg_attribute_always_inline void
find_in_steps(const KeyTable *restrict table, Vector **keys, int count, char **restrict rooms,
			  int nwords)
{
	uint32 hashes[BATCH_ROWS];
	int rows[BATCH_ROWS] = {0};
	int nrows = hash_rows(table, count, nwords, hashes, rows);

	memset(rooms, 0, sizeof(char *) * count);
	for (int n = 0; n < nrows; n++)
		__builtin_prefetch(&table->slots[hashes[rows[n]] >> table->shift]);
	for (int n = 0; n < nrows; n++)
	{
		uint64 place = hashes[rows[n]] >> table->shift;
		Slot slot;
		char *entry;

		while (slot = table->slots[place], (slot.hash != hashes[rows[n]]) & (slot.entry != 0))
			place = (place + 1) & table->mask;
		if (slot.entry == 0)
			continue;
		entry = rooms[rows[n]] = (char *) entry_numbered(table, slot.entry - 1);
		for (Size byte = 0; byte < Min(table->entry_size, (Size) 4 * CACHE_LINE);
			 byte += CACHE_LINE)
			__builtin_prefetch(entry + byte);
		__builtin_prefetch(entry + table->entry_size - 1);
	}
	for (int n = 0; table->has_long_keys && n < nrows; n++)
		if (rooms[rows[n]] != NULL)
			__builtin_prefetch(DatumGetPointer(((Datum *) rooms[rows[n]])[nwords + 1]));
	for (int n = 0; n < nrows; n++)
	{
		uint64 *entry = (uint64 *) rooms[rows[n]];

		if (entry != NULL &&
			unlikely(!entry_matches(table, entry, keys, rows[n], nwords, table->has_long_keys)))
			entry =
				find_entry(table, keys, rows[n], nwords, table->has_long_keys, table->scrambles);
		rooms[rows[n]] = entry != NULL ? (char *) entry + table->room_offset : NULL;
	}
}

/* Stops at a row that has no entry. */
static pg_attribute_always_inline int
find_rows(const KeyTable *restrict table, Vector **keys, int row, int count, char **restrict rooms,
		  int nwords, bool has_long_keys, bool scrambles)
{
	for (uint64 *entry; row < count && (entry = find_entry(table, keys, row, nwords, has_long_keys,
														   scrambles)) != NULL;
		 row++)
		rooms[row] = (char *) entry + table->room_offset;
	return row;
}

static pg_attribute_always_inline int
find_rows_by_width(const KeyTable *restrict table, Vector **keys, int row, int count,
				   char **restrict rooms, bool scrambles)
{
	switch (table->has_long_keys ? -1 : table->nwords)
	{
		case 1:
			return find_rows(table, keys, row, count, rooms, 1, false, scrambles);
		case 2:
			return find_rows(table, keys, row, count, rooms, 2, false, scrambles);
		case 3:
			return find_rows(table, keys, row, count, rooms, 3, false, scrambles);
		default:
			return find_rows(table, keys, row, count, rooms, table->nwords, table->has_long_keys,
							 scrambles);
	}
}

static pg_noinline int
find_from(const KeyTable *restrict table, Vector **keys, int row, int count, char **restrict rooms)
{
	if (table->scrambles)
		return find_rows_by_width(table, keys, row, count, rooms, true);
	return find_rows_by_width(table, keys, row, count, rooms, false);
}

static pg_noinline void
find_all_in_steps(const KeyTable *restrict table, Vector **keys, int count, char **restrict rooms)
{
	if (table->nwords == 1)
		find_in_steps(table, keys, count, rooms, 1);
	else if (table->nwords == 2)
		find_in_steps(table, keys, count, rooms, 2);
	else
		find_in_steps(table, keys, count, rooms, table->nwords);
}

/* As find_from(), after find_in_steps(). */
static int
find_rest(const KeyTable *restrict table, Vector **keys, int row, int count, char **restrict rooms)
{
	while (row < count && (rooms[row] != NULL || find_from(table, keys, row, row + 1, rooms) > row))
		row++;
	return row;
}

int
key_table_find(KeyTable *table, Vector **keys, int count, Size limit, char **rooms)
{
	bool is_large = table->mask >= MANY_SLOTS;
	int missing = 0;

	read_keys(table, keys, count);
	if (is_large && limit == 0 && table->scrambles && table->filter == NULL)
		make_filter(table);
	if (is_large)
		find_all_in_steps(table, keys, count, rooms);
	if (is_large && limit == 0 && table->scrambles)
	{
		for (int row = 0; row < count; row++)
			missing += rooms[row] == NULL;
		return missing;
	}
	for (int row = 0;
		 (row = (is_large ? find_rest : find_from)(table, keys, row, count, rooms)) < count; row++)
	{
		/* A group must not be refused for one row and then added for a later one. */
		uint64 *entry = add_entry(table, keys, row, missing > 0 ? 0 : limit);
		rooms[row] = entry != NULL ? (char *) entry + table->room_offset : NULL;
		missing += entry == NULL;
	}
	return missing;
}

void
key_table_hashes(const KeyTable *table, int count, uint32 *hashes)
{
	for (int row = 0; row < count; row++)
		hashes[row] = finish_hash(hash_of_row(table, row, table->nwords), true);
}

int64
key_table_count(const KeyTable *table)
{
	return table->count;
}

char *
key_table_room(const KeyTable *table, int64 number)
{
	return (char *) entry_numbered(table, (uint32) number) + table->room_offset;
}

void
key_table_read_keys(const KeyTable *table, const char *room, Datum *values, bool *nulls)
{
	const uint64 *entry = (const uint64 *) (room - table->room_offset);
	const uint64 *second = entry + table->nkeys;
	const Datum *kept = (const Datum *) entry + table->nwords + 1;

	for (int n = 0; n < table->nkeys; n++)
	{
		values[n] = entry[n];
		nulls[n] = (entry[table->nwords] >> n & 1) != 0;
		if (TupleDescAttr(table->columns, n)->attbyval)
			continue;
		values[n] = *kept != 0 || nulls[n] ? *kept : value_of_words((KeyWords){entry[n], *second});
		second++;
		kept++;
	}
}
