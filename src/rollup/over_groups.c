/*
 * over_groups.c
 *	  Rewrites a grouping query to read its rollup's groups, in place of its source's rows.
 */
#include "postgres.h"

#include "access/relation.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "parser/parse_relation.h"
#include "parser/parsetree.h"
#include "rewrite/rewriteManip.h"
#include "utils/rel.h"

#include "compat.h"
#include "expr/expression.h"
#include "rollup/factor.h"
#include "rollup/grouping.h"

typedef struct Substitution
{
	List *originals;
	List *replacements;
} Substitution;

static Node *
substitute(Node *node, Substitution *substitution)
{
	ListCell *original;
	ListCell *replacement;

	if (node == NULL)
		return NULL;
	forboth(original, substitution->originals, replacement, substitution->replacements)
		if (equal(node, lfirst(original)))
			return copyObject(lfirst(replacement));
	return expression_tree_mutator(node, substitute, substitution);
}

static void
add_substitution(Substitution *substitution, const Grouping *grouping, const void *original,
				 Expr *replacement)
{
	Node *copy = copyObjectImpl(original);

	ChangeVarNodes(copy, 1, grouping->source, 0);
	substitution->originals = lappend(substitution->originals, copy);
	substitution->replacements = lappend(substitution->replacements, replacement);
}

Node *
grouping_substitute(const Grouping *grouping, Node *expr, Expr **keys, Expr **aggregates)
{
	const Rollup *rollup = grouping->rollup;
	Substitution substitution = {0};
	ListCell *cell;

	for (int i = 0; i < rollup->nkeys; i++)
		add_substitution(&substitution, grouping, rollup->keys[i].expr, keys[i]);
	for (int i = 0; i < rollup->nstates; i++)
		add_substitution(&substitution, grouping, rollup->states[i].call, aggregates[i]);
	foreach(cell, grouping->scaled)
	{
		substitution.originals =
			lappend(substitution.originals, ((ScaledCall *) lfirst(cell))->call);
		substitution.replacements = lappend(
			substitution.replacements, aggregates[rollup->nstates + foreach_current_index(cell)]);
	}
	return substitute(expr, &substitution);
}

Node *
grouping_over_columns(const Grouping *grouping, Node *expr)
{
	const Rollup *rollup = grouping->rollup;
	int count = rollup->nkeys + rollup->nstates;
	Expr **columns = palloc(sizeof(Expr *) * (count + list_length(grouping->scaled)));
	ListCell *cell;

	for (int i = 0; i < count; i++)
		columns[i] = make_column(
			grouping->source, i,
			declared_type(i < rollup->nkeys ? rollup->keys[i].expr
											: (Expr *) rollup->states[i - rollup->nkeys].call));
	foreach(cell, grouping->scaled)
		columns[count++] = scaled_call_result(
			lfirst(cell), columns[rollup->nkeys + ((ScaledCall *) lfirst(cell))->state]);
	return grouping_substitute(grouping, expr, columns, columns + rollup->nkeys);
}

static bool
forget_join_names(Node *node, Index *depth)
{
	if (node == NULL)
		return false;
	if (IsA(node, Query))
		return query_tree_walker((Query *) node, forget_join_names, &(Index){*depth + 1}, 0);
	if (IsA(node, Var) && ((Var *) node)->varlevelsup == *depth)
	{
		((Var *) node)->varnosyn = ((Var *) node)->varno;
		((Var *) node)->varattnosyn = ((Var *) node)->varattno;
	}
	return expression_tree_walker(node, forget_join_names, depth);
}

void
name_columns_by_relation(Query *query)
{
	query->targetList = (List *) flatten_join_aliases(query, (Node *) query->targetList);
	query->havingQual = flatten_join_aliases(query, query->havingQual);
	query->jointree = (FromExpr *) flatten_join_aliases(query, (Node *) query->jointree);
	query_tree_walker(query, forget_join_names, &(Index){0}, QTW_IGNORE_JOINALIASES);
}

/* Adds a side's columns to its join's, and returns their numbers in that side. */
static List *
add_join_side(const Query *query, RangeTblEntry *join, const Node *side)
{
	int index = IsA(side, JoinExpr) ? ((const JoinExpr *) side)->rtindex
									: ((const RangeTblRef *) side)->rtindex;
	List *numbers = NIL;
	List *names;
	List *vars;
	ListCell *cell;

	expand_range_entry(rt_fetch(index, query->rtable), index, &names, &vars);
	foreach(cell, vars)
		numbers = lappend_int(numbers, IsA(side, JoinExpr) ? foreach_current_index(cell) + 1
														   : lfirst_node(Var, cell)->varattno);
	join->eref->colnames = list_concat(join->eref->colnames, names);
	join->joinaliasvars = list_concat(join->joinaliasvars, vars);
	return numbers;
}

static void
rebuild_join(Query *query, Node *from)
{
	JoinExpr *join = (JoinExpr *) from;
	RangeTblEntry *entry;

	if (!IsA(from, JoinExpr))
		return;
	rebuild_join(query, join->larg);
	rebuild_join(query, join->rarg);
	join->isNatural = false;
	join->usingClause = NIL;
	join->alias = join->join_using_alias = NULL;

	entry = rt_fetch(join->rtindex, query->rtable);
	entry->alias = entry->join_using_alias = NULL;
	entry->eref = makeAlias("unnamed_join", NIL);
	entry->joinmergedcols = 0;
	entry->joinaliasvars = NIL;
	entry->joinleftcols = add_join_side(query, entry, join->larg);
	entry->joinrightcols = add_join_side(query, entry, join->rarg);
}

void
rebuild_joins(Query *query)
{
	ListCell *cell;

	foreach(cell, query->jointree->fromlist)
		rebuild_join(query, lfirst(cell));
}

static void
point_at_groups(Query *query, RangeTblEntry *entry, Oid groups)
{
	Relation relation = relation_open(groups, AccessShareLock);
	TupleDesc columns = RelationGetDescr(relation);
	RelationPrivileges *privileges = privileges_of(query, entry);

	entry->relid = privileges->relid = groups;
	entry->relkind = relation->rd_rel->relkind;
	entry->alias = NULL;
	entry->eref = makeAlias(RelationGetRelationName(relation), NIL);
	for (int i = 0; i < columns->natts; i++)
		entry->eref->colnames =
			lappend(entry->eref->colnames,
					makeString(pstrdup(NameStr(TupleDescAttr(columns, i)->attname))));
	privileges->selectedCols = NULL;
	relation_close(relation, NoLock);
}

typedef struct Ungrouped
{
	const List *grouped;
	int source;
	List **columns;
} Ungrouped;

static bool
find_ungrouped(Node *node, Ungrouped *search)
{
	if (node == NULL || IsA(node, Aggref) || list_member(search->grouped, node))
		return false;
	if (IsA(node, Var) && ((Var *) node)->varno == search->source &&
		((Var *) node)->varlevelsup == 0)
		*search->columns = list_append_unique(*search->columns, node);
	return expression_tree_walker(node, find_ungrouped, search);
}

/* A primary key of the source no longer says that it determines them. */
static void
group_by_dependent_keys(Query *query, int source)
{
	List *grouped = get_sortgrouplist_exprs(query->groupClause, query->targetList);
	List *columns = NIL;
	ListCell *cell;

	find_ungrouped((Node *) list_make2(query->targetList, query->havingQual),
				   &(Ungrouped){grouped, source, &columns});
	foreach(cell, columns)
	{
		query->targetList =
			lappend(query->targetList,
					makeTargetEntry(lfirst(cell), (AttrNumber) (list_length(query->targetList) + 1),
									NULL, true));
		group_by(query, llast(query->targetList));
	}
}

static Query *
substituted_query(const Grouping *grouping, Expr **keys, Expr **aggregates)
{
	Query *query = copyObject(grouping->query);
	ListCell *cell;

	query->targetList =
		(List *) grouping_substitute(grouping, (Node *) query->targetList, keys, aggregates);
	query->havingQual = grouping_substitute(grouping, query->havingQual, keys, aggregates);
	query->jointree =
		(FromExpr *) grouping_substitute(grouping, (Node *) query->jointree, keys, aggregates);
	foreach(cell, query->targetList)
		lfirst_node(TargetEntry, cell)->resorigtbl = InvalidOid;
	if (query->constraintDeps != NIL && grouping->has_join)
		group_by_dependent_keys(query, grouping->source);
	return query;
}

Query *
grouping_over_groups(const Grouping *grouping, Oid groups, Expr **keys, Expr **aggregates)
{
	Query *query = substituted_query(grouping, keys, aggregates);

	point_at_groups(query, rt_fetch(grouping->source, query->rtable), groups);
	rebuild_joins(query);
	return query;
}

Query *
grouping_over_subquery(const Grouping *grouping, Query *groups, Expr **keys, Expr **aggregates)
{
	Query *query = substituted_query(grouping, keys, aggregates);
	ListCell *entry = list_nth_cell(query->rtable, grouping->source - 1);
	Alias *name = makeAlias(lfirst_node(RangeTblEntry, entry)->eref->aliasname, NIL);

	lfirst(entry) =
		addRangeTableEntryForSubquery(make_parsestate(NULL), groups, name, false, true)->p_rte;
	rebuild_joins(query);
	return query;
}
