/*
 * iso_time.c
 *	  Instants as ISO 8601 text, whatever the session's settings.
 *
 * The server's own reader follows DateStyle and TimeZone and takes "now", and
 * its writer ends early years in "BC", so neither serves an immutable form.
 * Years are astronomical, as in ISO 8601: 0000 is 1 BC.
 */
#include "postgres.h"

#include "parser/scansup.h"
#include "utils/datetime.h"
#include "utils/timestamp.h"

#include "calc/iso_time.h"

void
iso_time_append(StringInfo out, Timestamp at)
{
	struct pg_tm tm;
	fsec_t fraction;

	if (TIMESTAMP_NOT_FINITE(at))
	{
		appendStringInfoString(out, at < 0 ? "-Infinity" : "Infinity");
		return;
	}
	if (timestamp2tm(at, NULL, &tm, &fraction, NULL, NULL) != 0)
		ereport(ERROR, errcode(ERRCODE_DATETIME_VALUE_OUT_OF_RANGE),
				errmsg("timestamp out of range"));

	appendStringInfo(out, tm.tm_year < 0 || tm.tm_year > 9999 ? "%+07d" : "%04d", tm.tm_year);
	appendStringInfo(out, "-%02d-%02dT%02d:%02d:%02d", tm.tm_mon, tm.tm_mday, tm.tm_hour, tm.tm_min,
					 tm.tm_sec);
	if (fraction != 0)
	{
		appendStringInfo(out, ".%06d", fraction);
		while (out->data[out->len - 1] == '0')
			out->len--;
	}
	appendStringInfoChar(out, 'Z');
}

static bool
is_digit(char c)
{
	return c >= '0' && c <= '9';
}

static void
skip_spaces(const char **next)
{
	while (scanner_isspace(**next))
		(*next)++;
}

static bool
take_one_of(const char **next, const char *choices)
{
	if (**next == '\0' || strchr(choices, **next) == NULL)
		return false;
	(*next)++;
	return true;
}

static int
take_sign(const char **next)
{
	return take_one_of(next, "+-") && (*next)[-1] == '-' ? -1 : 1;
}

static bool
take_number(const char **next, int min_digits, int max_digits, int max_value, int *number)
{
	int digits = 0;

	for (*number = 0; digits < max_digits && is_digit(**next); digits++)
		*number = *number * 10 + (*(*next)++ - '0');
	return digits >= min_digits && *number <= max_value;
}

static bool
take_date(const char **next, int *days)
{
	int sign = take_sign(next);
	int year;
	int month;
	int day;

	if (!take_number(next, 4, 6, 999999, &year) || !take_one_of(next, "-") ||
		!take_number(next, 1, 2, MONTHS_PER_YEAR, &month) || !take_one_of(next, "-") ||
		!take_number(next, 1, 2, 31, &day))
		return false;
	year *= sign;
	if (month < 1 || day < 1 || day > day_tab[isleap(year)][month - 1] ||
		!IS_VALID_JULIAN(year, month, day))
		return false;
	*days = date2j(year, month, day) - POSTGRES_EPOCH_JDATE;
	return true;
}

/* Rounds to microseconds. */
static int64
take_fraction(const char **next)
{
	int64 tenths = 0;

	for (int64 unit = USECS_PER_SEC; is_digit(**next); unit /= 10)
		tenths += unit * (*(*next)++ - '0');
	return (tenths + 5) / 10;
}

/* HH[:MM[:SS[.fff]]], which serves for offsets too.  The colons may be left out. */
static bool
take_clock(const char **next, int64 *usecs)
{
	int part;

	if (!take_number(next, 1, 2, HOURS_PER_DAY - 1, &part))
		return false;
	*usecs = part * USECS_PER_HOUR;
	for (int64 unit = USECS_PER_MINUTE; unit >= USECS_PER_SEC; unit /= SECS_PER_MINUTE)
	{
		if (!take_one_of(next, ":") && !is_digit(**next))
			return true;
		if (!take_number(next, 2, 2, 59, &part))
			return false;
		*usecs += part * unit;
	}
	if (take_one_of(next, ".,"))
		*usecs += take_fraction(next);
	return true;
}

static bool
take_offset(const char **next, int64 *offset)
{
	int sign;

	skip_spaces(next);
	if (pg_strncasecmp(*next, "UTC", 3) == 0)
		*next += 3;
	else if (!take_one_of(next, "Zz") && (**next == '+' || **next == '-'))
	{
		sign = take_sign(next);
		if (!take_clock(next, offset))
			return false;
		*offset *= sign;
	}
	return true;
}

bool
iso_time_parse(const char *input, Timestamp *at)
{
	const char *next = input;
	int days;
	int64 clock = 0;
	int64 offset = 0;
	int128 usecs;

	if (pg_strcasecmp(input + (*input == '-'), "Infinity") == 0)
	{
		*at = *input == '-' ? DT_NOBEGIN : DT_NOEND;
		return true;
	}

	skip_spaces(&next);
	if (!take_date(&next, &days))
		return false;
	if (take_one_of(&next, "Tt ") && is_digit(*next) && !take_clock(&next, &clock))
		return false;
	if (!take_offset(&next, &offset))
		return false;
	skip_spaces(&next);

	usecs = (int128) days * USECS_PER_DAY + clock - offset;
	*at = (Timestamp) usecs;
	return *next == '\0' && IS_VALID_TIMESTAMP(usecs);
}
