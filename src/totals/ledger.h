/*
 * ledger.h
 *	  The one row that says what has been refreshed and frozen.
 */
#ifndef COMBINE_CALC_LEDGER_H
#define COMBINE_CALC_LEDGER_H

#include "utils/snapshot.h"

#include "totals/totals.h"

#define LEDGER_COLUMNS                                                                             \
	"ticket uuid NOT NULL DEFAULT gen_random_uuid(), frozen_before timestamptz,"                   \
	" refreshed_at timestamptz, written_in xid, leaves oid[], fingerprints bigint[]"

#define NO_FINGERPRINT 0

/* A leaf whose totals were right when it had this fingerprint. */
typedef struct Certificate
{
	Oid leaf;
	uint64 fingerprint;
} Certificate;

typedef struct Ledger
{
	bool is_native; /* if not, it is missing or came from a dump, and certifies nothing */
	TransactionId written_in;
	bool is_frozen;
	Datum frozen_before; /* the first bucket that is not frozen, of the bucket's type */
	int ncertificates;
	Certificate *certificates; /* by leaf */
} Ledger;

/* These need an SPI connection as the owner. */
extern Ledger ledger_read(const Totals *totals, Snapshot snapshot);
extern void ledger_write(const Totals *totals, const Ledger *ledger);

/* Is it the ticket that the view reads from the ledger, or a NULL where that has no row? */
extern bool ledger_has_ticket(const Totals *totals, NullableDatum ticket);

extern List *ledger_leaves(const Ledger *ledger);
extern bool ledger_certifies(const Ledger *ledger, Oid leaf, uint64 fingerprint);

/* For SourceScan.from. */
static inline const Datum *
ledger_unfrozen(const Ledger *ledger)
{
	return ledger->is_frozen ? &ledger->frozen_before : NULL;
}

#endif /* COMBINE_CALC_LEDGER_H */
