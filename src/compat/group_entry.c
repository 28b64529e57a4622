/*
 * group_entry.c
 *	  Removing the range table entry of a query's keys.
 */
#include "postgres.h"

#include "rewrite/rewriteManip.h"

#include "compat/group_entry.h"

#if PG_VERSION_NUM >= 180000

static Node *
key_of_column(Var *column, replace_rte_variables_context *context)
{
	Node *key = copyObjectImpl(list_nth(context->callback_arg, column->varattno - 1));

	IncrementVarSublevelsUp(key, (int) column->varlevelsup, 0);
	return key;
}

/* Not flatten_group_exprs(), which passes over a subquery's own keys, though they may read ours. */
static Node *
with_keys(Query *query, Node *node)
{
	return replace_rte_variables(node, list_length(query->rtable), 0, key_of_column,
								 llast_node(RangeTblEntry, query->rtable)->groupexprs,
								 &query->hasSubLinks);
}

#endif

void
ungroup_query(Query *query)
{
#if PG_VERSION_NUM >= 180000
	if (!query->hasGroupRTE)
		return;
	Assert(llast_node(RangeTblEntry, query->rtable)->rtekind == RTE_GROUP);
	query->targetList = (List *) with_keys(query, (Node *) query->targetList);
	query->havingQual = with_keys(query, query->havingQual);
	query->rtable = list_delete_last(query->rtable);
	query->hasGroupRTE = false;
#endif
}
