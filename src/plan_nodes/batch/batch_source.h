/*
 * batch_source.h
 *	  A scan node of our own that can give whole batches, where other nodes give rows.
 */
#ifndef COMBINE_CALC_BATCH_SOURCE_H
#define COMBINE_CALC_BATCH_SOURCE_H

#include "nodes/extensible.h"

#include "vector/vector.h"

typedef struct BatchSource BatchSource;

struct BatchSource
{
	CustomScanState base;

	/*
	 * If it can, it will from then on return only its scan slot, with nothing in it, to say that it
	 * may have rows.  All of them must then be taken with `next`.
	 */
	bool (*adopt)(BatchSource *source);

	/*
	 * False at the end.  The expressions are of the node's output, and the same in each call.
	 * `top` is the node that passed its slot on.
	 */
	bool (*next)(BatchSource *source, PlanState *top, List *expressions, RowBatch *batch);
};

/* Such a node is known by the address of its name. */
extern const char batch_source_name[];

static inline bool
is_plan_of_batch_source(const Plan *plan)
{
	return IsA(plan, CustomScan) &&
		   ((const CustomScan *) plan)->methods->CustomName == batch_source_name;
}

static inline bool
is_batch_source(const PlanState *node)
{
	return is_plan_of_batch_source(node->plan);
}

#endif /* COMBINE_CALC_BATCH_SOURCE_H */
