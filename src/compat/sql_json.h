/*
 * sql_json.h
 *	  The SQL/JSON expressions of newer servers: constructors from 16 on, and queries from 17 on.
 *
 * They convert values by their types' own functions, casts and domain checks, and none of those
 * shows in the tree.  The server takes a query to be immutable, whatever type it returns.
 */
#ifndef COMBINE_CALC_COMPAT_SQL_JSON_H
#define COMBINE_CALC_COMPAT_SQL_JSON_H

#include "nodes/primnodes.h"

typedef struct JsonConversions
{
	List *written; /* the expressions that a constructor turns into JSON */
	List *passed;  /* those that a query gives to its path */
	Node *path;
	Oid returned; /* the type that a query reads its result as */
} JsonConversions;

/* False for any other node. */
static inline bool
read_json_conversions(const Node *node, JsonConversions *found)
{
#if PG_VERSION_NUM >= 160000
	if (IsA(node, JsonConstructorExpr))
	{
		*found = (JsonConversions){((const JsonConstructorExpr *) node)->args};
		return true;
	}
#endif
#if PG_VERSION_NUM >= 170000
	if (IsA(node, JsonExpr) && ((const JsonExpr *) node)->op != JSON_EXISTS_OP)
	{
		const JsonExpr *query = (const JsonExpr *) node;

		*found = (JsonConversions){NIL, query->passing_values, query->path_spec,
								   query->returning->typid};
		return true;
	}
#endif
	return false;
}

#endif /* COMBINE_CALC_COMPAT_SQL_JSON_H */
