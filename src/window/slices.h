/*
 * slices.h
 *	  Events summed up by slice: a stretch of time that no window divides.
 */
#ifndef COMBINE_CALC_SLICES_H
#define COMBINE_CALC_SLICES_H

#include "lib/stringinfo.h"

#include "calc/calc.h"

/* Which event came first, by (at, seq).  Only streams ask. */
typedef struct FirstEvent
{
	CalcKey key;
	text *id; /* or NULL */
} FirstEvent;

typedef struct Slice
{
	Timestamp start;
	int64 events;
	Calc *calc;
	FirstEvent *first; /* or NULL */
} Slice;

/* While slices come in order of time they need no index; the first that does not makes one. */
typedef struct Slices
{
	MemoryContext context;
	Slice *items;
	int count;
	int capacity;
	struct slice_index_hash *index;
} Slices;

/* Makes the slice if it is new.  The pointer is good until the next is made, or they move. */
extern Slice *slices_get(Slices *slices, Timestamp start);
extern void slices_sort(Slices *slices);

/* Of sorted slices: the position of the first from `from` on that starts at `at` or later. */
extern int slices_search(const Slices *slices, int from, Timestamp at);
extern void slices_drop_first(Slices *slices, int count);

extern void slice_free(const Slice *slice);
extern void slices_merge(Slices *slices, const Slice *other);
extern void slice_note_event(const Slices *slices, Slice *slice, CalcKey key, const text *id);

/*
 * A portable form.  What is read is checked, and lives in the current memory
 * context and the two scratch arguments.
 */
extern void slice_write(StringInfo out, const Slice *slice, bool in_utf8);
extern Slice slice_read(StringInfo in, bool in_utf8, Calc *scratch, FirstEvent *first);
extern void check_saved_state(bool is_valid);

/* A length and the bytes.  What is written must have a full header. */
extern void write_varlena(StringInfo out, const struct varlena *bytes);
extern struct varlena *read_varlena(StringInfo in);

#endif /* COMBINE_CALC_SLICES_H */
