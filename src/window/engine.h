/*
 * engine.h
 *	  From the events of one key to its windows, for queries and streams alike.
 *
 * An engine holds what its open windows need, and a watermark: every window
 * that ends by then has been reported.  Tumbling and hopping windows take
 * events in any order; the others need them in order of time.
 *
 * These functions leave garbage in the current memory context.
 */
#ifndef COMBINE_CALC_ENGINE_H
#define COMBINE_CALC_ENGINE_H

#include "nodes/pg_list.h"

#include "window/batch.h"
#include "window/slices.h"

typedef enum WindowReason
{
	REASON_TIME,
	REASON_PARTIAL,
	REASON_COUNT,
	REASON_IDLE,
	REASON_AGE,
	REASON_FLUSH,
	REASON_LATE,
	REASON_EVENT
} WindowReason;

extern const char *const window_reason_names[];

typedef struct Window
{
	Span span; /* may reach past the valid times: see schedule.h */
	WindowReason reason;
	int64 events;
	const Calc *calc;
	const text *first_id;
	CalcKey first_key; /* for a trailing window, which may part events of one time */
	CalcKey last_key;
} Window;

/* calc_pack(), except that a window to which nothing was added is {"count": 0}. */
extern Datum window_pack_calc(const Calc *calc);

/* The window and what it points to are good only during the call. */
typedef void (*WindowSink)(const Window *window, void *argument);

typedef struct Event
{
	CalcRow row;	  /* its key holds the time */
	const Calc *calc; /* keyed, and in place of the row's value; or NULL */
	bool has_id;	  /* whether windows should know their first event's id */
	const text *id;
} Event;

/* A slice that was saved, or the summary of a piece that holds several: see saved.h. */
typedef struct Entry
{
	Slice slice;
	Timestamp last; /* the start of the last slice in it */
	int level;		/* zero for a slice */
	int64 piece;
	bool is_late;
} Entry;

/* Where pieces are kept.  take() removes one, and passes it to engine_load(). */
typedef struct PieceTable
{
	void (*take)(int64 number, void *argument);
	int64 (*put)(const bytea *piece, int64 events, void *argument);
	void *argument;
} PieceTable;

typedef enum EngineMode
{
	ENGINE_NORMAL,
	ENGINE_FLUSHING, /* what ends after the horizon is cut short */
	ENGINE_LATE		 /* reports only what ends by the horizon, as late */
} EngineMode;

typedef struct Engine
{
	Policy *policy;
	WindowSink sink;
	void *sink_argument;
	EngineMode mode;
	Timestamp horizon;

	Timestamp watermark;
	Timestamp open_from; /* an event before this is in no window that is still open */

	Slices slices;	   /* an open batch is one slice */
	Slice *current;	   /* where the last event went ... */
	Span current_span; /* ... and what else goes there */
	int slices_kept;   /* by the last advance */

	Batch batch;
	struct Trail *trail;

	/* Only a stream has these. */
	const PieceTable *pieces;
	List *entries;		/* summaries; and for a trailing policy, all that was loaded */
	CalcKey newest_key; /* among those that were loaded */
	int64 fill_for;
	Timestamp last_event;
	uint8 calc_kind; /* of the calcs that a stream of calcs has brought */
	uint8 calc_keyed_by;

	/*
	 * For opening => 'single', a run is a chain of overlapping windows, from the
	 * start of the one that opened it.  This is the latest that was reported on,
	 * and the one that was found in the saved state.
	 */
	Span run;
	Span resumed_run;
} Engine;

/* engine.c */

/* An infinite time is in no window, and an error. */
extern void check_event_time(Timestamp at);

/* What it holds lives in `context`.  The caller then sets the sink. */
extern void engine_init(Engine *engine, Policy *policy, Timestamp watermark, MemoryContext context);

/* Makes every later report that ends after the present watermark a flush. */
extern void engine_start_flush(Engine *engine);

/* An engine for the events behind `main`'s watermark, in the windows that that has passed. */
extern void engine_init_late(Engine *engine, const Engine *main);

/*
 * Promises that no event before `at` will follow.  It closes a batch that has
 * expired by then, and reports other windows whenever that saves memory.
 */
extern void engine_approach(Engine *engine, Timestamp at);

/* For batches, call engine_approach() first.  It reports a batch that the event fills. */
extern void engine_add(Engine *engine, const Event *event);

/* Reports what ends by the new watermark, and forgets what is needed no longer. */
extern void engine_advance(Engine *engine, Timestamp watermark);

/* Of an engine that holds events up to its watermark: nothing is reported before this time. */
extern Timestamp engine_next_due(Engine *engine);

/* Are there empty windows still to report? */
extern bool engine_will_fill(Engine *engine);

/* Adds a copy to `entries`. */
extern void engine_hold_entry(Engine *engine, const Entry *entry);

/* Loads what a summary stands for. */
extern void engine_open_summary(Engine *engine, const Entry *summary);

/* The earliest that a lone event at this time could be reported. */
extern Timestamp engine_first_due(Policy *policy, Timestamp at);

/* sweep.c: for tumbling and hopping windows */

/*
 * Reports what ends after the watermark and by `until`, by start and then end.
 * The engine keeps all that it holds.  Without totals, only span and reason are set.
 */
extern void engine_sweep(Engine *engine, Timestamp until, bool with_totals);

/* The run that a slice belongs to, given that of the slice before it. */
extern Span engine_run_of(Engine *engine, Span run, Timestamp slice_start);

#endif /* COMBINE_CALC_ENGINE_H */
