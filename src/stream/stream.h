/*
 * stream.h
 *	  A stream's tables, and the one way in which rows are read from and added to them.
 *
 *	{0}	events		what users insert into; an event stays until the watermark reaches it
 *	{1}	progress	one row: the watermark.  Its lock makes polls take turns.
 *	{2}	open		saved engines, by the time that each is next due
 *	{3}	messages	the payloads of open windows
 *	{4}	ready		closed windows that max_windows held back
 */
#ifndef COMBINE_CALC_STREAM_H
#define COMBINE_CALC_STREAM_H

#include "miscadmin.h"

#include "store/store.h"
#include "window/engine.h"

#define STREAM_KIND "stream"

#define MAX_PAYLOAD_BYTES (256 * 1024 * 1024)

/*
 * A poll has both sorts, two spools and two inserters at once, so they share
 * work_mem.  The sort of its work gains most from memory.
 */
#define WORK_SORT_KB (work_mem / 2)
#define OUTPUT_SORT_KB (work_mem / 8)
#define SPOOL_KB (work_mem / 8)
#define INSERTER_KB (work_mem / 16)

typedef enum StreamSetting
{
	SETTING_POLICY,
	SETTING_LATENESS
} StreamSetting;

/* Good for one call, between store_enter() and store_leave(). */
typedef struct Stream
{
	Store *store;
	Policy *policy;
	int64 lateness;
	Oid calc_type;
	Oid value_type;
	Oid payload_type; /* json or xml */
	int64 last_number;
} Stream;

/* Rows of our tables are numbered, for their order and their primary keys. */
static inline int64
stream_next_number(Stream *stream)
{
	return ++stream->last_number;
}

extern void stream_init(Stream *stream, Store *store);

/* A negative lateness, or one in months, is an error. */
extern int64 lateness_in_usecs(const Interval *lateness);

#define MAX_COLUMNS 10

/* Lists of types end at the first InvalidOid. */
typedef struct Statement
{
	const char *template; /* as for store_plan() */
	Oid parameters[MAX_COLUMNS];
	Oid columns[MAX_COLUMNS];
} Statement;

/* Runs in a memory context that is reset after each row.  It must not run statements. */
typedef void (*RowReader)(const Datum *values, const bool *nulls, void *argument);

/* Checks the columns, passes each row to the reader if there is one, and counts them. */
extern uint64 stream_run(Stream *stream, const Statement *statement,
						 const NullableDatum *parameters, RowReader reader, void *argument);

#define ROW(...) ((NullableDatum[]){__VA_ARGS__})

static inline NullableDatum
pointer_or_null(const void *pointer)
{
	return (NullableDatum){PointerGetDatum(pointer), pointer == NULL};
}

/* A detoasted varlena from a row, or NULL. */
static inline text *
varlena_or_null(const Datum *values, const bool *nulls, int column)
{
	return nulls[column] ? NULL : PG_DETOAST_DATUM_PACKED(values[column]);
}

extern TupleDesc describe_columns(const Oid *types);

/* Gathers rows for one INSERT, which reads them as the relation `new_rows`. */
typedef struct Inserter
{
	Stream *stream;
	const char *template;
	TupleDesc columns;
	Tuplestorestate *rows;
} Inserter;

extern void inserter_begin(Inserter *inserter, Stream *stream, const char *template,
						   const Oid *types);
extern void inserter_add(Inserter *inserter, const NullableDatum *row);
extern void inserter_flush(Inserter *inserter);

/* Flushes it too. */
extern void inserter_end(Inserter *inserter);

#endif /* COMBINE_CALC_STREAM_H */
