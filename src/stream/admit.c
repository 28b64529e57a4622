/*
 * admit.c
 *	  The CHECK constraint of a stream: it refuses whatever could make a poll fail.
 */
#include "postgres.h"

#include "access/detoast.h"
#include "utils/builtins.h"
#include "utils/xml.h"

#include "aggregate/row.h"
#include "stream/payload.h"

#define MAX_LABEL_BYTES (1024 * 1024)

/* A numeric has up to 131072 digits before the point, and a count has up to 19. */
#define MAX_VALUE_DIGITS 131050

typedef enum CheckArgument
{
	ARG_KEY,
	ARG_AT,
	ARG_VALUE,
	ARG_ID,
	ARG_PAYLOAD
} CheckArgument;

typedef struct CallSite
{
	Oid value_type;
	Oid payload_type;
} CallSite;

static Size
text_bytes(Datum datum)
{
	return toast_raw_datum_size(datum) - VARHDRSZ;
}

static void
check_label(const char *column, NullableDatum label)
{
	if (!label.isnull && text_bytes(label.value) > MAX_LABEL_BYTES)
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("the %s of an event must not exceed 1 MB", column),
				errhint("Put long text in the payload."));
}

static void
check_value(Oid type, Datum datum)
{
	/* Reading it is what refuses a text or JSON value that no calc can hold. */
	CalcValue value = row_read_value(type, datum);

	if (value.tag == VALUE_NUMERIC &&
		strcspn(numeric_to_cstring(value_to_numeric(value)), ".") > MAX_VALUE_DIGITS)
		ereport(ERROR, errcode(ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE),
				errmsg("the value of an event must not exceed %d digits", MAX_VALUE_DIGITS),
				errdetail("The sum of a window could overflow type numeric."));
}

static text *
checked_xml_content(Datum datum)
{
	xmltype *document = DatumGetXmlP(datum);
	bool had_doctype;
	text *content;

	if (!xml_is_document(document))
		ereport(ERROR, errcode(ERRCODE_NOT_AN_XML_DOCUMENT),
				errmsg("payload is not an XML document"),
				errhint("A document has exactly one root element, and no text outside it."));
	content = xml_as_content(document, &had_doctype);
	if (had_doctype && !xml_is_document(content))
		ereport(ERROR, errcode(ERRCODE_NOT_AN_XML_DOCUMENT),
				errmsg("payload is not an XML document without its DOCTYPE"),
				errdetail("An aggregated message can use only entities that its own DOCTYPE "
						  "spells out."),
				errhint("Write the other entities as character references."));
	return content;
}

static void
check_payload(Oid type, Datum datum)
{
	PayloadFormat format = payload_format(type);

	if (type == XMLOID)
		datum = PointerGetDatum(checked_xml_content(datum));
	if (strlen(format.opening) + text_bytes(datum) + strlen(format.closing) > MAX_PAYLOAD_BYTES)
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("the payload of an event must be under 256 MB"),
				errhint("Split the message into several events."));
}

static CallSite *
describe_call(FmgrInfo *flinfo)
{
	CallSite *site = MemoryContextAlloc(flinfo->fn_mcxt, sizeof(CallSite));

	site->value_type =
		row_shape(get_fn_expr_argtype(flinfo, ARG_VALUE), InvalidOid, InvalidOid).value_type;
	site->payload_type = get_fn_expr_argtype(flinfo, ARG_PAYLOAD);
	if (site->payload_type != JSONOID && site->payload_type != XMLOID)
		ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
				errmsg("the payload of a stream must be of type json or xml"));
	return flinfo->fn_extra = site;
}

PG_FUNCTION_INFO_V1(calc_stream_admits);
Datum
calc_stream_admits(PG_FUNCTION_ARGS)
{
	const CallSite *site = fcinfo->flinfo->fn_extra;

	if (unlikely(site == NULL))
		site = describe_call(fcinfo->flinfo);

	check_label("key", fcinfo->args[ARG_KEY]);
	check_label("id", fcinfo->args[ARG_ID]);
	if (!PG_ARGISNULL(ARG_AT))
		check_event_time(PG_GETARG_INT64(ARG_AT));
	if (!PG_ARGISNULL(ARG_VALUE))
		check_value(site->value_type, PG_GETARG_DATUM(ARG_VALUE));
	if (!PG_ARGISNULL(ARG_PAYLOAD))
		check_payload(site->payload_type, PG_GETARG_DATUM(ARG_PAYLOAD));
	PG_RETURN_BOOL(true);
}
