/*
 * refresh.c
 *	  calc_totals_refresh, calc_totals_rebuild and calc_totals_freeze.
 *
 * A refresh does everything under one snapshot, which it takes once it has its
 * turn.  The log rows that it sees are those of the source rows that it sees,
 * so it can replace the one with the other while writers carry on.
 */
#include "postgres.h"

#include "access/xact.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "tcop/utility.h"
#include "utils/fmgrprotos.h"
#include "utils/inval.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"

#include "argument.h"
#include "totals/fold.h"
#include "totals/leaves.h"
#include "totals/pending.h"
#include "totals/refresh.h"
#include "totals/truncate.h"

PG_FUNCTION_INFO_V1(calc_totals_refresh);
PG_FUNCTION_INFO_V1(calc_totals_rebuild);
PG_FUNCTION_INFO_V1(calc_totals_freeze);

static bool
is_in_trigger_of_writer(const List *leaves)
{
	ListCell *cell;

	if (DatumGetInt32(DirectFunctionCall1(pg_trigger_depth, 0)) == 0)
		return false;
	foreach(cell, leaves)
	{
		if (CheckRelationOidLockedByMe(lfirst_oid(cell), RowExclusiveLock, false))
			return true;
	}
	return false;
}

/* We would read rows whose log is yet to be written, and make writers wait for each other. */
static void
check_not_writing(const Totals *totals, const List *leaves)
{
	Oid view = totals->store->relids[PART_VIEW];

	if (pending_exists(view) || is_in_trigger_of_writer(leaves))
		ereport(ERROR, errcode(ERRCODE_OBJECT_IN_USE),
				errmsg("cannot refresh \"%s\" in the middle of a write to \"%s\"",
					   get_rel_name(view), get_rel_name(totals->definition->source)),
				errhint("The view is exact without a refresh. Schedule one with pg_cron instead."));
}

static void
push_new_snapshot(void)
{
	CommandCounterIncrement();
	PushCopiedSnapshot(GetTransactionSnapshot());
	UpdateActiveSnapshotCommandId();
}

/* The old ledger, with a certificate for each leaf that can have one under the active snapshot. */
static Ledger
certify(const Totals *totals, const List *leaves, const Ledger *old)
{
	Ledger ledger = *old;
	ListCell *cell;

	ledger.certificates = palloc(sizeof(Certificate) * list_length(leaves));
	ledger.ncertificates = 0;
	foreach(cell, leaves)
	{
		uint64 fingerprint = leaf_fingerprint(totals, lfirst_oid(cell), GetActiveSnapshot());

		if (fingerprint != NO_FINGERPRINT)
			ledger.certificates[ledger.ncertificates++] =
				(Certificate){lfirst_oid(cell), fingerprint};
	}
	return ledger;
}

/* Those whose stored totals and log are still worth building on. */
static List *
unchanged_leaves(const Totals *totals, const Ledger *old, const Ledger *new)
{
	List *leaves = NIL;

	for (int i = 0; i < new->ncertificates; i++)
	{
		if (ledger_certifies(old, new->certificates[i].leaf, new->certificates[i].fingerprint))
			leaves = lappend_oid(leaves, new->certificates[i].leaf);
	}
	return list_difference_oid(leaves, source_too_dirty(totals, leaves, true));
}

int64
totals_refresh(const Totals *totals, bool from_scratch)
{
	List *leaves = leaves_of(totals->definition->source);
	List *unchanged = NIL;
	Ledger old;
	Ledger new;
	ListCell *cell;
	int64 count;

	check_not_writing(totals, leaves);
	totals_take_turn(totals);
	leaves_mend_triggers(totals, leaves);

	push_new_snapshot();
	leaves = leaves_of(totals->definition->source);
	old = ledger_read(totals, GetActiveSnapshot());
	new = certify(totals, leaves, &old);

	/* First, so that a snapshot that misses another refresh fails before the work. */
	ledger_write(totals, &new);
	truncate_watch(totals);

	if (from_scratch || !old.is_native)
		fold_discard_unfrozen(totals);
	else
	{
		unchanged = unchanged_leaves(totals, &old, &new);
		fold_discard_leaves(totals, list_difference_oid(ledger_leaves(&old), unchanged));
	}
	count = fold_changes(totals, unchanged);
	foreach(cell, list_difference_oid(ledger_leaves(&new), unchanged))
		count += fold_source(totals, (SourceScan){lfirst_oid(cell), .from = ledger_unfrozen(&new)},
							 lfirst_oid(cell));
	PopActiveSnapshot();
	return count;
}

static int64
refresh_store(Store *store, bool from_scratch)
{
	StoreScope scope = totals_enter(store);
	int64 count = totals_refresh(totals_of(store), from_scratch);

	store_leave(scope);
	return count;
}

Datum
calc_totals_refresh(PG_FUNCTION_ARGS)
{
	int64 count = 0;
	StoreWalk walk;
	Store *store;

	PreventCommandIfReadOnly("calc_totals_refresh()");
	if (!PG_ARGISNULL(0))
		PG_RETURN_INT64(
			refresh_store(store_open(PG_GETARG_OID(0), TOTALS_KIND, STORE_OWNERSHIP), false));

	walk = store_walk(TOTALS_KIND, STORE_OWNERSHIP);
	while ((store = store_open_next(&walk)) != NULL)
		count += refresh_store(store, false);
	PG_RETURN_INT64(count);
}

Datum
calc_totals_rebuild(PG_FUNCTION_ARGS)
{
	PreventCommandIfReadOnly("calc_totals_rebuild()");
	PG_RETURN_INT64(
		refresh_store(store_open(PG_GETARG_OID(0), TOTALS_KIND, STORE_OWNERSHIP), true));
}

/* The first bucket that does not end by then.  It compares with a timestamp as SQL would. */
static Datum
first_unfrozen_bucket(const Totals *totals, TimestampTz before)
{
	GroupKey *bucket = totals->definition->bucket;

	if (bucket == NULL)
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("cannot freeze \"%s\"", get_rel_name(totals->store->relids[PART_VIEW])),
				errdetail("Its query must have exactly one calc_bucket key, on a constant grid."));
	if (TIMESTAMP_NOT_FINITE(before))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE), errmsg("before must be finite"));

	if (bucket->type.oid != TIMESTAMPTZOID)
		before = DatumGetTimestamp(
			DirectFunctionCall1(timestamptz_timestamp, TimestampTzGetDatum(before)));
	return bucket_datum(bucket, grid_timestamp(grid_floor(&bucket->grid, before)));
}

/* With writers shut out, and just after a refresh. */
static int64
freeze(const Totals *totals, Datum before)
{
	const GroupKey *bucket = totals->definition->bucket;
	Ledger ledger = ledger_read(totals, GetActiveSnapshot());
	ListCell *cell;
	int64 count;

	if (ledger.is_frozen &&
		bucket_time(bucket, before) <= bucket_time(bucket, ledger.frozen_before))
		return 0;

	count = fold_into_frozen(totals, before);
	foreach(cell,
			list_difference_oid(leaves_of(totals->definition->source), ledger_leaves(&ledger)))
		count += fold_source(
			totals,
			(SourceScan){lfirst_oid(cell), .from = ledger_unfrozen(&ledger), .until = &before},
			FROZEN_LEAF);

	ledger.is_frozen = true;
	ledger.frozen_before = before;
	ledger_write(totals, &ledger);
	CacheInvalidateRelcacheByRelid(totals->store->relids[PART_LEDGER]);
	return count;
}

Datum
calc_totals_freeze(PG_FUNCTION_ARGS)
{
	const Totals *totals;
	StoreScope scope;
	Datum before;
	int64 count;

	check_not_null(PG_ARGISNULL(0), "name");
	check_not_null(PG_ARGISNULL(1), "before");
	PreventCommandIfReadOnly("calc_totals_freeze()");
	totals_require_read_committed("calc_totals_freeze()");
	totals = totals_of(store_open(PG_GETARG_OID(0), TOTALS_KIND, STORE_OWNERSHIP));
	before = first_unfrozen_bucket(totals, PG_GETARG_TIMESTAMPTZ(1));

	/* The first refresh leaves little for the second, which writers wait for. */
	scope = totals_enter(totals->store);
	totals_refresh(totals, false);
	store_run(psprintf("LOCK TABLE %s IN SHARE ROW EXCLUSIVE MODE",
					   relation_name(totals->definition->source)));
	totals_refresh(totals, false);

	push_new_snapshot();
	count = freeze(totals, before);
	PopActiveSnapshot();
	store_leave(scope);
	CommandCounterIncrement();
	PG_RETURN_INT64(count);
}
