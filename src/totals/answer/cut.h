/*
 * cut.h
 *	  Coarser times, such as date_trunc('day', at), and whether one cuts a bucket.
 */
#ifndef COMBINE_CALC_CUT_H
#define COMBINE_CALC_CUT_H

#include "nodes/primnodes.h"

#include "time/grid.h"

typedef struct CoarserTime
{
	const Expr *expr;
	List *steps;	 /* which a plan can hold */
	List *arguments; /* of those; they read no column of this query */
	Expr *rest;		 /* NULL, or a part of it that must be found constant too */
	bool is_coarser;
} CoarserTime;

/* Is the expression a function of `time` that can be constant over a bucket? */
extern bool cut_read(const Expr *expr, const Expr *time, CoarserTime *read);

/*
 * A scan evaluates those arguments as it starts, where the stock plan might never come to them.
 * `are_folded` says that the planner has already evaluated any that is constant.
 */
extern bool cut_arguments_can_fail(const List *arguments, bool are_folded);

/* Is it sure to raise no error for this time, and near it?  Its arguments must be constants. */
extern bool cut_succeeds(const CoarserTime *cut, Oid time_type, int128 time);

typedef struct Cuts Cuts;

/* From a list of their steps.  The values are those of all their arguments, in order. */
extern Cuts *cuts_create(const List *list, Oid time_type);
extern void cuts_set_values(Cuts *cuts, const NullableDatum *values);

/* Has each, surely, the same value for all times from first to last?  They are finite. */
extern bool cuts_spare(Cuts *cuts, int128 first, int128 last);

/* This time or an earlier argument, for which each has the same value. */
extern Datum cuts_representative(Cuts *cuts, Datum given);

#endif /* COMBINE_CALC_CUT_H */
