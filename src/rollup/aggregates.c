/*
 * aggregates.c
 *	  Which of the aggregates that we know a call is.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/transam.h"
#include "catalog/pg_aggregate.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"
#include "utils/typcache.h"

#include "calc/variance.h"
#include "extension.h"
#include "rollup/aggregates.h"

static const struct
{
	const char *name;
	KnownAggregate aggregate;
} known[] = {
	{"count", {AGGREGATE_COUNT}},
	{"sum", {AGGREGATE_SUM}},
	{"avg", {AGGREGATE_AVG}},
	{"min", {AGGREGATE_MIN}},
	{"max", {AGGREGATE_MAX}},
	{"bool_and", {AGGREGATE_MIN}},
	{"every", {AGGREGATE_MIN}},
	{"bool_or", {AGGREGATE_MAX}},
	{"bit_and", {AGGREGATE_BITS}},
	{"bit_or", {AGGREGATE_BITS}},
	{"variance", {AGGREGATE_VARIANCE, VARIANCE_OF_SAMPLE, KEEP_STATS}},
	{"var_samp", {AGGREGATE_VARIANCE, VARIANCE_OF_SAMPLE, KEEP_STATS}},
	{"var_pop", {AGGREGATE_VARIANCE, VARIANCE_OF_POPULATION, KEEP_STATS}},
	{"stddev", {AGGREGATE_VARIANCE, VARIANCE_ROOT, KEEP_STATS}},
	{"stddev_samp", {AGGREGATE_VARIANCE, VARIANCE_ROOT, KEEP_STATS}},
	{"stddev_pop", {AGGREGATE_VARIANCE, VARIANCE_OF_POPULATION | VARIANCE_ROOT, KEEP_STATS}},
	{"calc_agg", {AGGREGATE_CALC, .is_ours = true}},
	{"calc_stats", {AGGREGATE_CALC, .keeps = KEEP_STATS, .is_ours = true}},
	{"calc_sketch", {AGGREGATE_CALC, .keeps = KEEP_SKETCH, .is_ours = true}},
	{"calc_combine_agg", {AGGREGATE_CALC_COMBINE, .is_ours = true}},
	{"first_by", {AGGREGATE_FIRST_BY, .is_ours = true}},
	{"last_by", {AGGREGATE_LAST_BY, .is_ours = true}},
	{"sliding_sum", {AGGREGATE_SUM, .is_ours = true}},
	{"sliding_avg", {AGGREGATE_AVG, .is_ours = true}},
	{"sliding_min", {AGGREGATE_MIN, .is_ours = true}},
	{"sliding_max", {AGGREGATE_MAX, .is_ours = true}},
	{"sliding_variance", {AGGREGATE_VARIANCE, VARIANCE_OF_SAMPLE, KEEP_STATS, true}},
	{"sliding_stddev", {AGGREGATE_VARIANCE, VARIANCE_ROOT, KEEP_STATS, true}},
};

/* Another extension's min and max declare their order, as the planner's own shortcut needs. */
static AggregateKind
kind_by_sort_operator(Oid function)
{
	Oid order = GetSysCacheOid1(AGGFNOID, Anum_pg_aggregate_aggsortop, ObjectIdGetDatum(function));
	const TypeCacheEntry *type;

	if (!OidIsValid(order) || get_typtype(get_func_rettype(function)) != TYPTYPE_BASE)
		return AGGREGATE_OTHER;
	type = lookup_type_cache(get_func_rettype(function), TYPECACHE_LT_OPR | TYPECACHE_GT_OPR);
	return order == type->lt_opr   ? AGGREGATE_MIN
		   : order == type->gt_opr ? AGGREGATE_MAX
								   : AGGREGATE_OTHER;
}

KnownAggregate
aggregate_identify(Oid function)
{
	bool is_built_in = function < FirstGenbkiObjectId;
	const char *name = is_built_in ? get_func_name(function) : extension_function_name(function);

	if (name == NULL)
		return (KnownAggregate){kind_by_sort_operator(function)};
	for (Size i = 0; i < lengthof(known); i++)
		if (known[i].aggregate.is_ours != is_built_in && strcmp(known[i].name, name) == 0)
			return known[i].aggregate;
	return (KnownAggregate){AGGREGATE_OTHER, .is_ours = !is_built_in};
}
