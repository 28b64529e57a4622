/*
 * trailing.c
 *	  The rule of calc_trailing: one window for each event, of it and those just before it.
 *
 * The window is a queue, with an entry for each event.  After a resume, older
 * events are known only by their summaries, and one of those is opened when it
 * comes to be the oldest and must lose an event.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "frame/calc_queue.h"
#include "frame/ring.h"
#include "window/trailing.h"

typedef struct Trail
{
	Ring entries;
	CalcQueue *calcs; /* of the same entries */
	int64 events;
} Trail;

static Trail *
trail_of(Engine *engine)
{
	if (engine->trail == NULL)
	{
		engine->trail = MemoryContextAllocZero(engine->slices.context, sizeof(Trail));
		ring_init(&engine->trail->entries, sizeof(Entry), engine->slices.context);
		engine->trail->calcs = calc_queue_create(engine->slices.context);
	}
	return engine->trail;
}

void
trailing_resume(Engine *engine)
{
	Trail *trail = trail_of(engine);

	for (int i = list_length(engine->entries) - 1; i >= 0; i--)
	{
		const Entry *entry = list_nth(engine->entries, i);

		*(Entry *) ring_push_oldest(&trail->entries) = *entry;
		calc_queue_push_oldest(trail->calcs, entry->slice.calc);
		trail->events += entry->slice.events;
	}
	list_free_deep(engine->entries);
	engine->entries = NIL;
}

/* Leaves at most so many events, and only those less than `size` before a time. */
static void
trim(Engine *engine, int64 max_events, Timestamp at)
{
	Trail *trail = trail_of(engine);
	int64 size = engine->policy->size;

	while (trail->events > 0)
	{
		Entry oldest = *(Entry *) ring_at(&trail->entries, 0);

		if (trail->events <= max_events && (size == 0 || (int128) oldest.slice.start + size > at))
			break;
		CHECK_FOR_INTERRUPTS();
		ring_drop_oldest(&trail->entries);
		calc_queue_pop(trail->calcs);
		trail->events -= oldest.slice.events;
		if (oldest.level > 0)
		{
			engine_open_summary(engine, &oldest);
			trailing_resume(engine);
		}
		slice_free(&oldest.slice);
	}
}

static Calc *
calc_of_event(const Event *event, Calc *scratch)
{
	calc_init(scratch);
	return event->calc != NULL ? calc_merge(scratch, event->calc) : calc_add(scratch, &event->row);
}

/* Only a stream will save it, and so needs more of it than its time. */
static Entry
entry_of_event(const Engine *engine, const Event *event, const Calc *calc)
{
	Entry entry = {.slice = {.start = event->row.key.at, .events = 1}, .last = event->row.key.at};

	if (event->has_id)
	{
		entry.slice.calc = calc_copy(calc, engine->slices.context);
		slice_note_event(&engine->slices, &entry.slice, event->row.key, event->id);
	}
	return entry;
}

static void
report(const Engine *engine, const Slice *oldest, CalcKey newest, WindowReason reason, int64 events,
	   const Calc *calc)
{
	Window window = {.span = {oldest->start, newest.at},
					 .reason = reason,
					 .events = events,
					 .calc = calc,
					 .last_key = newest};

	if (oldest->first != NULL)
	{
		window.first_id = oldest->first->id;
		window.first_key = oldest->first->key;
	}
	engine->sink(&window, engine->sink_argument);
}

void
trailing_add(Engine *engine, const Event *event)
{
	Trail *trail = trail_of(engine);
	int64 max_count = engine->policy->max_count;
	Calc scratch;
	const Calc *calc = calc_of_event(event, &scratch);

	trim(engine, max_count != 0 ? max_count - 1 : PG_INT64_MAX, event->row.key.at);
	*(Entry *) ring_push(&trail->entries) = entry_of_event(engine, event, calc);
	calc_queue_push(trail->calcs, calc);
	trail->events++;
	report(engine, &((Entry *) ring_at(&trail->entries, 0))->slice, event->row.key, REASON_EVENT,
		   trail->events, calc_queue_total(trail->calcs, &scratch));
}

bool
trailing_is_late(const Engine *engine, CalcKey key)
{
	return key.at < engine->watermark || calc_key_compare(key, engine->newest_key) < 0;
}

void
trailing_add_late(Engine *engine, const Event *event)
{
	Calc scratch;
	Entry entry = entry_of_event(engine, event, calc_of_event(event, &scratch));

	entry.is_late = true;
	report(engine, &entry.slice, event->row.key, REASON_LATE, 1, entry.slice.calc);
	engine_hold_entry(engine, &entry);
	slice_free(&entry.slice);
}

void
trailing_advance(Engine *engine)
{
	Trail *trail = trail_of(engine);
	int64 max_count = engine->policy->max_count;

	trim(engine,
		 engine->watermark == DT_NOEND ? 0
		 : max_count != 0			   ? max_count - 1
									   : PG_INT64_MAX,
		 engine->watermark);
	engine->open_from =
		trail->events > 0 ? ((Entry *) ring_at(&trail->entries, 0))->slice.start : DT_NOEND;
}

Entry *
trailing_entries(const Engine *engine, int *count)
{
	const Ring *ring = &engine->trail->entries;
	Entry *entries = palloc_extended(ring->count * sizeof(Entry), MCXT_ALLOC_HUGE);

	for (*count = 0; (Size) *count < ring->count; ++*count)
		entries[*count] = *(Entry *) ring_at(ring, *count);
	return entries;
}

Timestamp
trailing_expiry(const Engine *engine)
{
	const Ring *ring = &engine->trail->entries;

	return batch_timeout(((Entry *) ring_at(ring, ring->count - 1))->last, engine->policy->size);
}
