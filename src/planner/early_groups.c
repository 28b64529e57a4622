/*
 * early_groups.c
 *	  Has a grouping of a join group one table first, before the others are looked at.
 *
 * A subquery takes the table's place.  Its keys are all that the rest of the query needs of a row,
 * so the rows of one of its groups, a part, would all have met the same rows of the other tables.
 *
 * It also sees the rows that the join drops, so nothing that it evaluates may be able to fail.
 * What can is left above the join, and its columns become keys.
 */
#include "postgres.h"

#include "catalog/pg_class.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "parser/parsetree.h"
#include "rewrite/rewriteManip.h"
#include "utils/fmgroids.h"
#include "utils/syscache.h"

#include "compat.h"
#include "compat/group_entry.h"
#include "expr/expression.h"
#include "planner/early_groups.h"
#include "planner/harmless.h"
#include "planner/matching.h"
#include "planner/spelling.h"
#include "planner/usable.h"
#include "rollup/factor.h"
#include "rollup/flatten.h"
#include "rollup/nullable.h"
#include "totals/scan/secure_join.h"

/* The table is relation 1, and so is the subquery. */
typedef struct Parts
{
	List *columns;	  /* keys and aggregates */
	bool is_nullable; /* an outer join can make up a row for it */
	bool has_failed;
} Parts;

static Expr *
key_column(Parts *parts, Expr *key)
{
	parts->has_failed |= !has_one_spelling(key);
	return column_of_parts(key, &parts->columns);
}

/* An expression that is NULL in a row that a join made up can be left to the parts. */
static bool
can_go_below(const Parts *parts, Expr *expr)
{
	return reads_only_relation(expr, 1) && is_harmless(expr) &&
		   (!parts->is_nullable || is_null_with_its_columns(expr));
}

static Node *
over_parts(Node *node, Parts *parts)
{
	GuardedTime guarded;
	Expr *usual;

	if (node == NULL)
		return NULL;
	if (IsA(node, Var) && reads_source(node))
		return (Node *) key_column(parts, (Expr *) node);
	if (IsA(node, SubLink))
	{
		parts->has_failed |= reads_source(node);
		return node;
	}
	if (!guard_time((Expr *) node, &guarded))
		return expression_tree_mutator(node, over_parts, parts);
	usual = column_of_parts(guarded.usual, &parts->columns);
	return (Node *) guarded_time_result(&guarded, usual,
										column_of_parts(guarded.rare, &parts->columns));
}

static Expr *
key_over_parts(Parts *parts, Expr *key)
{
	if (can_go_below(parts, key) && has_one_spelling(key))
		return key_column(parts, key);
	return (Expr *) over_parts((Node *) key, parts);
}

/* A row that an outer join made up stands for itself. */
static Expr *
rows_of_part(Parts *parts)
{
	Expr *count = make_aggregate(F_COUNT_, NIL, INT8OID, InvalidOid, InvalidOid);

	((Aggref *) count)->aggstar = true;
	count = column_of_parts(count, &parts->columns);
	return parts->is_nullable ? make_coalesce(count, make_int8(1)) : count;
}

static bool
can_call_below(const Parts *parts, const Aggref *call)
{
	Expr *deciding =
		call->args != NIL ? linitial_node(TargetEntry, call->args)->expr : call->aggfilter;

	return reads_only_relation(call, 1) && is_harmless(call->args) &&
		   is_harmless(call->aggfilter) &&
		   (!parts->is_nullable || is_null_with_its_columns(deciding));
}

/* Of bounded decimals, so that it is exact and has the same scale. */
static Expr *
sum_with_factor(Parts *parts, const KnownCall *known, const Aggref *call)
{
	const OpExpr *product = (const OpExpr *) linitial_node(TargetEntry, call->args)->expr;
	int ours;
	Aggref *sum;
	Expr *scaled;

	if (!IsA(product, OpExpr) || product->opfuncid != F_NUMERIC_MUL || !is_bounded_decimal(product))
		return NULL;
	ours = reads_source(lsecond(product->args));
	sum = make_aggregate_of_number("sum", list_nth(product->args, ours), call->aggfilter);
	if (call->aggfilter != NULL || reads_source(list_nth(product->args, !ours)) ||
		!can_call_below(parts, sum))
		return NULL;
	scaled = make_call(F_NUMERIC_MUL, list_make2(column_of_parts((Expr *) sum, &parts->columns),
												 list_nth(product->args, !ours)));
	return known->descriptor->from_sum_and_count(known, call, make_sum(scaled), NULL);
}

static Expr *
call_over_parts(Parts *parts, const Aggref *written)
{
	KnownCall known = known_group_call(written);
	const AggregateDescriptor *descriptor = known.descriptor;
	Aggref *call = copyObject(unconstify(Aggref *, written));
	Expr *result = NULL;

	if (call->aggdistinct != NIL)
		return (Expr *) over_parts((Node *) call, parts);
	if (call->aggorder != NIL || known.origin == ORIGIN_FOREIGN)
		return NULL;
	if (call->aggfilter != NULL && !reads_source(call->aggfilter))
	{
		call->aggfilter = NULL;
		result = call_over_parts(parts, call);
		return result != NULL && !has_filter(result) ? with_filter(result, written->aggfilter)
													 : NULL;
	}
	if (call->aggfnoid == F_COUNT_ && call->aggfilter == NULL)
		return make_total_count(rows_of_part(parts));
	if (descriptor->from_parts != NULL && can_call_below(parts, call))
		result = descriptor->from_parts(&known, call, &parts->columns);
	else if (descriptor->from_sum_and_count != NULL)
		result = sum_with_factor(parts, &known, call);
	if (result != NULL || descriptor->over_keys == NULL)
		return result;
	return descriptor->over_keys((Aggref *) over_parts((Node *) call, parts), rows_of_part(parts));
}

/* The table takes its privileges and policies with it. */
static Query *
query_of_parts(const Grouping *grouping, const List *columns)
{
	Query *parts = makeNode(Query);
	RangeTblRef *from = makeNode(RangeTblRef);
	List *where = grouping->rollup->where;
	ListCell *cell;

	from->rtindex = 1;
	parts->commandType = CMD_SELECT;
	parts->hasSubLinks = grouping->query->hasSubLinks;
	parts->hasRowSecurity = grouping->query->hasRowSecurity;
	parts->rtable = list_make1(linitial(grouping->query->rtable));
	share_privileges(parts, grouping->query);
	parts->jointree =
		makeFromExpr(list_make1(from), where != NIL ? (Node *) make_ands_explicit(where) : NULL);
	foreach(cell, columns)
	{
		TargetEntry *entry = add_output(parts, lfirst(cell));

		if (IsA(entry->expr, Var))
			entry->resname =
				get_rte_attribute_name(linitial(parts->rtable), ((Var *) entry->expr)->varattno);
		if (IsA(entry->expr, Aggref))
			parts->hasAggs = true;
		else
			group_by(parts, entry);
	}
	parts = copyObject(parts);
	IncrementVarSublevelsUp((Node *) parts, 1, 1);
	return parts;
}

static Query *
group_first_relation(Query *query)
{
	const Grouping *grouping = grouping_read_to_answer(query, &(Refusal){0});
	Parts parts = {NIL, is_on_nullable_side(query, 1)};
	const Rollup *rollup;
	Query *below;
	Expr **keys;
	Expr **results;

	if (grouping == NULL || !grouping->has_join)
		return NULL;
	rollup = grouping->rollup;

	/* A subquery in a condition would lose sight of the WITH queries. */
	if (query->cteList != NIL && checkExprHasSubLink((Node *) rollup->where))
		return NULL;
	keys = palloc(sizeof(Expr *) * rollup->nkeys);
	results = palloc(sizeof(Expr *) * rollup->nstates);
	for (int i = 0; i < rollup->nkeys; i++)
		keys[i] = key_over_parts(&parts, rollup->keys[i].expr);
	for (int i = 0; i < rollup->nstates; i++)
		if (contain_volatile_functions((Node *) rollup->states[i].call) ||
			(results[i] = call_over_parts(&parts, rollup->states[i].call)) == NULL)
			return NULL;
	if (parts.has_failed)
		return NULL;

	/* With no key, it would have a row even for an empty table. */
	below = query_of_parts(grouping, parts.columns);
	if (below->groupClause == NIL)
		return NULL;
	query = grouping_over_subquery(grouping, below, keys, results);
	mark_nullable_columns(query);
	return may_call_all(grouping->query) && may_call_all(below) && may_call_all(query) ? query
																					   : NULL;
}

/* -1 for what is no table.  One with partitions has no pages of its own, and is seldom small. */
static double
pages_of(const RangeTblEntry *entry)
{
	HeapTuple row;
	double pages;

	if (entry->rtekind != RTE_RELATION || !entry->inFromCl ||
		entry->relkind == RELKIND_FOREIGN_TABLE)
		return -1;
	if (entry->relkind == RELKIND_PARTITIONED_TABLE)
		return MaxBlockNumber;
	row = SearchSysCache1(RELOID, ObjectIdGetDatum(entry->relid));
	if (!HeapTupleIsValid(row))
		elog(ERROR, "cache lookup failed for relation %u", entry->relid);
	pages = (BlockNumber) ((Form_pg_class) GETSTRUCT(row))->relpages;
	ReleaseSysCache(row);
	return pages;
}

/* The entries that a subquery brings come last, and so have their turn too. */
static void
flatten_subqueries(Query *query)
{
	for (int relation = 1; relation <= list_length(query->rtable); relation++)
	{
		const RangeTblEntry *entry = rt_fetch(relation, query->rtable);

		if (entry->rtekind == RTE_SUBQUERY && !entry->security_barrier &&
			entry->subquery->sortClause == NIL)
			flatten_subquery(query, relation);
	}
}

/* 0 if all have been tried. */
static int
largest_untried_table(const Query *query, const Bitmapset *tried)
{
	double most = -1;
	int largest = 0;

	for (int relation = 1; relation <= list_length(query->rtable); relation++)
	{
		double pages = pages_of(rt_fetch(relation, query->rtable));

		if (pages > most && !bms_is_member(relation, tried))
		{
			most = pages;
			largest = relation;
		}
	}
	return largest;
}

/* NULL if none can be grouped. */
static Query *
group_largest_table(Query *query)
{
	Bitmapset *tried = NULL;
	Query *grouped = NULL;
	int relation;

	name_columns_plainly(query);
	flatten_subqueries(query);
	while (grouped == NULL && (relation = largest_untried_table(query, tried)) != 0)
	{
		Query *copy = copyObject(query);

		make_first_relation(copy, relation);
		grouped = group_first_relation(copy);
		tried = bms_add_member(tried, relation);
	}
	return grouped;
}

/* Its join may be inside a view. */
static bool
might_group_join(const Query *query)
{
	return query->hasAggs && query->groupingSets == NIL && query->rtable != NIL &&
		   (list_length(query->rtable) > 1 + has_group_entry(query) ||
			linitial_node(RangeTblEntry, query->rtable)->rtekind == RTE_SUBQUERY) &&
		   !has_lateral(query);
}

static bool
find_grouped_join(Node *node, void *unused)
{
	Query *query = (Query *) node;
	bool has_queries;
	ListCell *cell;

	if (node == NULL || !IsA(node, Query))
		return expression_tree_walker(node, find_grouped_join, NULL);
	has_queries = query->hasSubLinks || query->cteList != NIL;
	foreach(cell, query->rtable)
		has_queries |= lfirst_node(RangeTblEntry, cell)->rtekind == RTE_SUBQUERY;
	return might_group_join(query) ||
		   (has_queries && query_tree_walker(query, find_grouped_join, NULL, 0));
}

bool
might_group_early(Query *query)
{
	return find_grouped_join((Node *) query, NULL);
}

static Node *
rewrite_all_levels(Node *node, bool *has_changed)
{
	Query *query = (Query *) node;
	Query *grouped;

	if (node == NULL || !IsA(node, Query))
		return expression_tree_mutator(node, rewrite_all_levels, has_changed);
	if (awaits_readers_policies(query))
		return node;
	query = query_tree_mutator(query, rewrite_all_levels, has_changed, 0);
	if (!might_group_join(query) || (grouped = group_largest_table(copyObject(query))) == NULL)
		return (Node *) query;
	*has_changed = true;
	return (Node *) grouped;
}

Query *
rewrite_to_group_early(const Query *query)
{
	bool has_changed = false;
	Node *result = rewrite_all_levels(copyObjectImpl(query), &has_changed);

	return has_changed ? (Query *) result : NULL;
}
