/*
 * totals.c
 *	  From a Store to its Totals.
 */
#include "postgres.h"

#include "access/relation.h"
#include "access/xact.h"
#include "rewrite/rewriteHandler.h"
#include "storage/lmgr.h"
#include "utils/memutils.h"
#include "utils/rel.h"

#include "totals/totals.h"

static Query *
read_query(const Store *store)
{
	Relation view = try_relation_open(store->relids[PART_QUERY], AccessShareLock);
	Query *query;

	if (view == NULL || view->rd_rel->relkind != RELKIND_VIEW)
		store_damaged(store);
	query = copyObject(get_view_query(view));
	relation_close(view, AccessShareLock);
	return query;
}

Totals *
totals_of(Store *store)
{
	MemoryContext context;
	MemoryContext caller;
	StoreScope scope;
	Totals *totals;

	if (store->extra != NULL)
		return store->extra;
	if (store->nrelations != PART_COUNT)
		store_damaged(store);
	store_check_owner(store);

	/* The Store takes the memory only once nothing can fail. */
	context =
		AllocSetContextCreate(CurrentMemoryContext, "combine_calc totals", ALLOCSET_SMALL_SIZES);
	caller = MemoryContextSwitchTo(context);
	scope = store_become_owner(store);
	totals = palloc0(sizeof(Totals));
	totals->store = store;
	totals->definition = definition_read(read_query(store));
	totals->trigger_function = extension_function(CAPTURE_FUNCTION, 0, NULL);
	store_become_caller(scope);
	MemoryContextSwitchTo(caller);

	MemoryContextSetParent(context, store->context);
	store_watch(store, totals->definition->source);
	return store->extra = totals;
}

static bool
has_column(Relation table, int number, Oid type)
{
	TupleDesc columns = RelationGetDescr(table);

	return number < columns->natts && TupleDescAttr(columns, number)->atttypid == type;
}

Relation
totals_open_part(const Totals *totals, TotalsPart part, LOCKMODE lock)
{
	const Definition *definition = totals->definition;
	Relation table = relation_open(totals->store->relids[part], lock);
	int number = 0;
	bool fits = table->rd_rel->relkind == RELKIND_RELATION &&
				table->rd_rel->relowner == totals->store->owner &&
				has_column(table, number++, OIDOID);

	for (int i = 0; i < definition->nkeys; i++)
		fits &= has_column(table, number++, definition->keys[i].type.oid);
	for (int i = 0; i < definition->nstates && part != PART_DIRTY; i++)
		fits &= has_column(table, number++, definition->states[i].type.oid);
	if (!fits || number != RelationGetNumberOfAttributes(table))
		store_damaged(totals->store);
	return table;
}

StoreScope
totals_enter(const Store *store)
{
	StoreScope scope = store_enter(store);

	store_pin_output_styles();
	return scope;
}

/* A lock on the view as an object is not one on it as a relation, so holds up no reader. */
void
totals_take_turn(const Totals *totals)
{
	LockDatabaseObject(RelationRelationId, totals->store->relids[PART_VIEW], 0, ExclusiveLock);
}

void
totals_require_read_committed(const char *function)
{
	if (IsolationUsesXactSnapshot())
		ereport(ERROR, errcode(ERRCODE_INVALID_TRANSACTION_STATE),
				errmsg("%s needs isolation level READ COMMITTED", function),
				errdetail("It must see the rows of the writers that it waits for."),
				errhint("Run it after BEGIN ISOLATION LEVEL READ COMMITTED."));
}
