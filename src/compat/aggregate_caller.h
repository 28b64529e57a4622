/*
 * aggregate_caller.h
 *	  Standing in for the server's Agg and WindowAgg nodes before a support function.
 *
 * Such a function asks its caller where to keep a state and which call it serves, and accepts
 * only those two nodes.  So we show it one that has just the fields which give the answers.
 */
#ifndef COMBINE_CALC_COMPAT_AGGREGATE_CALLER_H
#define COMBINE_CALC_COMPAT_AGGREGATE_CALLER_H

#include "nodes/primnodes.h"

/*
 * Check AggCheckCallContext() and AggGetAggref() before raising it.  Otherwise neither of our
 * nodes is planned.
 */
#define KNOWS_AGGREGATE_CALLERS (PG_VERSION_NUM < 190000)

/* For the context of a FunctionCallInfo.  The call is an Aggref or a WindowFunc. */
extern Node *make_aggregate_caller(Expr *call, MemoryContext states);

/*
 * Of WindowFunc: all the calls of a WindowAgg that is calling a support function, or its
 * stand-in.
 */
extern List *calls_of_window_caller(const Node *caller);

#endif /* COMBINE_CALC_COMPAT_AGGREGATE_CALLER_H */
