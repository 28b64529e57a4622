/*
 * group_count.c
 *	  How many groups a hash table should expect.
 *
 * The server takes an expression to have as many values as its column, which for a
 * bucket is one for each row.  A table of that size would cost more to set up than
 * our whole node does to run.
 */
#include "postgres.h"

#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "utils/fmgroids.h"
#include "utils/selfuncs.h"

#include "calc/decimal.h"
#include "planner/group_count.h"
#include "planner/harmless.h"
#include "time/bucket.h"
#include "time/statistics.h"
#include "time/time_call.h"

/* Most expressions that are grouped by are meant to have far fewer values than their columns. */
#define MOST_VALUES_OF_EXPRESSION 1000

/* All of these counts are zero if they are not known. */
static double
stretch_count(PlannerInfo *root, Expr *time, double width)
{
	VariableStatData statistics;
	TimeCall call;
	int128 first;
	int128 last;
	bool is_known;

	if (read_time_call(time, &call) && call.kind == TIME_CALL_CLOCK)
		time = list_nth(((FuncExpr *) time)->args, call.time_argument);
	examine_variable(root, (Node *) time, 0, &statistics);
	is_known = time_range_in_statistics(statistics.statsTuple, statistics.atttype, &first, &last);
	ReleaseVariableStats(statistics);
	return is_known ? (double) (last - first) / width + 1 : 0;
}

static double
as_double(const Const *number)
{
	if (number->consttype == FLOAT8OID)
		return DatumGetFloat8(number->constvalue);
	return strtod(numeric_to_cstring(DatumGetNumeric(number->constvalue)), NULL);
}

/* Of the whole parts of a time's epoch divided by a constant. */
static double
epoch_floor_count(PlannerInfo *root, const OpExpr *quotient)
{
	const Const *divisor;
	TimeCall call;
	double seconds;

	if (!IsA(quotient, OpExpr) ||
		(quotient->opfuncid != F_NUMERIC_DIV && quotient->opfuncid != F_FLOAT8DIV))
		return 0;
	divisor = lsecond(quotient->args);
	if (!IsA(divisor, Const) || divisor->constisnull ||
		!read_time_call(linitial(quotient->args), &call) || call.kind != TIME_CALL_EPOCH)
		return 0;
	seconds = as_double(divisor);
	if (!(seconds > 0))
		return 0;
	return stretch_count(root, lsecond(linitial_node(FuncExpr, quotient->args)->args),
						 seconds * USECS_PER_SEC);
}

/* The one argument of a call that has columns, or NULL. */
static Expr *
only_varying_argument(const Expr *expr)
{
	Expr *found = NULL;
	ListCell *cell;

	if (!IsA(expr, FuncExpr) && !IsA(expr, OpExpr))
		return NULL;
	foreach(cell,
			IsA(expr, FuncExpr) ? ((const FuncExpr *) expr)->args : ((const OpExpr *) expr)->args)
	{
		if (!contain_var_clause(lfirst(cell)))
			continue;
		if (found != NULL)
			return NULL;
		found = lfirst(cell);
	}
	return found;
}

/* A function of a bucket, such as its label, has no more values than that. */
static double
bucket_count(PlannerInfo *root, const Expr *key)
{
	for (; key != NULL; key = only_varying_argument(key))
	{
		const FuncExpr *written = (const FuncExpr *) key;
		TimeCall call;
		Grid grid;
		Expr *time = bucket_time_of_call(key, &grid);
		double count;

		if (time != NULL)
			return stretch_count(root, time, grid_mean_width(&grid));
		if (IsA(key, FuncExpr) &&
			(written->funcid == F_FLOOR_NUMERIC || written->funcid == F_FLOOR_FLOAT8))
			return epoch_floor_count(root, linitial(written->args));
		if (!read_time_call(key, &call) || call.mean_width == 0)
			continue;
		count = stretch_count(root, list_nth(written->args, call.time_argument), call.mean_width);
		if (call.most_values > 0 && (count == 0 || count > call.most_values))
			return call.most_values;
		return count;
	}
	return 0;
}

double
estimate_group_count(PlannerInfo *root, const List *keys, double rows)
{
	List *columns = NIL;
	double count = 1;
	ListCell *cell;

	foreach(cell, keys)
	{
		Expr *key = behind_guard(lfirst(cell)) != NULL ? behind_guard(lfirst(cell)) : lfirst(cell);
		double buckets;

		if (IsA(strip_implicit_coercions((Node *) key), Var))
			columns = lappend(columns, key);
		else if ((buckets = bucket_count(root, key)) > 0)
			count *= buckets;
		else
			count *= Min(estimate_num_groups(root, list_make1(key), rows, NULL, NULL),
						 Min(MOST_VALUES_OF_EXPRESSION, rows / 10));
	}
	return clamp_row_est(Min(count * estimate_num_groups(root, columns, rows, NULL, NULL), rows));
}
