/*
 * layout.c
 *	  The SQL that makes the parts and the view.
 */
#include "postgres.h"

#include "utils/builtins.h"

#include "totals/columns.h"
#include "totals/layout.h"
#include "totals/ledger.h"

/* Only a refresh deletes from them, all at once, and readers scan whatever vacuum leaves. */
#define QUEUE_OPTIONS "autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 1000"

/* Room to update a group in its page, without touching the indexes. */
#define STORED_OPTIONS "fillfactor = 85"

/*
 * Scanning no row of the source makes the planner lock its partitions and check
 * the owner's privileges, just as it would for the query.  IS TRUE keeps the
 * test of leaves a hashed filter, so that the reader's keys choose the index.
 */
/* clang-format off */
static const char GROUPS[] =
	"WITH reading AS MATERIALIZED ("
	"  SELECT ticket, %1$s.calc_totals_trusted(%2$s::regclass, ticket) AS leaves"
	"  FROM (SELECT (SELECT ticket FROM %6$s LIMIT 1) OFFSET 0) ledger"
	"  WHERE NOT EXISTS (SELECT FROM %7$s LIMIT 0))"
	" SELECT dirty %8$s %9$s"
	" FROM (SELECT coalesce(bool_or(dirty), false) AS dirty %8$s %10$s"
	"  FROM (SELECT *, false AS dirty FROM %3$s"
	"   UNION ALL SELECT *, false FROM %4$s"
	"   UNION ALL SELECT * %11$s, true FROM %5$s"
	"   UNION ALL SELECT *, false FROM %1$s.calc_totals_scan(%2$s::regclass,"
	"    (SELECT ticket FROM reading), NULL::%4$s, (SELECT leaves FROM reading))) parts"
	"  WHERE (leaf IN (SELECT unnest(leaves) FROM reading)) IS TRUE %12$s) kept,"
	" LATERAL (SELECT CASE WHEN dirty THEN %1$s.calc_totals_regroup(%2$s::regclass,"
	"    (SELECT ticket FROM reading), ROW(NULL %8$s %11$s)::%4$s) END AS fresh OFFSET 0) source"
	" %13$s";
/* clang-format on */

/*
 * A user's calcs may not combine with those that they replaced, say if they are
 * now floats.  So they are gathered, and combined only if the group is clean.
 */
static void
append_state(const Definition *definition, int number, StringInfo inner, StringInfo outer)
{
	const char *column = psprintf("total_%d", number + 1);
	const char *combined = combined_state(definition, number);
	bool is_put_off = definition->states[number].kind == STATE_CALCS;

	appendStringInfo(inner, ", %s AS %s", is_put_off ? psprintf("array_agg(%s)", column) : combined,
					 column);
	appendStringInfo(outer, ", CASE WHEN dirty THEN (fresh).%1$s ELSE %2$s END AS %1$s", column,
					 is_put_off
						 ? psprintf("(SELECT %1$s FROM unnest(kept.%2$s) %2$s)", combined, column)
						 : column);
}

char *
layout_groups(const Store *store, const Definition *definition)
{
	const char *keys = KEY_NAMES(definition);
	StringInfoData inner;
	StringInfoData outer;
	StringInfoData nulls;

	initStringInfo(&inner);
	initStringInfo(&outer);
	initStringInfo(&nulls);
	for (int i = 0; i < definition->nstates; i++)
	{
		append_state(definition, i, &inner, &outer);
		appendStringInfo(&nulls, ", NULL::%s",
						 format_type_with_typemod(definition->states[i].type.oid, -1));
	}
	return psprintf(GROUPS, extension_schema_name(), quote_literal_cstr(store->names[PART_QUERY]),
					store->names[PART_STORED], store->names[PART_LOG], store->names[PART_DIRTY],
					store->names[PART_LEDGER], relation_name(definition->source), keys, outer.data,
					inner.data, nulls.data, *keys ? psprintf("GROUP BY %s", list_alone(keys)) : "",
					*keys ? "WHERE NOT dirty OR (fresh).leaf IS NOT NULL" : "");
}

char *
layout_stored_key(const Definition *definition)
{
	StringInfoData columns;
	ListCell *cell;

	initStringInfo(&columns);
	foreach(cell, keys_in_index_order(definition))
		appendStringInfo(&columns, "%s, ", key_name(definition, lfirst(cell)));
	appendStringInfoString(&columns, "leaf");
	return columns.data;
}

/* A publication FOR ALL TABLES would forbid our deletes if there were no replica identity. */
static void
create_table(const char *name, const char *columns, const char *options)
{
	store_run(psprintf("CREATE TABLE %1$s (%2$s) WITH (%3$s);"
					   "CREATE TRIGGER calc_local BEFORE INSERT OR UPDATE OR DELETE ON %1$s"
					   " FOR EACH ROW EXECUTE FUNCTION %4$s.calc_totals_keep_local();"
					   "ALTER TABLE %1$s ENABLE REPLICA TRIGGER calc_local, REPLICA IDENTITY FULL",
					   name, columns, options, extension_schema_name()));
}

static void
create_tables(const Store *store, const Definition *definition)
{
	const char *stored = store->names[PART_STORED];
	StringInfoData columns;

	initStringInfo(&columns);
	appendStringInfoString(&columns, "leaf oid");
	for (int i = 0; i < definition->nkeys; i++)
		appendStringInfo(&columns, ", key_%d %s", i + 1, type_sql(&definition->keys[i].type));
	create_table(store->names[PART_DIRTY], columns.data, QUEUE_OPTIONS);

	for (int i = 0; i < definition->nstates; i++)
		appendStringInfo(&columns, ", total_%d %s", i + 1, type_sql(&definition->states[i].type));
	create_table(store->names[PART_LOG], columns.data, QUEUE_OPTIONS);
	create_table(stored, columns.data, STORED_OPTIONS);
	create_table(store->names[PART_LEDGER], LEDGER_COLUMNS, STORED_OPTIONS);

	store_run(psprintf("CREATE UNIQUE INDEX ON %s (%s) NULLS NOT DISTINCT", stored,
					   layout_stored_key(definition)));
	if (definition->nkeys > 0)
		store_run(psprintf("CREATE INDEX ON %s (leaf)", stored));
	if (definition->nkeys > 1 && definition->bucket != NULL)
		store_run(
			psprintf("CREATE INDEX ON %s (%s)", stored, key_name(definition, definition->bucket)));
}

void
layout_create(Store *draft, const Definition *definition, const char *query)
{
	StringInfoData outputs;

	store_add_part(draft, "query");
	store_add_part(draft, "stored");
	store_add_part(draft, "log");
	store_add_part(draft, "dirty");
	store_add_part(draft, "ledger");
	store_run(psprintf("CREATE VIEW %s AS %s", draft->names[PART_QUERY], query));
	create_tables(draft, definition);

	initStringInfo(&outputs);
	for (int i = 0; i < definition->noutputs; i++)
		appendStringInfo(&outputs, ", %s AS %s", output_sql(definition, &definition->outputs[i]),
						 quote_identifier(definition->outputs[i].name));
	store_run(psprintf("CREATE VIEW %s AS SELECT %s FROM (%s) groups", draft->names[PART_VIEW],
					   list_alone(outputs.data), layout_groups(draft, definition)));
}
