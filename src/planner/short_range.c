/*
 * short_range.c
 *	  A grouping that runs for each row of another query, over a range of time from that row.
 *
 * The planner cannot know how long such a range is, and for a short one an answer from totals takes
 * several times as long as the stock plan.  So the plan has both, and each row chooses.  The two
 * give the same rows, so nothing but speed depends on that choice.  It is made even where the
 * query would never have evaluated its bounds, and so must raise no error.
 */
#include "postgres.h"

#include "catalog/pg_class.h"
#include "catalog/pg_inherits.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "rewrite/rewriteManip.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "expr/expression.h"
#include "planner/harmless.h"
#include "planner/short_range.h"
#include "planner/usable.h"
#include "rollup/condition.h"
#include "totals/storage/part.h"

/* The ragged ends add up to one bucket, whose rows we group at half the server's speed. */
#define MIN_BUCKETS 3

/* The stock plan groups this many in the time that an answer takes to start. */
#define MIN_ROWS 300

typedef struct Bound
{
	Expr *time;
	Expr *shift; /* in seconds */
} Bound;

static double
rows_of_source(Oid source)
{
	double rows = 0;
	ListCell *cell;

	foreach(cell, find_all_inheritors(source, NoLock, NULL))
	{
		HeapTuple row = SearchSysCache1(RELOID, ObjectIdGetDatum(lfirst_oid(cell)));

		if (!HeapTupleIsValid(row))
			continue;
		if (((Form_pg_class) GETSTRUCT(row))->relkind == RELKIND_RELATION)
			rows += Max(((Form_pg_class) GETSTRUCT(row))->reltuples, 0);
		ReleaseSysCache(row);
	}
	return rows;
}

/* For a query of one group in each bucket.  Any other gains sooner. */
static double
seconds_that_gain(const Totals *base)
{
	const Rollup *rollup = base->rollup;
	double rows_in_group =
		Max(rows_of_source(rollup->source) / Max(stored_rows_estimate(base, PART_STORED), 1), 1);

	return (MIN_BUCKETS + MIN_ROWS / rows_in_group) * grid_mean_width(&rollup->bucket->grid) /
		   USECS_PER_SEC;
}

static Expr *
make_float(double value)
{
	return make_constant(FLOAT8OID, Float8GetDatum(value));
}

/* Of a time, an interval or a number of days.  As a float, which has the infinities. */
static Expr *
in_seconds(Expr *value)
{
	Oid type = getBaseType(exprType((Node *) value));
	List *args =
		list_make2(make_constant(TEXTOID, CStringGetTextDatum("epoch")), make_cast(value, type));

	switch (type)
	{
		case INT4OID:
			return make_call(F_FLOAT8MUL,
							 list_make2(make_cast(value, FLOAT8OID), make_float(SECS_PER_DAY)));
		case DATEOID:
			return make_cast(make_call(F_EXTRACT_TEXT_DATE, args), FLOAT8OID);
		case INTERVALOID:
			return make_call(F_DATE_PART_TEXT_INTERVAL, args);
		case TIMESTAMPOID:
			return make_call(F_DATE_PART_TEXT_TIMESTAMP, args);
		default:
			Assert(type == TIMESTAMPTZOID);
			return make_call(F_DATE_PART_TEXT_TIMESTAMPTZ, args);
	}
}

static bool
only_changes_type(const Expr *time)
{
	Oid function = IsA(time, FuncExpr) ? ((const FuncExpr *) time)->funcid : InvalidOid;

	return function == F_TIMESTAMPTZ_DATE || function == F_TIMESTAMP_DATE ||
		   function == F_TIMESTAMPTZ_TIMESTAMP || function == F_TIMESTAMP_TIMESTAMPTZ;
}

/* The function that does to seconds what this does to a time, or InvalidOid. */
static Oid
shift_function(const Expr *time)
{
	switch (IsA(time, OpExpr) ? get_opcode(((const OpExpr *) time)->opno) : InvalidOid)
	{
		case F_TIMESTAMPTZ_PL_INTERVAL:
		case F_TIMESTAMP_PL_INTERVAL:
		case F_DATE_PL_INTERVAL:
		case F_DATE_PLI:
			return F_FLOAT8PL;
		case F_TIMESTAMPTZ_MI_INTERVAL:
		case F_TIMESTAMP_MI_INTERVAL:
		case F_DATE_MI_INTERVAL:
		case F_DATE_MII:
			return F_FLOAT8MI;
		default:
			return InvalidOid;
	}
}

static Bound
split_bound(Expr *time)
{
	Oid shift = shift_function(time);
	Bound bound;

	check_stack_depth();
	if (only_changes_type(time))
		return split_bound(linitial(((FuncExpr *) time)->args));
	if (!OidIsValid(shift) || !is_harmless(lsecond(((OpExpr *) time)->args)))
		return (Bound){time, make_float(0)};
	bound = split_bound(linitial(((OpExpr *) time)->args));
	bound.shift =
		make_call(shift, list_make2(bound.shift, in_seconds(lsecond(((OpExpr *) time)->args))));
	return bound;
}

static bool
can_evaluate(const Expr *time)
{
	const FuncExpr *call = (const FuncExpr *) time;

	if (IsA(time, FuncExpr) &&
		(call->funcid == F_NOW || is_our_function(call->funcid, "calc_range_end")))
		return is_harmless(call->args);
	return is_harmless(time);
}

static Expr *
make_difference(Expr *from, Expr *to)
{
	return make_call(F_FLOAT8MI, list_make2(to, from));
}

/* Roughly, as it takes no notice of zones.  NULL if that could raise an error. */
static Expr *
seconds_between(Bound lower, Bound upper)
{
	Expr *seconds = make_difference(lower.shift, upper.shift);

	if (equal(lower.time, upper.time))
		return seconds;
	if (!can_evaluate(lower.time) || !can_evaluate(upper.time))
		return NULL;
	return make_call(
		F_FLOAT8PL,
		list_make2(make_difference(in_seconds(lower.time), in_seconds(upper.time)), seconds));
}

/* The first that comes from an outer row, or else any.  NULL if there is none on that side. */
static Expr *
bound_on_side(const Matching *match, bool is_upper)
{
	Expr *found = NULL;
	ListCell *cell;

	foreach(cell, conditions_from_items(match->kept, match->range))
	{
		StrategyNumber strategy = ((Condition *) lfirst(cell))->strategy;
		Expr *value = list_nth(match->range_values, foreach_current_index(cell));

		if ((is_upper ? strategy <= BTEqualStrategyNumber : strategy >= BTEqualStrategyNumber) &&
			!checkExprHasSubLink((Node *) value) && !reads_outer_query(found))
			found = copyObject(value);
	}
	return found;
}

Expr *
range_is_long(const Matching *match, const Totals *base)
{
	Query *trial;
	Expr *lower;
	Expr *upper;
	Expr *length;

	if (!reads_outer_query(match->range_values))
		return NULL;
	lower = bound_on_side(match, false);
	upper = bound_on_side(match, true);
	if (lower == NULL || !reads_outer_query(list_make2(lower, upper)))
		return NULL;
	length = seconds_between(split_bound(lower),
							 split_bound(upper != NULL ? upper : make_call(F_NOW, NIL)));
	if (length == NULL)
		return NULL;
	trial = makeNode(Query);
	trial->havingQual =
		(Node *) make_call(F_FLOAT8GE, list_make2(length, make_float(seconds_that_gain(base))));
	return may_call_all(trial) ? (Expr *) trial->havingQual : NULL;
}
