/*
 * contest.h
 *	  The rule by which one row beats another, for values and keys of any type.
 *
 * sliding_min, sliding_max, first_by and last_by each keep the value of the row
 * whose key wins.  For the first two, the value is its own key.
 */
#ifndef COMBINE_CALC_CONTEST_H
#define COMBINE_CALC_CONTEST_H

#include "fmgr.h"
#include "utils/sortsupport.h"

typedef enum ContestGoal
{
	GOAL_MIN,
	GOAL_MAX,
	GOAL_FIRST_BY,
	GOAL_LAST_BY
} ContestGoal;

/* All that a contest depends on.  It travels with partial states. */
typedef struct ContestTerms
{
	ContestGoal goal;
	Oid value_type;
	Oid key_type;
	Oid collation;
} ContestTerms;

typedef struct TypeLayout
{
	int16 length;
	bool by_value;
} TypeLayout;

typedef struct Contest
{
	ContestTerms terms;
	bool value_is_key;
	bool later_wins_tie;
	TypeLayout value;
	TypeLayout key;
	SortSupportData order; /* the winner sorts first */
} Contest;

typedef struct Entrant
{
	Datum value;
	Datum key;
} Entrant;

/* Both build it once, in fn_extra.  The call's arguments are (state, value [, key]). */
extern Contest *contest_for_terms(FmgrInfo *flinfo, ContestTerms terms);
extern Contest *contest_build_for_call(FunctionCallInfo fcinfo, ContestGoal goal);

static inline Contest *
contest_for_call(FunctionCallInfo fcinfo, ContestGoal goal)
{
	Contest *contest = fcinfo->flinfo->fn_extra;

	return likely(contest != NULL) ? contest : contest_build_for_call(fcinfo, goal);
}

/* False if the value or the key is NULL, and so the row takes no part. */
static inline bool
entrant_of_call(FunctionCallInfo fcinfo, Entrant *entrant)
{
	int key = PG_NARGS() - 1;

	*entrant = (Entrant){PG_GETARG_DATUM(1), PG_GETARG_DATUM(key)};
	return !PG_ARGISNULL(1) && !PG_ARGISNULL(key);
}

static inline bool
contest_later_wins(Contest *contest, Datum earlier_key, Datum later_key)
{
	int order = ApplySortComparator(later_key, false, earlier_key, false, &contest->order);

	return order < (int) contest->later_wins_tie;
}

static inline bool
entrants_need_memory(const Contest *contest)
{
	return !contest->value.by_value || !contest->key.by_value;
}

extern Entrant entrant_copy(const Contest *contest, Entrant entrant, MemoryContext context);
extern void entrant_free(const Contest *contest, Entrant entrant);

#endif /* COMBINE_CALC_CONTEST_H */
