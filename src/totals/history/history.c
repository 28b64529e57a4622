/*
 * history.c
 *	  Adding to the history of a view, and of the tiers above it.
 *
 * Each level has history of its own, so that the one below can expire.
 */
#include "postgres.h"

#include "access/tableam.h"
#include "access/xact.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "rollup/condition.h"
#include "rollup/partial_sort.h"
#include "store/run.h"
#include "totals/history/history.h"
#include "totals/part_scan.h"
#include "totals/tier.h"

struct History
{
	Totals *totals;
	PartialSort *added;
	List *tiers; /* of History */
	List *lifts; /* of Sink, to each */
};

typedef struct HistoryGroup
{
	const Rollup *rollup;
	Total *total;
	List *places;
} HistoryGroup;

Totals *
totals_keeping_history(Oid view)
{
	Totals *totals = totals_try(store_find(view));

	if (totals == NULL)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("the totals \"%s\" are damaged, and would lose history", get_rel_name(view)),
				errhint("Undo the change to them, or remove them with calc_drop()."));
	return totals;
}

History *
history_begin(Totals *totals, bool with_tiers)
{
	History *history = palloc(sizeof(History));
	ListCell *cell;

	*history =
		(History){totals, partial_sort_create(totals->rollup, key_order(totals->rollup, true))};
	foreach(cell, with_tiers ? totals_on(totals->view) : NIL)
	{
		History *tier = history_begin(totals_keeping_history(lfirst_oid(cell)), true);
		Sink *lift = palloc(sizeof(Sink));

		*lift = tier_lift(totals, tier->totals, (Sink){history_add, tier});
		history->tiers = lappend(history->tiers, tier);
		history->lifts = lappend(history->lifts, lift);
	}
	return history;
}

void
history_add(const Partial *partial, void *history_argument)
{
	History *history = history_argument;
	ListCell *cell;

	Assert(partial_rows(history->totals->rollup, partial) >= 0);
	partial_sort_add(partial, history->added);
	foreach(cell, history->lifts)
		sink_put(*(Sink *) lfirst(cell), partial);
}

static void
merge_row(const Partial *row, void *argument)
{
	HistoryGroup *group = argument;

	total_merge(group->rollup, group->total, row, NULL, false, CurrentMemoryContext);
	group->places = lappend(group->places, memcpy(palloc(sizeof(ItemPointerData)), &row->place,
												  sizeof(ItemPointerData)));
}

bool
may_not_combine(const Rollup *rollup)
{
	for (int i = 0; i < rollup->nstates; i++)
		if (rollup->states[i].ops == &combined_calc_ops)
			return true;
	return false;
}

/*
 * An appended row is checked afterwards, and against uncommitted ones, so of two
 * writers one sees both.
 */
static void
write_group(History *history, Part *retired, PartScan *scan, CommandId command)
{
	const Rollup *rollup = history->totals->rollup;
	const Partial *next = partial_sort_take(history->added);
	Columns keys = copy_keys(rollup, next->row, CurrentMemoryContext);
	HistoryGroup group = {rollup, total_create(rollup, CurrentMemoryContext)};
	Partial merged = {NO_LEAF, make_row(rollup->ncolumns)};

	for (; next != NULL; next = partial_sort_take_of(history->added, keys))
		total_merge(rollup, group.total, next, NULL, false, CurrentMemoryContext);
	if (command == InvalidCommandId)
		part_scan_alike(scan, NO_LEAF, keys, (Sink){merge_row, &group});
	total_store(rollup, group.total, keys, merged.row);
	merged.unknown = group.total->unknown;

	if (command == InvalidCommandId)
	{
		part_replace(retired, group.places, group.total->rows > 0 ? &merged : NULL);
		return;
	}
	part_fill_row(retired, &merged, part_writer(retired)->row);
	table_writer_insert(part_writer(retired), command, &merged.place);
	if (may_not_combine(rollup))
		part_scan_all(scan, conditions_for_group(rollup, keys), (Sink){merge_row, &group});
}

static void
name_view(void *totals)
{
	errcontext("adding to the history of %s", ((Totals *) totals)->store->names[PART_VIEW]);
}

static int64
write_level(History *history, CommandId command, Progress *progress)
{
	ErrorContextCallback namer = {error_context_stack, name_view, history->totals};
	Part *retired = part_open(history->totals, PART_RETIRED, RowExclusiveLock);
	StoreScope scope = store_become(retired->table->rd_rel->relowner);
	SnapshotData dirty = {.snapshot_type = SNAPSHOT_DIRTY};
	PartScan *scan =
		part_scan_begin(retired, command == InvalidCommandId ? GetActiveSnapshot() : &dirty);
	MemoryContext per_group =
		AllocSetContextCreate(CurrentMemoryContext, "combine_calc group", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(per_group);
	int64 count = 0;

	error_context_stack = &namer;
	for (; partial_sort_peek(history->added) != NULL; count++)
	{
		write_group(history, retired, scan, command);
		MemoryContextReset(per_group);
		progress_wrote_group(progress);
	}
	error_context_stack = namer.previous;
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(per_group);
	part_scan_end(scan);
	if (command == InvalidCommandId)
		part_analyze_if_grown(history->totals, PART_RETIRED, count);
	store_become_caller(scope);
	return count;
}

static int64
write_levels(History *history, CommandId command, Progress *progress)
{
	int64 count =
		partial_sort_peek(history->added) != NULL ? write_level(history, command, progress) : 0;
	ListCell *cell;

	partial_sort_reset(history->added);
	foreach(cell, history->tiers)
		write_levels(lfirst(cell), command, progress);
	return count;
}

int64
history_merge(History *history, Progress *progress)
{
	int64 count;

	push_new_snapshot();
	count = write_levels(history, InvalidCommandId, progress);
	PopActiveSnapshot();
	CommandCounterIncrement();
	return count;
}

void
history_append(History *history, CommandId command)
{
	write_levels(history, command, NULL);
}

void
check_may_have_history(const Totals *totals)
{
	for (int i = 0; i < totals->rollup->nstates; i++)
		if (totals->rollup->states[i].ops == &recomputed_ops)
			ereport(
				ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("the totals \"%s\" cannot have history", totals_name(totals)),
				errdetail("Their aggregate %s is recomputed from the source's rows.",
						  get_func_name(totals->rollup->states[i].call->aggfnoid)),
				errhint(
					"Drop them, or use aggregates that combine, such as calc_sketch for percentiles."));
}
