/*
 * type.c
 *	  The SQL functions that make a calc: input, output, casts and combining.
 */
#include "postgres.h"

#include "utils/builtins.h"

#include "calc/binary_form.h"
#include "calc/convert.h"
#include "calc/stored.h"
#include "calc/text_form.h"

PG_FUNCTION_INFO_V1(calc_in);
PG_FUNCTION_INFO_V1(calc_out);
PG_FUNCTION_INFO_V1(calc_recv);
PG_FUNCTION_INFO_V1(calc_send);
PG_FUNCTION_INFO_V1(calc_cast_from_jsonb);
PG_FUNCTION_INFO_V1(calc_cast_to_jsonb);
PG_FUNCTION_INFO_V1(calc_cast_to_json);
PG_FUNCTION_INFO_V1(calc_combine);
PG_FUNCTION_INFO_V1(combine_calculations);

static Datum
stored_to_jsonb(Datum stored, bool quote_numbers)
{
	return DirectFunctionCall1(jsonb_in, CStringGetDatum(calc_to_text(stored, quote_numbers)));
}

static Datum
combine_stored(Datum earlier, Datum later)
{
	Calc earlier_scratch;
	Calc later_scratch;

	return calc_pack(
		calc_merge(calc_unpack(earlier, &earlier_scratch), calc_unpack(later, &later_scratch)));
}

Datum
calc_in(PG_FUNCTION_ARGS)
{
	return calc_from_text(PG_GETARG_CSTRING(0));
}

Datum
calc_out(PG_FUNCTION_ARGS)
{
	PG_RETURN_CSTRING(calc_to_text(PG_GETARG_DATUM(0), false));
}

Datum
calc_recv(PG_FUNCTION_ARGS)
{
	return calc_from_binary((StringInfo) PG_GETARG_POINTER(0));
}

Datum
calc_send(PG_FUNCTION_ARGS)
{
	return calc_to_binary(PG_GETARG_DATUM(0));
}

Datum
calc_cast_from_jsonb(PG_FUNCTION_ARGS)
{
	return calc_from_jsonb(PG_GETARG_JSONB_P(0));
}

Datum
calc_cast_to_jsonb(PG_FUNCTION_ARGS)
{
	return stored_to_jsonb(PG_GETARG_DATUM(0), false);
}

Datum
calc_cast_to_json(PG_FUNCTION_ARGS)
{
	return CStringGetTextDatum(calc_to_text(PG_GETARG_DATUM(0), false));
}

Datum
calc_combine(PG_FUNCTION_ARGS)
{
	if (PG_ARGISNULL(0) && PG_ARGISNULL(1))
		PG_RETURN_NULL();
	if (PG_ARGISNULL(0) || PG_ARGISNULL(1))
		return PG_GETARG_DATUM(PG_ARGISNULL(0) ? 1 : 0);
	return combine_stored(PG_GETARG_DATUM(0), PG_GETARG_DATUM(1));
}

/* A plain document has no keys, so a window goes into one by position. */
static Datum
combine_documents(Datum earlier, Datum later)
{
	Calc earlier_scratch;
	Calc later_scratch;
	Calc *total = calc_unpack(earlier, &earlier_scratch);
	Calc *window = calc_unpack(later, &later_scratch);

	if (calc_has_ends(total) && calc_has_ends(window) &&
		(total->keyed_by == 0 || window->keyed_by == 0))
	{
		calc_set_keyed_by(total, 0, (CalcKey){0});
		calc_set_keyed_by(window, 0, (CalcKey){0});
	}
	return calc_pack(calc_merge(total, window));
}

/* The running total is the second argument, and the earlier side. */
Datum
combine_calculations(PG_FUNCTION_ARGS)
{
	Datum total;

	if (PG_ARGISNULL(0) && PG_ARGISNULL(1))
		PG_RETURN_NULL();
	total = calc_from_jsonb(PG_GETARG_JSONB_P(PG_ARGISNULL(1) ? 0 : 1));
	if (!PG_ARGISNULL(0) && !PG_ARGISNULL(1))
		total = combine_documents(total, calc_from_jsonb(PG_GETARG_JSONB_P(0)));
	return stored_to_jsonb(total, true);
}
