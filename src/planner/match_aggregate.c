/*
 * match_aggregate.c
 *	  A query's aggregate, from the keys and states of totals, in whichever form it is written.
 *
 * derive.c says what follows from a state.  Here we take from a call what is the same for all the
 * rows of a group, such as a condition or a factor, until what is left does.
 */
#include "postgres.h"

#include "catalog/pg_operator.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "utils/fmgroids.h"

#include "expr/expression.h"
#include "planner/derive.h"
#include "planner/match_aggregate.h"
#include "rollup/factor.h"
#include "rollup/nullable.h"
#include "rollup/time_order.h"
#include "totals/core/groups_table.h"

/* Of an expression's values over the source rows of one group. */
typedef struct SumOfGroup
{
	Expr *sum;
	Expr *count; /* NULL if it does not follow */
	ValueBounds bounds;
} SumOfGroup;

/* A row that an outer join made up stands for itself. */
static Expr *
rows_of_group(const Matching *match)
{
	Expr *rows = groups_column(match->kept, 1, rows_column(match->kept));

	return match->is_nullable ? make_coalesce(rows, make_int8(1)) : rows;
}

/* A row that an outer join made up has no states, and so the aggregate must pass over it. */
static Expr *
from_states(const Matching *match, const State *state, const Expr *filter)
{
	if (!match->is_nullable)
		return derive_aggregate(state, filter, match->kept, 1);
	if (state->args == NIL)
		return filter == NULL && state->ops->from_count != NULL
				   ? state->ops->from_count(state, make_total_count(rows_of_group(match)))
				   : NULL;
	if (!state_skips_nulls(state) || !is_null_with_its_columns(linitial(state->args)))
		return NULL;
	return derive_aggregate(state, filter, match->kept, 1);
}

static Expr *
with_filter_on_keys(Matching *match, const State *state)
{
	Expr *result;
	Expr *filter;

	if (state->call->aggfilter == NULL || (result = from_states(match, state, NULL)) == NULL ||
		(filter = over_keys(match, state->call->aggfilter, false)) == NULL)
		return NULL;
	return with_filter(result, filter);
}

/* One whose arguments are keys may need no state. */
static Expr *
of_keys(Matching *match, const State *state)
{
	const AggregateDescriptor *descriptor = state->known.descriptor;
	Aggref *call = copyObject(state->call);
	ListCell *cell;

	if (descriptor->over_keys == NULL && call->aggdistinct == NIL)
		return NULL;
	foreach(cell, call->args)
		if ((lfirst_node(TargetEntry, cell)->expr =
				 over_keys(match, lfirst_node(TargetEntry, cell)->expr, false)) == NULL)
			return NULL;
	if (call->aggfilter != NULL &&
		(call->aggfilter = over_keys(match, call->aggfilter, false)) == NULL)
		return NULL;
	if (call->aggdistinct != NIL)
		return (Expr *) call;
	return descriptor->over_keys(call, rows_of_group(match));
}

static bool
is_null_constant(const Expr *expr)
{
	return IsA(expr, Const) && ((const Const *) expr)->constisnull;
}

static Node *
fill_in_subject(Node *node, Expr *subject)
{
	if (node != NULL && IsA(node, CaseTestExpr))
		return (Node *) copyObject(subject);
	return expression_tree_mutator(node, fill_in_subject, subject);
}

/* In CASE x WHEN y, it compares a placeholder for x, which is under any casts on its left. */
static Expr *
condition_of_arm(const CaseExpr *choice, const CaseWhen *arm)
{
	OpExpr *test = (OpExpr *) copyObject(arm->expr);

	if (choice->arg == NULL)
		return (Expr *) test;
	if (!IsA(test, OpExpr))
		return NULL;
	linitial(test->args) = fill_in_subject(linitial(test->args), choice->arg);
	return (Expr *) test;
}

/* f(CASE WHEN c THEN v END) is f(v) FILTER (WHERE c). */
static Expr *
of_single_arm(Matching *match, const State *state)
{
	const CaseExpr *choice = state->args != NIL ? linitial(state->args) : NULL;
	const CaseWhen *arm;
	Aggref *call;
	State plain;

	if (choice == NULL || !IsA(choice, CaseExpr) || !state_skips_nulls(state) ||
		list_length(choice->args) != 1 || !is_null_constant(choice->defresult))
		return NULL;
	arm = linitial(choice->args);
	call = copyObject(state->call);
	if (exprCollation((Node *) arm->result) != choice->casecollid ||
		(call->aggfilter = condition_of_arm(choice, arm)) == NULL)
		return NULL;
	if (state->call->aggfilter != NULL)
		call->aggfilter = make_case(state->call->aggfilter, call->aggfilter, NULL);
	linitial_node(TargetEntry, call->args)->expr = arm->result;
	plain = state_of_wanted_call(call);
	return match_aggregate(match, &plain);
}

/* Each aggregate that combines states gives, for one of them, that state. */
static Node *
take_one_row(Node *node, bool *has_failed)
{
	const Aggref *call = (const Aggref *) node;

	if (node == NULL || !IsA(node, Aggref))
		return expression_tree_mutator(node, take_one_row, has_failed);
	*has_failed |= list_length(call->args) != 1 || call->aggfilter != NULL;
	return *has_failed
			   ? node
			   : (Node *) make_cast(linitial_node(TargetEntry, call->args)->expr, call->aggtype);
}

/* The call's result for the source rows of one group, or NULL. */
static Expr *
of_one_group(const Matching *match, State state)
{
	Expr *result = from_states(match, &state, NULL);
	bool has_failed = false;

	result = (Expr *) take_one_row((Node *) result, &has_failed);
	return has_failed ? NULL : result;
}

static Expr *
of_values_in_group(const Matching *match, const char *aggregate, Expr *number)
{
	return of_one_group(match,
						state_of_wanted_call(make_aggregate_of_number(aggregate, number, NULL)));
}

State
count_of_value(Expr *value, Expr *filter)
{
	return state_of_wanted_call(make_count(value, filter));
}

Expr *
group_has_value(const Matching *match, Expr *value)
{
	Expr *count = of_one_group(match, count_of_value(value, NULL));

	return count != NULL ? make_operator(Int8LessOperator, make_int8(0), count) : NULL;
}

static bool sum_of_group(Matching *match, Expr *number, Oid type, SumOfGroup *result);

static bool
sum_of_state(const Matching *match, Expr *number, Oid type, SumOfGroup *result)
{
	/* The sum of a float4 would have too few digits for what it goes into. */
	if (exprType((Node *) number) == FLOAT4OID)
		number = (Expr *) makeFuncExpr(F_FLOAT8_FLOAT4, FLOAT8OID, list_make1(number), InvalidOid,
									   InvalidOid, COERCE_IMPLICIT_CAST);
	if ((result->sum = of_values_in_group(match, "sum", number)) == NULL)
		return false;
	result->sum = make_cast(result->sum, type);
	result->count = of_one_group(match, count_of_value(number, NULL));
	result->bounds = (ValueBounds){of_values_in_group(match, "min", number),
								   of_values_in_group(match, "max", number)};

	/* From other states, they would keep us from tiers that have only the sum. */
	if (!bms_is_subset(columns_of(list_make2(result->bounds.least, result->bounds.greatest), 1),
					   columns_of(result->sum, 1)))
		result->bounds = (ValueBounds){0};
	return true;
}

static void
scale_by(SumOfGroup *result, Expr *factor, Oid type)
{
	result->sum = make_scaled_sum(result->sum, factor, result->bounds, type);
	if (result->count != NULL)
		result->count = make_case(make_null_test(factor, IS_NOT_NULL), result->count, NULL);
	if (result->bounds.least != NULL && result->bounds.greatest != NULL)
	{
		Expr *one = result->bounds.least;
		Expr *other = result->bounds.greatest;

		/* They may change places, which makes no difference to what they are for. */
		result->bounds =
			(ValueBounds){make_scaled_sum(one, factor, (ValueBounds){one, one}, type),
						  make_scaled_sum(other, factor, (ValueBounds){other, other}, type)};
	}
}

static bool
sum_of_product(Matching *match, const List *sides, Oid type, SumOfGroup *result)
{
	for (int i = 0; i < list_length(sides); i++)
	{
		Matching trial = *match;
		Expr *factor = over_keys(&trial, list_nth(sides, i), false);

		if (factor == NULL || !sum_of_group(&trial, list_nth(sides, !i), type, result))
			continue;
		scale_by(result, factor, type);
		*match = trial;
		return true;
	}
	return false;
}

static bool
sum_of_choice(Matching *match, const CaseExpr *choice, Oid type, SumOfGroup *result)
{
	if (!sum_of_group(match, choice->defresult, type, result))
		return false;
	for (int i = list_length(choice->args) - 1; i >= 0; i--)
	{
		const CaseWhen *arm = list_nth(choice->args, i);
		Expr *condition = condition_of_arm(choice, arm);
		SumOfGroup taken;

		if (condition == NULL || (condition = over_keys(match, condition, false)) == NULL ||
			!sum_of_group(match, arm->result, type, &taken))
			return false;
		*result = (SumOfGroup){make_case(condition, taken.sum, result->sum),
							   taken.count != NULL && result->count != NULL
								   ? make_case(condition, taken.count, result->count)
								   : NULL};
	}
	return true;
}

static bool
sum_of_group(Matching *match, Expr *number, Oid type, SumOfGroup *result)
{
	Expr *same = over_keys(match, number, false);

	check_stack_depth();
	if (same != NULL)
	{
		*result =
			(SumOfGroup){rows_of_group(match), rows_of_group(match), {make_int8(1), make_int8(1)}};
		scale_by(result, same, type);
		return true;
	}
	if (sum_of_state(match, number, type, result))
		return true;
	if (before_widening(number) != NULL)
		return sum_of_group(match, before_widening(number), type, result);
	if (IsA(number, CaseExpr))
		return sum_of_choice(match, (CaseExpr *) number, type, result);
	return sum_of_product(match, sides_of_product(number), type, result);
}

static Expr *
from_sums_of_groups(Matching *match, const State *state)
{
	const AggregateDescriptor *descriptor = state->known.descriptor;
	Expr *filter = state->call->aggfilter;
	SumOfGroup group;
	Expr *result;

	if (descriptor->from_sum_and_count == NULL || state_is_recomputed(state) ||
		(filter != NULL && (filter = over_keys(match, filter, false)) == NULL) ||
		!sum_of_group(match, linitial(state->args), type_of_sums(linitial(state->args)), &group) ||
		find_spelling_dependence(match->kept, (Node *) group.sum, 1) != NULL)
		return NULL;
	result = descriptor->from_sum_and_count(
		&state->known, state->call, (Expr *) make_aggregate_of_number("sum", group.sum, NULL),
		group.count != NULL ? make_sum(group.count) : NULL);
	return result != NULL ? with_filter(result, filter) : NULL;
}

Expr *
match_aggregate(Matching *match, const State *state)
{
	static Expr *(*const ways[])(Matching *, const State *) = {with_filter_on_keys, of_keys,
															   of_single_arm, from_sums_of_groups};
	Expr *result;

	/* A join may repeat a group, and a grouping set may lack the key that keeps two apart. */
	if (state_needs_order(state) && (match->grouping->has_join || match->is_rolled_up ||
									 !groups_follow_in_time(match->kept, match->wanted, state)))
		return NULL;
	result = from_states(match, state, state->call->aggfilter);
	for (Size i = 0; i < lengthof(ways) && result == NULL; i++)
	{
		Matching trial = *match;

		if ((result = ways[i](&trial, state)) != NULL)
			*match = trial;
	}
	return result;
}
