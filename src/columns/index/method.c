/*
 * method.c
 *	  The index access method `calc`.
 *
 * It finds no rows, so the server never scans it: CalcColumns reads its blocks.  What the
 * server tells it of writes serves only to make pages stale, as README explains.
 */
#include "postgres.h"

#include "access/amapi.h"
#include "access/reloptions.h"
#include "access/table.h"
#include "access/xact.h"
#include "catalog/index.h"
#include "catalog/pg_proc.h"
#include "commands/progress.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/cost.h"
#include "utils/lsyscache.h"

#include "columns/index/directory.h"
#include "columns/index/method.h"
#include "columns/index/packer.h"
#include "compat/index_method.h"

#define PHASE_PACKING (PROGRESS_CREATEIDX_SUBPHASE_INITIALIZE + 1)
#define PHASE_CHECKING (PHASE_PACKING + 1)

PG_FUNCTION_INFO_V1(calc_index_handler);

/* The page that this backend last wrote to.  It is kept in the index's rd_amcache. */
typedef struct InsertState
{
	Directory directory;
	BlockNumber page;
	FullTransactionId writer; /* the subtransaction */
	bool stays_stale;		  /* while that lasts */
} InsertState;

static char *
name_phase(int64 phase)
{
	switch (phase)
	{
		case PROGRESS_CREATEIDX_SUBPHASE_INITIALIZE:
			return "initializing";
		case PHASE_PACKING:
			return "packing columns";
		case PHASE_CHECKING:
			return "checking expressions";
		default:
			return NULL;
	}
}

static void
ignore_row(Relation index, ItemPointer tid, Datum *values, bool *nulls, bool is_alive, void *state)
{
}

static IndexBuildResult *
build_index(Relation table, Relation index, IndexInfo *info)
{
	IndexBuildResult *result = palloc(sizeof(IndexBuildResult));
	BufferAccessStrategy strategy = NULL;
	PackingResult packed;

	if (table->rd_tableam != GetHeapamTableAmRoutine())
		ereport(ERROR, (errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
						errmsg("a column index needs a table that is stored as a heap"),
						errdetail("Table \"%s\" has another access method.",
								  RelationGetRelationName(table))));
	if (RelationGetNumberOfBlocks(index) != 0)
		elog(ERROR, "index \"%s\" already contains data", RelationGetRelationName(index));
	if (RelationGetNumberOfBlocks(table) > (BlockNumber) NBuffers / 4)
		strategy = GetAccessStrategy(BAS_BULKWRITE);

	/* A table that is truncated in place keeps its index's descriptor. */
	if (index->rd_amcache != NULL)
		pfree(index->rd_amcache);
	index->rd_amcache = NULL;

	directory_create(index, MAIN_FORKNUM);
	pgstat_progress_update_param(PROGRESS_CREATEIDX_SUBPHASE, PHASE_PACKING);
	packed = pack_index(table, index, info, strategy, true);
	*result = (IndexBuildResult){packed.table_rows, packed.index_rows};
	if (packed.fresh_pages == packed.table_pages)
		return result;

	/* With no count of rows, the server would not count the pages that are now all-visible. */
	result->heap_tuples = -1;
	if (packed.fresh_pages > 0)
		result->heap_tuples = vac_estimate_reltuples(table, packed.table_pages, packed.fresh_pages,
													 packed.table_rows);

	/* An expression that fails on a row must fail now, and not in every VACUUM to come. */
	if (info->ii_Expressions != NIL || info->ii_Predicate != NIL)
	{
		pgstat_progress_update_param(PROGRESS_CREATEIDX_SUBPHASE, PHASE_CHECKING);
		result->heap_tuples =
			table_index_build_scan(table, index, info, true, true, ignore_row, NULL, NULL);
	}
	if (packed.table_pages >= RANGE_PAGES && packed.fresh_pages < packed.table_pages / 2)
		ereport(NOTICE,
				(errmsg("index \"%s\" holds %d%% of table \"%s\"", RelationGetRelationName(index),
						(int) (100.0 * packed.fresh_pages / packed.table_pages),
						RelationGetRelationName(table)),
				 errhint("VACUUM packs the rest.")));
	return result;
}

static void
build_empty_index(Relation index)
{
	directory_create(index, INIT_FORKNUM);
}

/* ON CONFLICT may take such a row back, and VACUUM need not then wait for us. */
static bool
is_speculative(Relation table, ItemPointer tid)
{
	Buffer buffer = ReadBuffer(table, ItemPointerGetBlockNumber(tid));
	Page page = BufferGetPage(buffer);
	bool result;

	LockBuffer(buffer, BUFFER_LOCK_SHARE);
	result = HeapTupleHeaderIsSpeculative(
		(HeapTupleHeader) PageGetItem(page, PageGetItemId(page, ItemPointerGetOffsetNumber(tid))));
	UnlockReleaseBuffer(buffer);
	return result;
}

static InsertState *
insert_state_of(Relation index)
{
	if (unlikely(index->rd_amcache == NULL))
	{
		index->rd_amcache = MemoryContextAlloc(index->rd_indexcxt, sizeof(InsertState));
		*(InsertState *) index->rd_amcache = (InsertState){{index}, InvalidBlockNumber};
	}
	return index->rd_amcache;
}

/* A page cannot be packed while it has a row of ours, so later rows there cost nothing. */
static bool
insert_row(Relation index, Datum *values, bool *nulls, ItemPointer tid, Relation table,
		   IndexUniqueCheck unique_check, bool is_unchanged, IndexInfo *info)
{
	InsertState *state = insert_state_of(index);
	BlockNumber page = ItemPointerGetBlockNumber(tid);
	FullTransactionId writer = GetCurrentFullTransactionIdIfAny();
	bool is_again = state->page == page && FullTransactionIdEquals(state->writer, writer);
	PageSet others;

	/* A concurrent build offers every row again, just after forget_changed_pages(). */
	if ((is_again && state->stays_stale) || info->ii_Concurrent)
		return false;
	memset(&others, 0xFF, sizeof(others));
	page_set_remove(&others, (int) (page % RANGE_PAGES));
	directory_keep_fresh(&state->directory, page / RANGE_PAGES, others);
	state->stays_stale =
		is_again && FullTransactionIdIsValid(writer) && !is_speculative(table, tid);
	state->page = page;
	state->writer = writer;
	return false;
}

/*
 * A page that has a dead row is not all-visible, so there is no need to ask which rows those
 * are.
 */
static IndexBulkDeleteResult *
forget_changed_pages(IndexVacuumInfo *info, IndexBulkDeleteResult *stats,
					 IndexBulkDeleteCallback is_dead, void *state)
{
	Relation table = table_open(info->index->rd_index->indrelid, NoLock);
	uint32 nranges = directory_extent(info->index).nranges;
	Directory directory = {info->index};
	Buffer map = InvalidBuffer;

	for (uint32 range = 0; range < nranges; range++)
	{
		pause_for_vacuum_cost();
		directory_keep_fresh(&directory, range, all_visible_pages(table, range, RANGE_PAGES, &map));
	}
	if (BufferIsValid(map))
		ReleaseBuffer(map);
	table_close(table, NoLock);
	return stats;
}

static bool
is_parallel_unsafe(Oid function, void *unused)
{
	return func_parallel(function) == PROPARALLEL_UNSAFE;
}

static bool
has_parallel_hazard(Node *node, void *unused)
{
	return node != NULL && (check_functions_in_node(node, is_parallel_unsafe, NULL) ||
							expression_tree_walker(node, has_parallel_hazard, NULL));
}

/* A VACUUM that has workers for other indexes is in parallel mode for ours too. */
static bool
may_run_expressions(Relation index, const IndexInfo *info)
{
	if (!IsInParallelMode() ||
		!has_parallel_hazard((Node *) list_make2(info->ii_Expressions, info->ii_Predicate), NULL))
		return true;
	ereport(NOTICE,
			(errmsg("index \"%s\" was not packed, as it calls a function that is parallel unsafe",
					RelationGetRelationName(index)),
			 errhint("VACUUM (PARALLEL 0) packs it, and so does autovacuum.")));
	return false;
}

static IndexBulkDeleteResult *
pack_after_vacuum(IndexVacuumInfo *info, IndexBulkDeleteResult *stats)
{
	IndexInfo *columns;
	Relation table;

	/* A concurrent build that failed may have left an expression that fails. */
	if (info->analyze_only || !info->index->rd_index->indisvalid)
		return stats;
	columns = BuildIndexInfo(info->index);
	if (!may_run_expressions(info->index, columns))
		return stats;
	table = table_open(info->index->rd_index->indrelid, NoLock);
	pack_index(table, info->index, columns, info->strategy, false);
	table_close(table, NoLock);
	if (stats == NULL)
		stats = palloc0(sizeof(IndexBulkDeleteResult));
	stats->num_pages = RelationGetNumberOfBlocks(info->index);
	stats->num_index_tuples = info->num_heap_tuples;
	return stats;
}

/* The planner asks, and then finds that there is no scan to use. */
static void
estimate_cost(PlannerInfo *root, IndexPath *path, double loops, Cost *startup, Cost *total,
			  Selectivity *selectivity, double *correlation, double *pages)
{
	*startup = *total = disable_cost;
	*selectivity = 1;
	*correlation = *pages = 0;
}

static bytea *
read_options(Datum options, bool validate)
{
	if (validate && untransformRelOptions(options) != NIL)
		ereport(ERROR, (errcode(ERRCODE_INVALID_PARAMETER_VALUE),
						errmsg("a column index has no storage parameters")));
	return NULL;
}

/* Values are kept as they are, whatever the class, so a class has nothing to get wrong. */
static bool
validate_class(Oid class)
{
	return true;
}

Datum
calc_index_handler(PG_FUNCTION_ARGS)
{
	IndexAmRoutine *method = makeNode(IndexAmRoutine);

	method->amcanmulticol = true;
	method->amoptionalkey = true;
	method->ampredlocks = true; /* a scan locks the whole table */
	method->amparallelvacuumoptions = VACUUM_OPTION_NO_PARALLEL;
	method->ambuild = build_index;
	method->ambuildempty = build_empty_index;
	method->ambuildphasename = name_phase;
	method->aminsert = insert_row;
	method->ambulkdelete = forget_changed_pages;
	method->amvacuumcleanup = pack_after_vacuum;
	method->amcostestimate = estimate_cost;
	method->amoptions = read_options;
	method->amvalidate = validate_class;
	PG_RETURN_POINTER(method);
}

bool
is_column_index(const IndexOptInfo *index)
{
	return index->amcostestimate == estimate_cost && !index->hypothetical;
}
