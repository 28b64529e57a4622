/*
 * rewrite.h
 *	  Has each grouping of a query read totals in place of their source, where they can answer it.
 */
#ifndef COMBINE_CALC_REWRITE_H
#define COMBINE_CALC_REWRITE_H

#include "nodes/parsenodes.h"

typedef struct TotalsSearch
{
	bool gives_reasons;
	bool includes_history; /* then a grouping that is not answered must check that it needs none */
	const char *refusal;   /* if so, why none may be */
	int choice;			   /* each grouping takes its match of this number, or else its last */
	bool keeps_stock;	   /* beside the answer, for a range that may be short: see short_range.c */

	int matches;			/* the most that any has had */
	bool has_unknown_range; /* so that keeps_stock would change the result */
	List *verdicts;
	List *unanswered;	/* of Query, flattened; only if it gives reasons */
	List *with_queries; /* that it has come across */
} TotalsSearch;

/* Of a query that the server has rewritten.  It returns a copy, and runs as the reader. */
extern Query *rewrite_with_totals(const Query *query, TotalsSearch *search);

#endif /* COMBINE_CALC_REWRITE_H */
