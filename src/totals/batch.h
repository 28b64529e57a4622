/*
 * batch.h
 *	  A statement's changes, combined in memory on their way to the log.
 */
#ifndef COMBINE_CALC_TOTALS_BATCH_H
#define COMBINE_CALC_TOTALS_BATCH_H

#include "executor/tuptable.h"

#include "totals/totals.h"

typedef struct Batch Batch;

/* It is a child of the transaction's memory. */
extern Batch *batch_create(const Totals *totals);
extern void batch_free(Batch *batch);

extern const Totals *batch_totals(const Batch *batch);
extern bool batch_is_full(const Batch *batch);

/*
 * A row that a group gained.  `args` has the arguments of each state in turn,
 * and one even for count(*).  A state skips the row if its first is NULL.
 */
extern void batch_add(Batch *batch, Oid leaf, TupleTableSlot *keys, const TupleTableSlot *args);

/* A group that lost a row. */
extern void batch_mark_dirty(Batch *batch, Oid leaf, TupleTableSlot *keys);

/* Appends one row for each group to the log, or to the dirty groups. */
extern void batch_write(const Batch *batch);

#endif /* COMBINE_CALC_TOTALS_BATCH_H */
