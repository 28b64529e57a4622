/*
 * grid.c
 *	  The instants at which buckets start.
 *
 * The grid is regular on the wall clock.  In a zone, each grid time becomes the
 * instants at which the clock shows it.  One that the clock skips falls at the
 * jump.  One that it shows twice counts twice for widths under a day, and else
 * the first time only.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/datetime.h"
#include "utils/fmgrprotos.h"
#include "utils/timestamp.h"

#include "compat.h"
#include "time/grid.h"

/* 2000-01-03, a Monday.  Widths in months start from 2000-01-01, which is zero. */
#define DEFAULT_ORIGIN (2 * USECS_PER_DAY)

/* The calendar repeats every 400 years; we work in the ones from 2000 on. */
#define MONTHS_PER_ERA (400 * MONTHS_PER_YEAR)
#define DAYS_PER_ERA 146097

/* More than any zone's offset: an instant this far from a wall time does not show it. */
#define BEYOND_ANY_OFFSET (15 * USECS_PER_DAY)

/* A wall clock time, split as month arithmetic needs it. */
typedef struct MonthTime
{
	int64 month; /* since January 2000 */
	int day;	 /* of the month, from 1 */
	int64 usecs; /* of the day */
} MonthTime;

static inline int128
floor_divide(int128 dividend, int128 divisor)
{
	/* A 128-bit division is a library call, and nearly always needless. */
	int128 quotient = likely(dividend == (int64) dividend && divisor == (int64) divisor)
						  ? (int64) dividend / (int64) divisor
						  : dividend / divisor;

	return quotient - (quotient * divisor > dividend);
}

static MonthTime
split_months(int128 wall)
{
	int128 days = floor_divide(wall, USECS_PER_DAY);
	int128 era = floor_divide(days, DAYS_PER_ERA);
	MonthTime time = {.usecs = (int64) (wall - days * USECS_PER_DAY)};
	int year;
	int month;

	j2date((int) (days - era * DAYS_PER_ERA) + POSTGRES_EPOCH_JDATE, &year, &month, &time.day);
	time.month = (int64) era * MONTHS_PER_ERA + (year - 2000) * MONTHS_PER_YEAR + month - 1;
	return time;
}

/* A day that the month lacks becomes its last. */
static int128
add_months(MonthTime time, int64 months)
{
	int128 era = floor_divide(time.month + months, MONTHS_PER_ERA);
	int month = (int) (time.month + months - era * MONTHS_PER_ERA);
	int year = 2000 + month / MONTHS_PER_YEAR;
	int day = Min(time.day, day_tab[isleap(year)][month % MONTHS_PER_YEAR]);
	int days = date2j(year, month % MONTHS_PER_YEAR + 1, day) - POSTGRES_EPOCH_JDATE;

	return (era * DAYS_PER_ERA + days) * USECS_PER_DAY + time.usecs;
}

/* The latest grid time at or before `wall`, moved on by so many steps. */
static int128
wall_grid_time(const Grid *grid, int128 wall, int steps)
{
	MonthTime anchor;
	int64 k;

	if (grid->months == 0)
		return grid->anchor +
			   (floor_divide(wall - grid->anchor, grid->usecs) + steps) * grid->usecs;

	anchor = split_months(grid->anchor);
	k = (int64) floor_divide(split_months(wall).month - anchor.month, grid->months);
	if (add_months(anchor, k * grid->months) > wall)
		k--;
	return add_months(anchor, (k + steps) * grid->months);
}

static const ZoneSpan *
span_at(Grid *grid, int128 at)
{
	if (unlikely(at < grid->span.start || at >= grid->span.end))
	{
		CHECK_FOR_INTERRUPTS();
		grid->span = zone_span_at(grid->zone, at);
	}
	return &grid->span;
}

/* The earliest grid time that counts in a span: past those shown before, for wide buckets. */
static int128
first_counted_time(const Grid *grid, const ZoneSpan *span)
{
	bool counts_repeats = grid->months == 0 && grid->usecs < USECS_PER_DAY;

	if (counts_repeats)
		return span->start + Min(span->offset, span->offset_before);
	return span->start + span->offset_before;
}

/* Skipped times, which come before the span's first, fall at its start. */
static int128
instant_in_span(const ZoneSpan *span, int128 wall)
{
	return Max(wall - span->offset, span->start);
}

int128
grid_floor(Grid *grid, int128 at)
{
	if (grid->zone == NULL)
		return wall_grid_time(grid, at, 0);
	for (;;)
	{
		const ZoneSpan *span = span_at(grid, at);
		int128 wall = wall_grid_time(grid, at + span->offset, 0);

		if (wall >= first_counted_time(grid, span))
			return instant_in_span(span, wall);

		/* Unless the clock has just gone back over a later grid time, go straight to this one. */
		at = span->start - 1;
		if (wall_grid_time(grid, wall, 1) >= span->start + span->offset_before)
			at = Min(at, wall + BEYOND_ANY_OFFSET);
	}
}

int128
grid_next(Grid *grid, int128 at)
{
	if (grid->zone == NULL)
		return wall_grid_time(grid, at, 1);
	for (int128 from = at + 1;;)
	{
		const ZoneSpan *span = span_at(grid, from);
		int128 earliest = first_counted_time(grid, span);
		int128 wall;

		if (from > span->start)
			earliest = Max(earliest, from + span->offset);
		wall = wall_grid_time(grid, earliest - 1, 1);
		if (wall - span->offset < span->end)
			return instant_in_span(span, wall);
		from = Max(span->end, wall - BEYOND_ANY_OFFSET);
	}
}

int128
grid_regular_until(Grid *grid, int128 instant)
{
	const ZoneSpan *span;

	if (grid->months != 0)
		return instant;
	if (grid->zone == NULL)
		return END_TIMESTAMP;

	/* An instant at a span's very start may stand for a grid time that the clock skipped. */
	span = span_at(grid, instant);
	return instant > span->start ? span->end : instant;
}

Timestamp
grid_timestamp(int128 at)
{
	if (!IS_VALID_TIMESTAMP(at))
		ereport(ERROR, errcode(ERRCODE_DATETIME_VALUE_OUT_OF_RANGE),
				errmsg("timestamp out of range"),
				errdetail("A bucket or window reaches past the times that a timestamp can hold."));
	return (Timestamp) at;
}

double
grid_mean_width(const Grid *grid)
{
	return grid->months != 0 ? (double) grid->months * DAYS_PER_ERA / MONTHS_PER_ERA * USECS_PER_DAY
							 : (double) grid->usecs;
}

Datum
time_to_datum(Oid type, int128 time)
{
	int128 days = floor_divide(time, USECS_PER_DAY);

	if (type == DATEOID)
		return DateADTGetDatum(IS_VALID_DATE(days) ? (DateADT) days
							   : days < 0		   ? DATEVAL_NOBEGIN
												   : DATEVAL_NOEND);
	return TimestampGetDatum(IS_VALID_TIMESTAMP(time) ? (Timestamp) time
							 : time < 0				  ? DT_NOBEGIN
													  : DT_NOEND);
}

int128
time_across_zone(int128 time, bool to_utc, int side)
{
	int128 before;
	int128 after;

	if (!IS_VALID_TIMESTAMP(time))
		return time;
	before = zone_span_at(session_timezone, time - 2 * USECS_PER_DAY).offset;
	after = zone_span_at(session_timezone, time + 2 * USECS_PER_DAY).offset;
	before = to_utc ? time - before : time + before;
	after = to_utc ? time - after : time + after;
	return side < 0 ? Min(before, after) : Max(before, after);
}

/* An interval has a number and then a unit.  A rule that anyone means has a name first. */
void
grid_check_zone_name(const char *name)
{
	const char *number = name + strspn(name, " @+-.");
	const char *after_number;

	if (pg_ascii_toupper(*number) == 'P')
		number += pg_ascii_toupper(number[1]) == 'T' ? 2 : 1;
	after_number = number + strspn(number, "0123456789:.");
	if (after_number > number && *after_number != '\0')
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("time zone \"%s\" not recognized", name),
				errdetail("It looks like an interval."),
				errhint("To move the buckets, pass it as shift => '%s'.", name));
}

/* Abbreviations such as PST are left out: a setting decides what they mean. */
pg_tz *
grid_find_zone(const char *name)
{
	pg_tz *zone = pg_tzset(name);
	long offset;

	if (zone == NULL || *name == '\0' || !pg_tz_acceptable(zone))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("time zone \"%s\" not recognized", name),
				errhint("Give \"timezone\" a name from pg_timezone_names, such as "
						"'America/New_York'."));
	return pg_get_timezone_offset(zone, &offset) && offset == 0 ? NULL : zone;
}

static void
check_finite(bool is_finite, const char *argument)
{
	if (!is_finite)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("%s must be finite", argument));
}

void
grid_init(Grid *grid, const char *width_name, const Interval *width, pg_tz *zone,
		  const Timestamp *origin, const Interval *shift)
{
	Timestamp start = origin ? *origin : width->month != 0 ? 0 : DEFAULT_ORIGIN;
	int128 usecs = (int128) width->day * USECS_PER_DAY + width->time;

	check_finite(!INTERVAL_NOT_FINITE(width), width_name);
	check_finite(!INTERVAL_NOT_FINITE(shift), "shift");
	check_finite(!TIMESTAMP_NOT_FINITE(start), "origin");
	if (width->month != 0 && (width->day != 0 || width->time != 0))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("%s cannot mix months with smaller units", width_name),
				errhint("Give it in months and years alone, or in days and less."));
	if (width->month <= 0 && usecs <= 0)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("%s must be positive", width_name));

	*grid = (Grid){.months = width->month, .usecs = usecs, .zone = zone};
	grid->anchor = grid_timestamp(add_months(split_months(start), shift->month) +
								  (int128) shift->day * USECS_PER_DAY + shift->time);
}

Timestamp
time_as_of_type(TimestampTz instant, Oid type)
{
	return type == TIMESTAMPTZOID ? instant
								  : DatumGetTimestamp(DirectFunctionCall1(
										timestamptz_timestamp, TimestampTzGetDatum(instant)));
}

void
grid_find_stretch(GridCursor *cursor, Timestamp at)
{
	Timestamp start = grid_timestamp(grid_floor(&cursor->grid, at));
	int128 end = grid_regular_until(&cursor->grid, start);
	int128 step = cursor->grid.usecs;

	/* An uneven bucket stands alone.  Finding its end pays only if rows come to it again. */
	if (end <= at)
	{
		end = start == cursor->start ? grid_next(&cursor->grid, at) : at + 1;
		step = end - start;
	}
	cursor->start = start;
	cursor->end = (Timestamp) Min(end, END_TIMESTAMP);
	cursor->step = (uint64) Min(step, PG_UINT64_MAX);
}
