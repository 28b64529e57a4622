/*
 * spool.h
 *	  The messages, or events with a payload, that the open windows of one key hold.
 */
#ifndef COMBINE_CALC_SPOOL_H
#define COMBINE_CALC_SPOOL_H

#include "stream/inserter.h"

/*
 * A message keeps its own value, and the engine only counts it.  So where a
 * window comes out in several rows, each has the totals of its own messages.
 */
typedef struct Message
{
	CalcKey key;
	const text *id;				/* or NULL */
	const struct varlena *calc; /* stored form; NULL if it has no value */
	const text *payload;
} Message;

/* first <= (at, seq) <= last */
typedef struct KeyRange
{
	CalcKey first;
	CalcKey last;
} KeyRange;

typedef struct Spool
{
	Inserter *table;
	int64 id;			/* of its rows in the table; zero if it has none */
	Timestamp released; /* none of those is before this */
	MemoryContext context;
	List *recent; /* the messages that are not in the table, in order */
	Size recent_bytes;
} Spool;

typedef void (*MessageReader)(const Message *message, void *argument);

/* All spools of a stream share one inserter. */
extern void spool_begin_table(Inserter *table, Stream *stream);

/* What it holds in memory lives in `context`. */
extern void spool_init(Spool *spool, Inserter *table, MemoryContext context);

/* Messages come in order of (at, seq), though the table may hold later ones. */
extern void spool_add(Spool *spool, const Message *message);

/* In order of (at, seq).  The reader must not run statements. */
extern void spool_read(Spool *spool, KeyRange range, MessageReader reader, void *argument);

extern void spool_release(Spool *spool, Timestamp before);

/* Moves everything to the table, and returns the id to resume with. */
extern int64 spool_store(Spool *spool);

#endif /* COMBINE_CALC_SPOOL_H */
