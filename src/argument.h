/*
 * argument.h
 *	  For functions that are not strict, because some of their arguments may be NULL.
 */
#ifndef COMBINE_CALC_ARGUMENT_H
#define COMBINE_CALC_ARGUMENT_H

static inline void
check_not_null(bool isnull, const char *name)
{
	if (isnull)
		ereport(ERROR, errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED),
				errmsg("%s must not be null", name));
}

#endif /* COMBINE_CALC_ARGUMENT_H */
