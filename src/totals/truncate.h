/*
 * truncate.h
 *	  Catches the one TRUNCATE that leaves a fingerprint as it was.
 */
#ifndef COMBINE_CALC_TRUNCATE_H
#define COMBINE_CALC_TRUNCATE_H

#include "totals/totals.h"

/* For the rest of a transaction that has certified leaves. */
extern void truncate_watch(const Totals *totals);

#endif /* COMBINE_CALC_TRUNCATE_H */
