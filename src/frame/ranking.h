/*
 * ranking.h
 *	  The rule by which one row beats another, for values and keys of any type.
 *
 * sliding_min, sliding_max, first_by and last_by each keep the value of the row
 * whose key wins.  For the first two, the value is its own key.
 */
#ifndef COMBINE_CALC_RANKING_H
#define COMBINE_CALC_RANKING_H

#include "utils/sortsupport.h"

typedef enum RankingGoal
{
	GOAL_MIN,
	GOAL_MAX,
	GOAL_FIRST_BY,
	GOAL_LAST_BY,
	GOAL_DISTINCT /* no row wins: only the order is used */
} RankingGoal;

/* All that a ranking depends on.  It travels with partial states. */
typedef struct RankingTerms
{
	RankingGoal goal;
	Oid value_type;
	Oid key_type;
	Oid collation;
} RankingTerms;

typedef struct TypeLayout
{
	int16 length;
	bool by_value;
} TypeLayout;

typedef struct Ranking
{
	RankingTerms terms;
	bool value_is_key;
	bool later_wins_tie;
	TypeLayout value;
	TypeLayout key;
	SortSupportData order; /* the winner sorts first */
} Ranking;

typedef struct Candidate
{
	Datum value;
	Datum key;
} Candidate;

extern const char *const ranking_goal_names[];

static inline bool
goal_has_key(RankingGoal goal)
{
	return goal == GOAL_FIRST_BY || goal == GOAL_LAST_BY;
}

extern Ranking *ranking_create(RankingTerms terms, MemoryContext context);

static inline bool
ranking_later_wins(Ranking *ranking, Datum earlier_key, Datum later_key)
{
	int order = ApplySortComparator(later_key, false, earlier_key, false, &ranking->order);

	return order < (int) ranking->later_wins_tie;
}

static inline bool
candidates_need_memory(const Ranking *ranking)
{
	return !ranking->value.by_value || !ranking->key.by_value;
}

extern Candidate candidate_copy(const Ranking *ranking, Candidate candidate, MemoryContext context);
extern void candidate_free(const Ranking *ranking, Candidate candidate);

#endif /* COMBINE_CALC_RANKING_H */
