/*
 * frame_plan.h
 *	  Putting CalcFrames into a finished plan.
 */
#ifndef COMBINE_CALC_FRAME_PLAN_H
#define COMBINE_CALC_FRAME_PLAN_H

#include "nodes/plannodes.h"

extern void use_frame_nodes(PlannedStmt *statement);

#endif /* COMBINE_CALC_FRAME_PLAN_H */
