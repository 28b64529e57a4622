/*
 * spool.c
 *	  The messages that the open windows of one key hold.
 *
 * Those whose windows close in the poll that found them pass through memory
 * alone.  The rest, and any beyond SPOOL_KB, are written to a table once, and
 * not touched again until a window is due.  Reads use one place or the other,
 * never both.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "utils/memutils.h"
#include "utils/timestamp.h"

#include "stream/spool.h"

typedef struct Reading
{
	const Store *store;
	MessageReader reader;
	void *argument;
} Reading;

void
spool_begin_table(Inserter *table, Stream *stream)
{
	inserter_begin(table, stream,
				   "INSERT INTO {3} (spool, at, seq, number, id, calc, payload) TABLE new_rows",
				   (Oid[MAX_COLUMNS]){INT8OID, TIMESTAMPTZOID, INT8OID, INT8OID, TEXTOID,
									  stream->calc_type, TEXTOID});
}

void
spool_init(Spool *spool, Inserter *table, MemoryContext context)
{
	*spool = (Spool){.table = table, .released = DT_NOBEGIN, .context = context};
}

static Size
room_for(const struct varlena *bytes)
{
	return bytes ? INTALIGN(VARSIZE_ANY(bytes)) : 0;
}

static const struct varlena *
copy_to(char **room, const struct varlena *bytes)
{
	*room += room_for(bytes);
	return bytes ? memcpy(*room - room_for(bytes), bytes, VARSIZE_ANY(bytes)) : NULL;
}

void
spool_add(Spool *spool, const Message *message)
{
	MemoryContext caller = MemoryContextSwitchTo(spool->context);
	Message *copy = palloc(sizeof(Message) + room_for(message->id) + room_for(message->calc) +
						   room_for(message->payload));
	char *room = (char *) (copy + 1);

	copy->key = message->key;
	copy->id = copy_to(&room, message->id);
	copy->calc = copy_to(&room, message->calc);
	copy->payload = copy_to(&room, message->payload);
	spool->recent = lappend(spool->recent, copy);
	MemoryContextSwitchTo(caller);

	spool->recent_bytes += GetMemoryChunkSpace(copy);
	if (spool->recent_bytes > (Size) SPOOL_KB * 1024)
		spool_store(spool);
}

static int
count_recent_before(const Spool *spool, Timestamp at)
{
	int from = 0;
	int to = list_length(spool->recent);

	while (from < to)
	{
		int middle = from + (to - from) / 2;

		if (((Message *) list_nth(spool->recent, middle))->key.at < at)
			from = middle + 1;
		else
			to = middle;
	}
	return from;
}

static void
drop_recent(Spool *spool, int count)
{
	for (int i = 0; i < count; i++)
	{
		spool->recent_bytes -= GetMemoryChunkSpace(list_nth(spool->recent, i));
		pfree(list_nth(spool->recent, i));
	}
	spool->recent = list_delete_first_n(spool->recent, count);
}

int64
spool_store(Spool *spool)
{
	Stream *stream = spool->table->stream;
	ListCell *cell;

	if (spool->id == 0 && spool->recent != NIL)
	{
		spool->id = stream_next_number(stream);
		spool->released = DT_NOBEGIN;
	}
	foreach(cell, spool->recent)
	{
		const Message *message = lfirst(cell);

		CHECK_FOR_INTERRUPTS();
		inserter_add(spool->table,
					 ROW({Int64GetDatum(spool->id)}, {TimestampTzGetDatum(message->key.at)},
						 {Int64GetDatum(message->key.seq)},
						 {Int64GetDatum(stream_next_number(stream))}, pointer_or_null(message->id),
						 pointer_or_null(message->calc), pointer_or_null(message->payload)));
	}
	drop_recent(spool, list_length(spool->recent));
	return spool->id;
}

static void
read_stored(const Datum *values, const bool *nulls, void *argument)
{
	const Reading *reading = argument;
	Message message = {.id = varlena_or_null(values, nulls, 0),
					   .calc = varlena_or_null(values, nulls, 1),
					   .payload = varlena_or_null(values, nulls, 2)};

	if (message.payload == NULL)
		store_damaged(reading->store);
	reading->reader(&message, reading->argument);
}

void
spool_read(Spool *spool, Span span, MessageReader reader, void *argument)
{
	Stream *stream = spool->table->stream;

	if (spool->id == 0)
	{
		int to = count_recent_before(spool, span.end);

		for (int i = count_recent_before(spool, span.start); i < to; i++)
			reader(list_nth(spool->recent, i), argument);
		return;
	}
	spool_store(spool);
	inserter_flush(spool->table);
	stream_run(stream,
			   &(Statement){"SELECT id, calc, payload FROM {3}"
							" WHERE spool = $1 AND at >= $2 AND at < $3 ORDER BY at, seq, number",
							{INT8OID, TIMESTAMPTZOID, TIMESTAMPTZOID},
							{TEXTOID, stream->calc_type, TEXTOID}},
			   ROW({Int64GetDatum(spool->id)}, {TimestampTzGetDatum(span.start)},
				   {TimestampTzGetDatum(span.end)}),
			   read_stored, &(Reading){stream->store, reader, argument});
}

void
spool_release(Spool *spool, Timestamp before)
{
	static const Statement release = {
		"WITH released AS (DELETE FROM {3} WHERE spool = $1 AND at >= $2 AND at < $3)"
		" SELECT FROM {3} WHERE spool = $1 AND at >= $3 LIMIT 1",
		{INT8OID, TIMESTAMPTZOID, TIMESTAMPTZOID}};

	if (spool->recent != NIL && ((Message *) linitial(spool->recent))->key.at < before)
		drop_recent(spool, count_recent_before(spool, before));
	if (spool->id == 0 || before <= spool->released)
		return;

	inserter_flush(spool->table);
	if (stream_run(spool->table->stream, &release,
				   ROW({Int64GetDatum(spool->id)}, {TimestampTzGetDatum(spool->released)},
					   {TimestampTzGetDatum(before)}),
				   NULL, NULL) == 0)
		spool->id = 0;
	spool->released = before;
}
