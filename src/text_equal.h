/*
 * text_equal.h
 *	  Comparing the bytes of two texts that have been detoasted.
 */
#ifndef COMBINE_CALC_TEXT_EQUAL_H
#define COMBINE_CALC_TEXT_EQUAL_H

#include "compat.h"

static inline bool
text_or_null_equal(const text *a, const text *b)
{
	if (a == NULL || b == NULL)
		return a == b;
	return VARSIZE_ANY_EXHDR(a) == VARSIZE_ANY_EXHDR(b) &&
		   memcmp(VARDATA_ANY(a), VARDATA_ANY(b), VARSIZE_ANY_EXHDR(a)) == 0;
}

#endif /* COMBINE_CALC_TEXT_EQUAL_H */
