/*
 * history_check.c
 *	  With include_history, a grouping that reads a source itself must check that it needs
 *	  no history.
 */
#include "postgres.h"

#include "access/stratnum.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "rewrite/rewriteManip.h"
#include "utils/lsyscache.h"

#include "expr/expression.h"
#include "planner/history_check.h"
#include "planner/match.h"
#include "planner/match_condition.h"
#include "planner/sources.h"
#include "rollup/nullable.h"
#include "totals/answer/complete.h"
#include "totals/core/find.h"

typedef struct CheckSearch
{
	List *with_queries; /* that it has yet to look into */
	const List *verdicts;
	Node *checks;
} CheckSearch;

bool
is_whole_source(const RangeTblEntry *entry)
{
	ListCell *cell;

	foreach(cell, bases_of(entry))
		if (totals_try(store_find(lfirst_oid(cell)))->rollup->source == entry->relid)
			return true;
	return false;
}

/* Those whose values can be had anywhere in the statement. */
static List *
lower_bounds_of(const List *conditions, const GroupKey *bucket, int relation)
{
	Node *time = copyObject((Node *) bucket->time);
	List *bounds = NIL;
	ListCell *condition;
	ListCell *cell;

	ChangeVarNodes(time, 1, relation, 0);
	foreach(condition, IsA(without_domain(time), Var) ? conditions : NIL)
		foreach(cell, as_bounds_of_time(lfirst(condition), (Expr *) time))
		{
			const OpExpr *bound = lfirst(cell);

			if (get_op_opfamily_strategy(bound->opno, bucket->family) >= BTEqualStrategyNumber &&
				!reads_outer_query(lsecond(bound->args)))
				bounds = lappend(bounds, lfirst(cell));
		}
	return bounds;
}

/* A view's last verdict is on this grouping. */
static const char *
reason_of(const List *verdicts, Oid view)
{
	for (int i = list_length(verdicts) - 1; i >= 0; i--)
		if (((Verdict *) list_nth(verdicts, i))->view == view)
			return ((Verdict *) list_nth(verdicts, i))->reason;
	return NULL;
}

static Expr *
check_of_table(const CheckSearch *search, Query *query, int relation)
{
	const RangeTblEntry *entry = list_nth(query->rtable, relation - 1);
	Node **place = place_of_conditions(query, relation);
	List *conditions = conjuncts(place != NULL ? *place : NULL);
	List *bounds = NIL;
	StringInfoData reasons;
	ListCell *cell;

	initStringInfo(&reasons);
	foreach(cell, bases_of(entry))
	{
		const Totals *base = totals_try(store_find(lfirst_oid(cell)));
		const char *reason = reason_of(search->verdicts, base->view);

		if (base->rollup->source != entry->relid)
			continue;
		appendStringInfo(
			&reasons, "%sas for \"%s\", %s", reasons.len > 0 ? "; " : "", totals_name(base),
			reason != NULL ? reason : "they are not what the grouping is answered from");
		if (base->rollup->bucket != NULL)
			bounds = list_concat_unique(
				bounds, lower_bounds_of(conditions, base->rollup->bucket, relation));
	}
	return make_history_check(entry->relid, reasons.data, bounds);
}

static void find_sources(CheckSearch *search, Query *query);

/* One that groups has its own check, and one with a LIMIT chooses among the rows that there are. */
static void
find_in_subquery(CheckSearch *search, Query *subquery)
{
	if (!is_grouping(subquery) && subquery->limitCount == NULL)
		find_sources(search, subquery);
}

/* By name alone, which may find one too many. */
static void
find_in_with_query(CheckSearch *search, const char *name)
{
	ListCell *cell;

	foreach(cell, list_copy(search->with_queries))
	{
		CommonTableExpr *with = lfirst(cell);

		if (strcmp(with->ctename, name) != 0)
			continue;
		search->with_queries = list_delete_ptr(search->with_queries, with);
		if (castNode(Query, with->ctequery)->commandType == CMD_SELECT)
			find_in_subquery(search, (Query *) with->ctequery);
	}
}

static void
find_sources(CheckSearch *search, Query *query)
{
	ListCell *cell;

	check_stack_depth();
	foreach(cell, query->rtable)
	{
		const RangeTblEntry *entry = lfirst(cell);

		if (entry->rtekind == RTE_SUBQUERY)
			find_in_subquery(search, entry->subquery);
		else if (entry->rtekind == RTE_CTE)
			find_in_with_query(search, entry->ctename);
		else if (is_whole_source(entry))
			search->checks = make_and_qual(
				search->checks,
				(Node *) check_of_table(search, query, foreach_current_index(cell) + 1));
	}
}

void
add_history_checks(Query *query, Query *plain, const List *with_queries, const List *verdicts)
{
	CheckSearch search = {list_copy(with_queries), verdicts};

	find_sources(&search, plain);
	query->jointree->quals = make_and_qual(search.checks, query->jointree->quals);
}
