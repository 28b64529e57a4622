/*
 * column_path.c
 *	  Offering the planner CalcColumns.
 *
 * It is a path of the table itself, so partitions, joins, workers, privileges and row security are
 * planned as for a sequential scan.  It is offered only to a query that groups.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/sysattr.h"
#include "catalog/pg_statistic.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/cost.h"
#include "optimizer/pathnode.h"
#include "optimizer/paths.h"
#include "optimizer/restrictinfo.h"
#include "optimizer/tlist.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/selfuncs.h"
#include "utils/spccache.h"

#include "columns/index/method.h"
#include "compat/index_method.h"
#include "expr/expression.h"
#include "plan_nodes/columns/block_test.h"
#include "plan_nodes/columns/column_scan.h"
#include "plan_nodes/columns/index_columns.h"
#include "planner/column_path.h"
#include "settings.h"

/* Of what the server counts for a row, and for the operators on it. */
#define PACKED_ROW_SHARE 0.05
#define PACKED_OPERATOR_SHARE 0.1

/* Of a sequential scan's cost, the least under a nested loop. */
#define LOOP_SHARE 0.95

typedef struct ColumnChoice
{
	PlannerInfo *root;
	RelOptInfo *rel;
	const IndexOptInfo *index;
	List *columns;
	List *clauses;		 /* that the index's rows must be tested for */
	List *conditions;	 /* the same, of the index's columns */
	double fresh_share;	 /* of the table's pages */
	double block_share;	 /* that the conditions leave */
	double column_share; /* that are read */
} ColumnChoice;

static Plan *make_plan(PlannerInfo *root, RelOptInfo *rel, CustomPath *path, List *targets,
					   List *clauses, List *children);

static const CustomPathMethods path_methods = {"CalcColumns", make_plan};

/* A whole row changes when a column is added, and no index is told. */
static List *
usable_columns(const IndexOptInfo *index)
{
	List *columns = get_tlist_exprs(index->indextlist, true);
	ListCell *cell;

	foreach(cell, columns)
		if (bms_is_member(InvalidAttrNumber - FirstLowInvalidHeapAttributeNumber,
						  columns_of(lfirst(cell), (int) index->rel->relid)))
			lfirst(cell) = makeBoolConst(false, true);
	return columns;
}

/*
 * An implied one is tested first on the table's rows, so it must not be one that a policy
 * guards.
 */
static bool
is_implied(RelOptInfo *rel, const IndexOptInfo *index, RestrictInfo *clause)
{
	return !list_member_ptr(index->indrestrictinfo, clause) &&
		   restriction_is_securely_promotable(clause, rel);
}

static Plan *
make_plan(PlannerInfo *root, RelOptInfo *rel, CustomPath *path, List *targets, List *clauses,
		  List *children)
{
	CustomScan *plan = makeNode(CustomScan);
	const IndexOptInfo *index = list_nth(rel->indexlist, linitial_int(path->custom_private));
	List *implied = NIL;
	List *tested = NIL;
	ListCell *cell;

	foreach(cell, clauses)
	{
		RestrictInfo *clause = lfirst_node(RestrictInfo, cell);

		if (clause->pseudoconstant)
			continue;
		if (is_implied(rel, index, clause))
			implied = lappend_int(implied, list_length(plan->scan.plan.qual));
		else if (restriction_is_securely_promotable(clause, rel))
			tested = lappend_int(tested, list_length(plan->scan.plan.qual));
		plan->scan.plan.qual = lappend(plan->scan.plan.qual, clause->clause);
	}
	plan->scan.plan.targetlist = targets;
	plan->scan.scanrelid = rel->relid;
	plan->flags = path->flags;
	plan->custom_exprs = usable_columns(index);
	plan->custom_private = list_make3(list_make1_oid(index->indexoid), implied, tested);
	plan->methods = &column_scan_methods;
	return &plan->scan.plan;
}

static bool
is_about_storage(Oid function, void *unused)
{
#ifdef F_PG_COLUMN_TOAST_CHUNK_ID
	if (function == F_PG_COLUMN_TOAST_CHUNK_ID)
		return true;
#endif
	return function == F_PG_COLUMN_SIZE || function == F_PG_COLUMN_COMPRESSION;
}

/* The index keeps a value, and not how its row happens to store it. */
static bool
looks_at_storage(Node *node, void *unused)
{
	return node != NULL && (check_functions_in_node(node, is_about_storage, NULL) ||
							expression_tree_walker(node, looks_at_storage, NULL));
}

/* What the grouping computes from the table, or NIL if CalcAggregate cannot ask the scan for it. */
static List *
grouped_expressions(PlannerInfo *root, RelOptInfo *rel)
{
	List *expressions = list_make2(root->processed_tlist, root->parse->havingQual);

	if (bms_membership(root->all_baserels) != BMS_SINGLETON || root->parse->groupingSets != NIL)
		return NIL;
	return IS_OTHER_REL(rel) ? (List *) translate_to_child(root, (Node *) expressions, rel)
							 : expressions;
}

/* Sets the clauses and conditions, and the share of columns. */
static bool
index_covers(ColumnChoice *choice)
{
	bool has_conditions = true;
	bool has_results = true;
	List *results = refer_to_index(choice->rel->reltarget->exprs, choice->columns, &has_results);
	ListCell *cell;

	foreach(cell, choice->rel->baserestrictinfo)
	{
		RestrictInfo *clause = lfirst(cell);

		if (!clause->pseudoconstant && !is_implied(choice->rel, choice->index, clause))
			choice->clauses = lappend(choice->clauses, clause);
	}
	choice->conditions = refer_to_index(extract_actual_clauses(choice->clauses, false),
										choice->columns, &has_conditions);
	if (!has_results && choice->index->indexprs != NIL)
	{
		results = grouped_expressions(choice->root, choice->rel);
		has_results = results != NIL;
		results = refer_to_index(results, choice->columns, &has_results);
	}
	if (!has_conditions || !has_results)
		return false;
	choice->column_share =
		(double) bms_num_members(columns_of(list_make2(results, choice->conditions), 1)) /
		choice->index->ncolumns;
	return true;
}

static double
correlation_of(const ColumnChoice *choice, int column)
{
	VariableStatData variable;
	AttStatsSlot slot;
	double correlation = 0;

	examine_variable(choice->root, list_nth(choice->columns, column), 0, &variable);
	if (HeapTupleIsValid(variable.statsTuple) &&
		get_attstatsslot(&slot, variable.statsTuple, STATISTIC_KIND_CORRELATION, InvalidOid,
						 ATTSTATSSLOT_NUMBERS))
	{
		correlation = slot.nnumbers > 0 ? slot.numbers[0] : 0;
		free_attstatsslot(&slot);
	}
	ReleaseVariableStats(variable);
	return correlation;
}

static bool
has_parameter(Node *node, void *unused)
{
	return node != NULL && (IsA(node, Param) || expression_tree_walker(node, has_parameter, NULL));
}

/*
 * A column's conditions rule blocks out as far as the table is in its order.  One whose value is
 * not yet known gets no credit: it often passes just a few rows, which a B-tree finds much sooner.
 */
static double
share_of_blocks(const ColumnChoice *choice)
{
	List *tests[INDEX_MAX_KEYS] = {0};
	double share = 1;
	ListCell *condition;
	ListCell *clause;

	forboth(condition, choice->conditions, clause, choice->clauses)
	{
		int member;

		if (block_test_create(lfirst(condition)) != NULL &&
			!has_parameter(lfirst(condition), NULL) &&
			bms_get_singleton_member(columns_of(lfirst(condition), 1), &member))
		{
			List **list = &tests[member + FirstLowInvalidHeapAttributeNumber - 1];

			*list = lappend(*list, lfirst(clause));
		}
	}
	for (int i = 0; i < choice->index->ncolumns; i++)
	{
		double correlation;
		double passing;

		if (tests[i] == NIL)
			continue;
		correlation = correlation_of(choice, i);
		passing = clauselist_selectivity(choice->root, tests[i], 0, JOIN_INNER, NULL);
		share = Min(share, 1 - correlation * correlation * (1 - passing));
	}
	return Min(share + (double) RANGE_PAGES / Max(choice->rel->pages, 1), 1);
}

/* The planner has locked the index. */
static double
share_of_fresh_pages(const RelOptInfo *rel, Oid index)
{
	Relation opened = index_open(index, NoLock);
	double pages = directory_extent(opened).fresh_pages;

	index_close(opened, NoLock);
	return Min(pages / Max(rel->pages, 1), rel->allvisfrac);
}

static Cost
cost_of_blocks(const ColumnChoice *choice)
{
	const RelOptInfo *rel = choice->rel;
	double each_row = PACKED_ROW_SHARE * cpu_tuple_cost;
	double page_cost;
	QualCost conditions;

	get_tablespace_page_costs(choice->index->reltablespace, NULL, &page_cost);
	cost_qual_eval(&conditions, choice->conditions, choice->root);
	each_row += PACKED_OPERATOR_SHARE * conditions.per_tuple;
	return page_cost * ranges_of_pages(rel->pages) +
		   choice->block_share * (page_cost * choice->index->pages * choice->column_share +
								  each_row * choice->index->tuples * choice->fresh_share);
}

static bool
has_equality_join(const RelOptInfo *rel)
{
	ListCell *cell;

	foreach(cell, rel->joininfo)
		if (OidIsValid(lfirst_node(RestrictInfo, cell)->hashjoinoperator))
			return true;
	return rel->has_eclass_joins;
}

/*
 * A join may take the rows one by one.  With no equality it is a nested loop, whose time goes to
 * testing each pair: that must not come to look better than a loop over a B-tree.
 */
static Cost
cost_in_join(const ColumnChoice *choice, const Path *path, const Path *sequential)
{
	Cost cost = path->total_cost + choice->fresh_share * cpu_tuple_cost * path->rows;

	return has_equality_join(choice->rel) ? cost : Max(cost, LOOP_SHARE * sequential->total_cost);
}

static Path *
make_path(const ColumnChoice *choice, int number, int workers)
{
	const Path *sequential = create_seqscan_path(choice->root, choice->rel, NULL, workers);
	CustomPath *path = makeNode(CustomPath);
	Cost run_cost = sequential->total_cost - sequential->startup_cost;

	path->path = (Path){.type = T_CustomPath,
						.pathtype = T_CustomScan,
						.parent = choice->rel,
						.pathtarget = sequential->pathtarget,
						.parallel_aware = sequential->parallel_aware,
						.parallel_safe = sequential->parallel_safe,
						.parallel_workers = workers,
						.rows = sequential->rows,
						.startup_cost = choice->rel->baserestrictcost.startup};
	path->path.total_cost =
		path->path.startup_cost + (1 - choice->fresh_share) * run_cost +
		cost_of_blocks(choice) / Max(workers + 0.5 * parallel_leader_participation, 1);
	if (bms_membership(choice->root->all_baserels) == BMS_MULTIPLE)
		path->path.total_cost = cost_in_join(choice, &path->path, sequential);
	path->flags = CUSTOMPATH_SUPPORT_PROJECTION;
	path->custom_private = list_make1_int(number);
	path->methods = &path_methods;
	return &path->path;
}

static bool
may_read_columns(const PlannerInfo *root, RelOptInfo *rel, const RangeTblEntry *entry)
{
	const Query *query = root->parse;

	return enable_column_scan && rel->indexlist != NIL && !IS_DUMMY_REL(rel) && !entry->inh &&
		   entry->tablesample == NULL && bms_is_empty(rel->lateral_relids) &&
		   query->commandType == CMD_SELECT && root->rowMarks == NIL &&
		   (query->hasAggs || query->groupClause != NIL || query->distinctClause != NIL) &&
		   may_trust_visibility_map();
}

void
add_column_paths(PlannerInfo *root, RelOptInfo *rel, const RangeTblEntry *entry)
{
	ListCell *cell;

	if (!may_read_columns(root, rel, entry))
		return;
	foreach(cell, rel->indexlist)
	{
		const IndexOptInfo *index = lfirst(cell);
		ColumnChoice choice = {root, rel, index};
		int workers;

		if (!is_column_index(index) || (index->indpred != NIL && !index->predOK))
			continue;
		choice.columns = usable_columns(index);
		if (!index_covers(&choice) ||
			looks_at_storage((Node *) list_make4(root->processed_tlist, root->parse->havingQual,
												 root->parse->jointree, choice.conditions),
							 NULL))
			continue;
		choice.fresh_share = share_of_fresh_pages(rel, index->indexoid);
		if (choice.fresh_share == 0)
			continue;
		choice.block_share = share_of_blocks(&choice);
		add_path(rel, make_path(&choice, foreach_current_index(cell), 0));
		workers = compute_parallel_worker(rel, rel->pages, -1, max_parallel_workers_per_gather);
		if (rel->consider_parallel && workers > 0)
			add_partial_path(rel, make_path(&choice, foreach_current_index(cell), workers));
	}
}

bool
path_reads_columns(const Path *path)
{
	ListCell *cell;

	check_stack_depth();
	switch (nodeTag(path))
	{
		case T_CustomPath:
			return ((const CustomPath *) path)->methods == &path_methods;
		case T_ProjectionPath:
			return path_reads_columns(((const ProjectionPath *) path)->subpath);
		case T_GatherPath:
			return path_reads_columns(((const GatherPath *) path)->subpath);
		case T_NestPath:
		case T_HashPath:
			return path_reads_columns(((const JoinPath *) path)->outerjoinpath) ||
				   path_reads_columns(((const JoinPath *) path)->innerjoinpath);
		case T_AppendPath:
			foreach(cell, ((const AppendPath *) path)->subpaths)
				if (path_reads_columns(lfirst(cell)))
					return true;
			return false;
		default:
			return false;
	}
}
