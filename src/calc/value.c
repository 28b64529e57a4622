/*
 * value.c
 *	  One value of a calc, and the total order of all values.
 *
 * Numbers come before texts, and texts before other JSON.  Numbers go by size,
 * with NaN last; among equals, -0 comes first and then the smaller scale.  A
 * float stands for the decimal number of its shortest round-trip digits.
 */
#include "postgres.h"

#include "common/shortest_dec.h"

#include "calc/value.h"

/* JSON writes a byte as at most \u00XX. */
#define LONGEST_ESCAPE 6

/*
 * The limit is on the JSON, not the raw bytes, so that any two values fit in
 * one calc's text form and whatever combines can be dumped and restored.
 */
static void
check_json_length(Size length)
{
	if (length > CALC_MAX_VALUE_BYTES)
		ereport(
			ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
			errmsg("a first or last value is limited to 1 MB"),
			errdetail("Written as JSON, this one takes more than %d bytes.", CALC_MAX_VALUE_BYTES),
			errhint("Aggregate an id in its place, or use first_by() and last_by()."));
}

static CalcValue
value_from_string(const char *bytes, Size length)
{
	check_json_length(length);
	if (length > CALC_MAX_VALUE_BYTES / LONGEST_ESCAPE)
	{
		Size escaped = length;

		for (Size i = 0; i < length; i++)
		{
			if (strchr("\"\\\b\f\n\r\t", bytes[i]))
				escaped += 1;
			else if ((unsigned char) bytes[i] < ' ')
				escaped += LONGEST_ESCAPE - 1;
		}
		check_json_length(escaped);
	}
	return value_from_bytes(VALUE_TEXT, bytes, length);
}

/* A few bytes, such as 1e100000, can print as very many: refuse before printing them all. */
static void
check_json_scalars(JsonbContainer *container)
{
	JsonbIterator *iterator = JsonbIteratorInit(container);
	JsonbValue item;
	JsonbIteratorToken token;
	Size length = 0;

	while ((token = JsonbIteratorNext(&iterator, &item, false)) != WJB_DONE)
	{
		bool is_scalar = token == WJB_KEY || token == WJB_VALUE || token == WJB_ELEM;

		if (is_scalar && item.type == jbvNumeric)
			length += strlen(numeric_to_cstring(item.val.numeric));
		else if (is_scalar && item.type == jbvString)
			length += item.val.string.len;
		else
			length++;
		check_json_length(length);
	}
}

CalcValue
value_from_any_numeric(Datum datum)
{
	Numeric numeric = DatumGetNumeric(datum);
	int64 digits;
	int scale;

	if (decimal_from_numeric((struct varlena *) numeric, &digits, &scale))
		return (CalcValue){.tag = scale, .word = digits};
	return value_from_bytes(VALUE_NUMERIC, numeric, VARSIZE(numeric));
}

CalcValue
value_from_text(Datum datum)
{
	text *string = DatumGetTextPP(datum);

	return value_from_string(VARDATA_ANY(string), VARSIZE_ANY_EXHDR(string));
}

CalcValue
value_from_jsonb(Datum datum)
{
	Jsonb *json = DatumGetJsonbP(datum);
	JsonbValue value;

	if (!JsonbExtractScalar(&json->root, &value))
		JsonbToJsonbValue(json, &value);
	return value_from_jsonb_value(&value);
}

CalcValue
value_from_jsonb_value(JsonbValue *json)
{
	const char *printed;

	switch (json->type)
	{
		case jbvNull:
			return value_absent();
		case jbvNumeric:
			return value_from_any_numeric(NumericGetDatum(json->val.numeric));
		case jbvString:
			return value_from_string(json->val.string.val, json->val.string.len);
		case jbvBool:
			printed = json->val.boolean ? "true" : "false";
			break;
		default:
			check_json_scalars(json->val.binary.data);
			printed = JsonbToCString(NULL, json->val.binary.data, json->val.binary.len);
	}
	check_json_length(strlen(printed));
	return value_from_bytes(VALUE_JSON, printed, strlen(printed));
}

/*
 * A float calc can gain an exact first or last from a calc of no kind.  Its
 * text form does not tell 1.5 from the float 1.5, so they must be one value.
 */
CalcValue
value_prefer_float(CalcValue value)
{
	CalcValue candidate;

	if (!tag_is_number(value.tag) || value.tag == VALUE_FLOAT)
		return value;
	candidate = value_from_float(value_to_double(value));
	return value_compare(candidate, value) == 0 ? candidate : value;
}

/* A copy, so that it outlives the calc that the value came from. */
Numeric
value_to_numeric(CalcValue number)
{
	char digits[DOUBLE_SHORTEST_DECIMAL_LEN];

	if (tag_is_decimal(number.tag))
		return decimal_to_numeric(number.word, number.tag);
	if (number.tag == VALUE_NUMERIC)
		return memcpy(palloc(number.length), number.bytes, number.length);
	double_to_shortest_decimal_buf(value_float(number), digits);
	return numeric_from_cstring(digits);
}

double
value_to_double(CalcValue number)
{
	if (number.tag == VALUE_FLOAT)
		return value_float(number);

	/* Where both are exact as doubles, their quotient is rounded just once. */
	if (tag_is_decimal(number.tag) && number.word > -(INT64CONST(1) << 53) &&
		number.word < INT64CONST(1) << 53)
		return (double) number.word / (double) powers_of_ten[number.tag];
	return strtod(numeric_to_cstring(value_to_numeric(number)), NULL);
}

bool
value_is_finite(CalcValue number)
{
	if (number.tag == VALUE_FLOAT)
		return isfinite(value_float(number));
	return number.tag != VALUE_NUMERIC || numeric_is_finite((Numeric) number.bytes);
}

bool
value_is_nan(CalcValue value)
{
	if (value.tag == VALUE_FLOAT)
		return isnan(value_float(value));
	return value.tag == VALUE_NUMERIC && numeric_is_nan((Numeric) value.bytes);
}

CalcValue
value_from_float_sum(const FloatSum *sum)
{
	double nearest = float_sum_to_double(sum, 1);

	if (sum->limb_count == 0 || isnormal(nearest))
		return value_from_float(nearest);
	return value_from_numeric(NumericGetDatum(float_sum_to_numeric(sum)));
}

static bool
is_negative_zero(CalcValue number)
{
	return number.tag == VALUE_FLOAT && number.word == value_from_float(-0.0).word;
}

static int
compare_decimals(CalcValue a, CalcValue b)
{
	int128 a_digits = (int128) a.word * powers_of_ten[b.tag];
	int128 b_digits = (int128) b.word * powers_of_ten[a.tag];

	if (a_digits != b_digits)
		return a_digits < b_digits ? -1 : 1;
	return a.tag - b.tag;
}

static int
compare_numbers(CalcValue a, CalcValue b)
{
	Numeric a_numeric = value_to_numeric(a);
	Numeric b_numeric = value_to_numeric(b);
	int order = numeric_compare(a_numeric, b_numeric);

	if (order == 0)
		order = is_negative_zero(b) - is_negative_zero(a);
	if (order == 0)
		order = numeric_display_scale(a_numeric) - numeric_display_scale(b_numeric);
	return order;
}

/* value_compare() where words do not settle it. */
int
value_compare_unlike(CalcValue a, CalcValue b)
{
	int order;

	if (tag_is_decimal(a.tag) && tag_is_decimal(b.tag))
		return compare_decimals(a, b);
	if (tag_is_number(a.tag) && tag_is_number(b.tag))
		return compare_numbers(a, b);
	if (a.tag != b.tag)
		return a.tag - b.tag;
	order = memcmp(a.bytes, b.bytes, Min(a.length, b.length));
	return order != 0 ? order : compare_words(a.length, b.length);
}
