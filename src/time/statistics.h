/*
 * statistics.h
 *	  The times that a column has, as far as its statistics tell.
 */
#ifndef COMBINE_CALC_TIME_STATISTICS_H
#define COMBINE_CALC_TIME_STATISTICS_H

#include "access/htup.h"

#include "time/grid.h"

/* The row of pg_statistic may be NULL.  False if it has no finite time. */
extern bool time_range_in_statistics(HeapTuple statistics, Oid type, int128 *first, int128 *last);

#endif /* COMBINE_CALC_TIME_STATISTICS_H */
