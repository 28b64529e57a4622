/*
 * convert.c
 *	  Converting totals of layout 1, and freezing them until then.
 *
 * Only frozen totals are carried over.  The rest are worked out anew, as 1.0's
 * states lack what subtraction needs.
 */
#include "postgres.h"

#include "access/relation.h"
#include "access/tableam.h"
#include "access/xact.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/fmgrprotos.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "calc/convert.h"
#include "calc/stored.h"
#include "calc/sum_result.h"
#include "store/run.h"
#include "totals/define/remake.h"
#include "totals/leaves.h"
#include "totals/legacy/convert.h"
#include "totals/legacy/layout.h"
#include "totals/locks.h"
#include "totals/read/source.h"
#include "totals/refresh/refresh.h"

/*
 * The update fills the totals of a source up to this size.  Larger ones would hold it
 * up too long.
 */
#define MAX_FILLED_PAGES (128 * 1024 * 1024 / BLCKSZ)

/* Returns how many rows it shows that the group has, at least. */
static int64
convert_state(const Rollup *legacy, const State *state, Columns old, Columns stored)
{
	int number = legacy_state_of(legacy, state, false);
	Calc scratch;
	const Calc *calc;

	if (old.nulls[number])
		return 0;
	if (state->ops != &exact_sum_ops && state->ops != &float_sum_ops)
	{
		state->ops->from_result(state, old.values[number], stored);
		if (state->aggregate.kind == AGGREGATE_AVG)
			set_count(stored, 1, read_count(old, legacy_state_of(legacy, state, true)));
		return state->aggregate.kind == AGGREGATE_COUNT ? read_count(old, number) : 0;
	}
	calc = calc_unpack(old.values[number], &scratch);
	if (calc->count == 0 || !calc->has_sum)
		return 0;
	set_column(stored, 0,
			   state->ops == &float_sum_ops		  ? old.values[number]
			   : state->columns[0].oid == INT8OID ? sum_as_int8(calc)
												  : sum_as_numeric(calc));
	set_count(stored, 1, calc->count);
	return calc->count;
}

static void
convert_row(const Totals *totals, Columns old, PartialSort *converted)
{
	const Rollup *legacy = totals->rollup;
	const Rollup *rollup = totals->grouping->rollup;
	Partial partial = {NO_LEAF, make_row(rollup->ncolumns)};
	int64 rows = 1;

	for (int i = 0; i < rollup->nkeys; i++)
		for (int n = 0; n < legacy->nkeys; n++)
			if (equal(legacy->keys[n].expr, rollup->keys[i].expr))
				copy_columns(columns_from(partial.row, i), columns_from(old, n), 1);
	for (const State *state = rollup->states; state < rollup->states + rollup->nstates; state++)
	{
		int64 count = convert_state(legacy, state, columns_from(old, legacy->nkeys),
									columns_from(partial.row, state->first_column));

		rows = Max(rows, count);
	}
	set_count(partial.row, rows_column(rollup), rows);
	partial_sort_add(&partial, converted);
}

static void
convert_frozen(const Totals *totals, int part, PartialSort *converted)
{
	Relation table = legacy_open(totals, part, AccessExclusiveLock);
	TupleTableSlot *slot = table_slot_create(table, NULL);
	TableScanDesc scan = table_beginscan(table, SnapshotSelf, 0, NULL);
	MemoryContext per_row =
		AllocSetContextCreate(CurrentMemoryContext, "combine_calc row", ALLOCSET_DEFAULT_SIZES);

	while (table_scan_getnextslot(scan, ForwardScanDirection, slot))
	{
		MemoryContext caller = MemoryContextSwitchTo(per_row);

		slot_getallattrs(slot);
		if (!slot->tts_isnull[0] && DatumGetObjectId(slot->tts_values[0]) == NO_LEAF)
			convert_row(totals, (Columns){slot->tts_values + 1, slot->tts_isnull + 1}, converted);
		MemoryContextSwitchTo(caller);
		MemoryContextReset(per_row);
	}
	table_endscan(scan);
	ExecDropSingleTupleTableSlot(slot);
	relation_close(table, NoLock);
}

/*
 * 1.0 let in a late calc that does not combine with its group.  It takes the group's
 * kind and keys.
 */
static void
save_group(PartialSort *converted, SavedTotals *saved)
{
	const Rollup *rollup = saved->rollup;
	const Partial *row = partial_sort_take(converted);
	Columns keys = copy_keys(rollup, row->row, CurrentMemoryContext);
	Calc *first = palloc0(sizeof(Calc) * rollup->nstates);

	for (; row != NULL; row = partial_sort_take_of(converted, keys))
	{
		for (int i = 0; i < rollup->nstates; i++)
		{
			int column = rollup->states[i].first_column;
			Calc scratch;
			Calc *calc = rollup->states[i].ops == &combined_calc_ops && !row->row.nulls[column]
							 ? calc_unpack(row->row.values[column], &scratch)
							 : NULL;

			if (calc != NULL && calc->kind != KIND_NONE)
				calc = calc_with_kind(
					calc, first[i].kind = first[i].kind != KIND_NONE ? first[i].kind : calc->kind);
			if (calc != NULL && calc_has_ends(calc))
				calc_set_keyed_by(calc,
								  first[i].keyed_by =
									  first[i].keyed_by != 0 ? first[i].keyed_by : calc->keyed_by,
								  (CalcKey){0});
			if (calc != NULL)
				row->row.values[column] = calc_pack(calc);
		}
		save_history_row(row, saved);
	}
}

static SavedTotals *
save_legacy(const Totals *totals)
{
	const Rollup *rollup = totals->grouping->rollup;
	PartialSort *converted = partial_sort_create(rollup, key_order(rollup, true));
	MemoryContext per_group =
		AllocSetContextCreate(CurrentMemoryContext, "combine_calc group", ALLOCSET_DEFAULT_SIZES);
	Timestamp frozen_before = legacy_control(totals, NULL)->frozen_before;
	SavedTotals *saved = palloc(sizeof(SavedTotals));

	*saved = (SavedTotals){totals,
						   rollup,
						   partial_sort_create(rollup, key_order(rollup, true)),
						   frozen_before != DT_NOBEGIN,
						   frozen_before,
						   .is_restore_over = frozen_before != DT_NOBEGIN &&
											  !legacy_may_be_restoring(totals, rollup->source)};
	convert_frozen(totals, LEGACY_STORED, converted);
	convert_frozen(totals, LEGACY_LOG, converted);
	while (partial_sort_peek(converted) != NULL)
	{
		MemoryContext caller = MemoryContextSwitchTo(per_group);

		save_group(converted, saved);
		MemoryContextSwitchTo(caller);
		MemoryContextReset(per_group);
	}
	partial_sort_reset(converted);
	return saved;
}

static void
convert(Oid view)
{
	Totals *totals = totals_lock(view, LOCK_OUT_READERS);
	StoreScope scope;

	if (!totals->is_legacy)
		return;
	require_read_committed("to convert totals of release 1.0");
	check_not_writing(totals, "convert");
	scope = store_become(GetUserId());
	store_pin_output_styles();
	push_new_snapshot();
	store_revoke_grants(totals->store->relids[PART_QUERY]);
	remake_totals(save_legacy(totals), NULL);
	PopActiveSnapshot();
	store_become_caller(scope);
}

static bool
is_small(Oid source)
{
	int64 pages = 0;
	ListCell *cell;

	foreach(cell, leaves_of(source, AccessShareLock))
		pages +=
			DatumGetInt64(DirectFunctionCall2(pg_relation_size, ObjectIdGetDatum(lfirst_oid(cell)),
											  CStringGetTextDatum("main"))) /
			BLCKSZ;
	return pages <= MAX_FILLED_PAGES;
}

static void
fill(Oid view, void *unused)
{
	totals_refresh(totals_lock(view, LOCK_FOR_MAINTENANCE), REFRESH_CHANGES);
}

void
totals_convert(Oid view)
{
	const ErrorData *error;

	convert(view);
	if (is_small(totals_table(totals_find(view))) &&
		(error = store_attempt(fill, view, NULL)) != NULL)
		store_warn(error, "refresh", view);
}

void
totals_convert_if_old(Oid view, const char *function)
{
	const Store *store = store_check(view, STORE_TOTALS, STORE_OWNERSHIP);
	StoreScope scope;

	if (store->layout != 1)
		return;
	require_extension_update(function);
	scope = store_become(store->owner);
	convert(view);
	store_become_caller(scope);
}

static void
append_and_count(const Partial *partial, void *argument)
{
	Reading *reading = argument;

	legacy_append_frozen(partial, &(LegacyLog){reading->base, GetCurrentCommandId(true)});
	progress_wrote_group(reading->progress);
}

int64
legacy_freeze(Reading *reading, const List *conditions, Timestamp frozen_before)
{
	static const Statement note = {
		"WITH old AS (DELETE FROM {5} RETURNING ticket) INSERT INTO {5} (ticket, frozen_before, refreshed_at, written_in)"
		" VALUES (coalesce((SELECT ticket FROM old LIMIT 1), gen_random_uuid()), $1, clock_timestamp(), $2)",
		{TIMESTAMPTZOID, XIDOID},
		.reads_all = true};
	StoreScope scope = store_enter(reading->base->store);
	bool are_all;
	ListCell *cell;

	foreach(cell, reading_leaves(reading, conditions, &are_all))
		source_read_leaf(reading, lfirst_oid(cell), conditions, NULL,
						 (Sink){append_and_count, reading});
	store_execute(
		reading->base->store, &note,
		ROW({TimestampGetDatum(frozen_before)}, {TransactionIdGetDatum(GetCurrentTransactionId())}),
		NULL, NULL);
	store_leave(scope);
	return reading->progress->groups_written;
}
