/*
 * join_reader.h
 *	  Doing the work of a Hash Join node, a batch of its outer rows at a time.
 */
#ifndef COMBINE_CALC_JOIN_READER_H
#define COMBINE_CALC_JOIN_READER_H

#include "plan_nodes/batch/program.h"

typedef struct JoinReader JoinReader;

/* As far as a finished plan tells. */
extern bool join_can_be_batched(const Plan *node);

/*
 * Reads the inner rows, if the node is a join that we can do and they fit in memory.  The node
 * itself must then never be run.  Otherwise NULL, and it is as it was.  The expressions are of its
 * output.
 */
extern JoinReader *join_reader_create(PlanState *node, List *expressions);
extern void join_reader_free(JoinReader *reader);

/* What it needs of the outer child's rows. */
extern List *join_reader_outer_expressions(const JoinReader *reader);

/* Has it no rows, whatever the outer child has? */
extern bool join_reader_is_empty(const JoinReader *reader);

/* The batch must last until it is used up.  One with no rows forgets the last. */
extern void join_reader_take(JoinReader *reader, RowBatch outer);

/* False once that batch is used up. */
extern bool join_reader_next(JoinReader *reader, RowBatch *batch);

#endif /* COMBINE_CALC_JOIN_READER_H */
