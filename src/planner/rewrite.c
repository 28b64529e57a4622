/*
 * rewrite.c
 *	  Has each grouping of a query read totals in place of their source, where they can answer it.
 *
 * A grouping is first brought into one form: plain keys, over tables in its own FROM.  That is done
 * to a copy, so one that totals cannot answer stays as it was written.
 */
#include "postgres.h"

#include "nodes/nodeFuncs.h"
#include "parser/parsetree.h"
#include "rewrite/rewriteManip.h"
#include "utils/snapmgr.h"

#include "planner/either.h"
#include "planner/grouping_sets.h"
#include "planner/history_check.h"
#include "planner/match.h"
#include "planner/rewrite.h"
#include "planner/sources.h"
#include "planner/usable.h"
#include "rollup/flatten.h"
#include "rollup/normalize.h"
#include "totals/answer/complete.h"
#include "totals/answer/extent.h"
#include "totals/core/find.h"
#include "totals/scan/secure_join.h"
#include "totals/storage/locks.h"

typedef struct GroupingLevel
{
	TotalsSearch *search;
	Query *plain;
	bool is_rolled_up;
	List *answers; /* of Rewritten */
} GroupingLevel;

static bool
wants_reasons(const TotalsSearch *search)
{
	return search->gives_reasons || search->includes_history;
}

static void
refuse_all(TotalsSearch *search, const List *bases, const char *reason)
{
	ListCell *cell;
	ListCell *view;

	foreach(cell, wants_reasons(search) ? bases : NIL)
		foreach(view, view_and_tiers(lfirst_oid(cell)))
			search->verdicts = add_verdict(search->verdicts, lfirst_oid(view), reason);
}

static void
refuse_form(TotalsSearch *search, const List *bases, const char *what)
{
	if (bases != NIL)
		refuse_all(search, bases, psprintf("totals cannot answer a query that has %s", what));
}

static void
match_table(GroupingLevel *level, int relation, const List *bases)
{
	TotalsSearch *search = level->search;
	Query *query = copyObject(level->plain);
	Question question = {NULL, wants_reasons(search), search->includes_history,
						 level->is_rolled_up};
	Refusal refusal;
	ListCell *cell;

	make_first_relation(query, relation);
	if ((question.grouping = grouping_read_to_answer(query, &refusal)) == NULL)
	{
		refuse_form(search, bases, refusal.what);
		return;
	}
	foreach(cell, bases)
	{
		const char *reason = why_unusable(lfirst_oid(cell));
		Rewritten answer = {NULL};

		if (reason != NULL)
			refuse_all(search, list_make1_oid(lfirst_oid(cell)), reason);
		else
			answer = match_totals(&question, totals_find(lfirst_oid(cell)), &search->verdicts);
		if (answer.query != NULL)
			level->answers =
				lappend(level->answers, memcpy(palloc(sizeof(answer)), &answer, sizeof(answer)));
	}
}

static void
match_tables(GroupingLevel *level)
{
	TotalsSearch *search = level->search;
	const char *reason = search->refusal != NULL ? search->refusal : why_none_is_usable();
	ListCell *cell;

	foreach(cell, flatten_sources(level->plain))
		refuse_all(search, ((HiddenSources *) lfirst(cell))->bases,
				   psprintf("the query reads the table through a subquery or view that has %s",
							((HiddenSources *) lfirst(cell))->obstacle));
	level->plain = (Query *) name_all_operators((Node *) level->plain);
	foreach(cell, level->plain->rtable)
	{
		List *bases = bases_of(lfirst(cell));

		if (reason != NULL)
			refuse_all(search, bases, reason);
		else if (bases != NIL)
			match_table(level, foreach_current_index(cell) + 1, bases);
	}
}

/* The less, the better: first that none is missing, and then the width of the finest bucket. */
static double
rank_for_history(Totals *coarsest)
{
	Totals *base = coarsest->base;
	Reading *reading = reading_begin(base, GetActiveSnapshot(), NULL);
	double widest = (double) ALL_TIME.last;
	double rank = has_time_buckets(base) ? grid_mean_width(&base->rollup->bucket->grid) : widest;

	if (view_with_more_history(reading, coarsest, ALL_TIME) != NULL)
		rank = (rank + 1) * widest;
	reading_end(reading);
	return rank;
}

static const Rewritten *
choose_answer(TotalsSearch *search, const List *answers)
{
	const Rewritten *best = list_nth(answers, Min(search->choice, list_length(answers) - 1));
	ListCell *cell;

	search->matches = Max(search->matches, list_length(answers));
	if (!search->includes_history)
		return best;
	foreach(cell, answers)
	{
		const Rewritten *other = lfirst(cell);

		if (other != best && rank_for_history(other->coarsest) < rank_for_history(best->coarsest))
			best = other;
	}
	return best;
}

/* NULL, or what the query has that keeps it from that form. */
static const char *
make_plain(GroupingLevel *level, Query *query, GroupingSets *sets)
{
	const char *obstacle;

	if (has_lateral(query))
		return "LATERAL";
	if (level->is_rolled_up && (obstacle = grouping_sets_split(query, sets)) != NULL)
		return obstacle;
	level->plain = level->is_rolled_up ? sets->finest : copyObject(query);
	group_by_distinct(level->plain);
	return NULL;
}

/* Returns the query itself if totals cannot answer it. */
static Query *
answer_grouping(TotalsSearch *search, Query *query)
{
	GroupingLevel level = {search, NULL, query->groupingSets != NIL};
	List *bases = bases_within(query);
	Rewritten answer = {NULL};
	const char *obstacle;
	GroupingSets sets;

	if (bases == NIL && !wants_reasons(search))
		return query;
	if ((obstacle = make_plain(&level, query, &sets)) != NULL)
		refuse_form(search, bases, obstacle);
	else
		match_tables(&level);

	if (level.answers != NIL)
		answer = *choose_answer(search, level.answers);
	else if (search->gives_reasons && level.plain != NULL)
		search->unanswered = lappend(search->unanswered, level.plain);
	if (search->includes_history)
	{
		Query *reader = answer.query != NULL ? answer.query : query;

		add_history_checks(reader,
						   answer.query == NULL && level.plain != NULL ? level.plain : reader,
						   search->with_queries, search->verdicts);
	}
	if (answer.query == NULL)
		return query;
	if (level.is_rolled_up)
		answer.query = grouping_sets_over(&sets, answer.query);
	if (answer.is_worthwhile == NULL)
		return answer.query;
	search->has_unknown_range = true;
	return search->keeps_stock ? either_query(answer.is_worthwhile, answer.query, query)
							   : answer.query;
}

/* From the bottom up, so a grouping has the last word on the tables of its subqueries. */
static Node *
answer_all_levels(Node *node, TotalsSearch *search)
{
	Query *query = (Query *) node;
	ListCell *cell;

	if (node == NULL || !IsA(node, Query))
		return expression_tree_mutator(node, answer_all_levels, search);
	if (awaits_readers_policies(query))
		return (Node *) copyObject(query);
	search->with_queries = list_concat(search->with_queries, query->cteList);
	query = query_tree_mutator(query, answer_all_levels, search, 0);
	if (is_grouping(query))
		return (Node *) answer_grouping(search, query);
	foreach(cell, wants_reasons(search) ? query->rtable : NIL)
		refuse_form(search, bases_of(lfirst(cell)), "ungrouped rows");
	return (Node *) query;
}

Query *
rewrite_with_totals(const Query *query, TotalsSearch *search)
{
	Query *copy = copyObject(unconstify(Query *, query));

	Assert(!search->keeps_stock || !search->includes_history);
	search->matches = 0;
	search->has_unknown_range = false;
	inline_sources(copy);
	return (Query *) answer_all_levels((Node *) copy, search);
}
