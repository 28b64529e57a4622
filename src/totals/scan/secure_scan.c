/*
 * secure_scan.c
 *	  Row security in a scan of totals: how it is planned, and what the scan then does.
 *
 * The rewriter knows nothing of the source, and a hook of ours may not be there for a
 * connection's first query.  So the wrapper puts the policies in by itself.  Of the reader's
 * conditions, only comparisons by a key's own btree operators come before them.
 */
#include "postgres.h"

#include "nodes/makefuncs.h"
#include "optimizer/optimizer.h"
#include "optimizer/restrictinfo.h"
#include "optimizer/subselect.h"
#include "rewrite/rewriteManip.h"
#include "storage/lmgr.h"

#include "totals/read/policy.h"
#include "totals/read/reader.h"
#include "totals/refresh/salvage.h"
#include "totals/scan/secure_scan.h"

/*
 * What a policy works out once reads nothing of the query, so it is left to the top level.  Ours
 * may be the copy that the planner makes for min() or max(), which can have no InitPlan.
 */
static Node *
plan_subqueries(PlannerInfo *root, Node *condition)
{
	int nearlier = list_length(root->init_plans);
	PlannerInfo *top = root;
	List *added;

	condition = SS_process_sublinks(root, condition, true);
	added = list_copy_tail(root->init_plans, nearlier);
	root->init_plans = list_truncate(root->init_plans, nearlier);
	while (top->parent_root != NULL)
		top = top->parent_root;
	top->init_plans = list_concat(top->init_plans, added);
	return condition;
}

/* As subquery_planner() has done for the query's own conditions. */
static List *
prepare_conditions(PlannerInfo *root, List *policies)
{
	Expr *all = (Expr *) eval_const_expressions(root, (Node *) make_ands_explicit(policies));
	Node *prepared = (Node *) canonicalize_qual(all, false);

	if (checkExprHasSubLink(prepared))
		prepared = plan_subqueries(root, prepared);
	return make_ands_implicit((Expr *) prepared);
}

ScanSecurity
secure_scan_plan(PlannerInfo *root, RelOptInfo *rel, const Totals *totals)
{
	ScanSecurity security = {0};
	List *policies;
	List *gates = NIL;
	ListCell *cell;

	LockRelationOid(totals_table(totals), AccessShareLock);
	policies = policies_of_reader(totals_table(totals));
	plan_depends_on_policies(root, totals_table(totals), policies);
	if (policies == NIL)
		return security;
	if ((policies = policies_on_groups(totals, policies)) == NIL)
		return (ScanSecurity){.needs_rows = true};

	ChangeVarNodes((Node *) policies, 1, (int) rel->relid, 0);
	foreach(cell, prepare_conditions(root, policies))
	{
		if (contain_var_clause(lfirst(cell)))
			security.restrictions =
				lappend(security.restrictions, make_simple_restrictinfo(root, lfirst(cell)));
		else
			gates = lappend(gates, lfirst(cell));
	}
	security.is_in_plan = true;
	security.gate = gates != NIL ? make_ands_explicit(gates) : NULL;
	rel->baserestrictinfo = list_concat_copy(security.restrictions, rel->baserestrictinfo);
	return security;
}

static bool
has_history(Reading *reading, Totals *totals)
{
	Reader *reader = reader_open(reading, totals, NULL, READ_RETIRED);
	bool has_group;

	reader_start(reader, NIL, true, false);
	has_group = reader_next(reader) != NULL;
	reader_close(reader);
	return has_group;
}

void
secure_reading(Reading *reading, Totals *totals)
{
	List *policies = policies_of_reader(totals_table(totals));

	if (policies == NIL)
		return;
	if (has_history(reading, totals))
	{
		/* A cursor was opened by another role, or by one that has since lost BYPASSRLS. */
		if (policies_on_groups(totals, policies) != NIL)
			ereport(
				ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("row security on \"%s\" has come to apply since this statement was planned",
					   totals_name(totals)),
				errhint("Run the statement again."));
		refuse_policy_on_history(totals);
	}
	reading_restrict(reading, policies);
}

/* It reads no catalog, as the error may have left any lock held. */
void
rethrow_without_values(const Totals *totals)
{
	const ErrorData *error = CopyErrorData();

	if (!error_may_be_of_rows(error) || error->sqlerrcode == ERRCODE_FEATURE_NOT_SUPPORTED)
		PG_RE_THROW();
	FlushErrorState();
	ereport(ERROR, errcode(error->sqlerrcode),
			errmsg("could not work out a group of the totals %s", totals->store->names[PART_VIEW]),
			errdetail("The cause is not shown, as row security may hide that group."),
			errdetail_log("The cause is: %s", error->message),
			errhint("Their owner can find it with calc_totals_refresh()."));
}
