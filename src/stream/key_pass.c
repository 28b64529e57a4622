/*
 * key_pass.c
 *	  What a step does for one key: resume its engine, feed it, advance it and save it.
 *
 * Only one key is in memory at a time.  A key with anything open has exactly
 * one head in the table.  The head alone has a spool: the id of the key's
 * messages, or zero.  Its other pieces are never due, and are found by number.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "utils/memutils.h"

#include "calc/convert.h"
#include "calc/stored.h"
#include "stream/key_pass.h"
#include "text_equal.h"
#include "window/saved.h"
#include "window/trailing.h"

/* An engine, and the messages that its windows hold. */
typedef struct OpenWindows
{
	KeyPass *pass;
	Engine engine;
	Spool spool;
} OpenWindows;

struct KeyPass
{
	Stream *stream;
	Output *output;
	Timestamp from;
	Timestamp until;
	bool others_are_open; /* whether the table has any head that was not taken */
	PieceTable piece_table;
	Inserter pieces;
	Inserter messages;

	bool has_key;
	MemoryContext per_key;
	const text *key;
	bool has_head; /* or is known to have none */
	bool was_due;
	bool is_settled; /* its late events are over */
	OpenWindows main;
	bool has_late;
	OpenWindows late; /* those that the watermark had passed */
};

static void
insert_piece(KeyPass *pass, Timestamp due, int64 number, int64 events, NullableDatum spool,
			 const bytea *state)
{
	inserter_add(&pass->pieces,
				 ROW({TimestampTzGetDatum(due)}, {Int64GetDatum(number)}, {Int64GetDatum(events)},
					 spool, pointer_or_null(due == DT_NOBEGIN ? NULL : pass->key),
					 pointer_or_null(state)));
}

static int64
put_piece(const bytea *state, int64 events, void *argument)
{
	KeyPass *pass = argument;
	int64 number = stream_next_number(pass->stream);

	insert_piece(pass, DT_NOBEGIN, number, events, (NullableDatum){.isnull = true}, state);
	return number;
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
read_piece(const Datum *values, const bool *nulls, void *pass)
{
	load_piece(pass, (NullableDatum){values[0], nulls[0]}, (NullableDatum){values[1], nulls[1]});
}

static void
take_piece(int64 number, void *argument)
{
	KeyPass *pass = argument;
	Statement take = {
		TAKE_ROWS(pass->stream, "state, spool", "{2}", "due = '-infinity' AND number = $1"),
		.parameters = {INT8OID}, .columns = {BYTEAOID, INT8OID}};

	if (store_execute(pass->stream->store, &take, ROW({Int64GetDatum(number)}), read_piece, pass) !=
		1)
		store_damaged(pass->stream->store);
}

KeyPass *
key_pass_create(Stream *stream, Output *output, Timestamp from, Timestamp until, Timestamp due_by)
{
	static const Statement any_open = {"SELECT FROM {2} WHERE due > $1 ORDER BY due LIMIT 1",
									   {TIMESTAMPTZOID}};
	KeyPass *pass = palloc(sizeof(KeyPass));

	*pass = (KeyPass){
		.stream = stream,
		.output = output,
		.from = from,
		.until = until,
		.others_are_open =
			due_by != DT_NOEND && store_execute(stream->store, &any_open,
												ROW({TimestampTzGetDatum(due_by)}), NULL, NULL) > 0,
		.piece_table = {take_piece, put_piece, pass},
		.per_key =
			AllocSetContextCreate(CurrentMemoryContext, "stream key", ALLOCSET_DEFAULT_SIZES)};
	inserter_begin(
		&pass->pieces, stream,
		"INSERT INTO {2} (due, number, events, spool, key, state) TABLE new_rows",
		(Oid[MAX_COLUMNS]){TIMESTAMPTZOID, INT8OID, INT8OID, INT8OID, TEXTOID, BYTEAOID});
	spool_begin_table(&pass->messages, stream);
	return pass;
}

static void
output_with_messages(const Window *window, void *argument)
{
	OpenWindows *open = argument;
	PolicyType type = open->engine.policy->type;
	KeyRange messages = {{window->span.start, PG_INT64_MIN}, {window->span.end - 1, PG_INT64_MAX}};

	/* A batch has all that came before it closed, whatever their times. */
	if (type == POLICY_BATCH)
		messages = (KeyRange){{DT_NOBEGIN, PG_INT64_MIN}, {DT_NOEND, PG_INT64_MAX}};
	else if (type == POLICY_TRAILING)
		messages = (KeyRange){window->first_key, window->last_key};
	output_window(open->pass->output, open->pass->key, window, &open->spool, messages);
	if (type == POLICY_BATCH)
		spool_release(&open->spool, DT_NOEND);
}

/* For an engine that has just been initialised. */
static void
connect_engine(OpenWindows *open, KeyPass *pass)
{
	open->pass = pass;
	open->engine.sink = output_with_messages;
	open->engine.sink_argument = open;
	open->engine.pieces = &pass->piece_table;
	spool_init(&open->spool, &pass->messages, pass->per_key);
}

static void
feed(OpenWindows *open, const Event *event, const Message *message)
{
	Engine *engine = &open->engine;
	Timestamp open_before = engine->open_from;

	engine_approach(engine, event->row.key.at);
	if (engine->open_from != open_before)
		spool_release(&open->spool, engine->open_from);
	if (message->payload != NULL && event->row.key.at >= engine->open_from)
		spool_add(&open->spool, message);
	engine_add(engine, event);
}

static void
advance(OpenWindows *open, Timestamp watermark)
{
	engine_advance(&open->engine, watermark);
	spool_release(&open->spool, open->engine.open_from);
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
		store_execute(pass->stream->store, &take_head, ROW(pointer_or_null(pass->key)), read_piece,
					  pass);
	pass->has_head = true;
}

static void
end_late_events(KeyPass *pass)
{
	if (pass->is_settled)
		return;
	pass->is_settled = true;
	if (pass->has_late)
		advance(&pass->late, DT_NOEND);
	engine_settle(&pass->main.engine, pass->until, pass->was_due);
}

static void
save_key(KeyPass *pass)
{
	int64 events;
	const bytea *head = engine_save(&pass->main.engine, &events);

	if (head != NULL)
	{
		int64 spool = spool_store(&pass->main.spool);

		insert_piece(pass, engine_next_due(&pass->main.engine), stream_next_number(pass->stream),
					 events, (NullableDatum){Int64GetDatum(spool)}, head);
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
	end_late_events(pass);
	advance(&pass->main, pass->until);
	save_key(pass);
	MemoryContextSwitchTo(caller);
	MemoryContextReset(pass->per_key);
}

static void
turn_to_key(KeyPass *pass, const text *key, Timestamp watermark)
{
	if (pass->has_key && text_or_null_equal(pass->key, key))
		return;
	end_key(pass);

	pass->has_key = true;
	pass->has_head = pass->was_due = pass->is_settled = pass->has_late = false;
	pass->key =
		key ? memcpy(MemoryContextAlloc(pass->per_key, VARSIZE_ANY(key)), key, VARSIZE_ANY(key))
			: NULL;
	engine_init(&pass->main.engine, pass->stream->settings->policy, watermark, pass->per_key);
	pass->main.engine.fill_for = pass->stream->settings->fill_for;
	if (pass->until == DT_NOEND)
		engine_start_flush(&pass->main.engine);
	connect_engine(&pass->main, pass);
}

/* A poll in the middle of a restore may have moved the watermark past windows that came later. */
void
key_pass_add_piece(KeyPass *pass, const text *key, Timestamp due, NullableDatum state,
				   NullableDatum spool)
{
	turn_to_key(pass, key,
				policy_has_grid(pass->stream->settings->policy) ? Min(pass->from, due - 1)
																: pass->from);
	pass->was_due = true;
	load_piece(pass, state, spool);
}

/* No CHECK can see a key's other events, so one that would not combine with them is made to. */
static Calc *
conform_calc(Engine *engine, Calc *calc, CalcKey key)
{
	if (engine->calc_kind == KIND_NONE)
		engine->calc_kind = calc->kind;
	if (engine->calc_keyed_by == 0 && calc_has_ends(calc))
		engine->calc_keyed_by = calc->keyed_by != 0 ? calc->keyed_by : KEYED_BY_AT | KEYED_BY_SEQ;
	calc = calc_with_kind(calc, engine->calc_kind);
	calc_set_keyed_by(calc, engine->calc_keyed_by, key);
	return calc;
}

/* The message takes the event's value with it. */
static Message
message_of_event(Event *event, const text *payload)
{
	Message message = {.key = event->row.key, .id = event->id, .payload = payload};
	Calc calc;

	if (payload == NULL)
		return message;
	calc_init(&calc);
	if (event->calc != NULL || event->row.value.tag != VALUE_ABSENT)
		message.calc = (struct varlena *) DatumGetPointer(
			calc_pack(event->calc != NULL ? event->calc : calc_add(&calc, &event->row)));
	event->calc = NULL;
	event->row.value = value_absent();
	return message;
}

static void
feed_late_windows(KeyPass *pass, const Event *event, const Message *message)
{
	if (!pass->has_late)
	{
		engine_init_late(&pass->late.engine, &pass->main.engine);
		connect_engine(&pass->late, pass);
		pass->has_late = true;
	}
	feed(&pass->late, event, message);
}

void
key_pass_add_event(KeyPass *pass, const text *key, Event *event, Calc *calc, const text *payload)
{
	Engine *engine = &pass->main.engine;
	Message message;

	turn_to_key(pass, key, pass->from);
	fetch_head(pass);
	if (calc != NULL)
		event->calc = conform_calc(engine, calc, event->row.key);
	message = message_of_event(event, payload);

	if (engine->policy->type == POLICY_TRAILING && trailing_is_late(engine, event->row.key))
	{
		if (payload != NULL)
			spool_add(&pass->main.spool, &message);
		trailing_add_late(engine, event);
		return;
	}
	if (policy_has_grid(engine->policy) && event->row.key.at < engine->watermark)
		feed_late_windows(pass, event, &message);
	else
		end_late_events(pass);
	feed(&pass->main, event, &message);
}

void
key_pass_end(KeyPass *pass)
{
	end_key(pass);
	inserter_end(&pass->pieces);
	inserter_end(&pass->messages);
}
