/*
 * context.h
 *	  What every support function of an aggregate asks of its caller.
 */
#ifndef COMBINE_CALC_CONTEXT_H
#define COMBINE_CALC_CONTEXT_H

#include "fmgr.h"
#include "nodes/nodes.h"

/* Where the state lives.  A call from plain SQL is an error, as we change states in place. */
static inline MemoryContext
aggregate_context(FunctionCallInfo fcinfo)
{
	MemoryContext context;

	if (!AggCheckCallContext(fcinfo, &context))
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("this function can only be called by its aggregate"));
	return context;
}

/* The same check, without a call in the usual case. */
static inline void
check_aggregate_call(FunctionCallInfo fcinfo)
{
	if (unlikely(fcinfo->context == NULL || !IsA(fcinfo->context, AggState)))
		aggregate_context(fcinfo);
}

/* For a step that has nothing to add: the state as it came, NULL or not. */
static inline Datum
unchanged_state(FunctionCallInfo fcinfo)
{
	fcinfo->isnull = PG_ARGISNULL(0);
	return PG_GETARG_DATUM(0);
}

#endif /* COMBINE_CALC_CONTEXT_H */
