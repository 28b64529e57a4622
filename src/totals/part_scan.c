/*
 * part_scan.c
 *	  Finding rows in `stored` or `retired`, by the best index that the table has.
 */
#include "postgres.h"

#include "access/tableam.h"
#include "miscadmin.h"
#include "utils/fmgroids.h"
#include "utils/memutils.h"
#include "utils/rel.h"

#include "compat.h"
#include "rollup/condition.h"
#include "totals/part_scan.h"

struct PartScan
{
	Part *part;
	Snapshot snapshot;
	IndexScanDesc index_scans[INDEX_COUNT];
	TupleTableSlot *slots[2];
	Partial rows[2];
	int newest;
	LeafFilter filter;
	void *filter_argument;

	IndexScanDesc current; /* NULL at the end */
	ScanDirection direction;
	List *unchecked; /* the conditions that the index does not apply */
};

/* What an unordered scan lets through. */
typedef struct Selection
{
	const List *conditions;
	Oid leaf; /* or NO_LEAF for any */
	const Columns *spelling;
	Sink sink;
} Selection;

PartScan *
part_scan_begin(Part *part, Snapshot snapshot)
{
	PartScan *scan = palloc0(sizeof(PartScan));

	scan->part = part;
	scan->snapshot = snapshot;
	for (int i = 0; i < 2; i++)
		scan->slots[i] = table_slot_create(part->table, NULL);
	return scan;
}

static void
end_index_scan(IndexScanDesc scan)
{
	Relation index = scan->indexRelation;

	index_endscan(scan);
	index_close(index, AccessShareLock);
}

void
part_scan_end(PartScan *scan)
{
	for (int i = 0; i < 2; i++)
		ExecDropSingleTupleTableSlot(scan->slots[i]);
	for (PartIndex index = 0; index < INDEX_COUNT; index++)
		if (scan->index_scans[index] != NULL)
			end_index_scan(scan->index_scans[index]);
	part_close(scan->part);
}

static bool
has_index(const PartScan *scan, PartIndex index)
{
	return OidIsValid(scan->part->indexes.oids[index]);
}

static void
start_index(PartScan *scan, PartIndex index, ScanKey keys, int nkeys)
{
	MemoryContext caller = MemoryContextSwitchTo(scan->part->context);
	IndexScanDesc *held = &scan->index_scans[index];

	if (*held != NULL && (*held)->numberOfKeys != nkeys)
	{
		end_index_scan(*held);
		*held = NULL;
	}
	if (*held == NULL)
		*held = begin_index_scan(scan->part->table,
								 index_open(scan->part->indexes.oids[index], AccessShareLock),
								 scan->snapshot, nkeys);
	index_rescan(*held, keys, nkeys, NULL, 0);
	scan->current = *held;
	scan->direction = ForwardScanDirection;
	scan->unchecked = NIL;
	MemoryContextSwitchTo(caller);
}

static bool
fixes_key(const Condition *condition)
{
	return condition->kind == CONDITION_IN || condition->kind == CONDITION_IS_NULL ||
		   condition->strategy == BTEqualStrategyNumber;
}

bool
prefers_time(const Rollup *rollup, const List *conditions)
{
	int leading = key_order(rollup, false).numbers[0];
	bool limits_key = false;
	bool limits_time = false;
	ListCell *cell;

	foreach(cell, orders_differ(rollup) ? conditions : NIL)
	{
		const Condition *condition = lfirst(cell);

		if (condition->number == leading && fixes_key(condition))
			return false;
		limits_key |= condition->number == leading && condition->kind == CONDITION_COMPARE;
		limits_time |= condition->number == key_number(rollup, rollup->bucket);
	}
	return limits_time || !limits_key;
}

/* Before 17, a list keeps the index's order only if all the columns before its own are fixed. */
static void
start_on_keys(PartScan *scan, PartIndex index, const List *conditions, Oid leaf)
{
	KeyOrder order = key_order(scan->part->rollup, index == INDEX_BY_TIME);
	ScanKey keys = palloc(sizeof(ScanKeyData) * (list_length(conditions) + 1));
	List *unchecked = NIL;
	bool all_are_fixed = true;
	int nkeys = 0;
	ListCell *cell;

	for (int i = 0; i < order.nkeys; i++)
	{
		bool is_fixed = false;

		foreach(cell, conditions)
		{
			Condition *condition = lfirst(cell);

			if (condition->number != order.numbers[i])
				continue;
			if (condition->kind == CONDITION_IN && !all_are_fixed)
				unchecked = lappend(unchecked, condition);
			else
				condition_to_scan_key(condition, (AttrNumber) (i + 1), &keys[nkeys++]);
			is_fixed |= fixes_key(condition);
		}
		all_are_fixed &= is_fixed;
	}
	if (leaf != NO_LEAF && index == INDEX_BY_TIME && scan->part->totals->is_partitioned)
		ScanKeyInit(&keys[nkeys++], (AttrNumber) (order.nkeys + 1), BTEqualStrategyNumber, F_OIDEQ,
					ObjectIdGetDatum(leaf));
	start_index(scan, index, keys, nkeys);
	scan->unchecked = unchecked;
	pfree(keys);
}

/* NULL if the filter refuses it. */
static inline const Partial *
read_slot(PartScan *scan, int number)
{
	TupleTableSlot *slot = scan->slots[number];

	slot_getallattrs(slot);
	scan->rows[number] =
		part_partial(scan->part, (Columns){slot->tts_values, slot->tts_isnull}, slot->tts_tid);
	return scan->filter == NULL || scan->filter(scan->rows[number].leaf, scan->filter_argument)
			   ? &scan->rows[number]
			   : NULL;
}

const Partial *
part_scan_next(PartScan *scan)
{
	MemoryContext caller = MemoryContextSwitchTo(scan->part->context);
	const Partial *row = NULL;

	scan->newest = !scan->newest;
	while (row == NULL && scan->current != NULL)
	{
		CHECK_FOR_INTERRUPTS();
		if (!index_getnext_slot(scan->current, scan->direction, scan->slots[scan->newest]))
			scan->current = NULL;
		else if ((row = read_slot(scan, scan->newest)) != NULL && scan->unchecked != NIL &&
				 !conditions_hold(scan->unchecked, row->row))
			row = NULL;
	}
	MemoryContextSwitchTo(caller);
	return row;
}

void
part_scan_filter(PartScan *scan, LeafFilter filter, void *argument)
{
	scan->filter = filter;
	scan->filter_argument = argument;
}

static void
select_row(const PartScan *scan, const Selection *selection, const Partial *row)
{
	if (row != NULL && (selection->leaf == NO_LEAF || row->leaf == selection->leaf) &&
		conditions_hold(selection->conditions, row->row) &&
		(selection->spelling == NULL ||
		 keys_are_identical(scan->part->rollup, row->row, *selection->spelling)))
		sink_put(selection->sink, row);
}

static void
select_from_index(PartScan *scan, Selection selection)
{
	const Partial *row;

	while ((row = part_scan_next(scan)) != NULL)
		select_row(scan, &selection, row);
}

static void
select_from_table(PartScan *scan, Selection selection)
{
	TableScanDesc table = table_beginscan(scan->part->table, scan->snapshot, 0, NULL);

	scan->current = NULL;
	while (table_scan_getnextslot(table, ForwardScanDirection, scan->slots[0]))
		select_row(scan, &selection, read_slot(scan, 0));
	ExecClearTuple(scan->slots[0]);
	table_endscan(table);
}

static bool
is_indexed(const PartScan *scan, PartIndex index)
{
	return has_index(scan, index) &&
		   (scan->part->columns.hash == NO_COLUMN || has_index(scan, INDEX_BY_HASH));
}

void
part_scan_start(PartScan *scan, const List *conditions, bool by_time, bool is_backward, Sink others)
{
	PartIndex index = by_time || !orders_differ(scan->part->rollup) ? INDEX_BY_TIME : INDEX_BY_KEY;
	Selection selection = {conditions, .sink = others};

	if (!is_indexed(scan, index))
	{
		select_from_table(scan, selection);
		return;
	}
	if (scan->part->columns.hash != NO_COLUMN)
	{
		start_index(scan, INDEX_BY_HASH, NULL, 0);
		select_from_index(scan, selection);
	}
	start_on_keys(scan, index, conditions, NO_LEAF);
	scan->direction = is_backward ? BackwardScanDirection : ForwardScanDirection;
}

void
part_scan_all(PartScan *scan, const List *conditions, Sink sink)
{
	part_scan_start(scan, conditions, prefers_time(scan->part->rollup, conditions), false, sink);
	select_from_index(scan, (Selection){.sink = sink});
}

static void
select_by_value(PartScan *scan, PartIndex index, RegProcedure equality, Datum value,
				Selection selection)
{
	ScanKeyData key;

	if (!has_index(scan, index))
	{
		select_from_table(scan, selection);
		return;
	}
	ScanKeyInit(&key, 1, BTEqualStrategyNumber, equality, value);
	start_index(scan, index, &key, 1);
	select_from_index(scan, selection);
}

void
part_scan_leaf(PartScan *scan, Oid leaf, Sink sink)
{
	select_by_value(scan, INDEX_BY_LEAF, F_OIDEQ, ObjectIdGetDatum(leaf),
					(Selection){.leaf = leaf, .sink = sink});
}

void
part_scan_table(PartScan *scan, Sink sink)
{
	select_from_table(scan, (Selection){.sink = sink});
}

void
part_scan_alike(PartScan *scan, Oid leaf, Columns keys, Sink sink)
{
	Selection selection = {.leaf = leaf, .spelling = &keys, .sink = sink};
	NullableDatum hash = part_hash(scan->part, keys);

	if (!hash.isnull)
		select_by_value(scan, INDEX_BY_HASH, F_INT4EQ, hash.value, selection);
	else if (!has_index(scan, INDEX_BY_TIME))
		select_by_value(scan, INDEX_BY_LEAF, F_OIDEQ, ObjectIdGetDatum(leaf), selection);
	else
	{
		start_on_keys(scan, INDEX_BY_TIME, conditions_for_group(scan->part->rollup, keys), leaf);
		select_from_index(scan, selection);
	}
}
