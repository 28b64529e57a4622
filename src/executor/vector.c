/*
 * vector.c
 *	  Filling vectors from rows that come one at a time.
 */
#include "postgres.h"

#include "utils/datum.h"
#include "utils/memutils.h"

#include "executor/vector.h"

RowCopier
row_copier(int ncolumns, const AttrNumber *columns, Vector **vectors)
{
	return (RowCopier){
		ncolumns, columns, vectors,
		AllocSetContextCreate(CurrentMemoryContext, "combine_calc rows", ALLOCSET_DEFAULT_SIZES)};
}

void
row_copier_restart(RowCopier *copier)
{
	MemoryContextReset(copier->context);
	copier->count = 0;
	copier->bytes = 0;
	for (int i = 0; i < copier->ncolumns; i++)
		vector_clear_nulls(copier->vectors[i]);
}

static Datum
copy_value(RowCopier *copier, Datum value, int16 length)
{
	MemoryContext caller = MemoryContextSwitchTo(copier->context);

	value = datumCopy(value, false, length);
	MemoryContextSwitchTo(caller);
	copier->bytes +=
		length == -1 ? VARSIZE_ANY(DatumGetPointer(value)) : datumGetSize(value, false, length);
	return value;
}

bool
row_copier_add(RowCopier *copier, TupleTableSlot *row)
{
	for (int i = copier->ncolumns - 1; i >= 0; i--)
	{
		const FormData_pg_attribute *column =
			TupleDescAttr(row->tts_tupleDescriptor, copier->columns[i] - 1);
		bool isnull;
		Datum value = slot_getattr(row, copier->columns[i], &isnull);

		vector_set(copier->vectors[i], copier->count,
				   isnull || column->attbyval ? value : copy_value(copier, value, column->attlen),
				   isnull);
	}
	return ++copier->count < (int) BATCH_ROWS && copier->bytes < BATCH_BYTES;
}
