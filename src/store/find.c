/*
 * find.c
 *	  From a relation to its Store, through a cache that follows the catalogs.
 *
 * An invalidation only marks a Store stale, as callers may be using it.  The
 * next look-up hands its memory to the transaction.
 */
#include "postgres.h"

#include "catalog/pg_trigger.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "utils/hsearch.h"
#include "utils/inval.h"
#include "utils/memutils.h"
#include "utils/syscache.h"

#include "store/catalog.h"
#include "store/store.h"

const StoreKindInfo store_kinds[STORE_KIND_COUNT] = {
	[STORE_CACHE] = {"cache", "calc_cache_create", 2},
	[STORE_STREAM] = {"stream", "calc_stream_create", 3, 1},
	[STORE_TOTALS] = {"totals view", "calc_totals_create", 3},
};

typedef struct StoreEntry
{
	Oid relid;
	Store *store;
} StoreEntry;

typedef struct PartEntry
{
	Oid part;
	Oid main; /* when it was last looked for */
} PartEntry;

static HTAB *stores;
static HTAB *parts;
static bool some_are_stale;
static uint64 invalidations;

static void
relation_changed(Datum unused, Oid relid)
{
	HASH_SEQ_STATUS scan;
	StoreEntry *entry;

	invalidations++;
	hash_search(parts, &relid, HASH_REMOVE, NULL);
	hash_seq_init(&scan, stores);
	while ((entry = hash_seq_search(&scan)) != NULL)
		if (!OidIsValid(relid) || list_member_oid(entry->store->watched, relid))
			entry->store->stale = some_are_stale = true;
}

/* A Store holds the names of schemas, and what hangs on it may hold inlined functions. */
static void
catalog_changed(Datum unused, int cache, uint32 hash)
{
	relation_changed(unused, InvalidOid);
}

static void
prepare_cache(void)
{
	HASH_SEQ_STATUS scan;
	StoreEntry *entry;

	if (stores == NULL)
	{
		HASHCTL of_stores = {.keysize = sizeof(Oid), .entrysize = sizeof(StoreEntry)};
		HASHCTL of_parts = {.keysize = sizeof(Oid), .entrysize = sizeof(PartEntry)};

		parts = hash_create("combine_calc parts", 16, &of_parts, HASH_ELEM | HASH_BLOBS);
		stores = hash_create("combine_calc stores", 16, &of_stores, HASH_ELEM | HASH_BLOBS);
		CacheRegisterRelcacheCallback(relation_changed, 0);
		CacheRegisterSyscacheCallback(NAMESPACEOID, catalog_changed, 0);
		CacheRegisterSyscacheCallback(PROCOID, catalog_changed, 0);
	}
	if (!some_are_stale)
		return;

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

static bool
add_relation(Store *store, Oid relid)
{
	const char *name = relation_name(relid);

	if (name == NULL || store->nrelations == STORE_MAX_RELATIONS ||
		list_member_oid(store->watched, relid))
		return false;
	store->relids[store->nrelations] = relid;
	store->names[store->nrelations++] = name;
	store->watched = lappend_oid(store->watched, relid);
	store->forces_policies |= row_security_of(relid) == SECURITY_FORCED;
	return true;
}

static bool
read_items(Store *store, Node *when)
{
	ListCell *cell;

	if (when == NULL || !IsA(when, NullTest) || !IsA(((NullTest *) when)->arg, RowExpr))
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

static StoreKind
kind_of_link(const TriggerRow *link)
{
	StoreKind kind = 0;

	while (kind < STORE_KIND_COUNT &&
		   (list_length(link->arguments) != 2 ||
			strcmp(linitial(link->arguments), store_kinds[kind].name) != 0))
		kind++;
	return kind;
}

static Store *
read_link(Oid relid)
{
	List *links = OidIsValid(relid) ? triggers_calling(LINK_FUNCTION, relid, NULL) : NIL;
	const TriggerRow *link = links ? linitial(links) : NULL;
	Store *store = palloc0(sizeof(Store));
	int part;

	if (link == NULL || (store->kind = kind_of_link(link)) == STORE_KIND_COUNT)
		return NULL;
	store->layout = (int) strtol(lsecond(link->arguments), NULL, 10);
	store->link = link->oid;
	store->owner = relation_owner(relid);
	store->context = CurrentMemoryContext;
	if (!add_relation(store, relid) || !read_items(store, link->when))
		return NULL;

	part = store_kinds[store->kind].settings_part;
	if (store->settings == NIL && part > 0 && part < store->nrelations &&
		(links = triggers_calling(LINK_FUNCTION, store->relids[part], NULL)) != NIL)
		read_items(store, ((TriggerRow *) linitial(links))->when);
	return store;
}

Store *
store_find(Oid relid)
{
	for (;;)
	{
		uint64 invalidations_before = invalidations;
		MemoryContext context;
		MemoryContext caller;
		StoreEntry *entry;
		Store *store;

		prepare_cache();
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

/* Anyone can write a link that names another's table, so only one of the same owner counts. */
static Store *
store_having_part(Oid main, Oid part)
{
	Store *store = store_find(main);

	for (int i = 1; store != NULL && i < store->nrelations; i++)
		if (store->relids[i] == part && store->owner == relation_owner(part))
			return store;
	return NULL;
}

/* By the link's own dependency, which unlike a tie survives pg_upgrade. */
Store *
store_of_part(Oid part)
{
	const PartEntry *known;
	Store *store;
	ListCell *cell;

	prepare_cache();
	known = hash_search(parts, &part, HASH_FIND, NULL);
	if (known != NULL && (store = store_having_part(known->main, part)) != NULL)
		return store;

	foreach(cell, relations_naming(part, TriggerRelationId))
	{
		if ((store = store_having_part(lfirst_oid(cell), part)) == NULL)
			continue;
		((PartEntry *) hash_search(parts, &part, HASH_ENTER, NULL))->main = lfirst_oid(cell);
		return store;
	}
	return NULL;
}

List *
store_list(StoreKind kind)
{
	List *relids = NIL;
	ListCell *cell;

	foreach(cell, triggers_calling(LINK_FUNCTION, InvalidOid, NULL))
		if (kind_of_link(lfirst(cell)) == kind)
			relids = lappend_oid(relids, ((TriggerRow *) lfirst(cell))->relid);
	list_sort(relids, list_oid_cmp);
	list_deduplicate_oid(relids);
	return relids;
}

void
store_depend(Store *store, const Store *other)
{
	MemoryContext caller = MemoryContextSwitchTo(store->context);

	store->watched = list_concat_unique_oid(store->watched, other->watched);
	if (other->stale)
		store->stale = some_are_stale = true;
	MemoryContextSwitchTo(caller);
}
