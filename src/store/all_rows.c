/*
 * all_rows.c
 *	  Running a user's code so that no policy hides a row from it.
 *
 * The server's switch for forced policies does too much.  It also lifts those of other roles, in
 * their views and functions, and the plans that are cached meanwhile do not depend on it.
 * So we look at each plan as it starts.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/acl.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/plancache.h"
#include "utils/rls.h"

#include "compat/plan_privileges.h"
#include "store/all_rows.h"
#include "store/catalog.h"
#include "store/scope.h"

/* Whose work is under way, or InvalidOid. */
static Oid seeing_role;

/* Those of which this session may have a plan that lacks a forced policy. */
static List *lifted_tables;

void
store_with_all_rows(void (*work)(void *), void *argument)
{
	StoreScope scope = store_stay();
	Oid outer = seeing_role;

	SetUserIdAndSecContext(scope.user, scope.security_context | SECURITY_NOFORCE_RLS);
	store_pin_setting("row_security", "off");
	seeing_role = scope.user;
	PG_TRY();
	{
		work(argument);
	}
	PG_FINALLY();
	{
		seeing_role = outer;
	}
	PG_END_TRY();
	store_become_caller(scope);
}

static bool
is_lifted(Oid table, Oid reader)
{
	bool would_hold;
	Oid user;
	int context;

	if (check_enable_rls(table, reader, true) != RLS_NONE_ENV)
		return false;
	GetUserIdAndSecContext(&user, &context);
	SetUserIdAndSecContext(user, context & ~SECURITY_NOFORCE_RLS);
	would_hold = check_enable_rls(table, reader, true) == RLS_ENABLED;
	SetUserIdAndSecContext(user, context);
	return would_hold;
}

void
store_check_lifted_policy(Oid table, Oid reader)
{
	MemoryContext caller;

	if (likely(!OidIsValid(seeing_role)) || !is_lifted(table, reader))
		return;
	caller = MemoryContextSwitchTo(TopMemoryContext);
	lifted_tables = list_append_unique_oid(lifted_tables, table);
	MemoryContextSwitchTo(caller);

	/* A function has set it again, so nothing would tell this plan from one with the policy. */
	if (row_security)
		ResetPlanCache();
	if (!has_privs_of_role(seeing_role, relation_owner(table)))
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("query would be affected by row-level security policy for table \"%s\"",
					   get_rel_name(table)),
				errdetail("It must see all rows, and that table is another role's."));
}

void
store_keep_policies_forced(const QueryDesc *query, bool is_own_query)
{
	ListCell *cell;

	if (likely(!OidIsValid(seeing_role) && (row_security || lifted_tables == NIL || is_own_query)))
		return;
	foreach(cell, privileges_of_plan(query->plannedstmt))
	{
		const RelationPrivileges *use = lfirst(cell);

		if (use->requiredPerms == 0)
			continue;
		store_check_lifted_policy(use->relid, use->checkAsUser);

		/* This raises the error that it would have, had the plan been made now. */
		if (!OidIsValid(seeing_role) && list_member_oid(lifted_tables, use->relid))
			check_enable_rls(use->relid, use->checkAsUser, false);
	}
}
