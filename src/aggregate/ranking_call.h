/*
 * ranking_call.h
 *	  The Ranking of a call of an aggregate, whose arguments are (state, value [, key]).
 */
#ifndef COMBINE_CALC_RANKING_CALL_H
#define COMBINE_CALC_RANKING_CALL_H

#include "fmgr.h"

#include "frame/ranking.h"

/* Both build it once, in fn_extra. */
extern Ranking *ranking_for_terms(FmgrInfo *flinfo, RankingTerms terms);
extern Ranking *ranking_build_for_call(FunctionCallInfo fcinfo, RankingGoal goal);

static inline Ranking *
ranking_for_call(FunctionCallInfo fcinfo, RankingGoal goal)
{
	Ranking *ranking = fcinfo->flinfo->fn_extra;

	return likely(ranking != NULL) ? ranking : ranking_build_for_call(fcinfo, goal);
}

/* False if the value or the key is NULL, and so the row takes no part. */
static inline bool
candidate_of_call(FunctionCallInfo fcinfo, Candidate *candidate)
{
	int key = PG_NARGS() - 1;

	*candidate = (Candidate){PG_GETARG_DATUM(1), PG_GETARG_DATUM(key)};
	return !PG_ARGISNULL(1) && !PG_ARGISNULL(key);
}

#endif /* COMBINE_CALC_RANKING_CALL_H */
