/*
 * value.h
 *	  One value of a calc (a number, a text or other JSON), and their total order.
 */
#ifndef COMBINE_CALC_VALUE_H
#define COMBINE_CALC_VALUE_H

#include <math.h>

#include "utils/jsonb.h"
#include "utils/numeric.h"

#include "calc/decimal.h"
#include "calc/float_sum.h"

/* Bytes of a first or last value, as JSON writes it. */
#define CALC_MAX_VALUE_BYTES (1024 * 1024)

/*
 * A tag from 0 to DECIMAL_MAX_SCALE is a decimal of that scale.  Tags are
 * stored, so their numbers are fixed.
 */
#define VALUE_FLOAT 0x20
#define VALUE_NUMERIC 0x21 /* an exact number that no decimal can hold */
#define VALUE_TEXT 0x22
#define VALUE_JSON 0x23		 /* an object, array or boolean, as jsonb prints it */
#define VALUE_FLOAT_SUM 0x24 /* never a field's value: the digits of an exact float sum */
#define VALUE_ABSENT 0xFF

/* A value does not own its bytes. */
typedef struct CalcValue
{
	uint8 tag;
	uint32 length; /* of bytes */
	union
	{
		int64 word; /* a decimal's digits, or a float's rank: either sorts as an integer */
		const char *bytes;
	};
} CalcValue;

static inline bool
tag_is_decimal(uint8 tag)
{
	return tag <= DECIMAL_MAX_SCALE;
}

static inline bool
tag_is_number(uint8 tag)
{
	return tag <= VALUE_NUMERIC;
}

static inline bool
tag_has_bytes(uint8 tag)
{
	return tag >= VALUE_NUMERIC && tag <= VALUE_FLOAT_SUM;
}

/* Turns a double's bits into an integer that sorts as it does, with -0 before 0; and back. */
static inline int64
flip_float_bits(int64 bits)
{
	return bits ^ (int64) ((uint64) (bits >> 63) >> 1);
}

static inline CalcValue
value_absent(void)
{
	return (CalcValue){.tag = VALUE_ABSENT};
}

static inline CalcValue
value_from_integer(int64 integer)
{
	return (CalcValue){.tag = 0, .word = integer};
}

static inline CalcValue
value_from_float(double number)
{
	int64 bits;

	memcpy(&bits, &number, sizeof(bits));
	if (unlikely(isnan(number)))
		bits = INT64CONST(0x7FF8000000000000);
	return (CalcValue){.tag = VALUE_FLOAT, .word = flip_float_bits(bits)};
}

static inline double
value_float(CalcValue value)
{
	int64 bits = flip_float_bits(value.word);
	double number;

	memcpy(&number, &bits, sizeof(number));
	return number;
}

static inline CalcValue
value_from_bytes(uint8 tag, const void *bytes, Size length)
{
	return (CalcValue){.tag = tag, .length = length, .bytes = bytes};
}

/* These take a datum as it comes, toasted or not.  A JSON null is absent. */
extern CalcValue value_from_any_numeric(Datum datum);
extern CalcValue value_from_text(Datum datum);
extern CalcValue value_from_jsonb(Datum datum);
extern CalcValue value_from_jsonb_value(JsonbValue *json);

static pg_attribute_always_inline CalcValue
value_from_numeric(Datum datum)
{
	const struct varlena *numeric = (struct varlena *) DatumGetPointer(datum);
	int64 digits;
	int scale;

	if (likely(!VARATT_IS_EXTERNAL(numeric) && !VARATT_IS_COMPRESSED(numeric) &&
			   decimal_from_numeric(numeric, &digits, &scale)))
		return (CalcValue){.tag = scale, .word = digits};
	return value_from_any_numeric(datum);
}

extern CalcValue value_prefer_float(CalcValue value);
extern Numeric value_to_numeric(CalcValue number);
extern double value_to_double(CalcValue number); /* the nearest, or an infinity */
extern bool value_is_finite(CalcValue number);
extern bool value_is_nan(CalcValue value);

/* Rounded to a float, or to a numeric of as many digits if it is past their range. */
extern CalcValue value_from_float_sum(const FloatSum *sum);

extern int value_compare_unlike(CalcValue a, CalcValue b);

/* Its decimal places; zero for a float. */
static inline int
value_scale(CalcValue number)
{
	if (number.tag == VALUE_NUMERIC)
		return numeric_display_scale((Numeric) number.bytes);
	return tag_is_decimal(number.tag) ? number.tag : 0;
}

static inline int
compare_words(int64 a, int64 b)
{
	return (a > b) - (a < b);
}

/* Zero only for values with the same text form. */
static inline int
value_compare(CalcValue a, CalcValue b)
{
	if (likely(a.tag == b.tag && !tag_has_bytes(a.tag)))
		return compare_words(a.word, b.word);
	return value_compare_unlike(a, b);
}

#endif /* COMBINE_CALC_VALUE_H */
