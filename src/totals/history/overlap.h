/*
 * overlap.h
 *	  Imported groups of which the source has rows.
 */
#ifndef COMBINE_CALC_HISTORY_OVERLAP_H
#define COMBINE_CALC_HISTORY_OVERLAP_H

#include "rollup/total.h"
#include "totals/answer/span.h"

typedef struct Overlap Overlap;

/* It looks at these buckets, if any, under the active snapshot. */
extern Overlap *overlap_begin(Totals *totals, Span buckets, bool refuses_repeats);

/* For a Sink of an Overlap, whose groups come in order of time and then of keys. */
extern void overlap_note(const Partial *imported, void *argument);

extern void overlap_end(Overlap *overlap);

#endif /* COMBINE_CALC_HISTORY_OVERLAP_H */
