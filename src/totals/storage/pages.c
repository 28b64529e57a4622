/*
 * pages.c
 *	  Reading chosen pages of a heap.
 */
#include "postgres.h"

#include "access/heapam.h"
#include "miscadmin.h"
#include "storage/bufmgr.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "compat.h"
#include "totals/storage/pages.h"

/* The row may be dead, so nothing that it points to can be followed. */
static inline bool
may_pass(const ByteTest *test, HeapTupleHeader row)
{
	const char *column = (char *) row + row->t_hoff + test->offset;
	int64 number;

	if ((row->t_infomask & HEAP_HASNULL) && (row->t_bits[0] & test->columns) != test->columns)
		return true;
	if (test->bytes != NULL && test->length > 0)
		return memcmp(column, test->bytes, test->length) == 0;
	if (test->bytes != NULL)
		return !VARATT_IS_1B(column) || VARATT_IS_1B_E(column) ||
			   (*column == *test->bytes && memcmp(column, test->bytes, VARSIZE_1B(column)) == 0);
	number = test->length == sizeof(int64)	 ? *(const int64 *) column
			 : test->length == sizeof(int32) ? *(const int32 *) column
											 : *(const int16 *) column;
	return number >= test->least && number <= test->greatest;
}

static inline void
point_at(HeapTuple tuple, Page page, BlockNumber block, OffsetNumber offset)
{
	ItemId item = PageGetItemId(page, offset);

	tuple->t_data = (HeapTupleHeader) PageGetItem(page, item);
	tuple->t_len = ItemIdGetLength(item);
	ItemPointerSet(&tuple->t_self, block, offset);
}

int
page_scan(const PageScan *scan, BlockNumber block)
{
	Buffer buffer = ReadBuffer(scan->table, block);
	Page page = BufferGetPage(buffer);
	HeapTupleData tuple = {.t_tableOid = RelationGetRelid(scan->table)};
	OffsetNumber visible[MaxHeapTuplesPerPage];
	OffsetNumber last;
	int nvisible = 0;
	int nrows = 0;

	CHECK_FOR_INTERRUPTS();
	heap_page_prune_opt(scan->table, buffer);
	LockBuffer(buffer, BUFFER_LOCK_SHARE);
	TestForOldSnapshot(scan->snapshot, scan->table, page);
	last = PageGetMaxOffsetNumber(page);
	for (OffsetNumber offset = FirstOffsetNumber; offset <= last; offset++)
	{
		ItemId item = PageGetItemId(page, offset);
		bool passes = ItemIdIsNormal(item);

		nrows += passes;
		for (int i = 0; i < scan->ntests && passes; i++)
			passes = may_pass(&scan->tests[i], (HeapTupleHeader) PageGetItem(page, item));
		if (!passes)
			continue;
		point_at(&tuple, page, block, offset);
		passes = HeapTupleSatisfiesVisibility(&tuple, scan->snapshot, buffer);
		if (unlikely(scan->checks_conflicts))
			HeapCheckForSerializableConflictOut(passes, scan->table, &tuple, buffer,
												scan->snapshot);
		if (passes)
			visible[nvisible++] = offset;
	}
	LockBuffer(buffer, BUFFER_LOCK_UNLOCK);

	/* The pin keeps these where they are. */
	for (int i = 0; i < nvisible; i++)
	{
		point_at(&tuple, page, block, visible[i]);
		scan->read(&tuple, scan->argument);
	}
	ReleaseBuffer(buffer);
	return nrows;
}

void
page_scan_all(Relation table, Snapshot snapshot, void (*read)(HeapTuple, void *), void *argument)
{
	PageScan scan = {table, snapshot, .read = read, .argument = argument};
	BlockNumber count;

	/* Unlike the latest snapshot, this can be taken in a parallel query. */
	if (snapshot == NULL)
	{
		InvalidateCatalogSnapshot();
		scan.snapshot = RegisterSnapshot(GetNonHistoricCatalogSnapshot(RelationGetRelid(table)));
	}
	PushActiveSnapshot(scan.snapshot);
	count = RelationGetNumberOfBlocks(table);
	for (BlockNumber block = 0; block < count; block++)
		page_scan(&scan, block);
	PopActiveSnapshot();
	if (snapshot == NULL)
		UnregisterSnapshot(scan.snapshot);
}
