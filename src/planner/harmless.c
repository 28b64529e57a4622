/*
 * harmless.c
 *	  Expressions that can be evaluated for any row, even one that the query never sees.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "rewrite/rewriteManip.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/numeric.h"
#include "utils/typcache.h"

#include "calc/decimal.h"
#include "expr/expression.h"
#include "planner/harmless.h"
#include "planner/spelling.h"
#include "rollup/factor.h"
#include "totals/answer/cut.h"
#include "totals/answer/known_step.h"

/* A numeric can have more, on either side of its point. */
#define MAX_DIGITS 16000

#define INTEGER_DIGITS 19
#define DECLARED_DIGITS (NUMERIC_MAX_PRECISION - NUMERIC_MIN_SCALE)

/* From about 1900 to 2100.  Time 0 is the year 2000. */
#define USUAL_TIMES ((int128) 36500 * USECS_PER_DAY)

/* At most, with those after its point.  More than MAX_DIGITS if that is not known. */
static int
digits_of(const Node *node)
{
	const OpExpr *operation = (const OpExpr *) node;
	const Const *constant = (const Const *) node;
	int32 typmod = exprTypmod(node);
	Oid type = getBaseTypeAndTypmod(exprType(node), &typmod);

	check_stack_depth();
	if (type == INT2OID || type == INT4OID || type == INT8OID)
		return INTEGER_DIGITS;
	if (type != NUMERICOID)
		return MAX_DIGITS + 1;
	if (typmod >= 0)
		return DECLARED_DIGITS;
	if (IsA(node, Const))
		return constant->constisnull || numeric_is_inf(DatumGetNumeric(constant->constvalue))
				   ? MAX_DIGITS + 1
				   : (int) strlen(numeric_to_cstring(DatumGetNumeric(constant->constvalue)));
	if (IsA(node, RelabelType))
		return digits_of((const Node *) ((const RelabelType *) node)->arg);
	if (before_widening((const Expr *) node) != NULL)
		return digits_of((const Node *) before_widening((const Expr *) node));
	if (IsA(node, OpExpr) &&
		(operation->opfuncid == F_NUMERIC_ADD || operation->opfuncid == F_NUMERIC_SUB ||
		 operation->opfuncid == F_NUMERIC_MUL))
		return Min(digits_of(linitial(operation->args)), MAX_DIGITS) +
			   Min(digits_of(lsecond(operation->args)), MAX_DIGITS) + 1;
	return MAX_DIGITS + 1;
}

bool
is_bounded_decimal(const void *expr)
{
	return exprType(expr) == NUMERICOID && digits_of(expr) <= MAX_DIGITS;
}

/* The server does not call these leakproof, but they raise no error. */
static bool
compares_numerics(Oid function)
{
	return function == F_NUMERIC_EQ || function == F_NUMERIC_NE || function == F_NUMERIC_LT ||
		   function == F_NUMERIC_LE || function == F_NUMERIC_GT || function == F_NUMERIC_GE;
}

static bool
function_can_fail(Oid function, void *unused)
{
	return function != F_NUMERIC_INT2 && function != F_NUMERIC_INT4 && function != F_NUMERIC_INT8 &&
		   !compares_numerics(function) && !get_func_leakproof(function);
}

static bool
can_fail(Node *node, void *unused)
{
	if (node == NULL || !cut_arguments_can_fail(list_make1(node), false))
		return false;
	switch (nodeTag(node))
	{
		case T_OpExpr:
			if (is_bounded_decimal(node))
				return can_fail((Node *) ((OpExpr *) node)->args, NULL);
			/* FALLTHROUGH */
		case T_FuncExpr:
		case T_ScalarArrayOpExpr:
			return check_functions_in_node(node, function_can_fail, NULL) ||
				   expression_tree_walker(node, can_fail, NULL);
		case T_ArrayExpr:
			return ((ArrayExpr *) node)->multidims || expression_tree_walker(node, can_fail, NULL);
		case T_List:
		case T_TargetEntry:
		case T_RelabelType:
		case T_CoalesceExpr:
		case T_CaseExpr:
		case T_BoolExpr:
		case T_NullTest:
		case T_BooleanTest:
			return expression_tree_walker(node, can_fail, NULL);
		default:
			return true;
	}
}

bool
is_harmless(const void *expr)
{
	return !can_fail((Node *) expr, NULL) && !contain_volatile_functions((Node *) expr);
}

static Expr *
is_usual_time(Expr *time)
{
	Oid type = exprType((Node *) time);
	Oid less = lookup_type_cache(type, TYPECACHE_LT_OPR)->lt_opr;

	return make_andclause(list_make2(
		make_operator(less, make_constant(type, time_to_datum(type, -USUAL_TIMES)), time),
		make_operator(less, time, make_constant(type, time_to_datum(type, USUAL_TIMES)))));
}

bool
guard_time(Expr *expr, GuardedTime *guarded)
{
	List *columns =
		IsA(expr, FuncExpr) || IsA(expr, OpExpr) ? pull_vars_of_level((Node *) expr, 0) : NIL;
	Var *time = list_length(columns) == 1 ? linitial(columns) : NULL;
	CoarserTime cut;
	Expr *folded;

	if (time == NULL || time->varno != 1 || !is_time_type(time->vartype) ||
		!cut_read(expr, (Expr *) time, &cut) || cut.steps == NIL || cut.rest != NULL ||
		cut_arguments_can_fail(cut.arguments, false) || checkExprHasSubLink((Node *) expr))
		return false;
	folded = (Expr *) eval_const_expressions(NULL, (Node *) expr);
	if (!cut_read(folded, (Expr *) time, &cut) || !has_one_spelling(folded) ||
		!cut_succeeds(&cut, time->vartype, -USUAL_TIMES) ||
		!cut_succeeds(&cut, time->vartype, USUAL_TIMES))
		return false;
	*guarded = (GuardedTime){expr, make_case(is_usual_time((Expr *) time), expr, NULL),
							 make_case(is_usual_time((Expr *) time), NULL, (Expr *) time)};
	return true;
}

static Node *
replace_time(Node *node, Expr *time)
{
	if (node != NULL && IsA(node, Var) && ((Var *) node)->varlevelsup == 0)
		return (Node *) time;
	return expression_tree_mutator(node, replace_time, time);
}

Expr *
guarded_time_result(const GuardedTime *guarded, Expr *usual, Expr *rare)
{
	Expr *result = make_coalesce(usual, (Expr *) replace_time((Node *) guarded->written, rare));

	exprSetCollation((Node *) result, exprCollation((Node *) guarded->written));
	return result;
}

Expr *
behind_guard(const Expr *expr)
{
	const CaseExpr *choice = (const CaseExpr *) expr;
	const CaseWhen *arm;
	List *columns;

	if (!IsA(choice, CaseExpr) || list_length(choice->args) != 1)
		return NULL;
	arm = linitial(choice->args);
	columns = pull_vars_of_level((Node *) arm->expr, 0);
	if (columns == NIL || !is_time_type(exprType(linitial(columns))) ||
		!equal(arm->expr, is_usual_time(linitial(columns))))
		return NULL;
	return arm->result;
}
