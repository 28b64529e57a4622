/*
 * bucket.h
 *	  The grid of a call of calc_bucket, for those who read queries.
 */
#ifndef COMBINE_CALC_BUCKET_H
#define COMBINE_CALC_BUCKET_H

#include "nodes/pg_list.h"

#include "window/grid.h"

typedef enum BucketArgument
{
	BUCKET_ARG_WIDTH,
	BUCKET_ARG_AT,
	BUCKET_ARG_TIMEZONE,
	BUCKET_ARG_ORIGIN,
	BUCKET_ARG_SHIFT,
	BUCKET_ARG_COUNT
} BucketArgument;

/* From all its arguments, in order.  False unless they are constants that make a grid. */
extern bool bucket_grid_of_call(const List *args, Oid time_type, Grid *grid);

#endif /* COMBINE_CALC_BUCKET_H */
