/*
 * join_table.c
 *	  The inner rows of a hash join, kept so that a batch of outer rows can find theirs.
 *
 * A value that is passed by reference is kept once, and rows have its code, or if all are
 * numerics of one scale, its digits.  Rows of one key come latest first, as they do from the
 * server's own table.
 */
#include "postgres.h"

#include "executor/executor.h"

#include "calc/decimal.h"
#include "plan_nodes/batch/coder.h"
#include "plan_nodes/batch/join_table.h"
#include "plan_nodes/batch/key_table.h"

/* A lone key whose words span no more than this for each row is looked up in an array. */
#define SPAN_PER_ROW 8

typedef struct InnerColumn
{
	Datum *values;
	bool *nulls;
	bool has_nulls;

	Oid type;
	Coder *coder; /* if it is passed by reference */

	bool is_scaled;
	int scale;
	int64 least;
	int64 greatest;
} InnerColumn;

struct JoinTable
{
	MemoryContext context;
	int nkeys;
	KeyTable *keys; /* an entry's room has its first row */

	/* If not NULL, the first row of each word from the least on, and then NO_INNER_ROW. */
	int *first_rows;
	int64 least_key;
	uint64 nwords;

	int last_row;
	int room; /* for so many rows */
	int *next_rows;
	bool has_repeats;
	int ncolumns;
	InnerColumn columns[FLEXIBLE_ARRAY_MEMBER];
};

static TupleDesc
describe_columns(TupleDesc row, const AttrNumber *columns, int count)
{
	TupleDesc chosen = CreateTemplateTupleDesc(count);

	for (int i = 0; i < count; i++)
		TupleDescCopyEntry(chosen, (AttrNumber) (i + 1), row, columns[i]);
	return chosen;
}

static JoinTable *
create_table(TupleDesc row, int nkeys, int ncolumns, const AttrNumber *columns)
{
	JoinTable *table = palloc0(sizeof(JoinTable) + sizeof(InnerColumn) * (ncolumns - nkeys));

	table->context = CurrentMemoryContext;
	table->nkeys = nkeys;
	table->keys =
		key_table_create(describe_columns(row, columns, nkeys), nkeys, sizeof(int), table->context);
	table->room = BATCH_ROWS + 1;
	table->next_rows = palloc0(sizeof(int) * table->room);
	table->ncolumns = ncolumns - nkeys;
	for (int n = 0; n < table->ncolumns; n++)
	{
		InnerColumn *column = &table->columns[n];
		const FormData_pg_attribute *own = TupleDescAttr(row, columns[nkeys + n] - 1);

		column->values = palloc0(sizeof(Datum) * table->room);
		column->nulls = palloc0(sizeof(bool) * table->room);
		column->nulls[NO_INNER_ROW] = true;
		column->type = own->atttypid;
		if (!own->attbyval)
			column->coder = coder_create(own->atttypid, table->context);
	}
	return table;
}

/* For another batch.  False if that would pass the limit. */
static bool
make_room(JoinTable *table, Size limit)
{
	Size row_bytes = sizeof(int) + table->ncolumns * (sizeof(Datum) + sizeof(bool));

	if (table->last_row + (int) BATCH_ROWS < table->room)
		return true;
	if (table->context->mem_allocated + table->room * row_bytes > limit ||
		!AllocSizeIsValid(2 * sizeof(Datum) * table->room))
		return false;
	table->room *= 2;
	table->next_rows = repalloc(table->next_rows, sizeof(int) * table->room);
	for (InnerColumn *column = table->columns; column < table->columns + table->ncolumns; column++)
	{
		column->values = repalloc(column->values, sizeof(Datum) * table->room);
		column->nulls = repalloc(column->nulls, sizeof(bool) * table->room);
	}
	return true;
}

/* Keeps those rows of the vector.  False if memory is full. */
static bool
add_values(InnerColumn *column, int first, const Vector *vector, const int *rows, int count,
		   Size limit)
{
	Datum present[BATCH_ROWS];
	Datum codes[BATCH_ROWS];
	int npresent = 0;

	for (int i = 0; i < count; i++)
	{
		bool isnull = vector->nulls[rows[i]];

		column->has_nulls |= column->nulls[first + i] = isnull;
		column->values[first + i] = present[npresent] = isnull ? 0 : vector->values[rows[i]];
		npresent += !isnull;
	}
	if (column->coder == NULL)
		return true;
	if (!coder_encode(column->coder, present, npresent, limit, codes))
		return false;
	for (int i = 0, n = 0; i < count; i++)
		if (!column->nulls[first + i])
			column->values[first + i] = codes[n++];
	return true;
}

/* False if memory is full. */
static bool
add_rows(JoinTable *table, Vector **vectors, int count, Size limit)
{
	char *rooms[BATCH_ROWS];
	int rows[BATCH_ROWS];
	int first = table->last_row + 1;

	if (!make_room(table, limit) || key_table_find(table->keys, vectors, count, limit, rooms) > 0)
		return false;
	for (int i = 0; i < count; i++)
	{
		bool has_null_key = false;

		for (int n = 0; n < table->nkeys; n++)
			has_null_key |= vectors[n]->nulls[i];
		if (has_null_key)
			continue;
		rows[++table->last_row - first] = i;
		table->next_rows[table->last_row] = *(int *) rooms[i];
		table->has_repeats |= *(int *) rooms[i] != NO_INNER_ROW;
		*(int *) rooms[i] = table->last_row;
	}
	for (int n = 0; n < table->ncolumns; n++)
		if (!add_values(&table->columns[n], first, vectors[table->nkeys + n], rows,
						table->last_row + 1 - first, limit))
			return false;
	return true;
}

static void
try_digits(const JoinTable *table, InnerColumn *column)
{
	const VectorDictionary *numerics = coder_dictionary(column->coder);
	int64 *digits = MemoryContextAllocHuge(table->context, sizeof(int64) * numerics->count);

	column->is_scaled =
		numerics->count > 0 && !has_toasted_value(numerics->values, NULL, numerics->count, -1);
	column->least = PG_INT64_MAX;
	column->greatest = PG_INT64_MIN;
	for (int code = 0, scale; column->is_scaled && code < numerics->count; code++)
	{
		column->is_scaled =
			decimal_from_numeric((struct varlena *) DatumGetPointer(numerics->values[code]),
								 &digits[code], &scale) &&
			(code == 0 || scale == column->scale);
		if (!column->is_scaled)
			break;
		column->scale = scale;
		column->least = Min(column->least, digits[code]);
		column->greatest = Max(column->greatest, digits[code]);
	}
	for (int row = 1; column->is_scaled && row <= table->last_row; row++)
		column->values[row] = Int64GetDatum(digits[column->values[row]]);
	pfree(digits);
}

/* False for a NULL. */
static bool
read_lone_key(const JoinTable *table, int64 entry, int64 *word)
{
	Datum key;
	bool isnull;

	key_table_read_keys(table->keys, key_table_room(table->keys, entry), &key, &isnull);
	*word = DatumGetInt64(key);
	return !isnull;
}

static void
try_array(JoinTable *table, Size limit)
{
	int64 least = PG_INT64_MAX;
	int64 greatest = PG_INT64_MIN;
	uint64 span;
	int64 word;

	for (int64 entry = 0; entry < key_table_count(table->keys); entry++)
		if (read_lone_key(table, entry, &word))
		{
			least = Min(least, word);
			greatest = Max(greatest, word);
		}
	span = (uint64) greatest - (uint64) least;
	if (span >= (uint64) SPAN_PER_ROW * table->last_row ||
		table->context->mem_allocated + sizeof(int) * span > limit)
		return;
	table->least_key = least;
	table->nwords = span + 1;
	table->first_rows = MemoryContextAllocExtended(
		table->context, sizeof(int) * (table->nwords + 1), MCXT_ALLOC_HUGE | MCXT_ALLOC_ZERO);
	for (int64 entry = 0; entry < key_table_count(table->keys); entry++)
		if (read_lone_key(table, entry, &word))
			table->first_rows[word - least] = *(int *) key_table_room(table->keys, entry);
}

static bool
read_rows(JoinTable *table, PlanState *inner, RowCopier *copier, Size limit)
{
	TupleTableSlot *slot;

	do
	{
		row_copier_restart(copier);
		do
			slot = ExecProcNode(inner);
		while (!TupIsNull(slot) && row_copier_add(copier, slot));
		row_copier_finish(copier);
		if (!add_rows(table, copier->vectors, copier->count, limit))
			return false;
	} while (!TupIsNull(slot));
	return true;
}

JoinTable *
join_table_build(PlanState *inner, int nkeys, int ncolumns, const AttrNumber *columns, Size limit)
{
	MemoryContext context = key_table_context("combine_calc join", limit);
	MemoryContext caller = MemoryContextSwitchTo(context);
	JoinTable *table = create_table(ExecGetResultType(inner), nkeys, ncolumns, columns);
	Vector **vectors = palloc(sizeof(Vector *) * ncolumns);
	RowCopier copier = row_copier(ExecGetResultType(inner), ncolumns, columns, vectors);

	for (int n = 0; n < ncolumns; n++)
		vectors[n] = vector_create(CurrentMemoryContext);

	/* The node may keep what it makes in the current context. */
	MemoryContextSwitchTo(caller);
	if (!read_rows(table, inner, &copier, limit))
	{
		MemoryContextDelete(context);
		return NULL;
	}
	MemoryContextDelete(copier.context);
	for (InnerColumn *column = table->columns; column < table->columns + table->ncolumns; column++)
		if (column->type == NUMERICOID)
			try_digits(table, column);
	if (nkeys == 1 && TupleDescAttr(ExecGetResultType(inner), columns[0] - 1)->attbyval)
		try_array(table, limit);
	return table;
}

int
join_table_rows(const JoinTable *table)
{
	return table->last_row;
}

bool
join_table_is_unique(const JoinTable *table)
{
	return !table->has_repeats;
}

static void
probe_array(const JoinTable *table, const Vector *key, int count, int *restrict matches)
{
	const int *first_rows = table->first_rows;
	uint64 least = (uint64) table->least_key;
	uint64 nwords = table->nwords;

	for (int i = 0; i < count; i++)
		matches[i] = first_rows[Min(key->values[i] - least, nwords)];
	for (int i = 0; key->has_nulls && i < count; i++)
		matches[i] = key->nulls[i] ? NO_INNER_ROW : matches[i];
}

void
join_table_probe(JoinTable *table, Vector **keys, int count, int *matches)
{
	char *rooms[BATCH_ROWS];

	if (table->first_rows != NULL)
	{
		probe_array(table, keys[0], count, matches);
		return;
	}
	key_table_find(table->keys, keys, count, 0, rooms);
	for (int i = 0; i < count; i++)
		matches[i] = rooms[i] != NULL ? *(int *) rooms[i] : NO_INNER_ROW;
}

int
join_table_next_match(const JoinTable *table, int row)
{
	return table->next_rows[row];
}

void
join_table_read(const JoinTable *table, int number, const int *rows, int count, Vector *vector)
{
	const InnerColumn *column = &table->columns[number];
	const Datum *values = column->values;
	bool has_nulls = column->has_nulls;

	vector_restart(vector);
	for (int i = 0; i < count; i++)
	{
		vector->values[i] = values[rows[i]];
		has_nulls |= rows[i] == NO_INNER_ROW;
	}
	vector->has_nulls = has_nulls;
	for (int i = 0; has_nulls && i < count; i++)
		vector->nulls[i] = column->nulls[rows[i]];
	if (column->is_scaled)
	{
		vector->form = VECTOR_SCALED;
		vector->scale = column->scale;
		vector_set_bounds(vector, column->least, column->greatest);
	}
	else if (column->coder != NULL && coder_dictionary(column->coder)->count > 0)
	{
		vector->form = VECTOR_CODED;
		vector->dictionary = coder_dictionary(column->coder);
	}
}
