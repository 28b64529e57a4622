/*
 * payload.h
 *	  How messages are joined into the payload of a window.
 */
#ifndef COMBINE_CALC_PAYLOAD_H
#define COMBINE_CALC_PAYLOAD_H

#include "catalog/pg_type.h"

#include "stream/stream.h"

typedef struct PayloadFormat
{
	const char *opening;
	const char *separator;
	const char *closing;
} PayloadFormat;

static inline PayloadFormat
payload_format(Oid payload_type)
{
	if (payload_type == XMLOID)
		return (PayloadFormat){"<Aggregated>", "", "</Aggregated>"};
	return (PayloadFormat){"[", ", ", "]"};
}

/*
 * A well-formed XML document as it can stand inside an element: with no
 * declaration or DOCTYPE, and with the entities that the DOCTYPE gives written
 * out.  *had_doctype, if given, tells whether it could have become ill-formed.
 */
extern text *xml_as_content(const text *document, bool *had_doctype);

#endif /* COMBINE_CALC_PAYLOAD_H */
