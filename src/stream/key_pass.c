/*
 * key_pass.c
 *	  What a poll does for one key: resume its engine, feed it, advance it and save it.
 *
 * Only one key is in memory at a time.  A key with anything open has exactly
 * one head piece in the table, which is due no later than its other pieces.
 * The head alone has a spool: the id of the key's messages, or zero.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "utils/memutils.h"
#include "utils/timestamp.h"

#include "calc/stored.h"
#include "stream/key_pass.h"

/* An engine, and the messages that its windows hold. */
typedef struct Lane
{
	KeyPass *pass;
	Engine engine;
	Spool spool;
} Lane;

struct KeyPass
{
	Stream *stream;
	Output *output;
	Timestamp from;
	Timestamp to;
	bool others_are_open; /* whether the table has any head that is not due */
	Inserter pieces;
	Inserter messages;

	bool has_key;
	MemoryContext per_key;
	const text *key;
	bool has_head; /* or is known to have none */
	Lane main;
	bool has_late_lane;
	Lane late; /* for the windows that the watermark had passed */
};

KeyPass *
key_pass_create(Stream *stream, Output *output, Timestamp from, Timestamp to)
{
	static const Statement any_open = {"SELECT FROM {2} WHERE due > $1 ORDER BY due LIMIT 1",
									   {TIMESTAMPTZOID}};
	KeyPass *pass = palloc(sizeof(KeyPass));

	*pass = (KeyPass){.stream = stream,
					  .output = output,
					  .from = from,
					  .to = to,
					  .others_are_open =
						  stream_run(stream, &any_open, ROW({TimestampTzGetDatum(to)}), NULL, NULL),
					  .per_key = AllocSetContextCreate(CurrentMemoryContext, "stream key",
													   ALLOCSET_DEFAULT_SIZES)};
	inserter_begin(
		&pass->pieces, stream,
		"INSERT INTO {2} (due, number, events, spool, key, state) TABLE new_rows",
		(Oid[MAX_COLUMNS]){TIMESTAMPTZOID, INT8OID, INT8OID, INT8OID, TEXTOID, BYTEAOID});
	spool_begin_table(&pass->messages, stream);
	return pass;
}

static void
output_from_lane(const Window *window, void *argument)
{
	Lane *lane = argument;
	bool is_batch = lane->engine.policy->is_batch;

	/* A batch has all that came before it closed, whatever their times. */
	output_window(lane->pass->output, lane->pass->key, window, &lane->spool,
				  is_batch ? (Span){DT_NOBEGIN, DT_NOEND} : window->span);
	if (is_batch)
		spool_release(&lane->spool, DT_NOEND);
}

/* For a lane whose engine has just been initialised. */
static void
connect_lane(Lane *lane, KeyPass *pass)
{
	lane->pass = pass;
	lane->engine.sink = output_from_lane;
	lane->engine.sink_argument = lane;
	spool_init(&lane->spool, &pass->messages, pass->per_key);
}

static void
feed_lane(Lane *lane, const Event *event, const Message *message)
{
	Engine *engine = &lane->engine;
	Timestamp open_before = engine->open_from;

	if (event->row.key.at < engine->open_from)
		return;
	engine_approach(engine, event->row.key.at);
	if (engine->open_from != open_before)
		spool_release(&lane->spool, engine->open_from);
	if (message->payload != NULL)
		spool_add(&lane->spool, message);
	engine_add(engine, event);
}

static void
advance_lane(Lane *lane, Timestamp watermark)
{
	engine_advance(&lane->engine, watermark);
	spool_release(&lane->spool, lane->engine.open_from);
}

static void
end_late_lane(KeyPass *pass)
{
	if (pass->has_late_lane)
		advance_lane(&pass->late, DT_NOEND);
	pass->has_late_lane = false;
}

static void
load_piece(KeyPass *pass, NullableDatum state, NullableDatum spool)
{
	if (state.isnull)
		store_damaged(pass->stream->store);
	engine_load(&pass->main.engine, state.value);
	if (spool.isnull)
		return;
	pass->has_head = true;
	pass->main.spool.id = DatumGetInt64(spool.value);
}

static void
read_head(const Datum *values, const bool *nulls, void *pass)
{
	load_piece(pass, (NullableDatum){values[0], nulls[0]}, (NullableDatum){values[1], nulls[1]});
}

static void
fetch_head(KeyPass *pass)
{
	static const Statement take_head = {
		"DELETE FROM {2} WHERE hashtext(coalesce(key, '')) = hashtext(coalesce($1, ''))"
		" AND key IS NOT DISTINCT FROM $1 AND spool IS NOT NULL RETURNING state, spool",
		{TEXTOID},
		{BYTEAOID, INT8OID}};

	if (!pass->has_head && pass->others_are_open)
		stream_run(pass->stream, &take_head, ROW(pointer_or_null(pass->key)), read_head, pass);
	pass->has_head = true;
}

static void
save_key(KeyPass *pass)
{
	List *pieces = engine_save(&pass->main.engine);
	Timestamp due = pieces != NIL ? engine_next_due(&pass->main.engine) : DT_NOEND;
	int64 spool = spool_store(&pass->main.spool);
	ListCell *cell;

	foreach(cell, pieces)
	{
		const SavedPiece *piece = lfirst(cell);

		inserter_add(&pass->pieces, ROW({TimestampTzGetDatum(due)},
										{Int64GetDatum(stream_next_number(pass->stream))},
										{Int64GetDatum(piece->events)},
										{Int64GetDatum(spool), .isnull = cell != list_head(pieces)},
										pointer_or_null(pass->key), pointer_or_null(piece->state)));
	}
}

static void
end_key(KeyPass *pass)
{
	MemoryContext caller;

	if (!pass->has_key)
		return;
	caller = MemoryContextSwitchTo(pass->per_key);
	fetch_head(pass);
	end_late_lane(pass);
	advance_lane(&pass->main, pass->to);
	save_key(pass);
	MemoryContextSwitchTo(caller);
	MemoryContextReset(pass->per_key);
}

static bool
same_key(const text *a, const text *b)
{
	if (a == NULL || b == NULL)
		return a == b;
	return VARSIZE_ANY_EXHDR(a) == VARSIZE_ANY_EXHDR(b) &&
		   memcmp(VARDATA_ANY(a), VARDATA_ANY(b), VARSIZE_ANY_EXHDR(a)) == 0;
}

static void
turn_to_key(KeyPass *pass, const text *key)
{
	if (pass->has_key && same_key(pass->key, key))
		return;
	end_key(pass);

	pass->has_key = true;
	pass->has_head = false;
	pass->key =
		key ? memcpy(MemoryContextAlloc(pass->per_key, VARSIZE_ANY(key)), key, VARSIZE_ANY(key))
			: NULL;
	engine_init(&pass->main.engine, pass->stream->policy, pass->from, pass->per_key);
	if (pass->to == DT_NOEND)
		engine_start_flush(&pass->main.engine);
	connect_lane(&pass->main, pass);
}

void
key_pass_add_piece(KeyPass *pass, const text *key, NullableDatum state, NullableDatum spool)
{
	turn_to_key(pass, key);
	load_piece(pass, state, spool);
}

static struct varlena *
calc_of_row(const CalcRow *row)
{
	Calc calc;

	if (row->value.tag == VALUE_ABSENT)
		return NULL;
	calc_init(&calc);
	return (struct varlena *) DatumGetPointer(calc_pack(calc_add(&calc, row)));
}

void
key_pass_add_event(KeyPass *pass, const text *key, CalcRow row, const text *id, const text *payload)
{
	Event event = {.row = row, .has_id = true, .id = id};
	Message message = {.key = row.key, .id = id, .payload = payload};

	if (payload != NULL)
	{
		message.calc = calc_of_row(&row);
		event.row.value = value_absent();
	}
	turn_to_key(pass, key);
	fetch_head(pass);

	if (row.key.at >= pass->from || pass->stream->policy->is_batch)
		end_late_lane(pass);
	else
	{
		if (!pass->has_late_lane)
		{
			engine_init_late(&pass->late.engine, &pass->main.engine);
			connect_lane(&pass->late, pass);
			pass->has_late_lane = true;
		}
		feed_lane(&pass->late, &event, &message);
	}
	feed_lane(&pass->main, &event, &message);
}

void
key_pass_end(KeyPass *pass)
{
	end_key(pass);
	inserter_end(&pass->pieces);
	inserter_end(&pass->messages);
}
