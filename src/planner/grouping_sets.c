/*
 * grouping_sets.c
 *	  ROLLUP, CUBE and GROUPING SETS, answered by way of the one grouping that has all their keys.
 *
 * A key that a set leaves out is NULL wherever the query names it, so keys must stay distinct
 * whatever expressions they become.  So they are columns of a subquery, which has the rest of the
 * finest grouping but groups nothing.
 */
#include "postgres.h"

#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "optimizer/tlist.h"
#include "rewrite/rewriteManip.h"

#include "compat.h"
#include "compat/group_entry.h"
#include "expr/expression.h"
#include "planner/grouping_sets.h"

typedef struct PartReplacement
{
	const List *parts;
	List *replacements;
} PartReplacement;

static bool
collect_aggregates(Node *node, List **parts)
{
	if (node == NULL || !IsA(node, Aggref) || ((Aggref *) node)->agglevelsup > 0)
		return expression_tree_walker(node, collect_aggregates, parts);
	*parts = list_append_unique(*parts, node);
	return false;
}

/* A column that a primary key determines, or a key that is named through a join. */
static bool
reads_other_column(Node *node, GroupingSets *sets)
{
	const Var *column = (const Var *) node;

	if (node == NULL || list_member(sets->parts, node))
		return false;
	if (!IsA(node, Var))
		return expression_tree_walker(node, reads_other_column, sets);
	return column->varlevelsup == 0 &&
		   !(has_group_entry(sets->query) && column->varno == list_length(sets->query->rtable));
}

static Query *
finest_grouping(Query *query, const List *parts)
{
	ListCell *cell;

	query->targetList = NIL;
	foreach(cell, parts)
		add_output(query, lfirst(cell));
	foreach(cell, query->groupClause)
		list_nth_node(TargetEntry, query->targetList, foreach_current_index(cell))
			->ressortgroupref = lfirst_node(SortGroupClause, cell)->tleSortGroupRef;
	query->groupingSets = query->windowClause = query->distinctClause = query->sortClause = NIL;
	query->havingQual = query->limitCount = query->limitOffset = NULL;
	query->hasWindowFuncs = query->hasTargetSRFs = query->hasDistinctOn = false;
	query->limitOption = LIMIT_OPTION_COUNT;
	query->groupDistinct = false;
	query->constraintDeps = NIL;
	query->hasAggs = true;
	return query;
}

const char *
grouping_sets_split(const Query *query, GroupingSets *sets)
{
	Query *copy = copyObject(unconstify(Query *, query));
	Node *results = (Node *) list_make2(query->targetList, query->havingQual);
	ListCell *cell;

	if (checkExprHasSubLink((Node *) list_make4(results, query->limitCount, query->limitOffset,
												query->windowClause)))
		return "both grouping sets and a subquery in its results";
	ungroup_query(copy);
	*sets =
		(GroupingSets){query, NULL, get_sortgrouplist_exprs(copy->groupClause, copy->targetList),
					   list_length(copy->groupClause)};
	foreach(cell, sets->parts)
		if (!contain_vars_of_level(lfirst(cell), 0))
			return "a grouping set with a constant";
	collect_aggregates(results, &sets->parts);
	if (reads_other_column(results, sets))
		return "both grouping sets and a column that is not written as one of their keys";
	sets->finest = finest_grouping(copy, sets->parts);
	return NULL;
}

static Node *
column_of_subquery(Query *subquery, Expr *expr)
{
	return (Node *) makeVarFromTargetEntry(1, add_output(subquery, expr));
}

static Node *
move_columns_down(Node *node, Query *subquery)
{
	if (node != NULL && IsA(node, Var) && ((Var *) node)->varlevelsup == 0)
		return column_of_subquery(subquery, (Expr *) node);
	return expression_tree_mutator(node, move_columns_down, subquery);
}

static Node *
replace_parts(Node *node, PartReplacement *replacement)
{
	ListCell *part;
	ListCell *cell;

	forboth(part, replacement->parts, cell, replacement->replacements)
		if (equal(node, lfirst(part)))
			return copyObject(lfirst(cell));
	return expression_tree_mutator(node, replace_parts, replacement);
}

/* The WITH queries have gone down with all that could read them. */
static void
read_only_subquery(Query *query, Query *subquery, List *keys)
{
	ParseState *state = make_parsestate(NULL);
	RangeTblRef *from = makeNode(RangeTblRef);
	RangeTblEntry *group_entry = NULL;
	int group_number = has_group_entry(query) ? list_length(query->rtable) : 0;

	if (group_number > 0)
		group_entry = llast(query->rtable);
	IncrementVarSublevelsUp((Node *) subquery, 1, 1);
	addRangeTableEntryForSubquery(state, subquery, makeAlias("groups", NIL), false, true);
	adopt_range_table(query, state);
	from->rtindex = 1;
	query->jointree = makeFromExpr(list_make1(from), NULL);
	query->cteList = NIL;
	query->hasRecursive = query->hasSubLinks = false;
	if (group_entry == NULL)
		return;
	ChangeVarNodes((Node *) list_make2(query->targetList, query->havingQual), group_number, 2, 0);
	set_grouped_expressions(group_entry, keys);
	query->rtable = lappend(query->rtable, group_entry);
}

Query *
grouping_sets_over(const GroupingSets *sets, Query *answered)
{
	Query *query = copyObject(unconstify(Query *, sets->query));
	PartReplacement replacement = {sets->parts};
	List *results = get_tlist_exprs(answered->targetList, true);
	ListCell *cell;

	Assert(list_length(results) == list_length(sets->parts));
	answered->targetList = answered->groupClause = NIL;
	answered->hasAggs = false;

	/* If it were pulled up, keys would be evaluated below a join, and for the rows that it drops.
	 */
	answered->limitOffset = (Node *) make_int8(0);
	foreach(cell, results)
		replacement.replacements =
			lappend(replacement.replacements, foreach_current_index(cell) < sets->nkeys
												  ? column_of_subquery(answered, lfirst(cell))
												  : move_columns_down(lfirst(cell), answered));
	query->targetList = (List *) replace_parts((Node *) query->targetList, &replacement);
	query->havingQual = replace_parts(query->havingQual, &replacement);
	read_only_subquery(query, answered,
					   list_truncate(list_copy(replacement.replacements), sets->nkeys));
	return query;
}
