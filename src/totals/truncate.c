/*
 * truncate.c
 *	  Catches the one TRUNCATE that leaves a fingerprint as it was.
 *
 * A table whose storage is new in this transaction is emptied in place.  If a
 * refresh came in between, it was ours, so we are loaded and can use a hook.  A
 * trigger on each leaf would do too, but would stay on it after a DETACH.
 */
#include "postgres.h"

#include "access/xact.h"
#include "catalog/objectaccess.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "totals/ledger.h"
#include "totals/truncate.h"

static object_access_hook_type next_hook;

/* In the transaction's memory. */
static List *watched_views;

static void
void_certificate(Store *store, Oid leaf)
{
	StoreScope scope = totals_enter(store);
	const Totals *totals = totals_of(store);
	Ledger ledger;

	CommandCounterIncrement();
	PushActiveSnapshot(GetTransactionSnapshot());
	ledger = ledger_read(totals, GetActiveSnapshot());

	/* A refresh that was rolled back left nothing to mend, and no lock to mend it under. */
	for (int i = 0; i < ledger.ncertificates; i++)
	{
		if (ledger.certificates[i].leaf == leaf &&
			TransactionIdIsCurrentTransactionId(ledger.written_in))
		{
			ledger.certificates[i].fingerprint = NO_FINGERPRINT;
			ledger_write(totals, &ledger);
		}
	}
	PopActiveSnapshot();
	store_leave(scope);
}

static void
on_object_access(ObjectAccessType access, Oid catalog, Oid object, int column, void *argument)
{
	ListCell *cell;

	if (next_hook != NULL)
		next_hook(access, catalog, object, column, argument);
	if (access != OAT_TRUNCATE)
		return;
	foreach(cell, watched_views)
	{
		Store *store = store_find(lfirst_oid(cell));

		if (store != NULL)
			void_certificate(store, object);
	}
}

static void
at_transaction_end(XactEvent event, void *unused)
{
	watched_views = NIL;
}

void
truncate_watch(const Totals *totals)
{
	static bool is_hooked;
	MemoryContext caller = MemoryContextSwitchTo(TopTransactionContext);

	if (!is_hooked)
	{
		RegisterXactCallback(at_transaction_end, NULL);
		next_hook = object_access_hook;
		object_access_hook = on_object_access;
		is_hooked = true;
	}
	watched_views = list_append_unique_oid(watched_views, totals->store->relids[PART_VIEW]);
	MemoryContextSwitchTo(caller);
}
