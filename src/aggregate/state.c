/*
 * state.c
 *	  The SQL type calc_state: a working calc, as the state of an aggregate.
 *
 * It is a real type, not internal, so that Citus can send it between servers.
 * It travels in the text and binary forms of calc, and so gets all their checks.
 */
#include "postgres.h"

#include "aggregate/context.h"
#include "calc/binary_form.h"
#include "calc/stored.h"
#include "calc/text_form.h"

PG_FUNCTION_INFO_V1(calc_state_in);
PG_FUNCTION_INFO_V1(calc_state_out);
PG_FUNCTION_INFO_V1(calc_state_recv);
PG_FUNCTION_INFO_V1(calc_state_send);
PG_FUNCTION_INFO_V1(calc_state_add_calc);
PG_FUNCTION_INFO_V1(calc_state_merge);
PG_FUNCTION_INFO_V1(calc_state_result);
PG_FUNCTION_INFO_V1(calc_state_of);

static Datum
state_from_stored(Datum stored)
{
	return PointerGetDatum(calc_unpack(stored, palloc(sizeof(Calc))));
}

static Datum
state_to_stored(Datum state)
{
	return calc_pack((Calc *) DatumGetPointer(state));
}

Datum
calc_state_in(PG_FUNCTION_ARGS)
{
	return state_from_stored(calc_from_text(PG_GETARG_CSTRING(0)));
}

Datum
calc_state_out(PG_FUNCTION_ARGS)
{
	PG_RETURN_CSTRING(calc_to_text(state_to_stored(PG_GETARG_DATUM(0)), false));
}

Datum
calc_state_recv(PG_FUNCTION_ARGS)
{
	return state_from_stored(calc_from_binary((StringInfo) PG_GETARG_POINTER(0)));
}

Datum
calc_state_send(PG_FUNCTION_ARGS)
{
	return calc_to_binary(state_to_stored(PG_GETARG_DATUM(0)));
}

/* The transition function of calc_combine_agg.  The state is NULL until a calc comes. */
Datum
calc_state_add_calc(PG_FUNCTION_ARGS)
{
	Calc scratch;

	check_aggregate_call(fcinfo);
	if (PG_ARGISNULL(1))
		return unchanged_state(fcinfo);
	if (PG_ARGISNULL(0))
		return state_from_stored(PG_GETARG_DATUM(1));
	PG_RETURN_POINTER(
		calc_merge((Calc *) PG_GETARG_POINTER(0), calc_unpack(PG_GETARG_DATUM(1), &scratch)));
}

Datum
calc_state_merge(PG_FUNCTION_ARGS)
{
	check_aggregate_call(fcinfo);
	PG_RETURN_POINTER(calc_merge((Calc *) PG_GETARG_POINTER(0), (Calc *) PG_GETARG_POINTER(1)));
}

Datum
calc_state_result(PG_FUNCTION_ARGS)
{
	return state_to_stored(PG_GETARG_DATUM(0));
}

Datum
calc_state_of(PG_FUNCTION_ARGS)
{
	return state_from_stored(PG_GETARG_DATUM(0));
}
