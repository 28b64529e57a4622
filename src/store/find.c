/*
 * find.c
 *	  From a main relation to its Store, through a cache that follows the catalogs.
 *
 * An invalidation only marks a Store stale, as callers may be using it.  The
 * next look-up hands its memory to the transaction.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/table.h"
#include "catalog/objectaddress.h"
#include "catalog/pg_trigger.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "storage/lmgr.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/inval.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/rls.h"
#include "utils/syscache.h"

#include "compat.h"
#include "store/link.h"

typedef struct StoreEntry
{
	Oid relid;
	Store *store;
} StoreEntry;

static HTAB *stores;
static bool some_are_stale;
static uint64 invalidations;

static void
relation_changed(Datum unused, Oid relid)
{
	HASH_SEQ_STATUS scan;
	StoreEntry *entry;

	invalidations++;
	hash_seq_init(&scan, stores);
	while ((entry = hash_seq_search(&scan)) != NULL)
		if (!OidIsValid(relid) || list_member_oid(entry->store->watched, relid))
			entry->store->stale = some_are_stale = true;
}

static void
schema_changed(Datum unused, int cache, uint32 hash)
{
	relation_changed(unused, InvalidOid);
}

static void
discard_stale_stores(void)
{
	HASH_SEQ_STATUS scan;
	StoreEntry *entry;

	some_are_stale = false;
	hash_seq_init(&scan, stores);
	while ((entry = hash_seq_search(&scan)) != NULL)
	{
		if (!entry->store->stale)
			continue;
		MemoryContextSetParent(entry->store->context, TopTransactionContext);
		hash_search(stores, &entry->relid, HASH_REMOVE, NULL);
	}
}

Oid
relation_owner(Oid relid)
{
	HeapTuple tuple = SearchSysCache1(RELOID, ObjectIdGetDatum(relid));
	Oid owner;

	if (!HeapTupleIsValid(tuple))
		return InvalidOid;
	owner = ((Form_pg_class) GETSTRUCT(tuple))->relowner;
	ReleaseSysCache(tuple);
	return owner;
}

char *
relation_name(Oid relid)
{
	const char *schema = get_namespace_name(get_rel_namespace(relid));
	const char *name = get_rel_name(relid);

	return schema && name ? quote_qualified_identifier(schema, name) : NULL;
}

/* The trigger's arguments, kind then version, or NULL if it is no link. */
static const char *
link_arguments(Relation triggers, HeapTuple tuple)
{
	Form_pg_trigger trigger = (Form_pg_trigger) GETSTRUCT(tuple);
	bool isnull;

	if (trigger->tgnargs != 2 || !extension_has_function(trigger->tgfoid) ||
		strcmp(get_func_name(trigger->tgfoid), LINK_FUNCTION) != 0)
		return NULL;
	return TextDatumGetCString(
		heap_getattr(tuple, Anum_pg_trigger_tgargs, RelationGetDescr(triggers), &isnull));
}

static bool
add_relation(Store *store, Oid relid)
{
	const char *name = relation_name(relid);

	if (name == NULL || store->nrelations == STORE_MAX_RELATIONS)
		return false;
	store->relids[store->nrelations] = relid;
	store->names[store->nrelations++] = name;
	store->watched = lappend_oid(store->watched, relid);
	return true;
}

static bool
read_items(Store *store, Node *when)
{
	ListCell *cell;

	if (!IsA(when, NullTest) || !IsA(((NullTest *) when)->arg, RowExpr))
		return false;
	foreach(cell, ((RowExpr *) ((NullTest *) when)->arg)->args)
	{
		Const *item = lfirst(cell);

		if (!IsA(item, Const))
			return false;
		if (item->consttype != REGCLASSOID)
			store->settings = lappend(store->settings, item);
		else if (item->constisnull || !add_relation(store, DatumGetObjectId(item->constvalue)))
			return false;
	}
	return true;
}

static Store *
read_link(Oid relid)
{
	Relation triggers = table_open(TriggerRelationId, AccessShareLock);
	Store *store = palloc0(sizeof(Store));
	bool found = false;
	ScanKeyData key;
	SysScanDesc scan;
	HeapTuple tuple;

	ScanKeyInit(&key, Anum_pg_trigger_tgrelid, BTEqualStrategyNumber, F_OIDEQ,
				ObjectIdGetDatum(relid));
	scan = systable_beginscan(triggers, TriggerRelidNameIndexId, true, NULL, 1, &key);
	while (store->kind == NULL && HeapTupleIsValid(tuple = systable_getnext(scan)))
	{
		const char *version;
		Datum when;
		bool isnull;

		if ((store->kind = link_arguments(triggers, tuple)) == NULL)
			continue;
		version = store->kind + strlen(store->kind) + 1;
		if (strcmp(version, LINK_VERSION) != 0)
			ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
					errmsg("\"%s\" has layout %s, which this release cannot read",
						   get_rel_name(relid), version),
					errhint("Install a newer combine_calc."));
		when = heap_getattr(tuple, Anum_pg_trigger_tgqual, RelationGetDescr(triggers), &isnull);
		found = !isnull && add_relation(store, relid) &&
				read_items(store, stringToNode(TextDatumGetCString(when)));
	}
	systable_endscan(scan);
	table_close(triggers, AccessShareLock);

	store->owner = relation_owner(relid);
	store->context = CurrentMemoryContext;
	return found ? store : NULL;
}

static void
create_cache(void)
{
	HASHCTL control = {.keysize = sizeof(Oid), .entrysize = sizeof(StoreEntry)};

	stores = hash_create("combine_calc stores", 16, &control, HASH_ELEM | HASH_BLOBS);
	CacheRegisterRelcacheCallback(relation_changed, 0);
	CacheRegisterSyscacheCallback(NAMESPACEOID, schema_changed, 0);
}

Store *
store_find(Oid relid)
{
	if (stores == NULL)
		create_cache();
	for (;;)
	{
		uint64 invalidations_before = invalidations;
		MemoryContext context;
		MemoryContext caller;
		StoreEntry *entry;
		Store *store;

		if (some_are_stale)
			discard_stale_stores();
		entry = hash_search(stores, &relid, HASH_FIND, NULL);
		if (entry != NULL)
			return entry->store;

		context =
			AllocSetContextCreate(CurrentMemoryContext, "combine_calc store", ALLOCSET_SMALL_SIZES);
		caller = MemoryContextSwitchTo(context);
		store = read_link(relid);
		MemoryContextSwitchTo(caller);

		/* What was read while the catalogs changed may be part old and part new. */
		if (store != NULL && invalidations == invalidations_before)
		{
			entry = hash_search(stores, &relid, HASH_ENTER, NULL);
			MemoryContextSetParent(context, CacheMemoryContext);
			return entry->store = store;
		}
		MemoryContextDelete(context);
		if (invalidations == invalidations_before)
			return NULL;
		CHECK_FOR_INTERRUPTS();
	}
}

void
store_watch(Store *store, Oid relid)
{
	MemoryContext caller = MemoryContextSwitchTo(store->context);

	store->watched = list_append_unique_oid(store->watched, relid);
	MemoryContextSwitchTo(caller);
}

static List *
main_relations(const char *kind)
{
	Relation triggers = table_open(TriggerRelationId, AccessShareLock);
	SysScanDesc scan = systable_beginscan(triggers, InvalidOid, false, NULL, 0, NULL);
	List *relids = NIL;
	HeapTuple tuple;

	while (HeapTupleIsValid(tuple = systable_getnext(scan)))
	{
		const char *found = link_arguments(triggers, tuple);

		if (found != NULL && strcmp(found, kind) == 0)
			relids = lappend_oid(relids, ((Form_pg_trigger) GETSTRUCT(tuple))->tgrelid);
	}
	systable_endscan(scan);
	table_close(triggers, AccessShareLock);
	list_sort(relids, list_oid_cmp);
	list_deduplicate_oid(relids);
	return relids;
}

static bool
is_permitted(const Store *store, AclMode privileges)
{
	if (privileges == STORE_OWNERSHIP)
		return has_privs_of_role(GetUserId(), store->owner);
	return pg_class_aclmask(store->relids[0], GetUserId(), privileges, ACLMASK_ALL) == privileges &&
		   check_enable_rls(store->relids[0], InvalidOid, true) != RLS_ENABLED;
}

static Store *
try_open(Oid relid, const char *kind, AclMode privileges)
{
	Store *store;

	LockRelationOid(relid, AccessShareLock);
	do
	{
		store = store_find(relid);
		if (store == NULL || strcmp(store->kind, kind) != 0 || !is_permitted(store, privileges))
			return NULL;
		for (int i = 1; i < store->nrelations; i++)
			LockRelationOid(store->relids[i], AccessShareLock);
	} while (store->stale);
	store_check_owner(store);
	return store;
}

static const char *
privilege_names(AclMode privileges)
{
	static const struct
	{
		AclMode bit;
		const char *name;
	} all[] = {{ACL_SELECT, "SELECT"},
			   {ACL_INSERT, "INSERT"},
			   {ACL_UPDATE, "UPDATE"},
			   {ACL_DELETE, "DELETE"}};
	StringInfoData names;

	initStringInfo(&names);
	for (size_t i = 0; i < lengthof(all); i++)
		if (privileges & all[i].bit)
			appendStringInfo(&names, "%s%s", names.len > 0 ? ", " : "", all[i].name);
	return names.data;
}

Store *
store_open(Oid relid, const char *kind, AclMode privileges)
{
	Store *store = try_open(relid, kind, privileges);
	const char *name;

	if (store != NULL)
		return store;

	name = get_rel_name(relid);
	store = store_find(relid);
	if (name == NULL)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_TABLE),
				errmsg("relation with OID %u does not exist", relid));
	if (store == NULL || strcmp(store->kind, kind) != 0)
		ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE), errmsg("\"%s\" is not a %s", name, kind),
				store ? errdetail("It is a %s.", store->kind) : 0,
				errhint("Name one that calc_%.*s_create() made.", (int) strcspn(kind, " "), kind));
	if (privileges == STORE_OWNERSHIP)
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("must be owner of %s \"%s\"", kind, name));
	ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
			errmsg("permission denied for %s \"%s\"", kind, name),
			check_enable_rls(relid, InvalidOid, true) == RLS_ENABLED
				? errdetail("It has row security, which this function cannot apply.")
				: errdetail("This takes %s on it.", privilege_names(privileges)));
}

StoreWalk
store_walk(const char *kind, AclMode privileges)
{
	return (StoreWalk){.kind = kind, .privileges = privileges, .relids = main_relations(kind)};
}

Store *
store_open_next(StoreWalk *walk)
{
	Store *store = NULL;

	while (store == NULL && walk->next < list_length(walk->relids))
		store = try_open(list_nth_oid(walk->relids, walk->next++), walk->kind, walk->privileges);
	return store;
}

void
store_check_owner(const Store *store)
{
	for (int i = 1; i < store->nrelations; i++)
		if (relation_owner(store->relids[i]) != store->owner)
			ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
					errmsg("%s and its part %s have different owners", store->names[0],
						   store->names[i]),
					errhint("Give them one owner with ALTER TABLE ... OWNER TO."));
}

Datum
store_setting(const Store *store, int number, Oid type, bool *isnull)
{
	const Const *setting;

	if (number >= list_length(store->settings))
		store_damaged(store);
	setting = list_nth(store->settings, number);
	if (setting->consttype != type || (setting->constisnull && isnull == NULL))
		store_damaged(store);
	if (isnull != NULL)
		*isnull = setting->constisnull;
	return setting->constvalue;
}

void
store_damaged(const Store *store)
{
	ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			errmsg("the parts of %s are not as they were created", store->names[0]),
			errhint("Undo the change, or remove it with calc_drop() and create it again."));
}
