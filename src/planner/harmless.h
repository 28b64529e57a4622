/*
 * harmless.h
 *	  Expressions that can be evaluated for any row, even one that the query never sees.
 */
#ifndef COMBINE_CALC_HARMLESS_H
#define COMBINE_CALC_HARMLESS_H

#include "nodes/primnodes.h"

/* It raises no error, whatever its columns have.  It may be a list, or NULL. */
extern bool is_harmless(const void *expr);

/* A numeric that is never infinite, and has so few digits that no sum of it overflows. */
extern bool is_bounded_decimal(const void *expr);

/*
 * A coarser time, such as date_trunc('day', at), may fail for a time that is infinite or far off.
 * These two are harmless, and together tell it.
 */
typedef struct GuardedTime
{
	Expr *written;
	Expr *usual; /* the same, for a time near ours; or else NULL */
	Expr *rare;	 /* the time itself, if it is not */
} GuardedTime;

/* False unless it is a coarser time of a column of relation 1, and has one spelling. */
extern bool guard_time(Expr *expr, GuardedTime *guarded);

/* What was written, from columns that have those two. */
extern Expr *guarded_time_result(const GuardedTime *guarded, Expr *usual, Expr *rare);

/* For estimates: what either of them gives for nearly all rows.  NULL for any other expression. */
extern Expr *behind_guard(const Expr *expr);

#endif /* COMBINE_CALC_HARMLESS_H */
