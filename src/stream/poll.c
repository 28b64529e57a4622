/*
 * poll.c
 *	  calc_stream_poll and calc_stream_flush.
 *
 * A poll deletes the events that its watermark reaches and the saved state that
 * is due, sorts both by key, and passes each key through the engine.  Whatever
 * it deletes is returned or stored again in the same transaction.  An event that
 * commits later is still in its table, so the next poll finds it.
 */
#include "postgres.h"

#include "catalog/pg_collation.h"
#include "funcapi.h"
#include "miscadmin.h"
#include "utils/memutils.h"
#include "utils/timestamp.h"

#include "aggregate/row.h"
#include "argument.h"
#include "stream/key_pass.h"
#include "stream/payload.h"
#include "stream/sorter.h"

/* A row of work is an event, or else a saved piece, whose time is -infinity. */
typedef enum WorkColumn
{
	WORK_AT,
	WORK_SEQ,
	WORK_KEY,
	WORK_VALUE,
	WORK_ID,
	WORK_PAYLOAD,
	WORK_STATE,
	WORK_SPOOL,
	WORK_COLUMNS
} WorkColumn;

typedef struct Poll
{
	Stream stream;
	Timestamp watermark;
	Timestamp greatest_at;
	Sorter work;
} Poll;

typedef enum PollKind
{
	POLL_AS_OF,
	POLL_AS_OF_GREATEST,
	POLL_FLUSH
} PollKind;

static void
read_progress(const Datum *values, const bool *nulls, void *argument)
{
	Poll *poll = argument;

	if (nulls[0] || nulls[1] || nulls[2])
		store_damaged(poll->stream.store);
	poll->watermark = DatumGetTimestampTz(values[0]);
	poll->greatest_at = DatumGetTimestampTz(values[1]);
	poll->stream.last_number = DatumGetInt64(values[2]);
	if (poll->watermark == DT_NOEND)
		store_damaged(poll->stream.store);
}

/*
 * Waits for any other poll.  At READ COMMITTED our later statements then see
 * what it did; at stricter levels this is a serialization failure.  The row is
 * made here, so that a schema restored without data works.
 */
static void
lock_progress(Poll *poll)
{
	static const Statement lock = {
		"INSERT INTO {1} DEFAULT VALUES ON CONFLICT (only_row) DO UPDATE SET only_row = true"
		" RETURNING watermark, greatest_at, last_number",
		.columns = {TIMESTAMPTZOID, TIMESTAMPTZOID, INT8OID}};

	if (stream_run(&poll->stream, &lock, NULL, read_progress, poll) != 1)
		store_damaged(poll->stream.store);
}

static void
save_progress(Poll *poll)
{
	static const Statement save = {
		"UPDATE {1} SET watermark = $1, greatest_at = $2, last_number = $3",
		{TIMESTAMPTZOID, TIMESTAMPTZOID, INT8OID}};

	stream_run(&poll->stream, &save,
			   ROW({TimestampTzGetDatum(poll->watermark)}, {TimestampTzGetDatum(poll->greatest_at)},
				   {Int64GetDatum(poll->stream.last_number)}),
			   NULL, NULL);
}

static void
note_time(const Datum *values, const bool *nulls, void *argument)
{
	Poll *poll = argument;

	if (nulls[WORK_AT])
		store_damaged(poll->stream.store);
	check_event_time(DatumGetTimestampTz(values[WORK_AT]));
	poll->greatest_at = Max(poll->greatest_at, DatumGetTimestampTz(values[WORK_AT]));
}

static Timestamp
next_watermark(Poll *poll, PollKind kind, Timestamp as_of)
{
	static const Statement latest_event = {"SELECT at FROM {0} ORDER BY at DESC LIMIT 1",
										   .columns = {TIMESTAMPTZOID}};
	int128 target;

	if (kind == POLL_FLUSH)
		return DT_NOEND;
	if (kind == POLL_AS_OF_GREATEST)
	{
		stream_run(&poll->stream, &latest_event, NULL, note_time, poll);
		as_of = poll->greatest_at;
	}
	target = (int128) as_of - poll->stream.lateness;
	return IS_VALID_TIMESTAMP(target) && target > poll->watermark ? target : poll->watermark;
}

static void
sort_event(const Datum *values, const bool *nulls, void *argument)
{
	Poll *poll = argument;
	NullableDatum row[WORK_COLUMNS] = {[WORK_STATE].isnull = true, [WORK_SPOOL].isnull = true};

	note_time(values, nulls, poll);
	for (int i = 0; i <= WORK_PAYLOAD; i++)
		row[i] = (NullableDatum){values[i], nulls[i]};
	sorter_add(&poll->work, row);
}

static void
sort_piece(const Datum *values, const bool *nulls, void *argument)
{
	Poll *poll = argument;

	sorter_add(&poll->work,
			   ROW([WORK_AT] = {TimestampTzGetDatum(DT_NOBEGIN)}, [WORK_SEQ].isnull = true,
				   [WORK_KEY] = {values[0], nulls[0]}, [WORK_VALUE].isnull = true,
				   [WORK_ID].isnull = true, [WORK_PAYLOAD].isnull = true,
				   [WORK_STATE] = {values[1], nulls[1]}, [WORK_SPOOL] = {values[2], nulls[2]}));
}

static void
take_work(Poll *poll, Timestamp until)
{
	static const Statement take_pieces = {
		"DELETE FROM {2} WHERE due <= $1 RETURNING key, state, spool",
		{TIMESTAMPTZOID},
		{TEXTOID, BYTEAOID, INT8OID}};
	Stream *stream = &poll->stream;
	Statement take_events = {
		"DELETE FROM {0} WHERE at <= $1 RETURNING at, seq, key, value, id, payload",
		{TIMESTAMPTZOID},
		{TIMESTAMPTZOID, INT8OID, TEXTOID, stream->value_type, TEXTOID, stream->payload_type}};
	Oid types[MAX_COLUMNS];

	memcpy(types, take_events.columns, sizeof(types));
	types[WORK_STATE] = BYTEAOID;
	types[WORK_SPOOL] = INT8OID;
	sorter_begin(&poll->work, types, (int[SORT_KEYS]){WORK_KEY, WORK_AT, WORK_SEQ}, C_COLLATION_OID,
				 WORK_SORT_KB);
	stream_run(stream, &take_pieces, ROW({TimestampTzGetDatum(until)}), sort_piece, poll);
	stream_run(stream, &take_events, ROW({TimestampTzGetDatum(until)}), sort_event, poll);
}

static void
pass_row(KeyPass *pass, const Stream *stream, RowShape shape, const Datum *values,
		 const bool *nulls)
{
	const text *key = varlena_or_null(values, nulls, WORK_KEY);
	const text *payload = varlena_or_null(values, nulls, WORK_PAYLOAD);

#define COLUMN(number) ((NullableDatum){values[number], nulls[number]})
	if (DatumGetTimestampTz(values[WORK_AT]) == DT_NOBEGIN)
	{
		key_pass_add_piece(pass, key, COLUMN(WORK_STATE), COLUMN(WORK_SPOOL));
		return;
	}
	if (payload != NULL && stream->payload_type == XMLOID)
		payload = xml_as_content(payload, NULL);
	key_pass_add_event(pass, key,
					   row_read(shape, ROW(COLUMN(WORK_VALUE), COLUMN(WORK_AT), COLUMN(WORK_SEQ))),
					   varlena_or_null(values, nulls, WORK_ID), payload);
#undef COLUMN
}

static void
do_work(Poll *poll, Output *output, Timestamp until)
{
	RowShape shape = row_shape(poll->stream.value_type, TIMESTAMPTZOID, INT8OID);
	KeyPass *pass = key_pass_create(&poll->stream, output, poll->watermark, until);
	MemoryContext per_row =
		AllocSetContextCreate(CurrentMemoryContext, "stream work", ALLOCSET_DEFAULT_SIZES);
	const TupleTableSlot *row;

	while ((row = sorter_next(&poll->work)) != NULL)
	{
		MemoryContext caller = MemoryContextSwitchTo(per_row);

		pass_row(pass, &poll->stream, shape, row->tts_values, row->tts_isnull);
		MemoryContextSwitchTo(caller);
		MemoryContextReset(per_row);
	}
	key_pass_end(pass);
}

static Datum
run_poll(FunctionCallInfo fcinfo, PollKind kind, Timestamp as_of, int64 max_windows)
{
	Store *store;
	StoreScope scope;
	Poll poll;
	Output *output;
	Timestamp until;

	check_not_null(PG_ARGISNULL(0), "stream");
	PreventCommandIfReadOnly(kind == POLL_FLUSH ? "calc_stream_flush()" : "calc_stream_poll()");
	store = store_open(PG_GETARG_OID(0), STREAM_KIND, ACL_SELECT | ACL_DELETE);
	InitMaterializedSRF(fcinfo, 0);

	scope = store_enter(store);
	stream_init(&poll.stream, store);
	lock_progress(&poll);
	until = next_watermark(&poll, kind, as_of);
	take_work(&poll, until);

	output = output_begin(&poll.stream);
	do_work(&poll, output, until);
	output_end(output, max_windows, (ReturnSetInfo *) fcinfo->resultinfo);

	if (kind != POLL_FLUSH)
		poll.watermark = until;
	save_progress(&poll);
	store_leave(scope);
	return (Datum) 0;
}

PG_FUNCTION_INFO_V1(calc_stream_poll);
Datum
calc_stream_poll(PG_FUNCTION_ARGS)
{
	int64 max_windows = PG_ARGISNULL(2) ? NO_LIMIT : PG_GETARG_INT64(2);

	if (max_windows < 0)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("max_windows must not be negative"));
	if (PG_ARGISNULL(1))
		return run_poll(fcinfo, POLL_AS_OF_GREATEST, 0, max_windows);
	if (TIMESTAMP_NOT_FINITE(PG_GETARG_TIMESTAMPTZ(1)))
		ereport(ERROR, errcode(ERRCODE_DATETIME_VALUE_OUT_OF_RANGE), errmsg("as_of must be finite"),
				errdetail("After an infinite watermark, every event would be late."),
				errhint("To get everything that is held, use calc_stream_flush()."));
	return run_poll(fcinfo, POLL_AS_OF, PG_GETARG_TIMESTAMPTZ(1), max_windows);
}

PG_FUNCTION_INFO_V1(calc_stream_flush);
Datum
calc_stream_flush(PG_FUNCTION_ARGS)
{
	return run_poll(fcinfo, POLL_FLUSH, 0, NO_LIMIT);
}
