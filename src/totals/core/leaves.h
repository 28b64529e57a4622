/*
 * leaves.h
 *	  The leaves of a source, and the evidence that all their changes were logged.
 */
#ifndef COMBINE_CALC_LEAVES_H
#define COMBINE_CALC_LEAVES_H

#include "nodes/pg_list.h"
#include "storage/itemptr.h"
#include "storage/lockdefs.h"
#include "utils/snapshot.h"

#define CAPTURE_FUNCTION "calc_totals_capture"
#define INTERCEPT_FUNCTION "calc_totals_intercept"
#define NO_FINGERPRINT 0

/* How one table feeds one view. */
typedef struct Feed
{
	Oid view;
	int ntriggers; /* one, unless someone has meddled */
	Oid trigger;   /* the one of them that logs */
	NameData name;
	char enabled;
	bool intercepts; /* its condition takes each change as it is made: see capture/triggers.c */

	/* It changes whenever the table's rows could have without the trigger's knowing. */
	uint64 fingerprint;
	const char *fault; /* why it has NO_FINGERPRINT: to follow the table's name */

	/* Of the trigger's row in the catalog. */
	TransactionId xmin;
	ItemPointerData place;
} Feed;

/*
 * WHEN (calc_totals_intercept('view')), or WHEN ('view'::regclass IS NOT NULL).  Else
 * InvalidOid.
 */
extern Oid view_named_by(const Node *when);

/* A NULL snapshot means as of now, for which the table should be locked. */
extern Feed feed_of(Oid table, Oid view, Snapshot snapshot);

/* For a reader, who has locked the table.  No commit that it can see has escaped this. */
extern uint64 fingerprint_as_of_now(Oid table, Oid view);

/* The view that this trigger logs for.  False if it is none of ours; InvalidOid for a duplicate. */
extern bool trigger_feeds(Oid table, Oid trigger, Oid *view);
extern List *views_fed_by(Oid table);

/* In ascending order. */
extern List *leaves_of(Oid source, LOCKMODE lock);

/* Is the table that source, or a partition of it?  It locks neither. */
extern bool is_under(Oid table, Oid source);

/* For a list in ascending order. */
static inline bool
has_leaf(const List *leaves, Oid leaf)
{
	return leaves != NIL &&
		   bsearch(&(ListCell){.oid_value = leaf}, leaves->elements, leaves->length,
				   sizeof(ListCell), (int (*)(const void *, const void *)) list_oid_cmp) != NULL;
}

#endif /* COMBINE_CALC_LEAVES_H */
