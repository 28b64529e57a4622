/*
 * input.h
 *	  The rows of a child plan, in batches.
 *
 * A sequential scan, alone or under an Append, is read a page at a time, and CalcColumns gives
 * its own batches.  A hash join to a small table is done a batch at a time.  Any other child is
 * read a row at a time.
 */
#ifndef COMBINE_CALC_INPUT_H
#define COMBINE_CALC_INPUT_H

#include "plan_nodes/batch/program.h"

typedef struct BatchInput BatchInput;

/* The expressions are of the child's output.  No one else may then read the child. */
extern BatchInput *input_create(PlanState *child, List *expressions);

/* Only needed if its memory context is to go before the query ends. */
extern void input_free(BatchInput *input);

/* The caller rescans the child. */
extern void input_rescan(BatchInput *input);

/* It has no rows at the end.  The caller may change the vectors, which last until the next. */
extern RowBatch input_next(BatchInput *input);

/* The same, but its vectors need not be plain. */
extern RowBatch input_next_in_any_form(BatchInput *input);

#endif /* COMBINE_CALC_INPUT_H */
