/*
 * step.h
 *	  One call on the way from a time to a coarser one, and the stretches over which it is
 *	  monotonic.
 */
#ifndef COMBINE_CALC_STEP_H
#define COMBINE_CALC_STEP_H

#include "nodes/primnodes.h"

#include "expr/columns.h"
#include "time/grid.h"

/* All values from one end to the other.  The ends of a time are in order. */
typedef struct ValueStretch
{
	Datum one;
	Datum other;
	double magnitude; /* of a number: at least its absolute value */
} ValueStretch;

#define MAX_STRETCHES 4

/* It holds every value that an expression has over some times, and perhaps more. */
typedef struct Enclosure
{
	ColumnType type;
	int count;
	ValueStretch stretches[MAX_STRETCHES];
} Enclosure;

typedef struct TimeStep TimeStep;

/* From the items of a StepCall. */
extern TimeStep *time_step_create(const List *items);

/* Returns the values that it has not taken.  They must last until it is given others. */
extern const NullableDatum *time_step_set_arguments(TimeStep *step, const NullableDatum *values);

/*
 * Replaces the inputs with their results, and leaves garbage.  It never raises an error, but
 * returns false for one that it could not rule out, and for results that lie too far apart.
 */
extern bool time_step_apply(TimeStep *step, Enclosure *values);

extern bool enclosure_is_one_value(const Enclosure *values);

#endif /* COMBINE_CALC_STEP_H */
