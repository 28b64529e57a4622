/*
 * accelerate.c
 *	  Makes the built-in min and max over moving frames use the sliding versions.
 *
 * The planner is handed its own copy of a query, with views expanded, so
 * swapping the function there leaves stored definitions as they are.
 */
#include "postgres.h"

#include "catalog/pg_namespace.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "utils/acl.h"
#include "utils/lsyscache.h"

#include "compat.h"
#include "extension.h"
#include "planner/accelerate.h"

static bool
frame_start_moves(const Query *query, Index window)
{
	ListCell *cell;

	foreach(cell, query->windowClause)
	{
		const WindowClause *clause = lfirst_node(WindowClause, cell);

		if (clause->winref == window)
			return !(clause->frameOptions & FRAMEOPTION_START_UNBOUNDED_PRECEDING);
	}
	return false;
}

static void
accelerate_call(WindowFunc *call)
{
	const char *name = get_func_name(call->winfnoid);
	Oid sliding;

	/* Over a domain of arrays, min() returns the base type and sliding_min() would not. */
	if (get_func_namespace(call->winfnoid) != PG_CATALOG_NAMESPACE ||
		(strcmp(name, "min") != 0 && strcmp(name, "max") != 0) ||
		exprType(linitial(call->args)) != call->wintype || !may_execute_function(call->winfnoid))
		return;
	sliding = extension_find_function(psprintf("sliding_%s", name), 1, (Oid[]){ANYCOMPATIBLEOID});
	if (OidIsValid(sliding) && may_execute_function(sliding))
		call->winfnoid = sliding;
}

/* The context is the query that the node belongs to. */
static bool
accelerate_walker(Node *node, void *query)
{
	if (node == NULL)
		return false;
	if (IsA(node, Query))
		return query_tree_walker((Query *) node, accelerate_walker, node, 0);
	if (IsA(node, WindowFunc) && frame_start_moves(query, ((WindowFunc *) node)->winref))
		accelerate_call((WindowFunc *) node);
	return expression_tree_walker(node, accelerate_walker, query);
}

void
accelerate_window_calls(Query *query)
{
	query_tree_walker(query, accelerate_walker, query, 0);
}
