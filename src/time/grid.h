/*
 * grid.h
 *	  The instants at which buckets start: origin + shift + k * width on a wall clock.
 */
#ifndef COMBINE_CALC_GRID_H
#define COMBINE_CALC_GRID_H

#include "catalog/pg_type_d.h"
#include "utils/date.h"
#include "utils/timestamp.h"

#include "time/zone.h"

/* Good in this process only, as it points to a zone.  Nothing in it needs freeing. */
typedef struct Grid
{
	int32 months;	  /* the width is either months ... */
	int128 usecs;	  /* ... or microseconds on the wall clock */
	Timestamp anchor; /* origin + shift */
	pg_tz *zone;	  /* NULL for UTC, and for times that have no zone */
	ZoneSpan span;	  /* the last one used */
} Grid;

/* Later than any finite time of any type. */
#define TIME_INFINITY ((int128) 1 << 96)

static inline bool
time_is_finite(int128 time)
{
	return time > -TIME_INFINITY && time < TIME_INFINITY;
}

/* A timestamptz, timestamp or date as a wide time.  The last two are read as UTC. */
static inline int128
time_from_datum(Oid type, Datum datum)
{
	if (type == DATEOID)
		return DATE_NOT_FINITE(DatumGetDateADT(datum))
				   ? (DatumGetDateADT(datum) < 0 ? -TIME_INFINITY : TIME_INFINITY)
				   : (int128) DatumGetDateADT(datum) * USECS_PER_DAY;
	return TIMESTAMP_NOT_FINITE(DatumGetTimestamp(datum))
			   ? (DatumGetTimestamp(datum) < 0 ? -TIME_INFINITY : TIME_INFINITY)
			   : DatumGetTimestamp(datum);
}

/* The way back.  A date is rounded down.  Past the range of the type, it gives an infinity. */
extern Datum time_to_datum(Oid type, int128 time);

/*
 * From the session's wall clock to UTC, or back.  Near a clock change that has more
 * than one answer, and this gives the earliest for a side of -1, or else the latest.
 */
extern int128 time_across_zone(int128 time, bool to_utc, int side);

/*
 * An instant as a time of that type, for which a timestamp or a date is on the
 * session's wall clock.
 */
extern Timestamp time_as_of_type(TimestampTz instant, Oid type);

/* With months of 30 days, as intervals compare. */
static inline int128
interval_length(const Interval *interval)
{
	return ((int128) interval->month * DAYS_PER_MONTH + interval->day) * USECS_PER_DAY +
		   interval->time;
}

/* NULL for a zone that is always UTC.  An unknown name is an error. */
extern pg_tz *grid_find_zone(const char *name);

/* Refuses a name such as '6 hours', which the server would take for a POSIX rule. */
extern void grid_check_zone_name(const char *name);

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

/* In microseconds. */
extern double grid_mean_width(const Grid *grid);

/* For many times on one grid.  For start <= at < end, a bucket starts here and at every step on. */
typedef struct GridCursor
{
	Grid grid;
	Timestamp start;
	Timestamp end;
	uint64 step;
} GridCursor;

extern void grid_find_stretch(GridCursor *cursor, Timestamp at);

static inline bool
grid_in_stretch(const GridCursor *cursor, Timestamp at)
{
	return at >= cursor->start && at < cursor->end;
}

static inline Timestamp
grid_bucket_in_stretch(const GridCursor *cursor, Timestamp at)
{
	/* Unsigned, as two timestamps can be further apart than an int64 holds. */
	return (Timestamp) ((uint64) at - ((uint64) at - (uint64) cursor->start) % cursor->step);
}

static inline Timestamp
grid_bucket(GridCursor *cursor, Timestamp at)
{
	if (unlikely(!grid_in_stretch(cursor, at)))
	{
		if (TIMESTAMP_NOT_FINITE(at))
			return at;
		grid_find_stretch(cursor, at);
	}
	return grid_bucket_in_stretch(cursor, at);
}

#endif /* COMBINE_CALC_GRID_H */
