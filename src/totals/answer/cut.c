/*
 * cut.c
 *	  Coarser times, such as date_trunc('day', at), and whether one cuts a bucket.
 *
 * We know nothing of what each function gives, and ask it.  All that we rely on is
 * that it never goes down as its time goes up, but where a zone's clock changes.  So
 * it is constant over a range if it is the same at both ends, and on both sides of
 * every change in between.
 */
#include "postgres.h"

#include "catalog/pg_collation.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "extension.h"
#include "time/bucket.h"
#include "totals/answer/cut.h"

#define NO_ZONE (-1)
#define SESSION_ZONE (-2)

/* A plan has each step as a list of its function and its number of arguments. */
typedef struct KnownStep
{
	Oid function;
	int time; /* the number of that argument */
	int zone; /* and of the zone's name */
	bool is_coarser;
} KnownStep;

static const KnownStep known_steps[] = {
	{F_DATE_TRUNC_TEXT_TIMESTAMPTZ, 1, SESSION_ZONE, true},
	{F_DATE_TRUNC_TEXT_TIMESTAMPTZ_TEXT, 1, 2, true},
	{F_DATE_TRUNC_TEXT_TIMESTAMP, 1, NO_ZONE, true},
	{F_DATE_BIN_INTERVAL_TIMESTAMPTZ_TIMESTAMPTZ, 1, NO_ZONE, true},
	{F_DATE_BIN_INTERVAL_TIMESTAMP_TIMESTAMP, 1, NO_ZONE, true},
	{F_DATE_TIMESTAMPTZ, 0, SESSION_ZONE, true},
	{F_DATE_TIMESTAMP, 0, NO_ZONE, true},
	{F_TIMEZONE_TEXT_TIMESTAMPTZ, 1, 0},
	{F_TIMEZONE_TEXT_TIMESTAMP, 1, 0},
	{F_TIMESTAMP_TIMESTAMPTZ, 0, SESSION_ZONE},
	{F_TIMESTAMPTZ_TIMESTAMP, 0, SESSION_ZONE},
	{F_TIMESTAMPTZ_DATE, 0, NO_ZONE},
	{F_TIMESTAMP_DATE, 0, NO_ZONE},
};

typedef struct Step
{
	KnownStep known;
	FunctionCallInfo call;
	Oid input_type;
	Oid result_type;
	pg_tz *zone;
	bool has_unknown_zone;
	struct Step *next; /* the one that takes its result */
} Step;

struct Cuts
{
	int count;
	Step **firsts;
	bool has_representative;
	Datum representative;
	NullableDatum *results; /* for that */
};

static KnownStep
known_step(Oid function)
{
	for (Size i = 0; i < lengthof(known_steps); i++)
		if (known_steps[i].function == function)
			return known_steps[i];
	return (KnownStep){is_our_function(function, "calc_bucket") ? function : InvalidOid,
					   BUCKET_ARG_AT, NO_ZONE, true};
}

static List *
read_steps(const Expr *expr, const Expr *time, bool is_last, List **arguments)
{
	const FuncExpr *call = (const FuncExpr *) expr;
	KnownStep step = IsA(call, FuncExpr) ? known_step(call->funcid) : (KnownStep){0};
	HeapTuple function;
	List *steps = NIL;
	List *args;

	if (!OidIsValid(step.function) || step.is_coarser != is_last)
		return NIL;
	function = SearchSysCache1(PROCOID, ObjectIdGetDatum(call->funcid));
	args = expand_function_arguments(call->args, false, call->funcresulttype, function);
	ReleaseSysCache(function);
	if (!equal(list_nth(args, step.time), time) &&
		(steps = read_steps(list_nth(args, step.time), time, false, arguments)) == NIL)
		return NIL;
	*arguments = list_concat(*arguments, list_delete_nth_cell(list_copy(args), step.time));
	return lappend(steps, list_make2_oid(call->funcid, list_length(args)));
}

List *
cut_read(const Expr *expr, const Expr *time, List **arguments)
{
	return read_steps(expr, time, true, arguments);
}

static Step *
create_steps(const List *steps, int first, Oid input_type)
{
	const List *items = first < list_length(steps) ? list_nth(steps, first) : NIL;
	FmgrInfo *function;
	Step *step;

	if (items == NIL)
		return NULL;
	function = palloc(sizeof(FmgrInfo));
	fmgr_info(linitial_oid(items), function);
	step = palloc(sizeof(Step));
	*step =
		(Step){known_step(function->fn_oid), palloc0(SizeForFunctionCallInfo(lsecond_oid(items))),
			   input_type, get_func_rettype(function->fn_oid)};
	InitFunctionCallInfoData(*step->call, function, (short) lsecond_oid(items),
							 DEFAULT_COLLATION_OID, NULL, NULL);
	step->next = create_steps(steps, first + 1, step->result_type);
	return step;
}

Cuts *
cuts_create(const List *list, Oid time_type)
{
	Cuts *cuts = palloc(sizeof(Cuts));

	*cuts = (Cuts){list_length(list), palloc(sizeof(Step *) * list_length(list)),
				   .results = palloc(sizeof(NullableDatum) * list_length(list))};
	for (int i = 0; i < cuts->count; i++)
		cuts->firsts[i] = create_steps(list_nth(list, i), 0, time_type);
	return cuts;
}

void
cuts_set_values(Cuts *cuts, const NullableDatum *values)
{
	cuts->has_representative = false;
	for (int i = 0; i < cuts->count; i++)
		for (Step *step = cuts->firsts[i]; step != NULL; step = step->next)
		{
			const NullableDatum *name =
				step->known.zone >= 0 ? &step->call->args[step->known.zone] : NULL;

			for (int n = 0; n < step->call->nargs; n++)
				if (n != step->known.time)
					step->call->args[n] = *values++;
			step->zone = step->known.zone == SESSION_ZONE ? session_timezone
						 : name != NULL && !name->isnull
							 ? pg_tzset(TextDatumGetCString(name->value))
							 : NULL;
			step->has_unknown_zone = name != NULL && step->zone == NULL;
		}
}

static NullableDatum
apply(const Step *step, NullableDatum time)
{
	FunctionCallInfo call = step->call;
	NullableDatum result = {.isnull = true};

	call->args[step->known.time] = time;
	for (int i = 0; i < call->nargs && call->flinfo->fn_strict; i++)
		if (call->args[i].isnull)
			return result;
	call->isnull = false;
	result.value = FunctionCallInvoke(call);
	return call->isnull ? (NullableDatum){.isnull = true} : (NullableDatum){result.value};
}

/* The end of the first stretch from `from` on with no clock change, but at most `last`. */
static int128
steady_until(pg_tz *zone, int128 from, int128 last)
{
	ZoneSpan span = zone_span_at(zone, from);
	int64 offset = span.offset;

	while (span.end <= last && (span = zone_span_at(zone, from = span.end)).offset == offset)
		;
	return span.offset == offset ? last : from - 1;
}

/* *value is what the last step has given so far, if *is_seen. */
static bool
is_constant(const Step *step, int128 first, int128 last, Datum *value, bool *is_seen)
{
	bool is_to_instant = step->zone != NULL && step->input_type != TIMESTAMPTZOID;

	if (step->has_unknown_zone || !IS_VALID_TIMESTAMP(first - 2 * USECS_PER_DAY) ||
		!IS_VALID_TIMESTAMP(last + 2 * USECS_PER_DAY) ||
		(is_to_instant && steady_until(step->zone, first - USECS_PER_DAY, last + USECS_PER_DAY) <
							  last + USECS_PER_DAY))
		return false;
	for (int128 end; first <= last; first = end + 1)
	{
		NullableDatum low = apply(step, (NullableDatum){time_to_datum(step->input_type, first)});
		NullableDatum high;

		end = step->zone != NULL && !is_to_instant ? steady_until(step->zone, first, last) : last;
		high = apply(step, (NullableDatum){time_to_datum(step->input_type, end)});
		if (low.isnull || high.isnull)
			return low.isnull && high.isnull;
		if (step->next != NULL
				? !is_constant(step->next, time_from_datum(step->result_type, low.value),
							   time_from_datum(step->result_type, high.value), value, is_seen)
				: low.value != high.value || (*is_seen && low.value != *value))
			return false;
		if (step->next == NULL)
			*value = low.value;
		*is_seen = true;
	}
	return true;
}

bool
cuts_spare(Cuts *cuts, int128 first, int128 last)
{
	for (int i = 0; i < cuts->count; i++)
		if (!is_constant(cuts->firsts[i], first, last, &(Datum){0}, &(bool){false}))
			return false;
	return true;
}

Datum
cuts_representative(Cuts *cuts, Datum time)
{
	bool is_same = cuts->has_representative;

	for (int i = 0; i < cuts->count; i++)
	{
		NullableDatum result = {time};

		for (const Step *step = cuts->firsts[i]; step != NULL; step = step->next)
			result = apply(step, result);
		is_same = is_same && result.isnull == cuts->results[i].isnull &&
				  result.value == cuts->results[i].value;
		cuts->results[i] = result;
	}
	if (!is_same)
		cuts->representative = time;
	cuts->has_representative = true;
	return cuts->representative;
}
