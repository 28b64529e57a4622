/*
 * grid.h
 *	  The instants at which buckets start: origin + shift + k * width on a wall clock.
 */
#ifndef COMBINE_CALC_GRID_H
#define COMBINE_CALC_GRID_H

#include "datatype/timestamp.h"

#include "window/zone.h"

/* Good in this process only, as it points to a zone.  Nothing in it needs freeing. */
typedef struct Grid
{
	int32 months;	  /* the width is either months ... */
	int128 usecs;	  /* ... or microseconds on the wall clock */
	Timestamp anchor; /* origin + shift */
	pg_tz *zone;	  /* NULL for UTC, and for times that have no zone */
	ZoneSpan span;	  /* the last one used */
} Grid;

/* NULL for a zone that is always UTC.  An unknown name is an error. */
extern pg_tz *grid_find_zone(const char *name);

/* origin is NULL for the default.  Errors call the width by width_name. */
extern void grid_init(Grid *grid, const char *width_name, const Interval *width, pg_tz *zone,
					  const Timestamp *origin, const Interval *shift);

/*
 * The latest grid instant at or before `at`, and the earliest after it.  Times
 * are microseconds as in a Timestamp, but wide, so that nothing overflows:
 * grid_timestamp() narrows one, or raises "timestamp out of range".
 */
extern int128 grid_floor(Grid *grid, int128 at);
extern int128 grid_next(Grid *grid, int128 at);
extern Timestamp grid_timestamp(int128 at);

/* From a grid instant until this time, the instants are grid->usecs apart. */
extern int128 grid_regular_until(Grid *grid, int128 instant);

#endif /* COMBINE_CALC_GRID_H */
