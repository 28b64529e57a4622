/*
 * cut.c
 *	  Coarser times, such as date_trunc('day', at), and whether one cuts a bucket.
 *
 * A coarser time is a chain of steps.  We pass a whole range of times along it, and if at some
 * step just one value is left, the expression is constant over that range.
 *
 * The query may never make a call, as in an arm of a CASE, so ours must not fail.  One that
 * might is not made, and counts as cutting the range.
 */
#include "postgres.h"

#include "access/xact.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"

#include "totals/answer/cut.h"
#include "totals/answer/known_step.h"
#include "totals/answer/span.h"
#include "totals/answer/step.h"
#include "totals/answer/step_arguments.h"

#define MAX_STEPS 12

/* How much further a range that has proved constant is tried next. */
#define GROWTH 8

struct Cuts
{
	List *chains; /* each a list of TimeStep */
	ColumnType time_type;
	MemoryContext garbage;
	Datum representative;
	Span represented; /* empty if there is none */
};

static Enclosure
enclose_times(ColumnType type, int128 first, int128 last)
{
	return (Enclosure){type, 1, {{time_to_datum(type.oid, first), time_to_datum(type.oid, last)}}};
}

static bool
is_call_of(const Node *node, Oid function)
{
	if (IsA(node, OpExpr))
		return get_opcode(((const OpExpr *) node)->opno) == function;
	return IsA(node, FuncExpr) && ((const FuncExpr *) node)->funcid == function;
}

/* Of the form time - interval '1 day' * integer. */
static bool
goes_back_whole_days(const Node *node)
{
	const OpExpr *product;
	const Const *unit;

	if (!IsA(node, OpExpr) || !is_call_of(node, F_TIMESTAMP_MI_INTERVAL))
		return false;
	product = lsecond(((const OpExpr *) node)->args);
	if (!IsA(product, OpExpr) || !is_call_of((const Node *) product, F_INTERVAL_MUL))
		return false;
	unit = linitial(product->args);
	return IsA(unit, Const) && !unit->constisnull &&
		   DatumGetIntervalP(unit->constvalue)->month == 0 &&
		   DatumGetIntervalP(unit->constvalue)->time == 0 &&
		   is_call_of(lsecond(product->args), F_FLOAT8_INT4);
}

static bool
truncates_to_day(const Expr *expr, const StepCall *call)
{
	const Const *unit;

	if (!is_call_of((const Node *) expr, F_DATE_TRUNC_TEXT_TIMESTAMP))
		return false;
	unit = linitial(call->arguments);
	return IsA(unit, Const) && !unit->constisnull &&
		   pg_strcasecmp(TextDatumGetCString(unit->constvalue), "day") == 0;
}

/* It stands for a subquery's column or a CASE's subject, and has a value only in its place. */
static bool
has_placeholder(Node *node, void *unused)
{
	if (node == NULL || IsA(node, CaseExpr) || IsA(node, SubLink))
		return false;
	return IsA(node, CaseTestExpr) ||
		   (IsA(node, Param) && ((Param *) node)->paramkind == PARAM_SUBLINK) ||
		   expression_tree_walker(node, has_placeholder, NULL);
}

static bool
read_steps(const Expr *expr, const Expr *time, int depth, CoarserTime *read)
{
	StepCall call;

	if (equal(expr, time))
		return true;
	if (depth == MAX_STEPS || !step_read(expr, time, &call))
		return false;

	/*
	 * Rails finds a week's start by going back as many days as have passed.  However many those
	 * are, the day changes when it would have without them; but later steps get another value.
	 */
	if (depth == 0 && truncates_to_day(expr, &call) && goes_back_whole_days((Node *) call.input))
	{
		read->rest = lsecond(((OpExpr *) call.input)->args);
		call.input = linitial(((OpExpr *) call.input)->args);
	}
	if (contain_vars_of_level((Node *) call.arguments, 0) ||
		has_placeholder((Node *) call.arguments, NULL) ||
		!read_steps(call.input, time, depth + 1, read))
		return false;
	read->steps = lappend(read->steps, call.items);
	read->arguments = list_concat(read->arguments, call.arguments);
	read->is_coarser |= call.is_coarser;
	return true;
}

bool
cut_read(const Expr *expr, const Expr *time, CoarserTime *read)
{
	*read = (CoarserTime){expr, .is_coarser = exprType((const Node *) time) == DATEOID};
	return read_steps(expr, time, 0, read) && read->is_coarser;
}

static bool
is_clock_function(Oid function)
{
	return function == F_NOW || function == F_TRANSACTION_TIMESTAMP ||
		   function == F_STATEMENT_TIMESTAMP;
}

static bool
function_can_fail(Oid function, void *unused)
{
	return !is_clock_function(function) && function != F_NUMERIC_INT4 &&
		   function != F_NUMERIC_INT8 && !get_func_leakproof(function);
}

static bool
find_clock(Node *node, Expr **clock)
{
	if (node == NULL)
		return false;
	*clock = (Expr *) node;
	if (IsA(node, FuncExpr) && is_clock_function(((FuncExpr *) node)->funcid))
		return true;
	if (IsA(node, SQLValueFunction))
		return is_time_type(exprType(node));
	return expression_tree_walker(node, find_clock, clock);
}

bool
cut_succeeds(const CoarserTime *cut, Oid time_type, int128 time)
{
	Enclosure times = enclose_times(column_type(time_type, -1, InvalidOid), time, time);
	int taken = 0;
	ListCell *cell;

	foreach(cell, cut->steps)
	{
		TimeStep *step = time_step_create(lfirst(cell));
		int count = get_func_nargs(known_step_from_items(lfirst(cell)).function) - 1;
		NullableDatum *values = palloc(sizeof(NullableDatum) * count);

		for (int i = 0; i < count; i++)
		{
			const Const *value = list_nth(cut->arguments, taken++);

			if (!IsA(value, Const))
				return false;
			values[i] = (NullableDatum){value->constvalue, value->constisnull};
		}
		time_step_set_arguments(step, values);
		if (!time_step_apply(step, &times))
			return false;
	}
	return true;
}

/* As now() - interval '1 day' is. */
static bool
is_safe_time_by_clock(Node *node)
{
	CoarserTime read = {0};
	Expr *clock;

	return find_clock(node, &clock) && read_steps((Expr *) node, clock, 0, &read) &&
		   cut_succeeds(&read, exprType((Node *) clock), GetCurrentTransactionStartTimestamp());
}

/* A common way to name the session's zone. */
static bool
reads_zone_setting(const Node *node)
{
	const FuncExpr *call = (const FuncExpr *) node;
	const Const *name;

	if (!IsA(call, FuncExpr) || call->funcid != F_CURRENT_SETTING_TEXT)
		return false;
	name = linitial(call->args);
	return IsA(name, Const) && !name->constisnull &&
		   pg_strcasecmp(TextDatumGetCString(name->constvalue), "timezone") == 0;
}

static bool
expression_can_fail(Node *node, void *unused)
{
	if (node == NULL || reads_zone_setting(node) || is_safe_time_by_clock(node))
		return false;
	switch (nodeTag(node))
	{
		case T_Const:
		case T_Param:
		case T_Var:
		case T_SQLValueFunction:
			return false;
		case T_List:
		case T_RelabelType:
		case T_CoalesceExpr:
		case T_CaseExpr:
		case T_CaseWhen:
		case T_CaseTestExpr:
		case T_BoolExpr:
		case T_NullTest:
		case T_FuncExpr:
		case T_OpExpr:
			return check_functions_in_node(node, function_can_fail, NULL) ||
				   expression_tree_walker(node, expression_can_fail, NULL);
		default:
			return true;
	}
}

static bool
has_input(Node *node, void *unused)
{
	return node != NULL &&
		   (IsA(node, Param) || IsA(node, Var) || IsA(node, SubLink) || IsA(node, CoerceToDomain) ||
			expression_tree_walker(node, has_input, NULL));
}

bool
cut_arguments_can_fail(const List *arguments, bool are_folded)
{
	ListCell *cell;

	foreach(cell, arguments)
	{
		Node *argument = lfirst(cell);

		if (expression_can_fail(argument, NULL) &&
			(!are_folded || has_input(argument, NULL) || contain_mutable_functions(argument)))
			return true;
	}
	return false;
}

Cuts *
cuts_create(const List *list, Oid time_type)
{
	Cuts *cuts = palloc0(sizeof(Cuts));
	ListCell *chain;
	ListCell *cell;

	if (list == NIL)
		return cuts;
	cuts->time_type = column_type(time_type, -1, InvalidOid);
	cuts->garbage =
		AllocSetContextCreate(CurrentMemoryContext, "combine_calc cuts", ALLOCSET_DEFAULT_SIZES);
	foreach(chain, list)
	{
		List *steps = NIL;

		foreach(cell, (List *) lfirst(chain))
			steps = lappend(steps, time_step_create(lfirst(cell)));
		cuts->chains = lappend(cuts->chains, steps);
	}
	return cuts;
}

void
cuts_set_values(Cuts *cuts, const NullableDatum *values)
{
	ListCell *chain;
	ListCell *cell;

	cuts->represented = (Span){1, 0};
	foreach(chain, cuts->chains)
		foreach(cell, (List *) lfirst(chain))
			values = time_step_set_arguments(lfirst(cell), values);
}

static bool
is_constant(const List *steps, Enclosure values)
{
	ListCell *cell;

	foreach(cell, steps)
	{
		if (enclosure_is_one_value(&values))
			return true;
		if (!time_step_apply(lfirst(cell), &values))
			return false;
	}
	return enclosure_is_one_value(&values);
}

bool
cuts_spare(Cuts *cuts, int128 first, int128 last)
{
	MemoryContext caller;
	bool is_spared = true;
	ListCell *cell;

	if (cuts->chains == NIL)
		return true;
	if (!is_safe_time(first) || !is_safe_time(last))
		return false;
	caller = MemoryContextSwitchTo(cuts->garbage);
	foreach(cell, cuts->chains)
		is_spared =
			is_spared && is_constant(lfirst(cell), enclose_times(cuts->time_type, first, last));
	MemoryContextSwitchTo(caller);
	MemoryContextReset(cuts->garbage);
	return is_spared;
}

/* Rows tend to come in order, so it tries to take in those to come as well. */
static bool
extend_represented(Cuts *cuts, int128 time)
{
	Span needed = {Min(cuts->represented.first, time), Max(cuts->represented.last, time)};
	Span hoped = needed;

	if (time == needed.last)
		hoped.last += GROWTH * (needed.last - needed.first);
	else
		hoped.first -= GROWTH * (needed.last - needed.first);
	if (!cuts_spare(cuts, needed.first, needed.last))
		return false;
	cuts->represented = cuts_spare(cuts, hoped.first, hoped.last) ? hoped : needed;
	return true;
}

Datum
cuts_representative(Cuts *cuts, Datum given)
{
	int128 time = time_from_datum(cuts->time_type.oid, given);

	if (span_is_empty(cuts->represented) ||
		((time < cuts->represented.first || time > cuts->represented.last) &&
		 !extend_represented(cuts, time)))
	{
		cuts->representative = given;
		cuts->represented = cuts->chains != NIL ? (Span){time, time} : ALL_TIME;
	}
	return cuts->representative;
}
