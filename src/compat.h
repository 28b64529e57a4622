/*
 * compat.h
 *	  Every difference between PostgreSQL 15 and 18 that we meet.
 *
 * Older servers are given the newest one's spelling where that is possible.
 */
#ifndef COMBINE_CALC_COMPAT_H
#define COMBINE_CALC_COMPAT_H

#if PG_VERSION_NUM < 150000
#error "combine_calc needs PostgreSQL 15 or later"
#endif

#ifndef HAVE_INT128
#error "combine_calc needs a compiler with 128-bit integers"
#endif

#if PG_VERSION_NUM >= 160000
#include "varatt.h"
#endif

#if PG_VERSION_NUM < 180000
#define pg_noreturn pg_attribute_noreturn()
#define ATTRIBUTE_GENERATED_VIRTUAL 'v'
#endif

/* Intervals can be infinite from 17 on. */
#if PG_VERSION_NUM < 170000
#define INTERVAL_NOT_FINITE(interval) false
#endif

#if PG_VERSION_NUM >= 160000
#define may_execute_function(function)                                                             \
	(object_aclcheck(ProcedureRelationId, function, GetUserId(), ACL_EXECUTE) == ACLCHECK_OK)
#else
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

/* From 18 on, a grouped query's columns refer to its keys through a range table entry. */
#if PG_VERSION_NUM >= 180000
#define ungrouped_target_list(query)                                                               \
	((List *) flatten_group_exprs(NULL, query, (Node *) (query)->targetList))
#else
#define ungrouped_target_list(query) ((query)->targetList)
#endif

#endif /* COMBINE_CALC_COMPAT_H */
