/*
 * xml_content.c
 *	  Making an XML document fit to stand inside another.
 *
 * The server's parser has accepted the document, so we need only find our way
 * around it, and never past its end.  The bytes of everything else are kept.
 * The same input always gives the same result: what passed at INSERT passes in
 * a poll.
 */
#include "postgres.h"

#include "libpq/pqformat.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "utils/builtins.h"

#include "stream/payload.h"

#define SPACE " \t\r\n"
#define BYTE_ORDER_MARK "\xEF\xBB\xBF"

/* Far above what documents need, and within what libxml2 allows. */
#define MAX_ENTITY_DEPTH 20

typedef struct Entity
{
	char *reference; /* &name; */
	char *replacement;
} Entity;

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

static bool
is_quote(char c)
{
	return c == '"' || c == '\'';
}

static const char *
skip_literal(const char *xml)
{
	return skip_past(xml + 1, *xml == '"' ? "\"" : "'");
}

/* Leaves out parameter and external entities, whose name has no literal after it. */
static List *
add_entity(List *entities, const char *declaration)
{
	const char *name = skip_space(declaration + strlen("<!ENTITY"));
	int length = strcspn(name, SPACE);
	const char *literal = skip_space(name + length);
	Entity *entity;

	if (!is_quote(*literal) || literal[1] == '\0')
		return entities;
	entity = palloc(sizeof(Entity));
	entity->reference = psprintf("&%.*s;", length, name);
	entity->replacement = pnstrdup(literal + 1, skip_literal(literal) - literal - 2);
	return lappend(entities, entity);
}

static const char *
read_doctype(const char *xml, List **entities)
{
	bool in_subset = false;

	while (*xml != '\0' && (in_subset || *xml != '>'))
	{
		const char *next = is_quote(*xml) ? skip_literal(xml) : skip_verbatim(xml);

		if (starts_with(xml, "<!ENTITY"))
			*entities = add_entity(*entities, xml);
		else if (*xml == '[' || *xml == ']')
			in_subset = *xml == '[';
		xml = Max(next, xml + 1);
	}
	return skip_past(xml, ">");
}

static const Entity *
find_entity(List *entities, const char *xml)
{
	ListCell *cell;

	CHECK_FOR_INTERRUPTS();
	foreach(cell, entities)
		if (starts_with(xml, ((Entity *) lfirst(cell))->reference))
			return lfirst(cell);
	return NULL;
}

/* in_attribute says that the text replaces a reference in an attribute's value. */
static void
append_expanded(StringInfo out, const char *xml, List *entities, bool in_attribute, int depth)
{
	bool in_tag = false;
	char open_quote = '\0';

	if (depth > MAX_ENTITY_DEPTH || out->len > MAX_PAYLOAD_BYTES)
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("the entities of an XML payload nest more than %d deep, or exceed 256 MB",
					   MAX_ENTITY_DEPTH));
	while (*xml != '\0')
	{
		const char *next = *xml == '<' ? skip_verbatim(xml) : xml;
		const Entity *entity = *xml == '&' ? find_entity(entities, xml) : NULL;

		if (next > xml)
			appendBinaryStringInfo(out, xml, next - xml);
		else if (entity != NULL)
		{
			append_expanded(out, entity->replacement, entities, in_attribute || in_tag, depth + 1);
			next += strlen(entity->reference);
		}
		else if (in_attribute && is_quote(*xml))
			appendStringInfoString(out, *xml == '"' ? "&quot;" : "&apos;");
		else
		{
			if (open_quote == '\0' && (*xml == '<' || *xml == '>'))
				in_tag = *xml == '<';
			else if (in_tag && is_quote(*xml) && (open_quote == '\0' || open_quote == *xml))
				open_quote = open_quote == '\0' ? *xml : '\0';
			appendStringInfoCharMacro(out, *xml);
		}
		xml = Max(next, xml + 1);
	}
}

text *
xml_as_content(const text *document, bool *had_doctype)
{
	const char *xml = text_to_cstring(document);
	List *entities = NIL;
	StringInfoData out;

	if (GetDatabaseEncoding() == PG_UTF8 && starts_with(xml, BYTE_ORDER_MARK))
		xml += strlen(BYTE_ORDER_MARK);
	if (starts_with(xml, "<?xml") && strspn(xml + strlen("<?xml"), SPACE) > 0)
		xml = skip_verbatim(xml);

	pq_begintypsend(&out);
	for (xml = skip_space(xml); skip_verbatim(xml) > xml; xml = skip_space(skip_verbatim(xml)))
		appendBinaryStringInfo(&out, xml, skip_verbatim(xml) - xml);
	if (had_doctype != NULL)
		*had_doctype = starts_with(xml, "<!DOCTYPE");
	if (starts_with(xml, "<!DOCTYPE"))
		xml = skip_space(read_doctype(xml, &entities));

	if (entities == NIL)
		appendStringInfoString(&out, xml);
	else
		append_expanded(&out, xml, entities, false, 0);
	return pq_endtypsend(&out);
}
