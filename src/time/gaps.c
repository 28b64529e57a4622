/*
 * gaps.c
 *	  calc_carry and calc_interpolate: values for the rows that have none.
 *
 * "Before" and "after" are in time, whichever way the window is ordered.  So a
 * call tracks the nearest value on either side in the partition, and learns
 * from the first two times that differ which side is the earlier.
 */
#include "postgres.h"

#include <math.h>

#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "utils/datum.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/timestamp.h"
#include "windowapi.h"

#include "compat.h"
#include "time/grid.h"

PG_FUNCTION_INFO_V1(calc_carry);
PG_FUNCTION_INFO_V1(calc_interpolate);

#define ARG_VALUE 0
#define ARG_AT 1
#define ARG_MAX_GAP 2

#define NO_ROW (-1)

/* A row that has both a value and a time. */
typedef struct KnownRow
{
	int64 position;
	int128 at;
	Datum value; /* a copy: to read the row again could cost the length of the gap */
} KnownRow;

typedef struct Neighbours
{
	WindowObject window;
	Oid time_type;
	int16 value_length;
	bool value_by_value;
	int direction; /* of time as positions rise; 1 if all times are the same */
	bool has_last_at;
	int128 last_at;
	KnownRow behind;
	KnownRow ahead;
	int64 searched; /* rows up to here have been looked at for `ahead` */
} Neighbours;

/* False past the end of the partition. */
static bool
read_argument(const Neighbours *rows, int argument, int64 position, NullableDatum *datum)
{
	bool is_out;

	CHECK_FOR_INTERRUPTS();
	datum->value = WinGetFuncArgInPartition(rows->window, argument,
											(int) (position - WinGetCurrentPosition(rows->window)),
											WINDOW_SEEK_CURRENT, false, &datum->isnull, &is_out);
	return !is_out;
}

static int
find_direction(const Neighbours *rows)
{
	NullableDatum first = {.isnull = true};
	NullableDatum time;

	for (int64 position = 0; read_argument(rows, ARG_AT, position, &time); position++)
	{
		if (first.isnull)
			first = time;
		else if (!time.isnull && time_from_datum(rows->time_type, time.value) !=
									 time_from_datum(rows->time_type, first.value))
			return time_from_datum(rows->time_type, time.value) >
						   time_from_datum(rows->time_type, first.value)
					   ? 1
					   : -1;
	}
	return 1;
}

static Neighbours *
neighbours_of(FunctionCallInfo fcinfo)
{
	Neighbours *rows = WinGetPartitionLocalMemory(PG_WINDOW_OBJECT(), sizeof(Neighbours));

	if (rows->window == NULL)
	{
		rows->window = PG_WINDOW_OBJECT();
		rows->time_type = getBaseType(get_fn_expr_argtype(fcinfo->flinfo, ARG_AT));
		get_typlenbyval(get_fn_expr_argtype(fcinfo->flinfo, ARG_VALUE), &rows->value_length,
						&rows->value_by_value);
		rows->behind.position = rows->ahead.position = NO_ROW;
		rows->direction = find_direction(rows);
	}
	return rows;
}

static void
check_order(FunctionCallInfo fcinfo, Neighbours *rows, int128 at)
{
	if (rows->has_last_at && (at - rows->last_at) * rows->direction < 0)
		ereport(ERROR, errcode(ERRCODE_DATA_EXCEPTION),
				errmsg("the rows of %s are not in order of time",
					   get_func_name(fcinfo->flinfo->fn_oid)),
				errhint("Put ORDER BY on that time, ascending or descending, in the OVER clause."));
	rows->has_last_at = true;
	rows->last_at = at;
}

static void
remember(Neighbours *rows, KnownRow *known, KnownRow row)
{
	MemoryContext caller = MemoryContextSwitchTo(GetMemoryChunkContext(rows));

	if (!rows->value_by_value && known->value != (Datum) 0)
		pfree(DatumGetPointer(known->value));
	row.value = datumCopy(row.value, rows->value_by_value, rows->value_length);
	*known = row;
	MemoryContextSwitchTo(caller);
}

/* Each row is looked at once, however long a gap is. */
static void
look_ahead(Neighbours *rows, int64 current)
{
	NullableDatum value;
	NullableDatum time;

	if (rows->ahead.position > current)
		return;
	rows->ahead.position = NO_ROW;
	for (rows->searched = Max(rows->searched, current);
		 read_argument(rows, ARG_AT, rows->searched + 1, &time);)
	{
		read_argument(rows, ARG_VALUE, ++rows->searched, &value);
		if (!value.isnull && !time.isnull)
		{
			remember(rows, &rows->ahead,
					 (KnownRow){rows->searched, time_from_datum(rows->time_type, time.value),
								value.value});
			return;
		}
	}
}

/* Returns whether the current row is a gap: it has a time, and no value. */
static bool
visit_row(FunctionCallInfo fcinfo, Neighbours *rows, NullableDatum *value, int128 *at)
{
	int64 current = WinGetCurrentPosition(rows->window);
	NullableDatum time;

	time.value = WinGetFuncArgCurrent(rows->window, ARG_AT, &time.isnull);
	value->value = WinGetFuncArgCurrent(rows->window, ARG_VALUE, &value->isnull);
	fcinfo->isnull = value->isnull;
	if (time.isnull)
		return false;
	*at = time_from_datum(rows->time_type, time.value);
	check_order(fcinfo, rows, *at);
	if (!value->isnull)
		remember(rows, &rows->behind, (KnownRow){current, *at, value->value});
	WinSetMarkPosition(rows->window, current);
	return value->isnull;
}

/* With months of 30 days, as intervals compare. */
static bool
is_within_max_gap(const Neighbours *rows, int128 one, int128 other)
{
	bool isnull;
	Datum max_gap = WinGetFuncArgCurrent(rows->window, ARG_MAX_GAP, &isnull);

	if (!isnull && interval_length(DatumGetIntervalP(max_gap)) < 0)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("max_gap must not be negative"));
	return isnull ||
		   Max(one, other) - Min(one, other) <= interval_length(DatumGetIntervalP(max_gap));
}

Datum
calc_carry(PG_FUNCTION_ARGS)
{
	Neighbours *rows = neighbours_of(fcinfo);
	const KnownRow *earlier = rows->direction > 0 ? &rows->behind : &rows->ahead;
	NullableDatum value;
	int128 at;

	if (!visit_row(fcinfo, rows, &value, &at))
		return value.value;
	if (rows->direction < 0)
		look_ahead(rows, WinGetCurrentPosition(rows->window));
	if (!is_within_max_gap(rows, earlier->at, at) || earlier->position == NO_ROW)
		PG_RETURN_NULL();
	fcinfo->isnull = false;
	return datumCopy(earlier->value, rows->value_by_value, rows->value_length);
}

/* The line runs from the earlier value, so that either order gives the same bits. */
Datum
calc_interpolate(PG_FUNCTION_ARGS)
{
	Neighbours *rows = neighbours_of(fcinfo);
	const KnownRow *earlier = rows->direction > 0 ? &rows->behind : &rows->ahead;
	const KnownRow *later = rows->direction > 0 ? &rows->ahead : &rows->behind;
	NullableDatum value;
	double from;
	double to;
	double share;
	int128 at;

	if (!visit_row(fcinfo, rows, &value, &at))
		return value.value;
	look_ahead(rows, WinGetCurrentPosition(rows->window));
	if (!is_within_max_gap(rows, earlier->at, later->at) || earlier->position == NO_ROW ||
		later->position == NO_ROW || !time_is_finite(earlier->at) || !time_is_finite(later->at))
		PG_RETURN_NULL();

	from = DatumGetFloat8(earlier->value);
	to = DatumGetFloat8(later->value);
	share = later->at == earlier->at
				? 0.5
				: (double) (at - earlier->at) / (double) (later->at - earlier->at);
	fcinfo->isnull = false;
	PG_RETURN_FLOAT8(isfinite(to - from) ? from + share * (to - from)
										 : (1 - share) * from + share * to);
}
