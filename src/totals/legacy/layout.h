/*
 * layout.h
 *	  Totals as release 1.0 stored them.
 *
 * Their parts have the columns leaf, key_1 and up, and one for each state, which
 * holds its result.  Frozen totals have leaf 0, in both `stored` and `log`.  Until
 * such a view is converted we keep just those, and read the rest from the source.
 */
#ifndef COMBINE_CALC_LEGACY_LAYOUT_H
#define COMBINE_CALC_LEGACY_LAYOUT_H

#include "rollup/total.h"
#include "totals/control.h"

enum
{
	LEGACY_STORED = PART_QUERY + 1,
	LEGACY_LOG,
	LEGACY_DIRTY,
	LEGACY_LEDGER,
	LEGACY_PART_COUNT
};

extern Rollup *legacy_rollup(const Grouping *grouping);

/*
 * The number there of the state that stood for a new one, or with `divisor` for its
 * count; or -1.
 */
extern int legacy_state_of(const Rollup *legacy, const State *state, bool divisor);

/* It has only frozen_before. */
extern Control *legacy_control(const Totals *totals, Snapshot snapshot);

extern Relation legacy_open(const Totals *totals, int part, LOCKMODE lock);
extern void legacy_fill_row(const Rollup *legacy, const Partial *partial, Columns row);

typedef struct LegacyLog
{
	const Totals *totals;
	CommandId command;
} LegacyLog;

/* For a Sink. */
extern void legacy_append_frozen(const Partial *partial, void *log);

/* Might a data-only restore be loading rows that the frozen totals have counted? */
extern bool legacy_may_be_restoring(const Totals *totals, Oid table);

#endif /* COMBINE_CALC_LEGACY_LAYOUT_H */
