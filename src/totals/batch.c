/*
 * batch.c
 *	  A statement's changes, combined in memory on their way to the log.
 *
 * Keys are compared bytewise.  Equal keys that are spelled differently, as 1.0
 * and 1.00, make two rows of the log, which every reader groups again.
 */
#include "postgres.h"

#include "access/table.h"
#include "access/tableam.h"
#include "common/hashfn.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "utils/datum.h"
#include "utils/memutils.h"
#include "utils/rel.h"

#include "calc/stored.h"
#include "totals/batch.h"

typedef struct GroupId
{
	Oid leaf;
	TotalsPart part;
	Datum *values; /* the keys; in the table, the states follow them */
	bool *nulls;
} GroupId;

typedef struct BatchGroup
{
	GroupId id;
	uint32 hash;
	char status;
} BatchGroup;

struct Batch
{
	const Totals *totals;
	MemoryContext context;
	struct groups_hash *groups;
	FmgrInfo *steps;
};

static inline uint32
hash_group(const Definition *definition, GroupId id)
{
	uint64 hash = id.leaf + id.part;

	for (int i = 0; i < definition->nkeys; i++)
	{
		const ColumnType *type = &definition->keys[i].type;
		uint64 word = id.nulls[i]	   ? 0
					  : type->by_value ? id.values[i]
									   : datum_image_hash(id.values[i], false, type->length);

		hash = (hash ^ word ^ (hash >> 32)) * UINT64CONST(0x9E3779B97F4A7C15);
	}
	return (uint32) (hash >> 32);
}

static inline bool
same_group(const Definition *definition, GroupId a, GroupId b)
{
	for (int i = 0; i < definition->nkeys; i++)
	{
		const ColumnType *type = &definition->keys[i].type;

		if (a.nulls[i] != b.nulls[i] ||
			(!a.nulls[i] && a.values[i] != b.values[i] &&
			 !datum_image_eq(a.values[i], b.values[i], type->by_value, type->length)))
			return false;
	}
	return a.leaf == b.leaf && a.part == b.part;
}

#define SH_PREFIX groups
#define SH_ELEMENT_TYPE BatchGroup
#define SH_KEY_TYPE GroupId
#define SH_KEY id
#define SH_HASH_KEY(table, id) hash_group((table)->private_data, id)
#define SH_EQUAL(table, a, b) same_group((table)->private_data, a, b)
#define SH_STORE_HASH
#define SH_GET_HASH(table, group) (group)->hash
#define SH_SCOPE static inline
#define SH_DECLARE
#define SH_DEFINE
#include "lib/simplehash.h"

Batch *
batch_create(const Totals *totals)
{
	const Definition *definition = totals->definition;
	MemoryContext context =
		AllocSetContextCreate(TopTransactionContext, "combine_calc batch", ALLOCSET_DEFAULT_SIZES);
	Batch *batch = MemoryContextAlloc(context, sizeof(Batch));

	*batch = (Batch){.totals = totals,
					 .context = context,
					 .groups = groups_create(context, 2, totals->definition),
					 .steps = MemoryContextAlloc(context, sizeof(FmgrInfo) * definition->nstates)};
	for (int i = 0; i < definition->nstates; i++)
	{
		if (OidIsValid(definition->states[i].step))
			fmgr_info_cxt(definition->states[i].step, &batch->steps[i], context);
	}
	return batch;
}

void
batch_free(Batch *batch)
{
	MemoryContextDelete(batch->context);
}

const Totals *
batch_totals(const Batch *batch)
{
	return batch->totals;
}

bool
batch_is_full(const Batch *batch)
{
	/* The next block may be as large as all before it. */
	return batch->context->mem_allocated > (Size) work_mem * 1024 / 2;
}

/* A toasted value belongs to its row, which may be gone by the time the log is read. */
static Datum
keep_value(const Batch *batch, Datum value, const ColumnType *type)
{
	MemoryContext caller;

	if (type->by_value)
		return value;
	if (type->length == -1)
		value = PointerGetDatum(PG_DETOAST_DATUM_PACKED(value));
	caller = MemoryContextSwitchTo(batch->context);
	value = datumCopy(value, false, type->length);
	MemoryContextSwitchTo(caller);
	return value;
}

static void
start_group(const Batch *batch, GroupId *id)
{
	const Definition *definition = batch->totals->definition;
	int count = definition->nkeys + definition->nstates;
	Datum *values = MemoryContextAllocZero(batch->context, (sizeof(Datum) + sizeof(bool)) * count);
	bool *nulls = (bool *) (values + count);

	for (int i = 0; i < definition->nkeys; i++)
	{
		nulls[i] = id->nulls[i];
		if (!nulls[i])
			values[i] = keep_value(batch, id->values[i], &definition->keys[i].type);
	}
	for (int i = 0; i < definition->nstates && id->part == PART_LOG; i++)
	{
		StateKind kind = definition->states[i].kind;

		nulls[definition->nkeys + i] = kind != STATE_COUNT && kind != STATE_ROWS;
		if (kind == STATE_ROWS)
		{
			Calc *calc = MemoryContextAlloc(batch->context, sizeof(Calc));

			calc_init_counted(calc);
			values[definition->nkeys + i] = PointerGetDatum(calc);
		}
	}
	id->values = values;
	id->nulls = nulls;
}

static inline GroupId *
find_group(Batch *batch, Oid leaf, TotalsPart part, TupleTableSlot *keys)
{
	GroupId id = {leaf, part, keys->tts_values, keys->tts_isnull};
	bool found;
	BatchGroup *group = groups_insert(batch->groups, id, &found);

	if (!found)
		start_group(batch, &group->id);
	return &group->id;
}

static inline void
add_row(Datum *state, RowShape shape, const Datum *values, const bool *nulls, int count)
{
	NullableDatum args[3] = {0};
	Calc *calc = (Calc *) DatumGetPointer(*state);
	CalcRow row;

	for (int i = 0; i < count; i++)
		args[i] = (NullableDatum){values[i], nulls[i]};
	row = row_read(shape, args);
	if (!calc_add_quickly(calc, &row))
	{
		calc_keep(&calc, calc_add(calc, &row));
		*state = PointerGetDatum(calc);
	}
}

static Datum
add_calc(const Batch *batch, Datum state, bool is_first, Datum stored)
{
	Calc scratch;
	const Calc *later = calc_unpack(stored, &scratch);
	Calc *calc = (Calc *) DatumGetPointer(state);

	if (is_first)
		return PointerGetDatum(calc_copy(later, batch->context));
	calc_keep(&calc, calc_merge(calc, later));
	return PointerGetDatum(calc);
}

static Datum
add_value(const Batch *batch, int number, Datum state, bool is_first, Datum value)
{
	const ColumnType *type = &batch->totals->definition->states[number].type;
	Datum result;

	if (is_first)
		return keep_value(batch, value, type);
	result = FunctionCall2Coll(&batch->steps[number], type->collation, state, value);
	if (type->by_value || result == state)
		return result;
	result = keep_value(batch, result, type);
	pfree(DatumGetPointer(state));
	return result;
}

void
batch_add(Batch *batch, Oid leaf, TupleTableSlot *keys, const TupleTableSlot *args)
{
	const Definition *definition = batch->totals->definition;
	const GroupId *group = find_group(batch, leaf, PART_LOG, keys);
	Datum *states = group->values + definition->nkeys;
	bool *is_empty = group->nulls + definition->nkeys;

	for (int i = 0, arg = 0; i < definition->nstates; i++)
	{
		const KeptState *state = &definition->states[i];
		int count = Max(list_length(state->args), 1);
		const Datum *values = &args->tts_values[arg];
		const bool *nulls = &args->tts_isnull[arg];

		arg += count;
		if (nulls[0])
			continue;
		if (state->kind == STATE_COUNT)
			states[i] = Int64GetDatum(DatumGetInt64(states[i]) + 1);
		else if (state->kind == STATE_ROWS)
			add_row(&states[i], state->shape, values, nulls, count);
		else if (state->kind == STATE_CALCS)
			states[i] = add_calc(batch, states[i], is_empty[i], values[0]);
		else
			states[i] = add_value(batch, i, states[i], is_empty[i], values[0]);
		is_empty[i] = false;
	}
}

void
batch_mark_dirty(Batch *batch, Oid leaf, TupleTableSlot *keys)
{
	find_group(batch, leaf, PART_DIRTY, keys);
}

static void
store_group(const Definition *definition, const GroupId *group, TupleTableSlot *slot)
{
	int count = slot->tts_tupleDescriptor->natts - 1;

	ExecClearTuple(slot);
	slot->tts_values[0] = ObjectIdGetDatum(group->leaf);
	slot->tts_isnull[0] = false;
	for (int i = 0; i < count; i++)
	{
		int state = i - definition->nkeys;
		bool is_calc = state >= 0 && !group->nulls[i] &&
					   (definition->states[state].kind == STATE_ROWS ||
						definition->states[state].kind == STATE_CALCS);

		slot->tts_values[i + 1] =
			is_calc ? calc_pack((Calc *) DatumGetPointer(group->values[i])) : group->values[i];
		slot->tts_isnull[i + 1] = group->nulls[i];
	}
	ExecStoreVirtualTuple(slot);
}

/* Without a target, it skips the executor, which costs more to set up than one row to insert. */
static void
insert_groups(const Batch *batch, TotalsPart part, Relation table, ResultRelInfo *target,
			  EState *estate)
{
	MemoryContext caller = MemoryContextSwitchTo(batch->context);
	TupleTableSlot *slot = MakeSingleTupleTableSlot(RelationGetDescr(table), &TTSOpsVirtual);
	MemoryContext one_row =
		AllocSetContextCreate(batch->context, "combine_calc log row", ALLOCSET_SMALL_SIZES);
	groups_iterator iterator;
	const BatchGroup *group;

	MemoryContextSwitchTo(one_row);
	groups_start_iterate(batch->groups, &iterator);
	while ((group = groups_iterate(batch->groups, &iterator)) != NULL)
	{
		CHECK_FOR_INTERRUPTS();
		if (group->id.part != part)
			continue;
		store_group(batch->totals->definition, &group->id, slot);
		if (target == NULL)
			simple_table_tuple_insert(table, slot);
		else
		{
			ExecSimpleRelationInsert(target, estate, slot);
			ResetPerTupleExprContext(estate);
		}
		MemoryContextReset(one_row);
	}
	MemoryContextSwitchTo(caller);
	ExecDropSingleTupleTableSlot(slot);
}

/* An index or a constraint that the owner has added runs the owner's code. */
static void
insert_groups_as_owner(const Batch *batch, TotalsPart part, Relation table)
{
	StoreScope scope = store_become_owner(batch->totals->store);
	EState *estate = CreateExecutorState();
	MemoryContext caller = MemoryContextSwitchTo(estate->es_query_cxt);
	ResultRelInfo *target = makeNode(ResultRelInfo);

	InitResultRelInfo(target, table, 0, NULL, 0);
	target->ri_TrigDesc = NULL;
	ExecOpenIndices(target, false);
	insert_groups(batch, part, table, target, estate);
	ExecCloseIndices(target);
	ExecResetTupleTable(estate->es_tupleTable, false);
	MemoryContextSwitchTo(caller);
	FreeExecutorState(estate);
	store_become_caller(scope);
}

static void
write_part(const Batch *batch, TotalsPart part)
{
	Relation table = totals_open_part(batch->totals, part, RowExclusiveLock);

	if (table->rd_rel->relhasindex || RelationGetDescr(table)->constr != NULL)
		insert_groups_as_owner(batch, part, table);
	else
		insert_groups(batch, part, table, NULL, NULL);
	table_close(table, NoLock);
}

void
batch_write(const Batch *batch)
{
	bool has_rows[PART_COUNT] = {0};
	groups_iterator iterator;
	const BatchGroup *group;

	groups_start_iterate(batch->groups, &iterator);
	while ((group = groups_iterate(batch->groups, &iterator)) != NULL)
		has_rows[group->id.part] = true;

	if (has_rows[PART_LOG])
		write_part(batch, PART_LOG);
	if (has_rows[PART_DIRTY])
		write_part(batch, PART_DIRTY);
}
