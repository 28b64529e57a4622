/*
 * part.c
 *	  Opening a part, and reading and writing its rows.
 */
#include "postgres.h"

#include "access/detoast.h"
#include "access/heaptoast.h"
#include "access/relation.h"
#include "access/tableam.h"
#include "access/xact.h"
#include "catalog/pg_statistic.h"
#include "commands/vacuum.h"
#include "common/hashfn.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "parser/parse_node.h"
#include "storage/bufmgr.h"
#include "utils/datum.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"
#include "utils/syscache.h"

#include "compat.h"
#include "store/catalog.h"
#include "store/run.h"
#include "totals/storage/part.h"

/* A btree takes about 2,700 bytes. */
#define MAX_INDEXED_BYTES 2000

/* These need no statistics. */
#define FEW_ROWS 50

/* ANALYZE keeps whole rows, this many for each unit of its target. */
#define SAMPLE_ROWS_OF_UNIT 300
#define MAX_SAMPLE_BYTES (6.0 * 1024 * 1024)

RowPlace *
copy_place(const Partial *row)
{
	RowPlace *place = palloc(sizeof(RowPlace));

	Assert(ItemPointerIsValid(&row->place));
	*place = (RowPlace){row->place, row->place_in_block};
	return place;
}

Part *
part_try_open(Totals *totals, TotalsPart which, LOCKMODE lock)
{
	Part *part = palloc(sizeof(Part));

	Assert(lock == AccessShareLock || lock == RowExclusiveLock);
	Assert(which != PART_LOG || totals->lower == NULL);
	*part = (Part){totals,
				   totals->rollup,
				   try_relation_open(totals->store->relids[which], lock),
				   lock,
				   part_columns(totals->rollup, which),
				   .context = CurrentMemoryContext};
	if (part->table == NULL)
		return NULL;

	/* Any change to the table makes the Store stale, by the time that we have the lock. */
	if (likely(totals->indexes[which] != NULL && !totals->store->stale))
		part->indexes = *totals->indexes[which];
	else if (part_has_its_columns(part->rollup, which, part->table))
	{
		part->indexes = part_find_indexes(totals, which, part->table);
		if (totals->indexes[which] == NULL)
			totals->indexes[which] = MemoryContextAlloc(totals->context, sizeof(PartIndexes));
		*totals->indexes[which] = part->indexes;
	}
	else
	{
		relation_close(part->table, lock);
		return NULL;
	}
	return part;
}

Part *
part_open(Totals *totals, TotalsPart which, LOCKMODE lock)
{
	Part *part = part_try_open(totals, which, lock);

	if (part == NULL)
		store_damaged(totals->store);
	return part;
}

void
part_close(Part *part)
{
	if (part->writer != NULL)
		table_writer_end(part->writer);
	relation_close(part->table, part->lock == AccessShareLock ? AccessShareLock : NoLock);
	pfree(part);
}

/* Adds up the values that it lists, each times its share.  *rest is the share of all others. */
static double
sum_of_statistics(HeapTuple statistics, int kind, double *rest)
{
	bool has_shares = kind == STATISTIC_KIND_MCV;
	double sum = 0;
	double listed = 0;
	AttStatsSlot slot;

	if (!get_attstatsslot(&slot, statistics, kind, InvalidOid,
						  ATTSTATSSLOT_VALUES | (has_shares ? ATTSTATSSLOT_NUMBERS : 0)))
		return 0;
	for (int i = 0; i < slot.nvalues && slot.valuetype == INT4OID; i++)
	{
		double share = has_shares ? slot.numbers[i] : *rest / slot.nvalues;

		sum += share * DatumGetInt32(slot.values[i]);
		listed += share;
	}
	*rest -= listed;
	free_attstatsslot(&slot);
	return sum;
}

double
rows_per_tuple(const Totals *totals, TotalsPart which)
{
	int column = part_columns(totals->rollup, which).block_rows;
	HeapTuple statistics;
	double rest;
	double mean;

	if (column == NO_COLUMN)
		return 1;
	statistics = SearchSysCache3(STATRELATTINH, ObjectIdGetDatum(totals->store->relids[which]),
								 Int16GetDatum((int16) (column + 1)), BoolGetDatum(false));
	if (!HeapTupleIsValid(statistics))
		return 1;
	mean = ((Form_pg_statistic) GETSTRUCT(statistics))->stanullfrac;
	rest = 1 - mean;
	mean += sum_of_statistics(statistics, STATISTIC_KIND_MCV, &rest);
	mean += sum_of_statistics(statistics, STATISTIC_KIND_HISTOGRAM, &rest);
	ReleaseSysCache(statistics);
	return Max(mean + rest * BUCKETS_IN_PERIOD / 2, 1);
}

double
stored_rows_estimate(const Totals *totals, TotalsPart which)
{
	HeapTuple row = SearchSysCache1(RELOID, ObjectIdGetDatum(totals->store->relids[which]));
	double count;

	if (!HeapTupleIsValid(row))
		return 0;
	count = ((Form_pg_class) GETSTRUCT(row))->reltuples;
	ReleaseSysCache(row);
	return Max(count, 0) * rows_per_tuple(totals, which);
}

const BlockShape *
part_block_shape(const Part *part)
{
	Totals *totals = part->totals;

	if (unlikely(totals->block_shape == NULL))
	{
		MemoryContext caller = MemoryContextSwitchTo(totals->context);

		totals->block_shape = block_shape_create(
			part->rollup, psprintf("the history of \"%s\"", totals_name(totals)));
		MemoryContextSwitchTo(caller);
	}
	return totals->block_shape;
}

IndexScanDesc
part_start_index_scan(const Part *part, PartIndex index, Snapshot snapshot, IndexScanDesc *held,
					  ScanKey keys, int nkeys)
{
	MemoryContext caller = MemoryContextSwitchTo(part->context);

	if (*held != NULL && (*held)->numberOfKeys != nkeys)
	{
		part_end_index_scan(*held);
		*held = NULL;
	}
	if (*held == NULL)
		*held = begin_index_scan(
			part->table, index_open(part->indexes.oids[index], AccessShareLock), snapshot, nkeys);
	index_rescan(*held, keys, nkeys, NULL, 0);
	MemoryContextSwitchTo(caller);
	return *held;
}

void
part_end_index_scan(IndexScanDesc scan)
{
	Relation index;

	if (scan == NULL)
		return;
	index = scan->indexRelation;
	index_endscan(scan);
	index_close(index, AccessShareLock);
}

Partial
part_partial(const Part *part, Columns row, ItemPointerData place)
{
	PartColumns columns = part->columns;
	Partial partial = {NO_LEAF, columns_from(row, columns.first), NULL, place};

	if (columns.leaf != NO_COLUMN && !row.nulls[columns.leaf])
		partial.leaf = DatumGetObjectId(row.values[columns.leaf]);
	if (columns.unknown != NO_COLUMN && !row.nulls[columns.unknown])
		partial.unknown = DatumGetVarBitP(row.values[columns.unknown]);
	return partial;
}

NullableDatum
part_hash(const Part *part, Columns keys)
{
	const Rollup *rollup = part->rollup;
	Size size = 0;
	uint32 hash = 0;

	for (int i = 0; i < rollup->nkeys && part->columns.hash != NO_COLUMN; i++)
		if (!keys.nulls[i])
			size += MAXALIGN(rollup->types[i].length < 0 ? toast_raw_datum_size(keys.values[i])
														 : (Size) rollup->types[i].length);
	if (likely(size <= MAX_INDEXED_BYTES))
		return (NullableDatum){.isnull = true};

	for (int i = 0; i < rollup->nkeys; i++)
		if (!keys.nulls[i] && !rollup->types[i].by_value)
			hash = hash_combine(hash,
								datum_image_hash(keys.values[i], false, rollup->types[i].length));
	return (NullableDatum){Int32GetDatum((int32) hash)};
}

void
part_fill_row(const Part *part, const Partial *partial, Columns row)
{
	PartColumns columns = part->columns;

	memset(row.nulls, true, columns.count);
	copy_columns(columns_from(row, columns.first), partial->row, part->rollup->ncolumns);
	if (columns.leaf != NO_COLUMN)
		set_column(row, columns.leaf, ObjectIdGetDatum(partial->leaf));
	if (columns.unknown != NO_COLUMN && partial->unknown != NULL)
		set_column(row, columns.unknown, PointerGetDatum(partial->unknown));
	if (columns.hash != NO_COLUMN)
	{
		NullableDatum hash = part_hash(part, partial->row);

		row.values[columns.hash] = hash.value;
		row.nulls[columns.hash] = hash.isnull;
	}
}

TableWriter *
part_writer(Part *part)
{
	if (unlikely(part->writer == NULL))
	{
		MemoryContext caller = MemoryContextSwitchTo(part->context);

		Assert(part->lock == RowExclusiveLock);
		part->writer = table_writer_begin(part->table);
		MemoryContextSwitchTo(caller);
	}
	return part->writer;
}

void
part_delete_row(const Partial *row, void *part)
{
	Assert(((Part *) part)->lock == RowExclusiveLock && row->place_in_block == 0);
	table_delete(((Part *) part)->table, &row->place);
}

void
part_replace(Part *part, const List *places, const Partial *partial)
{
	ItemPointerData place;

	Assert(GetUserId() == part->table->rd_rel->relowner && InSecurityRestrictedOperation());
	if (partial != NULL)
	{
		TableWriter *writer = part_writer(part);

		part_fill_row(part, partial, writer->row);
		if (places == NIL)
			table_writer_insert(writer, GetCurrentCommandId(true), &place);
		else
		{
			place = ((const RowPlace *) linitial(places))->tuple;
			table_writer_update(writer, &place);
		}
	}
	for (int i = partial != NULL; i < list_length(places); i++)
		table_delete(part->table, &((const RowPlace *) list_nth(places, i))->tuple);
}

/* Lower than usual if the table's rows are wide.  It has at least about `tuples` of them. */
static int
affordable_statistics_target(Oid relid, double tuples)
{
	Relation table = relation_open(relid, AccessShareLock);
	double bytes = (double) RelationGetNumberOfBlocks(table) * BLCKSZ;
	double width = Min(bytes / tuples, (double) TOAST_TUPLE_THRESHOLD);

	relation_close(table, NoLock);
	if (bytes <= MAX_SAMPLE_BYTES)
		return default_statistics_target;
	return (int) Min(MAX_SAMPLE_BYTES / width / SAMPLE_ROWS_OF_UNIT, default_statistics_target);
}

void
part_analyze_if_grown(const Totals *totals, TotalsPart which, int64 rows_written)
{
	Oid relid = totals->store->relids[which];
	VacuumStmt *statement = makeNode(VacuumStmt);
	PartColumns shape = part_columns(totals->rollup, which);
	double tuples = (double) rows_written / (shape.block_rows != NO_COLUMN ? BUCKETS_IN_PERIOD : 1);
	List *columns = NIL;
	StoreScope scope;

	Assert(GetUserId() == relation_owner(relid) && ActiveSnapshotSet());
	if (rows_written <= FEW_ROWS + stored_rows_estimate(totals, which))
		return;
	for (int i = 0; i <= totals->rollup->nkeys; i++)
		columns = lappend(
			columns, makeString(get_attname(relid, (AttrNumber) (shape.first + i + 1), false)));
	if (shape.block_rows != NO_COLUMN)
		columns = lappend(
			columns, makeString(get_attname(relid, (AttrNumber) (shape.block_rows + 1), false)));
	statement->rels = list_make1(makeVacuumRelation(NULL, relid, columns));
	statement->options = list_make1(makeDefElem("skip_locked", NULL, -1));
	CommandCounterIncrement();
	scope = store_stay();
	store_pin_setting("default_statistics_target",
					  psprintf("%d", affordable_statistics_target(relid, tuples)));
	ExecVacuum(make_parsestate(NULL), statement, false);
	store_become_caller(scope);
}
