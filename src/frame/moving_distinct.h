/*
 * moving_distinct.h
 *	  The number of distinct values in a moving frame, for any type that can be sorted.
 */
#ifndef COMBINE_CALC_MOVING_DISTINCT_H
#define COMBINE_CALC_MOVING_DISTINCT_H

#include "frame/ranking.h"

typedef struct MovingDistinct MovingDistinct;

/* Values are equal where the ranking cannot tell them apart. */
extern MovingDistinct *moving_distinct_create(Ranking *ranking, MemoryContext context);

/* A value enters the frame with sign 1, and leaves with -1. */
extern void moving_distinct_move(MovingDistinct *moving, Datum value, int sign);
extern int64 moving_distinct_count(const MovingDistinct *moving);

#endif /* COMBINE_CALC_MOVING_DISTINCT_H */
