/*
 * zone.c
 *	  A time zone, seen as stretches of time that each keep one offset.
 *
 * Asking the server for a local time is slow.  A span, once found, answers
 * for months of rows with an addition.
 */
#include "postgres.h"

#include "datatype/timestamp.h"

#include "time/zone.h"

#define UNIX_TO_POSTGRES_SECS ((int64) (POSTGRES_EPOCH_JDATE - UNIX_EPOCH_JDATE) * SECS_PER_DAY)

/* The server can only search forward, so we start this far back. */
#define LOOK_BACK_SECS ((int64) 400 * SECS_PER_DAY)

/* Longer than any clock change, so no time after it repeats one from before the search. */
#define SETTLE_SECS ((int64) 15 * SECS_PER_DAY)

/* Later than any time that a grid can be asked for. */
#define FOREVER ((int128) 1 << 100)

static int128
from_unix(pg_time_t seconds)
{
	return (int128) (seconds - UNIX_TO_POSTGRES_SECS) * USECS_PER_SEC;
}

ZoneSpan
zone_span_at(pg_tz *zone, int128 at)
{
	pg_time_t from = (pg_time_t) (at / USECS_PER_SEC) + UNIX_TO_POSTGRES_SECS - LOOK_BACK_SECS;
	ZoneSpan span = {.start = from_unix(from + SETTLE_SECS)};

	for (bool has_changed = false;; has_changed = true)
	{
		long before;
		long after;
		int is_dst;
		pg_time_t change;
		int found = pg_next_dst_boundary(&from, &before, &is_dst, &change, &after, &is_dst, zone);

		if (found < 0)
			ereport(ERROR, errcode(ERRCODE_DATETIME_VALUE_OUT_OF_RANGE),
					errmsg("timestamp out of range"));

		span.offset_before = has_changed ? span.offset : before * USECS_PER_SEC;
		span.offset = before * USECS_PER_SEC;
		span.end = found ? from_unix(change) : FOREVER;
		if (at < span.end)
			return span;
		span.start = span.end;
		from = change;
	}
}
