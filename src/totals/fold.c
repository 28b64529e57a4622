/*
 * fold.c
 *	  Changes to stored totals.
 *
 * They are all plain DELETE and INSERT, so an older snapshot still sees a set
 * of parts that agree.
 */
#include "postgres.h"

#include "totals/columns.h"
#include "totals/fold.h"
#include "totals/layout.h"

/* A btree entry can be a third of a page. */
#define MAX_INDEXED_KEY_BYTES (BLCKSZ / 4)

#define GROUPS_PER_FETCH 100

static char *
on_conflict(const Definition *definition)
{
	StringInfoData settings;

	initStringInfo(&settings);
	for (int i = 0; i < definition->nstates; i++)
		appendStringInfo(&settings, ", total_%d = %s", i + 1,
						 merged_state(&definition->states[i], psprintf("old.total_%d", i + 1),
									  psprintf("excluded.total_%d", i + 1)));
	return psprintf("ON CONFLICT (%s) DO %s%s", layout_stored_key(definition),
					definition->nstates > 0 ? "UPDATE SET " : "NOTHING", list_alone(settings.data));
}

static bool
keys_vary_in_size(const Definition *definition)
{
	for (int i = 0; i < definition->nkeys; i++)
	{
		if (definition->keys[i].type.length < 0)
			return true;
	}
	return false;
}

/*
 * `changes` is a WITH list that ends in one of that name, with one row for each
 * leaf and group.  A group whose keys no index can hold stays in the log.
 */
static int64
add_changes(const Totals *totals, const char *changes, const Parameters *parameters)
{
	const Definition *definition = totals->definition;
	const char *fits = "true";
	const char *too_wide = "";
	bool isnull;

	if (keys_vary_in_size(definition))
	{
		fits = psprintf("pg_column_size(ROW(leaf %s)) <= %d", KEY_NAMES(definition),
						MAX_INDEXED_KEY_BYTES);
		too_wide = psprintf(", too_wide AS (INSERT INTO %s SELECT * FROM changes WHERE NOT %s)",
							totals->store->names[PART_LOG], fits);
	}
	statement_write(psprintf("WITH %s %s,"
							 " stored AS (INSERT INTO %s AS old SELECT * FROM changes WHERE %s %s)"
							 " SELECT count(*) FROM changes",
							 changes, too_wide, totals->store->names[PART_STORED], fits,
							 on_conflict(definition)),
					parameters);
	return DatumGetInt64(store_column(0, 1, INT8OID, &isnull));
}

/* `rows` is a FROM clause whose rows are like the log's. */
static char *
combined_changes(const Definition *definition, const char *leaf, const char *rows)
{
	StringInfoData sql;

	initStringInfo(&sql);
	appendStringInfo(&sql, "changes AS (SELECT %s AS leaf %s", leaf, KEY_NAMES(definition));
	for (int i = 0; i < definition->nstates; i++)
		appendStringInfo(&sql, ", %s", combined_state(definition, i));
	appendStringInfo(&sql, " FROM %s GROUP BY 1 %s)", rows, KEY_NAMES(definition));
	return sql.data;
}

int64
fold_source(const Totals *totals, SourceScan scan, Oid label)
{
	Parameters parameters = {0};

	return add_changes(totals,
					   psprintf("changes AS (%s)", source_totals(totals, scan, label, &parameters)),
					   &parameters);
}

/* The row is one of the dirty groups. */
static void
replace_group(const Totals *totals, HeapTuple row, TupleDesc columns)
{
	const Definition *definition = totals->definition;
	NullableDatum keys[INDEX_MAX_KEYS];
	Parameters parameters = {0};
	bool isnull;
	Oid leaf = DatumGetObjectId(SPI_getbinval(row, columns, 1, &isnull));
	StringInfoData sql;

	/* A connection of its own frees all that one group needs. */
	SPI_connect();
	initStringInfo(&sql);
	appendStringInfo(&sql, "DELETE FROM %s WHERE leaf = '%u'", totals->store->names[PART_STORED],
					 leaf);
	for (int i = 0; i < definition->nkeys; i++)
	{
		const GroupKey *key = &definition->keys[i];

		keys[i].value = SPI_getbinval(row, columns, i + 2, &keys[i].isnull);
		appendStringInfo(&sql, " AND %s",
						 key_match(key, key_name(definition, key), keys[i], &parameters));
	}
	statement_write(sql.data, &parameters);
	fold_source(totals, (SourceScan){leaf, keys}, leaf);
	SPI_finish();
}

static int64
replace_dirty_groups(const Totals *totals, const List *leaves)
{
	Datum array = leaves_to_array(leaves);
	Portal groups = SPI_cursor_open_with_args(
		NULL,
		psprintf("SELECT DISTINCT * FROM %s WHERE leaf = ANY ($1)",
				 totals->store->names[PART_DIRTY]),
		1, (Oid[]){OIDARRAYOID}, &array, NULL, true, CURSOR_OPT_NO_SCROLL);
	int64 count = 0;

	while (SPI_cursor_fetch(groups, true, GROUPS_PER_FETCH), SPI_processed > 0)
	{
		SPITupleTable *rows = SPI_tuptable;

		for (uint64 i = 0; i < rows->numvals; i++, count++)
			replace_group(totals, rows->vals[i], rows->tupdesc);
		SPI_freetuptable(rows);
	}
	SPI_cursor_close(groups);
	return count;
}

int64
fold_changes(const Totals *totals, const List *leaves)
{
	const Definition *definition = totals->definition;
	const char *log = totals->store->names[PART_LOG];
	const char *dirty = totals->store->names[PART_DIRTY];
	bool any_dirty = statement_read(psprintf("SELECT FROM %s LIMIT 1", dirty), NULL) > 0;
	Parameters parameters = {0};
	const char *taken;
	int64 count;

	/* Whole rows are equal when their keys are, NULLs included. */
	if (any_dirty)
		statement_write(psprintf("DELETE FROM %1$s l WHERE EXISTS"
								 " (SELECT FROM %2$s d WHERE d = ROW(l.leaf %3$s)::%2$s)",
								 log, dirty, each_key(definition, ", l.key_%1$d")),
						NULL);

	taken = psprintf("taken WHERE leaf = ANY (%s)",
					 bind_leaves(&parameters, lcons_oid(FROZEN_LEAF, list_copy(leaves))));
	count = add_changes(totals,
						psprintf("taken AS (DELETE FROM %s RETURNING *), %s", log,
								 combined_changes(definition, "leaf", taken)),
						&parameters);
	if (any_dirty)
	{
		count += replace_dirty_groups(totals, leaves);
		statement_write(psprintf("DELETE FROM %s", dirty), NULL);
	}
	return count;
}

int64
fold_into_frozen(const Totals *totals, Datum before)
{
	const Definition *definition = totals->definition;
	Parameters parameters = {0};
	const char *thawed =
		psprintf("leaf <> '%u' AND %s < %s", FROZEN_LEAF, key_name(definition, definition->bucket),
				 bind_value(&parameters, definition->bucket->type.oid, before));

	return add_changes(totals,
					   psprintf("taken AS (DELETE FROM %1$s WHERE %3$s RETURNING *),"
								" logged AS (DELETE FROM %2$s WHERE %3$s RETURNING *), %4$s",
								totals->store->names[PART_STORED], totals->store->names[PART_LOG],
								thawed,
								combined_changes(definition, psprintf("'%u'::oid", FROZEN_LEAF),
												 "(TABLE taken UNION ALL TABLE logged) moved")),
					   &parameters);
}

void
fold_discard_leaves(const Totals *totals, const List *leaves)
{
	Parameters parameters = {0};

	if (leaves != NIL)
		statement_write(psprintf("DELETE FROM %s WHERE leaf = ANY (%s)",
								 totals->store->names[PART_STORED],
								 bind_leaves(&parameters, leaves)),
						&parameters);
}

void
fold_discard_unfrozen(const Totals *totals)
{
	statement_write(psprintf("DELETE FROM %s WHERE leaf <> '%u'", totals->store->names[PART_STORED],
							 FROZEN_LEAF),
					NULL);
}
