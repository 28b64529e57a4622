/*
 * refresh.h
 *	  Folding the log into stored totals.
 */
#ifndef COMBINE_CALC_REFRESH_H
#define COMBINE_CALC_REFRESH_H

#include "totals/core/totals.h"

/*
 * The first three go round bad rows and groups, with a warning.  For the others those are
 * errors.
 */
typedef enum RefreshKind
{
	REFRESH_BY_WORKER,	/* it repairs nothing, as that could hold up writers */
	REFRESH_IN_PASSING, /* the same, as a step of other work */
	REFRESH_BY_HAND,
	REFRESH_CHANGES,
	REFRESH_FROM_SCRATCH /* this view and the tiers above it */
} RefreshKind;

/*
 * Under totals_lock(), as any role.  It refreshes the view's base and every tier of that,
 * each as its owner, and returns the groups written.  If some other tier fails, that is a warning.
 */
extern int64 totals_refresh(Totals *totals, RefreshKind kind);

/*
 * For tables that this transaction has made, and attaches to the source in between.  Those
 * that it has not changed since the first call are then trusted from the start.
 */
extern void refresh_before_attaching(Totals *base, const List *tables);
extern void refresh_after_attaching(Totals *base, const List *changed);

/* Gives a warning, which names the database if it is the worker's. */
extern void warn_of_refresh(Oid view, const ErrorData *error, RefreshKind kind);

/* The same under totals_lock(), where it is also kept for calc_totals_status. */
extern void report_failed_refresh(Oid view, const ErrorData *error, RefreshKind kind);

/* Writers would wait for each other, and this one's statement would not learn what we change. */
extern void check_not_writing(const Totals *base, const char *verb);

/* For the object access hook. */
extern void refresh_on_truncate(Oid leaf);

#endif /* COMBINE_CALC_REFRESH_H */
