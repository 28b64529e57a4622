/*
 * partial_states.c
 *	  Fuzz targets for the states that parallel workers send to their leader.
 */
#include "postgres.h"

#include "catalog/pg_collation.h"
#include "catalog/pg_type.h"
#include "libpq/pqformat.h"

#include "aggregate/ranking_call.h"
#include "compat.h"
#include "harness.h"

/* A byte that picks the types, which come from the catalog and not from a client; then datums. */
FUZZ_TARGET(winner_state)
{
	static const Oid types[] = {INT8OID, TEXTOID, UUIDOID};
	int choice = pq_getmsgbyte(input);
	RankingTerms terms = {GOAL_LAST_BY, types[choice % 3], types[choice / 3 % 3], C_COLLATION_OID};
	StringInfo state = makeStringInfo();
	Datum bytes;
	Datum winner;

	appendBinaryStringInfo(state, (char *) &terms, sizeof(terms));
	appendBinaryStringInfo(state, input->data + 1, input->len - 1);
	bytes = take_varlena(state);
	winner = CALL("calc_winner_deserialize", bytes, 0);
	accepted();
	require(same_bytes(CALL("calc_winner_serialize", winner), bytes));
}

FUZZ_TARGET(windows_state)
{
	Datum state = CALL("calc_windows_deserialize", take_varlena(input), 0);
	Datum bytes = CALL("calc_windows_serialize", state);

	accepted();
	state = CALL("calc_windows_deserialize", bytes, 0);
	require(same_bytes(CALL("calc_windows_serialize", state), bytes));
}
