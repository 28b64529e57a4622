/*
 * inspect.c
 *	  calc_totals_verify and calc_totals_status.  Neither waits for a writer or a refresh.
 */
#include "postgres.h"

#include "funcapi.h"
#include "utils/builtins.h"
#include "utils/snapmgr.h"

#include "totals/columns.h"
#include "totals/layout.h"
#include "totals/leaves.h"
#include "totals/source.h"

PG_FUNCTION_INFO_V1(calc_totals_verify);
PG_FUNCTION_INFO_V1(calc_totals_status_rows);

/* Rows that are on both sides cancel out.  The view may hide keys, so this reads beneath it. */
/* clang-format off */
static const char DIFFERENCES[] =
	"SELECT %1$s, jsonb_agg(%2$s) FILTER (WHERE side > 0) -> 0,"
	"  jsonb_agg(%2$s) FILTER (WHERE side < 0) -> 0"
	" FROM (SELECT sum(side) AS side %3$s %4$s"
	"  FROM (SELECT 1 AS side %3$s %5$s FROM (%6$s) kept WHERE %7$s"
	"   UNION ALL SELECT -1 %3$s %5$s FROM (SELECT) one %8$s JOIN (%9$s) fresh ON true) sides"
	"  GROUP BY () %3$s %4$s HAVING sum(side) <> 0) differences"
	" GROUP BY () %3$s HAVING count(*) > 0 ORDER BY 1";

static const char STATUS[] =
	"SELECT (SELECT count(*) FROM {3}) + (SELECT count(*) FROM {4}), max(refreshed_at),"
	" max(frozen_before) FROM {5}";
/* clang-format on */

static char *
json_object_of(const char *columns)
{
	return psprintf("(SELECT to_jsonb(fields.*) FROM (SELECT %s) fields)", list_alone(columns));
}

static char *
differences(const Totals *totals, Parameters *parameters)
{
	const Definition *definition = totals->definition;
	Ledger ledger = ledger_read(totals, GetActiveSnapshot());
	const char *unfrozen = "true";
	const char *keys = "";
	const char *names = "";
	const char *values = "";
	const char *fields = "";

	for (int i = 0; i < definition->nkeys; i++)
		keys =
			psprintf("%s, key_%d AS %s", keys, i + 1, quote_identifier(definition->keys[i].name));
	for (int i = 0; i < definition->noutputs; i++)
	{
		const Output *output = &definition->outputs[i];

		if (output->kind == OUTPUT_KEY)
			continue;
		names = psprintf("%s, value_%d", names, i);
		values = psprintf("%s, %s AS value_%d", values, output_sql(definition, output), i);
		fields = psprintf("%s, value_%d AS %s", fields, i, quote_identifier(output->name));
	}
	if (ledger.is_frozen)
		unfrozen =
			psprintf("(%s < %s) IS NOT TRUE", key_name(definition, definition->bucket),
					 bind_value(parameters, definition->bucket->type.oid, ledger.frozen_before));

	return psprintf(DIFFERENCES, json_object_of(keys), json_object_of(fields),
					KEY_NAMES(definition), names, values, layout_groups(totals->store, definition),
					unfrozen, definition->nkeys == 0 ? "LEFT" : "INNER",
					source_totals(totals, (SourceScan){.from = ledger_unfrozen(&ledger)},
								  FROZEN_LEAF, parameters));
}

Datum
calc_totals_verify(PG_FUNCTION_ARGS)
{
	Store *store = store_open(PG_GETARG_OID(0), TOTALS_KIND, STORE_OWNERSHIP);
	StoreScope scope = totals_enter(store);
	Parameters parameters = {0};

	InitMaterializedSRF(fcinfo, 0);
	statement_return(differences(totals_of(store), &parameters), &parameters,
					 (ReturnSetInfo *) fcinfo->resultinfo);
	store_leave(scope);
	return (Datum) 0;
}

static void
return_status(const Totals *totals, const ReturnSetInfo *result)
{
	Ledger ledger = ledger_read(totals, GetActiveSnapshot());
	List *leaves = leaves_of(totals->definition->source);
	Datum values[6] = {ObjectIdGetDatum(totals->store->relids[PART_VIEW]),
					   ObjectIdGetDatum(totals->definition->source),
					   [5] = Int32GetDatum(list_length(leaves) -
										   list_length(leaves_trusted(totals, leaves, &ledger)))};
	bool nulls[6] = {0};

	SPI_execute_plan(store_plan(totals->store, STATUS, 0, NULL), NULL, NULL, true, 0);
	values[2] = store_column(0, 1, INT8OID, &nulls[2]);
	values[3] = store_column(0, 2, TIMESTAMPTZOID, &nulls[3]);
	values[4] = store_column(0, 3, TIMESTAMPTZOID, &nulls[4]);
	tuplestore_putvalues(result->setResult, result->setDesc, values, nulls);
}

Datum
calc_totals_status_rows(PG_FUNCTION_ARGS)
{
	StoreWalk walk = store_walk(TOTALS_KIND, ACL_SELECT);
	Store *store;

	InitMaterializedSRF(fcinfo, 0);
	while ((store = store_open_next(&walk)) != NULL)
	{
		StoreScope scope = store_enter(store);

		return_status(totals_of(store), (ReturnSetInfo *) fcinfo->resultinfo);
		store_leave(scope);
	}
	return (Datum) 0;
}
