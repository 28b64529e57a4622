/*
 * moving_percentile.h
 *	  The two values of a moving frame that a percentile lies between.
 */
#ifndef COMBINE_CALC_MOVING_PERCENTILE_H
#define COMBINE_CALC_MOVING_PERCENTILE_H

typedef struct MovingPercentile MovingPercentile;

/* Orders values that have the same rank.  Where ranks say it all, it is NULL. */
typedef int (*TieBreaker)(const void *one, const void *other);

/* Values have a fixed size, and are copied. */
extern MovingPercentile *moving_percentile_create(Size value_size, TieBreaker break_tie,
												  MemoryContext context);

/* Values leave in the order that they entered.  A greater rank means a greater value. */
extern void moving_percentile_enter(MovingPercentile *moving, int64 rank, const void *value);
extern void moving_percentile_leave(MovingPercentile *moving);

/*
 * False if there is no value.  The percentile is `*share` of the way from one
 * value to the other.  They are good until the next call.
 */
extern bool moving_percentile_find(MovingPercentile *moving, double fraction, const void **low,
								   const void **high, double *share);

#endif /* COMBINE_CALC_MOVING_PERCENTILE_H */
