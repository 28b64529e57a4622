/*
 * plan.c
 *	  Planning a scan of totals.
 *
 * We tell the planner that the foreign table has the indexes that `stored` has,
 * and let it find their paths: for conditions, for joins and for orders.  Each of
 * those then becomes a path of ours.
 */
#include "postgres.h"

#include "access/stratnum.h"
#include "access/sysattr.h"
#include "access/table.h"
#include "catalog/pg_am.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "optimizer/paths.h"
#include "optimizer/planmain.h"
#include "optimizer/restrictinfo.h"
#include "utils/index_selfuncs.h"
#include "utils/lsyscache.h"

#include "compat.h"
#include "rollup/condition.h"
#include "totals/answer/answer.h"
#include "totals/core/groups_table.h"
#include "totals/read/parallel.h"
#include "totals/scan/estimate.h"
#include "totals/scan/hold.h"
#include "totals/scan/plan.h"
#include "totals/scan/styles.h"
#include "totals/storage/part.h"

/* What goes into a plan. */
typedef struct Pushed
{
	const Rollup *rollup;
	List *conditions;
	List *values;
} Pushed;

/* The source, or the partition of it that the query names. */
static Oid
table_read(const PlannedTotals *planned)
{
	const List *named =
		planned->answer != NULL ? list_nth(planned->answer->items, ANSWER_PARTITION) : NIL;

	return named != NIL ? linitial_oid(named) : totals_table(planned->totals);
}

void
totals_estimate_size(PlannerInfo *root, RelOptInfo *rel, Oid relid)
{
	Relation table = table_open(relid, NoLock);
	PlannedTotals *planned = palloc0(sizeof(PlannedTotals));

	planned->totals = totals_of_groups(table);
	table_close(table, NoLock);
	totals_check_styles(planned->totals);
	plan_will_read(root, planned->totals);
	rel->fdw_private = planned;
	planned->answer = answer_take_marker(rel);

	/* An answer stands for a scan of the source, and has taken over that one's policies. */
	if (planned->answer != NULL)
		planned->security.is_in_plan = true;
	else
		planned->security = secure_scan_plan(root, rel, planned->totals);
	estimate_groups(root, rel, planned);
	if (planned->answer != NULL && table_read(planned) != totals_table(planned->totals))
		planned->answer->leaves = leaves_in_plan(root, table_read(planned));
	if (planned->answer != NULL)
		rel->tuples = answer_rows(root, planned->totals, planned->answer);
	set_baserel_size_estimates(root, rel);
}

/* k = 1 OR k = 2, as k = ANY (...).  A table would use a bitmap for that. */
static Expr *
list_of_alternatives(const RestrictInfo *restriction)
{
	ScalarArrayOpExpr *list = makeNode(ScalarArrayOpExpr);
	ArrayExpr *array = makeNode(ArrayExpr);
	const OpExpr *first = linitial(((BoolExpr *) restriction->clause)->args);
	ListCell *cell;

	foreach(cell, ((BoolExpr *) restriction->clause)->args)
	{
		const OpExpr *arm = lfirst(cell);

		if (!is_opclause(arm) || list_length(arm->args) != 2 || arm->opno != first->opno ||
			arm->inputcollid != first->inputcollid ||
			!equal(linitial(arm->args), linitial(first->args)) ||
			contain_var_clause(lsecond(arm->args)) ||
			exprType(lsecond(arm->args)) != exprType(lsecond(first->args)))
			return NULL;
		array->elements = lappend(array->elements, lsecond(arm->args));
	}
	array->element_typeid = exprType(lsecond(first->args));
	array->array_typeid = get_array_type(array->element_typeid);
	array->array_collid = exprCollation(lsecond(first->args));
	*list = (ScalarArrayOpExpr){list->xpr,
								first->opno,
								get_opcode(first->opno),
								.useOr = true,
								.inputcollid = first->inputcollid,
								.args = list_make2(linitial(first->args), array),
								.location = array->location = -1};
	return OidIsValid(array->array_typeid) ? (Expr *) list : NULL;
}

static List *
indexable_restrictions(PlannerInfo *root, const RelOptInfo *rel)
{
	List *restrictions = list_copy(rel->baserestrictinfo);
	ListCell *cell;

	foreach(cell, rel->baserestrictinfo)
	{
		RestrictInfo *restriction = lfirst(cell);
		Expr *list = is_orclause(restriction->clause) &&
							 restriction->security_level <= rel->baserestrict_min_security
						 ? list_of_alternatives(restriction)
						 : NULL;

		if (list != NULL)
			restrictions = lappend(restrictions, make_simple_restrictinfo(root, list));
	}
	return restrictions;
}

static BlockNumber
index_pages(const RelOptInfo *rel, int nkeys)
{
	return (BlockNumber) (rel->tuples * (16 + 8 * nkeys) / BLCKSZ) + 1;
}

static IndexOptInfo *
describe_index(RelOptInfo *rel, const Rollup *rollup, KeyOrder order, List *restrictions)
{
	IndexOptInfo *index = makeNode(IndexOptInfo);
	int count = order.nkeys;

	index->rel = rel;
	index->tuples = rel->tuples;
	index->pages = index_pages(rel, count);
	index->tree_height = index->pages > 300 ? 2 : index->pages > 1;
	index->ncolumns = index->nkeycolumns = count;
	index->indexkeys = palloc(sizeof(int) * count);
	index->indexcollations = palloc(sizeof(Oid) * count);
	index->sortopfamily = index->opfamily = palloc(sizeof(Oid) * count);
	index->opcintype = palloc(sizeof(Oid) * count);
	index->reverse_sort = index->nulls_first = index->canreturn = palloc0(sizeof(bool) * count);
	for (int i = 0; i < count; i++)
	{
		const GroupKey *key = &rollup->keys[order.numbers[i]];

		index->indexkeys[i] = order.numbers[i] + 1;
		index->indexcollations[i] = key->type.collation;
		index->opfamily[i] = key->family;
		index->opcintype[i] = key->family_type;
		index->indextlist =
			lappend(index->indextlist,
					makeTargetEntry(groups_column(rollup, (int) rel->relid, order.numbers[i]),
									(AttrNumber) (i + 1), NULL, false));
	}
	index->relam = BTREE_AM_OID;
	index->indrestrictinfo = restrictions;
	index->unique = index->immediate = index->hypothetical = true;
	index->amoptionalkey = index->amsearcharray = index->amsearchnulls = index->amhasgettuple =
		true;
	index->amcostestimate = btcostestimate;
	return index;
}

static bool
push(Pushed *pushed, int number, ConditionKind kind, Oid opno, Expr *value)
{
	List *items = condition_items(pushed->rollup, number, kind, opno, value);

	if (items == NIL)
		return false;
	pushed->conditions = lappend(pushed->conditions, items);
	pushed->values =
		lappend(pushed->values, value != NULL ? value : (Expr *) makeBoolConst(true, false));
	return true;
}

/*
 * Of a comparison of rows, only the bound that it puts on the first.  False if more
 * must be checked.
 */
static bool
push_clause(Pushed *pushed, int number, Expr *clause)
{
	const RowCompareExpr *rows = (RowCompareExpr *) clause;
	Oid family = pushed->rollup->keys[number].family;
	Oid left_type;
	Oid right_type;
	int strategy;

	if (IsA(clause, OpExpr))
		return push(pushed, number, CONDITION_COMPARE, ((OpExpr *) clause)->opno,
					(Expr *) get_rightop(clause));
	if (IsA(clause, ScalarArrayOpExpr))
		return push(pushed, number, CONDITION_IN, ((ScalarArrayOpExpr *) clause)->opno,
					lsecond(((ScalarArrayOpExpr *) clause)->args));
	if (IsA(clause, NullTest))
		return push(pushed, number,
					((NullTest *) clause)->nulltesttype == IS_NULL ? CONDITION_IS_NULL
																   : CONDITION_IS_NOT_NULL,
					InvalidOid, NULL);

	get_op_opfamily_properties(linitial_oid(castNode(RowCompareExpr, clause)->opnos), family, false,
							   &strategy, &left_type, &right_type);
	strategy =
		strategy < BTEqualStrategyNumber ? BTLessEqualStrategyNumber : BTGreaterEqualStrategyNumber;
	push(pushed, number, CONDITION_COMPARE,
		 get_opfamily_member(family, left_type, right_type, (int16) strategy),
		 linitial(rows->rargs));
	return false;
}

/* Returns the index clauses that need no other check. */
static List *
push_index_clauses(Pushed *pushed, const IndexPath *path)
{
	List *exact = NIL;
	ListCell *cell;
	ListCell *inner;

	foreach(cell, path->indexclauses)
	{
		IndexClause *clause = lfirst(cell);
		bool is_exact = true;

		foreach(inner, clause->indexquals)
			is_exact &= push_clause(pushed, path->indexinfo->indexkeys[clause->indexcol] - 1,
									lfirst_node(RestrictInfo, inner)->clause);
		if (is_exact)
			exact = lappend(exact, clause);
	}
	return exact;
}

/* An answer has no order, is not unique, and has other times than its buckets. */
static List *
describe_indexes(PlannerInfo *root, RelOptInfo *rel, const PlannedTotals *planned)
{
	const Rollup *rollup = planned->totals->rollup;
	List *restrictions = indexable_restrictions(root, rel);
	KeyOrder order = key_order(rollup, planned->answer == NULL);
	IndexOptInfo *first;

	order.nkeys -= planned->answer != NULL && rollup->bucket != NULL;
	if (order.nkeys == 0)
		return NIL;
	first = describe_index(rel, rollup, order, restrictions);
	if (planned->answer != NULL)
	{
		first->sortopfamily = NULL;
		first->unique = false;
	}
	else if (orders_differ(rollup))
		return list_make2(first,
						  describe_index(rel, rollup, key_order(rollup, false), restrictions));
	return list_make1(first);
}

static List *
columns_read(const RelOptInfo *rel, const Rollup *rollup, List *clauses)
{
	Bitmapset *read = NULL;
	List *columns = NIL;

	pull_varattnos(
		(Node *) list_make2(rel->reltarget->exprs, extract_actual_clauses(clauses, false)),
		rel->relid, &read);
	for (int i = 0; i < groups_column_count(rollup); i++)
		if (bms_is_member(i + 1 - FirstLowInvalidHeapAttributeNumber, read) ||
			bms_is_member(-FirstLowInvalidHeapAttributeNumber, read))
			columns = lappend_int(columns, i);
	return columns;
}

static StateSet
states_read(const RelOptInfo *rel, const Rollup *rollup)
{
	List *columns = columns_read(rel, rollup, rel->baserestrictinfo);
	bool *states = palloc(sizeof(bool) * rollup->nstates);

	for (int i = 0; i < rollup->nstates; i++)
		states[i] = groups_state_is_read(rollup, i, columns);
	return states;
}

/* A value is unknown unless the planner can make a constant of it that some key could meet. */
static List *
estimate_conditions(PlannerInfo *root, const Rollup *rollup, const IndexPath *path)
{
	Pushed pushed = {rollup};
	List *conditions;
	ListCell *condition;
	ListCell *value;

	push_index_clauses(&pushed, path);
	conditions = conditions_from_items(rollup, pushed.conditions);
	forboth(condition, conditions, value, pushed.values)
	{
		const Const *known = (Const *) estimate_expression_value(root, lfirst(value));

		((Condition *) lfirst(condition))->is_unknown =
			!IsA(known, Const) ||
			!condition_set_value(lfirst(condition),
								 (NullableDatum){known->constvalue, known->constisnull});
	}
	return conditions;
}

static Cost
cost_of_answer(PlannerInfo *root, RelOptInfo *rel, const Path *path)
{
	const PlannedTotals *planned = rel->fdw_private;
	const Rollup *rollup = planned->totals->rollup;
	const IndexPath *index = (const IndexPath *) path;
	StateSet states = states_read(rel, rollup);

	if (!IsA(path, IndexPath))
		return answer_cost(planned->totals, planned->answer, NIL, 1, states);

	/* In a join's inner loop it matters whether the conditions bound the index, or only filter. */
	return answer_cost(planned->totals, planned->answer, estimate_conditions(root, rollup, index),
					   index->indexselectivity, states) +
		   (path->param_info != NULL ? index->indextotalcost : 0);
}

/*
 * A scan of all groups goes by an index too, which the planner's sequential path leaves out.
 * That would make it look cheaper than to look up a few keys, as a join may.
 */
static Cost
cost_of_groups(const RelOptInfo *rel, const Path *path)
{
	const PlannedTotals *planned = rel->fdw_private;
	int nkeys = planned->totals->rollup->nkeys;
	Cost merging = (planned->rows_in_group - 1) * cpu_tuple_cost;

	if (IsA(path, IndexPath))
		return path->total_cost + merging * path->rows;
	return path->total_cost + (merging + cpu_index_tuple_cost) * rel->tuples +
		   (nkeys > 0 ? random_page_cost * index_pages(rel, nkeys) : 0);
}

static void
add_scan_path(PlannerInfo *root, RelOptInfo *rel, Path *path)
{
	const PlannedTotals *planned = rel->fdw_private;
	Cost startup = IsA(path, IndexPath) ? path->startup_cost : 0;
	Cost total =
		planned->answer != NULL ? cost_of_answer(root, rel, path) : cost_of_groups(rel, path);

	add_path(rel, (Path *) make_foreign_path(root, rel, path->rows, startup, total, path->pathkeys,
											 PATH_REQ_OUTER(path), list_make1(path)));
}

void
totals_add_paths(PlannerInfo *root, RelOptInfo *rel, Oid relid)
{
	const PlannedTotals *planned = rel->fdw_private;
	bool needs_whole_scan = true;
	List *index_paths;
	ListCell *cell;

	rel->indexlist = describe_indexes(root, rel, planned);
	create_index_paths(root, rel);
	index_paths = rel->pathlist;
	rel->pathlist = NIL;
	foreach(cell, index_paths)
	{
		if (!IsA(lfirst(cell), IndexPath))
			continue;

		/* The source may have no index that would make it cheap to ask again and again. */
		if (planned->security.needs_rows &&
			!bms_equal(PATH_REQ_OUTER((Path *) lfirst(cell)), rel->lateral_relids))
			continue;
		add_scan_path(root, rel, lfirst(cell));

		/* That goes by an index too, so it is never better than one that has a condition. */
		needs_whole_scan &=
			!bms_equal(PATH_REQ_OUTER((Path *) lfirst(cell)), rel->lateral_relids) ||
			((IndexPath *) lfirst(cell))->indexclauses == NIL;
	}
	if (needs_whole_scan)
		add_scan_path(root, rel, create_seqscan_path(root, rel, rel->lateral_relids, 0));
}

static int
security_flags(const PlannerInfo *root, const RelOptInfo *rel)
{
	const ScanSecurity *security = &((const PlannedTotals *) rel->fdw_private)->security;
	int flags = security->is_in_plan ? SCAN_IS_SECURED : 0;

	if (security->gate != NULL)
		flags |= SCAN_HAS_GATE;
	if (security->restrictions != NIL || root->simple_rte_array[rel->relid]->securityQuals != NIL)
		flags |= SCAN_HIDES_GROUPS;
	if (!root->glob->parallelModeOK)
		flags |= SCAN_IS_SERIAL;
	return flags;
}

ForeignScan *
totals_make_plan(PlannerInfo *root, RelOptInfo *rel, Oid relid, ForeignPath *path, List *targets,
				 List *clauses, Plan *outer)
{
	const PlannedTotals *planned = rel->fdw_private;
	const IndexPath *index = linitial(path->fdw_private);
	Pushed pushed = {planned->totals->rollup};
	List *exact = IsA(index, IndexPath) ? push_index_clauses(&pushed, index) : NIL;
	int order =
		!IsA(index, IndexPath) || index->indexinfo == linitial(rel->indexlist) ? SCAN_BY_TIME : 0;
	List *filters = NIL;
	List *rechecks = NIL;
	List *values;
	List *items;
	ListCell *cell;

	if (path->path.pathkeys != NIL)
		order |=
			SCAN_IS_ORDERED | (index->indexscandir == BackwardScanDirection ? SCAN_BACKWARD : 0);
	foreach(cell, list_concat_unique_ptr(list_copy(planned->security.restrictions), clauses))
	{
		RestrictInfo *clause = lfirst(cell);

		if (clause->pseudoconstant)
			continue;
		if (!is_redundant_with_indexclauses(clause, exact))
			filters = lappend(filters, clause->clause);
		else if (root->rowMarks != NIL)
			rechecks = lappend(rechecks, clause->clause);
	}
	values = list_concat(pushed.values, planned->answer != NULL ? planned->answer->values : NIL);
	if (planned->security.gate != NULL)
		values = lappend(values, planned->security.gate);

	items = list_make4(columns_read(rel, pushed.rollup, clauses), pushed.conditions,
					   makeInteger(order), planned->answer != NULL ? planned->answer->items : NIL);
	items = lappend(items, hold_source_in_plan(root, planned->totals, table_read(planned)));
	items = lappend(items, makeInteger(security_flags(root, rel)));
	Assert(list_length(items) == SCAN_ITEM_COUNT);
	return make_foreignscan(targets, filters, rel->relid, values, items, NIL, rechecks, outer);
}
