/*
 * columns.h
 *	  The columns of the parts, and what is done with each, as SQL.
 *
 * They are leaf, key_1 and up, and total_1 and up.  A function that returns a
 * list puts a comma before each item, so that the list may be empty.
 */
#ifndef COMBINE_CALC_COLUMNS_H
#define COMBINE_CALC_COLUMNS_H

#include "totals/definition.h"

/* The pattern's %1$d is the key's number. */
extern char *each_key(const Definition *definition, const char *pattern);

#define KEY_NAMES(definition) each_key(definition, ", key_%1$d")

/* Drops the first comma. */
static inline const char *
list_alone(const char *list)
{
	return *list == '\0' ? list : list + strlen(", ");
}

extern char *key_name(const Definition *definition, const GroupKey *key);
extern char *type_sql(const ColumnType *type);

/* The aggregate of all a group's rows in one of the parts, by the state's number from 0. */
extern char *combined_state(const Definition *definition, int number);

/* The same for two values. */
extern char *merged_state(const KeptState *state, const char *one, const char *other);

/* The query's column, from keys and states under their own names. */
extern char *output_sql(const Definition *definition, const Output *output);

#endif /* COMBINE_CALC_COLUMNS_H */
