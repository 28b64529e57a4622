/*
 * convert.h
 *	  Converting totals of layout 1, and freezing them until then.
 */
#ifndef COMBINE_CALC_LEGACY_CONVERT_H
#define COMBINE_CALC_LEGACY_CONVERT_H

#include "totals/read/reading.h"

/* For the update script, as a superuser. */
extern void totals_convert(Oid view);

/* For their owner, in a call of that function.  They are then stale. */
extern void totals_convert_if_old(Oid view, const char *function);

/* As the owner, with writers shut out.  The conditions are those of the buckets. */
extern int64 legacy_freeze(Reading *reading, const List *conditions, Timestamp frozen_before);

#endif /* COMBINE_CALC_LEGACY_CONVERT_H */
