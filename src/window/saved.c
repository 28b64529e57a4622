/*
 * saved.c
 *	  The tree of pieces: opening summaries, and making new ones.
 *
 * Slices come at one end and go at the other.  So a head has a few entries of
 * each level towards either end, and each slice is rewritten once for each level.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "window/saved.h"
#include "window/trailing.h"

#define ENTRIES_IN_A_PIECE 8

/* A head with no more entries than this is left as it is. */
#define SHORT_HEAD (4 * ENTRIES_IN_A_PIECE)

static int
compare_entries(const ListCell *a, const ListCell *b)
{
	const Slice *one = &((Entry *) lfirst(a))->slice;
	const Slice *other = &((Entry *) lfirst(b))->slice;

	if (one->start != other->start || one->first == NULL || other->first == NULL)
		return compare_words(one->start, other->start);
	return calc_key_compare(one->first->key, other->first->key);
}

/* Does a late event, or a slice that release 1.0 saved, lie within it? */
static bool
is_overlapped(const Engine *engine, const List *entries, const ListCell *cell)
{
	const Entry *summary = lfirst(cell);
	const ListCell *next = lnext(entries, cell);
	int inside = slices_search(&engine->slices, 0, summary->slice.start);

	if (next != NULL && ((Entry *) lfirst(next))->slice.start <= summary->last &&
		((Entry *) lfirst(next))->is_late)
		return true;
	return inside < engine->slices.count && engine->slices.items[inside].start <= summary->last;
}

/* Opens one level.  False if none needed it. */
static bool
open_summaries(Engine *engine, Timestamp needed_before)
{
	List *entries = engine->entries;
	List *opened = NIL;
	ListCell *cell;

	list_sort(entries, compare_entries);
	slices_sort(&engine->slices);
	engine->current = NULL;
	engine->entries = NIL;
	foreach(cell, entries)
	{
		Entry *entry = lfirst(cell);

		if (entry->level > 0 &&
			(entry->slice.start < needed_before || is_overlapped(engine, entries, cell)))
			opened = lappend(opened, entry);
		else
			engine->entries = lappend(engine->entries, entry);
	}
	foreach(cell, opened)
		engine_open_summary(engine, lfirst(cell));
	return opened != NIL;
}

void
engine_settle(Engine *engine, Timestamp until, bool is_due)
{
	Policy *policy = engine->policy;
	Timestamp needed_before = DT_NOBEGIN;
	MemoryContext caller;
	ListCell *cell;

	if (engine->entries == NIL)
		return;
	caller = MemoryContextSwitchTo(engine->slices.context);

	/* Windows that close start before the first that stays open.  Early results start anywhere. */
	if (policy_has_grid(policy))
		needed_before = until == DT_NOEND || (policy->has_steps && is_due)
							? DT_NOEND
							: schedule_earliest_window(policy, until).start;
	while (open_summaries(engine, needed_before))
		CHECK_FOR_INTERRUPTS();

	if (policy->type == POLICY_TRAILING)
		trailing_resume(engine);
	else
		foreach(cell, engine->entries)
			slices_merge(&engine->slices, &((Entry *) lfirst(cell))->slice);
	MemoryContextSwitchTo(caller);
}

/* The slices that stand for summaries are known by their starts. */
static Entry *
entries_of_slices(Engine *engine, int *count)
{
	Entry *entries = palloc_extended(engine->slices.count * sizeof(Entry), MCXT_ALLOC_HUGE);
	const ListCell *summary = list_head(engine->entries);

	slices_sort(&engine->slices);
	for (*count = 0; *count < engine->slices.count; ++*count)
	{
		const Slice *slice = &engine->slices.items[*count];

		entries[*count] = (Entry){.slice = *slice, .last = slice->start};
		if (summary != NULL && ((Entry *) lfirst(summary))->slice.start == slice->start)
		{
			entries[*count] = *(Entry *) lfirst(summary);
			summary = lnext(engine->entries, summary);
		}
	}
	Assert(summary == NULL);
	return entries;
}

static int64
own_events(const Entry *entries, int count)
{
	int64 events = 0;

	for (int i = 0; i < count; i++)
		events += entries[i].level == 0 ? entries[i].slice.events : 0;
	return events;
}

static Entry
summarize(const Engine *engine, const Entry *entries)
{
	Entry summary = {.slice = entries[0].slice,
					 .last = entries[ENTRIES_IN_A_PIECE - 1].last,
					 .level = entries[0].level + 1};
	bytea *piece = write_piece(entries, ENTRIES_IN_A_PIECE);

	CHECK_FOR_INTERRUPTS();
	summary.piece = engine->pieces->put(piece, own_events(entries, ENTRIES_IN_A_PIECE),
										engine->pieces->argument);
	pfree(piece);
	summary.slice.calc = calc_copy(summary.slice.calc, CurrentMemoryContext);
	for (int i = 1; i < ENTRIES_IN_A_PIECE; i++)
	{
		summary.slice.events += entries[i].slice.events;
		calc_keep(&summary.slice.calc, calc_merge(summary.slice.calc, entries[i].slice.calc));
	}
	return summary;
}

/* The oldest entries will soon be needed, and the newest may yet change, so those stay. */
static int
summarize_runs(const Engine *engine, Entry *entries, int count)
{
	int kept = ENTRIES_IN_A_PIECE;

	for (int i = kept; i < count;)
	{
		int run = 1;

		while (run < ENTRIES_IN_A_PIECE && i + run < count - 1 &&
			   entries[i + run].level == entries[i].level)
			run++;
		entries[kept++] = run == ENTRIES_IN_A_PIECE ? summarize(engine, &entries[i]) : entries[i];
		i += run == ENTRIES_IN_A_PIECE ? run : 1;
	}
	return kept;
}

bytea *
engine_save(Engine *engine, int64 *events)
{
	int count;
	Entry *entries = engine->policy->type == POLICY_TRAILING ? trailing_entries(engine, &count)
															 : entries_of_slices(engine, &count);

	if (count == 0 && !engine_will_fill(engine))
		return NULL;
	for (int before = PG_INT32_MAX; count > SHORT_HEAD && count < before;)
	{
		before = count;
		count = summarize_runs(engine, entries, count);
	}
	*events = own_events(entries, count);
	return write_head(engine, entries, count);
}
