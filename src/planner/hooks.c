/*
 * hooks.c
 *	  Every hook that we set in the server.
 *
 * The library is loaded by the first call that needs it, which may be in the
 * middle of a statement.  So nothing may depend, for being right, on a hook
 * having been there when the statement began.
 */
#include "postgres.h"

#include "catalog/dependency.h"
#include "catalog/objectaccess.h"
#include "catalog/pg_trigger.h"
#include "executor/execdesc.h"
#include "executor/executor.h"
#include "nodes/extensible.h"
#include "optimizer/paths.h"
#include "optimizer/planner.h"
#include "tcop/utility.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/plancache.h"
#include "utils/queryenvironment.h"
#include "utils/selfuncs.h"

#include "plan_nodes/agg/aggregate_node.h"
#include "plan_nodes/columns/column_scan.h"
#include "plan_nodes/frames/frame_node.h"
#include "planner/accelerate.h"
#include "planner/aggregate_path.h"
#include "planner/column_path.h"
#include "planner/early_plan.h"
#include "planner/first_query.h"
#include "planner/frame_plan.h"
#include "planner/hooks.h"
#include "planner/use_totals.h"
#include "settings.h"
#include "store/all_rows.h"
#include "store/run.h"
#include "totals/capture/batch.h"
#include "totals/history/drop.h"
#include "totals/refresh/refresh.h"
#include "totals/scan/statistics.h"

static planner_hook_type next_planner;
static set_rel_pathlist_hook_type next_table_paths;
static create_upper_paths_hook_type next_upper_paths;
static get_relation_stats_hook_type next_statistics;
static needs_fmgr_hook_type next_needs_function_hook;
static ExecutorStart_hook_type next_executor_start;
static ExecutorEnd_hook_type next_executor_end;
static ProcessUtility_hook_type next_utility;
static object_access_hook_type next_object_access;

/* How many that are under way began in our hook, with include_history on. */
static int history_plannings;

static PlannedStmt *
plan_as_it_stands(Query *query, const char *text, int options, ParamListInfo parameters)
{
	PlannedStmt *plan =
		(next_planner ? next_planner : standard_planner)(query, text, options, parameters);

	if (enable_frame_scan)
		use_frame_nodes(plan);
	return plan;
}

/* A check for history must stay where it is sure to run. */
static PlannedStmt *
plan_with_joins(Query *query, const char *text, int options, ParamListInfo parameters)
{
	if (enable_early_agg && enable_batch_agg && !include_history)
		return plan_with_early_groups(plan_as_it_stands, query, text, options, parameters);
	return plan_as_it_stands(query, text, options, parameters);
}

static PlannedStmt *
plan_with_settings(Query *query, const char *text, int options, ParamListInfo parameters)
{
	PlannedStmt *plan;

	if (options & CURSOR_OPT_BY_INDEX)
	{
		int level = NewGUCNestLevel();

		store_pin_index_plans();
		plan = plan_as_it_stands(query, text, options & ~CURSOR_OPT_BY_INDEX, parameters);
		AtEOXact_GUC(false, level);
		return plan;
	}
	if (accelerate_windows)
		accelerate_window_calls(query);
	if ((options & CURSOR_OPT_AS_WRITTEN) || store_is_running_ddl())
		return plan_as_it_stands(query, text, options, parameters);
	if (use_totals || include_history)
		return plan_with_totals(plan_with_joins, query, text, options, parameters);
	return plan_with_joins(query, text, options, parameters);
}

static PlannedStmt *
on_planning(Query *query, const char *text, int options, ParamListInfo parameters)
{
	PlannedStmt *plan;

	if (!include_history)
		return plan_with_settings(query, text, options, parameters);
	history_plannings++;
	PG_TRY();
	{
		plan = plan_with_settings(query, text, options, parameters);
	}
	PG_FINALLY();
	{
		history_plannings--;
	}
	PG_END_TRY();
	return plan;
}

/* The planner would inline it behind our back, with any grouping in it.  This keeps it a call. */
static bool
on_asking_for_function_hook(Oid function)
{
	return (history_plannings > 0 && get_func_retset(function)) ||
		   (next_needs_function_hook != NULL && next_needs_function_hook(function));
}

static void
on_table_paths(PlannerInfo *root, RelOptInfo *rel, Index number, RangeTblEntry *entry)
{
	if (next_table_paths != NULL)
		next_table_paths(root, rel, number, entry);
	add_column_paths(root, rel, entry);
}

static void
on_upper_paths(PlannerInfo *root, UpperRelationKind stage, RelOptInfo *input, RelOptInfo *output,
			   void *extra)
{
	if (next_upper_paths != NULL)
		next_upper_paths(root, stage, input, output, extra);
	if (stage == UPPERREL_GROUP_AGG)
		add_aggregate_paths(root, input, output, extra);
	if (stage == UPPERREL_FINAL && include_history && history_plannings == 0)
		note_unseen_level(root);
}

static bool
on_statistics(PlannerInfo *root, RangeTblEntry *entry, AttrNumber column,
			  VariableStatData *statistics)
{
	return totals_statistics(root, entry, column, statistics) ||
		   (next_statistics != NULL && next_statistics(root, entry, column, statistics));
}

static void
on_executor_start(QueryDesc *query, int flags)
{
	store_keep_policies_forced(query, store_is_own_query(query->sourceText));
	if (unlikely(include_history))
		replace_unseen_plan(query, flags);
	(next_executor_start ? next_executor_start : standard_ExecutorStart)(query, flags);

	/* A parallel worker may read totals, in a function, and has none of our batches. */
	if (unlikely(query->plannedstmt->parallelModeNeeded))
		batches_write(FirstCommandId);
}

/* A statement that this one is nested in has an earlier command, and goes on with its batches. */
static void
on_executor_end(QueryDesc *query)
{
	if (query->operation != CMD_SELECT || query->plannedstmt->hasModifyingCTE)
		batches_write(query->estate->es_output_cid);
	(next_executor_end ? next_executor_end : standard_ExecutorEnd)(query);
}

/* Before, as it may begin a subtransaction or change a part; and after, for COPY. */
static void
on_utility(PlannedStmt *statement, const char *text, bool is_read_only,
		   ProcessUtilityContext context, ParamListInfo parameters, QueryEnvironment *environment,
		   DestReceiver *receiver, QueryCompletion *completion)
{
	bool is_copy = IsA(statement->utilityStmt, CopyStmt);
	int nesting = context != PROCESS_UTILITY_SUBCOMMAND;

	batches_write(FirstCommandId);
	store_count_commands(nesting);
	PG_TRY();
	{
		(next_utility ? next_utility : standard_ProcessUtility)(
			statement, text, is_read_only, context, parameters, environment, receiver, completion);
	}
	PG_FINALLY();
	{
		store_count_commands(-nesting);
	}
	PG_END_TRY();
	if (is_copy)
		batches_write(FirstCommandId);
}

static void
on_object_access(ObjectAccessType access, Oid catalog, Oid object, int column, void *argument)
{
	if (next_object_access != NULL)
		next_object_access(access, catalog, object, column, argument);
	if (access == OAT_TRUNCATE)
		refresh_on_truncate(object);
	if (access == OAT_DROP && catalog == TriggerRelationId &&
		!(((ObjectAccessDrop *) argument)->dropflags & PERFORM_DELETION_INTERNAL))
		history_on_dropping_trigger(object);
}

void
hooks_install(void)
{
	next_planner = planner_hook;
	planner_hook = on_planning;
	next_table_paths = set_rel_pathlist_hook;
	set_rel_pathlist_hook = on_table_paths;
	next_upper_paths = create_upper_paths_hook;
	create_upper_paths_hook = on_upper_paths;
	next_statistics = get_relation_stats_hook;
	get_relation_stats_hook = on_statistics;
	next_needs_function_hook = needs_fmgr_hook;
	needs_fmgr_hook = on_asking_for_function_hook;
	next_executor_start = ExecutorStart_hook;
	ExecutorStart_hook = on_executor_start;
	next_executor_end = ExecutorEnd_hook;
	ExecutorEnd_hook = on_executor_end;
	next_utility = ProcessUtility_hook;
	ProcessUtility_hook = on_utility;
	next_object_access = object_access_hook;
	object_access_hook = on_object_access;

	/* A plan that is being made now has missed the hooks, and is not to be kept. */
	ResetPlanCache();

	/* A parallel worker finds a node by its name. */
	RegisterCustomScanMethods(&aggregate_node_methods);
	RegisterCustomScanMethods(&column_scan_methods);
	RegisterCustomScanMethods(&frame_node_methods);
}
