/*
 * window.c
 *	  Fuzz targets for the forms of calc_policy, and for the saved state of an engine.
 */
#include "postgres.h"

#include "common/hashfn.h"
#include "libpq/pqformat.h"
#include "utils/timestamp.h"

#include "compat.h"
#include "harness.h"
#include "window/saved.h"

/* More would only be slow. */
#define MAX_REPORTS_OF_AN_EVENT 64

static void
check_forms(Datum policy)
{
	accepted();
	require(holds("SELECT $1::text::calc_policy = $1", "calc_policy", policy));
	require(same_bytes(sent_and_received("calc_policy", policy), policy));
	policy_decode(policy, CurrentMemoryContext);
}

FUZZ_TARGET(policy_text)
{
	check_forms(CALL("calc_policy_in", CStringGetDatum(take_text(input))));
}

/* In a UTF-8 database these bytes are the stored form too. */
FUZZ_TARGET(policy_binary)
{
	Datum policy = CALL("calc_policy_recv", PointerGetDatum(input));

	check_forms(policy);
	input->cursor = 0;
	policy_decode(take_varlena(input), CurrentMemoryContext);
}

/* A digest of the windows that does not depend on their order. */
static void
digest_window(const Window *window, void *digest)
{
	const bytea *calc = DatumGetByteaP(window_pack_calc(window->calc));
	int64 facts[] = {window->span.start, window->span.end, window->reason, window->events};

	*(uint64 *) digest +=
		hash_bytes_extended((const unsigned char *) facts, sizeof(facts),
							hash_bytes((const unsigned char *) calc, VARSIZE(calc)));
}

/* In place of a stream's table.  A piece's number is its place here. */
static List *pieces;

static void
take_piece(int64 number, void *engine)
{
	check_saved_state(number >= 0 && number < list_length(pieces) && list_nth(pieces, number));
	engine_load(engine, PointerGetDatum(list_nth(pieces, number)));
	lfirst(list_nth_cell(pieces, number)) = NULL;
}

static int64
put_piece(const bytea *piece, int64 events, void *engine)
{
	pieces = lappend(pieces, DatumGetByteaPCopy(PointerGetDatum(piece)));
	return list_length(pieces) - 1;
}

static void
start_engine(Engine *engine, Policy *policy, Timestamp watermark, uint64 *digest)
{
	engine_init(engine, policy, watermark, CurrentMemoryContext);
	engine->sink = digest_window;
	engine->sink_argument = digest;
}

static void
start_stream(Engine *engine, Policy *policy, Timestamp watermark, uint64 *digest)
{
	start_engine(engine, policy, watermark, digest);
	engine->pieces = memcpy(palloc(sizeof(PieceTable)),
							&(PieceTable){take_piece, put_piece, engine}, sizeof(PieceTable));
}

/* As a stream does between polls. */
static void
save_and_resume(Engine *engine, Timestamp watermark, Timestamp next_watermark)
{
	const bytea *head;
	Timestamp due;

	engine_advance(engine, watermark);
	head = engine_save(engine, &(int64){0});
	due = head != NULL ? engine_next_due(engine) : DT_NOEND;
	require(due > watermark);
	start_stream(engine, engine->policy, watermark, engine->sink_argument);
	if (head != NULL)
		engine_load(engine, PointerGetDatum(head));
	engine_settle(engine, next_watermark, due <= next_watermark);
}

static void
feed(Engine *engine, Timestamp at, int64 seq)
{
	Event event = {.row = {.value = value_from_integer(at),
						   .key = {at, seq},
						   .keyed_by = KEYED_BY_AT | KEYED_BY_SEQ,
						   .summed = true},
				   .has_id = true};

	engine_approach(engine, at);
	engine_add(engine, &event);
}

static Policy *
take_stream_policy(StringInfo input)
{
	Datum stored = CALL("calc_policy_in", CStringGetDatum(take_text(input)));
	Policy *policy = policy_decode(stored, CurrentMemoryContext);

	if (policy->fill || policy->overlap * policy->reports > MAX_REPORTS_OF_AN_EVENT)
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED), errmsg("too many windows"));
	return policy;
}

/* A policy, a time, and steps from it of a byte times a power of two. */
FUZZ_TARGET(engine_events)
{
	Policy *policy = take_stream_policy(input);
	int128 at = pq_getmsgint64(input);
	uint64 digests[2] = {0};
	Engine steady;
	Engine resumed;

	accepted();
	start_engine(&steady, policy, DT_NOBEGIN, &digests[0]);
	pieces = NIL;
	start_stream(&resumed, policy, DT_NOBEGIN, &digests[1]);
	while (IS_VALID_TIMESTAMP(at) && input->len - input->cursor >= 2)
	{
		int128 step = pq_getmsgbyte(input);
		int128 next = at + (step << pq_getmsgbyte(input) % 64);
		bool is_last = !IS_VALID_TIMESTAMP(next) || input->len - input->cursor < 2;

		feed(&steady, at, input->cursor);
		feed(&resumed, at, input->cursor);
		if (next > at || is_last)
			save_and_resume(&resumed, at, is_last ? DT_NOEND : (Timestamp) next);
		at = next;
	}
	engine_advance(&steady, DT_NOEND);
	engine_advance(&resumed, DT_NOEND);
	require(digests[0] == digests[1]);
}

/* A policy and a saved piece.  Calcs that do not combine are refused only as they meet. */
FUZZ_TARGET(engine_state)
{
	uint64 digests[2] = {0};
	Policy *policy = take_stream_policy(input);
	Datum piece = take_varlena(input);
	Engine engine;

	pieces = NIL;
	start_stream(&engine, policy, DT_NOBEGIN, &digests[0]);
	engine_load(&engine, piece);
	engine_settle(&engine, DT_NOEND, true);
	engine_advance(&engine, DT_NOEND);

	start_stream(&engine, policy, DT_NOBEGIN, &digests[1]);
	engine_load(&engine, piece);
	engine_settle(&engine, 0, true);
	feed(&engine, 0, 0);
	save_and_resume(&engine, 0, DT_NOEND);
	engine_start_flush(&engine);
	engine_advance(&engine, DT_NOEND);
	accepted();
}
