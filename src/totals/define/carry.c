/*
 * carry.c
 *	  Turning the history of one rollup into that of another.
 */
#include "postgres.h"

#include "executor/executor.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "parser/parse_coerce.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/ruleutils.h"

#include "expr/expression.h"
#include "rollup/time_order.h"
#include "totals/core/caveats.h"
#include "totals/define/carry.h"
#include "totals/define/widen.h"

#define NOT_KEPT (-1)

typedef struct KeyCarry
{
	int old;		  /* the number of the key that it is, or NOT_KEPT */
	ExprState *cast;  /* of that, or NULL */
	KeyedValue value; /* otherwise, if it is not just NULL */
} KeyCarry;

typedef struct StateCarry
{
	int old; /* the number of the state whose columns it takes, or NOT_KEPT */
	ExprState *casts[MAX_STATE_COLUMNS];
	List *alike;	   /* otherwise the numbers of states of the same values, to follow from */
	bool is_of_rows;   /* or it follows from the number of rows */
	KeyedValue filter; /* if it has one that those states have not */
} StateCarry;

static Carry *
make_carry(const Rollup *from, int64 caveats, const Rollup *to)
{
	Carry *carry = palloc(sizeof(Carry));

	*carry = (Carry){.caveats = caveats & ~CAVEATS_OF_KEYS,
					 .from = from,
					 .to = to,
					 .old_caveats = caveats,
					 .keys = palloc0(sizeof(KeyCarry) * to->nkeys),
					 .states = palloc0(sizeof(StateCarry) * to->nstates),
					 .per_row = CreateStandaloneExprContext()};
	for (int i = 0; i < to->nkeys; i++)
		carry->keys[i].old = NOT_KEPT;
	for (int i = 0; i < to->nstates; i++)
		carry->states[i].old = NOT_KEPT;
	return carry;
}

static void
obstruct(Carry *carry, const char *before, const void *expr, const char *after)
{
	if (carry->obstacle == NULL)
		carry->obstacle = psprintf(
			"%s%s%s", before,
			deparse_expression((Node *) expr, deparse_context_for("source", carry->to->source),
							   false, false),
			after);
}

static void
keep_key(Carry *carry, int number, int old)
{
	carry->keys[number].old = old;
	if (old == NOT_KEPT || (carry->old_caveats & CAVEAT_LACKS_KEY(old)))
		carry->caveats |= CAVEAT_LACKS_KEY(number);
}

static int
find_key(const Rollup *rollup, const Expr *expr)
{
	for (int i = 0; i < rollup->nkeys; i++)
		if (equal(rollup->keys[i].expr, expr))
			return i;
	return NOT_KEPT;
}

static bool
is_identity(const Carry *carry)
{
	const Rollup *to = carry->to;
	bool is_same = carry->from->nkeys == to->nkeys && carry->from->nstates == to->nstates &&
				   carry->from->ncolumns == to->ncolumns;

	for (int i = 0; i < to->nkeys; i++)
		is_same &= carry->keys[i].old == i;
	for (int i = 0; i < to->nstates; i++)
		is_same &= carry->states[i].old == i;
	for (int i = 0; i < to->ncolumns && is_same; i++)
		is_same = carry->from->types[i].oid == to->types[i].oid &&
				  carry->from->types[i].typmod == to->types[i].typmod &&
				  carry->from->types[i].collation == to->types[i].collation;
	return is_same;
}

/* Without casts that change no number.  A restore has made even the implicit ones explicit. */
static const Node *
plain_argument(const Node *node)
{
	const FuncExpr *cast = (const FuncExpr *) node;

	if (without_domain(node) != node)
		return plain_argument(without_domain(node));
	if (IsA(cast, FuncExpr) && cast->funcformat != COERCE_EXPLICIT_CALL &&
		list_length(cast->args) == 1 && TypeCategory(cast->funcresulttype) == TYPCATEGORY_NUMERIC &&
		type_widens(declared_type(linitial(cast->args)), declared_type((const Expr *) cast)))
		return plain_argument(linitial(cast->args));
	return node;
}

static bool
have_same_arguments(const State *one, const State *other, int count)
{
	for (int i = 0; i < count; i++)
		if (i >= list_length(one->args) || i >= list_length(other->args) ||
			!equal(plain_argument(list_nth(one->args, i)),
				   plain_argument(list_nth(other->args, i))))
			return false;
	return true;
}

static bool
have_all_arguments_alike(const State *one, const State *other)
{
	return have_same_arguments(one, other, Max(list_length(one->args), list_length(other->args)));
}

static bool
is_richer(const State *state, const State *old)
{
	return state->ops == old->ops && state->ops->enriches != NULL &&
		   equal(state->call->aggfilter, old->call->aggfilter) &&
		   have_all_arguments_alike(state, old) && state->ops->enriches(state, old);
}

/* The very same call comes before a poorer one. */
static void
match_old_states(Carry *carry)
{
	const Rollup *from = carry->from;
	const Rollup *to = carry->to;

	for (int old = 0; old < from->nstates; old++)
		for (int i = 0; i < to->nstates; i++)
			if (equal(to->states[i].call, from->states[old].call))
				carry->states[i].old = old;
	for (int old = 0; old < from->nstates; old++)
	{
		bool stays = false;

		for (int i = 0; i < to->nstates; i++)
			stays |= carry->states[i].old == old;
		for (int i = 0; i < to->nstates && !stays; i++)
			if (carry->states[i].old == NOT_KEPT && is_richer(&to->states[i], &from->states[old]))
			{
				carry->states[i].old = old;
				stays = true;
			}
		if (!stays)
			obstruct(carry, "Every aggregate must stay or become richer, and ",
					 from->states[old].call, " does not.");
	}
}

Carry *
carry_to_replacement(const Rollup *from, int64 caveats, const Rollup *to)
{
	Carry *carry = make_carry(from, caveats, to);
	ListCell *cell;

	if (from->source != to->source)
	{
		carry->obstacle = "Its source must stay the same.";
		return carry;
	}
	foreach(cell, list_difference(from->where, to->where))
		obstruct(carry, "Every condition must stay, and ", lfirst(cell), " does not.");
	for (int i = 0; i < from->nkeys; i++)
		if (find_key(to, from->keys[i].expr) == NOT_KEPT)
			obstruct(carry, "Every key must stay, and ", from->keys[i].expr, " does not.");
	for (int i = 0; i < to->nkeys; i++)
		keep_key(carry, i, find_key(from, to->keys[i].expr));
	match_old_states(carry);
	for (int i = 0; i < to->nstates; i++)
		if (carry->states[i].old == NOT_KEPT && state_is_recomputed(&to->states[i]))
			obstruct(carry, "It cannot gain ", to->states[i].call,
					 ", which needs all the rows of a group.");
	carry->is_identity = is_identity(carry);
	return carry;
}

/* It casts the value of a CASE.  NULL if the types are the same, or there is an obstacle. */
static ExprState *
widening_cast(Carry *carry, ColumnType from, ColumnType to, const void *expr)
{
	CaseTestExpr *value = makeNode(CaseTestExpr);

	if (from.oid == to.oid && from.typmod == to.typmod)
		return NULL;
	if (!type_widens(from, to))
	{
		obstruct(carry, "What it keeps of ", expr,
				 psprintf(" would change from %s to %s.",
						  format_type_with_typemod(from.oid, from.typmod),
						  format_type_with_typemod(to.oid, to.typmod)));
		return NULL;
	}
	*value = (CaseTestExpr){value->xpr, from.oid, from.typmod, from.collation};
	return ExecInitExpr((Expr *) coerce_to_target_type(NULL, (Node *) value, from.oid, to.oid,
													   to.typmod, COERCION_ASSIGNMENT,
													   COERCE_IMPLICIT_CAST, -1),
						NULL);
}

/* The operations that give another result for the same number, once that is a numeric. */
static bool
list_integer_habits(Node *node, List **found)
{
	const OpExpr *operation = (const OpExpr *) node;
	const CoerceViaIO *cast = (const CoerceViaIO *) node;

	if (node == NULL)
		return false;
	if (IsA(node, OpExpr) && strcmp(get_opname(operation->opno), "/") == 0)
		*found = lappend_int(*found, operation->opresulttype == NUMERICOID);
	else if (IsA(node, CoerceViaIO) && exprType((Node *) cast->arg) == NUMERICOID)
		*found = lappend_int(*found, Max(exprTypmod((Node *) cast->arg) - VARHDRSZ, 0) & 0x7ff);
	else if (IsA(node, CoerceViaIO))
		*found = lappend_int(*found, 0);
	return expression_tree_walker(node, list_integer_habits, found);
}

/* Inlining brings to light the cast in 'no. ' || id, and what a SQL function does. */
static List *
integer_habits(const Rollup *rollup)
{
	List *found = NIL;

	list_integer_habits((Node *) expression_planner((Expr *) rollup_expressions(rollup)), &found);
	return found;
}

static void
check_same_meaning(Carry *carry)
{
	if (carry->from->nkeys != carry->to->nkeys || carry->from->nstates != carry->to->nstates)
		carry->obstacle = "Two of its keys or aggregates would become one.";
	else if (!equal(integer_habits(carry->from), integer_habits(carry->to)))
		carry->obstacle = "A division or a cast to text in its query would give other results.";
}

Carry *
carry_to_wider(const Rollup *from, int64 caveats, const Rollup *to)
{
	Carry *carry = make_carry(from, caveats, to);

	check_same_meaning(carry);
	for (int i = 0; i < to->nkeys && carry->obstacle == NULL; i++)
	{
		keep_key(carry, i, i);
		carry->keys[i].cast = widening_cast(carry, from->types[i], to->types[i], to->keys[i].expr);
	}
	for (int i = 0; i < to->nstates && carry->obstacle == NULL; i++)
	{
		const State *old = &from->states[i];
		const State *state = &to->states[i];

		carry->states[i].old = i;
		if (state->ops != old->ops || state->ncolumns != old->ncolumns ||
			(state->args != NIL && !type_widens(declared_type(linitial(old->args)),
												declared_type(linitial(state->args)))))
			obstruct(carry, "What it keeps of ", state->call, " would be of another kind.");
		for (int n = 0; n < state->ncolumns && carry->obstacle == NULL; n++)
			carry->states[i].casts[n] =
				widening_cast(carry, old->columns[n], state->columns[n], state->call);
	}
	carry->is_identity = carry->obstacle == NULL && is_identity(carry);
	return carry;
}

/* A count that its result does not show is made up, where that result was imported. */
static bool
has_same_columns(const Carry *carry, const State *state, const State *old)
{
	if (state->ops != old->ops || !equal(state->args, old->args))
		return false;
	if (state->call->aggfnoid == old->call->aggfnoid)
		return state->call->inputcollid == old->call->inputcollid;
	return state->ops->serves != NULL && state->ops->serves(old, state) &&
		   (!(carry->old_caveats & CAVEAT_LACKS_COUNTS) || !result_tells_state(old) ||
			result_tells_state(state));
}

/* From the old states that have this filter.  False if it follows from none. */
static bool
derive_state(Carry *carry, int number, const Expr *filter)
{
	const State *state = &carry->to->states[number];
	StateCarry *plan = &carry->states[number];

	plan->is_of_rows =
		state->args == NIL && filter == NULL && !(carry->old_caveats & CAVEAT_LACKS_COUNTS);
	for (int i = 0; i < carry->from->nstates && !plan->is_of_rows; i++)
	{
		const State *old = &carry->from->states[i];

		if (state_is_recomputed(old) || !equal(old->call->aggfilter, filter))
			continue;
		if (has_same_columns(carry, state, old))
			plan->old = i;
		else if (state->ops->from_values != NULL && old->ops->to_values != NULL &&
				 (have_same_arguments(state, old, 1) || (state->args == NIL && old->args == NIL)))
			plan->alike = lappend_int(plan->alike, i);
	}
	return plan->is_of_rows || plan->old != NOT_KEPT || plan->alike != NIL;
}

/* A result that was worked out from rows serves only for the very same groups. */
static bool
derive_recomputed(Carry *carry, int number)
{
	for (int i = 0; i < carry->from->nkeys; i++)
		if (find_key(carry->to, carry->from->keys[i].expr) == NOT_KEPT)
			return false;
	for (int i = 0; i < carry->from->nstates; i++)
		if (equal(carry->from->states[i].call, carry->to->states[number].call))
			carry->states[number].old = i;
	return carry->states[number].old != NOT_KEPT;
}

static bool
derive_any_state(Carry *carry, int number)
{
	const Expr *filter = carry->to->states[number].call->aggfilter;

	if (state_is_recomputed(&carry->to->states[number]))
		return derive_recomputed(carry, number);
	if (state_needs_order(&carry->to->states[number]) &&
		!groups_follow_in_time(carry->from, carry->to, &carry->to->states[number]))
		return false;
	if (derive_state(carry, number, filter))
		return true;
	if (filter == NULL)
		return false;
	carry->states[number].filter = keyed_value(carry->facts, filter);
	return carry->states[number].filter.value != NULL && derive_state(carry, number, NULL);
}

Carry *
carry_to_other(const Totals *donor, int64 caveats, const Rollup *to)
{
	const Rollup *from = donor->on_table;
	Carry *carry = make_carry(from, caveats, to);
	ListCell *cell;

	carry->caveats &= ~CAVEATS_OF_LOWER;
	carry->facts = key_facts_create(donor, caveats);
	foreach(cell, list_difference(from->where, to->where))
		obstruct(carry, "It has only the rows where ", lfirst(cell), ".");
	carry->where =
		keyed_test(carry->facts, make_ands_explicit(list_difference(to->where, from->where)));
	for (int i = 0; i < to->nkeys; i++)
		if ((carry->keys[i].value = keyed_value(carry->facts, to->keys[i].expr)).value == NULL)
			obstruct(carry, "Its keys do not tell ", to->keys[i].expr, ".");
	for (int i = 0; i < to->nstates; i++)
		if (!derive_any_state(carry, i))
			obstruct(carry, "It keeps nothing that gives ", to->states[i].call, ".");
	return carry;
}

static void
copy_column(const Carry *carry, Columns to, int number, Columns from, int old, ExprState *cast)
{
	to.values[number] = carry->per_row->caseValue_datum = from.values[old];
	to.nulls[number] = carry->per_row->caseValue_isNull = from.nulls[old];
	if (cast != NULL)
		to.values[number] = ExecEvalExpr(cast, carry->per_row, &to.nulls[number]);
}

static void
carry_keys(Carry *carry, const Partial *row, Columns keys)
{
	for (int i = 0; i < carry->to->nkeys; i++)
	{
		const KeyCarry *plan = &carry->keys[i];
		NullableDatum value = {.isnull = true};

		if (plan->value.value != NULL && !keyed_value_get(carry->facts, plan->value, &value))
			obstruct(carry, "The rows of one of its groups may differ in ", carry->to->keys[i].expr,
					 ".");
		keys.values[i] = value.value;
		keys.nulls[i] = value.isnull;
		if (plan->old != NOT_KEPT)
			copy_column(carry, keys, i, row->row, plan->old, plan->cast);
	}
	copy_normal_keys(carry->to, keys, keys);
}

/* False if it is unknown, as those that it would follow from are. */
static bool
follow_from_alike(Carry *carry, int number, const Partial *row, Columns stored)
{
	const State *state = &carry->to->states[number];
	bool is_unknown = false;
	ListCell *cell;

	foreach(cell, carry->states[number].alike)
	{
		const State *old = &carry->from->states[lfirst_int(cell)];
		KeptValues values;

		is_unknown |= state_bit(row->unknown, lfirst_int(cell));
		if (state_bit(row->unknown, lfirst_int(cell)))
			continue;
		values = old->ops->to_values(old, columns_from(row->row, old->first_column),
									 !(carry->old_caveats & CAVEAT_LACKS_COUNTS));
		if (!have_all_arguments_alike(state, old))
			values.lacks |= FIELD_FIRST | FIELD_LAST;
		if (state->ops->from_values(state, values, stored))
			return true;
	}
	if (!is_unknown)
		obstruct(carry, "It keeps nothing that gives ", state->call, ".");
	return false;
}

static bool
passes_filter(Carry *carry, int number)
{
	NullableDatum passes = {BoolGetDatum(true)};

	if (carry->states[number].filter.value != NULL &&
		!keyed_value_get(carry->facts, carry->states[number].filter, &passes))
		obstruct(carry, "The rows of one of its groups may differ in ",
				 carry->to->states[number].call->aggfilter, ".");
	return !passes.isnull && DatumGetBool(passes.value);
}

/* False if it is unknown. */
static bool
carry_state(Carry *carry, int number, const Partial *row, Columns carried)
{
	const StateCarry *plan = &carry->states[number];
	const State *state = &carry->to->states[number];
	Columns stored = columns_from(carried, state->first_column);

	if (!passes_filter(carry, number))
		return true;
	if (plan->is_of_rows)
		return state->ops->from_values(state, values_counted(partial_rows(carry->from, row)),
									   stored);
	if (plan->old == NOT_KEPT)
		return plan->alike != NIL && follow_from_alike(carry, number, row, stored);
	if (state_bit(row->unknown, plan->old))
		return false;
	for (int n = 0; n < state->ncolumns; n++)
		copy_column(carry, stored, n, row->row, carry->from->states[plan->old].first_column + n,
					plan->casts[n]);
	return true;
}

static bool
meets_conditions(Carry *carry, const Partial *row)
{
	RowsMeeting meeting;

	if (carry->facts == NULL)
		return true;
	key_facts_load(carry->facts, row->row);
	meeting = keyed_test_get(carry->facts, carry->where);
	if (meeting == MET_BY_UNKNOWN)
		obstruct(carry, "Its keys do not tell which rows had ",
				 make_ands_explicit(list_difference(carry->to->where, carry->from->where)), ".");
	return meeting == MET_BY_ALL;
}

static void
carry_group(Carry *carry, const Partial *row)
{
	const Rollup *to = carry->to;
	Partial carried = {NO_LEAF, make_row(to->ncolumns)};
	VarBit *unknown = make_state_bits(to, CurrentMemoryContext);

	carry_keys(carry, row, carried.row);
	set_count(carried.row, rows_column(to), partial_rows(carry->from, row));
	for (int i = 0; i < to->nstates; i++)
	{
		if (carry_state(carry, i, row, carried.row))
			continue;
		set_state_bit(unknown, i);
		carried.unknown = unknown;
	}
	carry->rows += partial_rows(to, &carried);
	carry->unknowns += carried.unknown != NULL;
	if (carry->obstacle == NULL && carry->sink.function != NULL)
		sink_put(carry->sink, &carried);
}

/* An obstacle is in the memory of its row, which then stays. */
void
carry_row(const Partial *row, void *argument)
{
	Carry *carry = argument;
	MemoryContext caller;

	CHECK_FOR_INTERRUPTS();
	if (carry->obstacle != NULL)
		return;
	ResetExprContext(carry->per_row);
	caller = MemoryContextSwitchTo(carry->per_row->ecxt_per_tuple_memory);
	if (meets_conditions(carry, row))
		carry_group(carry, row);
	MemoryContextSwitchTo(caller);
}
