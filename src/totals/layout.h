/*
 * layout.h
 *	  The SQL that makes the parts and the view.  Both need totals_enter().
 */
#ifndef COMBINE_CALC_LAYOUT_H
#define COMBINE_CALC_LAYOUT_H

#include "totals/totals.h"

/* For a draft that has only its main relation so far. */
extern void layout_create(Store *draft, const Definition *definition, const char *query);

/* What the view reads: one row for each group, with its keys and states. */
extern char *layout_groups(const Store *store, const Definition *definition);

/* The columns of the unique index on stored totals. */
extern char *layout_stored_key(const Definition *definition);

#endif /* COMBINE_CALC_LAYOUT_H */
