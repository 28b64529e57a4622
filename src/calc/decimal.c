/*
 * decimal.c
 *	  Exact numbers as a scaled integer, and the way to and from numeric.
 */
#include "postgres.h"

#include "utils/fmgrprotos.h"

#include "calc/decimal.h"

#define BILLION INT64CONST(1000000000)

const int64 powers_of_ten[DECIMAL_MAX_SCALE + 1] = {
	1,
	10,
	100,
	1000,
	10000,
	100000,
	1000000,
	10000000,
	100000000,
	BILLION,
	10 * BILLION,
	100 * BILLION,
	1000 * BILLION,
	10000 * BILLION,
	100000 * BILLION,
	1000000 * BILLION,
	10000000 * BILLION,
	100000000 * BILLION,
	1000000000 * BILLION,
};

/* Scaling in 128 bits leaves room for the zeros that pad the last group. */
bool
decimal_from_groups(NumericParts parts, int64 *digits)
{
	int exponent = NUMERIC_GROUP_DIGITS * (parts.weight + 1 - parts.group_count) + parts.scale;
	int128 result = 0;

	if (parts.group_count == 0)
		exponent = 0;
	if (parts.scale > DECIMAL_MAX_SCALE || parts.group_count > 8 || exponent > DECIMAL_MAX_SCALE)
		return false;
	for (int i = 0; i < parts.group_count; i++)
		result = result * NUMERIC_GROUP_BASE + numeric_word(parts.groups, i);

	if (exponent < 0)
		result /= powers_of_ten[-exponent];
	else if (result <= PG_UINT64_MAX)
		result *= powers_of_ten[exponent];
	else
		return false;
	if (parts.negative)
		result = -result;

	*digits = (int64) result;
	return result == *digits;
}

Numeric
decimal_to_numeric(int128 digits, int scale)
{
	char buffer[48];
	char *start = buffer + sizeof(buffer);
	uint128 magnitude = digits < 0 ? -(uint128) digits : (uint128) digits;

	if (digits == (int64) digits)
		return int64_div_fast_to_numeric((int64) digits, scale);

	*--start = '\0';
	for (int place = 1; magnitude > 0 || place <= scale; place++, magnitude /= 10)
	{
		*--start = (char) ('0' + magnitude % 10);
		if (place == scale)
			*--start = '.';
	}
	if (digits < 0)
		*--start = '-';
	return numeric_from_cstring(start);
}

Numeric
numeric_from_cstring(const char *input)
{
	return DatumGetNumeric(DirectFunctionCall3(numeric_in, CStringGetDatum(input),
											   ObjectIdGetDatum(InvalidOid), Int32GetDatum(-1)));
}

char *
numeric_to_cstring(Numeric number)
{
	return DatumGetCString(DirectFunctionCall1(numeric_out, NumericGetDatum(number)));
}

Numeric
numeric_apply(PGFunction operation, Numeric a, Numeric b)
{
	return DatumGetNumeric(DirectFunctionCall2(operation, NumericGetDatum(a), NumericGetDatum(b)));
}

int
numeric_compare(Numeric a, Numeric b)
{
	return DatumGetInt32(DirectFunctionCall2(numeric_cmp, NumericGetDatum(a), NumericGetDatum(b)));
}

bool
numeric_is_finite(Numeric number)
{
	return !numeric_is_nan(number) && !numeric_is_inf(number);
}

/* Zero for NaN and the infinities. */
int
numeric_display_scale(Numeric number)
{
	if (!numeric_is_finite(number))
		return 0;
	return DatumGetInt32(DirectFunctionCall1(numeric_scale, NumericGetDatum(number)));
}

/* Rounds it, or pads it with zeros. */
Numeric
numeric_to_scale(Numeric number, int scale)
{
	return DatumGetNumeric(
		DirectFunctionCall2(numeric_round, NumericGetDatum(number), Int32GetDatum(scale)));
}
