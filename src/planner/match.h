/*
 * match.h
 *	  Whether totals can answer a grouping query, and that query as it then is.
 */
#ifndef COMBINE_CALC_MATCH_H
#define COMBINE_CALC_MATCH_H

#include "totals/core/totals.h"

typedef struct Verdict
{
	Oid view;
	const char *reason; /* NULL if it can be used */
} Verdict;

/* A quick look, which rules out most queries.  It takes no lock. */
extern bool might_match(const Query *query, int source, Totals *base);

typedef struct Question
{
	const Grouping *grouping; /* of the base's source, or of one of its partitions */
	bool gives_reasons;		  /* otherwise they say nothing of use */
	bool includes_history;
	bool is_rolled_up; /* its groups will be combined further */
} Question;

typedef struct Rewritten
{
	Query *query; /* NULL if the totals cannot answer */
	Totals *coarsest;
	Expr *is_worthwhile; /* from range_is_long() */
} Rewritten;

/* The base and its source are locked.  It adds a Verdict for the base and for each tier. */
extern Rewritten match_totals(const Question *question, Totals *base, List **verdicts);

/* Of any rollup of the same table, by its shape alone. */
extern bool rollup_would_serve(const Rollup *kept, const Grouping *grouping);

extern List *add_verdict(List *verdicts, Oid view, const char *reason);

#endif /* COMBINE_CALC_MATCH_H */
