/*
 * fold.h
 *	  Changes to stored totals.
 *
 * The caller has entered the totals, has its turn, and keeps one snapshot active
 * throughout.  Each returns the number of groups written.
 */
#ifndef COMBINE_CALC_FOLD_H
#define COMBINE_CALC_FOLD_H

#include "totals/source.h"

/* Empties the log and the dirty groups, and stores those of frozen totals and these leaves. */
extern int64 fold_changes(const Totals *totals, const List *leaves);

/* Adds what the scan finds to the stored totals of the leaf `label`. */
extern int64 fold_source(const Totals *totals, SourceScan scan, Oid label);

/* Moves the totals of buckets before this one, from all leaves, into the frozen ones. */
extern int64 fold_into_frozen(const Totals *totals, Datum before);

extern void fold_discard_leaves(const Totals *totals, const List *leaves);
extern void fold_discard_unfrozen(const Totals *totals);

#endif /* COMBINE_CALC_FOLD_H */
