/*
 * move_rows.c
 *	  Taking rows out of a default partition, into tables that are about to be attached.
 *
 * To the source's users nothing is deleted or inserted, so none of their triggers, foreign
 * keys or generated columns may act, and neither may closed books.  We therefore work below
 * the executor, and tell only the totals.  They log that the default partition has lost the
 * rows, and find them in a new leaf by reading that.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/table.h"
#include "access/tableam.h"
#include "commands/trigger.h"
#include "miscadmin.h"
#include "utils/acl.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "compat/constraint.h"
#include "expr/expression.h"
#include "totals/capture/batch.h"
#include "totals/capture/capture.h"
#include "totals/core/find.h"
#include "totals/history/move_rows.h"
#include "totals/history/retire_check.h"
#include "totals/storage/table_writer.h"

typedef struct TimeScan
{
	TableScanDesc scan;
	TupleTableSlot *row;
	AttrNumber column;
	Oid type;
} TimeScan;

typedef struct RowMove
{
	Relation from;
	CommandId command;
	List *captures;
	List *writers;		 /* of TableWriter, for each new partition */
	AttrNumber *columns; /* where each of their columns is in `from` */
} RowMove;

NewPartition *
partition_for(const List *partitions, int128 time)
{
	ListCell *cell;

	foreach(cell, partitions)
		if (time >= ((NewPartition *) lfirst(cell))->from &&
			time < ((NewPartition *) lfirst(cell))->to)
			return lfirst(cell);
	return NULL;
}

static TimeScan
begin_scan(Relation table, AttrNumber column)
{
	push_new_snapshot();
	return (TimeScan){table_beginscan(table, GetActiveSnapshot(), 0, NULL),
					  table_slot_create(table, NULL), column,
					  getBaseType(get_atttype(RelationGetRelid(table), column))};
}

static bool
next_time(const TimeScan *scan, int128 *time)
{
	while (table_scan_getnextslot(scan->scan, ForwardScanDirection, scan->row))
	{
		bool isnull;
		Datum value = slot_getattr(scan->row, scan->column, &isnull);

		CHECK_FOR_INTERRUPTS();
		if (isnull)
			continue;
		*time = time_from_datum(scan->type, value);
		return true;
	}
	return false;
}

static void
end_scan(const TimeScan *scan)
{
	ExecDropSingleTupleTableSlot(scan->row);
	table_endscan(scan->scan);
	PopActiveSnapshot();
}

void
read_times(Oid relid, AttrNumber column, void (*read)(int128 time, void *argument), void *argument)
{
	Relation table = table_open(relid, NoLock);
	TimeScan scan = begin_scan(table, column);
	int128 time;

	while (next_time(&scan, &time))
		read(time, argument);
	end_scan(&scan);
	table_close(table, NoLock);
}

/* A new table has it as valid, and the planner would then rule out the rows that break it. */
static bool
has_unproven_constraint(Oid source)
{
	Relation catalog = table_open(ConstraintRelationId, AccessShareLock);
	bool found = false;
	ScanKeyData key;
	SysScanDesc scan;
	HeapTuple row;

	ScanKeyInit(&key, Anum_pg_constraint_conrelid, BTEqualStrategyNumber, F_OIDEQ,
				ObjectIdGetDatum(source));
	scan = systable_beginscan(catalog, ConstraintRelidTypidNameIndexId, true, NULL, 1, &key);
	while ((row = systable_getnext(scan)) != NULL)
		found |= !((Form_pg_constraint) GETSTRUCT(row))->convalidated &&
				 constraint_is_enforced((Form_pg_constraint) GETSTRUCT(row));
	systable_endscan(scan);
	table_close(catalog, AccessShareLock);
	return found;
}

const char *
reason_not_to_move(Oid source, Oid default_partition)
{
	Relation table = table_open(default_partition, NoLock);
	const char *reason = NULL;

	if (table_is_published(source))
		reason = "It is published, and its subscribers would lose or double them.";
	for (int i = 0; table->trigdesc != NULL && i < table->trigdesc->numtriggers; i++)
		if (RI_FKey_trigger_type(table->trigdesc->triggers[i].tgfoid) == RI_TRIGGER_PK &&
			!table->trigdesc->triggers[i].tgisclone)
			reason = "A foreign key references that partition.";
	if (has_unproven_constraint(source))
		reason = "It has a constraint that is NOT VALID, which they may break.";
	if (totals_on(default_partition) != NIL)
		reason = "That partition has totals of its own.";
	if (!has_privs_of_role(GetUserId(), table->rd_rel->relowner))
		reason = "Another role owns that partition.";
	table_close(table, NoLock);
	return reason;
}

static void
begin_move(RowMove *move, const List *partitions)
{
	/* Any look into the catalog may free the relation's own. */
	const TriggerDesc *triggers = CopyTriggerDesc(move->from->trigdesc);
	Relation first = table_open(((NewPartition *) linitial(partitions))->relid, RowExclusiveLock);
	ListCell *cell;

	for (int i = 0; triggers != NULL && i < triggers->numtriggers; i++)
	{
		Capture *capture = capture_begin(move->from, &triggers->triggers[i], CurrentMemoryContext);

		if (capture != NULL)
			move->captures = lappend(move->captures, capture);
	}
	foreach(cell, partitions)
		move->writers =
			lappend(move->writers, table_writer_begin(table_open(
									   ((NewPartition *) lfirst(cell))->relid, RowExclusiveLock)));
	move->columns = palloc(sizeof(AttrNumber) * RelationGetNumberOfAttributes(first));
	for (int i = 0; i < RelationGetNumberOfAttributes(first); i++)
		move->columns[i] =
			column_in(RelationGetRelid(move->from), RelationGetRelid(first), (AttrNumber) (i + 1));
	table_close(first, NoLock);
}

static void
end_move(const RowMove *move)
{
	ListCell *cell;

	foreach(cell, move->writers)
	{
		Relation table = ((TableWriter *) lfirst(cell))->table;

		table_writer_end(lfirst(cell));
		table_close(table, NoLock);
	}
	batches_write(FirstCommandId);
}

static bool
move_row(const RowMove *move, TupleTableSlot *row, TableWriter *writer)
{
	TM_FailureData failure;
	ItemPointerData place;
	ListCell *cell;

	if (table_tuple_delete(move->from, &row->tts_tid, move->command, GetActiveSnapshot(),
						   InvalidSnapshot, false, &failure, false) != TM_Ok)
		return false;
	foreach(cell, move->captures)
		capture_change(lfirst(cell), &(RowChange){row, NULL, move->command});
	for (int i = 0; i < RelationGetNumberOfAttributes(writer->table); i++)
		writer->row.values[i] = slot_getattr(row, move->columns[i], &writer->row.nulls[i]);
	table_writer_insert(writer, move->command, &place);
	return true;
}

static TableWriter *
writer_for(const RowMove *move, const NewPartition *partition)
{
	ListCell *cell;

	foreach(cell, move->writers)
		if (RelationGetRelid(((TableWriter *) lfirst(cell))->table) == partition->relid)
			return lfirst(cell);
	elog(ERROR, "a new partition has no writer");
}

int64
move_rows(Oid default_partition, AttrNumber column, const List *partitions, Progress *progress)
{
	MemoryContext context =
		AllocSetContextCreate(CurrentMemoryContext, "combine_calc move", ALLOCSET_DEFAULT_SIZES);
	MemoryContext per_row =
		AllocSetContextCreate(context, "combine_calc row", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(context);
	RowMove move = {table_open(default_partition, RowExclusiveLock)};
	TimeScan scan = begin_scan(move.from, column);
	int64 count = 0;
	int128 time;

	move.command = begin_neutral_command();
	begin_move(&move, partitions);
	while (next_time(&scan, &time))
	{
		NewPartition *partition = partition_for(partitions, time);

		progress->rows_read++;
		progress_tick(progress);
		if (partition == NULL)
			continue;
		MemoryContextSwitchTo(per_row);
		partition->has_gained_rows = true;
		count += move_row(&move, scan.row, writer_for(&move, partition));
		MemoryContextSwitchTo(context);
		MemoryContextReset(per_row);
	}
	end_move(&move);
	end_scan(&scan);
	table_close(move.from, NoLock);
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(context);
	return count;
}
