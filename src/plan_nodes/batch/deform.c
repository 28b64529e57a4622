/*
 * deform.c
 *	  Reading some columns of many heap tuples at once.
 *
 * It goes column by column, so that each loop has one kind of step and no branch for a NULL.  A
 * column that follows only ones of fixed width, none of them NULL in any of the tuples, is at the
 * same place in each.  From there on, we keep a place in each tuple.
 */
#include "postgres.h"

#include "access/tupmacs.h"

#include "compat.h"
#include "plan_nodes/batch/deform.h"

typedef struct DeformedColumn
{
	int16 length;
	bool by_value;
	uint8 alignment; /* in bytes, less one */
	int offset; /* in a plain tuple, of the end of the column before; for the first nfixed + 1 */
	Vector *vector; /* NULL if it is not wanted */
} DeformedColumn;

struct Deformer
{
	TupleDesc table;
	int ncolumns; /* up to the last that is wanted */
	int nfixed;	  /* those at the start that have a fixed width */
	int nwanted;
	Vector **vectors;
	DeformedColumn columns[FLEXIBLE_ARRAY_MEMBER];
};

Deformer *
deformer_create(TupleDesc table, int nwanted, const AttrNumber *wanted, Vector **vectors)
{
	Deformer *deformer = palloc0(sizeof(Deformer) + sizeof(DeformedColumn) * (table->natts + 1));

	*deformer = (Deformer){table, .nwanted = nwanted, .vectors = vectors};
	for (int i = 0; i < nwanted; i++)
	{
		deformer->columns[wanted[i] - 1].vector = vectors[i];
		deformer->ncolumns = Max(deformer->ncolumns, wanted[i]);
	}
	for (int i = 0; i < deformer->ncolumns; i++)
	{
		const FormData_pg_attribute *attribute = TupleDescAttr(table, i);
		DeformedColumn *column = &deformer->columns[i];

		column->length = attribute->attlen;
		column->by_value = attribute->attbyval;
		column->alignment = att_align_nominal(1, attribute->attalign) - 1;
		if (deformer->nfixed == i && column->length > 0)
			deformer->columns[++deformer->nfixed].offset =
				((column->offset + column->alignment) & ~column->alignment) + column->length;
	}
	return deformer;
}

static pg_attribute_always_inline void
read_fixed(Vector *vector, char *const *places, int count, int offset, bool by_value, int length)
{
#pragma GCC unroll 4
	for (int i = 0; i < count; i++)
		vector->values[i] = fetch_att(places[i] + offset, by_value, length);
}

static void
read_fixed_column(const DeformedColumn *column, char *const *places, int header_size, int count)
{
	int offset = header_size + ((column->offset + column->alignment) & ~column->alignment);

	if (!column->by_value)
		read_fixed(column->vector, places, count, offset, false, 0);
	else if (column->length == sizeof(int64))
		read_fixed(column->vector, places, count, offset, true, sizeof(int64));
	else if (column->length == sizeof(int32))
		read_fixed(column->vector, places, count, offset, true, sizeof(int32));
	else
		read_fixed(column->vector, places, count, offset, true, column->length);
}

/* A varlena with a short header is not aligned, and the padding before any other is 0. */
static pg_attribute_always_inline char *
align(char *place, const DeformedColumn *column, bool is_varlena)
{
	if (is_varlena && likely(*place != 0))
		return place;
	return (char *) (((uintptr_t) place + column->alignment) & ~(uintptr_t) column->alignment);
}

/* Where each tuple has got to, and which of the columns of one byte of its bitmap it has. */
typedef struct TupleWalk
{
	int count;
	char *places[BATCH_ROWS];
	bits8 present[BATCH_ROWS];
	bits8 present_in_all;
	bool lacks_columns;
} TupleWalk;

/* `bit` is 0 if all tuples have the column.  A stand-in is read in place of a NULL. */
static pg_attribute_always_inline void
step_over(const DeformedColumn *column, TupleWalk *restrict walk, bits8 bit, bool is_wanted,
		  bool by_value, int length)
{
	static const union
	{
		char bytes[sizeof(Datum)];
		Datum aligned;
	} stand_in = {{(char) 0x83}}; /* a short header in either byte order */
	DeformedColumn kind = *column;

	for (int i = 0, count = walk->count; i < count; i++)
	{
		uintptr_t has = bit == 0 ? UINTPTR_MAX : -(uintptr_t) ((walk->present[i] & bit) != 0);
		uintptr_t start = (uintptr_t) walk->places[i];
		char *place = align((char *) ((start & has) | ((uintptr_t) stand_in.bytes & ~has)), &kind,
							length < 0);
		uintptr_t end = (uintptr_t) place + (length < 0 ? VARSIZE_ANY(place) : (Size) length);

		walk->places[i] = (char *) (start + ((end - start) & has));
		if (is_wanted)
			kind.vector->values[i] = fetch_att(place, by_value, length) & has;
		if (is_wanted && bit != 0)
			kind.vector->nulls[i] = has == 0;
	}
	if (is_wanted && bit != 0)
		kind.vector->has_nulls = true;
}

static pg_attribute_always_inline void
step_over_column(const DeformedColumn *column, TupleWalk *walk, bits8 bit)
{
	if (column->vector == NULL && column->length < 0)
		step_over(column, walk, bit, false, false, -1);
	else if (column->vector == NULL)
		step_over(column, walk, bit, false, false, Max(column->length, 0));
	else if (column->length < 0)
		step_over(column, walk, bit, true, false, -1);
	else if (column->by_value && column->length == sizeof(int64))
		step_over(column, walk, bit, true, true, sizeof(int64));
	else if (column->by_value && column->length == sizeof(int32))
		step_over(column, walk, bit, true, true, sizeof(int32));
	else
		step_over(column, walk, bit, true, column->by_value, column->length);
}

/*
 * For the columns from `first`, which is a multiple of 8.  One that a tuple lacks counts as
 * NULL.
 */
static void
read_bitmaps(const Deformer *deformer, TupleWalk *restrict walk, HeapTupleHeader const *headers,
			 int first)
{
	int needed = Min(deformer->ncolumns, first + BITS_PER_BYTE);
	bits8 in_all = 0xFF;

	for (int i = 0, count = walk->count; i < count; i++)
	{
		int natts = HeapTupleHeaderGetNatts(headers[i]);
		bool has_byte = (headers[i]->t_infomask & HEAP_HASNULL) != 0 && natts > first;

		/* A header is padded, so it always has room for a first byte. */
		bits8 present = headers[i]->t_bits[first / BITS_PER_BYTE * has_byte] | (has_byte - 1);

		if (unlikely(natts < needed))
		{
			present &= (1 << Max(natts - first, 0)) - 1;
			walk->lacks_columns = true;
		}
		in_all &= walk->present[i] = present;
	}
	walk->present_in_all = in_all;
}

/* Of columns that were added after a tuple was written. */
static pg_noinline void
read_missing(const Deformer *deformer, HeapTupleHeader const *headers, int count)
{
	for (int row = 0; row < count; row++)
		for (int i = HeapTupleHeaderGetNatts(headers[row]); i < deformer->ncolumns; i++)
		{
			bool isnull;
			Datum value;

			if (deformer->columns[i].vector == NULL)
				continue;
			value = getmissingattr(deformer->table, i + 1, &isnull);
			vector_set(deformer->columns[i].vector, row, value, isnull);
		}
}

/* Its bit, or 0 if all tuples have it.  Columns must be asked for in order. */
static inline bits8
bit_of_column(const Deformer *deformer, TupleWalk *walk, HeapTupleHeader const *headers, int number)
{
	if (number % BITS_PER_BYTE == 0)
		read_bitmaps(deformer, walk, headers, number);
	return (bits8) (1 << number % BITS_PER_BYTE) & ~walk->present_in_all;
}

void
deform(const Deformer *deformer, HeapTupleHeader const *headers, int count, bool are_plain)
{
	TupleWalk walk;
	bool is_walking = false;

	for (int i = 0; i < deformer->nwanted; i++)
		vector_clear_nulls(deformer->vectors[i]);
	walk.count = count;
	walk.lacks_columns = false;
	for (int i = 0; !are_plain && i < count; i++)
		walk.places[i] = (char *) headers[i] + headers[i]->t_hoff;
	for (int number = 0; number < deformer->ncolumns; number++)
	{
		const DeformedColumn *column = &deformer->columns[number];
		bits8 bit = are_plain ? 0 : bit_of_column(deformer, &walk, headers, number);
		char *const *starts = are_plain ? (char *const *) headers : walk.places;
		int header_size = are_plain ? PLAIN_HEADER_SIZE : 0;

		if (!is_walking && bit == 0 && number < deformer->nfixed)
		{
			if (column->vector != NULL)
				read_fixed_column(column, starts, header_size, count);
			continue;
		}
		for (int i = 0; !is_walking && i < count; i++)
			walk.places[i] = starts[i] + header_size + column->offset;
		is_walking = true;
		if (bit == 0)
			step_over_column(column, &walk, 0);
		else
			step_over_column(column, &walk, bit);
	}
	if (unlikely(walk.lacks_columns))
		read_missing(deformer, headers, count);
}
