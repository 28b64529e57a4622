/*
 * ledger.c
 *	  The one row that says what has been refreshed and frozen.
 *
 * The row names the transaction that wrote it.  A restored copy has another
 * xmin, which shows that the parts may have been loaded beside rows that fired
 * the trigger again, and that their leaves are OIDs of another database.
 */
#include "postgres.h"

#include "access/xact.h"
#include "utils/array.h"
#include "utils/inval.h"
#include "utils/snapmgr.h"
#include "utils/timestamp.h"

#include "totals/ledger.h"
#include "totals/statement.h"

static const char READ[] =
	"SELECT xmin = written_in, frozen_before, leaves, fingerprints, written_in FROM {5}";

static const char READ_TICKETS[] =
	"SELECT coalesce(bool_or(ticket = $1), $1 IS NULL AND count(*) = 0)"
	" FROM {5}";

static void
read_certificates(const Totals *totals, Ledger *ledger)
{
	bool no_leaves;
	bool no_fingerprints;
	Datum leaves = store_column(0, 3, OIDARRAYOID, &no_leaves);
	Datum array = store_column(0, 4, INT8ARRAYOID, &no_fingerprints);
	Datum *fingerprints;
	ListCell *cell;
	List *list;

	if (no_leaves || no_fingerprints)
		return;
	list = leaves_from_array(leaves);
	deconstruct_array(DatumGetArrayTypeP(array), INT8OID, sizeof(int64), FLOAT8PASSBYVAL,
					  TYPALIGN_DOUBLE, &fingerprints, NULL, &ledger->ncertificates);
	if (ledger->ncertificates != list_length(list))
		store_damaged(totals->store);

	ledger->certificates = palloc(sizeof(Certificate) * ledger->ncertificates);
	foreach(cell, list)
		ledger->certificates[foreach_current_index(cell)] = (Certificate){
			lfirst_oid(cell), DatumGetUInt64(fingerprints[foreach_current_index(cell)])};
}

Ledger
ledger_read(const Totals *totals, Snapshot snapshot)
{
	const GroupKey *bucket = totals->definition->bucket;
	Ledger ledger = {0};
	Timestamp latest = DT_NOBEGIN;
	bool isnull;

	SPI_execute_snapshot(store_plan(totals->store, READ, 0, NULL), NULL, NULL, snapshot,
						 InvalidSnapshot, true, false, 0);

	/* A data-only restore leaves a second row. */
	for (uint64 row = 0; row < SPI_processed; row++)
	{
		Datum frozen_before = store_column(row, 2, TIMESTAMPTZOID, &isnull);

		if (!isnull)
			latest = Max(latest, DatumGetTimestamp(frozen_before));
	}
	ledger.is_frozen = latest != DT_NOBEGIN && bucket != NULL;
	if (ledger.is_frozen)
		ledger.frozen_before = bucket_datum(bucket, latest);

	ledger.is_native =
		SPI_processed == 1 && DatumGetBool(store_column(0, 1, BOOLOID, &isnull)) && !isnull;
	if (ledger.is_native)
	{
		ledger.written_in = DatumGetTransactionId(store_column(0, 5, XIDOID, &isnull));
		read_certificates(totals, &ledger);
	}
	return ledger;
}

void
ledger_write(const Totals *totals, const Ledger *ledger)
{
	const char *table = totals->store->names[PART_LEDGER];
	Datum *fingerprints = palloc(sizeof(Datum) * ledger->ncertificates);
	const char *frozen_before = "NULL";
	Parameters parameters = {0};
	ArrayType *array;

	if (!ledger->is_native)
	{
		statement_write(psprintf("DELETE FROM %1$s; INSERT INTO %1$s DEFAULT VALUES", table), NULL);
		CacheInvalidateRelcacheByRelid(totals->store->relids[PART_LEDGER]);
	}

	for (int i = 0; i < ledger->ncertificates; i++)
		fingerprints[i] = UInt64GetDatum(ledger->certificates[i].fingerprint);
	array = construct_array(fingerprints, ledger->ncertificates, INT8OID, sizeof(int64),
							FLOAT8PASSBYVAL, TYPALIGN_DOUBLE);
	if (ledger->is_frozen)
		frozen_before = bind_value(&parameters, TIMESTAMPTZOID,
								   TimestampGetDatum(grid_timestamp(bucket_time(
									   totals->definition->bucket, ledger->frozen_before))));

	statement_write(
		psprintf("UPDATE %s SET frozen_before = %s, refreshed_at = clock_timestamp(),"
				 " written_in = %s, leaves = %s, fingerprints = %s",
				 table, frozen_before,
				 bind_value(&parameters, XIDOID, TransactionIdGetDatum(GetCurrentTransactionId())),
				 bind_leaves(&parameters, ledger_leaves(ledger)),
				 bind_value(&parameters, INT8ARRAYOID, PointerGetDatum(array))),
		&parameters);
}

bool
ledger_has_ticket(const Totals *totals, NullableDatum ticket)
{
	bool isnull;

	SPI_execute_plan(store_plan(totals->store, READ_TICKETS, 1, (Oid[]){UUIDOID}), &ticket.value,
					 ticket.isnull ? "n" : " ", true, 0);
	return DatumGetBool(store_column(0, 1, BOOLOID, &isnull));
}

List *
ledger_leaves(const Ledger *ledger)
{
	List *leaves = NIL;

	for (int i = 0; i < ledger->ncertificates; i++)
		leaves = lappend_oid(leaves, ledger->certificates[i].leaf);
	return leaves;
}

static int
compare_leaves(const void *leaf, const void *certificate)
{
	return compare_words(*(const Oid *) leaf, ((const Certificate *) certificate)->leaf);
}

bool
ledger_certifies(const Ledger *ledger, Oid leaf, uint64 fingerprint)
{
	const Certificate *found;

	if (ledger->ncertificates == 0 || fingerprint == NO_FINGERPRINT)
		return false;
	found = bsearch(&leaf, ledger->certificates, ledger->ncertificates, sizeof(Certificate),
					compare_leaves);
	return found != NULL && found->fingerprint == fingerprint;
}
