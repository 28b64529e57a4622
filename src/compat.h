/*
 * compat.h
 *	  Every difference between PostgreSQL 15 and 18 that we meet.
 *
 * Older servers are given the newest one's spelling where that is possible.
 *
 * What leans on the server's private layout is in compat/, a header for each subject.  Each has
 * a KNOWS_ guard, which names the server's functions to check.  On a newer server we take a slower
 * way.  sql/server_layout.sql tests them all.
 */
#ifndef COMBINE_CALC_COMPAT_H
#define COMBINE_CALC_COMPAT_H

#include "catalog/pg_proc.h"
#include "miscadmin.h"
#include "optimizer/optimizer.h"
#include "parser/parse_relation.h"

#if PG_VERSION_NUM < 150000
#error "combine_calc needs PostgreSQL 15 or later"
#endif

#ifndef HAVE_INT128
#error "combine_calc needs a compiler with 128-bit integers"
#endif

#if PG_VERSION_NUM >= 160000
#include "varatt.h"
#endif

#if PG_VERSION_NUM >= 180000
#include "commands/explain_format.h"
#include "commands/explain_state.h"
#endif

#if PG_VERSION_NUM < 180000
#define pg_noreturn pg_attribute_noreturn()
#define ATTRIBUTE_GENERATED_VIRTUAL 'v'
#define ExecEvalExprNoReturn(state, context) ExecEvalExpr(state, context, &(bool){false})
#endif

/* Intervals can be infinite from 17 on. */
#if PG_VERSION_NUM < 170000
#define INTERVAL_NOT_FINITE(interval) false
#endif

#define HAS_TRANSACTION_TIMEOUT (PG_VERSION_NUM >= 170000)

/* 17 removed old_snapshot_threshold. */
#if PG_VERSION_NUM >= 170000
#define TestForOldSnapshot(snapshot, table, page) ((void) 0)
#endif

#if PG_VERSION_NUM >= 170000
#define sets_generated_expression(command) ((command)->subtype == AT_SetExpression)
#else
#define sets_generated_expression(command) false
#endif

#if PG_VERSION_NUM >= 160000
#define may_execute_function(function)                                                             \
	(object_aclcheck(ProcedureRelationId, function, GetUserId(), ACL_EXECUTE) == ACLCHECK_OK)
#define may_create_in_schema(schema)                                                               \
	(object_aclcheck(NamespaceRelationId, schema, GetUserId(), ACL_CREATE) == ACLCHECK_OK)
#else
#define may_create_in_schema(schema)                                                               \
	(pg_namespace_aclcheck(schema, GetUserId(), ACL_CREATE) == ACLCHECK_OK)
#define may_execute_function(function)                                                             \
	(pg_proc_aclcheck(function, GetUserId(), ACL_EXECUTE) == ACLCHECK_OK)
#endif

/* The last argument of parseTypeString(), which became an error context in 16. */
#if PG_VERSION_NUM >= 160000
#define RAISE_ERRORS NULL
#else
#define RAISE_ERRORS false
#endif

/* Callbacks of the JSON parser return a status from 16 on. */
#if PG_VERSION_NUM >= 160000
#define JSON_ACTION_RESULT JsonParseErrorType
#define JSON_ACTION_DONE JSON_SUCCESS
#else
#define JSON_ACTION_RESULT void
#define JSON_ACTION_DONE
#endif

#if PG_VERSION_NUM >= 170000
#define make_json_lexer(json, length)                                                              \
	makeJsonLexContextCstringLen(NULL, json, length, GetDatabaseEncoding(), true)
#else
#define make_json_lexer(json, length)                                                              \
	makeJsonLexContextCstringLen(json, length, GetDatabaseEncoding(), true)
#endif

/* From 16 on, a column names the outer joins that can make it NULL. */
#define HAS_NULLING_MARKS (PG_VERSION_NUM >= 160000)
#if HAS_NULLING_MARKS
#define set_nulling_joins(column, joins) ((column)->varnullingrels = (joins))
#else
#define set_nulling_joins(column, joins) ((void) (joins))
#endif

/* From 16 on, privileges are apart from the range table, and a view's has no OLD and NEW. */
#if PG_VERSION_NUM >= 160000
#define VIEW_RULE_ENTRIES 0
#define is_expanded_view(entry) OidIsValid((entry)->relid)
#define RelationPrivileges RTEPermissionInfo
#define privileges_of(query, entry) getRTEPermissionInfo((query)->rteperminfos, entry)
#define adopt_range_table(query, state)                                                            \
	((query)->rtable = (state)->p_rtable, (query)->rteperminfos = (state)->p_rteperminfos)
#define lend_range_table(query, state)                                                             \
	((state)->p_rtable = (query)->rtable, (state)->p_rteperminfos = (query)->rteperminfos)
#define share_privileges(query, other) ((query)->rteperminfos = (other)->rteperminfos)
#define append_range_table(query, other)                                                           \
	CombineRangeTables(&(query)->rtable, &(query)->rteperminfos, (other)->rtable,                  \
					   (other)->rteperminfos)
#define flatten_join_aliases(query, node) flatten_join_alias_vars(NULL, query, node)
#define IndexUpdates TU_UpdateIndexes
#define insert_index_tuples(target, slot, estate, updates)                                         \
	ExecInsertIndexTuples(target, slot, estate, false, false, NULL, NIL,                           \
						  (updates) == TU_Summarizing)
#define ALL_INDEXES TU_All
#define waive_privileges(plan, entry) ((plan)->permInfos = NIL, (entry)->perminfoindex = 0)
#else
#define VIEW_RULE_ENTRIES 2
#define is_expanded_view(entry)                                                                    \
	((entry)->subquery->rtable != NIL &&                                                           \
	 linitial_node(RangeTblEntry, (entry)->subquery->rtable)->relkind == RELKIND_VIEW)
#define RelationPrivileges RangeTblEntry
#define privileges_of(query, entry) (entry)
#define adopt_range_table(query, state) ((query)->rtable = (state)->p_rtable)
#define lend_range_table(query, state) ((state)->p_rtable = (query)->rtable)
#define share_privileges(query, other) ((void) 0)
#define append_range_table(query, other)                                                           \
	((query)->rtable = list_concat((query)->rtable, (other)->rtable))
#define flatten_join_aliases(query, node) flatten_join_alias_vars(query, node)
#define IndexUpdates bool
#define insert_index_tuples(target, slot, estate, updates)                                         \
	ExecInsertIndexTuples(target, slot, estate, false, false, NULL, NIL)
#define ALL_INDEXES true
#define waive_privileges(plan, entry) ((entry)->requiredPerms = 0)
#endif

#if PG_VERSION_NUM >= 180000
#define begin_index_scan(table, index, snapshot, nkeys)                                            \
	index_beginscan(table, index, snapshot, NULL, nkeys, 0)
#define make_foreign_path(root, rel, rows, startup, total, order, outer, private)                  \
	create_foreignscan_path(root, rel, NULL, rows, 0, startup, total, order, outer, NULL, NIL,     \
							private)
#elif PG_VERSION_NUM >= 170000
#define begin_index_scan(table, index, snapshot, nkeys)                                            \
	index_beginscan(table, index, snapshot, nkeys, 0)
#define make_foreign_path(root, rel, rows, startup, total, order, outer, private)                  \
	create_foreignscan_path(root, rel, NULL, rows, startup, total, order, outer, NULL, NIL, private)
#else
#define begin_index_scan(table, index, snapshot, nkeys)                                            \
	index_beginscan(table, index, snapshot, nkeys, 0)
#define make_foreign_path(root, rel, rows, startup, total, order, outer, private)                  \
	create_foreignscan_path(root, rel, NULL, rows, startup, total, order, outer, NULL, private)
#endif

#if PG_VERSION_NUM >= 180000
#define run_executor_to_end(query) ExecutorRun(query, ForwardScanDirection, 0)
#else
#define run_executor_to_end(query) ExecutorRun(query, ForwardScanDirection, 0, true)
#endif

#if PG_VERSION_NUM >= 160000
#define take_sorted_datum(sort, value, isnull)                                                     \
	tuplesort_getdatum(sort, true, false, value, isnull, NULL)
#else
#define take_sorted_datum(sort, value, isnull) tuplesort_getdatum(sort, true, value, isnull, NULL)
#endif

/* From 16 on, it has more to say about an error. */
#if PG_VERSION_NUM >= 160000
#define decode_date_time(...) DecodeDateTime(__VA_ARGS__, &(DateTimeErrorExtra){0})
#else
#define decode_date_time(...) DecodeDateTime(__VA_ARGS__)
#endif

#if PG_VERSION_NUM >= 180000
#define set_constraint_enforced(constraint) ((constraint)->is_enforced = true)
#else
#define set_constraint_enforced(constraint) ((void) 0)
#endif

#if PG_VERSION_NUM >= 180000
#define expand_range_entry(entry, index, names, vars)                                              \
	expandRTE(entry, index, 0, VAR_RETURNING_DEFAULT, -1, false, names, vars)
#else
#define expand_range_entry(entry, index, names, vars)                                              \
	expandRTE(entry, index, 0, -1, false, names, vars)
#endif

/* From 18 on, a column can be NOT NULL for new rows only. */
#if PG_VERSION_NUM >= 180000
#define column_is_not_null(columns, number)                                                        \
	(TupleDescCompactAttr(columns, number)->attnullability == ATTNULLABLE_VALID)
#else
#define column_is_not_null(columns, number) (TupleDescAttr(columns, number)->attnotnull)
#endif

#if PG_VERSION_NUM >= 160000
#define grouping_clauses(root) ((root)->processed_groupClause)
#define aggregate_of_info(info) linitial_node(Aggref, (info)->aggrefs)
#else
#define grouping_clauses(root) ((root)->parse->groupClause)
#define aggregate_of_info(info) ((info)->representative_aggref)
#endif

/* From 18 on, a path counts the disabled nodes in it, apart from its cost. */
#if PG_VERSION_NUM >= 180000
#define inherit_disabled_nodes(path, child) ((path)->disabled_nodes = (child)->disabled_nodes)
#else
#define inherit_disabled_nodes(path, child) ((void) 0)
#endif

#if PG_VERSION_NUM >= 160000
#define serialize_range(type, lower, upper) range_serialize(type, lower, upper, false, NULL)
#else
#define serialize_range(type, lower, upper) range_serialize(type, lower, upper, false)
#endif

#endif /* COMBINE_CALC_COMPAT_H */
