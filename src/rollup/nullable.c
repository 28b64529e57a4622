/*
 * nullable.c
 *	  Which of a query's relations its outer joins can make NULL.
 */
#include "postgres.h"

#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"
#include "rewrite/rewriteManip.h"
#include "utils/array.h"

#include "compat.h"
#include "rollup/nullable.h"

typedef struct NullMarker
{
	const Node *from; /* whose joins are below the expression; NULL for none */
	int depth;
} NullMarker;

static bool
has_relation(const Node *from, int relation)
{
	if (IsA(from, JoinExpr))
		return has_relation(((const JoinExpr *) from)->larg, relation) ||
			   has_relation(((const JoinExpr *) from)->rarg, relation);
	return castNode(RangeTblRef, unconstify(Node *, from))->rtindex == relation;
}

/* From the top down. */
static List *
nulling_joins(const Node *from, int relation)
{
	List *joins = NIL;
	ListCell *cell;

	if (IsA(from, FromExpr))
	{
		foreach(cell, ((const FromExpr *) from)->fromlist)
			joins = list_concat(joins, nulling_joins(lfirst(cell), relation));
		return joins;
	}
	while (IsA(from, JoinExpr) && has_relation(from, relation))
	{
		JoinExpr *join = (JoinExpr *) from;
		bool is_on_left = has_relation(join->larg, relation);

		if (join->jointype != JOIN_INNER && join->jointype != (is_on_left ? JOIN_LEFT : JOIN_RIGHT))
			joins = lappend(joins, join);
		from = is_on_left ? join->larg : join->rarg;
	}
	return joins;
}

Node **
place_of_conditions(Query *query, int relation)
{
	List *joins = nulling_joins((Node *) query->jointree, relation);

	if (joins == NIL)
		return &query->jointree->quals;
	if (llast_node(JoinExpr, joins)->jointype == JOIN_FULL)
		return NULL;
	return &llast_node(JoinExpr, joins)->quals;
}

bool
is_on_nullable_side(Query *query, int relation)
{
	return nulling_joins((Node *) query->jointree, relation) != NIL;
}

static bool
is_constant_with_elements(const Node *array)
{
	return IsA(array, Const) && !((const Const *) array)->constisnull &&
		   ARR_NDIM(DatumGetArrayTypeP(((const Const *) array)->constvalue)) > 0;
}

/*
 * The server takes any node that it does not know for strict.  But NULL = ANY ('{}') is false, a
 * domain may refuse a NULL, and SQL/JSON has defaults.
 */
static bool
has_doubtful_node(Node *node, void *unused)
{
	if (node == NULL)
		return false;
	switch (nodeTag(node))
	{
		case T_ScalarArrayOpExpr:
			if (!is_constant_with_elements(lsecond(((ScalarArrayOpExpr *) node)->args)))
				return true;
			/* FALLTHROUGH */
		case T_List:
		case T_Var:
		case T_Const:
		case T_Param:
		case T_FuncExpr:
		case T_NamedArgExpr:
		case T_OpExpr:
		case T_BoolExpr:
		case T_RelabelType:
		case T_CollateExpr:
		case T_CoerceViaIO:
		case T_FieldSelect:
		case T_SubscriptingRef:
		case T_SQLValueFunction:
			return expression_tree_walker(node, has_doubtful_node, NULL);
		default:
			return true;
	}
}

bool
is_strict(const void *expr)
{
	return !contain_nonstrict_functions((Node *) expr) && !has_doubtful_node((Node *) expr, NULL);
}

bool
is_null_with_its_columns(const void *expr)
{
	return contain_vars_of_level((Node *) expr, 0) && is_strict(expr);
}

static void
mark_column(Var *column, const Node *from)
{
	Bitmapset *joins = NULL;
	ListCell *cell;

	foreach(cell, from != NULL ? nulling_joins(from, column->varno) : NIL)
		joins = bms_add_member(joins, lfirst_node(JoinExpr, cell)->rtindex);
	set_nulling_joins(column, joins);
}

static bool
mark_columns(Node *node, NullMarker *marker)
{
	if (node == NULL)
		return false;
	if (IsA(node, Query))
		return query_tree_walker((Query *) node, mark_columns,
								 (&(NullMarker){marker->from, marker->depth + 1}), 0);
	if (IsA(node, Var) && (int) ((Var *) node)->varlevelsup == marker->depth)
		mark_column((Var *) node, marker->from);

	/* A join's condition sees the rows of its sides, before it makes any up. */
	if (IsA(node, JoinExpr) && marker->depth == 0 && marker->from != NULL)
	{
		JoinExpr *join = (JoinExpr *) node;
		FromExpr sides = {T_FromExpr, list_make2(join->larg, join->rarg)};

		mark_columns(join->quals, &(NullMarker){(Node *) &sides});
		return mark_columns((Node *) sides.fromlist, marker);
	}
	return expression_tree_walker(node, mark_columns, marker);
}

void
unmark_nullable_columns(Query *query)
{
	if (HAS_NULLING_MARKS)
		query_tree_walker(query, mark_columns, &(NullMarker){NULL}, 0);
}

void
mark_nullable_columns(Query *query)
{
	if (!HAS_NULLING_MARKS)
		return;

	/* Our own rewriting may have put one node in several places. */
	query->targetList = copyObject(query->targetList);
	query->havingQual = copyObject(query->havingQual);
	query->jointree = copyObject(query->jointree);
	mark_columns((Node *) list_make3(query->targetList, query->havingQual, query->jointree),
				 &(NullMarker){(Node *) query->jointree});
}
