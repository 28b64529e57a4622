/*
 * row_spill.c
 *	  Rows whose groups did not fit in memory, kept in files by their hash.
 *
 * Until one has a NULL, rows whose values are all passed by value are bare: just those words.  So
 * a file starts with blocks of bare rows, and goes on with blocks of packed ones.
 */
#include "postgres.h"

#include "common/hashfn.h"
#include "utils/memutils.h"

#include "plan_nodes/agg/row_spill.h"
#include "plan_nodes/sort/row_block.h"

#define MIN_FILES 2
#define MAX_FILES 128

/* A file that is being written takes a block and the server's buffer. */
#define BLOCK_BYTES (BLCKSZ / 8)
#define BLOCK_ROOM (BLOCK_BYTES - offsetof(RowBlock, rows))
#define FILE_BYTES (BLCKSZ + 2 * BLOCK_BYTES)

typedef struct SpillFile
{
	RowFile file;
	RowBlock *block; /* the rows that are yet to be written */
	int64 rows;
	int64 bare_end; /* of the blocks of bare rows */
	int64 place;	/* of the next block to read */
} SpillFile;

struct RowSpill
{
	MemoryContext context;
	RowForm form;
	Datum *values;
	bool *nulls;
	Vector **vectors;
	Size memory;
	MemoryContext batch_memory;
	bool is_bare;
	int nfiles;
	SpillFile *writing[MAX_FILES];
	SpillFile *reading;
	List *waiting;
	uint32 round; /* so that each sorts the rows in another way */
};

/* Each takes time to make, so the rows of a small file are shared among few. */
static int
count_files(const RowSpill *spill)
{
	Size count = Min(spill->memory / FILE_BYTES, MAX_FILES);

	if (spill->reading != NULL)
		count = Min(count, (Size) spill->reading->file.end / spill->memory);
	return (int) Max(count, MIN_FILES);
}

RowSpill *
row_spill_create(TupleDesc columns, Size memory)
{
	RowSpill *spill = palloc(sizeof(RowSpill));

	*spill = (RowSpill){CurrentMemoryContext,
						row_form(columns),
						palloc(sizeof(Datum) * columns->natts),
						palloc(sizeof(bool) * columns->natts),
						palloc(sizeof(Vector *) * columns->natts),
						memory,
						AllocSetContextCreate(CurrentMemoryContext, "combine_calc spilled rows",
											  ALLOCSET_DEFAULT_SIZES)};
	spill->is_bare = spill->form.nreferences == 0;
	spill->nfiles = count_files(spill);
	for (int i = 0; i < columns->natts; i++)
		spill->vectors[i] = vector_create(CurrentMemoryContext);
	return spill;
}

static void
close_file(SpillFile *file)
{
	if (file == NULL)
		return;
	row_file_close(&file->file);
	if (file->block != NULL)
		pfree(file->block);
	pfree(file);
}

void
row_spill_reset(RowSpill *spill)
{
	for (int i = 0; i < spill->nfiles; i++)
	{
		close_file(spill->writing[i]);
		spill->writing[i] = NULL;
	}
	while (row_spill_next_file(spill))
		;
}

static void
write_block(const RowSpill *spill, SpillFile *file)
{
	row_file_write(&file->file, file->block);
	file->block->used = 0;
	if (spill->is_bare)
		file->bare_end = file->file.end;
}

static pg_noinline SpillFile *
make_room(const RowSpill *spill, SpillFile *file, Size size)
{
	if (file == NULL)
	{
		file = MemoryContextAllocZero(spill->context, sizeof(SpillFile));
		file->file.context = spill->context;
	}
	else
		write_block(spill, file);

	/* One that was made for a large row would hold more small ones than a batch does. */
	if (file->block != NULL && file->block->room > BLOCK_ROOM)
	{
		pfree(file->block);
		file->block = NULL;
	}
	file->block = row_block_renew(file->block, Max(size, BLOCK_ROOM), spill->context);
	return file;
}

static inline SpillFile *
file_with_room(RowSpill *spill, uint32 hash, Size size)
{
	SpillFile **file =
		&spill->writing[(uint64) murmurhash32(hash + spill->round) * spill->nfiles >> 32];

	if (unlikely(*file == NULL || !row_block_fits((*file)->block, size)))
		*file = make_room(spill, *file, size);
	(*file)->rows++;
	return *file;
}

static void
put_bare_rows(RowSpill *spill, Vector **vectors, const uint32 *hashes, const int *rows, int count)
{
	int ncolumns = spill->form.ncolumns;
	Size size = sizeof(Datum) * ncolumns;

	for (const int *row = rows; row < rows + count; row++)
	{
		Datum *words =
			(Datum *) row_block_add(file_with_room(spill, hashes[*row], size)->block, size);

		for (int i = 0; i < ncolumns; i++)
			words[i] = vectors[i]->values[*row];
	}
}

static void
put_packed_rows(RowSpill *spill, Vector **vectors, const uint32 *hashes, const int *rows, int count)
{
	const RowForm form = spill->form;
	PackedRow *packed;

	for (const int *row = rows; row < rows + count; row++)
	{
		Size size = form.fixed_size;

		for (int i = 0; form.nreferences > 0 && i < form.ncolumns; i++)
		{
			spill->values[i] = vectors[i]->values[*row];
			spill->nulls[i] = vectors[i]->nulls[*row];
		}
		if (form.nreferences > 0)
			size += size_of_references(&spill->form, spill->values, spill->nulls);
		packed = row_block_add(file_with_room(spill, hashes[*row], size)->block, size);
		packed->size = (uint32) size;
		for (int i = 0; i < form.ncolumns; i++)
		{
			packed_values(&form, packed)[i] = vectors[i]->values[*row];
			packed->nulls[i] = vectors[i]->nulls[*row];
		}
		if (form.nreferences > 0)
			pack_references(&spill->form, packed);
	}
}

void
row_spill_put(RowSpill *spill, Vector **vectors, const uint32 *hashes, const int *rows, int count)
{
	bool has_nulls = false;

	for (int i = 0; i < spill->form.ncolumns; i++)
	{
		Assert(vectors[i]->form == VECTOR_PLAIN);
		has_nulls |= vectors[i]->has_nulls;
	}
	for (int i = 0; unlikely(spill->is_bare && has_nulls) && i < spill->nfiles; i++)
		if (spill->writing[i] != NULL)
			write_block(spill, spill->writing[i]);
	spill->is_bare &= !has_nulls;
	(spill->is_bare ? put_bare_rows : put_packed_rows)(spill, vectors, hashes, rows, count);
}

int64
row_spill_rows_in_file(const RowSpill *spill)
{
	return spill->reading != NULL ? spill->reading->rows : 0;
}

bool
row_spill_next_file(RowSpill *spill)
{
	MemoryContext caller = MemoryContextSwitchTo(spill->context);

	close_file(spill->reading);
	for (int i = 0; i < spill->nfiles; i++)
	{
		SpillFile *file = spill->writing[i];

		if (file == NULL)
			continue;
		write_block(spill, file);
		pfree(file->block);
		file->block = NULL;
		spill->waiting = lappend(spill->waiting, file);
		spill->writing[i] = NULL;
	}
	spill->reading = spill->waiting != NIL ? llast(spill->waiting) : NULL;
	spill->waiting = list_delete_last(spill->waiting);
	spill->round++;
	spill->nfiles = count_files(spill);
	MemoryContextSwitchTo(caller);
	return spill->reading != NULL;
}

/* Both return how many rows the vectors then have. */
static int
unpack_bare_block(const RowSpill *spill, const RowBlock *block, int count)
{
	int ncolumns = spill->form.ncolumns;
	int nrows = (int) (block->used / sizeof(Datum) / ncolumns);
	const Datum *words = (const Datum *) block->rows;

	Assert(count + nrows <= (int) BATCH_ROWS);
	for (int i = 0; i < ncolumns; i++)
		for (int row = 0; row < nrows; row++)
			spill->vectors[i]->values[count + row] = words[row * ncolumns + i];
	return count + nrows;
}

static int
unpack_block(RowSpill *spill, RowBlock *block, int count)
{
	for (const PackedRow *row; (row = row_block_peek(block)) != NULL; count++)
	{
		Assert(count < (int) BATCH_ROWS);
		block->taken += row->size;
		unpack_row(&spill->form, row, spill->values, spill->nulls);
		for (int i = 0; i < spill->form.ncolumns; i++)
			vector_set(spill->vectors[i], count, spill->values[i], spill->nulls[i]);
	}
	return count;
}

RowBatch
row_spill_read(RowSpill *spill)
{
	SpillFile *file = spill->reading;
	RowFile source = {spill->batch_memory, file->file.file, file->file.end};
	int most_in_block = (int) (BLOCK_ROOM / sizeof(Datum) / spill->form.ncolumns);
	int64 end = Min(file->place + BATCH_BYTES, source.end);
	int count = 0;

	MemoryContextReset(spill->batch_memory);
	for (int i = 0; i < spill->form.ncolumns; i++)
		vector_clear_nulls(spill->vectors[i]);
	while (file->place < end && count + Max(most_in_block, 1) <= (int) BATCH_ROWS)
	{
		bool is_bare = file->place < file->bare_end;
		RowBlock *block = row_file_read(&source, &file->place, NULL);

		count =
			is_bare ? unpack_bare_block(spill, block, count) : unpack_block(spill, block, count);
	}
	return batch_of(count, spill->vectors);
}
