/*
 * evaluate.h
 *	  A definition's expressions, compiled for the rows of one leaf.
 */
#ifndef COMBINE_CALC_EVALUATE_H
#define COMBINE_CALC_EVALUATE_H

#include "nodes/execnodes.h"

#include "totals/definition.h"

typedef struct Evaluator
{
	ExprContext *context; /* whose scan tuple is the row */
	ExprState *where;
	ExprState *time; /* of the bucket, if there is one */
	ProjectionInfo *keys;
	ProjectionInfo *args; /* as batch_add() takes them */
	List *inputs;		  /* the numbers of the columns that any of them read */
} Evaluator;

/*
 * If so, they must be compiled and run as the owner, and anew for each
 * statement.  If not, they do the same for anyone, and can be kept.
 */
extern bool may_run_user_code(const Definition *definition);

extern Evaluator *evaluator_create(const Definition *definition, Relation leaf);
extern bool evaluator_inputs_differ(const Evaluator *evaluator, TupleTableSlot *one,
									TupleTableSlot *other);

#endif /* COMBINE_CALC_EVALUATE_H */
