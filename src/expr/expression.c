/*
 * expression.c
 *	  Building expression trees.
 */
#include "postgres.h"

#include "access/sysattr.h"
#include "catalog/pg_aggregate.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "parser/parse_clause.h"
#include "parser/parse_coerce.h"
#include "parser/parse_func.h"
#include "parser/parse_oper.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"

#include "expr/expression.h"
#include "extension.h"

ColumnType
declared_type(const Expr *expr)
{
	return (ColumnType){exprType((const Node *) expr), exprTypmod((const Node *) expr),
						exprCollation((const Node *) expr)};
}

const Node *
without_domain(const void *expr)
{
	const RelabelType *cast = expr;

	if (expr != NULL && IsA(expr, RelabelType) &&
		getBaseType(exprType((Node *) cast->arg)) == cast->resulttype)
		return without_domain(cast->arg);
	return expr;
}

Expr *
make_column(int varno, int number, ColumnType type)
{
	return (Expr *) makeVar(varno, (AttrNumber) (number + 1), type.oid, type.typmod, type.collation,
							0);
}

Expr *
make_constant(Oid type, Datum value)
{
	ColumnType layout = column_type(type, -1, get_typcollation(type));

	return (Expr *) makeConst(layout.oid, -1, layout.collation, layout.length, value, false,
							  layout.by_value);
}

Expr *
make_int8(int64 value)
{
	return make_constant(INT8OID, Int64GetDatum(value));
}

Expr *
make_call(Oid function, List *args)
{
	return (Expr *) makeFuncExpr(function, get_func_rettype(function), args, InvalidOid, InvalidOid,
								 COERCE_EXPLICIT_CALL);
}

Expr *
make_our_call(const char *name, List *args)
{
	Oid types[FUNC_MAX_ARGS];

	for (int i = 0; i < list_length(args); i++)
		types[i] = exprType(list_nth(args, i));
	return make_call(extension_function(name, list_length(args), types), args);
}

Expr *
make_operator(Oid opno, Expr *left, Expr *right)
{
	OpExpr *call = (OpExpr *) make_opclause(opno, BOOLOID, false, left, right, InvalidOid,
											exprCollation((Node *) left));

	set_opfuncid(call);
	return (Expr *) call;
}

Expr *
make_null_test(Expr *arg, NullTestType test)
{
	NullTest *node = makeNode(NullTest);

	node->arg = arg;
	node->nulltesttype = test;
	node->location = -1;
	return (Expr *) node;
}

Expr *
make_coalesce(Expr *first, Expr *second)
{
	CoalesceExpr *node = makeNode(CoalesceExpr);

	node->coalescetype = exprType((Node *) first);
	node->args = list_make2(first, second);
	node->location = -1;
	return (Expr *) node;
}

Expr *
make_case(Expr *when, Expr *then, Expr *otherwise)
{
	const Node *typical = (Node *) (otherwise != NULL ? otherwise : then);
	Expr *null =
		(Expr *) makeNullConst(exprType(typical), exprTypmod(typical), exprCollation(typical));
	CaseExpr *node = makeNode(CaseExpr);
	CaseWhen *branch = makeNode(CaseWhen);

	branch->expr = when;
	branch->result = then != NULL ? then : null;
	node->casetype = exprType(typical);
	node->casecollid = exprCollation(typical);
	node->args = list_make1(branch);
	node->defresult = otherwise != NULL ? otherwise : null;
	node->location = branch->location = -1;
	return (Expr *) node;
}

Expr *
make_cast(Expr *arg, Oid type)
{
	return (Expr *) coerce_to_target_type(NULL, (Node *) arg, exprType((Node *) arg), type, -1,
										  COERCION_ASSIGNMENT, COERCE_EXPLICIT_CAST, -1);
}

Expr *
make_aggregate(Oid function, List *args, Oid type, Oid collation, Oid input_collation)
{
	Aggref *call = makeNode(Aggref);

	call->aggfnoid = function;
	call->aggtype = type;
	call->aggcollid = collation;
	call->inputcollid = input_collation;
	call->aggkind = AGGKIND_NORMAL;
	call->aggsplit = AGGSPLIT_SIMPLE;
	call->aggno = call->aggtransno = call->location = -1;
	for (int i = 0; i < list_length(args); i++)
	{
		call->args = lappend(call->args,
							 makeTargetEntry(list_nth(args, i), (AttrNumber) (i + 1), NULL, false));
		call->aggargtypes = lappend_oid(call->aggargtypes, exprType(list_nth(args, i)));
	}
	return (Expr *) call;
}

Aggref *
make_aggregate_of_number(const char *name, Expr *number, Expr *filter)
{
	Oid type = getBaseType(exprType((Node *) number));
	Oid function = LookupFuncName(list_make2(makeString("pg_catalog"), makeString(pstrdup(name))),
								  1, &type, false);
	Aggref *call;

	if (type != exprType((Node *) number))
		number = (Expr *) makeRelabelType(number, type, -1, InvalidOid, COERCE_IMPLICIT_CAST);
	call = (Aggref *) make_aggregate(function, list_make1(number), get_func_rettype(function),
									 InvalidOid, InvalidOid);
	call->aggfilter = filter;
	return call;
}

Aggref *
make_count(Expr *value, Expr *filter)
{
	Aggref *call = (Aggref *) make_aggregate(F_COUNT_ANY, list_make1(value), INT8OID, InvalidOid,
											 exprCollation((Node *) value));

	call->aggfilter = filter;
	return call;
}

Expr *
make_sum(Expr *arg)
{
	Oid type = exprType((Node *) arg);
	Oid sum = type == INT8OID	   ? F_SUM_INT8
			  : type == NUMERICOID ? F_SUM_NUMERIC
			  : type == MONEYOID   ? F_SUM_MONEY
								   : F_SUM_INTERVAL;

	return make_aggregate(sum, list_make1(arg), get_func_rettype(sum), InvalidOid, InvalidOid);
}

Expr *
make_combine(Expr *calc)
{
	Oid type = exprType((Node *) calc);

	return make_aggregate(extension_function("calc_combine_agg", 1, &type), list_make1(calc), type,
						  InvalidOid, InvalidOid);
}

Expr *
make_total_count(Expr *counts)
{
	return make_coalesce(make_cast(make_sum(counts), INT8OID), make_int8(0));
}

static bool
set_filters(Node *node, Expr *filter)
{
	if (node == NULL || !IsA(node, Aggref))
		return expression_tree_walker(node, set_filters, filter);
	((Aggref *) node)->aggfilter = filter;
	return false;
}

Expr *
with_filter(Expr *expr, Expr *filter)
{
	set_filters((Node *) expr, filter);
	return expr;
}

static bool
find_filter(Node *node, void *unused)
{
	if (node == NULL || !IsA(node, Aggref))
		return expression_tree_walker(node, find_filter, NULL);
	return ((Aggref *) node)->aggfilter != NULL;
}

bool
has_filter(const Expr *expr)
{
	return find_filter((Node *) expr, NULL);
}

TargetEntry *
add_output(Query *query, const Expr *expr)
{
	AttrNumber number = (AttrNumber) (list_length(query->targetList) + 1);

	query->targetList =
		lappend(query->targetList, makeTargetEntry(copyObjectImpl(expr), number,
												   psprintf("column_%d", number), false));
	return llast(query->targetList);
}

void
group_by(Query *query, TargetEntry *entry)
{
	SortGroupClause *clause = makeNode(SortGroupClause);

	get_sort_group_operators(exprType((Node *) entry->expr), true, true, false, &clause->sortop,
							 &clause->eqop, NULL, &clause->hashable);
	clause->tleSortGroupRef = assignSortGroupRef(entry, query->targetList);
	query->groupClause = lappend(query->groupClause, clause);
}

AttrNumber
column_in(Oid table, Oid source, AttrNumber column)
{
	const char *name = get_attname(source, column, false);
	AttrNumber found = get_attnum(table, name);

	if (found <= 0 || get_atttype(table, found) != get_atttype(source, column))
		elog(ERROR, "relation %u lacks column \"%s\" of relation %u", table, name, source);
	return found;
}

static Node *
map_columns(Node *node, Oid *tables)
{
	Var *var;

	if (node == NULL || !IsA(node, Var))
		return expression_tree_mutator(node, map_columns, tables);
	var = (Var *) copyObject(node);
	if (var->varattno > 0 && tables[0] != tables[1])
		var->varattno = var->varattnosyn = column_in(tables[0], tables[1], var->varattno);
	return (Node *) var;
}

Node *
expression_in(Oid table, Oid source, const void *expr)
{
	return map_columns((Node *) expr, (Oid[]){table, source});
}

static Node *
replace_column(Node *node, List *replacements)
{
	if (node == NULL || !IsA(node, Var))
		return expression_tree_mutator(node, replace_column, replacements);
	return copyObject(list_nth(replacements, ((Var *) node)->varattno - 1));
}

Node *
replace_columns(const void *expr, const List *replacements)
{
	return replace_column((Node *) expr, unconstify(List *, replacements));
}

Node *
renumber_columns(Node *node, List **inputs)
{
	Var *var;
	int number = 0;

	if (node == NULL || !IsA(node, Var))
		return expression_tree_mutator(node, renumber_columns, inputs);
	var = (Var *) copyObject(node);
	while (number < list_length(*inputs) &&
		   list_nth_node(Var, *inputs, number)->varattno != var->varattno)
		number++;
	if (number == list_length(*inputs))
		*inputs = lappend(*inputs, node);
	var->varno = 1;
	var->varattno = (AttrNumber) (number + 1);
	return (Node *) var;
}

Bitmapset *
columns_of(const void *expr, int varno)
{
	Bitmapset *columns = NULL;
	ListCell *cell;

	/* One that is found within a subquery still counts its levels from there. */
	foreach(cell, pull_vars_of_level((Node *) expr, 0))
		if (IsA(lfirst(cell), Var) && lfirst_node(Var, cell)->varno == varno)
			columns = bms_add_member(columns, lfirst_node(Var, cell)->varattno -
												  FirstLowInvalidHeapAttributeNumber);
	return columns;
}
