/*
 * compiler.c
 *	  Turning an expression into steps.
 *
 * A node that evaluates all its arguments becomes a step with those as its operands.  Any other,
 * if it has no step of its own kind, goes to the server whole, with its columns as operands.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "utils/lsyscache.h"

#include "plan_nodes/batch/call_step.h"
#include "plan_nodes/batch/compiler.h"
#include "plan_nodes/batch/logic_steps.h"

static Step *
column_step(StepCompiler *compiler, Var *column)
{
	Step **step = &compiler->columns[column->varattno - 1];

	if (*step == NULL)
	{
		*step = palloc0(sizeof(Step));
		(*step)->expr = &column->xpr;
	}
	return *step;
}

/* Only the first is evaluated for all rows, if `is_lazy`. */
static List *
compile_each(StepCompiler *compiler, List *exprs, bool is_conditional, bool is_lazy)
{
	List *steps = NIL;
	ListCell *cell;

	foreach(cell, exprs)
		steps = lappend(steps, compile_step(compiler, lfirst(cell),
											is_conditional || (is_lazy && steps != NIL)));
	return steps;
}

/* The operand of a cast keeps its domain, where that of any other call is relabelled. */
static void
note_operand_types(Kernel *kernel)
{
	kernel->operand_types[0] = getBaseType(exprType(linitial(kernel->operands)));
	kernel->operand_types[1] = getBaseType(exprType(llast(kernel->operands)));
}

/* It has no loop if there is none. */
static Kernel
choose_kernel(Expr *expr)
{
	Kernel kernel = {.result_type = exprType((Node *) expr)};
	Oid function = InvalidOid;

	if (IsA(expr, FuncExpr))
	{
		function = ((FuncExpr *) expr)->funcid;
		kernel.operands = ((FuncExpr *) expr)->args;
	}
	else if (IsA(expr, OpExpr))
	{
		function = ((OpExpr *) expr)->opfuncid;
		kernel.operands = ((OpExpr *) expr)->args;
	}
	if (kernel.operands == NIL)
		return kernel;
	note_operand_types(&kernel);
	if (choose_integer_kernel(&kernel, function) || choose_float_kernel(&kernel, function) ||
		choose_decimal_kernel(&kernel, function) ||
		(IsA(expr, OpExpr) ? choose_comparison_kernel(&kernel, ((OpExpr *) expr)->opno)
						   : choose_time_kernel(&kernel, expr)))
		note_operand_types(&kernel);
	return kernel;
}

/* NIL unless it is sure to evaluate them all. */
static List *
eager_arguments(Expr *expr)
{
	switch (nodeTag(expr))
	{
		case T_FuncExpr:
			return ((FuncExpr *) expr)->args;
		case T_OpExpr:
		case T_DistinctExpr:
		case T_NullIfExpr:
			return ((OpExpr *) expr)->args;
		case T_ScalarArrayOpExpr:
			return ((ScalarArrayOpExpr *) expr)->args;
		case T_MinMaxExpr:
			return ((MinMaxExpr *) expr)->args;
		case T_CoerceViaIO:
			return list_make1(((CoerceViaIO *) expr)->arg);
		case T_BooleanTest:
			return list_make1(((BooleanTest *) expr)->arg);
		default:
			return NIL;
	}
}

/* Those that have columns.  A chain of functions of one value, with no kernel, counts as one. */
static List *
parts_of_call(Expr *expr)
{
	List *parts = NIL;
	List *inner;
	ListCell *cell;
	Expr *only;

	check_stack_depth();
	foreach(cell, eager_arguments(expr))
		if (contain_var_clause(lfirst(cell)))
			parts = lappend(parts, lfirst(cell));
	if (parts == NIL || list_length(parts) > 1)
		return parts;
	only = linitial(parts);
	inner = parts_of_call(only);
	return list_length(inner) == 1 && choose_kernel(only).loop == NULL ? inner : parts;
}

/* A parameter from elsewhere in the plan may change when the node is scanned again. */
static bool
has_plan_parameter(Node *node, void *unused)
{
	return node != NULL && ((IsA(node, Param) && ((Param *) node)->paramkind != PARAM_EXTERN) ||
							expression_tree_walker(node, has_plan_parameter, NULL));
}

/* Is its result a matter of that part alone? */
static bool
is_function_of(Expr *expr, Node *part)
{
	return !has_plan_parameter((Node *) expr, NULL) && exprType(part) != RECORDOID &&
		   !contain_mutable_functions((Node *) expr);
}

static Step *
compile_call(StepCompiler *compiler, Expr *expr, bool is_conditional)
{
	Kernel kernel = choose_kernel(expr);
	List *parts = NIL;
	bool remembers = false;

	if (kernel.loop != NULL)
		parts = kernel.operands;
	else
	{
		parts = parts_of_call(expr);
		if (parts == NIL)
			parts = pull_var_clause((Node *) expr, 0);
		remembers = list_length(parts) == 1 && is_function_of(expr, linitial(parts));
	}
	compiler->nmemos += remembers;
	return call_step_create(expr, parts, compile_each(compiler, parts, is_conditional, false),
							kernel, remembers);
}

/*
 * With the value that a simple CASE tests in its place.  NULL if that is not where it
 * usually is.
 */
static Expr *
condition_of(const CaseExpr *choice, const CaseWhen *when)
{
	OpExpr *comparison = (OpExpr *) copyObject(when->expr);
	Expr **tested;

	if (choice->arg == NULL)
		return when->expr;
	if (!IsA(comparison, OpExpr))
		return NULL;
	tested = (Expr **) &linitial(comparison->args);
	if (IsA(*tested, RelabelType))
		tested = &((RelabelType *) *tested)->arg;
	if (!IsA(*tested, CaseTestExpr))
		return NULL;
	*tested = copyObject(choice->arg);
	return &comparison->xpr;
}

static Step *
compile_case(StepCompiler *compiler, CaseExpr *choice, bool is_conditional)
{
	List *conditions = NIL;
	List *results = NIL;
	ListCell *cell;

	foreach(cell, choice->args)
	{
		conditions = lappend(conditions, condition_of(choice, lfirst(cell)));
		results = lappend(results, lfirst_node(CaseWhen, cell)->result);
	}
	if (list_member_ptr(conditions, NULL))
		return compile_call(compiler, &choice->xpr, is_conditional);

	/* The first condition is evaluated for all rows, though it is told which those are. */
	conditions = compile_each(compiler, conditions, is_conditional, true);
	return case_step_create(
		choice, conditions,
		compile_each(compiler, lappend(results, choice->defresult), true, false));
}

static Step *
compile_anew(StepCompiler *compiler, Expr *expr, bool is_conditional)
{
	if (!contain_var_clause((Node *) expr))
		return uniform_step_create(expr);
	if (IsA(expr, CaseExpr))
		return compile_case(compiler, (CaseExpr *) expr, is_conditional);
	if (IsA(expr, CoalesceExpr))
		return coalesce_step_create(
			(CoalesceExpr *) expr,
			compile_each(compiler, ((CoalesceExpr *) expr)->args, is_conditional, true));
	if (IsA(expr, BoolExpr))
		return boolean_step_create(
			(BoolExpr *) expr,
			compile_each(compiler, ((BoolExpr *) expr)->args, is_conditional, true));
	if (IsA(expr, NullTest) && !((NullTest *) expr)->argisrow)
		return null_test_step_create(
			(NullTest *) expr, compile_step(compiler, ((NullTest *) expr)->arg, is_conditional));
	return compile_call(compiler, expr, is_conditional);
}

Step *
compile_step(StepCompiler *compiler, Expr *expr, bool is_conditional)
{
	ListCell *cell;
	Step *step;

	check_stack_depth();
	while (IsA(expr, RelabelType))
		expr = ((RelabelType *) expr)->arg;
	if (IsA(expr, Var))
		return column_step(compiler, (Var *) expr);
	foreach(cell, compiler->shared)
		if (equal(((Step *) lfirst(cell))->expr, expr))
			return lfirst(cell);
	step = compile_anew(compiler, expr, is_conditional);
	if (!is_conditional || step->is_constant)
		compiler->shared = lappend(compiler->shared, step);
	return step;
}
