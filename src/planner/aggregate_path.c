/*
 * aggregate_path.c
 *	  Offering the planner CalcAggregate.
 *
 * It takes the place of a Partial Aggregate, under the server's own Finalize step,
 * with or without a Gather in between.  For DISTINCT, and for so many groups that hashing each
 * twice would tell, it does all the work itself.
 */
#include "postgres.h"

#include "access/transam.h"
#include "executor/nodeHash.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "optimizer/planner.h"
#include "optimizer/prep.h"
#include "optimizer/tlist.h"
#include "utils/lsyscache.h"

#include "compat.h"
#include "compat/aggregate_caller.h"
#include "descriptors/core/batch_state.h"
#include "expr/expression.h"
#include "extension.h"
#include "plan_nodes/agg/aggregate_node.h"
#include "plan_nodes/batch/key_table.h"
#include "planner/aggregate_path.h"
#include "planner/column_path.h"
#include "planner/group_count.h"
#include "planner/harmless.h"
#include "planner/spelling.h"
#include "settings.h"

/* Below both, to set the node up takes longer than it saves. */
#define FEW_ROWS 200
#define CHEAP_SCAN_COST 20

/* Of what the server counts for a sequential scan, and for each key and aggregate of a row. */
#define SCAN_COST_SAVED 0.3
#define OPERATOR_COST_SHARE 0.25

#define MANY_GROUPS 1000

typedef struct GroupingShape
{
	List *keys;
	List *calls;
	bool depends_on_order;
	bool has_distinct;
	bool grows_with_rows;
	bool needs_agg_node;	/* for GROUPING() */
	bool has_other_columns; /* among the keys; usually ones that a grouped primary key determines */
} GroupingShape;

uint64 joins_offered_node;

/*
 * The stock plan gives an aggregate its distinct values in order, and the node does not.  It
 * compares them by the call's collation, which an argument can lose as its CASE is simplified.
 */
static bool
can_take_distinct(const KnownCall *known, const Aggref *call, bool depends_on_order)
{
	return known->origin == ORIGIN_SERVER && !depends_on_order && list_length(call->args) == 1 &&
		   (!OidIsValid(call->inputcollid) || get_collation_isdeterministic(call->inputcollid)) &&
		   has_one_spelling(linitial_node(TargetEntry, call->args)->expr);
}

/* Is there one that the settings want it for, and none that it cannot run? */
static bool
wants_node(const PlannerInfo *root, const Path *child, GroupingShape *shape)
{
	bool is_wanted = (accelerate_aggregates || path_reads_columns(child)) &&
					 root->agginfos != NIL && OidIsValid(extension_schema());
	ListCell *cell;

	foreach(cell, root->agginfos)
	{
		const Aggref *call = aggregate_of_info((AggInfo *) lfirst(cell));

		if (!is_wanted && call->aggfnoid >= FirstNormalObjectId)
			is_wanted = known_group_call(call).descriptor->asks_for_group_node;
	}
	if (!is_wanted)
		return false;
	foreach(cell, root->agginfos)
	{
		const Aggref *call = aggregate_of_info((AggInfo *) lfirst(cell));
		KnownCall known = known_group_call(call);
		const BatchOps *ops = batch_ops_of(&known, call);
		bool depends_on_order = known.descriptor->depends_on_order != NULL &&
								known.descriptor->depends_on_order(&known, call);

		if (ops == NULL ||
			(call->aggdistinct != NIL && !can_take_distinct(&known, call, depends_on_order)))
			return false;
		shape->depends_on_order |= depends_on_order;
		shape->has_distinct |= call->aggdistinct != NIL;
		shape->grows_with_rows |= ops->grows_with_rows;
	}
	return true;
}

/* A column within a key is left out, or it would split that key's groups. */
static bool
find_parts(Node *node, GroupingShape *shape)
{
	if (node == NULL || list_member(shape->keys, node))
		return false;
	shape->needs_agg_node |= IsA(node, GroupingFunc);
	if (IsA(node, Aggref))
		shape->calls = list_append_unique(shape->calls, node);
	else if (IsA(node, Var) || IsA(node, PlaceHolderVar))
	{
		shape->keys = lappend(shape->keys, node);
		shape->has_other_columns = true;
	}
	else
		return expression_tree_walker(node, find_parts, shape);
	return false;
}

/* As the server's own for a Partial Aggregate: the keys, other columns, and then partial states. */
static PathTarget *
make_partial_target(PlannerInfo *root, const RelOptInfo *grouped, Node *having,
					GroupingShape *shape)
{
	PathTarget *target = create_empty_pathtarget();
	List *others = having != NULL ? list_make1(having) : NIL;
	ListCell *cell;

	foreach(cell, grouped->reltarget->exprs)
	{
		Index reference =
			get_pathtarget_sortgroupref(grouped->reltarget, foreach_current_index(cell));

		if (reference != 0 &&
			get_sortgroupref_clause_noerr(reference, grouping_clauses(root)) != NULL)
			add_column_to_pathtarget(target, lfirst(cell), reference);
		else
			others = lappend(others, lfirst(cell));
	}
	shape->keys = list_copy(target->exprs);
	find_parts((Node *) others, shape);
	add_new_columns_to_pathtarget(target, shape->keys);
	foreach(cell, shape->calls)
	{
		Aggref *call = copyObject(lfirst(cell));

		mark_partial_aggref(call, AGGSPLIT_INITIAL_SERIAL);
		add_column_to_pathtarget(target, (Expr *) call, 0);
	}
	return set_pathtarget_cost_width(root, target);
}

/* Each spelling of a key has a state of its own. */
static bool
have_one_spelling(const List *keys)
{
	ListCell *cell;

	foreach(cell, keys)
		if (!has_one_spelling(lfirst(cell)))
			return false;
	return true;
}

/* States of one group would be combined out of order. */
static bool
can_run(const Query *query, const GroupingShape *shape)
{
	if (shape->depends_on_order && ((shape->has_other_columns && query->constraintDeps == NIL) ||
									!have_one_spelling(shape->keys)))
		return false;
	return list_length(shape->keys) <= MAX_TABLE_KEYS && !contain_subplans((Node *) shape->calls) &&
		   !contain_volatile_functions((Node *) shape->calls);
}

/* Is each group sure to have one state?  Two volatile keys that look alike would be confused. */
static bool
can_finish(const GroupingShape *shape)
{
	return !shape->has_other_columns && !shape->needs_agg_node && have_one_spelling(shape->keys) &&
		   !contain_volatile_functions((Node *) shape->keys) &&
		   (enable_hashagg || shape->keys == NIL);
}

static Cost
cost_of_scans(const Path *path)
{
	Cost cost = 0;
	ListCell *cell;

	if (IsA(path, ProjectionPath))
		return cost_of_scans(((const ProjectionPath *) path)->subpath);
	if (IsA(path, HashPath))
		return cost_of_scans(((const JoinPath *) path)->outerjoinpath);
	foreach(cell, IsA(path, AppendPath) ? ((const AppendPath *) path)->subpaths : NIL)
		cost += cost_of_scans(lfirst(cell));
	return Min(path->pathtype == T_SeqScan ? path->total_cost : cost, path->total_cost);
}

/* A child that gives a row at a time leaves the keys' expressions to the node, and its kernels. */
static Path *
without_projection(Path *child)
{
	Node *exprs = (Node *) child->pathtarget->exprs;
	Path *below = IsA(child, ProjectionPath) ? ((ProjectionPath *) child)->subpath : NULL;

	if (below == NULL || contain_subplans(exprs) || contain_volatile_functions(exprs))
		return child;
	switch (below->pathtype)
	{
		case T_IndexScan:
		case T_BitmapHeapScan:
		case T_HashJoin:
		case T_MergeJoin:
		case T_NestLoop:
			return below;
		default:
			return child;
	}
}

static Node *
refer_to_child(Node *node, List *outputs)
{
	const TargetEntry *entry =
		node != NULL && !IsA(node, Const) ? tlist_member((Expr *) node, outputs) : NULL;

	if (entry != NULL)
		return (Node *) makeVarFromTargetEntry(1, unconstify(TargetEntry *, entry));
	if (node != NULL && (IsA(node, Var) || IsA(node, PlaceHolderVar)))
		elog(ERROR, "the child of CalcAggregate lacks a column");
	return expression_tree_mutator(node, refer_to_child, outputs);
}

static List *
add_arguments(const Aggref *call, List **inputs)
{
	List *args = get_tlist_exprs(call->args, false);
	List *numbers = NIL;
	ListCell *cell;

	foreach(cell,
			args == NIL && call->aggfilter != NULL ? list_make1(makeBoolConst(true, false)) : args)
	{
		Expr *argument =
			call->aggfilter != NULL ? make_case(call->aggfilter, lfirst(cell), NULL) : lfirst(cell);
		int number = 0;

		*inputs = list_append_unique(*inputs, argument);
		while (!equal(list_nth(*inputs, number), argument))
			number++;
		numbers = lappend_int(numbers, number);
	}
	return numbers;
}

/* The items of a path's custom_private. */
typedef enum GroupPathItem
{
	PATH_COLUMNS, /* of the scan tuple */
	PATH_HAVING,
	PATH_IN_ONE_PIECE,
	PATH_IS_FINAL
} GroupPathItem;

static Plan *
make_plan(PlannerInfo *root, RelOptInfo *rel, CustomPath *path, List *targets, List *clauses,
		  List *children)
{
	CustomScan *plan = makeNode(CustomScan);
	Plan *child = linitial(children);
	PathTarget *columns = list_nth(path->custom_private, PATH_COLUMNS);
	Boolean *is_final = list_nth(path->custom_private, PATH_IS_FINAL);
	List *inputs = NIL;
	List *arguments = NIL;
	ListCell *cell;

	foreach(cell, columns->exprs)
	{
		if (IsA(lfirst(cell), Aggref))
			arguments = lappend(arguments, add_arguments(lfirst(cell), &inputs));
		else
			inputs = lappend(inputs, lfirst(cell));
	}
	inputs = (List *) refer_to_child((Node *) inputs, child->targetlist);
	fix_opfuncids((Node *) inputs);

	plan->scan.plan.targetlist = targets;
	plan->scan.plan.lefttree = child;
	plan->scan.plan.qual = list_nth(path->custom_private, PATH_HAVING);
	plan->custom_scan_tlist = make_tlist_from_pathtarget(columns);
	plan->custom_private =
		list_make5(inputs, arguments, list_nth(path->custom_private, PATH_IN_ONE_PIECE), is_final,
				   makeBoolean(boolVal(is_final) && root->parse->groupClause == NIL));
	plan->methods = &aggregate_node_methods;
	return &plan->scan.plan;
}

static Path *
make_path(RelOptInfo *grouped, Path *child, PathTarget *target, const GroupingShape *shape,
		  double groups)
{
	static const CustomPathMethods methods = {"CalcAggregate", make_plan};
	CustomPath *path = makeNode(CustomPath);
	Cost each_row = OPERATOR_COST_SHARE * cpu_operator_cost * list_length(target->exprs);

	path->path = (Path){.type = T_CustomPath,
						.pathtype = T_CustomScan,
						.parent = grouped,
						.pathtarget = target,
						.parallel_safe = grouped->consider_parallel && child->parallel_safe,
						.parallel_workers = child->parallel_workers,
						.rows = Min(groups, child->rows)};
	inherit_disabled_nodes(&path->path, child);
	path->path.startup_cost =
		child->total_cost - SCAN_COST_SAVED * cost_of_scans(child) + each_row * child->rows;
	path->path.total_cost = path->path.startup_cost + 2 * cpu_tuple_cost * path->path.rows;
	path->custom_paths = list_make1(without_projection(child));
	path->custom_private =
		list_make4(target, NIL, makeBoolean(shape->depends_on_order), makeBoolean(false));
	path->methods = &methods;
	return &path->path;
}

/*
 * What comes after it is planned for as many rows as it would be without us.  But a grouping that
 * we put below a join has no such plan to keep to, and the server cannot see through its times.
 */
static double
rows_to_plan_for(const RelOptInfo *grouped, double groups)
{
	ListCell *cell;

	foreach(cell, grouped->reltarget->exprs)
		if (behind_guard(lfirst(cell)) != NULL)
			return groups;
	return ((Path *) linitial(grouped->pathlist))->rows;
}

static void
add_finalized(PlannerInfo *root, RelOptInfo *grouped, Path *partial, Node *having, double groups)
{
	AggStrategy strategy = grouping_clauses(root) != NIL	 ? AGG_HASHED
						   : root->parse->groupClause != NIL ? AGG_SORTED
															 : AGG_PLAIN;
	AggClauseCosts costs = {0};
	AggPath *path;

	get_agg_clause_costs(root, AGGSPLIT_FINAL_DESERIAL, &costs);
	path = create_agg_path(root, grouped, partial, grouped->reltarget, strategy,
						   AGGSPLIT_FINAL_DESERIAL, grouping_clauses(root), (List *) having, &costs,
						   groups);
	path->path.rows = rows_to_plan_for(grouped, groups);
	add_path(grouped, &path->path);
}

/* Of writing and reading the rows whose groups do not fit in memory. */
static Cost
cost_of_spilling(const Path *child, const PathTarget *columns, double groups)
{
	double bytes = groups * (columns->width + 4 * sizeof(Datum));
	double rows = child->rows * Max(1 - (double) get_hash_memory_limit() / bytes, 0);

	return rows * (cpu_tuple_cost + 2 * seq_page_cost * child->pathtarget->width / BLCKSZ);
}

static void
add_final(RelOptInfo *grouped, Path *child, const GroupingShape *shape, Node *having, double groups)
{
	PathTarget *columns = create_empty_pathtarget();
	CustomPath *path;

	columns->exprs = list_concat_copy(shape->keys, shape->calls);
	columns->width = grouped->reltarget->width;
	path = (CustomPath *) make_path(grouped, child, columns, shape, groups);
	path->custom_private = list_make4(columns, having, makeBoolean(true), makeBoolean(true));
	path->path.pathtarget = grouped->reltarget;
	path->path.startup_cost += cost_of_spilling(child, columns, groups);
	path->path.total_cost = path->path.startup_cost + cpu_tuple_cost * path->path.rows;
	path->path.rows = rows_to_plan_for(grouped, groups);
	add_path(grouped, &path->path);
}

/* Those of other types, such as name, ignore a nondeterministic one, and would split a group. */
static bool
hashes_follow_collations(PlannerInfo *root)
{
	ListCell *cell;

	foreach(cell, get_sortgrouplist_exprs(grouping_clauses(root), root->processed_tlist))
	{
		Oid collation = exprCollation(lfirst(cell));
		Oid type = getBaseType(exprType(lfirst(cell)));

		if (OidIsValid(collation) && !get_collation_isdeterministic(collation) && type != TEXTOID &&
			type != VARCHAROID && type != BPCHAROID)
			return false;
	}
	return true;
}

void
add_aggregate_paths(PlannerInfo *root, RelOptInfo *input, RelOptInfo *grouped,
					const GroupPathExtraData *extra)
{
	Path *child = input->cheapest_total_path;
	bool can_split = (extra->flags & GROUPING_CAN_PARTIAL_AGG) != 0;
	GroupingShape shape = {0};
	PathTarget *target;
	double groups;

	if (!KNOWS_AGGREGATE_CALLERS || !enable_batch_agg || IS_OTHER_REL(grouped) ||
		root->parse->groupingSets != NIL || grouped->pathlist == NIL ||
		(child->rows < FEW_ROWS && cost_of_scans(child) < CHEAP_SCAN_COST &&
		 !path_reads_columns(child)) ||
		!wants_node(root, child, &shape) || !(can_split || shape.has_distinct) ||
		!grouping_is_hashable(grouping_clauses(root)) || !hashes_follow_collations(root))
		return;
	target = make_partial_target(root, grouped, extra->havingQual, &shape);
	if (!can_run(root->parse, &shape))
		return;

	joins_offered_node += IS_JOIN_REL(input);
	groups = estimate_group_count(
		root, get_sortgrouplist_exprs(grouping_clauses(root), extra->targetList), child->rows);
	if ((shape.has_distinct || groups >= MANY_GROUPS) && !shape.grows_with_rows &&
		can_finish(&shape))
		add_final(grouped, child, &shape, extra->havingQual, groups);
	else if (can_split)
		add_finalized(root, grouped, make_path(grouped, child, target, &shape, groups),
					  extra->havingQual, groups);
	if (can_split && grouped->consider_parallel && input->partial_pathlist != NIL)
	{
		Path *partial =
			make_path(grouped, linitial(input->partial_pathlist), target, &shape, groups);
		double rows = partial->rows * partial->parallel_workers;

		add_finalized(root, grouped,
					  (Path *) create_gather_path(root, grouped, partial, target, NULL, &rows),
					  extra->havingQual, groups);
	}
}
