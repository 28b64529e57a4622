/*
 * match_condition.c
 *	  A query's conditions on its source, as conditions on totals and a range of time.
 */
#include "postgres.h"

#include "access/table.h"
#include "catalog/partition.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/partcache.h"
#include "utils/typcache.h"

#include "expr/expression.h"
#include "extension.h"
#include "planner/derive.h"
#include "planner/match_aggregate.h"
#include "planner/match_condition.h"
#include "rollup/condition.h"
#include "rollup/dependence.h"
#include "rollup/nullable.h"
#include "store/catalog.h"
#include "store/run.h"
#include "totals/answer/known_step.h"

static Expr *
bound_of_range(const Expr *time, Expr *range, StrategyNumber strategy)
{
	Oid type = exprType((const Node *) time);
	Oid family = lookup_type_cache(type, TYPECACHE_BTREE_OPFAMILY)->btree_opf;
	Expr *is_last = (Expr *) makeBoolConst(strategy == BTLessEqualStrategyNumber, false);
	FuncExpr *end = (FuncExpr *) make_call(
		extension_function("calc_range_end", 2, (Oid[]){ANYRANGEOID, BOOLOID}),
		list_make2(range, is_last));

	end->funcresulttype = type;
	return make_operator(get_opfamily_member(family, type, type, (int16) strategy),
						 unconstify(Expr *, time), (Expr *) end);
}

List *
as_bounds_of_time(const Expr *condition, const Expr *time)
{
	const OpExpr *test = (const OpExpr *) condition;
	bool is_reversed;
	Expr *value;
	Oid opno;

	if (!is_opclause(test) || list_length(test->args) != 2)
		return NIL;
	is_reversed = !equal(linitial(test->args), time);
	value = list_nth(test->args, !is_reversed);
	opno = is_reversed ? get_commutator(test->opno) : test->opno;
	if (!equal(list_nth(test->args, is_reversed), time) || !OidIsValid(opno) ||
		contain_vars_of_level((Node *) value, 0) || contain_volatile_functions((Node *) value))
		return NIL;
	if (get_opcode(opno) != F_ELEM_CONTAINED_BY_RANGE)
		return list_make1(make_operator(opno, unconstify(Expr *, time), value));

	/* A user's range may have an order of its own. */
	if (exprType((Node *) value) != TSTZRANGEOID && exprType((Node *) value) != TSRANGEOID &&
		exprType((Node *) value) != DATERANGEOID)
		return NIL;
	return list_make2(bound_of_range(time, value, BTGreaterEqualStrategyNumber),
					  bound_of_range(time, value, BTLessEqualStrategyNumber));
}

static bool
add_to_range(Matching *match, const Expr *condition)
{
	const GroupKey *bucket = match->kept->bucket;
	List *bounds = bucket != NULL ? as_bounds_of_time(condition, bucket->time) : NIL;
	List *range = NIL;
	List *values = NIL;
	ListCell *cell;

	foreach(cell, bounds)
	{
		const OpExpr *bound = lfirst(cell);

		values = lappend(values, lsecond(bound->args));
		range = lappend(range, condition_items(match->kept, key_number(match->kept, bucket),
											   CONDITION_COMPARE, bound->opno, llast(values)));
		if (llast(range) == NIL)
			return false;
	}
	match->range = list_concat(match->range, range);
	match->range_values = list_concat(match->range_values, values);
	return bounds != NIL;
}

/* To load the bounds may run the functions of the partition key, which are its owner's. */
void
narrow_to_partition(Matching *match, Oid partition)
{
	StoreScope scope = store_become(relation_owner(match->kept->source));
	Expr *bounds = get_partition_qual_relid(partition);
	ListCell *cell;

	store_become_caller(scope);
	foreach(cell,
			make_ands_implicit((Expr *) expression_in(match->kept->source, partition, bounds)))
		if (is_opclause(lfirst(cell)) && IsA(llast(((OpExpr *) lfirst(cell))->args), Const))
			add_to_range(match, lfirst(cell));
}

/* The totals' condition is simplified as the reader, and so must have no code of their owner's. */
static bool
is_implied(const Expr *condition, const List *where)
{
	List *simple = NIL;
	ListCell *cell;

	if (may_run_user_code((Node *) condition))
		return false;
	foreach(cell, where)
		if (!reads_outer_query(lfirst(cell)) && !contain_mutable_functions(lfirst(cell)))
			simple = lappend(simple, lfirst(cell));

	/* Together, as the planner did: it does not evaluate what comes after a false one. */
	simple = make_ands_implicit(
		(Expr *) eval_const_expressions(NULL, (Node *) make_ands_explicit(simple)));
	return predicate_implied_by(list_make1(eval_const_expressions(NULL, (Node *) condition)),
								simple, false);
}

/* The value that the condition says is not NULL, or NULL. */
static Expr *
value_required_by(const Expr *condition)
{
	const NullTest *test = (const NullTest *) condition;

	return IsA(test, NullTest) && test->nulltesttype == IS_NOT_NULL && !test->argisrow ? test->arg
																					   : NULL;
}

static bool
passes_over_nulls_of(const State *state, const Expr *value)
{
	return state_skips_nulls(state) && has_subexpression(linitial(state->args), value) &&
		   is_strict(linitial(state->args));
}

/* Where no aggregate sees the rows that lack it, it only removes the groups that have no others. */
static Expr *
require_value(Matching *match, Expr *value)
{
	Rollup *wanted = memcpy(palloc(sizeof(Rollup)), match->wanted, sizeof(Rollup));

	/* A group that has each of two values may have no row with both. */
	if (match->required_value != NULL && !equal(value, match->required_value))
		return NULL;
	match->required_value = value;
	wanted->states = palloc(sizeof(State) * wanted->nstates);
	for (int i = 0; i < wanted->nstates; i++)
	{
		State *state = &wanted->states[i];

		*state = match->wanted->states[i];
		if (state->args == NIL && state->ops->from_count != NULL && !match->is_nullable)
			*state = count_of_value(value, state->call->aggfilter);
		if (!passes_over_nulls_of(state, value))
			return NULL;
	}
	match->wanted = wanted;
	return group_has_value(match, value);
}

static bool
match_condition(Matching *match, const Expr *condition)
{
	Expr *value = value_required_by(condition);
	Expr *on_groups;

	if (add_to_range(match, condition) ||
		(value != NULL && is_never_null((Node *) value, match->kept->source)))
		return true;
	on_groups = over_keys(match, condition, true);
	if (on_groups == NULL && value != NULL)
		on_groups = require_value(match, value);
	if (on_groups == NULL)
		return matching_fails(
			match, "the condition ", condition,
			" is not one on their keys, nor a range of the time that they bucket");
	match->where = lappend(match->where, on_groups);
	return true;
}

bool
match_conditions(Matching *match)
{
	ListCell *cell;

	foreach(cell, list_difference(match->kept->where, match->wanted->where))
		if (!is_implied(lfirst(cell), match->wanted->where))
			return matching_fails(match, "they have only the rows where ", lfirst(cell),
								  ", and the query lacks that condition");
	foreach(cell, list_difference(match->wanted->where, match->kept->where))
		if (!match_condition(match, lfirst(cell)))
			return false;
	return true;
}
