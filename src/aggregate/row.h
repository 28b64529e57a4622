/*
 * row.h
 *	  From SQL arguments (value [, at] [, seq]) to a CalcRow.
 */
#ifndef COMBINE_CALC_ROW_H
#define COMBINE_CALC_ROW_H

#include "catalog/pg_type.h"
#include "fmgr.h"
#include "utils/date.h"

#include "calc/calc.h"

/* Base types, as row_shape() accepts them; InvalidOid for a key that is not there. */
typedef struct RowShape
{
	Oid value_type;
	Oid at_type;
	Oid seq_type;
} RowShape;

extern bool row_takes_value_type(Oid type);
extern bool row_takes_keys(Oid key, Oid second_key);

/* Looks through domains.  A type that calc_agg does not take is an error that names it. */
extern RowShape row_shape(Oid value_type, Oid at_type, Oid seq_type);

/* The same from the types of calc_agg's arguments, in their order. */
extern RowShape row_shape_of_arguments(Oid value, Oid key, Oid second_key);

/* The shape of a call whose arguments first_arg <= n < end_arg are those of calc_agg. */
extern RowShape row_shape_of_call(FunctionCallInfo fcinfo, int first_arg, int end_arg);

/* Only numbers have squares and bins. */
extern void row_check_keeps(RowShape shape, CalcKeep keeps);

/* As row_shape_of_call(), but worked out once, and kept in fn_extra. */
static inline RowShape
row_shape_kept(FunctionCallInfo fcinfo, int first_arg, int end_arg)
{
	FmgrInfo *flinfo = fcinfo->flinfo;

	if (unlikely(flinfo->fn_extra == NULL))
	{
		RowShape shape = row_shape_of_call(fcinfo, first_arg, end_arg);

		flinfo->fn_extra =
			memcpy(MemoryContextAlloc(flinfo->fn_mcxt, sizeof(shape)), &shape, sizeof(shape));
	}
	return *(RowShape *) flinfo->fn_extra;
}

/* For a transition function, whose first argument is the state. */
static inline RowShape
row_shape_of_step(FunctionCallInfo fcinfo, CalcKeep keeps)
{
	if (unlikely(fcinfo->flinfo->fn_extra == NULL))
		row_check_keeps(row_shape_of_call(fcinfo, 1, PG_NARGS()), keeps);
	return row_shape_kept(fcinfo, 1, PG_NARGS());
}

static pg_attribute_always_inline CalcValue
row_read_value(Oid type, Datum datum)
{
	switch (type)
	{
		case INT2OID:
			return value_from_integer(DatumGetInt16(datum));
		case INT4OID:
			return value_from_integer(DatumGetInt32(datum));
		case INT8OID:
			return value_from_integer(DatumGetInt64(datum));
		case FLOAT4OID:
			return value_from_float(DatumGetFloat4(datum));
		case FLOAT8OID:
			return value_from_float(DatumGetFloat8(datum));
		case NUMERICOID:
			return value_from_numeric(datum);
		case JSONBOID:
			return value_from_jsonb(datum);
		default:
			return value_from_text(datum);
	}
}

static pg_attribute_always_inline Timestamp
row_read_at(Oid type, Datum datum)
{
	if (type == DATEOID)
		return date2timestamp_opt_overflow(DatumGetDateADT(datum), NULL);
	return DatumGetInt64(datum);
}

/*
 * args holds the value, then the keys that the shape has.  The row may point
 * into them.  Inline, so that a constant shape compiles to its own few steps.
 */
static pg_attribute_always_inline void
row_read_into(CalcRow *row, RowShape shape, const NullableDatum *args)
{
	*row = (CalcRow){.summed = shape.value_type != TEXTOID && shape.value_type != JSONBOID};
	row->value = args->isnull ? value_absent() : row_read_value(shape.value_type, args->value);
	if (OidIsValid(shape.at_type))
	{
		row->keyed_by |= KEYED_BY_AT;
		if ((++args)->isnull)
			row->key_is_null = true;
		else
			row->key.at = row_read_at(shape.at_type, args->value);
	}
	if (OidIsValid(shape.seq_type))
	{
		row->keyed_by |= KEYED_BY_SEQ;
		if ((++args)->isnull)
			row->key_is_null = true;
		else
			row->key.seq = row_read_value(shape.seq_type, args->value).word;
	}
}

static pg_attribute_always_inline CalcRow
row_read(RowShape shape, const NullableDatum *args)
{
	CalcRow row;

	row_read_into(&row, shape, args);
	return row;
}

#endif /* COMBINE_CALC_ROW_H */
