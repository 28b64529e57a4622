/*
 * definition.c
 *	  Reads a totals query into a Definition, or says why it cannot be kept.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/sysattr.h"
#include "access/transam.h"
#include "catalog/pg_aggregate.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "optimizer/tlist.h"
#include "parser/parsetree.h"
#include "rewrite/rewriteManip.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"
#include "utils/timestamp.h"

#include "store/store.h"
#include "totals/definition.h"
#include "window/bucket.h"

/* The index on stored totals has the leaf too. */
#define MAX_KEYS (INDEX_MAX_KEYS - 1)

#define READ_IT_SO "Leave it out here, and use it in a query or a view that reads the totals."

void
definition_refuse(const char *what, const char *why, const char *instead)
{
	ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			errmsg("a totals query cannot have %s", what), why ? errdetail("%s", why) : 0,
			errhint("%s", instead));
}

static void
check_clauses(const Query *query)
{
	if (query->setOperations != NULL)
		definition_refuse("UNION, INTERSECT or EXCEPT", NULL,
						  "Keep totals for each table, and combine them in a view.");
	if (query->cteList != NIL)
		definition_refuse("WITH", NULL, "Name the table itself in FROM.");
	if (query->hasSubLinks)
		definition_refuse("a subquery", "Changes to what it reads would go unseen.",
						  "Group by the column that it uses, and join when you read the totals.");
	if (query->groupingSets != NIL)
		definition_refuse("GROUPING SETS, ROLLUP, CUBE or an empty grouping", NULL,
						  "Group by the finest keys, and roll up when you read the totals.");
	if (query->hasTargetSRFs)
		definition_refuse("a set-returning function", "Each row must fall in one group.",
						  "Keep one row for each element in the source.");
	if (query->hasWindowFuncs)
		definition_refuse("a window function", NULL, READ_IT_SO);
	if (query->havingQual != NULL)
		definition_refuse("HAVING", NULL, "Filter with WHERE when you read the totals.");
	if (query->distinctClause != NIL)
		definition_refuse("DISTINCT", NULL, "Use GROUP BY.");
	if (query->sortClause != NIL)
		definition_refuse("ORDER BY", NULL, READ_IT_SO);
	if (query->limitCount != NULL || query->limitOffset != NULL)
		definition_refuse("LIMIT or OFFSET", NULL, READ_IT_SO);
	if (query->rowMarks != NIL)
		definition_refuse("FOR UPDATE or FOR SHARE", NULL, "Leave it out.");
	if (!query->hasAggs && query->groupClause == NIL)
		definition_refuse("ungrouped rows", NULL,
						  "Add GROUP BY or an aggregate, or use an ordinary view.");
	if (list_length(query->groupClause) > MAX_KEYS)
		definition_refuse(psprintf("more than %d keys", MAX_KEYS), NULL, "Group by fewer.");
}

static int
find_source(const Query *query)
{
	const List *from = query->jointree->fromlist;
	const RangeTblEntry *entry;
	int index;

	if (from == NIL)
		definition_refuse("an empty FROM clause", NULL, "Name one table in FROM.");
	if (list_length(from) > 1 || !IsA(linitial(from), RangeTblRef))
		definition_refuse("a join", "It reads one table.",
						  "Group by the join's columns, and join when you read the totals.");

	index = linitial_node(RangeTblRef, from)->rtindex;
	entry = rt_fetch(index, query->rtable);
	if (entry->rtekind != RTE_RELATION)
		definition_refuse("a subquery or function in FROM", NULL, "Name the table itself.");
	if (entry->tablesample != NULL)
		definition_refuse("TABLESAMPLE", NULL, "Leave it out.");
	if (!entry->inh)
		definition_refuse("ONLY", NULL, "Leave it out, or name one partition.");
	return index;
}

static ColumnType
column_type(Oid oid, int32 typmod, Oid collation)
{
	ColumnType type = {.oid = oid, .typmod = typmod, .collation = collation};

	get_typlenbyval(oid, &type.length, &type.by_value);
	return type;
}

static bool
is_our_function(Oid function, const char *name)
{
	return strcmp(get_func_name(function), name) == 0 && extension_has_function(function);
}

static void
read_bucket(GroupKey *key)
{
	FuncExpr *call = (FuncExpr *) key->expr;
	HeapTuple function;
	List *args;
	ListCell *cell;
	Expr *time;

	if (!IsA(call, FuncExpr) || !is_our_function(call->funcid, "calc_bucket"))
		return;
	function = SearchSysCache1(PROCOID, ObjectIdGetDatum(call->funcid));
	args = list_copy(expand_function_arguments(call->args, false, call->funcresulttype, function));
	ReleaseSysCache(function);

	time = list_nth(args, BUCKET_ARG_AT);
	foreach(cell, args)
	{
		if (foreach_current_index(cell) != BUCKET_ARG_AT)
			lfirst(cell) = eval_const_expressions(NULL, lfirst(cell));
	}
	if (bucket_grid_of_call(args, call->funcresulttype, &key->grid))
		key->time = time;
}

static void
read_keys(Definition *definition, const Query *query)
{
	int buckets = 0;
	ListCell *cell;

	definition->keys = palloc0(sizeof(GroupKey) * list_length(query->groupClause));
	foreach(cell, query->groupClause)
	{
		SortGroupClause *clause = lfirst(cell);
		const TargetEntry *entry = get_sortgroupclause_tle(clause, query->targetList);
		const Node *expr = (Node *) entry->expr;
		GroupKey *key = &definition->keys[definition->nkeys++];

		if (!OidIsValid(clause->sortop) || get_typtype(exprType(expr)) == TYPTYPE_PSEUDO)
			definition_refuse(psprintf("a key of type %s", format_type_be(exprType(expr))),
							  "Stored totals have a btree index on their keys.",
							  "Cast it to a type that can be stored and sorted, such as text.");
		key->expr = entry->expr;
		key->name = entry->resjunk ? psprintf("key_%d", definition->nkeys) : entry->resname;
		key->type = column_type(exprType(expr), exprTypmod(expr), exprCollation(expr));
		key->equality = clause->eqop;
		read_bucket(key);
		if (key->time != NULL)
			definition->bucket = buckets++ == 0 ? key : NULL;
	}
}

static Oid
step_function(const Aggref *call)
{
	HeapTuple aggregate = SearchSysCache1(AGGFNOID, ObjectIdGetDatum(call->aggfnoid));
	Oid step = ((Form_pg_aggregate) GETSTRUCT(aggregate))->aggtransfn;

	ReleaseSysCache(aggregate);
	return step;
}

static Oid
argument_type(List *args, int number)
{
	return number < list_length(args) ? exprType(list_nth(args, number)) : InvalidOid;
}

static Expr *
checked_for_keys(Expr *calc)
{
	Oid type = extension_type("calc");

	return (Expr *) makeFuncExpr(extension_function("calc_totals_keyed", 1, &type), type,
								 list_make1(calc), InvalidOid, InvalidOid, COERCE_EXPLICIT_CALL);
}

/* Returns the state's number.  Aggregates that need the same state share it. */
static int
add_state(Definition *definition, StateKind kind, const Aggref *call)
{
	KeptState state = {.kind = kind, .filter = call->aggfilter};

	state.args = get_tlist_exprs(call->args, false);
	if (kind == STATE_COUNT)
		state.type = column_type(INT8OID, -1, InvalidOid);
	else if (kind == STATE_ROWS || kind == STATE_CALCS)
		state.type = column_type(extension_type("calc"), -1, InvalidOid);
	else
		state.type = column_type(call->aggtype, -1, call->aggcollid);

	if (kind == STATE_ROWS)
		state.shape =
			row_shape_of_arguments(argument_type(state.args, 0), argument_type(state.args, 1),
								   argument_type(state.args, 2));
	else if (kind == STATE_CALCS)
		state.args = list_make1(checked_for_keys(linitial(state.args)));
	else if (kind == STATE_SUM)
		state.step = call->aggtype == MONEYOID ? F_CASH_PL : F_INTERVAL_PL;
	else if (kind != STATE_COUNT)
		state.step = step_function(call);

	for (int i = 0; i < definition->nstates; i++)
	{
		const KeptState *other = &definition->states[i];

		if (other->kind == kind && equal(other->args, state.args) &&
			equal(other->filter, state.filter))
			return i;
	}
	definition->states[definition->nstates] = state;
	return definition->nstates++;
}

static bool
is_built_in(const Aggref *call, const char *name)
{
	return call->aggfnoid < FirstGenbkiObjectId && strcmp(get_func_name(call->aggfnoid), name) == 0;
}

static void
read_aggregate(Definition *definition, const Aggref *call, Output *output)
{
	bool sums_to_calc = call->aggtype != MONEYOID && call->aggtype != INTERVALOID;
	StateKind kind;

	if (call->aggdistinct != NIL)
		definition_refuse("DISTINCT in an aggregate", "Distinct values do not add up.",
						  "Add the value to GROUP BY, and count the groups when you read them.");

	output->kind = OUTPUT_STATE;
	if (is_built_in(call, "count"))
		kind = STATE_COUNT;
	else if (is_built_in(call, "min"))
		kind = STATE_MIN;
	else if (is_built_in(call, "max"))
		kind = STATE_MAX;
	else if (is_built_in(call, "sum"))
	{
		kind = sums_to_calc ? STATE_ROWS : STATE_SUM;
		output->kind = sums_to_calc ? OUTPUT_SUM : OUTPUT_STATE;
	}
	else if (is_built_in(call, "avg"))
	{
		kind = sums_to_calc ? STATE_ROWS : STATE_SUM;
		output->kind = sums_to_calc ? OUTPUT_AVG : OUTPUT_QUOTIENT;
	}
	else if (is_our_function(call->aggfnoid, "calc_combine_agg"))
		kind = STATE_CALCS;
	else if (!is_our_function(call->aggfnoid, "calc_agg"))
		definition_refuse(
			psprintf("the aggregate %s", get_func_name(call->aggfnoid)),
			"Totals keep only results that combine exactly.",
			"Use calc_agg with a key, calc_combine_agg, count, sum, avg, min or max.");
	else if (list_length(call->aggargtypes) == 1)
		definition_refuse("calc_agg without a key",
						  "Its first and last would depend on the order of the rows.",
						  "Write calc_agg(value, at) or calc_agg(value, seq).");
	else
		kind = STATE_ROWS;

	if (call->aggorder != NIL)
		definition_refuse("ORDER BY in an aggregate", NULL,
						  "Leave it out. The key of calc_agg(value, at) orders first and last.");
	output->number = add_state(definition, kind, call);
	if (output->kind == OUTPUT_QUOTIENT)
		output->divisor = add_state(definition, STATE_COUNT, call);
}

static void
read_output(Definition *definition, const TargetEntry *entry)
{
	Output *output = &definition->outputs[definition->noutputs++];

	output->name = entry->resname;
	if (IsA(entry->expr, Aggref))
	{
		read_aggregate(definition, (Aggref *) entry->expr, output);
		return;
	}
	for (output->number = 0; output->number < definition->nkeys; output->number++)
	{
		if (equal(entry->expr, definition->keys[output->number].expr))
			return;
	}
	definition_refuse(psprintf("the column \"%s\"", entry->resname),
					  "Each column must be a key of GROUP BY or one aggregate, not an expression "
					  "of them.",
					  "Keep the keys and aggregates, and compute the rest when you read them.");
}

/* These have no value in a trigger's row, or one that changes while the row does not. */
static void
check_columns(const Definition *definition)
{
	Bitmapset *columns = NULL;

	pull_varattnos((Node *) definition_expressions(definition), 1, &columns);
	for (int bit = -1; (bit = bms_next_member(columns, bit)) >= 0;)
	{
		AttrNumber column = (AttrNumber) (bit + FirstLowInvalidHeapAttributeNumber);

		if (column <= 0)
			definition_refuse("a system column or a whole row", NULL, "Name ordinary columns.");
		if (get_attgenerated(definition->source, column) == ATTRIBUTE_GENERATED_VIRTUAL)
			definition_refuse("a virtual generated column", NULL, "Write out its expression.");
	}
}

Definition *
definition_read(Query *query)
{
	Definition *definition = palloc0(sizeof(Definition));
	int columns = list_length(query->targetList);
	int source;
	ListCell *cell;

	check_clauses(query);
	source = find_source(query);
	query->targetList = ungrouped_target_list(query);
	definition->source = rt_fetch(source, query->rtable)->relid;
	definition->where = (Expr *) query->jointree->quals;
	ChangeVarNodes((Node *) query->targetList, source, 1, 0);
	ChangeVarNodes((Node *) definition->where, source, 1, 0);

	read_keys(definition, query);
	definition->states = palloc0(sizeof(KeptState) * 2 * columns);
	definition->outputs = palloc0(sizeof(Output) * columns);
	foreach(cell, query->targetList)
	{
		if (!lfirst_node(TargetEntry, cell)->resjunk)
			read_output(definition, lfirst(cell));
	}
	check_columns(definition);
	return definition;
}

List *
definition_expressions(const Definition *definition)
{
	List *all = definition->where ? list_make1(definition->where) : NIL;

	for (int i = 0; i < definition->nkeys; i++)
		all = lappend(all, definition->keys[i].expr);
	for (int i = 0; i < definition->nstates; i++)
	{
		all = list_concat(all, definition->states[i].args);
		if (definition->states[i].filter != NULL)
			all = lappend(all, definition->states[i].filter);
	}
	return all;
}

List *
keys_in_index_order(const Definition *definition)
{
	List *keys = NIL;

	for (int i = 0; i < definition->nkeys; i++)
		if (&definition->keys[i] != definition->bucket)
			keys = lappend(keys, &definition->keys[i]);
	return definition->bucket != NULL ? lappend(keys, definition->bucket) : keys;
}

int128
bucket_time(const GroupKey *key, Datum time)
{
	if (key->type.oid == DATEOID)
		return (int128) DatumGetDateADT(time) * USECS_PER_DAY;
	return DatumGetTimestamp(time);
}

Datum
bucket_datum(const GroupKey *key, int128 time)
{
	int128 days = (time - (time < 0 ? USECS_PER_DAY - 1 : 0)) / USECS_PER_DAY;

	if (key->type.oid == DATEOID)
		return DateADTGetDatum(IS_VALID_DATE(days) ? (DateADT) days
							   : days < 0		   ? DATEVAL_NOBEGIN
												   : DATEVAL_NOEND);
	return TimestampGetDatum(IS_VALID_TIMESTAMP(time) ? (Timestamp) time
							 : time < 0				  ? DT_NOBEGIN
													  : DT_NOEND);
}
