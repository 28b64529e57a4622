/*
 * match.c
 *	  Whether totals can answer a grouping query, and that query as it then is.
 *
 * The query's own rollup says what it needs of the source's rows.  Each key and
 * condition of that must become an expression of the totals' keys and of coarser
 * times, and each aggregate one of their states.  Tiers that have all that is then
 * read can stand in for the base.
 */
#include "postgres.h"

#include "access/sysattr.h"
#include "access/table.h"
#include "catalog/partition.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "optimizer/tlist.h"
#include "parser/parsetree.h"
#include "rewrite/rewriteManip.h"
#include "utils/fmgroids.h"

#include "compat.h"
#include "compat/group_entry.h"
#include "expr/expression.h"
#include "extension.h"
#include "planner/match.h"
#include "planner/match_aggregate.h"
#include "planner/match_condition.h"
#include "planner/match_history.h"
#include "planner/short_range.h"
#include "planner/usable.h"
#include "rollup/dependence.h"
#include "rollup/nullable.h"
#include "totals/answer/answer.h"
#include "totals/answer/cut.h"
#include "totals/answer/span.h"
#include "totals/core/find.h"
#include "totals/core/groups_table.h"
#include "totals/core/tier.h"
#include "totals/read/policy.h"
#include "totals/storage/locks.h"

/* Such a column may be one that is never NULL. */
static bool
asks_about_nulls(Node *node, void *unused)
{
	if (node == NULL || IsA(node, NullTest))
		return node != NULL;
	if (IsA(node, Aggref))
		return ((Aggref *) node)->aggfnoid == F_COUNT_ANY;
	return expression_tree_walker(node, asks_about_nulls, NULL);
}

bool
might_match(const Query *query, int source, Totals *base)
{
	const Rollup *rollup = base->rollup;

	if (base->columns == NULL)
	{
		MemoryContext caller = MemoryContextSwitchTo(base->context);

		base->grouping_columns =
			columns_of(list_concat(rollup_key_expressions(rollup), rollup->where), 1);
		base->columns = bms_add_member(columns_of(rollup_expressions(rollup), 1), 0);
		MemoryContextSwitchTo(caller);
	}
	if (list_length(query->rtable) > 1 + has_group_entry(query) || query->hasSubLinks ||
		rt_fetch(source, query->rtable)->relid != rollup->source ||
		asks_about_nulls(query->jointree->quals, NULL))
		return true;
	if (!bms_is_subset(columns_of(query->jointree->quals, source), base->grouping_columns))
		return false;
	return bms_is_subset(privileges_of(query, rt_fetch(source, query->rtable))->selectedCols,
						 base->columns) ||
		   asks_about_nulls((Node *) query->targetList, NULL);
}

List *
add_verdict(List *verdicts, Oid view, const char *reason)
{
	return lappend(verdicts,
				   memcpy(palloc(sizeof(Verdict)), &(Verdict){view, reason}, sizeof(Verdict)));
}

static bool
is_of_partition(const Matching *match)
{
	return match->grouping->rollup->source != match->kept->source;
}

/* A copy of an expression of the query, in the columns of the base's source. */
static void *
of_source(const Matching *match, const void *expr)
{
	Relation source;
	Relation partition;
	List *mapped;

	if (!is_of_partition(match))
		return copyObjectImpl(expr);
	source = table_open(match->kept->source, NoLock);
	partition = table_open(match->grouping->rollup->source, NoLock);
	mapped = map_partition_varattnos(list_make1((void *) expr), 1, source, partition);
	table_close(partition, NoLock);
	table_close(source, NoLock);
	return linitial(mapped);
}

static const Rollup *
wanted_of_source(const Matching *match)
{
	const Rollup *named = match->grouping->rollup;
	Rollup *wanted;

	if (!is_of_partition(match))
		return named;
	wanted = memcpy(palloc(sizeof(Rollup)), named, sizeof(Rollup));
	wanted->source = match->kept->source;
	wanted->where = of_source(match, named->where);
	wanted->keys = palloc(sizeof(GroupKey) * named->nkeys);
	wanted->states = palloc(sizeof(State) * named->nstates);
	for (int i = 0; i < named->nkeys; i++)
		wanted->keys[i] = unevaluated_key(of_source(match, named->keys[i].expr));
	for (int i = 0; i < named->nstates; i++)
		wanted->states[i] = state_of_wanted_call(of_source(match, named->states[i].call));
	return wanted;
}

/*
 * Is each group of the query one of the totals', whole?  That is known only once all the rest is
 * matched, since any aggregate may bring a time that cuts a bucket.
 */
static bool
has_same_groups(const Matching *match)
{
	const Rollup *kept = match->kept;

	return !match->grouping->has_join && !match->is_rolled_up && !is_of_partition(match) &&
		   kept->nkeys > 0 && match->range == NIL && !match->cuts_bucket &&
		   list_difference(rollup_key_expressions(kept), rollup_key_expressions(match->wanted)) ==
			   NIL;
}

/* A result that is recomputed serves only where the groups are the same. */
static Expr *
same_result(const Matching *match, const State *state)
{
	const Rollup *kept = match->kept;

	for (int i = 0; i < kept->nstates; i++)
		if (equal(kept->states[i].call, state->call))
			return make_aggregate(
				extension_function("first_by", 2, (Oid[]){ANYELEMENTOID, ANYCOMPATIBLEOID}),
				list_make2(groups_column(kept, 1, result_column(kept, i)),
						   groups_column(kept, 1, rows_column(kept))),
				state->call->aggtype, state->call->aggcollid, state->call->aggcollid);
	return NULL;
}

static bool
match_aggregates(Matching *match)
{
	const Rollup *wanted = match->wanted;
	bool needs_results = false;

	for (int i = 0; i < wanted->nstates; i++)
		match->aggregates[i] = match_aggregate(match, &wanted->states[i]);
	for (int i = 0; i < wanted->nstates; i++)
	{
		if (match->aggregates[i] != NULL)
			continue;
		if (!has_same_groups(match) ||
			(match->aggregates[i] = same_result(match, &wanted->states[i])) == NULL)
			return matching_fails(match, "", wanted->states[i].call,
								  " does not follow from the aggregates that they keep");
		needs_results = true;
	}

	/* Each cut is of their own bucket.  Without those, no row can come from the source ungrouped.
	 */
	if (needs_results)
		match->cuts = NIL;
	return true;
}

/* In an answer, the bucket's column has another time than the bucket. */
static bool
match_policies(Matching *match, const Totals *base)
{
	const Rollup *kept = match->kept;
	List *policies = of_source(match, rt_fetch(1, match->grouping->query->rtable)->securityQuals);

	if (policies == NIL)
		return true;
	match->policies = policies_on_groups(base, policies);
	if (match->policies != NIL && !contain_volatile_functions((Node *) policies) &&
		(kept->bucket == NULL ||
		 !bms_is_member(key_number(kept, kept->bucket) + 1 - FirstLowInvalidHeapAttributeNumber,
						columns_of(match->policies, 1))))
		return true;
	match->reason =
		"a policy on the table, or the condition of a security barrier, is volatile, or reads the time or more than their keys";
	return false;
}

static List *
grouped_expressions(const Query *query)
{
	return get_sortgrouplist_exprs(query->groupClause, query->targetList);
}

static bool
is_grouped_by(const Matching *match, int key)
{
	return list_member(grouped_expressions(match->grouping->query),
					   match->grouping->rollup->keys[key].expr);
}

static bool
match_rollups(Matching *match)
{
	const Rollup *wanted = match->wanted;

	match->keys = palloc(sizeof(Expr *) * wanted->nkeys);
	match->aggregates = palloc(sizeof(Expr *) * wanted->nstates);
	if (!match_conditions(match))
		return false;
	for (int i = 0; i < wanted->nkeys; i++)
		if ((match->keys[i] = over_keys(match, wanted->keys[i].expr, is_grouped_by(match, i))) ==
			NULL)
			return matching_fails(match, "the query needs ", wanted->keys[i].expr,
								  ", which is not among their keys, nor follows from those");
	return match_aggregates(match);
}

static bool
match_base(Matching *match, const Totals *base)
{
	const char *setting =
		setting_followed_by_owner(rollup_expressions(match->kept), base->owner, false);

	if (setting != NULL)
	{
		match->reason = psprintf("what they keep depends on the setting %s", setting);
		return false;
	}
	return match_policies(match, base) && match_rollups(match);
}

/* The foreign table's, from 0. */
static List *
columns_needed(const Matching *match)
{
	List *expressions = list_concat_copy(match->where, match->policies);
	List *numbers = NIL;
	Bitmapset *columns;

	for (int i = 0; i < match->wanted->nkeys; i++)
		expressions = lappend(expressions, match->keys[i]);
	for (int i = 0; i < match->wanted->nstates; i++)
		expressions = lappend(expressions, match->aggregates[i]);
	columns = columns_of(expressions, 1);
	for (int bit = -1; (bit = bms_next_member(columns, bit)) >= 0;)
		numbers = lappend_int(numbers, bit + FirstLowInvalidHeapAttributeNumber - 1);
	return numbers;
}

static const char *
match_tier(Matching *match, const Totals *tier, const List *columns)
{
	const Rollup *kept = match->kept;
	bool needs_time =
		match->range != NIL ||
		(kept->bucket != NULL && list_member_int(columns, key_number(kept, kept->bucket)));

	match->reason = NULL;
	if (list_length(tier->on_table->where) > list_length(kept->where))
		return "this tier has a WHERE clause of its own";
	if (needs_time && !has_time_buckets(tier))
		return "the query needs the time, and this tier has no bucket of it";
	for (int i = 0; i < kept->nkeys; i++)
		if (&kept->keys[i] != kept->bucket && list_member_int(columns, i) &&
			tier_key_of_base(tier, i) < 0)
			matching_fails(match, "the query needs ", kept->keys[i].expr,
						   ", which is not among this tier's keys");
	for (int i = 0; i < kept->nstates; i++)
		if (groups_state_is_read(kept, i, columns) && tier_state_of_base(tier, i) < 0)
			matching_fails(match, "the query needs ", kept->states[i].call,
						   ", which this tier does not keep");
	return match->reason;
}

static int
compare_sizes(const ListCell *one, const ListCell *other)
{
	const Totals *first = totals_find(lfirst_oid(one));
	const Totals *second = totals_find(lfirst_oid(other));
	double widths[] = {
		has_time_buckets(first) ? grid_mean_width(&first->rollup->bucket->grid) : HUGE_VAL,
		has_time_buckets(second) ? grid_mean_width(&second->rollup->bucket->grid) : HUGE_VAL};

	return widths[0] != widths[1] ? (widths[0] < widths[1]) - (widths[0] > widths[1])
								  : first->rollup->nkeys - second->rollup->nkeys;
}

static List *
choose_tiers(Matching *match, Totals *base, const List *columns, List **verdicts)
{
	List *tiers = NIL;
	ListCell *cell;

	foreach(cell, list_copy_tail(view_and_tiers(base->view), 1))
	{
		const char *reason = why_unusable(lfirst_oid(cell));

		if (reason == NULL &&
			(reason = match_tier(match, totals_find(lfirst_oid(cell)), columns)) == NULL)
			tiers = lappend_oid(tiers, lfirst_oid(cell));
		*verdicts = add_verdict(*verdicts, lfirst_oid(cell), reason);
	}
	list_sort(tiers, compare_sizes);
	return tiers;
}

static Expr *
marker(const Matching *match, const Question *question, List *tiers, const List *columns)
{
	const Rollup *kept = match->kept;
	AnswerPlan plan = {.values = list_copy(match->range_values)};
	List *keys = NIL;
	List *cuts = NIL;
	ListCell *cell;

	for (int i = 0; i < kept->nkeys; i++)
		if (&kept->keys[i] != kept->bucket && list_member_int(columns, i))
			keys = lappend_int(keys, i);
	foreach(cell, match->cuts)
	{
		cuts = lappend(cuts, ((CoarserTime *) lfirst(cell))->steps);
		plan.values = list_concat(plan.values, ((CoarserTime *) lfirst(cell))->arguments);
	}
	plan.items =
		list_make5(tiers, match->range, cuts, keys,
				   is_of_partition(match) ? list_make1_oid(match->grouping->rollup->source) : NIL);
	plan.items =
		lappend(plan.items, makeInteger(question->includes_history && !is_of_partition(match)
											? history_needs(match)
											: 0));
	return answer_marker(&plan, groups_column(kept, 1, rows_column(kept)));
}

static Query *
rewrite(const Matching *match, const Question *question, const Totals *base, List *tiers,
		const List *columns)
{
	Query *query = grouping_over_groups(match->grouping, base->store->relids[PART_GROUPS],
										match->keys, match->aggregates);
	List *where = lappend(list_copy(match->where), marker(match, question, tiers, columns));
	Node **place = place_of_conditions(query, 1);

	*place = make_and_qual(*place, (Node *) make_ands_explicit(where));
	rt_fetch(1, query->rtable)->securityQuals = match->policies;
	keep_privileges_and_locks(query, match->grouping, base,
							  lappend_oid(list_copy(tiers), base->view));

	/* So that no node is in it twice: to move it down a level changes its columns in place. */
	return copyObject(query);
}

/* Of the rewritten query: can what comes before its grouping tell a key's equal values apart? */
static bool
tells_spellings_apart(const Matching *match, const Query *query)
{
	List *parts =
		list_concat(list_make2(query->jointree, query->havingQual), grouped_expressions(query));
	ListCell *cell;

	foreach(cell, parts)
		if (find_spelling_dependence(match->kept, lfirst(cell), 1) != NULL)
			return true;
	return false;
}

/* The planner finds this from costs, and gives no reason. */
static bool
spares_most_buckets(Matching *match)
{
	ListCell *cell;

	foreach(cell, match->cuts)
	{
		const CoarserTime *cut = lfirst(cell);

		if (cuts_most_buckets(match->kept, cut->steps, cut->arguments))
			return matching_fails(match, "", cut->expr, " changes within most of their buckets");
	}
	return true;
}

static bool
can_be_run(Matching *match, Query *query)
{
	if (tells_spellings_apart(match, query))
		match->reason = "the query can tell apart equal values of a key, which they keep as one";
	else if (!may_call_all(match->grouping->query) || !may_call_all(query))
		match->reason = "this role may not execute a function that the answer would call";
	return match->reason == NULL;
}

bool
rollup_would_serve(const Rollup *kept, const Grouping *grouping)
{
	Matching match = {grouping, grouping->rollup, kept, is_on_nullable_side(grouping->query, 1)};

	return match_rollups(&match) && spares_most_buckets(&match);
}

Rewritten
match_totals(const Question *question, Totals *base, List **verdicts)
{
	const Grouping *grouping = question->grouping;
	Matching match = {grouping,
					  NULL,
					  base->rollup,
					  is_on_nullable_side(grouping->query, 1),
					  question->is_rolled_up,
					  question->gives_reasons};
	ListCell *cell;

	Assert(grouping->source == 1);
	match.wanted = wanted_of_source(&match);
	if (match_base(&match, base) &&
		(!question->gives_reasons || question->includes_history || spares_most_buckets(&match)))
	{
		List *columns = columns_needed(&match);
		List *of_tiers = NIL;
		List *tiers;
		Query *query;

		if (is_of_partition(&match))
			narrow_to_partition(&match, grouping->rollup->source);
		tiers = choose_tiers(&match, base, columns, &of_tiers);
		match.reason = NULL;
		query = rewrite(&match, question, base, tiers, columns);
		if (can_be_run(&match, query))
		{
			mark_nullable_columns(query);
			*verdicts = add_verdict(list_concat(*verdicts, of_tiers), base->view, NULL);
			return (Rewritten){query, tiers != NIL ? totals_find(linitial_oid(tiers)) : base,
							   range_is_long(&match, base)};
		}
	}
	foreach(cell, question->gives_reasons ? view_and_tiers(base->view) : NIL)
		*verdicts = add_verdict(*verdicts, lfirst_oid(cell), match.reason);
	return (Rewritten){NULL};
}
