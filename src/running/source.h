/*
 * source.h
 *	  The rows that calc_running reads: from a row type and column names to a scan.
 */
#ifndef COMBINE_CALC_SOURCE_H
#define COMBINE_CALC_SOURCE_H

#include "executor/tuptable.h"
#include "utils/array.h"

/* The columns of a scanned row, from 0.  The group_by columns come last. */
typedef enum SourceColumn
{
	SOURCE_ITEM,
	SOURCE_VALUE,
	SOURCE_GROUP_KEYS
} SourceColumn;

typedef struct Source
{
	char *query;
	TupleDesc desc;
} Source;

typedef void (*SourceVisitor)(void *arg, TupleTableSlot *row);

/* Checks the arguments, and locks the relation until the transaction ends.  group_by may be NULL.
 */
extern Source source_define(Oid row_type, const char *value, ArrayType *order_by,
							ArrayType *group_by);

/* Visits the rows in order, with the caller's snapshot, privileges and row security. */
extern void source_scan(const Source *source, SourceVisitor visit, void *arg);

#endif /* COMBINE_CALC_SOURCE_H */
