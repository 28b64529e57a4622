/*
 * create.c
 *	  calc_stream_create: the tables of a stream.
 */
#include "postgres.h"

#include "parser/parse_type.h"
#include "utils/builtins.h"
#include "utils/timestamp.h"

#include "aggregate/row.h"
#include "argument.h"
#include "stream/stream.h"

typedef enum CreateArgument
{
	ARG_NAME,
	ARG_POLICY,
	ARG_FORMAT,
	ARG_VALUE_TYPE,
	ARG_LATENESS
} CreateArgument;

static const char *const argument_names[] = {"name", "policy", "format", "value_type", "lateness"};

static const char events_up_to_value[] = "CREATE TABLE {0} ("
										 " key text DEFAULT '',"
										 " at timestamptz NOT NULL DEFAULT clock_timestamp(),"
										 " value";

static const char events_after_payload[] =
	" seq bigint GENERATED ALWAYS AS IDENTITY,"
	" PRIMARY KEY (at, seq),"
	" CHECK ({ext}.calc_stream_admits(key, at, value, id, payload)))";

/* A key may be too long for a btree, so indexes have its hash or its start. */
static const char parts[] =
	"CREATE TABLE {1} ("
	" only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),"
	" watermark timestamptz NOT NULL DEFAULT '-infinity',"
	" greatest_at timestamptz NOT NULL DEFAULT '-infinity',"
	" last_number bigint NOT NULL DEFAULT 0);"

	"CREATE TABLE {2} ("
	" due timestamptz, number bigint, events bigint NOT NULL, spool bigint, key text,"
	" state bytea NOT NULL, PRIMARY KEY (due, number));"
	"CREATE INDEX ON {2} (hashtext(coalesce(key, ''))) WHERE spool IS NOT NULL;"

	"CREATE TABLE {3} ("
	" spool bigint, at timestamptz, seq bigint, number bigint, id text, calc {ext}.calc,"
	" payload text NOT NULL, PRIMARY KEY (spool, at, seq, number));"

	"CREATE TABLE {4} ("
	" key text, window_start timestamptz, window_end timestamptz, reason text, events bigint,"
	" calc {ext}.calc, first_id text, payload text, number bigint PRIMARY KEY);"
	"CREATE INDEX ON {4} (window_end, left(key, 200), number)";

static const char *
payload_type_name(const char *format)
{
	if (pg_strcasecmp(format, "json") == 0)
		return "json";
	if (pg_strcasecmp(format, "xml") == 0)
		return "xml";
	ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("format must be 'json' or 'xml', not \"%s\"", format));
}

static const char *
value_type_name(const char *given)
{
	Oid type;
	int32 typmod;

	parseTypeString(given, &type, &typmod, RAISE_ERRORS);
	if (!row_takes_value_type(type))
		ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
				errmsg("value_type cannot be %s", format_type_be(type)),
				errhint("Use a number type, text or jsonb."));
	return format_type_extended(type, typmod,
								FORMAT_TYPE_TYPEMOD_GIVEN | FORMAT_TYPE_FORCE_QUALIFY);
}

PG_FUNCTION_INFO_V1(calc_stream_create);
Datum
calc_stream_create(PG_FUNCTION_ARGS)
{
	const char *payload_type;
	const char *value_type;
	Store *store;
	StoreScope scope;
	Oid relid;

	for (int i = 0; i < (int) lengthof(argument_names); i++)
		check_not_null(PG_ARGISNULL(i), argument_names[i]);
	if (policy_decode(PG_GETARG_DATUM(ARG_POLICY), CurrentMemoryContext)->fill)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("a stream cannot have a policy with fill"),
				errdetail("It never knows which window is a key's last."),
				errhint("Leave fill out, or use calc_windows() in a query."));
	lateness_in_usecs(PG_GETARG_INTERVAL_P(ARG_LATENESS));
	payload_type = payload_type_name(text_to_cstring(PG_GETARG_TEXT_PP(ARG_FORMAT)));
	value_type = value_type_name(text_to_cstring(PG_GETARG_TEXT_PP(ARG_VALUE_TYPE)));

	store = store_draft(PG_GETARG_TEXT_PP(ARG_NAME));
	scope = store_enter(store);
	store_add_part(store, "progress");
	store_add_part(store, "open");
	store_add_part(store, "messages");
	store_add_part(store, "ready");
	store_add_setting(store, extension_type("calc_policy"), PG_GETARG_DATUM(ARG_POLICY), false);
	store_add_setting(store, INTERVALOID, PG_GETARG_DATUM(ARG_LATENESS), false);

	store_run(psprintf("%s %s, id text, payload %s, %s", store_expand(store, events_up_to_value),
					   value_type, payload_type, store_expand(store, events_after_payload)));
	store_run(store_expand(store, parts));
	relid = store_finish(store, STREAM_KIND);
	store_leave(scope);
	PG_RETURN_OID(relid);
}
