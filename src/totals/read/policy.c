/*
 * policy.c
 *	  The row security of a source, for whoever reads its totals.
 *
 * What is kept covers all rows.  A policy that reads only keys is true for all the rows
 * of a group or for none, so it can be asked of the group instead.
 */
#include "postgres.h"

#include "access/table.h"
#include "catalog/pg_policy.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "parser/parse_relation.h"
#include "rewrite/rewriteManip.h"
#include "rewrite/rowsecurity.h"
#include "utils/acl.h"
#include "utils/array.h"
#include "utils/inval.h"
#include "utils/lsyscache.h"
#include "utils/plancache.h"
#include "utils/rel.h"
#include "utils/rls.h"
#include "utils/syscache.h"

#include "compat.h"
#include "expr/expression.h"
#include "store/all_rows.h"
#include "store/run.h"
#include "totals/read/parallel.h"
#include "totals/read/policy.h"

/* A relation that no query has. */
#define PROBE_VARNO PG_INT32_MAX

typedef struct KeyReplacement
{
	const Rollup *rollup;
	bool is_probe; /* keys become columns of PROBE_VARNO, at whatever depth */
	int depth;
	AttrNumber stray; /* a column that is left, or 0 for the whole row */
	bool has_stray;
} KeyReplacement;

bool
policies_apply(Oid table)
{
	store_check_lifted_policy(table, InvalidOid);
	return check_enable_rls(table, InvalidOid, false) == RLS_ENABLED;
}

List *
policies_of_reader(Oid table)
{
	ParseState *state;
	RangeTblRef *from;
	Relation relation;
	Query *query;

	if (!policies_apply(table))
		return NIL;
	state = make_parsestate(NULL);
	relation = table_open(table, AccessShareLock);
	addRangeTableEntryForRelation(state, relation, AccessShareLock, NULL, true, true);
	table_close(relation, NoLock);

	from = makeNode(RangeTblRef);
	from->rtindex = 1;
	query = makeNode(Query);
	query->commandType = CMD_SELECT;
	query->canSetTag = true;
	query->jointree = makeFromExpr(list_make1(from), NULL);
	adopt_range_table(query, state);
	return linitial_node(RangeTblEntry, store_rewrite_query(query)->rtable)->securityQuals;
}

static bool
is_key_at_depth(const Node *node, const GroupKey *key, int depth)
{
	Node *lowered;

	if (depth == 0 || nodeTag(node) != nodeTag(key->expr))
		return equal(node, key->expr);
	lowered = (Node *) copyObject(key->expr);
	IncrementVarSublevelsUp(lowered, depth, 0);
	return equal(node, lowered);
}

static Node *
replace_keys(Node *node, KeyReplacement *replacement)
{
	const Rollup *rollup = replacement->rollup;

	if (node == NULL)
		return NULL;
	if (IsA(node, Query))
	{
		replacement->depth++;
		node = (Node *) query_tree_mutator((Query *) node, replace_keys, replacement, 0);
		replacement->depth--;
		return node;
	}
	for (int i = 0; i < rollup->nkeys; i++)
	{
		Var *column;

		if (!is_key_at_depth(node, &rollup->keys[i], replacement->depth))
			continue;
		column = (Var *) make_column(replacement->is_probe ? PROBE_VARNO : 1, i,
									 declared_type(rollup->keys[i].expr));
		column->varlevelsup = replacement->is_probe ? 0 : replacement->depth;
		return (Node *) column;
	}
	if (IsA(node, Var) && ((Var *) node)->varlevelsup == (Index) replacement->depth)
	{
		replacement->stray = ((Var *) node)->varattno;
		replacement->has_stray = true;
	}
	return expression_tree_mutator(node, replace_keys, replacement);
}

static bool find_spelling(Node *expr, KeyReplacement *replacement);

static bool
find_spelling_in_subqueries(Node *node, KeyReplacement *replacement)
{
	if (node != NULL && IsA(node, Query))
		return query_tree_walker((Query *) node, find_spelling, replacement, 0);
	return expression_tree_walker(node, find_spelling_in_subqueries, replacement);
}

static bool
find_spelling(Node *expr, KeyReplacement *replacement)
{
	const GroupKey *key = find_spelling_dependence(replacement->rollup, expr, PROBE_VARNO);

	if (key == NULL)
		return find_spelling_in_subqueries(expr, replacement);
	replacement->stray = (AttrNumber) (bms_next_member(columns_of(key->expr, 1), -1) +
									   FirstLowInvalidHeapAttributeNumber);
	return true;
}

/* If it could, *column is one that it reads for that. */
static bool
tells_rows_apart(const Rollup *rollup, const void *policy, AttrNumber *column)
{
	KeyReplacement probe = {rollup, true};
	Node *over_keys = replace_keys((Node *) policy, &probe);
	bool does = probe.has_stray || find_spelling(over_keys, &probe);

	*column = probe.stray;
	return does;
}

List *
policies_on_groups(const Totals *totals, const List *policies)
{
	AttrNumber column;

	Assert(policies != NIL);
	if (tells_rows_apart(totals->on_table, policies, &column))
		return NIL;
	return (List *) replace_keys((Node *) policies, &(KeyReplacement){totals->on_table});
}

static bool
is_for_reader(const RowSecurityPolicy *policy)
{
	const Oid *roles = (const Oid *) ARR_DATA_PTR(policy->roles);

	if (policy->polcmd != '*' && policy->polcmd != ACL_SELECT_CHR)
		return false;
	for (int i = 0; i < ARR_DIMS(policy->roles)[0]; i++)
		if (roles[i] == ACL_ID_PUBLIC || has_privs_of_role(GetUserId(), roles[i]))
			return true;
	return false;
}

void
refuse_policy_on_history(const Totals *totals)
{
	Relation table = table_open(totals_table(totals), AccessShareLock);
	const char *name = "?";
	AttrNumber column = InvalidAttrNumber;
	ListCell *cell;

	foreach(cell, table->rd_rsdesc != NULL ? table->rd_rsdesc->policies : NIL)
	{
		const RowSecurityPolicy *policy = lfirst(cell);

		if (!is_for_reader(policy) || !tells_rows_apart(totals->on_table, policy->qual, &column))
			continue;
		name = policy->policy_name;
		break;
	}
	ereport(
		ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
		errmsg("policy \"%s\" on \"%s\" reads %s, which the history of \"%s\" does not keep", name,
			   RelationGetRelationName(table),
			   column == InvalidAttrNumber
				   ? "whole rows"
				   : psprintf("column \"%s\"", get_attname(totals_table(totals), column, false)),
			   totals_name(totals)),
		errdetail("History has no rows, so a policy can ask only for its keys."),
		errhint(
			"Write the policy on the view's keys, or read totals that have that column as a key."));
}

static void
role_changed(Datum unused, int cache, uint32 hash)
{
	ResetPlanCache();
}

/* Older minor releases keep a plan when its role loses BYPASSRLS or a membership. */
static void
plan_depends_on_role(PlannerInfo *root)
{
	static bool is_listening;

	if (!is_listening)
	{
		CacheRegisterSyscacheCallback(AUTHOID, role_changed, 0);
		CacheRegisterSyscacheCallback(AUTHMEMROLEMEM, role_changed, 0);
		is_listening = true;
	}
	root->glob->dependsOnRole = true;
}

void
plan_depends_on_policies(PlannerInfo *root, Oid table, const List *policies)
{
	if (check_enable_rls(table, InvalidOid, true) != RLS_NONE)
		plan_depends_on_role(root);
	plan_will_evaluate(root, policies);
}
