/*
 * grouping.c
 *	  Reads a grouping query into a rollup, or says why that cannot be done.
 */
#include "postgres.h"

#include "access/sysattr.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "optimizer/prep.h"
#include "optimizer/tlist.h"
#include "parser/parsetree.h"
#include "rewrite/rewriteManip.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "compat.h"
#include "compat/group_entry.h"
#include "expr/expression.h"
#include "rollup/factor.h"
#include "rollup/grouping.h"
#include "rollup/nullable.h"

typedef struct GroupingReader
{
	Query *query;
	int source;
	bool is_to_keep; /* rather than to be answered once */
	Refusal *refusal;
	List *calls;
	List *scaled;
	List *where;
	List *keys;
	List *joined_keys;
} GroupingReader;

/* Returns true, to end a walk. */
static bool
refuse(GroupingReader *reader, const char *what, const char *why, const char *instead)
{
	if (reader->refusal->what == NULL)
		*reader->refusal = (Refusal){what, why, instead};
	return true;
}

static bool
collect_calls(Node *node, GroupingReader *reader)
{
	if (node == NULL)
		return false;
	if (IsA(node, GroupingFunc))
		return refuse(reader, "GROUPING()", NULL, "Leave it out.");
	if (IsA(node, SubLink) && contain_aggs_of_level(((SubLink *) node)->subselect, 1))
		return refuse(reader, "one of its aggregates inside a subquery", NULL,
					  "Write the aggregate outside the subquery.");
	if (!IsA(node, Aggref) || ((Aggref *) node)->agglevelsup != 0)
		return expression_tree_walker(node, collect_calls, reader);
	reader->calls = list_append_unique(reader->calls, node);
	return false;
}

/* Does each call read this relation alone, or have a factor from the others? */
static bool
can_be_source(const List *calls, int relation)
{
	ListCell *cell;

	foreach(cell, calls)
		if (!reads_only_relation(lfirst(cell), relation) &&
			scaled_call_read(lfirst(cell), relation) == NULL)
			return false;
	return true;
}

static int
first_source_in(const List *calls, const Node *from)
{
	int relation;

	if (!IsA(from, JoinExpr))
	{
		relation = castNode(RangeTblRef, unconstify(Node *, from))->rtindex;
		return can_be_source(calls, relation) ? relation : 0;
	}
	relation = first_source_in(calls, ((const JoinExpr *) from)->larg);
	return relation != 0 ? relation : first_source_in(calls, ((const JoinExpr *) from)->rarg);
}

/* It goes by the query's text alone, and so is the same whenever totals are read again. */
int
grouping_source(Query *query)
{
	GroupingReader reader = {.query = query, .refusal = &(Refusal){0}};
	int relation = 0;
	ListCell *cell;

	collect_calls((Node *) list_make2(query->targetList, query->havingQual), &reader);
	foreach(cell, query->jointree->fromlist)
		if (relation == 0)
			relation = first_source_in(reader.calls, lfirst(cell));
	return relation;
}

static void
take_out_factors(GroupingReader *reader)
{
	List *kept = NIL;
	ListCell *cell;

	foreach(cell, reader->calls)
	{
		ScaledCall *scaled = scaled_call_read(lfirst(cell), reader->source);

		kept = list_append_unique(kept, scaled != NULL ? scaled->kept : lfirst(cell));
		if (scaled == NULL)
			continue;
		while (!equal(list_nth(kept, scaled->state), scaled->kept))
			scaled->state++;
		reader->scaled = lappend(reader->scaled, scaled);
	}
	reader->calls = kept;
}

static void
check_source(GroupingReader *reader)
{
	const RangeTblEntry *source = rt_fetch(reader->source, reader->query->rtable);
	ListCell *cell;

	if (reader->is_to_keep && is_on_nullable_side(reader->query, reader->source))
		refuse(reader, "its source on the nullable side of an outer join",
			   "Groups would then come from rows that the source does not have.",
			   "Keep totals of the source, and outer-join to them when you read.");
	else if (place_of_conditions(reader->query, reader->source) == NULL)
		refuse(reader, "its source in a full join", NULL, NULL);

	if (source->rtekind != RTE_RELATION)
		refuse(reader, "aggregates of a subquery or function in FROM", NULL,
			   "Name the table itself.");
	else if (source->tablesample != NULL)
		refuse(reader, "TABLESAMPLE", NULL, "Leave it out.");
	else if (!source->inh)
		refuse(reader, "ONLY", NULL, "Leave it out, or name one partition.");

	foreach(cell, reader->query->rtable)
	{
		const RangeTblEntry *entry = lfirst(cell);

		if (entry->lateral)
			refuse(reader, "LATERAL", NULL, "Join by equalities.");
		if (entry != source && entry->rtekind == RTE_RELATION && entry->inFromCl &&
			entry->relid == source->relid)
			refuse(reader, "a join of its source to itself",
				   "A change to one row would then change the groups of others.",
				   "Keep totals of the table, and join when you read them.");
	}
}

static bool
reads_source(const GroupingReader *reader, Node *node)
{
	return bms_is_member(reader->source, pull_varnos(NULL, node));
}

static bool
reads_others(const GroupingReader *reader, Node *node)
{
	return bms_num_members(pull_varnos(NULL, node)) > (int) reads_source(reader, node);
}

/* These have a meaning only inside the expression around them. */
static bool
needs_context(Node *node, void *unused)
{
	return node != NULL && (IsA(node, CaseTestExpr) || IsA(node, Aggref) || IsA(node, WindowFunc) ||
							IsA(node, SubLink) ||
							(IsA(node, Param) && ((Param *) node)->paramkind == PARAM_SUBLINK) ||
							expression_tree_walker(node, needs_context, NULL));
}

/* Makes a key of each largest part that reads the source alone.  A subquery has other relations. */
static bool
add_keys_within(Node *node, GroupingReader *reader)
{
	if (node == NULL || IsA(node, Query) || !reads_source(reader, node))
		return false;
	if (IsA(node, List) || IsA(node, NamedArgExpr) || reads_others(reader, node) ||
		needs_context(node, NULL))
		return expression_tree_walker(node, add_keys_within, reader);
	reader->keys = list_append_unique(reader->keys, node);
	return false;
}

/* Any column that is left is one that a grouped primary key determines. */
static bool
add_dependent_keys(Node *node, GroupingReader *reader)
{
	if (node == NULL || IsA(node, Aggref) || list_member(reader->keys, node))
		return false;
	if (IsA(node, SubLink) &&
		rangeTableEntry_used(((SubLink *) node)->subselect, reader->source, 1))
		return refuse(reader, "a subquery that reads its source's columns", NULL, "Join instead.");
	if (IsA(node, Var) && reads_source(reader, node))
		reader->keys = lappend(reader->keys, node);
	return expression_tree_walker(node, add_dependent_keys, reader);
}

static void
read_join_condition(GroupingReader *reader, Node *condition)
{
	const OpExpr *equality = (OpExpr *) condition;
	Node *ours;

	if (!is_opclause(condition) || list_length(equality->args) != 2 ||
		!op_mergejoinable(equality->opno, exprType(linitial(equality->args))) ||
		reads_source(reader, linitial(equality->args)) ==
			reads_source(reader, lsecond(equality->args)) ||
		reads_others(
			reader, ours = list_nth(equality->args, reads_source(reader, lsecond(equality->args)))))
	{
		if (reader->is_to_keep)
			refuse(reader, "a join that is not by equalities",
				   "Totals are kept by their source's side of each.",
				   "Compare an expression of the source with one of the other table, using =.");
		add_keys_within(condition, reader);
		return;
	}
	while (IsA(ours, RelabelType))
		ours = (Node *) ((RelabelType *) ours)->arg;
	reader->keys = list_append_unique(reader->keys, ours);
	reader->joined_keys = lappend(reader->joined_keys, ours);
}

List *
conjuncts(Node *condition)
{
	List *all = NIL;
	ListCell *cell;

	if (condition == NULL || !is_andclause(condition))
		return condition != NULL ? list_make1(condition) : NIL;
	foreach(cell, ((BoolExpr *) condition)->args)
		all = list_concat(all, conjuncts(lfirst(cell)));
	return all;
}

/* One that does not take rows from the source, as that of an outer join may not, stays whole. */
static Node *
split_conditions(GroupingReader *reader, Node *conditions, bool removes_rows)
{
	List *kept = NIL;
	ListCell *cell;

	foreach(cell, conjuncts(conditions))
	{
		Node *condition = lfirst(cell);

		if (removes_rows && !reads_others(reader, condition) &&
			(reads_source(reader, condition) || !checkExprHasSubLink(condition)))
		{
			reader->where = lappend(reader->where, condition);
			continue;
		}
		if (!reads_others(reader, condition))
			add_keys_within(condition, reader);
		else if (reads_source(reader, condition))
			read_join_condition(reader, condition);
		add_dependent_keys(condition, reader);
		kept = lappend(kept, condition);
	}
	return kept != NIL ? (Node *) make_ands_explicit(kept) : NULL;
}

/* Returns whether a join in it can make the source NULL. */
static bool
read_joins(GroupingReader *reader, Node *from)
{
	JoinExpr *join = (JoinExpr *) from;
	bool is_on_left;
	bool is_preserved;
	bool is_null_below;

	if (!IsA(from, JoinExpr) || !rangeTableEntry_used(from, reader->source, 0))
		return false;
	is_on_left = rangeTableEntry_used(join->larg, reader->source, 0);
	is_preserved = join->jointype == (is_on_left ? JOIN_LEFT : JOIN_RIGHT);
	is_null_below = read_joins(reader, is_on_left ? join->larg : join->rarg);
	join->quals = split_conditions(reader, join->quals, !is_preserved && !is_null_below);
	if (join->quals == NULL)
		join->quals = makeBoolConst(true, false);
	return is_null_below || (!is_preserved && join->jointype != JOIN_INNER);
}

static void
read_keys(GroupingReader *reader, bool has_join)
{
	Query *query = reader->query;
	ListCell *cell;

	foreach(cell, get_sortgrouplist_exprs(query->groupClause, query->targetList))
	{
		if (has_join)
			add_keys_within(lfirst(cell), reader);
		else
			reader->keys = list_append_unique(reader->keys, lfirst(cell));
	}
	foreach(cell, query->jointree->fromlist)
		read_joins(reader, lfirst(cell));
	query->jointree->quals = split_conditions(reader, query->jointree->quals,
											  !is_on_nullable_side(query, reader->source));
	add_dependent_keys((Node *) query->targetList, reader);
	add_dependent_keys(query->havingQual, reader);

	if (has_join && reader->is_to_keep && reader->joined_keys == NIL)
		refuse(reader, "a join that is not by equalities", NULL,
			   "Join the source to another table with =.");
	if (list_length(reader->keys) > MAX_KEYS)
		refuse(reader, psprintf("more than %d keys", MAX_KEYS), NULL, "Group by fewer.");
}

static void *
of_relation_one(const GroupingReader *reader, const void *expr)
{
	Node *copy = copyObjectImpl(expr);

	ChangeVarNodes(copy, reader->source, 1, 0);
	return copy;
}

static const char *
column_name(const Query *query, const Node *expr)
{
	const TargetEntry *entry = tlist_member((Expr *) expr, query->targetList);

	return entry != NULL && !entry->resjunk ? entry->resname : NULL;
}

/* These have no value in a trigger's row, or one that changes while the row does not. */
static void
check_columns(GroupingReader *reader, const Rollup *rollup)
{
	Bitmapset *columns = columns_of(rollup_expressions(rollup), 1);

	for (int bit = -1; (bit = bms_next_member(columns, bit)) >= 0;)
	{
		AttrNumber column = (AttrNumber) (bit + FirstLowInvalidHeapAttributeNumber);

		if (column <= 0)
			refuse(reader, "a system column or a whole row", NULL, "Name ordinary columns.");
		else if (get_attgenerated(rollup->source, column) == ATTRIBUTE_GENERATED_VIRTUAL)
			refuse(reader, "a virtual generated column", NULL, "Write out its expression.");
	}
}

static State
read_call(const GroupingReader *reader, Aggref *call)
{
	return reader->is_to_keep ? state_of_call(call) : state_of_wanted_call(call);
}

static Rollup *
build_rollup(GroupingReader *reader)
{
	Rollup *rollup = palloc(sizeof(Rollup));
	ListCell *cell;

	*rollup = (Rollup){.source = rt_fetch(reader->source, reader->query->rtable)->relid,
					   .where = of_relation_one(reader, reader->where),
					   .keys = palloc(sizeof(GroupKey) * list_length(reader->keys)),
					   .states = palloc(sizeof(State) * list_length(reader->calls))};
	foreach(cell, reader->keys)
	{
		GroupKey *key = &rollup->keys[rollup->nkeys++];
		Expr *expr = of_relation_one(reader, lfirst(cell));

		*key = reader->is_to_keep ? key_of_expression(expr) : unevaluated_key(expr);
		key->name = column_name(reader->query, lfirst(cell));
		key->is_joined = list_member(reader->joined_keys, lfirst(cell));
		if (!OidIsValid(key->family))
			refuse(reader, psprintf("a key of type %s", format_type_be(key->type.oid)),
				   "Stored totals have a btree index on their keys.",
				   "Cast it to a type that can be stored and sorted, such as text.");
	}
	foreach(cell, reader->calls)
		rollup->states[rollup->nstates++] =
			read_call(reader, of_relation_one(reader, lfirst(cell)));
	rollup_finish(rollup);
	check_columns(reader, rollup);
	return rollup;
}

static bool
is_volatile(Node *node, void *unused)
{
	return contain_volatile_functions(node);
}

/*
 * What comes before the grouping would run for each of the rollup's groups, and not for each
 * row.  For totals, the check that all is immutable has a better message.
 */
static void
check_runs_once(GroupingReader *reader)
{
	Query *query = reader->query;
	List *keys = get_sortgrouplist_exprs(query->groupClause, query->targetList);

	if (contain_volatile_functions((Node *) list_make2(keys, query->jointree)) ||
		range_table_walker(query->rtable, is_volatile, NULL, 0))
		refuse(reader, "a volatile function in FROM, WHERE or GROUP BY", NULL, NULL);
	if (expression_returns_set((Node *) keys))
		refuse(reader, "a set-returning function in GROUP BY", NULL, NULL);
}

static Grouping *
read_grouping(Query *query, bool is_to_keep, Refusal *refusal)
{
	GroupingReader reader = {.query = query, .is_to_keep = is_to_keep, .refusal = refusal};
	const List *from = query->jointree->fromlist;
	Grouping *grouping = palloc0(sizeof(Grouping));

	*refusal = (Refusal){0};
	if (query->groupingSets != NIL)
		refuse(&reader, "GROUPING SETS, ROLLUP, CUBE or an empty grouping", NULL,
			   "Group by the finest keys, and roll up when you read the totals.");
	if (!query->hasAggs && query->groupClause == NIL)
		refuse(&reader, "ungrouped rows", NULL,
			   "Add GROUP BY or an aggregate, or use an ordinary view.");
	if (from == NIL)
		refuse(&reader, "an empty FROM clause", NULL, "Name a table in FROM.");
	if (refusal->what != NULL)
		return NULL;

	ungroup_query(query);
	grouping->has_join = list_length(from) > 1 || IsA(linitial(from), JoinExpr);
	if (grouping->has_join)
		name_columns_by_relation(query);
	collect_calls((Node *) list_make2(query->targetList, query->havingQual), &reader);
	reader.source = is_to_keep ? grouping_source(query) : 1;
	if (reader.source == 0)
	{
		refuse(
			&reader, "aggregates that read more than one table",
			"Only one table's changes are followed; the others are joined on reading, and can give a sum its factor.",
			"Put the other table's column in GROUP BY, and use it outside the aggregate.");
		return NULL;
	}
	check_source(&reader);
	if (is_to_keep)
		take_out_factors(&reader);
	else
		check_runs_once(&reader);
	if (refusal->what == NULL)
		read_keys(&reader, grouping->has_join);
	if (refusal->what == NULL)
		grouping->rollup = build_rollup(&reader);
	grouping->query = query;
	grouping->source = reader.source;
	grouping->scaled = reader.scaled;
	return refusal->what == NULL ? grouping : NULL;
}

Grouping *
grouping_read(Query *query, Refusal *refusal)
{
	/* Nothing reads one: see define/through_views.h. */
	query->cteList = NIL;
	return read_grouping(query, true, refusal);
}

Grouping *
grouping_read_to_answer(Query *query, Refusal *refusal)
{
	return read_grouping(query, false, refusal);
}

Refusal
spelling_refusal(const GroupKey *key)
{
	return (Refusal){
		psprintf("an expression of a key of type %s",
				 format_type_with_typemod(key->type.oid, key->type.typmod)),
		"Equal values of that type can be spelled in different ways, as 1.0 and 1.00 are, and a group has only one.",
		"Group by the expression itself, or cast the key to a type such as text or numeric(12, 2)."};
}
