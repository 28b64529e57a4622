/*
 * zone.h
 *	  A time zone, seen as stretches of time that each keep one offset.
 */
#ifndef COMBINE_CALC_ZONE_H
#define COMBINE_CALC_ZONE_H

#include "pgtime.h"

/* start <= t < end, in microseconds as in a Timestamp.  The wall clock shows t + offset. */
typedef struct ZoneSpan
{
	int128 start;
	int128 end;
	int64 offset;
	int64 offset_before; /* the one that held just before start */
} ZoneSpan;

/* A span that holds `at`.  Its ends need not be clock changes, but none lies inside it. */
extern ZoneSpan zone_span_at(pg_tz *zone, int128 at);

#endif /* COMBINE_CALC_ZONE_H */
