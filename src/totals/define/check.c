/*
 * check.c
 *	  What a totals query may be.  rollup/grouping.c refuses what no rollup can have.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/table.h"
#include "catalog/pg_aggregate.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_proc.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "optimizer/tlist.h"
#include "parser/parse_relation.h"
#include "storage/lmgr.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/ruleutils.h"
#include "utils/syscache.h"

#include "rollup/dependence.h"
#include "store/catalog.h"
#include "totals/core/find.h"
#include "totals/core/groups_table.h"
#include "totals/core/leaves.h"
#include "totals/define/check.h"
#include "totals/define/through_views.h"
#include "totals/storage/locks.h"
#include "totals/storage/part.h"

#define READ_IT_SO "Leave it out here, and use it in a query or a view that reads the totals."

pg_noreturn static void
refuse(const char *what, const char *why, const char *instead)
{
	ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			errmsg("a totals query cannot have %s", what), why ? errdetail("%s", why) : 0,
			errhint("%s", instead));
}

static void
check_clauses(Query *query)
{
	if (query->setOperations != NULL)
		refuse("UNION, INTERSECT or EXCEPT", NULL,
			   "Keep totals for each table, and combine them in a view.");
	if (query->cteList != NIL && definition_as_written(query) == NULL)
		refuse("this WITH query", "It is recursive, MATERIALIZED or volatile, or it writes.",
			   "Use one that only selects, filters, renames or joins.");
	if (query->hasSubLinks)
		refuse("a subquery", "Changes to what it reads would go unseen.",
			   "Join to its table instead.");
	if (query->hasTargetSRFs)
		refuse("a set-returning function", "Each row must fall in one group.",
			   "Keep one row for each element in the source.");
	if (query->hasWindowFuncs)
		refuse("a window function", NULL, READ_IT_SO);
	if (query->distinctClause != NIL)
		refuse("DISTINCT", NULL, "Use GROUP BY.");
	if (query->sortClause != NIL)
		refuse("ORDER BY", NULL, READ_IT_SO);
	if (query->limitCount != NULL || query->limitOffset != NULL)
		refuse("LIMIT or OFFSET", NULL, READ_IT_SO);
	if (query->rowMarks != NIL)
		refuse("FOR UPDATE or FOR SHARE", NULL, "Leave it out.");
}

static bool
is_mutable_function(Oid function)
{
	return OidIsValid(function) && func_volatile(function) != PROVOLATILE_IMMUTABLE;
}

/* Every aggregate is marked as immutable, whatever its functions are. */
static void
check_aggregate(const Totals *totals, const State *state)
{
	Datum function = ObjectIdGetDatum(state->call->aggfnoid);
	const char *name = get_func_name(state->call->aggfnoid);

	if (state->refusal.what != NULL)
		refuse(state->refusal.what, state->refusal.why, state->refusal.instead);
	if (state_needs_order(state) && totals->grouping->has_join)
		refuse(
			psprintf("both a join and the aggregate %s", name),
			"The groups of a join are combined on reading, and series that overlap do not combine.",
			"Group by the join's columns instead, and join when you read the totals.");
	if (!state_is_recomputed(state))
		return;
	if (is_mutable_function(GetSysCacheOid1(AGGFNOID, Anum_pg_aggregate_aggtransfn, function)) ||
		is_mutable_function(GetSysCacheOid1(AGGFNOID, Anum_pg_aggregate_aggfinalfn, function)))
		refuse(psprintf("the aggregate %s", name),
			   "It is not immutable: its result can depend on settings such as the time zone.",
			   "Keep array_agg(... ORDER BY ...), and convert that when you read the totals.");
	if (get_typtype(state->call->aggtype) == TYPTYPE_PSEUDO)
		refuse(psprintf("an aggregate of type %s", format_type_be(state->call->aggtype)),
			   "A table cannot store that.", "Cast its argument to a named type.");
	if (totals->grouping->has_join)
		refuse(psprintf("both a join and the aggregate %s", name),
			   "The groups of a join are combined on reading, and this aggregate does not combine.",
			   "Group by the join's columns instead, and join when you read the totals.");
}

/* It finds the innermost, which is the one to name. */
static bool
find_mutable(Node *node, Node **found)
{
	if (node == NULL)
		return false;
	if (expression_tree_walker(node, find_mutable, found))
		return true;
	*found = node;
	return !IsA(node, List) && !IsA(node, TargetEntry) && contain_mutable_functions(node);
}

static bool
is_time_type(Oid type)
{
	return type == TIMESTAMPTZOID || type == TIMESTAMPOID || type == DATEOID;
}

static bool
has_time(Node *node, void *unused)
{
	return node != NULL &&
		   ((!IsA(node, List) && !IsA(node, TargetEntry) && is_time_type(exprType(node))) ||
			expression_tree_walker(node, has_time, NULL));
}

static const char *
name_of_culprit(const Totals *totals, Node *culprit, bool is_of_source)
{
	if (is_of_source)
		return deparse_expression(
			culprit, deparse_context_for("source", totals->grouping->rollup->source), false, true);
	if (IsA(culprit, FuncExpr))
		return psprintf("%s()", get_func_name(((FuncExpr *) culprit)->funcid));
	return IsA(culprit, OpExpr)
			   ? psprintf("The operator %s", get_opname(((OpExpr *) culprit)->opno))
			   : "A cast or a function in it";
}

/* As for an index, it is what remains after inlining that counts. */
static void
check_immutable(const Totals *totals, List *expressions, bool is_of_source)
{
	Node *culprit;

	if (!find_mutable(with_fixed_shifts((Node *) expression_planner((Expr *) expressions)),
					  &culprit))
		return;
	refuse(
		"an expression that is not immutable",
		psprintf("%s can depend on the clock or on settings such as the time zone.",
				 name_of_culprit(totals, culprit, is_of_source)),
		!is_of_source ? READ_IT_SO
		: has_time(culprit, NULL) &&
				(is_time_type(exprType(culprit)) || exprType(culprit) == BOOLOID)
			? "Bucket times with calc_bucket(), compare them with constants of their own type, and filter by the clock when you read the totals."
			: "Group by the columns that it is made of, and work it out when you read the totals.");
}

/* What is worked out on reading follows the reader's settings, as the query would. */
static void
check_kept(const Totals *totals, List *expressions)
{
	const char *setting;

	check_immutable(totals, expressions, true);
	setting = setting_followed_by_owner(expressions, totals->owner, false);
	if (setting != NULL && strcmp(setting, "timezone_abbreviations") == 0)
		refuse("a time zone's abbreviation", "What it stands for can differ among sessions.",
			   "Give a name from pg_timezone_names, such as 'Asia/Kolkata'.");
	if (setting != NULL)
		refuse(
			"a conversion to or from text that depends on a setting",
			psprintf("Its result depends on %s, which can differ among sessions.", setting),
			"Keep the value itself, and convert it when you read the totals; or use encode() for a bytea, and a cast to numeric for a float.");
}

/* The widest of the parts is nearly always the foreign table, which has results beside states. */
static void
check_width(const Rollup *rollup)
{
	int needed = Max(groups_column_count(rollup), part_columns(rollup, PART_RETIRED).count);

	needed = Max(needed, part_columns(rollup, PART_LOG).count);
	if (needed > MaxHeapAttributeNumber)
		ereport(
			ERROR, errcode(ERRCODE_TOO_MANY_COLUMNS),
			errmsg("a totals query has too many aggregates"),
			errdetail(
				"Its keys and %d aggregates need %d columns, and the limit is %d. A key takes one, a sum or a mean four, and any other aggregate at most three.",
				rollup->nstates, needed, MaxHeapAttributeNumber),
			errhint("Divide the aggregates among several totals."));
}

static List *
join_conditions(Node *from)
{
	List *conditions = NIL;
	ListCell *cell;

	if (IsA(from, JoinExpr))
		return lappend(list_concat(join_conditions(((JoinExpr *) from)->larg),
								   join_conditions(((JoinExpr *) from)->rarg)),
					   ((JoinExpr *) from)->quals);
	if (!IsA(from, FromExpr))
		return NIL;
	foreach(cell, ((FromExpr *) from)->fromlist)
		conditions = list_concat(conditions, join_conditions(lfirst(cell)));
	return lappend(conditions, ((FromExpr *) from)->quals);
}

/* What is worked out on reading. */
static void
check_rest_of_query(const Totals *totals)
{
	const Grouping *grouping = totals->grouping;
	List *rest =
		lappend(join_conditions((Node *) grouping->query->jointree), grouping->query->havingQual);
	const GroupKey *key;
	ListCell *cell;

	rest = list_concat(rest, get_tlist_exprs(grouping->query->targetList, true));
	rest = (List *) grouping_over_columns(grouping, (Node *) rest);
	foreach(cell, rest)
	{
		if (lfirst(cell) == NULL)
			continue;
		check_immutable(totals, list_make1(lfirst(cell)), false);
		if ((key = find_spelling_dependence(grouping->rollup, lfirst(cell), grouping->source)) !=
			NULL)
			refuse(spelling_refusal(key).what, spelling_refusal(key).why,
				   spelling_refusal(key).instead);
	}
}

Totals *
describe_checked(Store *draft, const Query *query)
{
	Query *copy = copyObject(unconstify(Query *, query));
	Refusal refusal;
	Totals *totals;

	check_clauses(copy);
	if ((totals = totals_describe(draft, copy, &refusal)) == NULL)
		refuse(refusal.what, refusal.why, refusal.instead);
	check_width(totals->rollup);
	check_kept(totals, rollup_expressions(totals->grouping->rollup));
	for (int i = 0; i < totals->grouping->rollup->nstates; i++)
	{
		check_aggregate(totals, &totals->grouping->rollup->states[i]);
		check_kept(totals, totals->grouping->rollup->states[i].call->aggdirectargs);
	}
	check_rest_of_query(totals);
	if (get_rel_persistence(totals->rollup->source) != RELPERSISTENCE_TEMP &&
		isQueryUsingTempRelation(unconstify(Query *, query)))
		refuse("a temporary table", NULL, "Join to it when you read the totals.");
	return totals;
}

pg_noreturn static void
refuse_source(Oid table, const char *why, const char *instead)
{
	ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			errmsg("cannot keep totals of \"%s\": %s", get_rel_name(table), why),
			errhint("%s", instead));
}

static void
check_leaf(Oid leaf)
{
	char kind = get_rel_relkind(leaf);

	if (kind == RELKIND_FOREIGN_TABLE)
		refuse_source(leaf, "it is a foreign table",
					  "Keep totals on the server that has the rows, and combine those.");
	if (kind != RELKIND_RELATION && kind != RELKIND_PARTITIONED_TABLE)
		refuse_source(leaf, "it is not a table",
					  "Name the table that holds the rows, or other totals.");
	if (get_rel_persistence(leaf) != RELPERSISTENCE_PERMANENT)
		refuse_source(leaf, "it is temporary or unlogged",
					  "Use a logged table, whose rows last as long as their totals.");
	if (!get_rel_relispartition(leaf) && kind == RELKIND_RELATION &&
		(has_superclass(leaf) || find_inheritance_children(leaf, NoLock) != NIL))
		refuse_source(leaf, "it takes part in inheritance", "Use declarative partitioning.");
	if (store_of_part(leaf) != NULL && store_of_part(leaf)->kind == STORE_TOTALS)
		refuse_source(leaf, "it is a part of other totals", "Name their view, which makes a tier.");
}

/* Ownership comes before the lock, so that no one else can hold up the table's writers. */
void
check_and_lock_source(const Totals *totals)
{
	Oid source = totals->rollup->source;
	ListCell *cell;

	if (totals->lower != NULL)
	{
		lock_out_late_rows(totals_lock(source, LOCK_FOR_MAINTENANCE));
		return;
	}
	check_leaf(source);
	if (!has_privs_of_role(GetUserId(), relation_owner(source)))
		aclcheck_error(ACLCHECK_NOT_OWNER, OBJECT_TABLE, get_rel_name(source));

	LockRelationOid(source, ShareRowExclusiveLock);
	foreach(cell, leaves_of(source, AccessShareLock))
		check_leaf(lfirst_oid(cell));
}
