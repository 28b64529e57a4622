/*
 * totals.h
 *	  A view that always equals its query, and the parts behind it.
 *
 * Totals are kept for each leaf: a partition, or the source itself if it has
 * none.  The invariant, under any snapshot, for a leaf that is trusted:
 *
 *		a group's rows in `stored` and `log` combine to its total in that leaf,
 *		unless the group has a row in `dirty`.
 *
 * Writers keep it by appending to `log` and `dirty` (capture.c).  A leaf is
 * trusted while nothing shows that they might have failed to (leaves.c).
 * Readers go to the source for dirty groups and for other leaves (read.c), and
 * a refresh stores what they would find there (refresh.c).  Frozen totals
 * belong to FROZEN_LEAF, which is always trusted and never dirty.
 */
#ifndef COMBINE_CALC_TOTALS_H
#define COMBINE_CALC_TOTALS_H

#include "store/store.h"
#include "totals/definition.h"

#define TOTALS_KIND "totals view"
#define CAPTURE_FUNCTION "calc_totals_capture"
#define FROZEN_LEAF InvalidOid

typedef enum TotalsPart
{
	PART_VIEW,
	PART_QUERY,	 /* the user's query as a view: the only record of the definition */
	PART_STORED, /* (leaf, keys, states), one row for each leaf and group */
	PART_LOG,	 /* the same, any number of rows */
	PART_DIRTY,	 /* (leaf, keys) of groups that lost a row */
	PART_LEDGER, /* one row: see ledger.h */
	PART_COUNT
} TotalsPart;

/* It lasts as long as its Store. */
typedef struct Totals
{
	Store *store;
	Definition *definition;
	Oid trigger_function;
	List *captures; /* capture.c's own */
} Totals;

/* Takes no lock on the view, so that writers need not queue behind one. */
extern Totals *totals_of(Store *store);

/* Opens stored, log or dirty, if it still has the columns that the definition needs. */
extern Relation totals_open_part(const Totals *totals, TotalsPart part, LOCKMODE lock);

/* Becomes the owner, ready to build and run SQL.  It ends with store_leave(). */
extern StoreScope totals_enter(const Store *store);

/* Until the transaction ends, no other changes these totals, but for their writers. */
extern void totals_take_turn(const Totals *totals);

extern void totals_require_read_committed(const char *function);

#endif /* COMBINE_CALC_TOTALS_H */
