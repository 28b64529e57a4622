/*
 * retype.h
 *	  Reading stored queries again, after a column that they read has changed its type.
 *
 * Call these under store_become(), with output styles pinned: what they print then names
 * everything in full, and means the same when it is parsed.  `old_type` is what the column had.
 */
#ifndef COMBINE_CALC_RETYPE_H
#define COMBINE_CALC_RETYPE_H

#include "expr/columns.h"
#include "nodes/parsenodes.h"

typedef struct TypeChange
{
	ColumnType from;
	ColumnType to;
} TypeChange;

/* As its author would get it, if the text were given now. */
extern Query *query_retyped(const Query *query, TypeChange change);

/* The text of an expression of one relation, to be parsed again. */
extern char *expression_retyped(const Node *expr, Oid relid, TypeChange change);

/* For a view that reads nothing.  It is an error if anything depends on a column that changes. */
extern void give_view_types_of(Oid view, const Query *query);

#endif /* COMBINE_CALC_RETYPE_H */
