/*
 * binary_form.h
 *	  The binary form of a calc, as clients send and receive it.
 */
#ifndef COMBINE_CALC_BINARY_FORM_H
#define COMBINE_CALC_BINARY_FORM_H

#include "lib/stringinfo.h"

extern Datum calc_to_binary(Datum stored);

/* Takes the rest of the message, and returns a stored calc. */
extern Datum calc_from_binary(StringInfo message);

#endif /* COMBINE_CALC_BINARY_FORM_H */
