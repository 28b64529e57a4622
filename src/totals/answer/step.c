/*
 * step.c
 *	  One call on the way from a time to a coarser one, and the stretches over which it is
 *	  monotonic.
 *
 * We know nothing of what each function gives, and ask it.  All that we rely on is where it may
 * turn back: at a clock change, or where a field such as the hour starts again.  Between two such
 * places, its results lie between those of the two ends.
 */
#include "postgres.h"

#include "catalog/pg_collation.h"
#include "utils/builtins.h"
#include "utils/datum.h"
#include "utils/lsyscache.h"

#include "totals/answer/known_step.h"
#include "totals/answer/step.h"
#include "totals/answer/step_arguments.h"

/* Enough for the days of a month. */
#define MAX_TURNS 40

struct TimeStep
{
	KnownStep known;
	FunctionCallInfo call;
	Oid *argument_types;
	ColumnType result_type;

	/* These follow from the arguments. */
	bool is_safe;
	pg_tz *zone;
	bool has_period;
	Grid period;	/* on the wall clock; it may turn back as each begins */
	Interval shift; /* that it adds */
	double operand; /* its absolute value */
};

TimeStep *
time_step_create(const List *items)
{
	TimeStep *step = palloc0(sizeof(TimeStep));
	FmgrInfo *function = palloc(sizeof(FmgrInfo));
	Oid result_type;
	int nargs;

	step->known = known_step_from_items(items);
	result_type = get_func_signature(step->known.function, &step->argument_types, &nargs);
	step->result_type =
		column_type(step->known.kind == STEP_COMPARE ? BOOLOID : result_type, -1, InvalidOid);
	fmgr_info(step->known.function, function);
	step->call = palloc0(SizeForFunctionCallInfo(nargs));
	InitFunctionCallInfoData(*step->call, function, (short) nargs, DEFAULT_COLLATION_OID, NULL,
							 NULL);
	return step;
}

static Oid
input_type(const TimeStep *step)
{
	return step->argument_types[step->known.input];
}

static void
set_period(TimeStep *step, Interval width)
{
	step->has_period = interval_length(&width) > 0;
	if (step->has_period)
		grid_init(&step->period, "period", &width, NULL, NULL, &(Interval){0});
}

/* Months are added day by day, as the last of one may stand for several. */
static bool
set_shift(TimeStep *step, const Interval *shift, int sign)
{
	if (!is_short_interval(shift))
		return false;
	step->shift = (Interval){sign * shift->time, sign * shift->day, sign * shift->month};
	set_period(step, (Interval){.day = shift->month != 0});

	/* With both, a clock change could be met twice. */
	return step->zone == NULL || shift->month == 0 || shift->day == 0;
}

/* Takes in what the arguments say.  Is the call then sure to take any safe input? */
static bool
prepare(TimeStep *step)
{
	const NullableDatum *args = step->call->args;
	int other = !step->known.input;
	Interval period = {.day = 1};
	bool is_safe = true;

	switch (step->known.kind)
	{
		case STEP_CONVERT_BY_OFFSET:
			return is_safe_offset(DatumGetIntervalP(args[0].value));
		case STEP_ADD_INTERVAL:
			return set_shift(step, DatumGetIntervalP(args[1].value), 1);
		case STEP_SUBTRACT_INTERVAL:
			return set_shift(step, DatumGetIntervalP(args[1].value), -1);
		case STEP_TRUNCATE:
			return is_safe_unit(args[0].value);
		case STEP_BIN:
			return is_safe_bin(args);
		case STEP_ADD:
		case STEP_MULTIPLY:
		case STEP_DIVIDE:
			return is_safe_operand(args[other].value, step->argument_types[other],
								   step->known.kind == STEP_ADD, &step->operand);
		case STEP_FIELD:
			is_safe = period_of_field(args[0].value, input_type(step), &period);
			break;
		case STEP_FORMAT:
			is_safe = period_of_format(args[1].value, &period);
			break;
		case STEP_TO_CLOCK:
			break;
		default:
			return true;
	}
	set_period(step, period);
	return is_safe;
}

const NullableDatum *
time_step_set_arguments(TimeStep *step, const NullableDatum *values)
{
	NullableDatum *args = step->call->args;
	int zone = step->known.zone;
	bool has_null = false;

	for (int i = 0; i < step->call->nargs; i++)
		if (i != step->known.input)
			has_null |= (args[i] = *values++).isnull;
	step->zone = zone == SESSION_ZONE ? session_timezone : NULL;
	if (zone >= 0 && !has_null)
		step->zone = pg_tzset(TextDatumGetCString(args[zone].value));

	if (step->known.kind == STEP_BUCKET)
		step->is_safe = is_safe_bucket(args, input_type(step));
	else
		step->is_safe = !has_null && (zone == NO_ZONE || step->zone != NULL) && prepare(step);
	return values;
}

/* The step and the input are safe, and so the result is not NULL. */
static Datum
call_with(const TimeStep *step, Datum input)
{
	Datum result;

	step->call->args[step->known.input] = (NullableDatum){input};
	result = FunctionCallInvoke(step->call);
	Assert(!step->call->isnull);
	return result;
}

/* The end of the first stretch from `from` on with no clock change, but at most `last`. */
static int128
steady_until(pg_tz *zone, int128 from, int128 last)
{
	ZoneSpan span = zone_span_at(zone, from);
	int64 offset = span.offset;

	while (span.end <= last && (span = zone_span_at(zone, from = span.end)).offset == offset)
		;
	return span.offset == offset ? last : from - 1;
}

/*
 * The same on the wall clock.  Whatever the server makes of times that are skipped or shown twice,
 * it changes its mind only where those begin or end.
 */
static int128
wall_clock_steady_until(pg_tz *zone, int128 from, int128 last)
{
	int128 horizon = last + 2 * USECS_PER_DAY;
	int128 change = from - 2 * USECS_PER_DAY;

	while ((change = steady_until(zone, change, horizon) + 1) <= horizon)
	{
		int128 edges[] = {change + zone_span_at(zone, change - 1).offset,
						  change + zone_span_at(zone, change).offset};

		for (Size i = 0; i < lengthof(edges); i++)
			if (edges[i] > from)
				last = Min(last, edges[i] - 1);
	}
	return last;
}

/* Days and months are added on the wall clock, which is then read in the zone again. */
static int128
shift_steady_until(const TimeStep *step, int128 first, int128 last, int64 offset)
{
	Interval calendar = {0, step->shift.day, step->shift.month};
	int128 moved = DatumGetTimestamp(
		DirectFunctionCall2(timestamp_pl_interval, TimestampGetDatum((Timestamp) (first + offset)),
							IntervalPGetDatum(&calendar)));

	return first + wall_clock_steady_until(step->zone, moved, moved + last - first) - moved;
}

static int128
monotonic_until(TimeStep *step, int128 first, int128 last)
{
	int64 offset = 0;

	if (step->zone != NULL && input_type(step) != TIMESTAMPTZOID)
		return wall_clock_steady_until(step->zone, first, last);
	if (step->zone != NULL)
	{
		last = steady_until(step->zone, first, last);
		offset = zone_span_at(step->zone, first).offset;
	}
	if (step->has_period)
	{
		int128 next = grid_next(&step->period, first + offset) - offset;

		last = Min(last, next - 1);
	}
	if (step->zone != NULL && (step->shift.day != 0 || step->shift.month != 0))
		last = shift_steady_until(step, first, last, offset);
	return last;
}

static bool
are_identical(const ColumnType *type, Datum one, Datum other)
{
	return datumIsEqual(one, other, type->by_value, type->length);
}

static bool
add_times(Enclosure *values, ValueStretch stretch)
{
	Oid type = values->type.oid;
	int128 one = time_from_datum(type, stretch.one);
	int128 other = time_from_datum(type, stretch.other);
	int128 first = Min(one, other);
	int128 last = Max(one, other);
	int kept = 0;

	for (int i = 0; i < values->count; i++)
	{
		one = time_from_datum(type, values->stretches[i].one);
		other = time_from_datum(type, values->stretches[i].other);
		if (one > last + 1 || other < first - 1)
			values->stretches[kept++] = values->stretches[i];
		else
		{
			first = Min(first, one);
			last = Max(last, other);
		}
	}
	if (kept == MAX_STRETCHES)
		return false;
	values->stretches[kept] = (ValueStretch){time_to_datum(type, first), time_to_datum(type, last)};
	values->count = kept + 1;
	return true;
}

static bool
add_stretch(Enclosure *values, ValueStretch stretch)
{
	if (is_time_type(values->type.oid))
		return add_times(values, stretch);
	for (int i = 0; i < values->count; i++)
		if (are_identical(&values->type, values->stretches[i].one, stretch.one) &&
			are_identical(&values->type, values->stretches[i].other, stretch.other))
			return true;
	if (values->count == MAX_STRETCHES)
		return false;
	values->stretches[values->count++] = stretch;
	return true;
}

/* An equality that is false at both ends may still hold between them. */
static bool
add_comparison(const TimeStep *step, ValueStretch input, Enclosure *results)
{
	int one = DatumGetInt32(call_with(step, input.one));
	int other = DatumGetInt32(call_with(step, input.other));
	int least = Min(one, other);
	int greatest = Max(one, other);
	int orders = (least < 0 ? IF_LESS : 0) | (least <= 0 && greatest >= 0 ? IF_EQUAL : 0) |
				 (greatest > 0 ? IF_GREATER : 0);

	return add_stretch(results,
					   (ValueStretch){BoolGetDatum((orders & step->known.outcomes) != 0),
									  BoolGetDatum((orders & ~step->known.outcomes) == 0)});
}

/* The step is monotonic over the input. */
static bool
add_results(const TimeStep *step, ValueStretch input, double magnitude, Enclosure *results)
{
	if (step->known.kind == STEP_COMPARE)
		return add_comparison(step, input, results);
	return add_stretch(results, (ValueStretch){call_with(step, input.one),
											   call_with(step, input.other), magnitude});
}

static bool
apply_to_times(TimeStep *step, ValueStretch input, Enclosure *results)
{
	Oid type = input_type(step);
	int128 first = time_from_datum(type, input.one);
	int128 last = time_from_datum(type, input.other);
	double magnitude;

	if (!is_safe_time(first) || !is_safe_time(last))
		return false;
	magnitude = greatest_field(first, last);
	for (int turns = 0; first <= last; turns++)
	{
		int128 end = monotonic_until(step, first, last);

		if (turns == MAX_TURNS ||
			!add_results(step, (ValueStretch){time_to_datum(type, first), time_to_datum(type, end)},
						 magnitude, results))
			return false;
		first = end + 1;
	}
	return true;
}

static bool
apply_to_numbers(const TimeStep *step, ValueStretch input, Enclosure *results)
{
	double magnitude = input.magnitude + 1;

	if (step->known.kind == STEP_ADD)
		magnitude += step->operand;
	else if (step->known.kind == STEP_MULTIPLY)
		magnitude *= step->operand;
	else if (step->known.kind == STEP_DIVIDE)
		magnitude /= step->operand;
	return is_safe_magnitude(magnitude, step->result_type.oid) &&
		   add_results(step, input, magnitude, results);
}

bool
time_step_apply(TimeStep *step, Enclosure *values)
{
	Enclosure results = {step->result_type};

	Assert(values->type.oid == input_type(step));
	if (!step->is_safe)
		return false;
	for (int i = 0; i < values->count; i++)
		if (is_time_type(values->type.oid)
				? !apply_to_times(step, values->stretches[i], &results)
				: !apply_to_numbers(step, values->stretches[i], &results))
			return false;
	*values = results;
	return true;
}

bool
enclosure_is_one_value(const Enclosure *values)
{
	return values->count == 1 &&
		   are_identical(&values->type, values->stretches[0].one, values->stretches[0].other);
}
