/*
 * pending.h
 *	  Changes that this transaction has made to a source, and has yet to log.
 */
#ifndef COMBINE_CALC_PENDING_H
#define COMBINE_CALC_PENDING_H

#include "totals/batch.h"

/* The server has queued the trigger for one more row. */
extern void pending_row_queued(Oid view);

/* The batch to put a row in, and then the call that counts it out. */
extern Batch *pending_batch(const Totals *totals);
extern void pending_rows_done(Oid view, int count);

/* True only in the middle of a statement that writes to the source. */
extern bool pending_exists(Oid view);

#endif /* COMBINE_CALC_PENDING_H */
