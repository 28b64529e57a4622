/*
 * policy_input.h
 *	  Refusing the times in a policy's JSON that the server would misread in silence.
 */
#ifndef COMBINE_CALC_POLICY_INPUT_H
#define COMBINE_CALC_POLICY_INPUT_H

#include "calc/json_object.h"

/* Both take a string that the server's own input function has accepted. */
extern void check_interval_text(const JsonObjectSpec *spec, int key, JsonbValue *value);
extern void check_origin_text(const JsonObjectSpec *spec, int key, JsonbValue *value,
							  bool is_in_utc);

#endif /* COMBINE_CALC_POLICY_INPUT_H */
