/*
 * xml_content.c
 *	  Making an XML document fit to stand inside another.
 *
 * The server's parser has accepted the document, so we need only find our way
 * around it, and never past its end.  We cut off its prolog, and ask the parser
 * what each entity stands for.  The bytes of everything else are kept.  The same
 * input always gives the same result: what passed at INSERT passes in a poll.
 */
#include "postgres.h"

#include "libpq/pqformat.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/xml.h"

#include "stream/payload.h"

#define SPACE " \t\r\n"
#define BYTE_ORDER_MARK "\xEF\xBB\xBF"

typedef struct Entity
{
	char *reference; /* &name; */
	char *replacement;
} Entity;

typedef struct Doctype
{
	char *text;
	bool may_hold_markup; /* in an entity */
	List *entities;		  /* those that have been looked up */
} Doctype;

static bool
starts_with(const char *xml, const char *prefix)
{
	return strncmp(xml, prefix, strlen(prefix)) == 0;
}

static const char *
skip_space(const char *xml)
{
	return xml + strspn(xml, SPACE);
}

static const char *
skip_past(const char *xml, const char *end)
{
	const char *found = strstr(xml, end);

	return found ? found + strlen(end) : xml + strlen(xml);
}

/* Past a comment, processing instruction or CDATA section, if one starts here. */
static const char *
skip_verbatim(const char *xml)
{
	if (starts_with(xml, "<!--"))
		return skip_past(xml + strlen("<!--"), "-->");
	if (starts_with(xml, "<?"))
		return skip_past(xml, "?>");
	if (starts_with(xml, "<![CDATA["))
		return skip_past(xml, "]]>");
	return xml;
}

/* A character reference can spell a "<" too. */
static bool
literal_has_markup(const char *literal, const char *end)
{
	for (; literal < end; literal++)
		if (*literal == '<' || (starts_with(literal, "&#") &&
								(literal[2] == 'x' ? strtol(literal + 3, NULL, 16)
												   : strtol(literal + 2, NULL, 10)) == '<'))
			return true;
	return false;
}

static const char *
read_doctype(const char *start, Doctype *doctype)
{
	const char *xml = start;
	bool in_subset = false;

	while (*xml != '\0' && (in_subset || *xml != '>'))
	{
		const char *next = skip_verbatim(xml);

		if (*xml == '"' || *xml == '\'')
		{
			next = skip_past(xml + 1, *xml == '"' ? "\"" : "'");
			doctype->may_hold_markup |= literal_has_markup(xml, next);
		}
		else if (*xml == '[' || *xml == ']')
			in_subset = *xml == '[';
		xml = Max(next, xml + 1);
	}
	xml = skip_past(xml, ">");
	doctype->text = pnstrdup(start, xml - start);
	return xml;
}

/* Whatever the database's encoding, the server's XPath functions read UTF-8. */
static Datum
for_xpath(const char *xml)
{
	return CStringGetTextDatum(
		database_converts_to_utf8() ? pg_server_to_any(xml, (int) strlen(xml), PG_UTF8) : xml);
}

/* Escaped so that it can stand in an attribute too. */
static char *
text_of_entity(const Doctype *doctype, const char *reference)
{
	Datum found = DirectFunctionCall3(xpath, CStringGetTextDatum("string(/a)"),
									  for_xpath(psprintf("%s<a>%s</a>", doctype->text, reference)),
									  PointerGetDatum(construct_empty_array(TEXTOID)));
	const char *escaped = text_to_cstring((text *) ARR_DATA_PTR(DatumGetArrayTypeP(found)));
	StringInfoData out;

	initStringInfo(&out);
	for (; *escaped != '\0'; escaped++)
		if (*escaped == '"' || *escaped == '\'')
			appendStringInfoString(&out, *escaped == '"' ? "&quot;" : "&apos;");
		else
			appendStringInfoChar(&out, *escaped);
	return database_converts_to_utf8() ? pg_any_to_server(out.data, out.len, PG_UTF8) : out.data;
}

/* NULL for a character reference, and for the entities that every document has. */
static const Entity *
find_entity(Doctype *doctype, const char *xml)
{
	static const char *const built_in[] = {"&#", "&amp;", "&lt;", "&gt;", "&quot;", "&apos;"};
	Entity *entity;
	ListCell *cell;

	CHECK_FOR_INTERRUPTS();
	for (Size i = 0; i < lengthof(built_in); i++)
		if (starts_with(xml, built_in[i]))
			return NULL;
	foreach(cell, doctype->entities)
		if (starts_with(xml, ((Entity *) lfirst(cell))->reference))
			return lfirst(cell);

	entity = palloc(sizeof(Entity));
	entity->reference = pnstrdup(xml, skip_past(xml, ";") - xml);
	entity->replacement = text_of_entity(doctype, entity->reference);
	doctype->entities = lappend(doctype->entities, entity);
	return entity;
}

static void
append_expanded(StringInfo out, const char *xml, Doctype *doctype, bool is_strict)
{
	while (*xml != '\0')
	{
		const char *next = Max(skip_verbatim(xml), xml + 1);
		const Entity *entity = *xml == '&' ? find_entity(doctype, xml) : NULL;

		/* The parser gives nothing for an external entity, and only the text of one with markup. */
		if (entity != NULL && is_strict &&
			(doctype->may_hold_markup || *entity->replacement == '\0'))
			ereport(
				ERROR, errcode(ERRCODE_NOT_AN_XML_DOCUMENT),
				errmsg("payload is not an XML document without its DOCTYPE"),
				errdetail(
					"An aggregated message can use only entities that its own DOCTYPE spells out as text."),
				errhint("Write out what %s stands for.", entity->reference));
		if (entity != NULL)
			appendStringInfoString(out, entity->replacement);
		else
			appendBinaryStringInfo(out, xml, next - xml);
		if (out->len > MAX_PAYLOAD_BYTES && doctype->entities != NIL)
			ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
					errmsg("the entities of an XML payload exceed 256 MB"));
		xml = entity != NULL ? xml + strlen(entity->reference) : next;
	}
}

static const char *
skip_byte_order_mark(const char *xml)
{
	return GetDatabaseEncoding() == PG_UTF8 && starts_with(xml, BYTE_ORDER_MARK)
			   ? xml + strlen(BYTE_ORDER_MARK)
			   : xml;
}

text *
xml_as_content(const text *document, bool is_strict)
{
	const char *xml = skip_byte_order_mark(text_to_cstring(document));
	Doctype doctype = {0};
	StringInfoData out;

	if (is_strict && !xml_is_document(cstring_to_text(xml)))
		ereport(ERROR, errcode(ERRCODE_NOT_AN_XML_DOCUMENT),
				errmsg("payload is not an XML document"),
				errhint("A document has exactly one root element, and no text outside it."));
	if (starts_with(xml, "<?xml") && strspn(xml + strlen("<?xml"), SPACE) > 0)
		xml = skip_verbatim(xml);

	pq_begintypsend(&out);
	for (xml = skip_space(xml); skip_verbatim(xml) > xml; xml = skip_space(skip_verbatim(xml)))
		appendBinaryStringInfo(&out, xml, skip_verbatim(xml) - xml);
	if (starts_with(xml, "<!DOCTYPE"))
		append_expanded(&out, skip_space(read_doctype(xml, &doctype)), &doctype, is_strict);
	else
		appendStringInfoString(&out, xml);
	return pq_endtypsend(&out);
}

/* XPath, unlike the type's own input, refuses a prefix that is not declared. */
void
xml_check_namespaces(const text *content)
{
	const char *xml = text_to_cstring(content);

	if (strchr(xml, ':') != NULL)
		DirectFunctionCall3(xpath_exists, CStringGetTextDatum("/"), for_xpath(xml),
							PointerGetDatum(construct_empty_array(TEXTOID)));
}
