/*
 * accelerate.c
 *	  Makes the built-in min and max over moving frames use the sliding versions.
 *
 * The planner is handed its own copy of a query, with views expanded, so
 * swapping the function there leaves stored definitions as they are.
 */
#include "postgres.h"

#include "catalog/dependency.h"
#include "catalog/pg_namespace.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_type.h"
#include "commands/extension.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/planner.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/catcache.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/plancache.h"
#include "utils/syscache.h"

#include "aggregate/accelerate.h"
#include "compat.h"

static bool accelerate_windows = false;
static planner_hook_type next_planner = NULL;

/* Our aggregate of that name, if this database has it and the user may call it. */
static Oid
find_sliding_aggregate(const char *name)
{
	Oid extension = get_extension_oid("combine_calc", true);
	CatCList *candidates = SearchSysCacheList1(PROCNAMEARGSNSP, CStringGetDatum(name));
	Oid found = InvalidOid;

	for (int i = 0; i < candidates->n_members && OidIsValid(extension); i++)
	{
		Oid function = ((Form_pg_proc) GETSTRUCT(&candidates->members[i]->tuple))->oid;

		if (getExtensionOfObject(ProcedureRelationId, function) == extension &&
			may_execute_function(function))
			found = function;
	}
	ReleaseSysCacheList(candidates);
	return found;
}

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
	sliding = find_sliding_aggregate(psprintf("sliding_%s", name));
	if (OidIsValid(sliding))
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

static PlannedStmt *
accelerate_planner(Query *query, const char *query_string, int options, ParamListInfo parameters)
{
	if (accelerate_windows)
		query_tree_walker(query, accelerate_walker, query, 0);
	return (next_planner ? next_planner : standard_planner)(query, query_string, options,
															parameters);
}

/* Prepared statements follow the setting too. */
static void
replan_on_change(bool new_value, void *extra)
{
	if (new_value != accelerate_windows)
		ResetPlanCache();
}

void
accelerate_init(void)
{
	DefineCustomBoolVariable("combine_calc.accelerate_windows",
							 "Runs min and max over moving frames as sliding_min and sliding_max.",
							 NULL, &accelerate_windows, false, PGC_USERSET, GUC_EXPLAIN, NULL,
							 replan_on_change, NULL);
	next_planner = planner_hook;
	planner_hook = accelerate_planner;
}
