/*
 * flatten.c
 *	  Puts the tables of a subquery, a view or a WITH query into the query that reads it.
 *
 * The planner does the same, but too late for us, and into a form that only it can read.  What
 * we make is a query that the parser could have, which can be planned or printed.
 */
#include "postgres.h"

#include "catalog/pg_class.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "parser/parsetree.h"
#include "rewrite/rewriteManip.h"

#include "compat.h"
#include "compat/group_entry.h"
#include "descriptors/core/descriptor.h"
#include "rollup/flatten.h"
#include "rollup/grouping.h"
#include "rollup/nullable.h"

typedef struct WithUse
{
	const CommonTableExpr *with;
	Index depth;
} WithUse;

static bool
inline_uses(Node *node, WithUse *use)
{
	RangeTblEntry *entry = (RangeTblEntry *) node;

	if (node == NULL)
		return false;
	if (IsA(node, Query))
		return query_tree_walker((Query *) node, inline_uses,
								 (&(WithUse){use->with, use->depth + 1}), QTW_EXAMINE_RTES_AFTER);
	if (!IsA(node, RangeTblEntry))
		return expression_tree_walker(node, inline_uses, use);
	if (entry->rtekind != RTE_CTE || entry->ctelevelsup != use->depth ||
		strcmp(entry->ctename, use->with->ctename) != 0)
		return false;

	entry->rtekind = RTE_SUBQUERY;
	entry->subquery = castNode(Query, copyObject(use->with->ctequery));
	IncrementVarSublevelsUp((Node *) entry->subquery, (int) use->depth, 1);
	entry->alias = copyObject(entry->eref);
	entry->ctename = NULL;
	entry->ctelevelsup = 0;
	entry->coltypes = entry->coltypmods = entry->colcollations = NIL;
	return false;
}

/* Might two readings in one statement give different rows, though no function is volatile? */
static bool
may_vary(Node *node, void *unused)
{
	const RangeTblEntry *entry = (const RangeTblEntry *) node;
	Query *query = (Query *) node;

	if (node == NULL)
		return false;
	if (IsA(node, Query))
		return query->limitCount != NULL || query->limitOffset != NULL || query->hasDistinctOn ||
			   query->hasWindowFuncs || query->rowMarks != NIL ||
			   query_tree_walker(query, may_vary, NULL, QTW_EXAMINE_RTES_BEFORE);
	if (!IsA(node, RangeTblEntry))
		return expression_tree_walker(node, may_vary, NULL);

	/* The planner takes a WITH query to have the readers that the parser counted. */
	return entry->rtekind == RTE_CTE || entry->tablesample != NULL ||
		   entry->relkind == RELKIND_FOREIGN_TABLE;
}

static bool
can_inline(const CommonTableExpr *with)
{
	Query *body = castNode(Query, with->ctequery);

	if (body->commandType != CMD_SELECT || body->rowMarks != NIL ||
		with->ctematerialized == CTEMaterializeAlways || contain_volatile_functions((Node *) body))
		return false;
	return with->cterefcount <= 1 || !may_vary((Node *) body, NULL);
}

/* In order, so that each has the earlier ones in it by the time that it is tested. */
void
inline_with_queries(Query *query, bool (*is_wanted)(Query *query))
{
	ListCell *cell;

	foreach(cell, query->hasRecursive ? NIL : list_copy(query->cteList))
	{
		CommonTableExpr *with = lfirst(cell);

		if (!can_inline(with) || !is_wanted(castNode(Query, with->ctequery)))
			continue;
		query->cteList = list_delete_ptr(query->cteList, with);
		query_tree_walker(query, inline_uses, &(WithUse){with}, QTW_EXAMINE_RTES_AFTER);
	}
}

bool
has_lateral(const Query *query)
{
	ListCell *cell;

	foreach(cell, query->rtable)
		if (lfirst_node(RangeTblEntry, cell)->lateral)
			return true;
	return false;
}

void
name_columns_plainly(Query *query)
{
	Assert(!has_lateral(query));
	ungroup_query(query);
	unmark_nullable_columns(query);
	name_columns_by_relation(query);
}

static const char *
obstacle_in(Query *subquery)
{
	if (subquery->setOperations != NULL)
		return "UNION, INTERSECT or EXCEPT";
	if (subquery->hasAggs || subquery->groupClause != NIL || subquery->groupingSets != NIL ||
		subquery->havingQual != NULL || subquery->distinctClause != NIL)
		return "a grouping or DISTINCT of its own";
	if (subquery->limitCount != NULL || subquery->limitOffset != NULL)
		return "LIMIT or OFFSET";
	if (subquery->hasWindowFuncs)
		return "a window function";
	if (subquery->hasTargetSRFs)
		return "a set-returning function";
	if (subquery->rowMarks != NIL)
		return "FOR UPDATE or FOR SHARE";
	if (subquery->cteList != NIL)
		return "a WITH query that stays apart";
	if (subquery->jointree->fromlist == NIL)
		return "an empty FROM clause";
	if (has_lateral(subquery))
		return "LATERAL";
	if (contain_volatile_functions((Node *) subquery->targetList))
		return "a volatile function";
	return NULL;
}

/* As array_agg() does, and any aggregate might that we know nothing of. */
static bool
may_follow_order(Node *node, void *unused)
{
	const Aggref *call = (const Aggref *) node;

	if (node == NULL || !IsA(node, Aggref))
		return expression_tree_walker(node, may_follow_order, NULL);
	return call->aggorder == NIL && call->aggdistinct == NIL &&
		   known_group_call(call).descriptor->describe_state == NULL;
}

static const char *
obstacle_in_use(Query *query, int relation)
{
	const Query *subquery = rt_fetch(relation, query->rtable)->subquery;
	bool is_nullable = is_on_nullable_side(query, relation);
	Node *uses = (Node *) list_make3(query->targetList, query->havingQual, query->jointree);
	ListCell *cell;

	if (place_of_conditions(query, relation) == NULL)
		return "a full join above it";
	if (subquery->sortClause != NIL && may_follow_order(uses, NULL))
		return "an ORDER BY which belongs inside the aggregate's call";
	foreach(cell, pull_vars_of_level(uses, 0))
	{
		const Var *column = lfirst(cell);

		if (column->varno != relation)
			continue;
		if (column->varattno <= 0)
			return "a reader of its whole row";
		if (is_nullable && !is_null_with_its_columns(
							   get_tle_by_resno(subquery->targetList, column->varattno)->expr))
			return "a computed column that an outer join makes NULL";
	}
	return NULL;
}

/* A barrier's condition on one table means just what a policy on that table would. */
static bool
keep_barrier(Query *subquery)
{
	const RangeTblRef *from = linitial(subquery->jointree->fromlist);
	RangeTblEntry *table;

	if (list_length(subquery->jointree->fromlist) > 1 || !IsA(from, RangeTblRef))
		return false;
	table = rt_fetch(from->rtindex, subquery->rtable);
	if (table->rtekind != RTE_RELATION)
		return false;
	if (subquery->jointree->quals != NULL)
		table->securityQuals = lappend(table->securityQuals, subquery->jointree->quals);
	subquery->jointree->quals = NULL;
	return true;
}

static Node *
column_of_subquery(Var *column, replace_rte_variables_context *context)
{
	const List *columns = context->callback_arg;
	Node *expr = (Node *) copyObject(get_tle_by_resno((List *) columns, column->varattno)->expr);

	IncrementVarSublevelsUp(expr, (int) column->varlevelsup, 0);
	return expr;
}

static void *
with_columns_of(Query *query, void *part, int relation, const Query *subquery)
{
	return replace_rte_variables(part, relation, 0, column_of_subquery, subquery->targetList,
								 &query->hasSubLinks);
}

/* rebuild_joins() gives the new entries their columns. */
static Node *
cross_join(Query *query, const List *from)
{
	Node *joined = linitial(from);
	ListCell *cell;

	for_each_from(cell, from, 1)
	{
		JoinExpr *join = makeNode(JoinExpr);
		RangeTblEntry *entry = makeNode(RangeTblEntry);

		entry->rtekind = RTE_JOIN;
		entry->jointype = join->jointype = JOIN_INNER;
		entry->inFromCl = true;
		query->rtable = lappend(query->rtable, entry);
		join->rtindex = list_length(query->rtable);
		join->larg = joined;
		join->rarg = lfirst(cell);
		joined = (Node *) join;
	}
	return joined;
}

static void
replace_in_from(Node **from, int relation, Node *replacement)
{
	if (IsA(*from, JoinExpr))
	{
		replace_in_from(&((JoinExpr *) *from)->larg, relation, replacement);
		replace_in_from(&((JoinExpr *) *from)->rarg, relation, replacement);
	}
	else if (castNode(RangeTblRef, *from)->rtindex == relation)
		*from = replacement;
}

/* From PostgreSQL 16 on, a view's own entry checks its privileges and takes its lock. */
static void
retire_entry(RangeTblEntry *entry)
{
	entry->rtekind =
		OidIsValid(entry->relid) && entry->rellockmode != NoLock ? RTE_RELATION : RTE_RESULT;
	entry->subquery = NULL;
	entry->security_barrier = entry->inFromCl = entry->inh = false;
	entry->alias = NULL;
	entry->eref = makeAlias("flattened", NIL);
}

/* The server expects a join's entry to come after those of its sides. */
static void
move_joins_last(Query *query, Node *from)
{
	JoinExpr *join = (JoinExpr *) from;
	RangeTblEntry *old;

	if (!IsA(from, JoinExpr))
		return;
	move_joins_last(query, join->larg);
	move_joins_last(query, join->rarg);
	old = rt_fetch(join->rtindex, query->rtable);
	query->rtable = lappend(query->rtable, copyObject(old));
	join->rtindex = list_length(query->rtable);
	*old = (RangeTblEntry){T_RangeTblEntry};
	retire_entry(old);
}

const char *
flatten_subquery(Query *query, int relation)
{
	RangeTblEntry *entry = rt_fetch(relation, query->rtable);
	const char *obstacle = obstacle_in(entry->subquery);
	Query *subquery;
	Node **conditions;
	Node *from;
	ListCell *cell;

	Assert(entry->rtekind == RTE_SUBQUERY && !entry->lateral);
	if (obstacle != NULL || (obstacle = obstacle_in_use(query, relation)) != NULL)
		return obstacle;
	subquery = copyObject(entry->subquery);
	name_columns_plainly(subquery);
	if (entry->securityQuals != NIL || (entry->security_barrier && !keep_barrier(subquery)))
		return "a security barrier around more than one table";

	OffsetVarNodes((Node *) subquery, list_length(query->rtable), 0);
	IncrementVarSublevelsUp((Node *) subquery, -1, 1);
	append_range_table(query, subquery);
	query->hasSubLinks |= subquery->hasSubLinks;
	query->hasRowSecurity |= subquery->hasRowSecurity;
	query->targetList = with_columns_of(query, query->targetList, relation, subquery);
	query->havingQual = with_columns_of(query, query->havingQual, relation, subquery);
	query->jointree = with_columns_of(query, query->jointree, relation, subquery);

	conditions = place_of_conditions(query, relation);
	*conditions = make_and_qual(subquery->jointree->quals, *conditions);
	from = cross_join(query, subquery->jointree->fromlist);
	foreach(cell, query->jointree->fromlist)
	{
		replace_in_from((Node **) &lfirst(cell), relation, from);
		move_joins_last(query, lfirst(cell));
	}
	retire_entry(entry);
	rebuild_joins(query);
	return NULL;
}

void
make_first_relation(Query *query, int relation)
{
	int spare = list_length(query->rtable) + 1;
	RangeTblEntry *first = linitial(query->rtable);

	if (relation == 1)
		return;
	ChangeVarNodes((Node *) query, 1, spare, 0);
	ChangeVarNodes((Node *) query, relation, 1, 0);
	ChangeVarNodes((Node *) query, spare, relation, 0);
	linitial(query->rtable) = rt_fetch(relation, query->rtable);
	lfirst(list_nth_cell(query->rtable, relation - 1)) = first;
}
