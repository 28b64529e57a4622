/*
 * evaluate.c
 *	  A definition's expressions, compiled for the rows of one leaf.
 */
#include "postgres.h"

#include "access/sysattr.h"
#include "access/table.h"
#include "catalog/partition.h"
#include "executor/executor.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "utils/datum.h"
#include "utils/rel.h"

#include "store/store.h"
#include "totals/evaluate.h"

static bool
is_user_function(Oid function, void *unused)
{
	return function >= FirstGenbkiObjectId && !extension_has_function(function);
}

static bool
has_user_code(Node *node, void *unused)
{
	if (node == NULL)
		return false;
	return IsA(node, CoerceToDomain) || check_functions_in_node(node, is_user_function, NULL) ||
		   expression_tree_walker(node, has_user_code, NULL);
}

bool
may_run_user_code(const Definition *definition)
{
	return has_user_code((Node *) definition_expressions(definition), NULL);
}

/* A partition may have its columns in another order. */
static List *
for_leaf(List *exprs, Relation leaf, Relation source)
{
	return (List *) expression_planner((Expr *) map_partition_varattnos(exprs, 1, leaf, source));
}

static ExprState *
compile(Expr *expr, Relation leaf, Relation source)
{
	return expr ? ExecInitExpr(linitial(for_leaf(list_make1(expr), leaf, source)), NULL) : NULL;
}

static ProjectionInfo *
compile_row(List *exprs, ExprContext *context)
{
	List *targets = NIL;
	ListCell *cell;

	foreach(cell, exprs)
		targets =
			lappend(targets, makeTargetEntry(lfirst(cell), (AttrNumber) (list_length(targets) + 1),
											 NULL, false));
	return ExecBuildProjectionInfo(
		targets, context, MakeSingleTupleTableSlot(ExecTypeFromTL(targets), &TTSOpsVirtual), NULL,
		NULL);
}

/* FILTER guards its arguments too, as in sum(1 / x) FILTER (WHERE x <> 0). */
static Expr *
filtered(Expr *arg, Expr *filter)
{
	CaseExpr *guard;
	CaseWhen *when;

	if (filter == NULL)
		return arg;
	when = makeNode(CaseWhen);
	when->expr = filter;
	when->result = arg;
	guard = makeNode(CaseExpr);
	guard->casetype = exprType((Node *) arg);
	guard->casecollid = exprCollation((Node *) arg);
	guard->args = list_make1(when);
	guard->defresult = (Expr *) makeNullConst(guard->casetype, -1, guard->casecollid);
	return (Expr *) guard;
}

static List *
state_arguments(const Definition *definition)
{
	List *args = NIL;
	ListCell *cell;

	for (int i = 0; i < definition->nstates; i++)
	{
		const KeptState *state = &definition->states[i];

		foreach(cell, state->args ? state->args : list_make1(makeBoolConst(true, false)))
			args = lappend(args, filtered(lfirst(cell), state->filter));
	}
	return args;
}

Evaluator *
evaluator_create(const Definition *definition, Relation leaf)
{
	Relation source = table_open(definition->source, AccessShareLock);
	Evaluator *evaluator = palloc0(sizeof(Evaluator));
	Bitmapset *inputs = NULL;
	List *keys = NIL;

	for (int i = 0; i < definition->nkeys; i++)
		keys = lappend(keys, definition->keys[i].expr);

	evaluator->context = CreateStandaloneExprContext();
	evaluator->where = compile(definition->where, leaf, source);
	evaluator->time = compile(definition->bucket ? definition->bucket->time : NULL, leaf, source);
	evaluator->keys = compile_row(for_leaf(keys, leaf, source), evaluator->context);
	evaluator->args =
		compile_row(for_leaf(state_arguments(definition), leaf, source), evaluator->context);

	pull_varattnos((Node *) for_leaf(definition_expressions(definition), leaf, source), 1, &inputs);
	for (int bit = -1; (bit = bms_next_member(inputs, bit)) >= 0;)
		evaluator->inputs =
			lappend_int(evaluator->inputs, bit + FirstLowInvalidHeapAttributeNumber);

	table_close(source, AccessShareLock);
	return evaluator;
}

bool
evaluator_inputs_differ(const Evaluator *evaluator, TupleTableSlot *one, TupleTableSlot *other)
{
	ListCell *cell;

	foreach(cell, evaluator->inputs)
	{
		Form_pg_attribute column = TupleDescAttr(one->tts_tupleDescriptor, lfirst_int(cell) - 1);
		bool one_is_null;
		bool other_is_null;
		Datum one_value = slot_getattr(one, column->attnum, &one_is_null);
		Datum other_value = slot_getattr(other, column->attnum, &other_is_null);

		if (one_is_null != other_is_null ||
			(!one_is_null &&
			 !datum_image_eq(one_value, other_value, column->attbyval, column->attlen)))
			return true;
	}
	return false;
}
