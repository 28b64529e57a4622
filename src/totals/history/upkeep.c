/*
 * upkeep.c
 *	  calc_keep and calc_upkeep: from a standing rule to the chores that it makes due.
 *
 * Most often nothing is due, and to find that out takes only a reader's locks.
 */
#include "postgres.h"

#include "access/table.h"
#include "access/xact.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "tcop/utility.h"
#include "utils/acl.h"
#include "utils/fmgrprotos.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"

#include "argument.h"
#include "rollup/condition.h"
#include "store/catalog.h"
#include "store/run.h"
#include "totals/core/find.h"
#include "totals/guard/closing.h"
#include "totals/guard/time_column.h"
#include "totals/history/partitions.h"
#include "totals/history/restoring.h"
#include "totals/history/retire.h"
#include "totals/history/retire_check.h"
#include "totals/history/time_ranges.h"
#include "totals/history/upkeep.h"
#include "totals/read/reader.h"
#include "totals/storage/history.h"
#include "totals/storage/locks.h"

PG_FUNCTION_INFO_V1(calc_set_rule);
PG_FUNCTION_INFO_V1(calc_upkeep);

extern Datum calc_totals_expire(PG_FUNCTION_ARGS);

/* Each takes several locks until the transaction ends.  The next call makes the rest. */
#define MAX_NEW_PARTITIONS 200

/* Grids that share no boundary within this many steps are taken never to. */
#define MAX_BOUNDARY_STEPS 1000

typedef struct RuleChore
{
	Chore chore;
	const KeepRule *rule;
	TimestampTz before;
	bool is_due;
} RuleChore;

static bool
is_view(Oid relid)
{
	return get_rel_relkind(relid) == RELKIND_VIEW;
}

static Oid
table_under(Oid relid)
{
	return is_view(relid) ? totals_table(totals_find(relid)) : relid;
}

static TimestampTz
time_at_age(const KeepRule *rule)
{
	if (rule->age == NULL)
		return DT_NOBEGIN;
	return DatumGetTimestampTz(DirectFunctionCall2(timestamptz_mi_interval,
												   TimestampTzGetDatum(GetCurrentTimestamp()),
												   IntervalPGetDatum(rule->age)));
}

/* The latest that cuts no bucket which must be whole. */
static TimestampTz
common_boundary(const KeepRule *rule, TimestampTz before)
{
	TimestampTz last = DT_NOEND;
	ListCell *cell;

	for (int i = 0; i < MAX_BOUNDARY_STEPS && before != last; i++)
	{
		last = before;
		foreach(cell, totals_of_rows_in(rule->relid))
			if (needs_whole_groups(totals_keeping_history(lfirst_oid(cell))))
				before = start_of_bucket(totals_find(lfirst_oid(cell)), rule->relid, rule->column,
										 before);
	}
	return before;
}

static void
check_is_no_partition(Oid table)
{
	if (get_rel_relispartition(table))
		ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
				errmsg("the partition \"%s\" cannot have a rule of its own", get_rel_name(table)),
				errhint("Give the rule to \"%s\".", get_rel_name(root_of(table))));
}

static TimestampTz
retirement_time(const KeepRule *rule)
{
	check_is_no_partition(rule->relid);
	if (rule->age == NULL)
		return DT_NOBEGIN;
	return common_boundary(rule, start_of_partition(rule, time_at_age(rule)));
}

static void
check_may_expire(const Totals *totals)
{
	if (totals->rollup->bucket == NULL)
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("the history of \"%s\" has no age", totals_name(totals)),
				errdetail("Its query must have exactly one calc_bucket key, on a constant grid."));
}

static bool
has_history_before(Totals *totals, TimestampTz before)
{
	GroupKey *bucket = totals->rollup->bucket;
	Oid type = bucket->type.oid;
	Datum first_later =
		time_to_datum(type, grid_floor(&bucket->grid, time_as_of_type(before, type)));
	Reading *reading;
	Reader *reader;
	bool found;

	push_new_snapshot();
	reading = reading_begin(totals, GetActiveSnapshot(), NULL);
	reader = reader_open(reading, totals, NULL, READ_RETIRED);
	reader_start(
		reader,
		list_make1(condition_on_key(totals->rollup, bucket, BTLessStrategyNumber, first_later)),
		true, false);
	found = reader_next(reader) != NULL;
	reader_close(reader);
	reading_end(reading);
	PopActiveSnapshot();
	return found;
}

/* For look_briefly(). */
static void
consider_rule(void *argument)
{
	RuleChore *chore = argument;
	const KeepRule *rule = chore->rule;

	LockRelationOid(rule->relid, AccessShareLock);
	check_not_restoring(table_under(rule->relid));
	declare_restored(table_under(rule->relid));
	if (!is_view(rule->relid))
		chore->before = retirement_time(rule);
	else if (rule->age != NULL)
	{
		check_may_expire(totals_find(rule->relid));
		chore->before = time_at_age(rule);
		chore->is_due = has_history_before(totals_find(rule->relid), chore->before);
	}
}

/* The owner may have thought better of the rule while we waited for the locks. */
static bool
confirm_rule(Chore *chore, bool is_alone)
{
	const KeepRule *planned = ((RuleChore *) chore)->rule;
	const KeepRule *rule = rule_of(chore->relid);

	if (rule == NULL || rule->version != planned->version ||
		relation_owner(chore->relid) != GetUserId())
		ereport(ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
				errmsg("the rule of \"%s\" has just been changed", get_rel_name(chore->relid)),
				errhint("Call calc_upkeep() again."));
	return true;
}

static bool
expire_history(Chore *chore, bool is_alone)
{
	TimestampTz before = ((RuleChore *) chore)->before;

	confirm_rule(chore, is_alone);
	if (has_history_before(totals_find(chore->relid), before))
		DirectFunctionCall2(calc_totals_expire, ObjectIdGetDatum(chore->relid),
							TimestampTzGetDatum(before));
	return true;
}

/* Rows are moved first, as no refresh may come between a retirement's two steps. */
static void
plan_for_source(Upkeep *upkeep, RuleChore *confirmation, int max_partitions)
{
	const KeepRule *rule = upkeep->rule;
	Chore *partitioning = NULL;
	Chore *retirement = NULL;

	if (rule->width != NULL)
		partitioning =
			partitioning_if_due(rule, confirmation->before, max_partitions, &upkeep->is_partial);
	if (confirmation->before != DT_NOBEGIN)
		upkeep->retirement = retirement = retirement_if_due(
			rule->relid, get_attname(rule->relid, rule->column, false), confirmation->before);
	if (partitioning != NULL || retirement != NULL)
		upkeep->chores = list_make1(confirmation);
	if (partitioning != NULL)
		upkeep->chores = lappend(upkeep->chores, partitioning);
	if (retirement != NULL)
		upkeep->chores = lappend(upkeep->chores, retirement);
}

static ChoreOwner *
owner_of(const KeepRule *rule)
{
	ChoreOwner *owner = palloc(sizeof(ChoreOwner));

	*owner = (ChoreOwner){relation_owner(rule->relid), rule->zone};
	return owner;
}

static void
name_rule(void *name)
{
	errcontext("upkeep of %s", (const char *) name);
}

/* A retirement that is under way may give a view history that is already too old. */
static Upkeep
plan(Oid relid, int max_partitions, const List *retiring)
{
	Upkeep upkeep = {rule_of(relid)};
	ErrorContextCallback namer = {error_context_stack, name_rule, relation_name(relid)};
	RuleChore *chore = palloc(sizeof(RuleChore));
	const ChoreOwner *owner;
	StoreScope scope;
	ListCell *cell;

	if (upkeep.rule == NULL || namer.arg == NULL)
		return (Upkeep){0};
	owner = owner_of(upkeep.rule);
	*chore = (RuleChore){
		{relid, NoLock, is_view(relid) ? expire_history : confirm_rule}, upkeep.rule, DT_NOBEGIN};
	error_context_stack = &namer;
	scope = chore_become(owner);
	look_briefly(consider_rule, chore);
	if (!is_view(relid))
		plan_for_source(&upkeep, chore, max_partitions);
	else if (chore->is_due ||
			 (upkeep.rule->age != NULL && list_member_oid(retiring, root_of(table_under(relid)))))
		upkeep.chores = list_make1(chore);
	store_become_caller(scope);
	error_context_stack = namer.previous;
	foreach(cell, upkeep.chores)
		((Chore *) lfirst(cell))->owner = owner;
	return upkeep;
}

Upkeep
upkeep_plan(Oid relid, int max_partitions)
{
	return plan(relid, max_partitions, NIL);
}

static bool
is_same_error(const char *one, const char *other)
{
	return one == NULL || other == NULL ? one == other : strcmp(one, other) == 0;
}

/* As the owner, under the maintenance lock. */
static void
write_note(const Totals *totals, const char *error, TimestampTz due)
{
	Control *control;

	push_new_snapshot();
	control = control_read(totals, GetActiveSnapshot());
	control->upkeep_error = error;
	if (due != DT_NOEND)
		control->upkeep_due = due;
	control_write(totals, control);
	PopActiveSnapshot();
}

bool
upkeep_note(Oid view, const char *error, TimestampTz due)
{
	const Totals *totals = totals_try(store_find(view));
	StoreScope scope;

	if (totals == NULL ||
		(due == DT_NOEND && is_same_error(control_read(totals, NULL)->upkeep_error, error)))
		return true;
	scope = store_become(totals->store->owner);
	totals = totals_lock(view, LOCK_FOR_WORKER);
	if (totals != NULL)
		write_note(totals, error, due);
	store_become_caller(scope);
	return totals != NULL;
}

/* A view shows its own rule's failure, or else its source's. */
static void
clear_errors(const List *followed)
{
	ListCell *cell;
	ListCell *view;

	foreach(cell, followed)
	{
		if (is_view(lfirst_oid(cell)))
			upkeep_note(lfirst_oid(cell), NULL, DT_NOEND);
		else
			foreach(view, totals_of_rows_in(lfirst_oid(cell)))
				upkeep_note(lfirst_oid(view), NULL, DT_NOEND);
	}
}

Datum
calc_upkeep(PG_FUNCTION_ARGS)
{
	List *sources = NIL;
	List *views = NIL;
	List *retiring = NIL;
	List *chores = NIL;
	ListCell *cell;

	PreventCommandIfReadOnly("calc_upkeep()");
	require_read_committed("calc_upkeep()");
	foreach(cell, relations_with_rules())
	{
		if (!has_privs_of_role(GetUserId(), relation_owner(lfirst_oid(cell))))
			continue;
		if (is_view(lfirst_oid(cell)))
			views = lappend_oid(views, lfirst_oid(cell));
		else
			sources = lappend_oid(sources, lfirst_oid(cell));
	}
	foreach(cell, list_concat_copy(sources, views))
	{
		Upkeep upkeep = plan(lfirst_oid(cell), MAX_NEW_PARTITIONS, retiring);

		chores = list_concat(chores, upkeep.chores);
		if (upkeep.retirement != NULL)
			retiring = lappend_oid(retiring, lfirst_oid(cell));
	}
	if (chores != NIL)
		chores_run(chores);
	clear_errors(list_concat(sources, views));
	PG_RETURN_VOID();
}

/* So that the next write has the worker look at the new rule. */
static void
make_due(const List *bases)
{
	ListCell *cell;

	foreach(cell, bases)
	{
		const Totals *base = totals_keeping_history(lfirst_oid(cell));
		StoreScope scope = store_become(base->owner);

		write_note(base, NULL, DT_NOBEGIN);
		control_announce(base);
		store_become_caller(scope);
	}
}

static void
keep_view(const KeepRule *rule)
{
	Totals *totals = totals_lock(rule->relid, LOCK_FOR_MAINTENANCE);

	if (rule->width != NULL)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("the totals \"%s\" have no partitions", totals_name(totals)),
				errhint("Give partition_width for their source, \"%s\".",
						get_rel_name(totals_table(totals))));
	if (rule->age != NULL)
		check_may_expire(totals);
	declare_restored(totals_table(totals));
	make_due(list_make1_oid(totals->base->view));
	upkeep_note(rule->relid, NULL, DT_NOEND);
	rule_write(rule);
}

/* Whatever would stop every upkeep is refused now. */
static bool
write_source_rule(Chore *chore, bool is_alone)
{
	const KeepRule *rule = ((RuleChore *) chore)->rule;

	check_owns_source(rule->relid);
	if (rule->age != NULL)
		check_may_retire(rule->relid);
	declare_restored(rule->relid);
	make_due(totals_of_rows_in(rule->relid));
	rule_write(rule);
	return true;
}

/* For look_briefly(): a lock that stayed would be in the way of another's final ones. */
static void
choose_column(void *argument)
{
	KeepRule *rule = argument;

	rule->column = closing_of(rule->relid).column;
	if (rule->column == InvalidAttrNumber)
		rule->column = find_time_column(rule->relid, NULL);
}

static void
consider_new_rule(void *argument)
{
	RuleChore *chore = argument;

	LockRelationOid(chore->rule->relid, AccessShareLock);
	chore->before = retirement_time(chore->rule);
}

/* It makes the first partitions, so that the table can be written, but removes nothing. */
static void
keep_source(KeepRule *rule)
{
	RuleChore writing = {{rule->relid, AccessExclusiveLock, NULL, write_source_rule}, rule};
	List *chores = list_make1(&writing);
	Chore *partitioning = NULL;
	StoreScope scope;

	check_owns_source(rule->relid);
	writing.chore.owner = owner_of(rule);
	if (rule->age != NULL || rule->width != NULL)
	{
		if (totals_of_rows_in(rule->relid) == NIL)
			ereport(
				ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("\"%s\" has no totals", get_rel_name(rule->relid)),
				errhint("Create totals first. It is writes to them that have a rule followed."));
		writing.chore.mode = ShareRowExclusiveLock;
		look_briefly(choose_column, rule);
		look_briefly(consider_new_rule, &writing);
	}
	scope = chore_become(writing.chore.owner);
	if (rule->width != NULL)
		partitioning = partitioning_if_due(rule, writing.before, MAX_NEW_PARTITIONS, &(bool){0});
	store_become_caller(scope);
	if (partitioning != NULL)
	{
		partitioning->owner = writing.chore.owner;
		chores = lappend(chores, partitioning);
	}
	chores_run(chores);
	if (rule->age != NULL)
		warn_if_published(rule->relid);
}

Datum
calc_set_rule(PG_FUNCTION_ARGS)
{
	KeepRule rule = {PG_GETARG_OID(0), .zone = pstrdup(pg_get_timezone_name(session_timezone))};

	check_not_null(PG_ARGISNULL(0), "name");
	PreventCommandIfReadOnly("calc_keep()");
	require_read_committed("calc_keep()");
	if (!PG_ARGISNULL(1))
		check_age(rule.age = PG_GETARG_INTERVAL_P(1), "age");
	if (!PG_ARGISNULL(2))
		check_age(rule.width = PG_GETARG_INTERVAL_P(2), "partition_width");

	/* It is an error if that is out of range. */
	time_at_age(&rule);
	if (is_view(rule.relid))
		keep_view(&rule);
	else
		keep_source(&rule);
	PG_RETURN_VOID();
}
