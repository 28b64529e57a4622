/*
 * create.c
 *	  calc_totals_create, and the checks that are made only then.
 *
 * A source that stops meeting them later is read rather than trusted.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/table.h"
#include "catalog/pg_inherits.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "parser/analyze.h"
#include "tcop/tcopprot.h"
#include "tcop/utility.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/ruleutils.h"

#include "argument.h"
#include "totals/columns.h"
#include "totals/layout.h"
#include "totals/leaves.h"
#include "totals/refresh.h"
#include "totals/source.h"

PG_FUNCTION_INFO_V1(calc_totals_create);

/* A position is in the query, not in the statement that called us. */
static void
locate_error(void *query)
{
	int position = geterrposition();

	if (position > 0)
	{
		errposition(0);
		internalerrposition(position);
		internalerrquery(query);
	}
}

static Query *
parse_query(char *sql)
{
	ErrorContextCallback locator = {error_context_stack, locate_error, sql};
	Query *query = NULL;
	List *statements;

	error_context_stack = &locator;
	statements = pg_parse_query(sql);
	if (list_length(statements) == 1 && IsA(linitial_node(RawStmt, statements)->stmt, SelectStmt))
		query = parse_analyze_fixedparams(linitial(statements), sql, NULL, 0, NULL);
	error_context_stack = locator.previous;

	if (query == NULL || query->commandType != CMD_SELECT)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("query must be one SELECT statement"));
	return query;
}

pg_noreturn static void
refuse_source(Oid table, const char *why, const char *instead)
{
	ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			errmsg("cannot keep totals of \"%s\": %s", get_rel_name(table), why),
			errhint("%s", instead));
}

static void
check_leaf(Oid leaf)
{
	char kind = get_rel_relkind(leaf);

	if (kind == RELKIND_FOREIGN_TABLE)
		refuse_source(leaf, "it is a foreign table",
					  "Keep totals on the server that has the rows, and combine those.");
	if (kind != RELKIND_RELATION && kind != RELKIND_PARTITIONED_TABLE)
		refuse_source(leaf, "it is not a table", "Name the table that holds the rows.");
	if (get_rel_persistence(leaf) != RELPERSISTENCE_PERMANENT)
		refuse_source(leaf, "it is temporary or unlogged",
					  "Use a logged table, whose rows last as long as their totals.");
	if (!get_rel_relispartition(leaf) && kind == RELKIND_RELATION &&
		(has_superclass(leaf) || find_inheritance_children(leaf, NoLock) != NIL))
		refuse_source(leaf, "it takes part in inheritance", "Use declarative partitioning.");
}

/* Ownership comes before the lock, so that no one else can hold up the table's writers. */
static void
check_and_lock_source(Oid source)
{
	Relation table;
	ListCell *cell;

	check_leaf(source);
	if (!has_privs_of_role(GetUserId(), relation_owner(source)))
		aclcheck_error(ACLCHECK_NOT_OWNER, OBJECT_TABLE, get_rel_name(source));

	table = table_open(source, ShareRowExclusiveLock);
	if (table->rd_rel->relrowsecurity)
		refuse_source(source, "it has row security", "Totals would ignore its policies.");
	table_close(table, NoLock);

	foreach(cell, leaves_of(source))
		check_leaf(lfirst_oid(cell));
}

/* It finds the innermost, which is the one to name. */
static bool
find_mutable(Node *node, Node **found)
{
	if (node == NULL)
		return false;
	if (expression_tree_walker(node, find_mutable, found))
		return true;
	*found = node;
	return !IsA(node, List) && !IsA(node, CaseWhen) && contain_mutable_functions(node);
}

/* As for an index, it is what remains after inlining that counts. */
static void
check_immutable(const Definition *definition)
{
	Node *culprit;

	if (find_mutable((Node *) expression_planner((Expr *) definition_expressions(definition)),
					 &culprit))
		definition_refuse(
			"an expression that is not immutable",
			psprintf("%s can depend on the clock or on settings such as the time zone.",
					 source_expression(definition, (Expr *) culprit)),
			"Bucket times with calc_bucket(), compare them with constants of their own type, and "
			"filter by the clock when you read the totals.");
}

static bool
index_leads_with_key(Relation index, const Definition *definition)
{
	AttrNumber column = index->rd_index->indkey.values[0];

	for (int i = 0; i < definition->nkeys; i++)
	{
		Node *key = strip_implicit_coercions(
			(Node *) expression_planner((Expr *) indexable_part(&definition->keys[i])));

		if (column != 0 ? IsA(key, Var) && ((Var *) key)->varattno == column
						: equal(key, linitial(RelationGetIndexExpressions(index))))
			return true;
	}
	return false;
}

static bool
has_fitting_index(Oid relid, const Definition *definition)
{
	Relation table = table_open(relid, NoLock);
	bool found = false;
	ListCell *cell;

	foreach(cell, RelationGetIndexList(table))
	{
		Relation index = index_open(lfirst_oid(cell), AccessShareLock);

		found |= index->rd_index->indisvalid && index_leads_with_key(index, definition);
		index_close(index, AccessShareLock);
	}
	table_close(table, NoLock);
	return found;
}

static void
advise_index(const Definition *definition)
{
	StringInfoData columns;
	ListCell *cell;

	if (definition->nkeys == 0 || has_fitting_index(definition->source, definition))
		return;

	initStringInfo(&columns);
	foreach(cell, keys_in_index_order(definition))
	{
		const Expr *expr = indexable_part(lfirst(cell));

		appendStringInfo(&columns, IsA(expr, Var) ? ", %s" : ", (%s)",
						 source_expression(definition, expr));
	}
	ereport(
		NOTICE,
		errmsg("no index on \"%s\" finds the rows of one group", get_rel_name(definition->source)),
		errdetail("After an UPDATE or DELETE, reads scan the table until the next refresh."),
		errhint("CREATE INDEX ON %s (%s);", relation_name(definition->source),
				list_alone(columns.data)));
}

Datum
calc_totals_create(PG_FUNCTION_ARGS)
{
	const Definition *definition;
	StoreScope scope;
	Store *draft;
	Query *query;
	Oid view;

	check_not_null(PG_ARGISNULL(0), "name");
	check_not_null(PG_ARGISNULL(1), "query");
	PreventCommandIfReadOnly("calc_totals_create()");
	totals_require_read_committed("calc_totals_create()");

	/* Names are read with the caller's search_path, and written back in full. */
	draft = store_draft(PG_GETARG_TEXT_PP(0));
	query = parse_query(text_to_cstring(PG_GETARG_TEXT_PP(1)));
	scope = totals_enter(draft);
	definition = definition_read(copyObject(query));
	check_immutable(definition);
	check_and_lock_source(definition->source);

	layout_create(draft, definition, pg_get_querydef(query, false));
	view = store_finish(draft, TOTALS_KIND);
	totals_refresh(totals_of(store_open(view, TOTALS_KIND, STORE_OWNERSHIP)), true);
	advise_index(definition);
	store_leave(scope);
	PG_RETURN_OID(view);
}
