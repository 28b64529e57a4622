/*
 * sorter.h
 *	  A tuplesort of rows by three of their columns, ascending with NULLs last.
 */
#ifndef COMBINE_CALC_SORTER_H
#define COMBINE_CALC_SORTER_H

#include "utils/tuplesort.h"

#include "stream/inserter.h"

#define SORT_KEYS 3

typedef struct Sorter
{
	TupleDesc columns;
	Tuplesortstate *sort;
	TupleTableSlot *in;
	TupleTableSlot *out;
	bool is_sorted;
} Sorter;

/* Keys are column numbers from 0.  The collation is for those of type text. */
extern void sorter_begin(Sorter *sorter, const Oid *types, const int *keys, Oid collation,
						 int kilobytes);
extern void sorter_add(Sorter *sorter, const NullableDatum *row);

/* A row is good until the next call.  After the last, it ends the sort and returns NULL. */
extern TupleTableSlot *sorter_next(Sorter *sorter);

#endif /* COMBINE_CALC_SORTER_H */
