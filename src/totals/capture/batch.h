/*
 * batch.h
 *	  Changes that this transaction has made to a source, and has yet to log.
 */
#ifndef COMBINE_CALC_CAPTURE_BATCH_H
#define COMBINE_CALC_CAPTURE_BATCH_H

#include "rollup/group_table.h"
#include "totals/totals.h"

/* For the changes of this command.  Frozen rows go in under NO_LEAF. */
extern GroupTable *batch_groups(Totals *totals, CommandId command);

/* Logs the batches of this subtransaction, from this command on. */
extern void batches_write(CommandId from);

/*
 * Might a snapshot see rows of the leaf whose changes are yet to be logged?  Write
 * batches first.
 */
extern bool leaf_is_being_written(const Totals *base, Oid leaf);

/* For totals that a writer cannot log to.  False if they prove not to be damaged after all. */
extern bool write_unlogged(Oid view);

#endif /* COMBINE_CALC_CAPTURE_BATCH_H */
