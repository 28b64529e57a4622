/*
 * leaves.h
 *	  The leaves of a source, and the evidence that all their changes were captured.
 */
#ifndef COMBINE_CALC_LEAVES_H
#define COMBINE_CALC_LEAVES_H

#include "totals/ledger.h"

/* In ascending order, and locked against DROP and TRUNCATE. */
extern List *leaves_of(Oid source);

/*
 * It changes whenever the leaf's rows could have without the trigger's knowing,
 * and is NO_FINGERPRINT while they can.  A NULL snapshot means as of now.
 */
extern uint64 leaf_fingerprint(const Totals *totals, Oid leaf, Snapshot snapshot);

/* Those that have the fingerprint now that the ledger certifies. */
extern List *leaves_trusted(const Totals *totals, const List *leaves, const Ledger *ledger);

/* Creates the trigger if the source lacks it, and undoes ENABLE TRIGGER's loss of ALWAYS. */
extern void leaves_mend_triggers(const Totals *totals, const List *leaves);

/* The view that a capture trigger names in its WHEN clause, or InvalidOid. */
extern Oid trigger_view(const char *when);

#endif /* COMBINE_CALC_LEAVES_H */
