/*
 * run.h
 *	  The one way to run SQL on a stored object, as its owner.
 *
 * Nothing that the caller controls may decide what that SQL means.  Our own
 * statements are templates, read under a pinned search_path.  A user's
 * expressions are never printed and parsed again: they stay trees, and go
 * straight to the planner.  Rows come back one at a time, so no statement needs
 * them all in memory.
 *
 *		Store *store = store_open(relid, STORE_CACHE, ACL_SELECT);
 *		StoreScope scope = store_enter(store);
 *
 *		store_execute(store, &statement, ROW({key}), read_row, &result);
 *		store_leave(scope);
 */
#ifndef COMBINE_CALC_RUN_H
#define COMBINE_CALC_RUN_H

#include "fmgr.h"
#include "nodes/params.h"
#include "nodes/plannodes.h"
#include "utils/snapshot.h"
#include "utils/tuplestore.h"

#include "store/scope.h"

/* Runs DDL.  Names must be quoted by the caller. */
extern void store_run(const char *format, ...) pg_attribute_printf(1, 2);

/* As commands begin and end, but for those that are a part of another. */
extern void store_count_commands(int change);

/* Is the present command one of ours? */
extern bool store_is_running_ddl(void);

/* Is this the text of a query that store_execute_plan() runs? */
extern bool store_is_own_query(const char *text);

/*
 * Replaces {0} with the main relation's name, {1} and up with the parts', and
 * {ext} with the extension's schema.  A template never holds a user's text.
 */
extern char *store_expand(const Store *store, const char *template);

#define MAX_COLUMNS 12

/* Lists of types end at the first InvalidOid. */
typedef struct Statement
{
	const char *template; /* prepared once for each Store, and known by its address */
	Oid parameters[MAX_COLUMNS];
	Oid columns[MAX_COLUMNS];
	bool reads_all;		 /* otherwise it is planned on its indexes, whatever the statistics say */
	bool keeps_snapshot; /* it only reads, and under the active snapshot */
} Statement;

/* Runs in a memory context that is reset after each row.  It must not run statements. */
typedef void (*RowReader)(const Datum *values, const bool *nulls, void *argument);

/* Checks the columns, passes each row to the reader if there is one, and counts them. */
extern uint64 store_execute(Store *store, const Statement *statement,
							const NullableDatum *parameters, RowReader reader, void *argument);

#define ROW(...) ((NullableDatum[]){__VA_ARGS__})

/* For the planner hook: the cursor option that marks a statement of ours, to be planned by index.
 */
#define CURSOR_OPT_BY_INDEX 0x40000000

/* And the one that keeps a query from being answered from totals. */
#define CURSOR_OPT_AS_WRITTEN 0x20000000

/* For a query tree, which they may change.  Rewriting applies views and row security. */
extern Query *store_rewrite_query(Query *query);
extern Query *store_rewrite_unforced(Query *query); /* no policy holds for a table's owner */
extern PlannedStmt *store_plan_query(Query *query, ParamListInfo parameters);
extern uint64 store_execute_plan(PlannedStmt *plan, ParamListInfo parameters, Snapshot snapshot,
								 RowReader reader, void *argument);

static inline NullableDatum
pointer_or_null(const void *pointer)
{
	return (NullableDatum){PointerGetDatum(pointer), pointer == NULL};
}

/* For a row that will outlast the transaction, and so must not point to deleted TOAST rows. */
extern void detoast_row(TupleDesc columns, const Datum *values, const bool *nulls, Datum *copy);

/* A detoasted varlena from a row, or NULL. */
static inline text *
varlena_or_null(const Datum *values, const bool *nulls, int column)
{
	return nulls[column] ? NULL : PG_DETOAST_DATUM_PACKED(values[column]);
}

#endif /* COMBINE_CALC_RUN_H */
