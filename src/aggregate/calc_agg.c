/*
 * calc_agg.c
 *	  The transition functions of calc_agg, one for each shape of row.
 *
 * Each has its types compiled in.  That makes the common row a few inline
 * steps, and Citus gives a transition function no way to look its types up.
 */
#include "postgres.h"

#include "aggregate/context.h"
#include "aggregate/row.h"
#include "calc/stored.h"

PG_FUNCTION_INFO_V1(calc_agg_result);
PG_FUNCTION_INFO_V1(calc_agg_refuse);

static pg_noinline Datum
add_any_row(FunctionCallInfo fcinfo, Oid value_type, Oid at_type, Oid seq_type)
{
	CalcRow row = row_read((RowShape){value_type, at_type, seq_type}, &fcinfo->args[1]);
	Calc *calc = (Calc *) PG_GETARG_POINTER(0);

	check_aggregate_call(fcinfo);
	if (PG_ARGISNULL(0))
	{
		/* The executor copies a new state to where it lives. */
		calc = palloc(sizeof(Calc));
		calc_init_counted(calc);
	}
	PG_RETURN_POINTER(calc_add(calc, &row));
}

static pg_attribute_always_inline Datum
add_row(FunctionCallInfo fcinfo, Oid value_type, Oid at_type, Oid seq_type)
{
	if (value_type != TEXTOID && value_type != JSONBOID &&
		likely(!PG_ARGISNULL(0) && fcinfo->context != NULL && IsA(fcinfo->context, AggState)))
	{
		CalcRow row = row_read((RowShape){value_type, at_type, seq_type}, &fcinfo->args[1]);

		if (likely(calc_add_quickly((Calc *) PG_GETARG_POINTER(0), &row)))
			return PG_GETARG_DATUM(0);
	}
	return add_any_row(fcinfo, value_type, at_type, seq_type);
}

#define TRANSITION(name, value_type, at_type, seq_type)                                            \
	PG_FUNCTION_INFO_V1(name);                                                                     \
	Datum name(PG_FUNCTION_ARGS)                                                                   \
	{                                                                                              \
		return add_row(fcinfo, value_type, at_type, seq_type);                                     \
	}

/* aggregate.sql builds these names.  A timestamp is read just as a timestamptz is. */
#define TRANSITIONS(value, value_type)                                                             \
	TRANSITION(calc_add_##value, value_type, InvalidOid, InvalidOid)                               \
	TRANSITION(calc_add_##value##_seq, value_type, InvalidOid, INT8OID)                            \
	TRANSITION(calc_add_##value##_time, value_type, TIMESTAMPTZOID, InvalidOid)                    \
	TRANSITION(calc_add_##value##_time_seq, value_type, TIMESTAMPTZOID, INT8OID)                   \
	TRANSITION(calc_add_##value##_date, value_type, DATEOID, InvalidOid)                           \
	TRANSITION(calc_add_##value##_date_seq, value_type, DATEOID, INT8OID)                          \
	extern int no_such_variable

TRANSITIONS(int2, INT2OID);
TRANSITIONS(int4, INT4OID);
TRANSITIONS(int8, INT8OID);
TRANSITIONS(numeric, NUMERICOID);
TRANSITIONS(float4, FLOAT4OID);
TRANSITIONS(float8, FLOAT8OID);
TRANSITIONS(text, TEXTOID);
TRANSITIONS(jsonb, JSONBOID);

Datum
calc_agg_result(PG_FUNCTION_ARGS)
{
	Calc no_rows;

	if (!PG_ARGISNULL(0))
		return calc_pack((Calc *) PG_GETARG_POINTER(0));
	calc_init_counted(&no_rows);
	return calc_pack(&no_rows);
}

/* Every step of the overloads that catch other types, so that the error names the argument. */
Datum
calc_agg_refuse(PG_FUNCTION_ARGS)
{
	row_shape_of_call(fcinfo, 1, PG_NARGS());
	ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
			errmsg("calc_agg cannot take arguments of these types"),
			errhint("Cast each argument to its base type."));
	PG_RETURN_NULL();
}
