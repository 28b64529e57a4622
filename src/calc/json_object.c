/*
 * json_object.c
 *	  Reading a JSON object that people type, with a fixed set of keys.
 */
#include "postgres.h"

#include "common/jsonapi.h"
#include "mb/pg_wchar.h"
#include "utils/fmgrprotos.h"
#include "utils/jsonfuncs.h"

#include "calc/decimal.h"
#include "calc/json_object.h"

#define LONGEST_QUOTATION 60

typedef struct KeyTally
{
	const JsonObjectSpec *spec;
	uint64 seen;
	JsonLexContext *lexer;
} KeyTally;

static char *
shortened(const char *string, int length)
{
	int kept = pg_mbcliplen(string, length, LONGEST_QUOTATION);

	return psprintf("%.*s%s", kept, string, kept < length ? "..." : "");
}

static char *
list_keys(const JsonObjectSpec *spec)
{
	StringInfoData list;

	initStringInfo(&list);
	for (int key = 0; key < spec->key_count; key++)
		appendStringInfo(&list, "%s%s", key > 0 ? ", " : "", spec->keys[key]);
	return list.data;
}

/* Not pg_strncasecmp(): in a Turkish locale it does not take "MIN" for "min". */
static bool
spells_key(const char *name, int length, const char *key)
{
	if (strlen(key) != (Size) length)
		return false;
	for (int i = 0; i < length; i++)
	{
		if (pg_ascii_tolower(name[i]) != (unsigned char) key[i])
			return false;
	}
	return true;
}

static int
tally_key(KeyTally *tally, const char *name, int length)
{
	const JsonObjectSpec *spec = tally->spec;
	int key = 0;

	while (key < spec->key_count && !spells_key(name, length, spec->keys[key]))
		key++;
	if (key == spec->key_count)
		ereport(ERROR, errcode(ERRCODE_INVALID_TEXT_REPRESENTATION),
				errmsg("unknown key \"%s\" in %s", shortened(name, length), spec->type_name),
				errhint("The keys are %s.", list_keys(spec)));
	if (tally->seen & UINT64CONST(1) << key)
		ereport(ERROR, errcode(ERRCODE_INVALID_TEXT_REPRESENTATION),
				errmsg("key \"%s\" is repeated in %s", spec->keys[key], spec->type_name));
	tally->seen |= UINT64CONST(1) << key;
	return key;
}

static JSON_ACTION_RESULT
tally_outer_key(void *state, char *name, bool isnull)
{
	KeyTally *tally = state;

	if (tally->lexer->lex_level == 1)
		tally_key(tally, name, (int) strlen(name));
	return JSON_ACTION_DONE;
}

void
json_object_parse(const JsonObjectSpec *spec, char *json, JsonbValue **values)
{
	/* jsonb drops a repeated key in silence, so the keys get a pass of their own. */
	KeyTally tally = {.spec = spec, .lexer = make_json_lexer(json, strlen(json))};
	JsonSemAction actions = {.semstate = &tally, .object_field_start = tally_outer_key};

	pg_parse_json_or_ereport(tally.lexer, &actions);
	json_object_read(spec, DatumGetJsonbP(DirectFunctionCall1(jsonb_in, CStringGetDatum(json))),
					 values);
}

void
json_object_read(const JsonObjectSpec *spec, Jsonb *json, JsonbValue **values)
{
	KeyTally tally = {.spec = spec};
	JsonbIterator *iterator = JsonbIteratorInit(&json->root);
	JsonbValue name;

	if (JsonbIteratorNext(&iterator, &name, true) != WJB_BEGIN_OBJECT)
		ereport(ERROR, errcode(ERRCODE_INVALID_TEXT_REPRESENTATION),
				errmsg("a %s must be a JSON object", spec->type_name),
				errhint("Its keys are %s.", list_keys(spec)));

	memset(values, 0, spec->key_count * sizeof(JsonbValue *));
	while (JsonbIteratorNext(&iterator, &name, true) == WJB_KEY)
	{
		int key = tally_key(&tally, name.val.string.val, name.val.string.len);
		JsonbValue *value = palloc(sizeof(JsonbValue));

		JsonbIteratorNext(&iterator, value, true);
		values[key] = value->type == jbvNull ? NULL : value;
	}
}

Numeric
json_object_number(const JsonObjectSpec *spec, int key, JsonbValue *value, const char *expected)
{
	MemoryContext context = CurrentMemoryContext;
	Numeric volatile number = NULL;

	if (value->type == jbvNumeric)
		return value->val.numeric;
	if (value->type != jbvString)
		json_object_reject(spec, key, value, "a number");

	/* The server's own message would not name the key. */
	PG_TRY();
	{
		number = numeric_from_cstring(pnstrdup(value->val.string.val, value->val.string.len));
	}
	PG_CATCH();
	{
		if (ERRCODE_TO_CATEGORY(geterrcode()) != ERRCODE_DATA_EXCEPTION)
			PG_RE_THROW();
		MemoryContextSwitchTo(context);
		FlushErrorState();
		json_object_reject(spec, key, value, psprintf("%s and no thousands separator", expected));
	}
	PG_END_TRY();
	return number;
}

void
json_object_reject(const JsonObjectSpec *spec, int key, JsonbValue *value, const char *expected)
{
	const char *found = "an object or array";

	if (IsAJsonbScalar(value))
	{
		found = JsonbToCString(NULL, &JsonbValueToJsonb(value)->root, 0);
		found = shortened(found, (int) strlen(found));
	}
	ereport(ERROR, errcode(ERRCODE_INVALID_TEXT_REPRESENTATION),
			errmsg("key \"%s\" of %s must be %s", spec->keys[key], spec->type_name, expected),
			errdetail("Its value is %s.", found));
}
