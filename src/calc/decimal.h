/*
 * decimal.h
 *	  Exact numbers as a scaled integer, and the way to and from numeric.
 */
#ifndef COMBINE_CALC_DECIMAL_H
#define COMBINE_CALC_DECIMAL_H

#include "utils/numeric.h"

#include "compat.h"

#define DECIMAL_MAX_SCALE 18

extern const int64 powers_of_ten[DECIMAL_MAX_SCALE + 1];

/* False if the numeric, which may have a short header, is not finite or does not fit. */
extern bool decimal_from_numeric(const struct varlena *numeric, int64 *digits, int *scale);
extern Numeric decimal_to_numeric(int128 digits, int scale);

extern Numeric numeric_from_cstring(const char *input);
extern char *numeric_to_cstring(Numeric number);
extern int numeric_display_scale(Numeric number);

#endif /* COMBINE_CALC_DECIMAL_H */
