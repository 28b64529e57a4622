/*
 * payload.h
 *	  How messages are joined into the payload of a window.
 */
#ifndef COMBINE_CALC_PAYLOAD_H
#define COMBINE_CALC_PAYLOAD_H

#include "catalog/pg_type.h"

#include "calc/binary_form.h"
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
 * An XML document as it can stand inside an element: with no declaration or
 * DOCTYPE, and with the entities that the DOCTYPE gives written out.  If strict,
 * it is an error where that would not say what the document does.
 */
extern text *xml_as_content(const text *document, bool is_strict);
extern void xml_check_namespaces(const text *content);

#endif /* COMBINE_CALC_PAYLOAD_H */
