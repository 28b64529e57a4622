/*
 * ranking.c
 *	  The rule by which one row beats another, for values and keys of any type.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "utils/builtins.h"
#include "utils/datum.h"
#include "utils/lsyscache.h"
#include "utils/typcache.h"

#include "frame/ranking.h"

const char *const ranking_goal_names[] = {
	[GOAL_MIN] = "sliding_min",
	[GOAL_MAX] = "sliding_max",
	[GOAL_FIRST_BY] = "first_by",
	[GOAL_LAST_BY] = "last_by",
	[GOAL_DISTINCT] = "sliding_count_distinct",
};

/* Among equals, the built-in min and max keep the later value, but for char(n). */
static bool
later_wins_tie(RankingTerms terms)
{
	if (goal_has_key(terms.goal))
		return terms.goal == GOAL_LAST_BY;
	return getBaseType(terms.key_type) != BPCHAROID;
}

Ranking *
ranking_create(RankingTerms terms, MemoryContext context)
{
	bool wants_least = terms.goal == GOAL_MIN || terms.goal == GOAL_FIRST_BY;
	TypeCacheEntry *key_type;
	Ranking *ranking;

	key_type = lookup_type_cache(terms.key_type, TYPECACHE_LT_OPR | TYPECACHE_GT_OPR);
	if (!OidIsValid(key_type->lt_opr) || !OidIsValid(key_type->gt_opr))
		ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
				errmsg("%s cannot order a %s of type %s", ranking_goal_names[terms.goal],
					   goal_has_key(terms.goal) ? "key" : "value", format_type_be(terms.key_type)),
				errhint("Cast it to a type that ORDER BY can sort."));

	ranking = MemoryContextAllocZero(context, sizeof(Ranking));
	ranking->terms = terms;
	ranking->value_is_key = !goal_has_key(terms.goal);
	ranking->later_wins_tie = later_wins_tie(terms);
	ranking->key = (TypeLayout){key_type->typlen, key_type->typbyval};
	get_typlenbyval(terms.value_type, &ranking->value.length, &ranking->value.by_value);
	ranking->order.ssup_cxt = context;
	ranking->order.ssup_collation = terms.collation;
	PrepareSortSupportFromOrderingOp(wants_least ? key_type->lt_opr : key_type->gt_opr,
									 &ranking->order);
	return ranking;
}

Candidate
candidate_copy(const Ranking *ranking, Candidate candidate, MemoryContext context)
{
	MemoryContext caller = MemoryContextSwitchTo(context);
	Candidate copy;

	copy.value = datumCopy(candidate.value, ranking->value.by_value, ranking->value.length);
	copy.key = ranking->value_is_key
				   ? copy.value
				   : datumCopy(candidate.key, ranking->key.by_value, ranking->key.length);
	MemoryContextSwitchTo(caller);
	return copy;
}

void
candidate_free(const Ranking *ranking, Candidate candidate)
{
	if (!ranking->value.by_value)
		pfree(DatumGetPointer(candidate.value));
	if (!ranking->key.by_value && !ranking->value_is_key)
		pfree(DatumGetPointer(candidate.key));
}
