/*
 * import.c
 *	  calc_totals_import.
 *
 * The query runs as the caller.  Its columns are cast as an INSERT's would be.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "optimizer/tlist.h"
#include "parser/parse_coerce.h"
#include "parser/parse_collate.h"
#include "tcop/utility.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"

#include "argument.h"
#include "expr/expression.h"
#include "store/run.h"
#include "totals/core/find.h"
#include "totals/define/parse.h"
#include "totals/history/conform.h"
#include "totals/history/merge_import.h"
#include "totals/history/overlap.h"
#include "totals/history/show.h"
#include "totals/read/reader.h"
#include "totals/storage/history.h"
#include "totals/storage/locks.h"
#include "totals/storage/part.h"

PG_FUNCTION_INFO_V1(calc_totals_import);

/* The casts give the columns of history, or else the keys and then each state's result. */
typedef struct Import
{
	Totals *totals;
	const Rollup *rollup;
	bool has_results;
	List *given; /* the query's columns */
	int count;
	Expr **casts;
	const char **names;
	Evaluator *evaluator;
	PartialSort *groups;
	Span buckets; /* from the first to the last of those that have results */
	Progress *progress;
} Import;

static void
cast_column(Import *import, int number, int given_number, const char *name, ColumnType type)
{
	Expr *given = list_nth(import->given, given_number);
	Oid given_type = exprType((Node *) given);
	Node *cast = coerce_to_target_type(
		NULL,
		given_type == UNKNOWNOID ? (Node *) given
								 : (Node *) make_column(1, given_number, declared_type(given)),
		given_type, type.oid, type.typmod, COERCION_ASSIGNMENT, COERCE_IMPLICIT_CAST, -1);

	if (cast == NULL)
		ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
				errmsg("column \"%s\" of \"%s\" is of type %s, but the query gives %s", name,
					   totals_name(import->totals), format_type_be(type.oid),
					   format_type_be(given_type)),
				errhint("Cast column %d of the query.", given_number + 1));
	assign_expr_collations(make_parsestate(NULL), cast);
	import->casts[number] = (Expr *) cast;
	import->names[number] = name;
}

static void
match_history_columns(Import *import)
{
	const Rollup *rollup = import->rollup;

	for (int i = 0; i < rollup->ncolumns; i++)
	{
		ColumnType type = rollup->types[i];
		Oid given = getBaseType(exprType(list_nth(import->given, i)));

		for (int n = 0; n < rollup->nstates; n++)
			if (rollup->states[n].first_column == i &&
				is_other_kind_of_sum(&rollup->states[n], given))
				type.oid = given;
		cast_column(import, i, i, history_column_name(rollup, i), type);
	}
	cast_column(import, rollup->ncolumns, rollup->ncolumns, "unknown", (ColumnType){VARBITOID, -1});
}

/* A column that is worked out from keys alone tells nothing more. */
static void
match_view_column(Import *import, int given_number, Node *column)
{
	const Rollup *rollup = import->rollup;
	const char *name =
		list_nth_node(TargetEntry, import->totals->grouping->query->targetList, given_number)
			->resname;
	int stands_for = IsA(column, Var) ? ((Var *) column)->varattno - 1 : -1;
	const State *state =
		stands_for >= rollup->nkeys ? &rollup->states[stands_for - rollup->nkeys] : NULL;
	bool reads_results = false;
	ListCell *cell;

	foreach(cell, pull_var_clause(column, 0))
		reads_results |= lfirst_node(Var, cell)->varattno > rollup->nkeys;
	if (reads_results && (state == NULL || !result_tells_state(state)))
		ereport(
			ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			errmsg("cannot import column \"%s\" of \"%s\" from its result", name,
				   totals_name(import->totals)),
			state != NULL ? errdetail("A result of %s does not combine with another.",
									  get_func_name(state->call->aggfnoid))
						  : errdetail("It is worked out from aggregates."),
			errhint("Keep what does: a sum and a count, or a calc_agg, for which the query gives "
					"JSON with count, sum, min and max. Or give the columns of %s.",
					import->totals->store->names[PART_HISTORY]));
	if (stands_for >= 0)
		cast_column(import, stands_for, given_number, name,
					state != NULL ? column_type(state->call->aggtype, -1, InvalidOid)
								  : rollup->types[stands_for]);
}

static void
match_view_columns(Import *import, const List *columns)
{
	ListCell *cell;

	foreach(cell, import->totals->grouping->has_join ? NIL : columns)
		match_view_column(import, foreach_current_index(cell), lfirst(cell));
	for (int i = 0; i < import->count; i++)
		if (import->casts[i] == NULL)
			ereport(
				ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("cannot import into \"%s\" by its own columns", totals_name(import->totals)),
				errdetail("They do not show all the keys and aggregates that it stores."),
				errhint("Give the columns of %s instead.",
						import->totals->store->names[PART_HISTORY]));
}

static void
match_columns(Import *import)
{
	const Rollup *rollup = import->rollup;
	List *columns = totals_view_columns(import->totals);
	int count = list_length(import->given);
	List *casts = NIL;

	import->has_results =
		count != rollup->ncolumns + 1 ||
		(count == list_length(columns) && exprType(llast(import->given)) != VARBITOID);
	if (import->has_results && count != list_length(columns))
		ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
				errmsg("the query has %d columns, which fits neither \"%s\" nor its history", count,
					   totals_name(import->totals)),
				errdetail("The view has %d, and %s has %d.", list_length(columns),
						  import->totals->store->names[PART_HISTORY], rollup->ncolumns + 1));
	import->count = import->has_results ? rollup->nkeys + rollup->nstates : count;
	import->casts = palloc0(sizeof(Expr *) * import->count);
	import->names = palloc0(sizeof(char *) * import->count);
	if (import->has_results)
		match_view_columns(import, columns);
	else
		match_history_columns(import);

	for (int i = 0; i < import->count; i++)
		casts = lappend(casts, import->casts[i]);
	import->evaluator = evaluator_create(NIL, casts, GetUserId());
}

pg_noreturn static void
reject_value(const Import *import, int column, const char *fault)
{
	ereport(ERROR, errcode(ERRCODE_DATA_EXCEPTION),
			errmsg("cannot import column \"%s\" of \"%s\": %s", import->names[column],
				   totals_name(import->totals), fault),
			errdetail("It is in row %lld of the query.", (long long) import->progress->rows_read));
}

/* False for the row that a view with no keys has when it is empty. */
static bool
read_results(const Import *import, Columns given, Partial *partial, VarBit *unknown)
{
	const Rollup *rollup = import->rollup;

	set_count(partial->row, rows_column(rollup), 1);
	for (int i = 0; i < rollup->nstates; i++)
	{
		const State *state = &rollup->states[i];
		int column = rollup->nkeys + i;

		/* Such a NULL means that it was not kept. */
		if (given.nulls[column] && result_is_never_null(state))
			set_state_bit(unknown, i);
		if (given.nulls[column])
			continue;
		state->ops->from_result(state, given.values[column],
								columns_from(partial->row, state->first_column));
		if (state_is_row_count(state) && partial_rows(rollup, partial) == 0 && rollup->nkeys == 0)
			return false;
		if (state_is_row_count(state) && partial_rows(rollup, partial) <= 0)
			reject_value(import, column, "a group has at least one row");
	}
	return true;
}

static void
read_states(const Import *import, Columns given, Partial *partial, VarBit *unknown)
{
	const Rollup *rollup = import->rollup;
	const VarBit *bits =
		given.nulls[rollup->ncolumns] ? NULL : DatumGetVarBitP(given.values[rollup->ncolumns]);

	copy_columns(partial->row, given, rollup->ncolumns);
	if (partial_rows(rollup, partial) <= 0)
		reject_value(import, rows_column(rollup), "a group has at least one row");
	for (int i = 0; i < rollup->nstates; i++)
		if (state_bit(bits, i))
			set_state_bit(unknown, i);
}

static void
check_buckets(const Import *import, Columns keys)
{
	for (int i = 0; i < import->rollup->nkeys; i++)
	{
		GroupKey *key = &import->rollup->keys[i];
		int128 time = key->time != NULL && !keys.nulls[i]
						  ? time_from_datum(key->type.oid, keys.values[i])
						  : TIME_INFINITY;

		if (time_is_finite(time) && grid_floor(&key->grid, time) != time)
			reject_value(import, i, "the time is not the start of one of its buckets");
	}
}

static void
import_row(const Datum *values, const bool *nulls, void *argument)
{
	Import *import = argument;
	const Rollup *rollup = import->rollup;
	Columns given = import->evaluator->outputs;
	Partial partial = {NO_LEAF, make_row(rollup->ncolumns)};
	VarBit *unknown = make_state_bits(rollup, CurrentMemoryContext);
	int bucket = rollup->bucket != NULL ? key_number(rollup, rollup->bucket) : -1;

	import->progress->rows_read++;
	progress_tick(import->progress);
	evaluate(import->evaluator, (Columns){unconstify(Datum *, values), unconstify(bool *, nulls)},
			 import->evaluator->inputs);
	check_buckets(import, given);
	set_keys(rollup, partial.row, given);
	if (!import->has_results)
		read_states(import, given, &partial, unknown);
	else if (!read_results(import, given, &partial, unknown))
		return;

	for (int i = 0; i < rollup->nstates; i++)
	{
		const State *state = &rollup->states[i];
		int column = import->has_results ? rollup->nkeys + i : state->first_column;
		const char *fault = conform_state(
			state, columns_from(partial.row, state->first_column),
			import->has_results ? state->columns[0].oid : exprType((Node *) import->casts[column]),
			import->has_results && (bucket < 0 || !given.nulls[bucket]));

		if (fault != NULL)
			reject_value(import, column, fault);
		if (state_bit(unknown, i))
			partial.unknown = unknown;
	}
	partial_sort_add(&partial, import->groups);
	if (import->has_results && bucket >= 0 && !given.nulls[bucket])
	{
		int128 time = time_from_datum(rollup->bucket->type.oid, given.values[bucket]);

		import->buckets = (Span){Min(import->buckets.first, time), Max(import->buckets.last, time)};
	}
}

static void
ignore_group(const Partial *group, void *unused)
{
}

/* A read raises an error if the new history does not combine with the source's calcs. */
static void
check_still_readable(Totals *totals)
{
	Reading *reading = reading_begin(totals, GetActiveSnapshot(), NULL);
	Reader *reader = reader_open(reading, totals, NULL, READ_ALL);

	reader_read_groups(reader, NIL, (Sink){ignore_group});
	reader_close(reader);
	reading_end(reading);
}

static ImportConflict
read_on_conflict(FunctionCallInfo fcinfo)
{
	static const char *const names[] = {[CONFLICT_ERROR] = "error",
										[CONFLICT_ADD] = "add",
										[CONFLICT_SKIP] = "skip",
										[CONFLICT_REPLACE] = "replace"};
	const char *name;

	if (PG_NARGS() <= 2)
		return CONFLICT_ERROR;
	check_not_null(PG_ARGISNULL(2), "on_conflict");
	name = text_to_cstring(PG_GETARG_TEXT_PP(2));
	for (ImportConflict choice = 0; choice < lengthof(names); choice++)
		if (pg_strcasecmp(name, names[choice]) == 0)
			return choice;
	ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("on_conflict cannot be \"%s\"", name),
			errhint("It is 'error', 'add', 'skip' or 'replace'."));
}

Datum
calc_totals_import(PG_FUNCTION_ARGS)
{
	ImportConflict on_conflict = read_on_conflict(fcinfo);
	Import import;
	Overlap *overlap;
	int64 count;
	Totals *totals;
	Query *query;
	StoreScope scope;
	ListCell *cell;

	check_not_null(PG_ARGISNULL(0), "name");
	check_not_null(PG_ARGISNULL(1), "query");
	PreventCommandIfReadOnly("calc_totals_import()");
	require_read_committed("calc_totals_import()");
	query = parse_select(text_to_cstring(PG_GETARG_TEXT_PP(1)), false);
	totals = totals_lock(PG_GETARG_OID(0), LOCK_FOR_MAINTENANCE);
	check_may_have_history(totals);

	import =
		(Import){totals,
				 totals->rollup,
				 .given = get_tlist_exprs(query->targetList, false),
				 .groups = partial_sort_create(totals->rollup, key_order(totals->rollup, true)),
				 .buckets = {ALL_TIME.last, ALL_TIME.first},
				 .progress = progress_begin(totals_name(totals))};
	match_columns(&import);
	push_new_snapshot();
	store_execute_plan(store_plan_query(store_rewrite_query(copyObject(query)), NULL), NULL,
					   GetActiveSnapshot(), import_row, &import);

	/* Only the query was the caller's. */
	scope = store_become(totals->owner);
	overlap = overlap_begin(totals, import.buckets, on_conflict == CONFLICT_ERROR);
	count = merge_import(totals, import.groups, on_conflict, (Sink){overlap_note, overlap},
						 import.has_results ? CAVEAT_LACKS_COUNTS : 0, import.progress);
	overlap_end(overlap);
	PopActiveSnapshot();

	push_new_snapshot();
	foreach(cell, may_not_combine(totals->rollup) ? view_and_tiers(totals->view) : NIL)
		check_still_readable(totals_find(lfirst_oid(cell)));
	PopActiveSnapshot();
	store_become_caller(scope);
	PG_RETURN_INT64(count);
}
