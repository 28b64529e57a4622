/*
 * partial_sort.h
 *	  Puts partials in the order of their keys, within work_mem.
 *
 * It is a heap until it spills, so the first few of many cost little, and more
 * can be added after some were taken.
 */
#ifndef COMBINE_CALC_PARTIAL_SORT_H
#define COMBINE_CALC_PARTIAL_SORT_H

#include "rollup/total.h"

typedef struct PartialSort PartialSort;

/* It lives in the current memory context, and is reset to close its files. */
extern PartialSort *partial_sort_create(const Rollup *rollup, KeyOrder order);
extern void partial_sort_reset(PartialSort *sort);

/* For a Sink.  Once it has spilled, all must be added before the next is looked at. */
extern void partial_sort_add(const Partial *partial, void *sort);
extern bool partial_sort_has_spilled(const PartialSort *sort);

/* NULL at the end.  What is taken is good until the next is taken, or one is added. */
extern const Partial *partial_sort_peek(PartialSort *sort);
extern const Partial *partial_sort_take(PartialSort *sort);

/* The same, but NULL unless it is of this group. */
extern const Partial *partial_sort_take_of(PartialSort *sort, Columns keys);

#endif /* COMBINE_CALC_PARTIAL_SORT_H */
