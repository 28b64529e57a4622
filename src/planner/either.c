/*
 * either.c
 *	  Two queries with the same columns as one, which runs only one of them each time.
 */
#include "postgres.h"

#include "nodes/makefuncs.h"
#include "parser/parse_relation.h"
#include "rewrite/rewriteManip.h"

#include "compat.h"
#include "expr/expression.h"
#include "planner/either.h"

static RangeTblRef *
add_subquery(Query *query, Query *subquery)
{
	ParseState *state = make_parsestate(NULL);
	RangeTblRef *reference = makeNode(RangeTblRef);

	IncrementVarSublevelsUp((Node *) subquery, 1, 1);
	lend_range_table(query, state);
	addRangeTableEntryForSubquery(state, subquery, makeAlias("either", NIL), false, true);
	adopt_range_table(query, state);
	reference->rtindex = list_length(query->rtable);
	return reference;
}

/* Its columns are those of relation 1, which that subquery is to become. */
static Query *
query_with_columns_of(const Query *subquery)
{
	Query *query = makeNode(Query);
	ListCell *cell;

	query->commandType = CMD_SELECT;
	query->canSetTag = true;
	query->jointree = makeFromExpr(NIL, NULL);
	foreach(cell, subquery->targetList)
	{
		TargetEntry *entry = lfirst(cell);

		if (!entry->resjunk)
			add_output(query, (Expr *) makeVarFromTargetEntry(1, entry))->resname = entry->resname;
	}
	return query;
}

/* A condition that has no column of its own query is tested once, before any row is read. */
static Query *
only_if(const Expr *condition, BoolTestType outcome, Query *subquery)
{
	Query *query = query_with_columns_of(subquery);
	BooleanTest *test = makeNode(BooleanTest);

	*test = (BooleanTest){test->xpr, copyObjectImpl(condition), outcome, -1};
	query->jointree = makeFromExpr(list_make1(add_subquery(query, subquery)), (Node *) test);
	return query;
}

Query *
either_query(const Expr *condition, Query *first, Query *second)
{
	Query *query = query_with_columns_of(second);
	SetOperationStmt *both = makeNode(SetOperationStmt);
	ListCell *cell;

	both->op = SETOP_UNION;
	both->all = true;
	both->larg = (Node *) add_subquery(query, only_if(condition, IS_TRUE, first));
	both->rarg = (Node *) add_subquery(query, only_if(condition, IS_NOT_TRUE, second));
	foreach(cell, query->targetList)
	{
		const Var *column = (const Var *) lfirst_node(TargetEntry, cell)->expr;

		both->colTypes = lappend_oid(both->colTypes, column->vartype);
		both->colTypmods = lappend_int(both->colTypmods, column->vartypmod);
		both->colCollations = lappend_oid(both->colCollations, column->varcollid);
	}
	query->setOperations = (Node *) both;
	return query;
}
