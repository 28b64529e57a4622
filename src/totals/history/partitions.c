/*
 * partitions.c
 *	  Making the partitions that a standing rule asks for.
 *
 * Each is made as a table of its own, and given its rows from the default partition while
 * writers carry on.  With them shut out, we move the rows that have come since, and attach it.
 * Partitions that are there already may have any bounds: we only fill the gaps.
 */
#include "postgres.h"

#include "access/table.h"
#include "access/xact.h"
#include "catalog/indexing.h"
#include "catalog/partition.h"
#include "catalog/pg_constraint.h"
#include "catalog/pg_inherits.h"
#include "commands/defrem.h"
#include "commands/tablespace.h"
#include "miscadmin.h"
#include "storage/bufmgr.h"
#include "utils/builtins.h"
#include "utils/inval.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"
#include "utils/syscache.h"

#include "expr/expression.h"
#include "store/catalog.h"
#include "store/protect.h"
#include "store/run.h"
#include "totals/core/find.h"
#include "totals/guard/time_column.h"
#include "totals/guard/truncate_trigger.h"
#include "totals/history/move_rows.h"
#include "totals/history/partitions.h"
#include "totals/history/retire_view.h"
#include "totals/refresh/refresh.h"
#include "totals/storage/history.h"
#include "totals/storage/locks.h"

#define PARTITIONS_AHEAD 3

/* While it is being attached, this spares the server a scan of a table. */
#define BOUNDS_CONSTRAINT "calc_keep_bounds"

/* A smaller default partition is scanned sooner than it is given that. */
#define MAX_SCANNED_PAGES 64

typedef struct Partitioning
{
	Chore chore;
	const KeepRule *rule;
	TimestampTz since;
	int limit;

	/* As last surveyed. */
	List *partitions; /* of NewPartition */
	bool is_partial;
	Oid default_partition;
	const char *reason_to_stay; /* of its rows, or NULL */
	bool has_rows_to_move;
	int64 rows_moved;
} Partitioning;

typedef struct PartitionSurvey
{
	Partitioning *partitioning;
	Relation table;
	Grid grid;
	TimeRange wanted;
} PartitionSurvey;

/* Returns the end of the partition that has this time, or would have. */
static int128
want_partition(PartitionSurvey *survey, int128 time)
{
	Partitioning *partitioning = survey->partitioning;
	NewPartition *partition;
	TimeRange gap;
	TimeRange step;

	if (range_around(survey->table, time, &gap))
		return gap.to;
	step = (TimeRange){grid_floor(&survey->grid, time), grid_next(&survey->grid, time)};
	if (list_length(partitioning->partitions) == partitioning->limit)
	{
		partitioning->is_partial = true;
		return step.to;
	}
	partition = palloc(sizeof(NewPartition));
	*partition = (NewPartition){grid_timestamp(Max(Max(gap.from, step.from), survey->wanted.from)),
								grid_timestamp(Min(gap.to, step.to))};
	partitioning->partitions = lappend(partitioning->partitions, partition);
	return partition->to;
}

static void
note_stray_row(int128 time, void *argument)
{
	PartitionSurvey *survey = argument;
	Partitioning *partitioning = survey->partitioning;
	NewPartition *partition;

	if (time < survey->wanted.from || time >= survey->wanted.to)
		return;
	partition = partition_for(partitioning->partitions, time);
	if (partition == NULL && !partitioning->is_partial && partitioning->reason_to_stay == NULL)
	{
		want_partition(survey, time);
		partition = partition_for(partitioning->partitions, time);
	}
	if (partition != NULL)
		partition->has_rows = true;
	partitioning->has_rows_to_move = true;
}

static AttrNumber
default_column(const Partitioning *partitioning)
{
	return column_in(partitioning->default_partition, partitioning->rule->relid,
					 partitioning->rule->column);
}

static void
survey_default(PartitionSurvey *survey)
{
	Partitioning *partitioning = survey->partitioning;
	Oid relid = partitioning->default_partition;
	ListCell *cell;

	if (get_rel_relkind(relid) != RELKIND_RELATION)
		ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
				errmsg("the default partition \"%s\" is not a plain table", get_rel_name(relid)),
				errhint("Detach it, or leave out partition_width."));
	partitioning->reason_to_stay = reason_not_to_move(partitioning->rule->relid, relid);
	read_times(relid, default_column(partitioning), note_stray_row, survey);
	foreach(cell, partitioning->partitions)
		if (partitioning->reason_to_stay != NULL && ((NewPartition *) lfirst(cell))->has_rows)
			partitioning->partitions = foreach_delete_current(partitioning->partitions, cell);
}

/* Rows beyond those ahead wait, so that a wrong date makes no partition. */
static void
survey_partitions(void *argument)
{
	Partitioning *partitioning = argument;
	const KeepRule *rule = partitioning->rule;
	PartitionSurvey survey = {partitioning, table_open(rule->relid, AccessShareLock)};
	int128 now = column_time(rule->relid, rule->column, GetCurrentTimestamp());

	find_all_inheritors(rule->relid, AccessShareLock, NULL);
	check_owns_source(rule->relid);
	survey.grid = partition_grid(survey.table, rule);
	survey.wanted = (TimeRange){column_time(rule->relid, rule->column, partitioning->since), now};

	/* A partition for the very first days would begin out of range. */
	survey.wanted.from = Max(survey.wanted.from, grid_next(&survey.grid, MIN_TIMESTAMP / 2));
	for (int i = 0; i <= PARTITIONS_AHEAD; i++)
		survey.wanted.to = grid_next(&survey.grid, survey.wanted.to);

	partitioning->partitions = NIL;
	partitioning->is_partial = partitioning->has_rows_to_move = false;
	partitioning->reason_to_stay = NULL;
	partitioning->default_partition = get_default_partition_oid(rule->relid);
	while (now < survey.wanted.to)
		now = want_partition(&survey, now);
	if (OidIsValid(partitioning->default_partition))
		survey_default(&survey);
	table_close(survey.table, NoLock);
}

static const char *
quote_time(const KeepRule *rule, Timestamp time)
{
	Oid type = getBaseType(get_atttype(rule->relid, rule->column));
	Oid output;
	bool is_varlena;

	getTypeOutputInfo(type, &output, &is_varlena);
	return quote_literal_cstr(OidOutputFunctionCall(output, time_to_datum(type, time)));
}

/* As the server would write its constraint. */
static const char *
bounds_of(const KeepRule *rule, const NewPartition *partition)
{
	const char *column = quote_identifier(get_attname(rule->relid, rule->column, false));

	return psprintf("(%s IS NOT NULL AND %s >= %s AND %s < %s)", column, column,
					quote_time(rule, partition->from), column, quote_time(rule, partition->to));
}

static const char *
label_of(const KeepRule *rule, const NewPartition *partition)
{
	bool has_zone = getBaseType(get_atttype(rule->relid, rule->column)) == TIMESTAMPTZOID;
	struct pg_tm start;
	fsec_t fraction;
	int offset;

	timestamp2tm(partition->from, has_zone ? &offset : NULL, &start, &fraction, NULL, NULL);
	if (rule->width->time % USECS_PER_DAY == 0)
		return psprintf("%04d%02d%02d", abs(start.tm_year), start.tm_mon, start.tm_mday);
	return psprintf("%04d%02d%02d_%02d%02d%02d", abs(start.tm_year), start.tm_mon, start.tm_mday,
					start.tm_hour, start.tm_min, start.tm_sec);
}

/* Its rows are for those who may read the source, under that one's policies. */
static Oid
create_table(Oid source, const char *label, const char *constraint)
{
	Oid schema = get_rel_namespace(source);
	const char *name = ChooseRelationName(get_rel_name(source), NULL, label, schema, false);
	const char *tablespace = get_tablespace_name(get_rel_tablespace(source));
	Oid relid;

	store_run(
		"CREATE TABLE %s (LIKE %s INCLUDING ALL EXCLUDING IDENTITY EXCLUDING COMMENTS EXCLUDING STATISTICS%s) %s%s",
		quote_qualified_identifier(get_namespace_name(schema), name), relation_name(source),
		constraint != NULL ? psprintf(", CONSTRAINT " BOUNDS_CONSTRAINT " CHECK %s", constraint)
						   : "",
		tablespace != NULL ? "TABLESPACE " : "",
		tablespace != NULL ? quote_identifier(tablespace) : "");
	relid = get_relname_relid(name, schema);
	revoke_default_grants(relid, GetUserId());
	return relid;
}

static bool
moves_rows(const Partitioning *partitioning)
{
	return OidIsValid(partitioning->default_partition) && partitioning->reason_to_stay == NULL &&
		   partitioning->partitions != NIL;
}

/* Returns the tables that have gained any. */
static List *
move_stray_rows(Partitioning *partitioning)
{
	List *changed = NIL;
	ListCell *cell;

	partitioning->rows_moved += move_rows(partitioning->default_partition,
										  default_column(partitioning), partitioning->partitions,
										  progress_begin(get_rel_name(partitioning->rule->relid)));
	foreach(cell, partitioning->partitions)
	{
		NewPartition *partition = lfirst(cell);

		if (partition->has_gained_rows)
			changed = lappend_oid(changed, partition->relid);
		partition->has_gained_rows = false;
	}
	return changed;
}

static bool
prepare_partitions(Chore *chore, bool is_alone)
{
	Partitioning *partitioning = (Partitioning *) chore;
	const KeepRule *rule = partitioning->rule;
	List *filled = NIL;
	ListCell *cell;

	store_pin_output_styles();
	survey_partitions(partitioning);
	foreach(cell, totals_of_rows_in(rule->relid))
		check_not_writing(totals_keeping_history(lfirst_oid(cell)), "add partitions for");
	foreach(cell, partitioning->partitions)
	{
		NewPartition *partition = lfirst(cell);

		partition->relid = create_table(rule->relid, label_of(rule, partition),
										partition->has_rows ? bounds_of(rule, partition) : NULL);
	}
	partitioning->rows_moved = 0;
	if (moves_rows(partitioning) && partitioning->has_rows_to_move)
		filled = move_stray_rows(partitioning);

	/* Readers would otherwise have all those rows to go through, in the log and in the tables. */
	foreach(cell, partitioning->rows_moved > 0 && !is_alone ? totals_on(rule->relid) : NIL)
		refresh_before_attaching(totals_find(lfirst_oid(cell)), filled);
	return true;
}

/*
 * The server would scan the default partition for each new one.  We have just emptied it of
 * their rows, with all others shut out, so we can vouch for a constraint that says so.
 */
static bool
vouch_for_default(const Partitioning *partitioning)
{
	Oid relid = partitioning->default_partition;
	Relation table = table_open(relid, NoLock);
	BlockNumber pages = RelationGetNumberOfBlocks(table);
	StringInfoData condition;
	HeapTuple row;
	ListCell *cell;

	table_close(table, NoLock);
	if (pages <= MAX_SCANNED_PAGES)
		return false;
	initStringInfo(&condition);
	foreach(cell, partitioning->partitions)
		appendStringInfo(&condition, "%sNOT %s", condition.len > 0 ? " AND " : "",
						 bounds_of(partitioning->rule, lfirst(cell)));
	store_run("ALTER TABLE %s ADD CONSTRAINT " BOUNDS_CONSTRAINT " CHECK (%s) NOT VALID",
			  relation_name(relid), condition.data);

	table = table_open(ConstraintRelationId, RowExclusiveLock);
	row = SearchSysCacheCopy1(
		CONSTROID, ObjectIdGetDatum(get_relation_constraint_oid(relid, BOUNDS_CONSTRAINT, false)));
	((Form_pg_constraint) GETSTRUCT(row))->convalidated = true;
	CatalogTupleUpdate(table, &row->t_self, row);
	table_close(table, RowExclusiveLock);
	CacheInvalidateRelcacheByRelid(relid);
	CommandCounterIncrement();
	return true;
}

static void
drop_bounds(Oid relid)
{
	store_run("ALTER TABLE %s DROP CONSTRAINT " BOUNDS_CONSTRAINT, relation_name(relid));
}

/* The server passes it to no partition, and a published one that lacks it refuses every DELETE. */
static void
copy_replica_identity(Oid source, Oid relid)
{
	Relation table = table_open(source, NoLock);
	Relation partition = table_open(relid, NoLock);
	const char *identity = NULL;

	if (table->rd_rel->relreplident == REPLICA_IDENTITY_FULL)
		identity = "FULL";
	else if (table->rd_rel->relreplident == REPLICA_IDENTITY_INDEX &&
			 OidIsValid(RelationGetReplicaIndex(table)))
		identity = psprintf("USING INDEX %s", quote_identifier(get_rel_name(index_get_partition(
												  partition, RelationGetReplicaIndex(table)))));
	table_close(partition, NoLock);
	table_close(table, NoLock);
	if (identity != NULL)
		store_run("ALTER TABLE %s REPLICA IDENTITY %s", relation_name(relid), identity);
}

static void
attach(Oid source, Oid relid, const char *bounds)
{
	store_run("ALTER TABLE %s ATTACH PARTITION %s %s", relation_name(source), relation_name(relid),
			  bounds);
	copy_replica_identity(source, relid);
	put_truncate_triggers(relid);
}

static bool
finish_partitions(Chore *chore, bool is_alone)
{
	Partitioning *partitioning = (Partitioning *) chore;
	const KeepRule *rule = partitioning->rule;
	bool has_vouched = false;
	List *changed = NIL;
	ListCell *cell;

	store_pin_output_styles();
	if (moves_rows(partitioning))
	{
		changed = move_stray_rows(partitioning);
		has_vouched = vouch_for_default(partitioning);
	}
	foreach(cell, partitioning->partitions)
	{
		const NewPartition *partition = lfirst(cell);

		attach(rule->relid, partition->relid,
			   psprintf("FOR VALUES FROM (%s) TO (%s)", quote_time(rule, partition->from),
						quote_time(rule, partition->to)));
		if (partition->has_rows)
			drop_bounds(partition->relid);
	}
	if (has_vouched)
		drop_bounds(partitioning->default_partition);
	if (!OidIsValid(partitioning->default_partition))
		attach(rule->relid, create_table(rule->relid, "default", NULL), "DEFAULT");

	push_new_snapshot();
	foreach(cell, partitioning->rows_moved > 0 ? totals_on(rule->relid) : NIL)
	{
		refresh_after_attaching(totals_find(lfirst_oid(cell)), changed);

		/* An older snapshot has those rows in a partition that its conditions may now rule out. */
		raise_epoch(totals_find(lfirst_oid(cell)), NIL);
	}
	PopActiveSnapshot();
	return true;
}

Chore *
partitioning_if_due(const KeepRule *rule, TimestampTz since, int limit, bool *is_partial)
{
	Partitioning *partitioning = palloc(sizeof(Partitioning));

	*partitioning =
		(Partitioning){{rule->relid, AccessExclusiveLock, prepare_partitions, finish_partitions},
					   rule,
					   since,
					   limit};
	look_briefly(survey_partitions, partitioning);
	*is_partial = partitioning->is_partial;
	if (partitioning->reason_to_stay != NULL && partitioning->has_rows_to_move)
		ereport(WARNING,
				errmsg("rows of \"%s\" stay in its default partition", get_rel_name(rule->relid)),
				errdetail("%s", partitioning->reason_to_stay));
	if (partitioning->partitions == NIL && OidIsValid(partitioning->default_partition))
		return NULL;
	return &partitioning->chore;
}
