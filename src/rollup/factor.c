/*
 * factor.c
 *	  The sum of a product, from the sum of one side, where the other is the same for all its rows.
 */
#include "postgres.h"

#include "access/transam.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "utils/float.h"
#include "utils/fmgrprotos.h"
#include "utils/lsyscache.h"
#include "utils/numeric.h"

#include "descriptors/core/descriptor.h"
#include "expr/expression.h"
#include "rollup/factor.h"

PG_FUNCTION_INFO_V1(calc_scale_numeric_sum);
PG_FUNCTION_INFO_V1(calc_scale_float_sum);

typedef enum ScaleArgument
{
	SCALE_SUM,
	SCALE_FACTOR,
	SCALE_LEAST,
	SCALE_GREATEST
} ScaleArgument;

/* Each holds all the values of those before it. */
static const Oid number_types[] = {INT2OID, INT4OID, INT8OID, NUMERICOID, FLOAT4OID, FLOAT8OID};

static int
rank_of_type(Oid type)
{
	for (Size i = 0; i < lengthof(number_types); i++)
		if (number_types[i] == type)
			return (int) i;
	return -1;
}

Oid
type_of_sums(const Expr *number)
{
	Oid type = getBaseType(exprType((const Node *) number));

	if (rank_of_type(type) < 0)
		return InvalidOid;
	return type == FLOAT4OID || type == FLOAT8OID ? FLOAT8OID : NUMERICOID;
}

Expr *
before_widening(const Expr *number)
{
	const FuncExpr *cast = (const FuncExpr *) number;
	int from;

	if (!IsA(cast, FuncExpr) || cast->funcid >= FirstGenbkiObjectId ||
		list_length(cast->args) != 1 || cast->funcresulttype == FLOAT4OID ||
		(cast->funcformat != COERCE_IMPLICIT_CAST && cast->funcformat != COERCE_EXPLICIT_CAST))
		return NULL;
	from = rank_of_type(getBaseType(exprType(linitial(cast->args))));
	return from >= 0 && from < rank_of_type(cast->funcresulttype) ? linitial(cast->args) : NULL;
}

List *
sides_of_product(const Expr *expr)
{
	const OpExpr *product = (const OpExpr *) expr;

	if (!IsA(product, OpExpr) || product->opno >= FirstGenbkiObjectId ||
		list_length(product->args) != 2 || !OidIsValid(type_of_sums(linitial(product->args))) ||
		!OidIsValid(type_of_sums(lsecond(product->args))) ||
		strcmp(get_opname(product->opno), "*") != 0)
		return NIL;
	return product->args;
}

static Expr *
as_type(Expr *number, Oid type)
{
	return number != NULL ? make_cast(number, type) : (Expr *) makeNullConst(type, -1, InvalidOid);
}

Expr *
make_scaled_sum(Expr *sum, Expr *factor, ValueBounds bounds, Oid type)
{
	return make_our_call("calc_scale_sum",
						 list_make4(as_type(sum, type), as_type(factor, type),
									as_type(bounds.least, type), as_type(bounds.greatest, type)));
}

static bool
reads_relation(const Expr *expr, int relation)
{
	return !bms_is_empty(columns_of(expr, relation));
}

bool
reads_only_relation(const void *expr, int relation)
{
	ListCell *cell;

	foreach(cell, pull_vars_of_level((Node *) expr, 0))
		if (lfirst_node(Var, cell)->varno != relation)
			return false;
	return true;
}

ScaledCall *
scaled_call_read(Aggref *call, int source)
{
	ScaledCall *scaled = palloc0(sizeof(ScaledCall));
	Expr *value;

	if (list_length(call->args) != 1 || call->aggdistinct != NIL || call->aggorder != NIL ||
		!reads_only_relation(call->aggfilter, source))
		return NULL;
	value = linitial_node(TargetEntry, call->args)->expr;
	while (!reads_only_relation(value, source))
	{
		const List *sides = sides_of_product(value);
		int ours = sides != NIL && reads_relation(lsecond(sides), source);

		if (before_widening(value) != NULL)
			value = before_widening(value);
		else if (sides != NIL && !reads_relation(list_nth(sides, !ours), source))
		{
			scaled->factors = lcons(list_nth(sides, !ours), scaled->factors);
			value = list_nth(sides, ours);
		}
		else
			return NULL;
	}
	if (scaled->factors == NIL || !reads_relation(value, source))
		return NULL;
	if (type_of_sums(value) == FLOAT8OID)
		value = make_cast(value, FLOAT8OID);
	scaled->call = call;
	scaled->kept = make_aggregate_of_number("sum", value, call->aggfilter);
	return scaled_call_result(scaled, value) != NULL ? scaled : NULL;
}

Expr *
scaled_call_result(const ScaledCall *scaled, Expr *sum_of_group)
{
	KnownCall known = known_group_call(scaled->call);
	Oid type = type_of_sums(linitial_node(TargetEntry, scaled->call->args)->expr);
	ListCell *cell;

	if (known.descriptor->from_sum_and_count == NULL)
		return NULL;
	foreach(cell, scaled->factors)
		sum_of_group = make_scaled_sum(sum_of_group, lfirst(cell), (ValueBounds){0}, type);
	return known.descriptor->from_sum_and_count(
		&known, scaled->call, (Expr *) make_aggregate_of_number("sum", sum_of_group, NULL), NULL);
}

/* Infinity times each value adds up to NaN unless all have one sign, which a sum cannot tell. */
static void
check_has_bounds(FunctionCallInfo fcinfo)
{
	if (PG_ARGISNULL(SCALE_LEAST) || PG_ARGISNULL(SCALE_GREATEST))
		ereport(
			ERROR, errcode(ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE),
			errmsg("a sum that totals keep cannot be multiplied by an infinite factor"),
			errdetail("The result would depend on the sign of each row."),
			errhint("Leave such factors out, or read the table with combine_calc.use_totals off."));
}

Datum
calc_scale_numeric_sum(PG_FUNCTION_ARGS)
{
	Datum factor = PG_GETARG_DATUM(SCALE_FACTOR);

	if (PG_ARGISNULL(SCALE_SUM) || PG_ARGISNULL(SCALE_FACTOR))
		PG_RETURN_NULL();
	if (!numeric_is_inf(DatumGetNumeric(factor)))
		return DirectFunctionCall2(numeric_mul, PG_GETARG_DATUM(SCALE_SUM), factor);
	check_has_bounds(fcinfo);
	return DirectFunctionCall2(
		numeric_add, DirectFunctionCall2(numeric_mul, PG_GETARG_DATUM(SCALE_LEAST), factor),
		DirectFunctionCall2(numeric_mul, PG_GETARG_DATUM(SCALE_GREATEST), factor));
}

/* Values that cancel may leave a sum whose product underflows, where none of theirs would. */
Datum
calc_scale_float_sum(PG_FUNCTION_ARGS)
{
	float8 sum = PG_GETARG_FLOAT8(SCALE_SUM);
	float8 factor = PG_GETARG_FLOAT8(SCALE_FACTOR);

	if (PG_ARGISNULL(SCALE_SUM) || PG_ARGISNULL(SCALE_FACTOR))
		PG_RETURN_NULL();
	if (!isinf(factor))
		PG_RETURN_FLOAT8(sum * factor == 0 ? 0 : float8_mul(sum, factor));
	check_has_bounds(fcinfo);
	PG_RETURN_FLOAT8(PG_GETARG_FLOAT8(SCALE_LEAST) * factor +
					 PG_GETARG_FLOAT8(SCALE_GREATEST) * factor);
}
