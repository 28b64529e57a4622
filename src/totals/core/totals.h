/*
 * totals.h
 *	  A view that always equals its query, and the parts behind it.
 *
 * Totals are kept for each leaf: a partition, or the source itself if it has
 * none.  The invariant, under any snapshot, for a leaf that is trusted:
 *
 *		a group's rows in `stored`, with those that `log` adds and without
 *		those that it removes, stand for just that group's rows in that leaf.
 *
 * Writers keep it by appending to `log` (capture/).  A leaf is trusted while
 * nothing shows that they might have failed to (leaves.c).  Readers go to the
 * source for other leaves, and for a group that cannot be subtracted from
 * (read/).  A refresh stores what they would find (refresh/).  Totals whose rows
 * are gone or frozen are in `retired`, and belong to no leaf (history/).
 *
 * A tier is totals of other totals.  It has no log, and reads that of its base,
 * the lowest view.  docs/totals-internals.md explains the locks and snapshots.
 */
#ifndef COMBINE_CALC_TOTALS_H
#define COMBINE_CALC_TOTALS_H

#include "datatype/timestamp.h"

#include "rollup/evaluator.h"
#include "rollup/grouping.h"
#include "store/store.h"

#define NO_LEAF InvalidOid

typedef enum TotalsPart
{
	PART_VIEW,
	PART_QUERY,	  /* the user's query as a view: the only record of the definition */
	PART_GROUPS,  /* the foreign table that the view reads */
	PART_STORED,  /* a row for each leaf, group and spelling of its keys */
	PART_RETIRED, /* usually a row for each group that has history, or a place in a block */
	PART_CONTROL, /* see control.h */
	PART_HISTORY, /* a view of history, for users */
	PART_LOG,	  /* any number of rows; a tier lacks it */
	PART_COUNT
} TotalsPart;

/* It lasts as long as its Store. */
typedef struct Totals
{
	Store *store;
	Oid view;
	Oid owner; /* of the query, whose code runs as that role */
	Grouping *grouping;

	/* What is stored.  A tier has states of the lower view, and its columns are that one's keys. */
	Rollup *rollup;
	Rollup *on_table; /* the same, in terms of the base's source */

	struct Totals *lower; /* NULL unless it is a tier */
	struct Totals *base;
	int *lower_states;	 /* the number that each state has there */
	List *filters;		 /* of a tier's aggregates, over the lower view's keys */
	int *filter_numbers; /* each state's among those, or -1 */
	bool is_partitioned;

	/* Each is kept by the file that needs it. */
	MemoryContext context;
	Evaluator *evaluator;
	struct PartIndexes *indexes[PART_COUNT];
	struct BlockShape *block_shape;
	struct Control *latest;
	uint64 fingerprint;
	List *pruning_where;
	char parallel_hazard;
	bool has_checked_groups;
	TimestampTz next_look_at_rules;
	bool knows_checked_views;
	List *checked_views;
	struct CompiledChecks *compiled_checks;
	Bitmapset *columns; /* of the source: all that it reads, and those of its keys and conditions */
	Bitmapset *grouping_columns;
} Totals;

/* Its columns as expressions of a relation that has its keys and then its results. */
extern List *totals_view_columns(const Totals *totals);

/* As with any view, the owner needs the privilege to read what it reads. */
extern bool totals_may_read_source(const Totals *totals);
extern void totals_check_source_privilege(const Totals *totals); /* and those below it */

/* Can policies hide rows from the owner?  To own the table counts, even if it is forced. */
extern bool totals_owner_is_restricted(const Totals *totals);

/* Of rollup_row_outputs(), or for a tier of its keys and filters.  It lasts at least as long as
 * `context`. */
extern Evaluator *totals_evaluator(Totals *totals, MemoryContext context);

extern void require_read_committed(const char *function);

/* One that sees all that this transaction has done, and in READ COMMITTED all that others have. */
extern void push_new_snapshot(void);

static inline Oid
totals_table(const Totals *totals)
{
	return totals->on_table->source;
}

extern char *totals_name(const Totals *totals);

#endif /* COMBINE_CALC_TOTALS_H */
