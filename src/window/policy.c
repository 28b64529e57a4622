/*
 * policy.c
 *	  Checking a policy's arguments, and deriving what the engine needs from them.
 *
 * Constructors, text input and stored policies all come through here, so no
 * Policy breaks a rule or a limit.
 */
#include "postgres.h"

#include "utils/timestamp.h"

#include "window/policy.h"

/* Keeps the start of every window that holds a valid time within an int64. */
#define MAX_YEARS 100000
#define MAX_DURATION ((int128) MAX_YEARS * 366 * USECS_PER_DAY)

#define refuse(...) ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE), __VA_ARGS__)

static const Interval no_shift = {0};

static int64
divide_up(int64 dividend, int64 divisor)
{
	return (dividend - 1) / divisor + 1;
}

static int64
greatest_common_divisor(int64 a, int64 b)
{
	return b == 0 ? a : greatest_common_divisor(b, a % b);
}

static int64
checked_length(const char *name, const Interval *interval)
{
	int128 length = interval ? interval_length(interval) : 0;

	if (interval == NULL)
		refuse(errmsg("%s must not be null", name));
	if (length <= 0)
		refuse(errmsg("%s must be positive", name));
	if (length > MAX_DURATION)
		refuse(errmsg("%s must not exceed %d years", name, MAX_YEARS));
	if (interval->month != 0 && (interval->day != 0 || interval->time != 0))
		refuse(errmsg("%s must not mix months with smaller units", name));
	return length;
}

static int64
checked_timeout(const char *name, const Interval *interval)
{
	if (interval == NULL)
		return 0;
	if (interval->month > 0)
		refuse(errmsg("%s must not be in months or years", name),
			   errdetail("Such a window has no calendar, and months differ in length."),
			   errhint("Give it in days."));
	return checked_length(name, interval);
}

static int64
checked_count(const int64 *max_count)
{
	if (max_count != NULL && *max_count < 1)
		refuse(errmsg("max_count must be positive"));
	return max_count != NULL ? *max_count : 0;
}

static void
init_trailing(Policy *policy, const PolicyArguments *arguments)
{
	if (arguments->size == NULL && arguments->max_count == NULL)
		refuse(errmsg("a trailing window needs at least one of size and max_count"));
	policy->max_count = checked_count(arguments->max_count);
	policy->size = checked_timeout("size", arguments->size);
}

static void
init_batch(Policy *policy, const PolicyArguments *arguments)
{
	if (arguments->max_count == NULL && arguments->idle == NULL && arguments->max_age == NULL)
		refuse(errmsg("a batch needs at least one of max_count, idle and max_age"));
	policy->max_count = checked_count(arguments->max_count);
	policy->idle = checked_timeout("idle", arguments->idle);
	policy->max_age = checked_timeout("max_age", arguments->max_age);
}

static void
init_steps(Policy *policy, const Interval *emit_every, int64 size, int64 advance)
{
	int64 step = checked_length("emit_every", emit_every);
	bool by_calendar = emit_every->month != 0 || emit_every->day != 0;

	/* As in timestamptz + interval, hours elapse while days and months follow the clock. */
	grid_init(&policy->steps, "emit_every", emit_every, by_calendar ? policy->starts.zone : NULL,
			  NULL, &no_shift);
	policy->reports = divide_up(size, step);
	policy->has_steps = true;

	if (policy->size == 0 || emit_every->month != 0)
		policy->phases = policy->overlap;
	else if (step % advance != 0)
		policy->phases = Min(policy->overlap, step / greatest_common_divisor(step, advance));
}

static void
init_grid(Policy *policy, const PolicyArguments *arguments)
{
	bool hops = arguments->type == POLICY_HOP;
	const Interval *width = hops ? arguments->advance : arguments->size;
	int64 size = checked_length("size", arguments->size);
	int64 advance = hops ? checked_length("advance", width) : size;
	pg_tz *zone = arguments->timezone ? grid_find_zone(arguments->timezone) : NULL;

	if (size < advance)
		refuse(errmsg("size must be at least advance"),
			   errdetail("Events between two windows would be in neither."));
	grid_init(&policy->starts, hops ? "advance" : "size", width, zone, arguments->origin,
			  arguments->shift ? arguments->shift : &no_shift);

	if (zone == NULL && width->month == 0 && arguments->size->month == 0)
		policy->size = size;
	else if (size % advance != 0 || (width->month == 0) != (arguments->size->month == 0))
		refuse(errmsg("size must be a whole multiple of advance"),
			   errdetail("With months or a time zone, a window is a number of buckets of advance."),
			   errhint("Give both in months, or both in days or smaller units."));

	policy->overlap = divide_up(size, advance);
	policy->reports = 1;
	policy->fill = arguments->fill;
	policy->single = arguments->single;
	if (arguments->emit_every != NULL)
		init_steps(policy, arguments->emit_every, size, advance);

	if ((int128) policy->overlap * policy->reports > MAX_WINDOWS_AT_AN_INSTANT)
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("more than %d windows would hold one instant", MAX_WINDOWS_AT_AN_INSTANT),
				errdetail("size / advance is %lld, and size / emit_every is %lld.",
						  (long long) policy->overlap, (long long) policy->reports),
				errhint("Use a smaller size, or a larger advance or emit_every."));
}

void
policy_init(Policy *policy, const PolicyArguments *arguments)
{
	memset(policy, 0, sizeof(*policy));
	policy->type = arguments->type;
	if (arguments->type == POLICY_BATCH)
		init_batch(policy, arguments);
	else if (arguments->type == POLICY_TRAILING)
		init_trailing(policy, arguments);
	else
		init_grid(policy, arguments);
}
