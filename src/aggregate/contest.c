/*
 * contest.c
 *	  The rule by which one row beats another, for values and keys of any type.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "nodes/execnodes.h"
#include "nodes/nodeFuncs.h"
#include "utils/builtins.h"
#include "utils/datum.h"
#include "utils/lsyscache.h"
#include "utils/typcache.h"

#include "aggregate/contest.h"

static const char *const goal_names[] = {
	[GOAL_MIN] = "sliding_min",
	[GOAL_MAX] = "sliding_max",
	[GOAL_FIRST_BY] = "first_by",
	[GOAL_LAST_BY] = "last_by",
};

static bool
goal_has_key(ContestGoal goal)
{
	return goal == GOAL_FIRST_BY || goal == GOAL_LAST_BY;
}

/* Among equals, the built-in min and max keep the later value, but for char(n). */
static bool
later_wins_tie(ContestTerms terms)
{
	if (goal_has_key(terms.goal))
		return terms.goal == GOAL_LAST_BY;
	return getBaseType(terms.key_type) != BPCHAROID;
}

Contest *
contest_for_terms(FmgrInfo *flinfo, ContestTerms terms)
{
	bool wants_least = terms.goal == GOAL_MIN || terms.goal == GOAL_FIRST_BY;
	TypeCacheEntry *key_type;
	Contest *contest;

	if (flinfo->fn_extra != NULL)
		return flinfo->fn_extra;

	key_type = lookup_type_cache(terms.key_type, TYPECACHE_LT_OPR | TYPECACHE_GT_OPR);
	if (!OidIsValid(key_type->lt_opr) || !OidIsValid(key_type->gt_opr))
		ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
				errmsg("%s cannot order a %s of type %s", goal_names[terms.goal],
					   goal_has_key(terms.goal) ? "key" : "value", format_type_be(terms.key_type)),
				errhint("Cast it to a type that ORDER BY can sort."));

	contest = MemoryContextAllocZero(flinfo->fn_mcxt, sizeof(Contest));
	contest->terms = terms;
	contest->value_is_key = !goal_has_key(terms.goal);
	contest->later_wins_tie = later_wins_tie(terms);
	contest->key = (TypeLayout){key_type->typlen, key_type->typbyval};
	get_typlenbyval(terms.value_type, &contest->value.length, &contest->value.by_value);
	contest->order.ssup_cxt = flinfo->fn_mcxt;
	contest->order.ssup_collation = terms.collation;
	PrepareSortSupportFromOrderingOp(wants_least ? key_type->lt_opr : key_type->gt_opr,
									 &contest->order);
	flinfo->fn_extra = contest;
	return contest;
}

static bool
may_be_this_call(const WindowFunc *call, ContestTerms terms)
{
	return list_length(call->args) == 2 && call->inputcollid == terms.collation &&
		   exprType(linitial(call->args)) == terms.value_type &&
		   exprType(lsecond(call->args)) == terms.key_type &&
		   strcmp(get_func_name(call->winfnoid), goal_names[terms.goal]) == 0;
}

/* A window aggregate is not told which call it serves, so we look for it. */
static Oid
key_collation_in_window(const WindowAggState *window, ContestTerms terms)
{
	List *collations = NIL;
	ListCell *cell;

	foreach(cell, window->funcs)
	{
		const WindowFunc *call = ((WindowFuncExprState *) lfirst(cell))->wfunc;

		if (may_be_this_call(call, terms))
			collations = list_append_unique_oid(collations, exprCollation(lsecond(call->args)));
	}
	if (list_length(collations) > 1)
		ereport(ERROR, errcode(ERRCODE_INDETERMINATE_COLLATION),
				errmsg("could not determine which collation orders the key of %s",
					   goal_names[terms.goal]),
				errhint("Give each key a COLLATE clause."));
	return collations != NIL ? linitial_oid(collations) : terms.collation;
}

/* A call's collation blends those of all its arguments, but the value's must not order keys. */
static Oid
key_collation(FunctionCallInfo fcinfo, ContestTerms terms)
{
	const Aggref *call = AggGetAggref(fcinfo);

	if (!type_is_collatable(terms.value_type))
		return terms.collation;
	if (call != NULL)
		return exprCollation((Node *) lsecond_node(TargetEntry, call->args)->expr);
	if (AggCheckCallContext(fcinfo, NULL) == AGG_CONTEXT_WINDOW)
		return key_collation_in_window((WindowAggState *) fcinfo->context, terms);
	return terms.collation;
}

Contest *
contest_build_for_call(FunctionCallInfo fcinfo, ContestGoal goal)
{
	ContestTerms terms = {
		.goal = goal,
		.value_type = get_fn_expr_argtype(fcinfo->flinfo, 1),
		.key_type = get_fn_expr_argtype(fcinfo->flinfo, PG_NARGS() - 1),
		.collation = PG_GET_COLLATION(),
	};

	if (goal_has_key(goal))
		terms.collation = key_collation(fcinfo, terms);
	return contest_for_terms(fcinfo->flinfo, terms);
}

Entrant
entrant_copy(const Contest *contest, Entrant entrant, MemoryContext context)
{
	MemoryContext caller = MemoryContextSwitchTo(context);
	Entrant copy;

	copy.value = datumCopy(entrant.value, contest->value.by_value, contest->value.length);
	copy.key = contest->value_is_key
				   ? copy.value
				   : datumCopy(entrant.key, contest->key.by_value, contest->key.length);
	MemoryContextSwitchTo(caller);
	return copy;
}

void
entrant_free(const Contest *contest, Entrant entrant)
{
	if (!contest->value.by_value)
		pfree(DatumGetPointer(entrant.value));
	if (!contest->key.by_value && !contest->value_is_key)
		pfree(DatumGetPointer(entrant.key));
}
