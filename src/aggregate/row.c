/*
 * row.c
 *	  Which types calc_agg takes, for callers that learn them at run time.
 */
#include "postgres.h"

#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "aggregate/row.h"

static bool
is_integer_type(Oid type)
{
	return type == INT2OID || type == INT4OID || type == INT8OID;
}

static bool
is_time_type(Oid type)
{
	return type == TIMESTAMPTZOID || type == TIMESTAMPOID || type == DATEOID;
}

pg_noreturn static void
reject_type(const char *argument, Oid type, const char *hint)
{
	ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
			errmsg("argument \"%s\" cannot be of type %s", argument, format_type_be(type)),
			errhint("%s", hint));
}

static Oid
base_type(Oid type)
{
	return OidIsValid(type) ? getBaseType(type) : InvalidOid;
}

bool
row_takes_value_type(Oid type)
{
	type = base_type(type);
	return is_integer_type(type) || type == NUMERICOID || type == FLOAT4OID || type == FLOAT8OID ||
		   type == TEXTOID || type == VARCHAROID || type == JSONBOID;
}

bool
row_takes_keys(Oid key, Oid second_key)
{
	if (OidIsValid(second_key))
		return is_time_type(base_type(key)) && is_integer_type(base_type(second_key));
	return !OidIsValid(key) || is_time_type(base_type(key)) || is_integer_type(base_type(key));
}

RowShape
row_shape(Oid value_type, Oid at_type, Oid seq_type)
{
	RowShape shape = {base_type(value_type), base_type(at_type), base_type(seq_type)};

	if (shape.value_type == VARCHAROID)
		shape.value_type = TEXTOID;
	if (value_type == UNKNOWNOID)
		reject_type("value", value_type,
					"Cast it to a number type, or to text if it is meant as text.");
	if (!row_takes_value_type(shape.value_type))
		reject_type("value", value_type,
					"Cast it to a number type, text or jsonb. For the first or last value of any "
					"type, use first_by() or last_by().");
	if (OidIsValid(at_type) && !is_time_type(shape.at_type))
		reject_type(
			"at", at_type,
			"A time key is a timestamptz, timestamp or date; a sequence key is an integer.");
	if (OidIsValid(seq_type) && !is_integer_type(shape.seq_type))
		reject_type("seq", seq_type, "Cast it to bigint.");
	return shape;
}

RowShape
row_shape_of_arguments(Oid value, Oid key, Oid second_key)
{
	/* A lone integer key is the seq. */
	if (!OidIsValid(second_key) && is_integer_type(base_type(key)))
		return row_shape(value, InvalidOid, key);
	return row_shape(value, key, second_key);
}

RowShape
row_shape_of_call(FunctionCallInfo fcinfo, int first_arg, int end_arg)
{
	Oid types[3] = {InvalidOid, InvalidOid, InvalidOid};

	for (int i = 0; i < Min(end_arg - first_arg, (int) lengthof(types)); i++)
		types[i] = get_fn_expr_argtype(fcinfo->flinfo, first_arg + i);
	return row_shape_of_arguments(types[0], types[1], types[2]);
}

void
row_check_keeps(RowShape shape, CalcKeep keeps)
{
	if (keeps != KEEP_BASIC && (shape.value_type == TEXTOID || shape.value_type == JSONBOID))
		reject_type("value", shape.value_type,
					"A variance or a percentile needs numbers. Cast it to a number type.");
}
