/*
 * overlap.c
 *	  Imported groups of which the source has rows.
 *
 * Another system's rollup also covers the rows that it still had, which are often copied too.
 * A group that has the very counts and sums of the source's rows is taken for such a one, and
 * refused.  Any other may be the rest of the bucket of the changeover, so it gets only a warning.
 */
#include "postgres.h"

#include <math.h>

#include "utils/lsyscache.h"
#include "utils/snapmgr.h"

#include "calc/sum.h"
#include "rollup/condition.h"
#include "totals/history/overlap.h"
#include "totals/read/reader.h"

/* Another system rounds a sum of floats at each row, and may keep only a real's digits of it. */
#define SUM_TOLERANCE 1e-6

struct Overlap
{
	Totals *totals;
	bool refuses_repeats;
	MemoryContext context;
	Reading *reading;
	Reader *reader;
	const Partial *live; /* the next group that the source has rows of, or NULL */
	int64 count;
	Datum first_bucket;
	int64 repeated_rows;
};

static Condition *
bound_on_bucket(const Rollup *rollup, StrategyNumber strategy, int128 time)
{
	return condition_on_key(rollup, rollup->bucket, strategy,
							time_to_datum(rollup->bucket->type.oid, time));
}

static StateSet
states_to_compare(const Overlap *overlap)
{
	const Rollup *rollup = overlap->totals->rollup;
	bool *states = palloc(sizeof(bool) * rollup->nstates);

	for (int i = 0; i < rollup->nstates; i++)
		states[i] = overlap->refuses_repeats && rollup->states[i].ops->to_values != NULL;
	return states;
}

Overlap *
overlap_begin(Totals *totals, Span buckets, bool refuses_repeats)
{
	const Rollup *rollup = totals->rollup;
	Overlap *overlap = palloc(sizeof(Overlap));

	*overlap = (Overlap){totals, refuses_repeats, CurrentMemoryContext};
	if (span_is_empty(buckets))
		return overlap;
	overlap->reading = reading_begin(totals, GetActiveSnapshot(), NULL);
	overlap->reader = reader_open(overlap->reading, totals, states_to_compare(overlap), READ_LIVE);
	reader_start(overlap->reader,
				 list_make2(bound_on_bucket(rollup, BTGreaterEqualStrategyNumber, buckets.first),
							bound_on_bucket(rollup, BTLessEqualStrategyNumber, buckets.last)),
				 true, false);
	overlap->live = reader_next(overlap->reader);
	return overlap;
}

static KeptValues
values_of(const Rollup *rollup, const Partial *group, const State *state)
{
	if (state_is_row_count(state))
		return values_counted(partial_rows(rollup, group));
	return state->ops->to_values(state, columns_from(group->row, state->first_column), false);
}

static bool
sums_agree(const Calc *one, const Calc *other)
{
	CalcValue sums[] = {sum_value(one), sum_value(other)};

	if (one->kind != KIND_FLOAT || other->kind != KIND_FLOAT)
		return numeric_compare(value_to_numeric(sums[0]), value_to_numeric(sums[1])) == 0;
	return fabs(sum_to_double(one, 1) - sum_to_double(other, 1)) <=
		   SUM_TOLERANCE * fabs(sum_to_double(one, 1));
}

/* Do all the counts and sums that both have agree, and is there any? */
static bool
repeats_live_group(const Rollup *rollup, const Partial *imported, const Partial *live)
{
	bool has_evidence = false;

	for (int i = 0; i < rollup->nstates; i++)
	{
		KeptValues theirs;
		KeptValues ours;
		int shared;

		if (rollup->states[i].ops->to_values == NULL || state_bit(imported->unknown, i))
			continue;
		theirs = values_of(rollup, imported, &rollup->states[i]);
		ours = values_of(rollup, live, &rollup->states[i]);
		shared = ~(theirs.lacks | ours.lacks);
		if ((shared & FIELD_COUNT) && theirs.calc->count != ours.calc->count)
			return false;
		if ((shared & FIELD_SUM) && (theirs.calc->has_sum != ours.calc->has_sum ||
									 (ours.calc->has_sum && !sums_agree(theirs.calc, ours.calc))))
			return false;
		has_evidence |= ((shared & FIELD_COUNT) && ours.calc->count > 0) ||
						((shared & FIELD_SUM) && ours.calc->has_sum);
	}
	return has_evidence;
}

static char *
bucket_text(const Rollup *rollup, Datum bucket)
{
	Oid output;

	getTypeOutputInfo(rollup->bucket->type.oid, &output, &(bool){false});
	return OidOutputFunctionCall(output, bucket);
}

static void
note_shared_group(Overlap *overlap, const Partial *imported)
{
	const Rollup *rollup = overlap->totals->rollup;
	Datum bucket = imported->row.values[key_number(rollup, rollup->bucket)];

	if (overlap->count++ == 0)
		overlap->first_bucket = bucket;
	if (overlap->refuses_repeats && repeats_live_group(rollup, imported, overlap->live))
		overlap->repeated_rows += partial_rows(rollup, overlap->live);

	/* That one row agrees may be chance. */
	if (overlap->repeated_rows > 1)
		ereport(ERROR, errcode(ERRCODE_UNIQUE_VIOLATION),
				errmsg("this import would count rows of the source twice in \"%s\"",
					   totals_name(overlap->totals)),
				errdetail("A group at %s has the same counts and sums as the source's own rows.",
						  bucket_text(rollup, bucket)),
				errhint("Import only the buckets before %s. If these are other rows, pass "
						"on_conflict => 'add'.",
						bucket_text(rollup, overlap->first_bucket)));
}

void
overlap_note(const Partial *imported, void *argument)
{
	Overlap *overlap = argument;
	const Rollup *rollup = overlap->totals->rollup;
	KeyOrder order = key_order(rollup, true);
	int comparison;

	while (overlap->live != NULL &&
		   (comparison = compare_keys(&order, overlap->live->row, imported->row)) <= 0)
	{
		MemoryContext caller;

		if (comparison == 0)
			note_shared_group(overlap, imported);
		caller = MemoryContextSwitchTo(overlap->context);
		overlap->live = reader_next(overlap->reader);
		MemoryContextSwitchTo(caller);
	}
}

void
overlap_end(Overlap *overlap)
{
	if (overlap->reader == NULL)
		return;
	reader_close(overlap->reader);
	reading_end(overlap->reading);
	if (overlap->count == 0)
		return;
	ereport(WARNING,
			errmsg("the source has rows of %lld of the groups imported into \"%s\"",
				   (long long) overlap->count, totals_name(overlap->totals)),
			errdetail("The first is at %s. Rows that the import also includes now count twice.",
					  bucket_text(overlap->totals->rollup, overlap->first_bucket)),
			errhint("If it does, roll back, and import only the buckets before that."));
}
