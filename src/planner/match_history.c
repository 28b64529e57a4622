/*
 * match_history.c
 *	  What an answer needs of history, which some imports lack.
 */
#include "postgres.h"

#include "access/sysattr.h"

#include "expr/expression.h"
#include "planner/match_history.h"
#include "rollup/factor.h"
#include "totals/answer/answer.h"
#include "totals/core/groups_table.h"

/*
 * A row that was imported from results has made-up counts, but for those that the results
 * showed.
 */
static bool
reads_made_up_counts(const Matching *match, const List *expressions)
{
	const Rollup *kept = match->kept;
	Bitmapset *columns = columns_of(expressions, 1);
	bool reads_rows = false;
	bool shows_rows = false;

	for (int bit = -1; (bit = bms_next_member(columns, bit)) >= 0;)
	{
		int column = bit + FirstLowInvalidHeapAttributeNumber - 1;

		reads_rows |= column == rows_column(kept);
		for (int i = 0; i < kept->nstates; i++)
		{
			shows_rows |= state_is_row_count(&kept->states[i]);
			if (kept->states[i].ops->from_result != first_column_is_result &&
				groups_state_is_read(kept, i, list_make1_int(column)))
				return true;
		}
	}
	return reads_rows && !shows_rows;
}

int
history_needs(const Matching *match)
{
	const Rollup *kept = match->kept;
	List *derived = list_copy(match->where);
	int needs = NEEDS_HISTORY;

	for (int i = 0; i < match->wanted->nstates; i++)
	{
		const State *state = &match->wanted->states[i];
		bool is_kept = false;

		for (int n = 0; n < kept->nstates; n++)
			is_kept |= equal(kept->states[n].call, state->call);
		if (!is_kept)
			derived = lappend(derived, match->aggregates[i]);
		if (!OidIsValid(type_of_sums((Expr *) state->call)) ||
			(state->ops->from_calc == NULL && state->ops->from_count == NULL))
			needs |= NEEDS_ENDS;
	}
	return reads_made_up_counts(match, derived) ? needs | NEEDS_COUNTS : needs;
}
