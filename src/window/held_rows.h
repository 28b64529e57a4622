/*
 * held_rows.h
 *	  The rows of a group, kept until they can be put in order for a batch policy.
 */
#ifndef COMBINE_CALC_HELD_ROWS_H
#define COMBINE_CALC_HELD_ROWS_H

#include "window/engine.h"

typedef struct HeldRows
{
	MemoryContext context;
	struct HeldRow *items;
	Size count;
	Size capacity;
} HeldRows;

extern void held_rows_add(HeldRows *rows, const Event *event);
extern void held_rows_merge(HeldRows *rows, const HeldRows *other);

/* Feeds them in order of (at, seq, value), with NULLs last. */
extern void held_rows_feed(HeldRows *rows, Engine *engine);

/* Between the processes of one server only. */
extern void held_rows_write(StringInfo out, const HeldRows *rows);
extern void held_rows_read(HeldRows *rows, StringInfo in);

#endif /* COMBINE_CALC_HELD_ROWS_H */
