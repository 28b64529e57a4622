/*
 * first_history.h
 *	  The history that new totals begin with.
 *
 * Those that take Totals are for ones whose parts are new, as their owner.  Each writes the
 * control.
 */
#ifndef COMBINE_CALC_FIRST_HISTORY_H
#define COMBINE_CALC_FIRST_HISTORY_H

#include "rollup/total.h"
#include "totals/storage/control.h"

/* From what a dump would have of it.  With history, older snapshots are refused the view. */
extern void begin_control(Totals *totals, Control *control, bool has_history);

/* For a tier, under its base's maintenance lock and with late rows locked out. */
extern void take_history_from_below(Totals *tier);

/* It has just the rows that are in the source.  A tier needs the same locks. */
extern void begin_without_history(Totals *totals, int64 caveats);

/* Each row of the part that holds it, under a new snapshot.  Frozen totals are among them. */
extern void scan_history(Totals *totals, Sink sink);

/* Whether that has any, committed or not.  The totals may be damaged, but not of an old layout. */
extern bool has_retired_rows(const Store *store);

/* For totals with a join, which combines calcs as SQL does, and would hide a field's absence. */
pg_noreturn extern void refuse_lacking_fields(const Totals *totals);

#endif /* COMBINE_CALC_FIRST_HISTORY_H */
