/*
 * group_table.c
 *	  Combines source rows by group, within work_mem.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/datum.h"
#include "utils/memutils.h"

#include "rollup/group_table.h"

typedef struct GroupId
{
	Oid leaf;
	int sign;
	Columns keys;
} GroupId;

typedef struct TableEntry
{
	GroupId id;
	Total *total;
	uint32 hash;
	char status;
} TableEntry;

struct GroupTable
{
	const Rollup *rollup;
	MemoryContext context;
	struct groups_hash *groups; /* NULL while it is empty */
};

static inline uint32
hash_group(const Rollup *rollup, GroupId id)
{
	uint64 hash = id.leaf + id.sign;

	for (int i = 0; i < rollup->nkeys; i++)
	{
		const ColumnType *type = &rollup->keys[i].type;
		uint64 word = id.keys.nulls[i] ? 0
					  : type->by_value ? id.keys.values[i]
									   : datum_image_hash(id.keys.values[i], false, type->length);

		hash = (hash ^ word ^ (hash >> 32)) * UINT64CONST(0x9E3779B97F4A7C15);
	}
	return (uint32) (hash >> 32);
}

#define SH_PREFIX groups
#define SH_ELEMENT_TYPE TableEntry
#define SH_KEY_TYPE GroupId
#define SH_KEY id
#define SH_HASH_KEY(table, id) hash_group((table)->private_data, id)
#define SH_EQUAL(table, a, b)                                                                      \
	((a).leaf == (b).leaf && (a).sign == (b).sign &&                                               \
	 keys_are_identical((table)->private_data, (a).keys, (b).keys))
#define SH_STORE_HASH
#define SH_GET_HASH(table, entry) (entry)->hash
#define SH_SCOPE static inline
#define SH_DECLARE
#define SH_DEFINE
#include "lib/simplehash.h"

GroupTable *
group_table_create(const Rollup *rollup)
{
	GroupTable *table = palloc(sizeof(GroupTable));

	/* Blocks are small beside work_mem, so that the next one does not take it far past that. */
	*table = (GroupTable){rollup, AllocSetContextCreate(CurrentMemoryContext, "combine_calc groups",
														0, ALLOCSET_DEFAULT_INITSIZE, 32 * 1024)};
	return table;
}

void
group_table_add(GroupTable *table, Oid leaf, int sign, Columns keys, Columns args, StateSet states)
{
	TableEntry *entry;
	bool found;

	if (unlikely(table->groups == NULL))
		table->groups = groups_create(table->context, 2, unconstify(Rollup *, table->rollup));
	entry = groups_insert(table->groups, (GroupId){leaf, sign, keys}, &found);
	if (!found)
	{
		entry->id.keys = copy_keys(table->rollup, keys, table->context);
		entry->total = total_create(table->rollup, table->context);
	}
	total_add_row(table->rollup, entry->total, args, states, table->context);
}

/* With room for the hash table to double. */
bool
group_table_is_full(const GroupTable *table)
{
	return table->groups != NULL &&
		   table->context->mem_allocated + 2 * table->groups->size * sizeof(TableEntry) >
			   (Size) work_mem * 1024;
}

void
group_table_flush(GroupTable *table, Sink sink)
{
	const Rollup *rollup = table->rollup;
	MemoryContext per_row;
	MemoryContext caller;
	groups_iterator iterator;
	const TableEntry *entry;
	Partial partial = {0};

	if (table->groups == NULL)
		return;
	caller = MemoryContextSwitchTo(table->context);
	partial.row = make_row(rollup->ncolumns);
	per_row = AllocSetContextCreate(table->context, "combine_calc group", ALLOCSET_SMALL_SIZES);
	MemoryContextSwitchTo(per_row);

	groups_start_iterate(table->groups, &iterator);
	while ((entry = groups_iterate(table->groups, &iterator)) != NULL)
	{
		CHECK_FOR_INTERRUPTS();
		partial.leaf = entry->id.leaf;
		entry->total->rows *= entry->id.sign;
		total_store(rollup, entry->total, entry->id.keys, partial.row);
		sink_put(sink, &partial);
		MemoryContextReset(per_row);
	}
	MemoryContextSwitchTo(caller);
	MemoryContextReset(table->context);
	table->groups = NULL;
}
