/*
 * convert.h
 *	  Making a calc fit to combine with others that were built in another way.
 *
 * Combining never does this, as it loses something.  It is for where an error
 * would cost more: a stream that would jam, or history that could not be kept.
 */
#ifndef COMBINE_CALC_CONVERT_H
#define COMBINE_CALC_CONVERT_H

#include "calc/calc.h"

/* As a cast of each number would.  It returns its argument, or a palloc'd calc. */
extern Calc *calc_with_kind(Calc *calc, CalcKind kind);

/* Keys that it gains come from `key`. */
extern void calc_set_keyed_by(Calc *calc, uint8 keyed_by, CalcKey key);

#endif /* COMBINE_CALC_CONVERT_H */
