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
#include "utils/selfuncs.h"

#include "planner/group_count.h"
#include "time/bucket.h"
#include "time/statistics.h"

/* Most expressions that are grouped by are meant to have far fewer values than their columns. */
#define MOST_VALUES_OF_EXPRESSION 1000

/* Zero if it is not known. */
static double
bucket_count(PlannerInfo *root, const Expr *key)
{
	Grid grid;
	Expr *time = bucket_time_of_call(key, &grid);
	VariableStatData statistics;
	int128 first;
	int128 last;
	bool is_known;

	if (time == NULL)
		return 0;
	examine_variable(root, (Node *) time, 0, &statistics);
	is_known = time_range_in_statistics(statistics.statsTuple, statistics.atttype, &first, &last);
	ReleaseVariableStats(statistics);
	return is_known ? (double) (last - first) / grid_mean_width(&grid) + 1 : 0;
}

double
estimate_group_count(PlannerInfo *root, const List *keys, double rows)
{
	List *columns = NIL;
	double count = 1;
	ListCell *cell;

	foreach(cell, keys)
	{
		double buckets;

		if (IsA(strip_implicit_coercions(lfirst(cell)), Var))
			columns = lappend(columns, lfirst(cell));
		else if ((buckets = bucket_count(root, lfirst(cell))) > 0)
			count *= buckets;
		else
			count *= Min(estimate_num_groups(root, list_make1(lfirst(cell)), rows, NULL, NULL),
						 Min(MOST_VALUES_OF_EXPRESSION, rows / 10));
	}
	return clamp_row_est(Min(count * estimate_num_groups(root, columns, rows, NULL, NULL), rows));
}
