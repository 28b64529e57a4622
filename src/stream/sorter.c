/*
 * sorter.c
 *	  A tuplesort of rows by three of their columns.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "utils/typcache.h"

#include "stream/sorter.h"

void
sorter_begin(Sorter *sorter, const Oid *types, const int *keys, Oid collation, int kilobytes)
{
	AttrNumber numbers[SORT_KEYS];
	Oid operators[SORT_KEYS];
	Oid collations[SORT_KEYS];
	bool nulls_first[SORT_KEYS] = {false};

	for (int i = 0; i < SORT_KEYS; i++)
	{
		numbers[i] = keys[i] + 1;
		operators[i] = lookup_type_cache(types[keys[i]], TYPECACHE_LT_OPR)->lt_opr;
		collations[i] = types[keys[i]] == TEXTOID ? collation : InvalidOid;
	}
	sorter->columns = describe_columns(types);
	sorter->sort = tuplesort_begin_heap(sorter->columns, SORT_KEYS, numbers, operators, collations,
										nulls_first, kilobytes, NULL, TUPLESORT_NONE);
	sorter->in = MakeSingleTupleTableSlot(sorter->columns, &TTSOpsVirtual);
	sorter->out = MakeSingleTupleTableSlot(sorter->columns, &TTSOpsMinimalTuple);
	sorter->is_sorted = false;
}

void
sorter_add(Sorter *sorter, const NullableDatum *row)
{
	TupleTableSlot *slot = ExecClearTuple(sorter->in);

	for (int i = 0; i < sorter->columns->natts; i++)
	{
		slot->tts_values[i] = row[i].value;
		slot->tts_isnull[i] = row[i].isnull;
	}
	tuplesort_puttupleslot(sorter->sort, ExecStoreVirtualTuple(slot));
}

TupleTableSlot *
sorter_next(Sorter *sorter)
{
	if (!sorter->is_sorted)
		tuplesort_performsort(sorter->sort);
	sorter->is_sorted = true;

	CHECK_FOR_INTERRUPTS();
	if (!tuplesort_gettupleslot(sorter->sort, true, false, sorter->out, NULL))
	{
		tuplesort_end(sorter->sort);
		return NULL;
	}
	slot_getallattrs(sorter->out);
	return sorter->out;
}
