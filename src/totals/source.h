/*
 * source.h
 *	  SQL that computes totals from the source.  It needs totals_enter().
 */
#ifndef COMBINE_CALC_TOTALS_SOURCE_H
#define COMBINE_CALC_TOTALS_SOURCE_H

#include "totals/statement.h"

#define ALL_LEAVES InvalidOid

/* Which rows to read.  What is left zero does not narrow it. */
typedef struct SourceScan
{
	Oid leaf;
	const NullableDatum *group; /* its keys */
	const Datum *from;			/* the first bucket; NULL buckets come after all others */
	const Datum *until;			/* the first bucket to leave out */
} SourceScan;

/* A query for rows like those of the log, which have `label` as their leaf. */
extern char *source_totals(const Totals *totals, SourceScan scan, Oid label,
						   Parameters *parameters);

/* An expression of the definition. */
extern char *source_expression(const Definition *definition, const Expr *expr);

/* A condition that `expr` is that value of the key, in the sense of GROUP BY. */
extern char *key_match(const GroupKey *key, const char *expr, NullableDatum value,
					   Parameters *parameters);

/* Those of the leaves that cost less to read whole than one dirty group at a time. */
extern List *source_too_dirty(const Totals *totals, const List *leaves, bool leaf_by_leaf);

#endif /* COMBINE_CALC_TOTALS_SOURCE_H */
