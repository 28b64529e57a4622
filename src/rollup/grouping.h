/*
 * grouping.h
 *	  A grouping query, taken apart into a rollup of one relation and what is done with that.
 *
 * The rollup has every condition that reads only the source, and as its keys all
 * that the rest of the query needs of a source row.  So the query gives the same
 * over the rollup's groups as over the rows.
 */
#ifndef COMBINE_CALC_GROUPING_H
#define COMBINE_CALC_GROUPING_H

#include "rollup/rollup.h"

typedef struct Grouping
{
	Rollup *rollup;
	Query *query; /* without the rollup's conditions */
	int source;	  /* its place in the range table */
	bool has_join;
	List *scaled; /* of ScaledCall; only where it is to be kept */
} Grouping;

extern Refusal spelling_refusal(const GroupKey *key);

/*
 * For totals, as their owner: it evaluates the arguments of buckets.  It changes the query, and
 * keeps it.  NULL if there is a refusal.
 */
extern Grouping *grouping_read(Query *query, Refusal *refusal);

/*
 * The same for anyone's query, of which it evaluates nothing, and for which it raises no error.
 * Its source is relation 1, and it names its columns plainly.  The rollup only says what is
 * wanted: it has no bucket, its aggregates may read other relations, and it cannot be kept.
 */
extern Grouping *grouping_read_to_answer(Query *query, Refusal *refusal);

/* The relation that totals of this query would be kept of, or 0.  It names no join's columns. */
extern int grouping_source(Query *query);

/* The conditions that an AND of any depth is made of. */
extern List *conjuncts(Node *condition);

/*
 * Rewrites the query to read a relation of groups in place of the source.  Each key
 * and each aggregate becomes the expression of that number; scaled calls come after
 * the states.  The caller sets the relation's privileges.
 */
extern Query *grouping_over_groups(const Grouping *grouping, Oid groups, Expr **keys,
								   Expr **aggregates);

/* The same, for groups that a subquery makes. */
extern Query *grouping_over_subquery(const Grouping *grouping, Query *groups, Expr **keys,
									 Expr **aggregates);

/* One expression of the query, in those terms. */
extern Node *grouping_substitute(const Grouping *grouping, Node *expr, Expr **keys,
								 Expr **aggregates);

/* The same, over a relation in the source's place that has the keys and then the results. */
extern Node *grouping_over_columns(const Grouping *grouping, Node *expr);

/* Has no expression refer to a join's own columns, which can then be changed. */
extern void name_columns_by_relation(Query *query);

/* Has each join list the columns of its two sides, and say its condition with ON. */
extern void rebuild_joins(Query *query);

#endif /* COMBINE_CALC_GROUPING_H */
