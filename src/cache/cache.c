/*
 * cache.c
 *	  Running totals by key: fetch, combine and write back as one atomic call.
 *
 * A cache is a table of entries, {0}, and a table of the tokens that they have
 * seen, {1}.  Three rules keep additions exact:
 *
 * An entry's row is locked before its tokens are read or written, so additions
 * to one key take turns, and each sees the tokens of those before it.  Only a
 * sweep touches tokens without that lock, and it never waits for a row.
 *
 * A token counts only if it was seen since its entry was created.  So an entry
 * that expires or is deleted takes its tokens with it, whenever their rows go.
 *
 * Every row that we offer to the table is the entry as it will be.  The owner's
 * constraints, triggers and generated columns judge the row of an INSERT even if
 * it then conflicts, so we update first, and insert only what we did not find.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "executor/spi.h"
#include "funcapi.h"
#include "miscadmin.h"
#include "utils/timestamp.h"

#include "argument.h"
#include "compat.h"
#include "store/run.h"

#define SETTING_TTL 0
#define SETTING_TOKEN_TTL 1

/* An addition needs a third try only if others both create and remove its entry meanwhile. */
#define MAX_TRIES 100

/* Every statement takes the same parameters.  What is as old as its cutoff has expired. */
#define KEY "$1"
#define CALC "$2"
#define TOKEN "$3"
#define NOW "$4"
#define ENTRY_CUTOFF "$5"
#define TOKEN_CUTOFF "$6"

/* clang-format off */
static const char CREATE_TABLES[] =
	"CREATE TABLE {0} (key text COLLATE \"C\" PRIMARY KEY, calc {ext}.calc NOT NULL,"
	"  created_at timestamptz NOT NULL DEFAULT clock_timestamp(),"
	"  updated_at timestamptz NOT NULL DEFAULT clock_timestamp());"
	"CREATE TABLE {1} (key text COLLATE \"C\", token text COLLATE \"C\","
	"  seen_at timestamptz NOT NULL, PRIMARY KEY (key, token))";

/* It reads the clock again, as it may have waited for the row. */
static const char ADD_TO_ENTRY[] =
	"UPDATE ONLY {0} AS e SET"
	" calc = CASE WHEN e.updated_at > " ENTRY_CUTOFF
	"  THEN {ext}.calc_combine(e.calc, " CALC ") ELSE " CALC " END,"
	" created_at = CASE WHEN e.updated_at > " ENTRY_CUTOFF " THEN e.created_at ELSE " NOW " END,"
	" updated_at = clock_timestamp() WHERE key = " KEY " RETURNING calc";

static const char CREATE_ENTRY[] =
	"INSERT INTO {0} (key, calc, created_at, updated_at)"
	" VALUES (" KEY ", " CALC ", " NOW ", " NOW ") ON CONFLICT (key) DO NOTHING RETURNING calc";

static const char LOCK_ENTRY[] =
	"SELECT created_at, updated_at FROM ONLY {0} WHERE key = " KEY " FOR NO KEY UPDATE";

static const char CLAIM_TOKEN[] =
	"INSERT INTO {1} AS t (key, token, seen_at) VALUES (" KEY ", " TOKEN ", " NOW ")"
	" ON CONFLICT (key, token) DO UPDATE SET seen_at = " NOW " WHERE t.seen_at <= " TOKEN_CUTOFF;

static const char FORGET_TOKENS[] =
	"DELETE FROM {1} WHERE key = " KEY " AND seen_at <= " TOKEN_CUTOFF;

static const char GET_ENTRY[] =
	"SELECT calc FROM {0} WHERE key = " KEY " AND updated_at > " ENTRY_CUTOFF;

static const char LIST_ENTRIES[] =
	"SELECT key, calc, updated_at FROM {0} WHERE updated_at > " ENTRY_CUTOFF " ORDER BY key";

static const char DELETE_ENTRY[] =
	"DELETE FROM {0} WHERE key = " KEY;

static const char SWEEP_ENTRIES[] =
	"DELETE FROM {0} WHERE key IN"
	" (SELECT key FROM {0} WHERE updated_at <= " ENTRY_CUTOFF " FOR UPDATE SKIP LOCKED)";

/* Matching on seen_at spares a token that was claimed anew since the snapshot. */
static const char SWEEP_TOKENS[] =
	"DELETE FROM {1} WHERE (key, token, seen_at) IN"
	" (SELECT t.key, t.token, t.seen_at FROM {1} t LEFT JOIN {0} e USING (key)"
	"  WHERE t.seen_at <= " TOKEN_CUTOFF " OR t.seen_at < coalesce(e.created_at, 'infinity')"
	"  FOR UPDATE OF t SKIP LOCKED)";
/* clang-format on */

typedef struct CacheCall
{
	Store *store;
	StoreScope scope;
	Oid calc_type;
	NullableDatum key;
	NullableDatum calc;
	NullableDatum token;
	TimestampTz now;
	TimestampTz entry_cutoff;
	TimestampTz token_cutoff;

	/* What statements have returned. */
	NullableDatum result;
	TimestampTz created_at;
	TimestampTz updated_at;
	ReturnSetInfo *entries;
} CacheCall;

/* As extract(epoch FROM ...) counts, so that it is the same in every time zone and season. */
static int128
lifetime_microseconds(const Interval *lifetime)
{
	int128 year = (int128) SECS_PER_YEAR * USECS_PER_SEC;
	int64 days = (int64) (lifetime->month % MONTHS_PER_YEAR) * DAYS_PER_MONTH + lifetime->day;

	return lifetime->month / MONTHS_PER_YEAR * year + (int128) days * USECS_PER_DAY +
		   lifetime->time;
}

static TimestampTz
find_cutoff(const CacheCall *call, int setting)
{
	bool forever;
	Datum lifetime = store_setting(call->store, setting, INTERVALOID, &forever);
	int128 cutoff;

	if (forever)
		return DT_NOBEGIN;
	cutoff = call->now - lifetime_microseconds(DatumGetIntervalP(lifetime));
	return IS_VALID_TIMESTAMP(cutoff) ? cutoff : DT_NOBEGIN;
}

static NullableDatum
argument_or_null(FunctionCallInfo fcinfo, int argument)
{
	return argument < PG_NARGS() ? fcinfo->args[argument] : (NullableDatum){.isnull = true};
}

/* The arguments are (cache, key, calc, token), or the first few.  End with store_leave(). */
static CacheCall
begin_call(FunctionCallInfo fcinfo, AclMode privileges)
{
	CacheCall call = {.key = argument_or_null(fcinfo, 1),
					  .calc = argument_or_null(fcinfo, 2),
					  .token = argument_or_null(fcinfo, 3),
					  .result.isnull = true};

	check_not_null(PG_ARGISNULL(0), "cache");
	call.store = store_open(PG_GETARG_OID(0), STORE_CACHE, privileges);
	call.calc_type = extension_type("calc");
	call.now = GetCurrentTimestamp();
	call.entry_cutoff = find_cutoff(&call, SETTING_TTL);
	call.token_cutoff = find_cutoff(&call, SETTING_TOKEN_TTL);
	call.scope = store_enter(call.store);
	return call;
}

static void
read_calc(const Datum *values, const bool *nulls, void *argument)
{
	CacheCall *call = argument;

	if (nulls[0])
		store_damaged(call->store);
	call->result = (NullableDatum){
		SPI_datumTransfer(PointerGetDatum(varlena_or_null(values, nulls, 0)), false, -1)};
}

static void
read_times(const Datum *values, const bool *nulls, void *argument)
{
	CacheCall *call = argument;

	if (nulls[0] || nulls[1])
		store_damaged(call->store);
	call->created_at = DatumGetTimestampTz(values[0]);
	call->updated_at = DatumGetTimestampTz(values[1]);
}

static void
read_entry(const Datum *values, const bool *nulls, void *argument)
{
	const ReturnSetInfo *entries = ((CacheCall *) argument)->entries;
	Datum copy[MAX_COLUMNS];

	detoast_row(entries->setDesc, values, nulls, copy);
	tuplestore_putvalues(entries->setResult, entries->setDesc, copy, unconstify(bool *, nulls));
}

/* Returns the number of rows that the statement handled.  Its columns are those of the reader. */
static uint64
run(CacheCall *call, const char *template, RowReader reader)
{
	Statement statement = {
		template,
		{TEXTOID, call->calc_type, TEXTOID, TIMESTAMPTZOID, TIMESTAMPTZOID, TIMESTAMPTZOID},
		.reads_all =
			template == SWEEP_ENTRIES || template == SWEEP_TOKENS || template == LIST_ENTRIES};

	if (reader == read_calc)
		statement.columns[0] = call->calc_type;
	else if (reader == read_times)
		statement.columns[0] = statement.columns[1] = TIMESTAMPTZOID;
	else if (reader == read_entry)
		memcpy(statement.columns, (Oid[]){TEXTOID, call->calc_type, TIMESTAMPTZOID},
			   3 * sizeof(Oid));
	return store_execute(call->store, &statement,
						 ROW(call->key, call->calc, call->token, {TimestampTzGetDatum(call->now)},
							 {TimestampTzGetDatum(call->entry_cutoff)},
							 {TimestampTzGetDatum(call->token_cutoff)}),
						 reader, call);
}

/* Ends the call with the calc that was read, if any. */
static Datum
return_calc(FunctionCallInfo fcinfo, const CacheCall *call)
{
	store_leave(call->scope);
	fcinfo->isnull = call->result.isnull;
	return call->result.value;
}

/*
 * True once in each token_ttl.  Pruning reads all the tokens of an entry, so
 * this keeps its cost for each token constant.
 */
static bool
pruning_is_due(const CacheCall *call, TimestampTz updated_at)
{
	int128 period = (int128) call->now - call->token_cutoff;

	return period > 0 && call->now / period != updated_at / period;
}

/* For an entry that LOCK_ENTRY has read.  Notes the token, or returns false if it has seen it. */
static bool
claim_token(CacheCall *call)
{
	TimestampTz created_at = call->created_at;
	bool prune = pruning_is_due(call, call->updated_at);

	if (call->updated_at <= call->entry_cutoff)
		created_at = call->now;
	if (created_at > call->token_cutoff)
		call->token_cutoff = created_at - 1;

	/* While we waited, a call that began after ours may have created the entry. */
	call->now = Max(call->now, created_at);
	if (run(call, CLAIM_TOKEN, NULL) == 0)
		return false;
	if (prune)
		run(call, FORGET_TOKENS, NULL);
	return true;
}

/* False if another call has created it first.  That call has then committed. */
static bool
create_entry(CacheCall *call)
{
	if (run(call, CREATE_ENTRY, read_calc) == 0)
		return false;
	if (!call->token.isnull)
	{
		/* A new entry has seen no token, whatever an earlier one left. */
		call->token_cutoff = DT_NOEND;
		run(call, CLAIM_TOKEN, NULL);
	}
	return true;
}

/*
 * False if it has changed nothing, and should be tried again.  Each statement has a new
 * snapshot.
 */
static bool
try_to_add(CacheCall *call)
{
	if (call->token.isnull)
		return run(call, ADD_TO_ENTRY, read_calc) > 0 || create_entry(call);

	if (run(call, LOCK_ENTRY, read_times) == 0)
		return create_entry(call);
	if (!claim_token(call))
		run(call, GET_ENTRY, read_calc);
	else if (run(call, ADD_TO_ENTRY, read_calc) == 0)
		store_damaged(call->store);
	return true;
}

/* As the owner.  A trigger that drops the addition is an error, or the caller would never know. */
static void
add(CacheCall *call)
{
	Assert(GetUserId() == call->store->owner);
	for (int tries = 0; tries < MAX_TRIES; tries++)
		if (try_to_add(call))
			return;
	store_damaged(call->store);
}

static void
add_lifetime(Store *store, const char *name, NullableDatum lifetime)
{
	if (!lifetime.isnull && lifetime_microseconds(DatumGetIntervalP(lifetime.value)) <= 0)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("%s must be greater than zero", name), errhint("Pass NULL for no limit."));
	store_add_setting(store, INTERVALOID, lifetime.value, lifetime.isnull);
}

PG_FUNCTION_INFO_V1(calc_cache_create);
Datum
calc_cache_create(PG_FUNCTION_ARGS)
{
	Store *store;
	StoreScope scope;
	Oid relid;

	check_not_null(PG_ARGISNULL(0), "name");
	store = store_draft(PG_GETARG_TEXT_PP(0), STORE_CACHE);
	scope = store_enter(store);
	add_lifetime(store, "ttl", fcinfo->args[1]);
	add_lifetime(store, "token_ttl", fcinfo->args[2]);
	store_add_part(store, "tokens");
	store_run("%s", store_expand(store, CREATE_TABLES));
	relid = store_finish(store);
	store_leave(scope);
	PG_RETURN_OID(relid);
}

PG_FUNCTION_INFO_V1(calc_cache_add);
Datum
calc_cache_add(PG_FUNCTION_ARGS)
{
	CacheCall call;

	check_not_null(PG_ARGISNULL(1), "key");
	call = begin_call(fcinfo, ACL_SELECT | ACL_INSERT | ACL_UPDATE);
	/* Its name is in a statement, so no other role's function may have taken its place. */
	extension_function("calc_combine", 2, (Oid[]){call.calc_type, call.calc_type});
	if (call.calc.isnull)
		run(&call, GET_ENTRY, read_calc);
	else
		add(&call);
	return return_calc(fcinfo, &call);
}

PG_FUNCTION_INFO_V1(calc_cache_get);
Datum
calc_cache_get(PG_FUNCTION_ARGS)
{
	CacheCall call = begin_call(fcinfo, ACL_SELECT);

	run(&call, GET_ENTRY, read_calc);
	return return_calc(fcinfo, &call);
}

PG_FUNCTION_INFO_V1(calc_cache_entries);
Datum
calc_cache_entries(PG_FUNCTION_ARGS)
{
	CacheCall call;

	InitMaterializedSRF(fcinfo, 0);
	call = begin_call(fcinfo, ACL_SELECT);
	call.entries = (ReturnSetInfo *) fcinfo->resultinfo;
	run(&call, LIST_ENTRIES, read_entry);
	store_leave(call.scope);
	return (Datum) 0;
}

PG_FUNCTION_INFO_V1(calc_cache_evict);
Datum
calc_cache_evict(PG_FUNCTION_ARGS)
{
	CacheCall call = begin_call(fcinfo, ACL_DELETE);
	uint64 removed = run(&call, call.key.isnull ? SWEEP_ENTRIES : DELETE_ENTRY, NULL);

	if (call.key.isnull)
		run(&call, SWEEP_TOKENS, NULL);
	else if (removed > 0)
	{
		/* Had there been no row to lock, these could be the tokens of a brand-new entry. */
		call.token_cutoff = DT_NOEND;
		run(&call, FORGET_TOKENS, NULL);
	}
	store_leave(call.scope);
	PG_RETURN_INT64(removed);
}
