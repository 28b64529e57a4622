/*
 * iso_time.h
 *	  Instants as ISO 8601 text, whatever the session's settings.
 */
#ifndef COMBINE_CALC_ISO_TIME_H
#define COMBINE_CALC_ISO_TIME_H

#include "datatype/timestamp.h"
#include "lib/stringinfo.h"

/* Appends 2024-01-31T12:00:00.5Z, Infinity or -Infinity, without quotes. */
extern void iso_time_append(StringInfo out, Timestamp at);

/* A time with no offset is UTC.  Returns false for text that is no such time. */
extern bool iso_time_parse(const char *input, Timestamp *at);

#endif /* COMBINE_CALC_ISO_TIME_H */
