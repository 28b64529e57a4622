/*
 * distinct_values.c
 *	  Letting each value through only once for each group, for an aggregate with DISTINCT.
 */
#include "postgres.h"

#include "executor/executor.h"

#include "expr/expression.h"
#include "plan_nodes/agg/distinct_values.h"
#include "plan_nodes/agg/pair_set.h"
#include "plan_nodes/agg/row_spill.h"
#include "plan_nodes/batch/key_table.h"

/* The columns of a pair. */
#define VALUE 0
#define ROOM 1
#define PAIR_COLUMNS 2

/* Of the memory.  The more files there are, the fewer have to be split again. */
#define FILES_SHARE 4

struct DistinctValues
{
	TupleDesc columns;
	Size memory;
	MemoryContext table_context;

	/* The first is for values that are passed by value.  Both are NULL while it is empty. */
	PairSet *words;
	KeyTable *table;
	bool is_full;
	RowSpill *spill;
	bool reads_file;
	int64 spilled_rows;
	Vector *pairs[PAIR_COLUMNS];
	char *rooms[BATCH_ROWS];
};

DistinctValues *
distinct_create(Expr *argument, Size memory)
{
	DistinctValues *distinct = palloc0(sizeof(DistinctValues));

	distinct->columns = ExecTypeFromExprList(list_make2(argument, make_int8(0)));
	distinct->memory = memory;
	distinct->table_context = key_table_context("combine_calc distinct values", memory);
	distinct->spill = row_spill_create(distinct->columns, memory / FILES_SHARE);
	for (int i = 0; i < PAIR_COLUMNS; i++)
		distinct->pairs[i] = vector_create(CurrentMemoryContext);
	return distinct;
}

/* Once one pair has been refused, all new ones are, or one might both wait and be let through. */
static void
add_to_table(DistinctValues *distinct, Vector **pairs, int count, Size limit, uint8 *fates,
			 uint32 *hashes)
{
	char *seen[BATCH_ROWS];

	if (distinct->table == NULL)
		distinct->table = key_table_create(distinct->columns, PAIR_COLUMNS, sizeof(bool),
										   distinct->table_context);
	distinct->is_full |=
		key_table_find(distinct->table, pairs, count, distinct->is_full ? 0 : limit, seen) > 0;
	if (distinct->is_full)
		key_table_hashes(distinct->table, count, hashes);
	for (int i = 0; i < count; i++)
	{
		fates[i] = PAIR_REFUSED;
		if (seen[i] == NULL)
			continue;
		fates[i] = *seen[i] ? PAIR_KNOWN : PAIR_ADDED;
		*seen[i] = true;
	}
}

static NewValues
sift_pairs(DistinctValues *distinct, Vector **pairs, int count)
{
	bool by_value = TupleDescAttr(distinct->columns, VALUE)->attbyval;
	Size limit = distinct->memory - distinct->memory / FILES_SHARE;
	const Datum *values = pairs[VALUE]->values;
	const Datum *rooms = pairs[ROOM]->values;
	uint8 fates[BATCH_ROWS];
	uint32 hashes[BATCH_ROWS];
	int refused[BATCH_ROWS];
	int rows[BATCH_ROWS];
	int nrefused = 0;
	int nnew = 0;

	if (by_value && distinct->words == NULL)
		distinct->words = pair_set_create(distinct->table_context, limit);
	if (by_value)
		pair_set_add(distinct->words, values, rooms, count, fates, hashes);
	else
		add_to_table(distinct, pairs, count, limit, fates, hashes);
	for (int i = 0; i < count; i++)
	{
		refused[nrefused] = rows[nnew] = i;
		distinct->rooms[nnew] = DatumGetPointer(rooms[i]);
		nrefused += fates[i] == PAIR_REFUSED;
		nnew += fates[i] == PAIR_ADDED;
	}
	row_spill_put(distinct->spill, pairs, hashes, refused, nrefused);
	distinct->spilled_rows += nrefused;
	vector_keep(pairs[VALUE], pairs[VALUE], rows, nnew);
	return (NewValues){batch_of(nnew, &pairs[VALUE]), distinct->rooms};
}

NewValues
distinct_sift(DistinctValues *distinct, const Vector *values, int count, char *const *rooms)
{
	int npairs = 0;

	Assert(values->form == VECTOR_PLAIN && !distinct->reads_file);
	for (int i = 0; i < count; i++)
	{
		distinct->pairs[VALUE]->values[npairs] = values->values[i];
		distinct->pairs[ROOM]->values[npairs] = PointerGetDatum(rooms[i]);
		npairs += !values->nulls[i];
	}
	return sift_pairs(distinct, distinct->pairs, npairs);
}

static void
forget_pairs(DistinctValues *distinct)
{
	MemoryContextReset(distinct->table_context);
	distinct->words = NULL;
	distinct->table = NULL;
	distinct->is_full = false;
}

bool
distinct_sift_waiting(DistinctValues *distinct, NewValues *found)
{
	RowBatch pairs;

	while (!distinct->reads_file || (pairs = row_spill_read(distinct->spill)).count == 0)
	{
		distinct->reads_file = row_spill_next_file(distinct->spill);
		if (distinct->reads_file && distinct->words != NULL)
			pair_set_empty(distinct->words, row_spill_rows_in_file(distinct->spill));
		else
			forget_pairs(distinct);
		if (!distinct->reads_file)
			return false;
	}
	*found = sift_pairs(distinct, pairs.vectors, pairs.count);
	return true;
}

void
distinct_reset(DistinctValues *distinct)
{
	forget_pairs(distinct);
	row_spill_reset(distinct->spill);
	distinct->reads_file = false;
}

Size
distinct_bytes(const DistinctValues *distinct)
{
	return distinct->table_context->mem_allocated;
}

int64
distinct_spilled_rows(const DistinctValues *distinct)
{
	return distinct->spilled_rows;
}
