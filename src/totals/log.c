/*
 * log.c
 *	  The log: what writers have added and removed since the last refresh.
 *
 * It has no index on its keys, which would cost writers more than the rest of
 * their work for us.  So it is kept short, and each read goes through it.
 *
 * The table itself may be long: a backlog leaves empty pages, and an old snapshot
 * leaves dead rows.  Its one index, on the writer's transaction, says which pages
 * have rows that the last refresh did not take.  That index only grows at its end.
 */
#include "postgres.h"

#include "access/heapam.h"
#include "access/xact.h"
#include "miscadmin.h"
#include "storage/bufmgr.h"
#include "storage/lmgr.h"
#include "storage/predicate.h"
#include "utils/fmgroids.h"
#include "utils/memutils.h"
#include "utils/rel.h"
#include "utils/xid8.h"

#include "compat.h"
#include "rollup/condition.h"
#include "rollup/partial_sort.h"
#include "store/run.h"
#include "totals/byte_tests.h"
#include "totals/log.h"
#include "totals/part_scan.h"

/* To read this many pages costs less than to ask the index. */
#define FEW_PAGES 24

/* And to read a page costs about as much as this many entries of it. */
#define ENTRIES_IN_PAGE_COST 24

/* A join that comes back to more rows than this, more often than this, has them sorted. */
#define FEW_ROWS 200
#define FEW_SCANS 8

struct LogReader
{
	Part *part;
	const Control *control;
	PageScan pages;
	Columns row;
	MemoryContext context;

	uint64 appends; /* when the following were found */
	BlockNumber nblocks;
	bool reads_all;
	Bitmapset *blocks; /* otherwise */
	int64 rows_passed;
	int nscans;
	ItemPointerData *sorted; /* the places of all rows, or NULL */
	int64 nsorted;
	KeyOrder order;

	const List *conditions;
	Sink sink;
};

/* A cursor's snapshot can see a row that we append after it has begun to read. */
static uint64 appends = 1;

/* The executor would cost more to set up than one row does to insert. */
static void
append_directly(const Part *log, const Partial *partial, CommandId command)
{
	Relation index = index_open(log->indexes.oids[INDEX_BY_XID], RowExclusiveLock);
	Columns row = make_row(log->columns.count);
	HeapTuple tuple;

	part_fill_row(log, partial, row);
	tuple = heap_form_tuple(RelationGetDescr(log->table), row.values, row.nulls);
	heap_insert(log->table, tuple, command, 0, NULL);
	index_insert(index, &row.values[log->columns.xid], &row.nulls[log->columns.xid], &tuple->t_self,
				 log->table, UNIQUE_CHECK_NO, false, NULL);
	index_close(index, NoLock);
}

void
log_append(Part *log, const Partial *partial, CommandId command)
{
	StoreScope scope;
	ItemPointerData place;

	appends++;
	if (likely(OidIsValid(log->indexes.oids[INDEX_BY_XID]) && log->indexes.nothers == 0))
	{
		append_directly(log, partial, command);
		return;
	}
	scope = store_become(log->table->rd_rel->relowner);
	part_fill_row(log, partial, part_writer(log)->row);
	table_writer_insert(part_writer(log), command, &place);
	store_become_caller(scope);
}

LogReader *
log_open(Totals *base, const Control *control, Snapshot snapshot, bool checks_conflicts)
{
	LogReader *log = palloc0(sizeof(LogReader));

	log->part = part_open(base, PART_LOG, AccessShareLock);
	log->control = control_is_valid(base, control) ? control : NULL;
	log->pages =
		(PageScan){log->part->table, snapshot, checks_conflicts && IsolationIsSerializable()};
	log->row = make_row(log->part->columns.count);
	log->context = CurrentMemoryContext;
	if (log->pages.checks_conflicts)
		PredicateLockRelation(log->part->table, snapshot);
	return log;
}

void
log_close(LogReader *log)
{
	part_close(log->part);
}

static void
add_blocks_of(LogReader *log, IndexScanDesc scan, StrategyNumber strategy, FullTransactionId xid,
			  int64 *budget)
{
	BlockNumber last = InvalidBlockNumber;
	ScanKeyData key;
	ItemPointer place;

	ScanKeyInit(&key, 1, strategy, strategy == BTEqualStrategyNumber ? F_XID8EQ : F_XID8GE,
				FullTransactionIdGetDatum(xid));
	index_rescan(scan, &key, 1, NULL, 0);
	while (--*budget >= 0 && (place = index_getnext_tid(scan, ForwardScanDirection)) != NULL)
	{
		if (ItemPointerGetBlockNumber(place) == last)
			continue;
		last = ItemPointerGetBlockNumber(place);
		log->blocks = bms_add_member(log->blocks, (int) last);
	}
}

/* False if it would be quicker to read every page. */
static bool
find_blocks_by_index(LogReader *log)
{
	Relation index = index_open(log->part->indexes.oids[INDEX_BY_XID], AccessShareLock);
	IndexScanDesc scan = begin_index_scan(log->part->table, index, SnapshotAny, 1);
	int64 budget = (int64) log->nblocks * ENTRIES_IN_PAGE_COST;

	for (int i = 0; i < log->control->nopen; i++)
		add_blocks_of(log, scan, BTEqualStrategyNumber, log->control->open[i], &budget);
	add_blocks_of(log, scan, BTGreaterEqualStrategyNumber, log->control->log_from, &budget);
	index_endscan(scan);
	index_close(index, AccessShareLock);
	return budget >= 0;
}

static void
find_blocks(LogReader *log)
{
	MemoryContext caller;

	if (log->appends == appends)
		return;
	caller = MemoryContextSwitchTo(log->context);
	log->appends = appends;
	if (log->sorted != NULL)
		pfree(log->sorted);
	log->sorted = NULL;
	log->nscans = 0;
	log->nblocks = RelationGetNumberOfBlocks(log->part->table);
	log->reads_all = log->nblocks <= FEW_PAGES || log->control == NULL ||
					 !OidIsValid(log->part->indexes.oids[INDEX_BY_XID]) ||
					 !find_blocks_by_index(log);
	MemoryContextSwitchTo(caller);
}

/* It stops after the page at which *count passes the limit. */
static void
read_pages(LogReader *log, void (*read)(HeapTuple, void *), void *argument, const int64 *count,
		   int64 limit)
{
	int block = -1;

	find_blocks(log);
	log->pages.read = read;
	log->pages.argument = argument;
	log->rows_passed = 0;
	while (count == NULL || *count <= limit)
	{
		block = log->reads_all ? block + 1 : bms_next_member(log->blocks, block);
		if (block < 0 || (BlockNumber) block >= log->nblocks)
			break;
		log->rows_passed += page_scan(&log->pages, block);
	}
}

static Partial
deform(const LogReader *log, HeapTuple tuple)
{
	heap_deform_tuple(tuple, RelationGetDescr(log->part->table), log->row.values, log->row.nulls);
	return part_partial(log->part, log->row, tuple->t_self);
}

static void
pass_on(HeapTuple tuple, void *argument)
{
	const LogReader *log = argument;
	Partial partial = deform(log, tuple);

	if (conditions_hold(log->conditions, partial.row))
		sink_put(log->sink, &partial);
}

static void
scan_pages(LogReader *log, const List *conditions, Sink sink)
{
	log->conditions = conditions;
	log->sink = sink;
	log->pages.ntests = make_byte_tests(log->part, conditions, log->pages.tests);
	read_pages(log, pass_on, log, NULL, 0);
	log->pages.ntests = 0;
}

static void
sort_places(LogReader *log, const List *conditions)
{
	const Rollup *rollup = log->part->rollup;
	PartialSort *sort;
	const Partial *next;

	log->order = key_order(rollup, prefers_time(rollup, conditions));
	sort = partial_sort_create(rollup, log->order);
	scan_pages(log, NIL, (Sink){partial_sort_add, sort});
	log->sorted = MemoryContextAllocHuge(log->context, sizeof(ItemPointerData) * log->rows_passed);
	for (log->nsorted = 0; (next = partial_sort_take(sort)) != NULL;)
		log->sorted[log->nsorted++] = next->place;
	partial_sort_reset(sort);
}

/*
 * Is the row before all that meet the conditions (-1), after them all (1), or perhaps
 * among them?
 */
static int
locate(const LogReader *log, const List *conditions, Columns keys)
{
	ListCell *cell;

	for (int i = 0; i < log->order.nkeys; i++)
	{
		int number = log->order.numbers[i];
		bool is_fixed = false;

		foreach(cell, conditions)
		{
			Condition *condition = lfirst(cell);
			int side = condition->number == number
						   ? condition_locate(condition, keys.values[number], keys.nulls[number])
						   : 0;

			if (side != 0)
				return side;
			is_fixed |= condition->number == number && condition_is_one_value(condition);
		}
		if (!is_fixed)
			break;
	}
	return 0;
}

/* Passes the row on, if there is a sink and it meets the conditions.  Returns as locate(). */
static int
visit(const LogReader *log, int64 number, const List *conditions, const Sink *sink)
{
	HeapTupleData tuple = {.t_self = log->sorted[number]};
	Partial partial;
	Buffer buffer;
	int side;

	if (!heap_fetch(log->part->table, SnapshotAny, &tuple, &buffer, false))
		elog(ERROR, "a visible row has gone from the log");
	partial = deform(log, &tuple);
	side = locate(log, conditions, partial.row);
	if (side == 0 && sink != NULL && conditions_hold(conditions, partial.row))
		sink_put(*sink, &partial);
	ReleaseBuffer(buffer);
	return side;
}

static bool
limits_first_key(const LogReader *log, const List *conditions)
{
	ListCell *cell;

	foreach(cell, conditions)
		if (((Condition *) lfirst(cell))->number == log->order.numbers[0] &&
			((Condition *) lfirst(cell))->kind != CONDITION_IS_NOT_NULL)
			return true;
	return false;
}

void
log_scan(LogReader *log, const List *conditions, Sink sink)
{
	int64 from = 0;

	find_blocks(log);
	if (log->nscans++ == FEW_SCANS && log->rows_passed > FEW_ROWS && conditions != NIL)
		sort_places(log, conditions);
	if (log->sorted == NULL || !limits_first_key(log, conditions))
	{
		scan_pages(log, conditions, sink);
		return;
	}
	for (int64 to = log->nsorted; from < to;)
	{
		int64 middle = from + (to - from) / 2;

		if (visit(log, middle, conditions, NULL) < 0)
			from = middle + 1;
		else
			to = middle;
	}
	while (from < log->nsorted && visit(log, from++, conditions, &sink) == 0)
		CHECK_FOR_INTERRUPTS();
}

static void
count_row(HeapTuple tuple, void *count)
{
	++*(int64 *) count;
}

int64
log_count(LogReader *log, int64 limit)
{
	int64 count = 0;

	read_pages(log, count_row, &count, &count, limit);
	return count;
}

static void
delete_row(HeapTuple tuple, void *table)
{
	table_delete(table, &tuple->t_self);
}

/* All the snapshot's transactions are within half the range of 32 bits from ours. */
static FullTransactionId
widen(TransactionId xid)
{
	FullTransactionId ours = GetTopFullTransactionId();

	return FullTransactionIdFromU64(U64FromFullTransactionId(ours) +
									(int32) (xid - XidFromFullTransactionId(ours)));
}

void
log_empty(LogReader *log, Control *next)
{
	Snapshot snapshot = log->pages.snapshot;

	LockRelation(log->part->table, RowExclusiveLock);
	read_pages(log, delete_row, log->part->table, NULL, 0);

	next->log_from = widen(snapshot->xmax);
	next->open = palloc(sizeof(FullTransactionId) * (snapshot->xcnt + 1));
	for (next->nopen = 0; next->nopen < (int) snapshot->xcnt; next->nopen++)
		next->open[next->nopen] = widen(snapshot->xip[next->nopen]);
	if (FullTransactionIdPrecedes(GetTopFullTransactionId(), next->log_from))
		next->open[next->nopen++] = GetTopFullTransactionId();
}
