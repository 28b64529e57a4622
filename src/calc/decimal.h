/*
 * decimal.h
 *	  Exact numbers as a scaled integer, and the way to and from numeric.
 *
 * The server has no cheap way to get at a numeric's digits, so we read its
 * short on-disk layout, which pg_upgrade keeps the same in every version.
 */
#ifndef COMBINE_CALC_DECIMAL_H
#define COMBINE_CALC_DECIMAL_H

#include "fmgr.h"
#include "utils/numeric.h"

#include "compat.h"

#define DECIMAL_MAX_SCALE 18

/* The most that a numeric can have after its point. */
#define NUMERIC_MAX_PLACES 16383

#define NUMERIC_GROUP_DIGITS 4
#define NUMERIC_GROUP_BASE 10000

/* The first group counts units of NUMERIC_GROUP_BASE ^ weight. */
typedef struct NumericParts
{
	const char *groups; /* 16 bits each, not aligned */
	int group_count;
	int weight;
	int scale;
	bool negative;
} NumericParts;

extern const int64 powers_of_ten[DECIMAL_MAX_SCALE + 1];

extern bool decimal_from_groups(NumericParts parts, int64 *digits);
extern Numeric decimal_to_numeric(int128 digits, int scale);

extern Numeric numeric_from_cstring(const char *input);
extern char *numeric_to_cstring(Numeric number);
extern Numeric numeric_apply(PGFunction operation, Numeric a, Numeric b);
extern int numeric_compare(Numeric a, Numeric b);
extern bool numeric_is_finite(Numeric number);
extern int numeric_display_scale(Numeric number);
extern Numeric numeric_to_scale(Numeric number, int scale);

static inline uint16
numeric_word(const char *words, int index)
{
	uint16 word;

	memcpy(&word, words + index * sizeof(word), sizeof(word));
	return word;
}

/* False if the numeric, which may have a short header, is not finite or does not fit. */
static pg_attribute_always_inline bool
decimal_from_numeric(const struct varlena *numeric, int64 *digits, int *scale)
{
	const char *data = VARDATA_ANY(numeric);
	uint16 header = numeric_word(data, 0);
	NumericParts parts = {
		.groups = data + sizeof(header),
		.group_count = (int) (VARSIZE_ANY_EXHDR(numeric) / sizeof(header)) - 1,
		.weight = (header & 0x3F) - (header & 0x40),
		.scale = (header >> 7) & 0x3F,
		.negative = (header & 0x2000) != 0,
	};
	int fraction_groups = (parts.scale + NUMERIC_GROUP_DIGITS - 1) / NUMERIC_GROUP_DIGITS;
	int places = parts.weight + 1 + fraction_groups;
	uint64 result = 0;

	/* The other layouts hold NaN, the infinities, and scales or weights past 63. */
	if (unlikely((header & 0xC000) != 0x8000))
		return false;
	*scale = parts.scale;
	if (unlikely(places > 4 || parts.scale > DECIMAL_MAX_SCALE))
		return decimal_from_groups(parts, digits);

	for (int i = 0; i < places; i++)
		result = result * NUMERIC_GROUP_BASE +
				 (i < parts.group_count ? numeric_word(parts.groups, i) : 0);

	/* Constant divisors compile to multiplications. */
	switch (parts.scale % NUMERIC_GROUP_DIGITS)
	{
		case 1:
			result /= 1000;
			break;
		case 2:
			result /= 100;
			break;
		case 3:
			result /= 10;
			break;
	}
	*digits = parts.negative ? -(int64) result : (int64) result;
	return true;
}

#endif /* COMBINE_CALC_DECIMAL_H */
