/*
 * winner.c
 *	  sliding_min, sliding_max, first_by and last_by as ordinary aggregates.
 *
 * The state is the row that has won so far.
 */
#include "postgres.h"

#include "libpq/pqformat.h"
#include "utils/datum.h"

#include "aggregate/context.h"
#include "aggregate/ranking_call.h"
#include "compat.h"

PG_FUNCTION_INFO_V1(sliding_min_step);
PG_FUNCTION_INFO_V1(sliding_max_step);
PG_FUNCTION_INFO_V1(first_by_step);
PG_FUNCTION_INFO_V1(last_by_step);
PG_FUNCTION_INFO_V1(calc_winner_merge);
PG_FUNCTION_INFO_V1(calc_winner_serialize);
PG_FUNCTION_INFO_V1(calc_winner_deserialize);
PG_FUNCTION_INFO_V1(calc_winner_result);

typedef struct Winner
{
	Ranking *ranking; /* of the function that made it, which outlives it */
	Candidate candidate;
} Winner;

/* With no key beside it, the value itself is the state, and this also combines two. */
static inline Datum
keep_extreme(FunctionCallInfo fcinfo, RankingGoal goal)
{
	Ranking *ranking = ranking_for_call(fcinfo, goal);

	return PG_GETARG_DATUM(ranking_later_wins(ranking, PG_GETARG_DATUM(0), PG_GETARG_DATUM(1)));
}

Datum
sliding_min_step(PG_FUNCTION_ARGS)
{
	return keep_extreme(fcinfo, GOAL_MIN);
}

Datum
sliding_max_step(PG_FUNCTION_ARGS)
{
	return keep_extreme(fcinfo, GOAL_MAX);
}

static inline Datum
challenge(FunctionCallInfo fcinfo, Ranking *ranking, Candidate later)
{
	Winner *winner = PG_ARGISNULL(0) ? NULL : (Winner *) PG_GETARG_POINTER(0);

	if (winner == NULL)
	{
		MemoryContext context = aggregate_context(fcinfo);

		winner = MemoryContextAlloc(context, sizeof(Winner));
		*winner = (Winner){ranking, candidate_copy(ranking, later, context)};
	}
	else if (ranking_later_wins(ranking, winner->candidate.key, later.key))
	{
		if (candidates_need_memory(ranking))
		{
			later = candidate_copy(ranking, later, aggregate_context(fcinfo));
			candidate_free(ranking, winner->candidate);
		}
		winner->candidate = later;
	}
	PG_RETURN_POINTER(winner);
}

static inline Datum
add_row(FunctionCallInfo fcinfo, RankingGoal goal)
{
	Ranking *ranking = ranking_for_call(fcinfo, goal);
	Candidate candidate;

	if (!candidate_of_call(fcinfo, &candidate))
		return unchanged_state(fcinfo);
	return challenge(fcinfo, ranking, candidate);
}

Datum
first_by_step(PG_FUNCTION_ARGS)
{
	return add_row(fcinfo, GOAL_FIRST_BY);
}

Datum
last_by_step(PG_FUNCTION_ARGS)
{
	return add_row(fcinfo, GOAL_LAST_BY);
}

Datum
calc_winner_merge(PG_FUNCTION_ARGS)
{
	const Winner *other = (Winner *) PG_GETARG_POINTER(1);

	if (PG_ARGISNULL(1))
		return unchanged_state(fcinfo);
	return challenge(fcinfo, ranking_for_terms(fcinfo->flinfo, other->ranking->terms),
					 other->candidate);
}

static Size
datum_size(Datum datum, TypeLayout layout)
{
	return layout.by_value ? sizeof(Datum) : datumGetSize(datum, false, layout.length);
}

/* A candidate's datums are flat, as they came through datumCopy(). */
static void
write_datum(StringInfo out, Datum datum, TypeLayout layout)
{
	int size = (int) datum_size(datum, layout);

	pq_sendint32(out, size);
	pq_sendbytes(out, layout.by_value ? (char *) &datum : DatumGetPointer(datum), size);
}

/* Not datumRestore(), which does not know where its input ends. */
static Datum
read_datum(StringInfo in, TypeLayout layout)
{
	int size = (int) pq_getmsgint(in, 4);
	const char *bytes = pq_getmsgbytes(in, size);
	Datum *copy = memcpy(palloc0(size + sizeof(Datum)), bytes, size);
	Datum datum = layout.by_value ? *copy : PointerGetDatum(copy);

	if (datum_size(datum, layout) != (Size) size)
		ereport(ERROR, errcode(ERRCODE_INVALID_BINARY_REPRESENTATION),
				errmsg("invalid partial state of first_by or last_by"));
	return datum;
}

/* The bytes only pass between the processes of one query, so they need not be portable. */
Datum
calc_winner_serialize(PG_FUNCTION_ARGS)
{
	const Winner *winner = (Winner *) PG_GETARG_POINTER(0);
	const Ranking *ranking = winner->ranking;
	StringInfoData out;

	pq_begintypsend(&out);
	pq_sendbytes(&out, (const char *) &ranking->terms, sizeof(RankingTerms));
	write_datum(&out, winner->candidate.value, ranking->value);
	write_datum(&out, winner->candidate.key, ranking->key);
	PG_RETURN_BYTEA_P(pq_endtypsend(&out));
}

Datum
calc_winner_deserialize(PG_FUNCTION_ARGS)
{
	bytea *bytes = PG_GETARG_BYTEA_PP(0);
	StringInfoData in = {.data = VARDATA_ANY(bytes), .len = VARSIZE_ANY_EXHDR(bytes)};
	Winner *winner = palloc(sizeof(Winner));
	RankingTerms terms;

	check_aggregate_call(fcinfo);
	pq_copymsgbytes(&in, (char *) &terms, sizeof(terms));
	winner->ranking = ranking_for_terms(fcinfo->flinfo, terms);
	winner->candidate.value = read_datum(&in, winner->ranking->value);
	winner->candidate.key = read_datum(&in, winner->ranking->key);
	pq_getmsgend(&in);
	PG_RETURN_POINTER(winner);
}

Datum
calc_winner_result(PG_FUNCTION_ARGS)
{
	if (PG_ARGISNULL(0))
		PG_RETURN_NULL();
	return ((Winner *) PG_GETARG_POINTER(0))->candidate.value;
}
