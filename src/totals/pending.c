/*
 * pending.c
 *	  Changes that this transaction has made to a source, and has yet to log.
 *
 * A row trigger is the only kind that sees every write, and it is not told when
 * a statement ends.  But its WHEN clause runs as each row is queued, so we count
 * rows in and out, and write the batch when the last one has fired.
 *
 * Nothing is lost if the count is off.  Too low, and rows are written one by
 * one; too high, as anyone can make it, and the batch waits for the commit.
 */
#include "postgres.h"

#include "access/xact.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "totals/pending.h"

/* One for each subtransaction, so that a rollback takes just its own changes. */
typedef struct Pending
{
	Oid view;
	SubTransactionId subtransaction;
	int64 queued_rows;
	Batch *batch;
	struct Pending *older;
} Pending;

/* In the transaction's memory. */
static Pending *newest;

static void
write_batch(Pending *pending)
{
	if (pending->batch == NULL)
		return;
	batch_write(pending->batch);
	batch_free(pending->batch);
	pending->batch = NULL;
}

static void
write_leftovers(SubTransactionId subtransaction)
{
	for (Pending *pending = newest; pending != NULL && pending->subtransaction >= subtransaction;
		 pending = pending->older)
	{
		if (pending->batch == NULL || get_rel_name(pending->view) == NULL)
			continue;
		PushActiveSnapshot(GetTransactionSnapshot());
		write_batch(pending);
		PopActiveSnapshot();
	}
}

static void
forget(SubTransactionId subtransaction)
{
	while (newest != NULL && newest->subtransaction >= subtransaction)
	{
		Pending *pending = newest;

		newest = pending->older;
		if (pending->batch != NULL)
			batch_free(pending->batch);
		pfree(pending);
	}
}

static void
at_transaction_end(XactEvent event, void *unused)
{
	if (event == XACT_EVENT_PRE_COMMIT || event == XACT_EVENT_PRE_PREPARE)
		write_leftovers(TopSubTransactionId);
	forget(TopSubTransactionId);
}

static void
at_subtransaction_end(SubXactEvent event, SubTransactionId ending, SubTransactionId parent,
					  void *unused)
{
	if (event == SUBXACT_EVENT_PRE_COMMIT_SUB)
		write_leftovers(ending);
	forget(ending);
}

static Pending *
pending_of(Oid view)
{
	static bool is_listening;
	SubTransactionId current = GetCurrentSubTransactionId();
	Pending *pending;

	for (pending = newest; pending != NULL && pending->subtransaction == current;
		 pending = pending->older)
	{
		if (pending->view == view)
			return pending;
	}

	if (!is_listening)
	{
		RegisterXactCallback(at_transaction_end, NULL);
		RegisterSubXactCallback(at_subtransaction_end, NULL);
		is_listening = true;
	}
	pending = MemoryContextAlloc(TopTransactionContext, sizeof(Pending));
	*pending = (Pending){.view = view, .subtransaction = current, .older = newest};
	return newest = pending;
}

void
pending_row_queued(Oid view)
{
	pending_of(view)->queued_rows++;
}

Batch *
pending_batch(const Totals *totals)
{
	Pending *pending = pending_of(totals->store->relids[PART_VIEW]);

	if (pending->batch != NULL &&
		(batch_totals(pending->batch) != totals || batch_is_full(pending->batch)))
		write_batch(pending);
	if (pending->batch == NULL)
		pending->batch = batch_create(totals);
	return pending->batch;
}

void
pending_rows_done(Oid view, int count)
{
	Pending *pending = pending_of(view);

	if (pending->queued_rows <= count)
		write_batch(pending);
	pending->queued_rows = Max(pending->queued_rows - count, 0);
}

bool
pending_exists(Oid view)
{
	for (const Pending *pending = newest; pending != NULL; pending = pending->older)
	{
		if (pending->view == view && pending->queued_rows > 0)
			return true;
	}
	return false;
}
