/*
 * json_object.h
 *	  Reading a JSON object that people type, with a fixed set of keys.
 */
#ifndef COMBINE_CALC_JSON_OBJECT_H
#define COMBINE_CALC_JSON_OBJECT_H

#include "utils/jsonb.h"

#include "compat.h"

typedef struct JsonObjectSpec
{
	const char *type_name; /* for messages */
	const char *const *keys;
	int key_count;
} JsonObjectSpec;

/*
 * Both set values[i] to the value of keys[i], in any letter case, or to NULL
 * where it is missing or null.  An unknown or repeated key is an error.
 */
extern void json_object_parse(const JsonObjectSpec *spec, char *json, JsonbValue **values);
extern void json_object_read(const JsonObjectSpec *spec, Jsonb *json, JsonbValue **values);

/* A number, bare or in a string; anything else is an error that names the key. */
extern Numeric json_object_number(const JsonObjectSpec *spec, int key, JsonbValue *value,
								  const char *expected);

/* Raises invalid_text_representation: "<key> must be <expected>". */
pg_noreturn extern void json_object_reject(const JsonObjectSpec *spec, int key, JsonbValue *value,
										   const char *expected);

#endif /* COMBINE_CALC_JSON_OBJECT_H */
