/*
 * evaluator.c
 *	  Evaluates an owner's expressions for rows that come one at a time.
 *
 * They are compiled once, against a slot that has just their inputs, and so
 * serve partitions of any column order.
 */
#include "postgres.h"

#include "executor/executor.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "utils/lsyscache.h"

#include "rollup/evaluator.h"
#include "rollup/expression.h"
#include "store/run.h"

static void
compile(Evaluator *evaluator, const List *where, const List *outputs)
{
	List *inputs = NIL;
	List *conditions = (List *) renumber_columns((Node *) where, &inputs);
	List *results = (List *) renumber_columns((Node *) outputs, &inputs);
	TupleTableSlot *output;
	List *targets = NIL;
	ListCell *cell;

	evaluator->inputs = palloc(sizeof(AttrNumber) * list_length(inputs));
	foreach(cell, inputs)
		evaluator->inputs[evaluator->ninputs++] = lfirst_node(Var, cell)->varattno;
	evaluator->input = MakeSingleTupleTableSlot(ExecTypeFromExprList(inputs), &TTSOpsVirtual);
	evaluator->context = CreateStandaloneExprContext();
	evaluator->context->ecxt_scantuple = ExecStoreAllNullTuple(evaluator->input);

	if (conditions != NIL)
		evaluator->where =
			ExecInitQual(list_make1(expression_planner(make_ands_explicit(conditions))), NULL);
	foreach(cell, results)
		targets =
			lappend(targets, makeTargetEntry(expression_planner(lfirst(cell)),
											 (AttrNumber) (list_length(targets) + 1), NULL, false));
	output = MakeSingleTupleTableSlot(ExecTypeFromTL(targets), &TTSOpsVirtual);
	evaluator->projection =
		ExecBuildProjectionInfo(targets, evaluator->context, output, NULL, NULL);
	evaluator->outputs = (Columns){output->tts_values, output->tts_isnull};
}

Evaluator *
evaluator_create(const List *where, const List *outputs, Oid owner)
{
	Evaluator *evaluator = palloc0(sizeof(Evaluator));
	StoreScope scope = store_become(owner);

	evaluator->owner = owner;
	evaluator->runs_user_code =
		may_run_user_code((Node *) where) || may_run_user_code((Node *) outputs);
	store_pin_output_styles();
	compile(evaluator, where, outputs);
	store_become_caller(scope);
	return evaluator;
}

static inline bool
evaluate_input(const Evaluator *evaluator)
{
	if (!ExecQual(evaluator->where, evaluator->context))
		return false;
	ExecProject(evaluator->projection);
	return true;
}

bool
evaluate(Evaluator *evaluator, Columns row, const AttrNumber *columns)
{
	StoreScope scope;
	bool passes;

	ResetExprContext(evaluator->context);
	for (int i = 0; i < evaluator->ninputs; i++)
	{
		evaluator->input->tts_values[i] = row.values[columns[i] - 1];
		evaluator->input->tts_isnull[i] = row.nulls[columns[i] - 1];
	}
	if (likely(!evaluator->runs_user_code))
		return evaluate_input(evaluator);

	scope = store_become(evaluator->owner);
	store_pin_output_styles();
	passes = evaluate_input(evaluator);
	store_become_caller(scope);
	return passes;
}

AttrNumber *
evaluator_columns_in(const Evaluator *evaluator, Oid source, Oid table)
{
	AttrNumber *columns;

	if (table == source)
		return evaluator->inputs;
	columns = palloc(sizeof(AttrNumber) * evaluator->ninputs);
	for (int i = 0; i < evaluator->ninputs; i++)
		columns[i] = column_in(table, source, evaluator->inputs[i]);
	return columns;
}
