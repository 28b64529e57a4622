/*
 * engine_state.c
 *	  Saving an engine and resuming it.  docs/format.md describes the bytes.
 *
 * The state is cut into pieces, so that a new event need not rewrite all that
 * is open.  The head has the latest slice and the rule's own fields; the other
 * pieces have only slices, and are not needed until a window is due.
 */
#include "postgres.h"

#include "libpq/pqformat.h"
#include "miscadmin.h"
#include "utils/timestamp.h"

#include "window/engine.h"

#define STATE_VERSION 1

/* A piece takes no more slices once it is this long. */
#define PIECE_BYTES (1024 * 1024)

typedef enum PieceKind
{
	PIECE_SLICES,
	PIECE_GRID_HEAD,
	PIECE_BATCH_HEAD
} PieceKind;

static void
begin_piece(StringInfo out, PieceKind kind)
{
	pq_begintypsend(out);
	pq_sendbyte(out, STATE_VERSION);
	pq_sendbyte(out, kind);
}

/* Ends a piece with slices from *next on: at least one, and none from `end` on. */
static SavedPiece *
end_piece(StringInfo out, const Slices *slices, int *next, int end)
{
	SavedPiece *piece = palloc0(sizeof(SavedPiece));

	CHECK_FOR_INTERRUPTS();
	for (; *next < end && out->len < PIECE_BYTES; ++*next)
	{
		slice_write(out, &slices->items[*next]);
		piece->events += slices->items[*next].events;
	}
	piece->state = pq_endtypsend(out);
	return piece;
}

static SavedPiece *
save_head(const Engine *engine)
{
	int latest = engine->slices.count - 1;
	StringInfoData out;

	if (engine->policy->is_batch)
	{
		begin_piece(&out, PIECE_BATCH_HEAD);
		pq_sendint64(&out, engine->batch.start);
		pq_sendint64(&out, engine->batch.last);
		pq_sendint64(&out, engine->batch.deadline);
	}
	else
	{
		begin_piece(&out, PIECE_GRID_HEAD);
		pq_sendint64(&out, engine->run.start);
		pq_sendint64(&out, engine->run.end);
	}
	return end_piece(&out, &engine->slices, &latest, engine->slices.count);
}

List *
engine_save(const Engine *engine)
{
	int earlier = engine->slices.count - 1;
	List *pieces = earlier >= 0 ? list_make1(save_head(engine)) : NIL;

	for (int i = 0; i < earlier;)
	{
		StringInfoData out;

		begin_piece(&out, PIECE_SLICES);
		pieces = lappend(pieces, end_piece(&out, &engine->slices, &i, earlier));
	}
	return pieces;
}

static void
load_batch(Engine *engine, StringInfo in)
{
	Batch *batch = &engine->batch;

	check_saved_state(engine->slices.count == 0);
	batch->start = pq_getmsgint64(in);
	batch->last = pq_getmsgint64(in);
	batch->deadline = pq_getmsgint64(in);
	slices_read_one(&engine->slices, in);
	batch->events = engine->slices.items[0].events;

	check_saved_state(in->cursor == in->len && engine->slices.items[0].start == 0 &&
					  IS_VALID_TIMESTAMP(batch->start) && IS_VALID_TIMESTAMP(batch->last) &&
					  batch->start <= batch->last && batch->last < batch->deadline &&
					  batch->deadline == saturated(batch->deadline) &&
					  batch->events <
						  (engine->policy->max_count ? engine->policy->max_count : PG_INT64_MAX));
}

void
engine_load(Engine *engine, Datum piece)
{
	bytea *bytes = DatumGetByteaPP(piece);
	StringInfoData in = {.data = VARDATA_ANY(bytes), .len = VARSIZE_ANY_EXHDR(bytes)};
	int version = pq_getmsgbyte(&in);
	int kind;

	if (version != STATE_VERSION)
		ereport(ERROR, errcode(ERRCODE_INVALID_BINARY_REPRESENTATION),
				errmsg("unsupported format version %d of open windows", version),
				errhint("If a newer combine_calc saved them, upgrade the extension."));

	kind = pq_getmsgbyte(&in);
	check_saved_state(kind <= PIECE_BATCH_HEAD &&
					  (kind == PIECE_BATCH_HEAD) == engine->policy->is_batch);
	if (kind == PIECE_BATCH_HEAD)
	{
		load_batch(engine, &in);
		return;
	}
	if (kind == PIECE_GRID_HEAD)
	{
		engine->resumed_run.start = pq_getmsgint64(&in);
		engine->resumed_run.end = pq_getmsgint64(&in);
	}
	engine->current = NULL;
	do
		slices_read_one(&engine->slices, &in);
	while (in.cursor < in.len);
}
