/*
 * frame.h
 *	  The moving state of calc_agg, for other final functions to read.
 */
#ifndef COMBINE_CALC_FRAME_H
#define COMBINE_CALC_FRAME_H

#include "calc/calc.h"

/* The calc of the frame's rows, or NULL if it has no value. */
extern Calc *frame_total(NullableDatum state, Calc *scratch);

#endif /* COMBINE_CALC_FRAME_H */
