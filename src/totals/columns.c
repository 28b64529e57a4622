/*
 * columns.c
 *	  The columns of the parts, and what is done with each, as SQL.
 */
#include "postgres.h"

#include "nodes/nodeFuncs.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/ruleutils.h"

#include "store/store.h"
#include "totals/columns.h"

char *
each_key(const Definition *definition, const char *pattern)
{
	StringInfoData list;

	initStringInfo(&list);
	for (int number = 1; number <= definition->nkeys; number++)
		appendStringInfo(&list, pattern, number);
	return list.data;
}

char *
key_name(const Definition *definition, const GroupKey *key)
{
	return psprintf("key_%d", (int) (key - definition->keys) + 1);
}

char *
type_sql(const ColumnType *type)
{
	char *name = format_type_with_typemod(type->oid, type->typmod);

	if (type->collation == get_typcollation(type->oid) || !OidIsValid(type->collation))
		return name;
	return psprintf("%s COLLATE %s", name, generate_collation_name(type->collation));
}

char *
combined_state(const Definition *definition, int number)
{
	const char *column = psprintf("total_%d", number + 1);

	switch (definition->states[number].kind)
	{
		case STATE_COUNT:
			return psprintf("sum(%s)::bigint", column);
		case STATE_ROWS:
		case STATE_CALCS:
			return psprintf("%s.calc_combine_agg(%s)", extension_schema_name(), column);
		case STATE_MIN:
			return psprintf("min(%s)", column);
		case STATE_MAX:
			return psprintf("max(%s)", column);
		case STATE_SUM:
			return psprintf("sum(%s)", column);
	}
	pg_unreachable();
}

char *
merged_state(const KeptState *state, const char *one, const char *other)
{
	switch (state->kind)
	{
		case STATE_ROWS:
		case STATE_CALCS:
			return psprintf("%s.calc_combine(%s, %s)", extension_schema_name(), one, other);
		case STATE_MIN:
			return psprintf("least(%s, %s)", one, other);
		case STATE_MAX:
			return psprintf("greatest(%s, %s)", one, other);
		case STATE_COUNT:
		case STATE_SUM:
			return psprintf("coalesce(%1$s + %2$s, %1$s, %2$s)", one, other);
	}
	pg_unreachable();
}

/* The final functions of sliding_sum and sliding_avg have the built-ins' result types. */
static char *
sum_or_mean(const char *which, const KeptState *state, const char *column)
{
	const char *type = state->shape.value_type == INT2OID	  ? "int2"
					   : state->shape.value_type == INT4OID	  ? "int4"
					   : state->shape.value_type == INT8OID	  ? "int8"
					   : state->shape.value_type == FLOAT4OID ? "float4"
					   : state->shape.value_type == FLOAT8OID ? "float8"
															  : "numeric";

	return psprintf("%1$s.sliding_%2$s_%3$s_result(%1$s.calc_state_of(%4$s))",
					extension_schema_name(), which, type, column);
}

char *
output_sql(const Definition *definition, const Output *output)
{
	char *column = psprintf("total_%d", output->number + 1);
	const KeptState *state;

	if (output->kind == OUTPUT_KEY)
		return key_name(definition, &definition->keys[output->number]);

	state = &definition->states[output->number];
	if (output->kind == OUTPUT_SUM || output->kind == OUTPUT_AVG)
		return sum_or_mean(output->kind == OUTPUT_SUM ? "sum" : "avg", state, column);
	if (output->kind == OUTPUT_QUOTIENT)
		return psprintf("%s / total_%d::float8", column, output->divisor + 1);

	/* With no GROUP BY there is a row even when there is nothing to combine. */
	if (definition->nkeys == 0 && state->kind == STATE_COUNT)
		return psprintf("coalesce(%s, 0)", column);
	if (definition->nkeys == 0 && state->kind == STATE_ROWS)
		return psprintf("coalesce(%s, '{\"count\": 0}')", column);
	return column;
}
