/*
 * argument.h
 *	  For functions that are not strict, because some of their arguments may be NULL.
 */
#ifndef COMBINE_CALC_ARGUMENT_H
#define COMBINE_CALC_ARGUMENT_H

#include "utils/lsyscache.h"
#include "utils/varlena.h"

static inline void
check_not_null(bool isnull, const char *name)
{
	if (isnull)
		ereport(ERROR, errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED),
				errmsg("%s must not be null", name));
}

static inline void
check_fraction(double fraction)
{
	if (!(fraction >= 0 && fraction <= 1))
		ereport(ERROR, errcode(ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE),
				errmsg("fraction %g is not between 0 and 1", fraction),
				errhint("For the 95th percentile, write 0.95."));
}

/*
 * The column of that very name, or else the one that SQL would take it for, or
 * InvalidAttrNumber.
 */
static inline AttrNumber
column_named(Oid relid, const char *name)
{
	AttrNumber column = strlen(name) < NAMEDATALEN ? get_attnum(relid, name) : InvalidAttrNumber;
	List *identifiers;

	if (column == InvalidAttrNumber && SplitIdentifierString(pstrdup(name), ',', &identifiers) &&
		list_length(identifiers) == 1)
		column = get_attnum(relid, linitial(identifiers));
	return Max(column, InvalidAttrNumber);
}

#endif /* COMBINE_CALC_ARGUMENT_H */
