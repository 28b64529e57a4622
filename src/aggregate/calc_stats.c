/*
 * calc_stats.c
 *	  calc_stats and calc_sketch, and calc_of, which is any of the three for one row.
 *
 * They learn their types at run time, where calc_agg has an overload for each.
 */
#include "postgres.h"

#include "utils/builtins.h"

#include "aggregate/context.h"
#include "aggregate/row.h"
#include "argument.h"
#include "calc/stored.h"

PG_FUNCTION_INFO_V1(calc_stats_step);
PG_FUNCTION_INFO_V1(calc_sketch_step);
PG_FUNCTION_INFO_V1(calc_of);

static Datum
add_row(FunctionCallInfo fcinfo, CalcKeep keeps)
{
	Calc *calc = (Calc *) PG_GETARG_POINTER(0);
	CalcRow row;

	check_aggregate_call(fcinfo);
	row_read_into(&row, row_shape_of_step(fcinfo, keeps), &fcinfo->args[1]);
	if (PG_ARGISNULL(0))
	{
		calc = palloc(sizeof(Calc));
		calc_init_keeping(calc, keeps);
	}
	PG_RETURN_POINTER(calc_add(calc, &row));
}

Datum
calc_stats_step(PG_FUNCTION_ARGS)
{
	return add_row(fcinfo, KEEP_STATS);
}

Datum
calc_sketch_step(PG_FUNCTION_ARGS)
{
	return add_row(fcinfo, KEEP_SKETCH);
}

static CalcKeep
read_keep(NullableDatum argument)
{
	static const char *const names[] = {
		[KEEP_BASIC] = "basic", [KEEP_STATS] = "stats", [KEEP_SKETCH] = "sketch"};
	const char *name;

	check_not_null(argument.isnull, "keep");
	name = TextDatumGetCString(argument.value);
	for (CalcKeep keeps = KEEP_BASIC; keeps <= KEEP_SKETCH; keeps++)
		if (pg_strcasecmp(name, names[keeps]) == 0)
			return keeps;
	ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("keep must be 'basic', 'stats' or 'sketch', not \"%s\"", name),
			errhint("If that is a time, cast it to timestamptz."));
}

/* (value [, at] [, seq], keep) */
Datum
calc_of(PG_FUNCTION_ARGS)
{
	CalcKeep keeps = read_keep(fcinfo->args[PG_NARGS() - 1]);
	RowShape shape = row_shape_kept(fcinfo, 0, PG_NARGS() - 1);
	CalcRow row = row_read(shape, fcinfo->args);
	Calc calc;

	row_check_keeps(shape, keeps);
	calc_init_keeping(&calc, keeps);
	return calc_pack(calc_add(&calc, &row));
}
