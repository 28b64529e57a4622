/*
 * key_table.c
 *	  A hash table that finds the groups of a whole batch of rows.
 *
 * Each key becomes one word: its datum, or its bytes if it has under eight, or else a
 * hash of them.  So a row is hashed and compared a word at a time, and only long keys
 * are ever looked at twice.  An entry has those words, a word of which keys are NULL,
 * a pointer to each key that is not passed by value, and then its room.
 */
#include "postgres.h"

#include "fmgr.h"
#include "nodes/memnodes.h"
#include "port/pg_bitutils.h"
#include "utils/datum.h"

#include "compat.h"
#include "executor/key_table.h"

#define FIRST_SLOTS 256
#define BLOCK_ENTRIES 32

/* With fewer slots it is kept sparse, so that few rows probe twice.  With more, it leaves the
 * cache. */
#define MANY_SLOTS 16384

#define MULTIPLIER UINT64CONST(0x9E3779B97F4A7C15)

/* The top byte of a short key's word is its length. */
#define LONG_KEY (UINT64CONST(0xFF) << 56)

struct KeyTable
{
	MemoryContext context;
	TupleDesc columns;
	int nkeys;
	Size room_offset;
	Size entry_size;

	uint64 **slots;
	int shift; /* from a hash to a slot */
	uint64 mask;
	int64 count;
	List *blocks;

	/* Of the last batch. */
	const uint64 *words[MAX_TABLE_KEYS];
	uint64 *buffers[MAX_TABLE_KEYS];
	bool has_long_keys;
	bool has_nulls;
	uint32 nulls[BATCH_ROWS];
	uint64 hashes[BATCH_ROWS];
};

static void
make_slots(KeyTable *table, uint64 count)
{
	table->slots = MemoryContextAllocExtended(table->context, sizeof(uint64 *) * count,
											  MCXT_ALLOC_HUGE | MCXT_ALLOC_ZERO);
	table->shift = 64 - pg_leftmost_one_pos64(count);
	table->mask = count - 1;
}

KeyTable *
key_table_create(TupleDesc columns, int nkeys, Size room, MemoryContext context)
{
	KeyTable *table = MemoryContextAllocZero(context, sizeof(KeyTable));

	Assert(nkeys <= MAX_TABLE_KEYS);
	table->context = context;
	table->columns = columns;
	table->nkeys = nkeys;
	table->room_offset = sizeof(uint64) * (nkeys + 1);
	for (int i = 0; i < nkeys; i++)
	{
		table->buffers[i] = MemoryContextAlloc(context, sizeof(uint64) * BATCH_ROWS);
		table->room_offset += TupleDescAttr(columns, i)->attbyval ? 0 : sizeof(Datum);
	}
	table->entry_size = table->room_offset + MAXALIGN(room);
	make_slots(table, FIRST_SLOTS);
	return table;
}

static inline uint64
mix(uint64 hash, uint64 word)
{
	return ((hash >> 29 | hash << 35) ^ word) * MULTIPLIER;
}

static inline uint64
load(const char *bytes, Size size)
{
	uint64 word = 0;
	uint32 half;

	if (size == sizeof(word))
		memcpy(&word, bytes, sizeof(word));
	else
		word = *(uint32 *) memcpy(&half, bytes, sizeof(half));
	return word;
}

/* Pieces overlap, so that none reads past the end.  For a short key they still tell all its bytes.
 */
static inline uint64
word_of_bytes(const char *bytes, Size length)
{
	uint64 word = length;

	if (length >= sizeof(uint64))
	{
		for (Size i = 0; i + sizeof(uint64) < length; i += sizeof(uint64))
			word = mix(word, load(bytes + i, sizeof(uint64)));
		return mix(word, load(bytes + length - sizeof(uint64), sizeof(uint64))) >> 8 | LONG_KEY;
	}
	if (length >= sizeof(uint32))
		return word << 56 | load(bytes, sizeof(uint32)) | (uint64) (uint8) bytes[length - 1] << 32 |
			   (uint64) (uint8) bytes[length - 2] << 40 | (uint64) (uint8) bytes[length - 3] << 48;
	return length == 0 ? 0
					   : word << 56 | (uint8) bytes[0] | (uint64) (uint8) bytes[length / 2] << 8 |
							 (uint64) (uint8) bytes[length - 1] << 16;
}

static inline uint64
word_of_key(Datum key, int length)
{
	struct varlena *value = (struct varlena *) DatumGetPointer(key);
	uint64 word;

	if (length != -1)
		return word_of_bytes((const char *) value, datumGetSize(key, false, length));
	if (likely(VARATT_IS_1B(value) && !VARATT_IS_1B_E(value)))
		return word_of_bytes(VARDATA_1B(value), VARSIZE_1B(value) - VARHDRSZ_SHORT);
	value = pg_detoast_datum_packed(value);
	word = word_of_bytes(VARDATA_ANY(value), VARSIZE_ANY_EXHDR(value));
	if (PointerGetDatum(value) != key)
		pfree(value);
	return word;
}

static void
read_key(KeyTable *table, int number, const Vector *key, int count)
{
	const FormData_pg_attribute *column = TupleDescAttr(table->columns, number);
	uint64 *words = table->buffers[number];
	uint64 all = 0;

	table->words[number] =
		column->attbyval && !key->has_nulls ? (const uint64 *) key->values : words;
	if (key->has_nulls)
	{
		table->has_nulls = true;
		for (int i = 0; i < count; i++)
			table->nulls[i] |= (uint32) key->nulls[i] << number;
	}
	if (column->attbyval)
	{
		for (int i = 0; i < count && key->has_nulls; i++)
			words[i] = key->nulls[i] ? 0 : key->values[i];
		return;
	}
	for (int i = 0; i < count; i++)
		all |= words[i] = key->nulls[i] ? 0 : word_of_key(key->values[i], column->attlen);
	table->has_long_keys |= all >= LONG_KEY;
}

static inline bool
long_keys_match(const KeyTable *table, const uint64 *entry, Vector **keys, int row)
{
	const Datum *kept = (const Datum *) entry + table->nkeys + 1;

	for (int n = 0; n < table->nkeys; n++)
	{
		const FormData_pg_attribute *column = TupleDescAttr(table->columns, n);

		if (!column->attbyval && entry[n] >= LONG_KEY &&
			!have_same_bytes(*kept, keys[n]->values[row], column) &&
			!datum_image_eq(*kept, keys[n]->values[row], false, column->attlen))
			return false;
		kept += !column->attbyval;
	}
	return true;
}

static uint64 *
entry_numbered(const KeyTable *table, int64 number)
{
	return (uint64 *) ((char *) list_nth(table->blocks, (int) (number / BLOCK_ENTRIES)) +
					   number % BLOCK_ENTRIES * table->entry_size);
}

static void
link_entry(const KeyTable *table, uint64 *entry)
{
	uint64 hash = entry[table->nkeys];
	uint64 slot;

	for (int n = 0; n < table->nkeys; n++)
		hash = mix(hash, entry[n]);
	for (slot = hash >> table->shift; table->slots[slot] != NULL;)
		slot = (slot + 1) & table->mask;
	table->slots[slot] = entry;
}

static void
grow(KeyTable *table)
{
	pfree(table->slots);
	make_slots(table, 2 * (table->mask + 1));
	for (int64 i = 0; i < table->count; i++)
		link_entry(table, entry_numbered(table, i));
}

static pg_noinline uint64 *
add_entry(KeyTable *table, Vector **keys, int row, Size limit)
{
	Size slot_bytes = sizeof(uint64 *) * (table->mask + 1);
	bool must_grow =
		(uint64) table->count >=
		(table->mask + 1) / (table->mask < MANY_SLOTS && 8 * slot_bytes < limit ? 8 : 2);
	MemoryContext caller;
	uint64 *entry;
	Datum *kept;

	if (limit == 0 ||
		(table->count > 0 && table->context->mem_allocated + (must_grow ? slot_bytes : 0) > limit))
		return NULL;
	caller = MemoryContextSwitchTo(table->context);
	if (must_grow)
		grow(table);
	if (table->count % BLOCK_ENTRIES == 0)
		table->blocks = lappend(table->blocks, palloc0(table->entry_size * BLOCK_ENTRIES));
	entry = entry_numbered(table, table->count++);
	entry[table->nkeys] = table->nulls[row];
	kept = (Datum *) entry + table->nkeys + 1;
	for (int n = 0; n < table->nkeys; n++)
	{
		const FormData_pg_attribute *column = TupleDescAttr(table->columns, n);
		Datum key = keys[n]->values[row];

		entry[n] = table->words[n][row];
		if (!column->attbyval)
			*kept++ = keys[n]->nulls[row] ? (Datum) 0
					  : column->attlen == -1 && VARATT_IS_EXTERNAL(DatumGetPointer(key))
						  ? PointerGetDatum(PG_DETOAST_DATUM_PACKED(key))
						  : datumCopy(key, false, column->attlen);
	}
	link_entry(table, entry);
	MemoryContextSwitchTo(caller);
	return entry;
}

static void
prefetch_entries(const KeyTable *table, int count)
{
	for (int i = 0; i < count; i++)
		__builtin_prefetch(&table->slots[table->hashes[i] >> table->shift]);
	for (int i = 0; i < count; i++)
	{
		uintptr_t entry = (uintptr_t) table->slots[table->hashes[i] >> table->shift];

		for (Size offset = 0; offset < Min(table->entry_size + 56, 256); offset += 64)
			__builtin_prefetch((const void *) (entry + offset));
	}
}

static pg_attribute_always_inline int
find_all(KeyTable *table, Vector **keys, int count, Size limit, char **rooms, int nkeys,
		 bool has_long_keys)
{
	int missing = 0;

	for (int i = 0; i < count; i++)
	{
		uint64 hash = table->nulls[i];

		for (int n = 0; n < nkeys; n++)
			hash = mix(hash, table->words[n][i]);
		table->hashes[i] = hash;
	}
	if (table->mask >= MANY_SLOTS)
		prefetch_entries(table, count);
	for (int i = 0; i < count; i++)
	{
		uint64 slot = table->hashes[i] >> table->shift;
		uint64 *entry;

		for (; likely((entry = table->slots[slot]) != NULL); slot = (slot + 1) & table->mask)
		{
			uint64 difference = entry[nkeys] ^ table->nulls[i];

			for (int n = 0; n < nkeys; n++)
				difference |= entry[n] ^ table->words[n][i];
			if (likely(difference == 0) &&
				(!has_long_keys || long_keys_match(table, entry, keys, i)))
				break;
		}
		if (unlikely(entry == NULL) && (entry = add_entry(table, keys, i, limit)) == NULL)
		{
			/* A group must not be refused for one row and then added for a later one. */
			limit = 0;
			missing++;
		}
		rooms[i] = likely(entry != NULL) ? (char *) entry + table->room_offset : NULL;
	}
	return missing;
}

int
key_table_find(KeyTable *table, Vector **keys, int count, Size limit, char **rooms)
{
	if (table->has_nulls)
		memset(table->nulls, 0, sizeof(table->nulls));
	table->has_nulls = table->has_long_keys = false;
	for (int n = 0; n < table->nkeys; n++)
		read_key(table, n, keys[n], count);

	if (table->nkeys == 1 && !table->has_long_keys)
		return find_all(table, keys, count, limit, rooms, 1, false);
	if (table->nkeys == 2 && !table->has_long_keys)
		return find_all(table, keys, count, limit, rooms, 2, false);
	return find_all(table, keys, count, limit, rooms, table->nkeys, table->has_long_keys);
}

uint32
key_table_hash(const KeyTable *table, int row)
{
	return (uint32) (table->hashes[row] >> 32);
}

int64
key_table_count(const KeyTable *table)
{
	return table->count;
}

char *
key_table_room(const KeyTable *table, int64 number)
{
	return (char *) entry_numbered(table, number) + table->room_offset;
}

void
key_table_read_keys(const KeyTable *table, const char *room, Datum *values, bool *nulls)
{
	const uint64 *entry = (const uint64 *) (room - table->room_offset);
	const Datum *kept = (const Datum *) entry + table->nkeys + 1;

	for (int n = 0; n < table->nkeys; n++)
	{
		values[n] = TupleDescAttr(table->columns, n)->attbyval ? entry[n] : *kept++;
		nulls[n] = (entry[table->nkeys] >> n & 1) != 0;
	}
}
