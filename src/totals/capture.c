/*
 * capture.c
 *	  The trigger on the source: a new row adds to its group, an old one makes it dirty.
 *
 * Nothing is ever subtracted, and a writer only appends, so it waits for no one.
 */
#include "postgres.h"

#include "catalog/partition.h"
#include "commands/trigger.h"
#include "executor/executor.h"
#include "replication/logicalworker.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "calc/stored.h"
#include "totals/evaluate.h"
#include "totals/leaves.h"
#include "totals/pending.h"

PG_FUNCTION_INFO_V1(calc_totals_queue);
PG_FUNCTION_INFO_V1(calc_totals_capture);
PG_FUNCTION_INFO_V1(calc_totals_keyed);
PG_FUNCTION_INFO_V1(calc_totals_keep_local);

/* What the trigger needs for one leaf. */
typedef struct Capture
{
	Totals *totals;
	Oid leaf;
	Evaluator *evaluator;
	bool runs_as_owner;
	bool is_frozen;
	bool was_restored;
	int128 frozen_before;
} Capture;

pg_noreturn static void
reject_call(const char *function)
{
	ereport(ERROR, errcode(ERRCODE_E_R_I_E_TRIGGER_PROTOCOL_VIOLATED),
			errmsg("%s must be called by a trigger that calc_totals_create() made", function));
}

/* One that is being detached still takes writes. */
static bool
is_leaf_of(Oid table, Oid source)
{
	while (table != source && get_rel_relispartition(table))
		table = get_partition_parent(table, true);
	return table == source;
}

/* A freeze waits for all writers and then invalidates the Store, so this can be kept. */
static void
read_horizon(Capture *capture)
{
	StoreScope scope = store_enter(capture->totals->store);
	Ledger ledger = ledger_read(capture->totals, GetLatestSnapshot());

	capture->is_frozen = ledger.is_frozen;
	capture->was_restored = !ledger.is_native;
	if (ledger.is_frozen)
		capture->frozen_before =
			bucket_time(capture->totals->definition->bucket, ledger.frozen_before);
	store_leave(scope);
}

static Capture *
create_capture(Totals *totals, Relation leaf, MemoryContext statement)
{
	MemoryContext context =
		AllocSetContextCreate(statement, "combine_calc capture", ALLOCSET_SMALL_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(context);
	Capture *capture = palloc0(sizeof(Capture));
	StoreScope scope;

	/* Anyone can put this trigger on a table of their own, naming another's totals. */
	if (!is_leaf_of(RelationGetRelid(leaf), totals->definition->source))
		reject_call(CAPTURE_FUNCTION);

	capture->totals = totals;
	capture->leaf = RelationGetRelid(leaf);
	capture->runs_as_owner = may_run_user_code(totals->definition);
	store_watch(totals->store, capture->leaf);
	if (totals->definition->bucket != NULL)
		read_horizon(capture);

	scope = store_become_owner(totals->store);
	capture->evaluator = evaluator_create(totals->definition, leaf);
	store_become_caller(scope);

	if (!capture->runs_as_owner)
	{
		MemoryContextSetParent(context, totals->store->context);
		MemoryContextSwitchTo(totals->store->context);
		totals->captures = lappend(totals->captures, capture);
	}
	MemoryContextSwitchTo(caller);
	return capture;
}

/* To parse the WHEN clause anew would be much of what we add to a one-row statement. */
static Oid
remembered_view(const Trigger *trigger)
{
	static struct
	{
		char *when;
		Oid view;
	} memos[64];
	size_t i = trigger->tgoid % lengthof(memos);

	if (trigger->tgqual == NULL)
		return InvalidOid;
	if (memos[i].when == NULL || strcmp(memos[i].when, trigger->tgqual) != 0)
	{
		Oid view = trigger_view(trigger->tgqual);
		char *when = MemoryContextStrdup(TopMemoryContext, trigger->tgqual);

		if (memos[i].when != NULL)
			pfree(memos[i].when);
		memos[i].when = when;
		memos[i].view = view;
	}
	return memos[i].view;
}

static Capture *
find_capture(const TriggerData *trigger, MemoryContext statement)
{
	Store *store = store_find(remembered_view(trigger->tg_trigger));
	Totals *totals;
	ListCell *cell;

	if (!TRIGGER_FIRED_AFTER(trigger->tg_event) || !TRIGGER_FIRED_FOR_ROW(trigger->tg_event) ||
		trigger->tg_trigger->tgdeferrable || store == NULL || strcmp(store->kind, TOTALS_KIND) != 0)
		reject_call(CAPTURE_FUNCTION);

	totals = totals_of(store);
	foreach(cell, totals->captures)
	{
		if (((Capture *) lfirst(cell))->leaf == RelationGetRelid(trigger->tg_relation))
			return lfirst(cell);
	}
	return create_capture(totals, trigger->tg_relation, statement);
}

static inline bool
passes_where(const Capture *capture)
{
	const Evaluator *evaluator = capture->evaluator;
	bool isnull;

	return evaluator->where == NULL ||
		   (DatumGetBool(ExecEvalExpr(evaluator->where, evaluator->context, &isnull)) && !isnull);
}

static inline bool
is_frozen(const Capture *capture)
{
	bool isnull;
	Datum time;

	if (!capture->is_frozen)
		return false;
	time = ExecEvalExpr(capture->evaluator->time, capture->evaluator->context, &isnull);
	return !isnull &&
		   bucket_time(capture->totals->definition->bucket, time) < capture->frozen_before;
}

/* An UPDATE that changes a row's partition fires as a DELETE and an INSERT. */
static inline bool
is_move(const TriggerData *trigger)
{
	return TRIGGER_FIRED_BY_DELETE(trigger->tg_event) &&
		   HeapTupleHeaderIndicatesMovedPartitions(trigger->tg_trigtuple->t_data);
}

static void
capture_old_row(const Capture *capture, const TriggerData *trigger)
{
	bool is_update = TRIGGER_FIRED_BY_UPDATE(trigger->tg_event) || is_move(trigger);
	TupleTableSlot *keys;

	capture->evaluator->context->ecxt_scantuple = trigger->tg_trigslot;
	if (is_update && is_frozen(capture))
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("cannot update a row whose totals in \"%s\" are frozen",
					   get_rel_name(capture->totals->store->relids[PART_VIEW])),
				errhint("Insert a correcting row instead."));
	if (!passes_where(capture) || is_frozen(capture))
		return;
	keys = ExecProject(capture->evaluator->keys);
	batch_mark_dirty(pending_batch(capture->totals), capture->leaf, keys);
}

static inline void
capture_new_row(const Capture *capture, TupleTableSlot *row)
{
	Oid leaf = capture->leaf;
	TupleTableSlot *keys;
	TupleTableSlot *args;

	capture->evaluator->context->ecxt_scantuple = row;
	if (!passes_where(capture))
		return;
	if (is_frozen(capture))
	{
		/* A dump's script turns this setting off.  Its rows are in the totals that it loaded. */
		if (capture->was_restored && !check_function_bodies)
			return;
		leaf = FROZEN_LEAF;
	}
	keys = ExecProject(capture->evaluator->keys);
	args = ExecProject(capture->evaluator->args);
	batch_add(pending_batch(capture->totals), leaf, keys, args);
}

static inline void
capture_change(const Capture *capture, const TriggerData *trigger)
{
	if (TRIGGER_FIRED_BY_INSERT(trigger->tg_event))
		capture_new_row(capture, trigger->tg_trigslot);
	else if (TRIGGER_FIRED_BY_DELETE(trigger->tg_event))
		capture_old_row(capture, trigger);
	else if (evaluator_inputs_differ(capture->evaluator, trigger->tg_trigslot, trigger->tg_newslot))
	{
		capture_old_row(capture, trigger);
		capture_new_row(capture, trigger->tg_newslot);
	}
}

/* The server calls it in memory that lasts for one row. */
Datum
calc_totals_capture(PG_FUNCTION_ARGS)
{
	const TriggerData *trigger = (TriggerData *) fcinfo->context;
	const Capture *capture = fcinfo->flinfo->fn_extra;

	if (!CALLED_AS_TRIGGER(fcinfo))
		reject_call(CAPTURE_FUNCTION);
	if (capture == NULL)
		capture = fcinfo->flinfo->fn_extra = find_capture(trigger, fcinfo->flinfo->fn_mcxt);

	if (capture->runs_as_owner)
	{
		StoreScope scope = store_become_owner(capture->totals->store);

		capture_change(capture, trigger);
		store_become_caller(scope);
	}
	else
		capture_change(capture, trigger);

	/* For a move, the server also tries the parent's UPDATE triggers, and then drops ours. */
	pending_rows_done(capture->totals->store->relids[PART_VIEW], is_move(trigger) ? 2 : 1);
	return PointerGetDatum(NULL);
}

/* The trigger's WHEN clause. */
Datum
calc_totals_queue(PG_FUNCTION_ARGS)
{
	pending_row_queued(PG_GETARG_OID(0));
	PG_RETURN_BOOL(true);
}

/* It wraps the argument of calc_combine_agg. */
Datum
calc_totals_keyed(PG_FUNCTION_ARGS)
{
	Calc scratch;
	const Calc *calc = calc_unpack(PG_GETARG_DATUM(0), &scratch);

	if (calc->keyed_by == 0 && (calc_has(calc, SLOT_FIRST) || calc_has(calc, SLOT_LAST)))
		ereport(ERROR, errcode(ERRCODE_DATA_EXCEPTION),
				errmsg("totals cannot combine a calc whose first and last have no key"),
				errdetail("The result would depend on the order of the rows."),
				errhint("Build it with calc_agg(value, at), or leave out first and last."));
	PG_RETURN_DATUM(PG_GETARG_DATUM(0));
}

/*
 * On the parts.  A publication FOR ALL TABLES sends those too, but a subscriber
 * keeps its own totals from the rows of the source.
 */
Datum
calc_totals_keep_local(PG_FUNCTION_ARGS)
{
	const TriggerData *trigger = (TriggerData *) fcinfo->context;

	if (!CALLED_AS_TRIGGER(fcinfo) || !TRIGGER_FIRED_FOR_ROW(trigger->tg_event))
		reject_call("calc_totals_keep_local");
	if (IsLogicalWorker())
		return PointerGetDatum(NULL);
	return PointerGetDatum(TRIGGER_FIRED_BY_UPDATE(trigger->tg_event) ? trigger->tg_newtuple
																	  : trigger->tg_trigtuple);
}
