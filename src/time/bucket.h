/*
 * bucket.h
 *	  The grid of a call of calc_bucket, for those who read queries.
 */
#ifndef COMBINE_CALC_BUCKET_H
#define COMBINE_CALC_BUCKET_H

#include "nodes/primnodes.h"

#include "time/grid.h"

typedef enum BucketArgument
{
	BUCKET_ARG_WIDTH,
	BUCKET_ARG_AT,
	BUCKET_ARG_TIMEZONE,
	BUCKET_ARG_ORIGIN,
	BUCKET_ARG_SHIFT,
	BUCKET_ARG_COUNT
} BucketArgument;

/* From all its arguments, in order.  False if one that the grid needs is NULL. */
extern bool bucket_grid_of_values(const NullableDatum *args, Oid time_type, Grid *grid);

/* If the expression is a calc_bucket on a constant grid: what it buckets.  Otherwise NULL. */
extern Expr *bucket_time_of_call(const Expr *expr, Grid *grid);

#endif /* COMBINE_CALC_BUCKET_H */
