/*
 * stats.h
 *	  The optional fields of a working calc: its sum of squares and its histogram.
 *
 * Both lie in one block in the calc's tail, so a calc without them is no
 * larger.  A calc has the block exactly when it keeps them and has a value.
 * Functions that return a Calc follow the rule in calc.h.
 */
#ifndef COMBINE_CALC_STATS_H
#define COMBINE_CALC_STATS_H

#include "calc/calc.h"

/* It is followed by the room for squares, for the bins' counts, and for their keys. */
typedef struct CalcStats
{
	uint32 square_room; /* in bytes */
	uint32 bin_room;

	/* For exact numbers the squares are head + a numeric; for floats, a range of limbs. */
	int128 head;
	int32 scale;   /* decimal places of the head, or the number of the first limb */
	uint32 length; /* bytes of the numeric, or limbs */

	uint32 bin_count;
	uint32 merges; /* how often neighbouring bins have been merged */
} CalcStats;

static inline CalcStats *
calc_stats_of(const Calc *calc)
{
	return (CalcStats *) ((char *) calc + calc->stats_offset);
}

static inline bool
calc_has_squares(const Calc *calc)
{
	return calc->keeps != KEEP_BASIC && calc->stats_offset != 0;
}

static inline bool
calc_has_histogram(const Calc *calc)
{
	return calc->keeps == KEEP_SKETCH && calc->stats_offset != 0;
}

static inline uint64 *
stats_squares(const CalcStats *stats)
{
	return (uint64 *) (stats + 1);
}

static inline int64 *
stats_counts(const CalcStats *stats)
{
	return (int64 *) ((char *) (stats + 1) + stats->square_room);
}

static inline int32 *
stats_keys(const CalcStats *stats)
{
	return (int32 *) (stats_counts(stats) + stats->bin_room);
}

static inline Size
stats_size(Size square_room, Size bin_room)
{
	return MAXALIGN(sizeof(CalcStats) + square_room + bin_room * (sizeof(int64) + sizeof(int32)));
}

/* calc.c: makes the block if it is not there, and gives it at least this much room. */
pg_nodiscard extern Calc *calc_reserve_stats(Calc *calc, Size square_bytes, Size bins);

/* stats.c: for the fields that the calc keeps.  With a sign of -1 they take away what was added. */
pg_nodiscard extern Calc *stats_add(Calc *calc, CalcValue number, int sign);
pg_nodiscard extern Calc *stats_merge(Calc *calc, const Calc *other, int sign);

/* For a calc that came from outside: what is wrong with these fields, or NULL. */
extern const char *stats_fault(const Calc *calc);

#endif /* COMBINE_CALC_STATS_H */
