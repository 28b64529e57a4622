/*
 * refresh.h
 *	  Folding the log into stored totals.
 */
#ifndef COMBINE_CALC_REFRESH_H
#define COMBINE_CALC_REFRESH_H

#include "totals/totals.h"

typedef enum RefreshKind
{
	REFRESH_BY_WORKER, /* it repairs nothing, as that could hold up writers */
	REFRESH_CHANGES,
	REFRESH_FROM_SCRATCH /* this view and the tiers above it */
} RefreshKind;

/*
 * Under totals_lock().  It refreshes the view's base and every tier of that, and
 * returns the groups written.  If some other tier fails, that is a warning.
 */
extern int64 totals_refresh(Totals *totals, RefreshKind kind);

/* We would read rows whose log is yet to be written, and make writers wait for each other. */
extern void check_not_writing(const Totals *base, const char *verb);

/* For the object access hook. */
extern void refresh_on_truncate(Oid leaf);

#endif /* COMBINE_CALC_REFRESH_H */
