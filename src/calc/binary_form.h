/*
 * binary_form.h
 *	  The binary form of a calc, as clients send and receive it.
 */
#ifndef COMBINE_CALC_BINARY_FORM_H
#define COMBINE_CALC_BINARY_FORM_H

#include "lib/stringinfo.h"
#include "mb/pg_wchar.h"

/* In these two, a text may be any bytes. */
static inline bool
database_converts_to_utf8(void)
{
	return GetDatabaseEncoding() != PG_SQL_ASCII && GetDatabaseEncoding() != PG_MULE_INTERNAL;
}

extern Datum calc_to_binary(Datum stored);

/* The way back, which checks the texts' encoding, and no more than calc_unpack() does. */
extern Datum calc_texts_from(Datum bytes, int encoding);

/* Takes the rest of the message, and returns a stored calc. */
extern Datum calc_from_binary(StringInfo message);

#endif /* COMBINE_CALC_BINARY_FORM_H */
