/*
 * legacy.c
 *	  Converting a stream of layout 1.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/table.h"
#include "catalog/pg_subscription_rel.h"
#include "storage/lmgr.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "stream/advance.h"
#include "stream/legacy.h"

/* By name alone, as another role's overload may have taken the place of ours. */
static void
drop_old_check(const Store *store)
{
	Relation events = table_open(store->relids[0], NoLock);
	const TupleConstr *constraints = RelationGetDescr(events)->constr;
	List *names = NIL;
	ListCell *cell;

	for (int i = 0; constraints != NULL && i < constraints->num_check; i++)
	{
		const FuncExpr *call = stringToNode(constraints->check[i].ccbin);

		if (IsA(call, FuncExpr) && strcmp(get_func_name(call->funcid), "calc_stream_admits") == 0)
			names = lappend(names, pstrdup(constraints->check[i].ccname));
	}
	table_close(events, NoLock);
	foreach(cell, names)
		store_run("ALTER TABLE %s DROP CONSTRAINT %s", store->names[0],
				  quote_identifier(lfirst(cell)));
}

/* Its rows are then the publisher's to change, and ours would conflict with those that come. */
static bool
is_subscribed(Oid relid)
{
	Relation catalog = table_open(SubscriptionRelRelationId, AccessShareLock);
	ScanKeyData key;
	SysScanDesc scan;
	bool is_found;

	ScanKeyInit(&key, Anum_pg_subscription_rel_srrelid, BTEqualStrategyNumber, F_OIDEQ,
				ObjectIdGetDatum(relid));
	scan = systable_beginscan(catalog, SubscriptionRelSrrelidSrsubidIndexId, true, NULL, 1, &key);
	is_found = systable_getnext(scan) != NULL;
	systable_endscan(scan);
	table_close(catalog, AccessShareLock);
	return is_found;
}

void
stream_convert(Oid relid)
{
	Store *store;
	Store *draft;
	Advance advance;

	LockRelationOid(relid, AccessExclusiveLock);
	store = stream_open_exclusively(relid, STORE_OWNERSHIP, true);
	if (store->layout != 1)
		return;

	/* This puts the texts of open windows into UTF-8, and each key's pieces under its head. */
	if (!is_subscribed(store->relids[STREAM_PROGRESS]))
	{
		advance_begin(&advance, store, false);
		advance_resave(&advance);
		advance_end(&advance, 0, NULL);
	}

	draft = store_redraft(store);
	for (int i = 1; i < store->nrelations; i++)
		store_keep_part(draft, store->relids[i]);
	drop_old_check(store);
	store_unlink(store);
	stream_finish_layout(draft, stream_settings(store));
}

void
stream_convert_if_old(Oid relid, AclMode privileges)
{
	const Store *store = store_check(relid, STORE_STREAM, privileges);
	StoreScope scope;

	if (store->layout != 1)
		return;
	scope = store_become(store->owner);
	stream_convert(relid);
	store_become_caller(scope);
}
