/*
 * origin.h
 *	  Where totals are worked out anew from: the source, or for a tier the view below.
 */
#ifndef COMBINE_CALC_ORIGIN_H
#define COMBINE_CALC_ORIGIN_H

#include "totals/read/group.h"
#include "totals/read/reading.h"

typedef struct Origin Origin;

extern Origin *origin_open(Reading *reading, Totals *totals, StateSet states);
extern void origin_close(Origin *origin);

/* All that these leaves have for groups that meet the conditions, in parts and in any order. */
extern void origin_read(Origin *origin, const List *leaves, const List *conditions, Sink sink);

/*
 * Groups will now be settled in this order, and all meet these conditions.  They
 * are made of those leaves.  What it keeps goes into the current memory context.
 */
extern void origin_start(Origin *origin, KeyOrder order, const List *conditions,
						 const List *leaves);

/* Before that memory goes. */
extern void origin_stop(Origin *origin);

/* A leaf that has lost rows, and so may have dirty groups. */
extern void origin_expect(Origin *origin, Oid leaf);

/* Subtracts, and reads again what that leaves unknown. */
extern void origin_settle(Origin *origin, GroupMerge *group);

#endif /* COMBINE_CALC_ORIGIN_H */
