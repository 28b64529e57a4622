/*
 * trigger.h
 *	  The trigger that feeds totals from their source.
 */
#ifndef COMBINE_CALC_TRIGGER_H
#define COMBINE_CALC_TRIGGER_H

#include "totals/totals.h"

/* As the owner.  Makes it if the source lacks it, and undoes ENABLE TRIGGER's loss of ALWAYS. */
extern void trigger_put_in_place(const Totals *totals);

extern void trigger_drop(const Totals *totals);

#endif /* COMBINE_CALC_TRIGGER_H */
