/*
 * leaves.c
 *	  The leaves of a source, and the evidence that all their changes were captured.
 *
 * Rows can come or go without firing our trigger in two ways: the leaf gets new
 * storage, as by TRUNCATE; or its trigger is altered, dropped or made anew, as
 * by DISABLE TRIGGER, DETACH and ATTACH.  So a fingerprint covers the storage
 * and the very version of the trigger's catalog row.
 *
 * Each of those commands waits for the leaf's writers.  A snapshot that sees
 * one therefore sees every row written before it, and all later writers log.
 * That lets a refresh certify a leaf without holding up anyone: it takes the
 * fingerprint and reads the rows under one snapshot.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/table.h"
#include "access/xact.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_trigger.h"
#include "commands/defrem.h"
#include "commands/tablecmds.h"
#include "commands/trigger.h"
#include "common/hashfn.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/rls.h"

#include "totals/leaves.h"

#define CAPTURE_EVENTS                                                                             \
	(TRIGGER_TYPE_ROW | TRIGGER_TYPE_INSERT | TRIGGER_TYPE_UPDATE | TRIGGER_TYPE_DELETE)

typedef struct CaptureTrigger
{
	int count; /* one, unless someone has meddled */
	Oid oid;
	NameData name;
	char enabled;
	bool is_whole; /* it fires for every change */
	TransactionId xmin;
	ItemPointerData place;
} CaptureTrigger;

List *
leaves_of(Oid source)
{
	List *leaves = NIL;
	ListCell *cell;

	LockRelationOid(source, AccessShareLock);
	foreach(cell, find_all_inheritors(source, AccessShareLock, NULL))
	{
		if (get_rel_relkind(lfirst_oid(cell)) != RELKIND_PARTITIONED_TABLE)
			leaves = lappend_oid(leaves, lfirst_oid(cell));
	}
	list_sort(leaves, list_oid_cmp);
	return leaves;
}

Oid
trigger_view(const char *when)
{
	const FuncExpr *call = stringToNode(when);
	const Const *view;

	if (call == NULL || !IsA(call, FuncExpr) || list_length(call->args) != 1)
		return InvalidOid;
	view = linitial(call->args);
	if (!IsA(view, Const) || view->consttype != REGCLASSOID || view->constisnull)
		return InvalidOid;
	return DatumGetObjectId(view->constvalue);
}

static CaptureTrigger
find_trigger(const Totals *totals, Oid table, Snapshot snapshot)
{
	Relation catalog = table_open(TriggerRelationId, AccessShareLock);
	CaptureTrigger found = {0};
	ScanKeyData key;
	SysScanDesc scan;
	HeapTuple tuple;

	ScanKeyInit(&key, Anum_pg_trigger_tgrelid, BTEqualStrategyNumber, F_OIDEQ,
				ObjectIdGetDatum(table));
	scan = systable_beginscan(catalog, TriggerRelidNameIndexId, true, snapshot, 1, &key);
	while (HeapTupleIsValid(tuple = systable_getnext(scan)))
	{
		Form_pg_trigger trigger = (Form_pg_trigger) GETSTRUCT(tuple);
		bool isnull;
		Datum when =
			heap_getattr(tuple, Anum_pg_trigger_tgqual, RelationGetDescr(catalog), &isnull);

		if (trigger->tgfoid != totals->trigger_function || isnull ||
			trigger_view(TextDatumGetCString(when)) != totals->store->relids[PART_VIEW])
			continue;
		found = (CaptureTrigger){.count = found.count + 1,
								 .oid = trigger->oid,
								 .name = trigger->tgname,
								 .enabled = trigger->tgenabled,
								 .is_whole =
									 trigger->tgtype == CAPTURE_EVENTS && trigger->tgattr.dim1 == 0,
								 .xmin = HeapTupleHeaderGetRawXmin(tuple->t_data),
								 .place = tuple->t_self};
	}
	systable_endscan(scan);
	table_close(catalog, AccessShareLock);
	return found;
}

/* A transaction sees its own commands, even if its snapshot is older than their waiting. */
static bool
outruns_snapshot(TransactionId xmin, Snapshot snapshot)
{
	return snapshot != NULL && IsolationUsesXactSnapshot() &&
		   TransactionIdIsCurrentTransactionId(xmin);
}

/* InvalidOid if a crash would empty it, or another server holds its rows. */
static Oid
find_storage(Oid leaf, Snapshot snapshot)
{
	Relation catalog = table_open(RelationRelationId, AccessShareLock);
	Oid storage = InvalidOid;
	ScanKeyData key;
	SysScanDesc scan;
	HeapTuple tuple;

	ScanKeyInit(&key, Anum_pg_class_oid, BTEqualStrategyNumber, F_OIDEQ, ObjectIdGetDatum(leaf));
	scan = systable_beginscan(catalog, ClassOidIndexId, true, snapshot, 1, &key);
	if (HeapTupleIsValid(tuple = systable_getnext(scan)))
	{
		Form_pg_class table = (Form_pg_class) GETSTRUCT(tuple);

		if (table->relkind == RELKIND_RELATION &&
			table->relpersistence == RELPERSISTENCE_PERMANENT &&
			!outruns_snapshot(HeapTupleHeaderGetRawXmin(tuple->t_data), snapshot))
			storage = table->relfilenode;
	}
	systable_endscan(scan);
	table_close(catalog, AccessShareLock);
	return storage;
}

uint64
leaf_fingerprint(const Totals *totals, Oid leaf, Snapshot snapshot)
{
	CaptureTrigger trigger = find_trigger(totals, leaf, snapshot);
	uint32 facts[] = {find_storage(leaf, snapshot), trigger.oid, trigger.xmin,
					  ItemPointerGetBlockNumberNoCheck(&trigger.place),
					  ItemPointerGetOffsetNumberNoCheck(&trigger.place)};

	if (!OidIsValid(facts[0]) || trigger.count != 1 || !trigger.is_whole ||
		trigger.enabled != TRIGGER_FIRES_ALWAYS || outruns_snapshot(trigger.xmin, snapshot) ||
		check_enable_rls(totals->definition->source, totals->store->owner, true) == RLS_ENABLED)
		return NO_FINGERPRINT;
	return hash_bytes_extended((const unsigned char *) facts, sizeof(facts), 0) | 1;
}

List *
leaves_trusted(const Totals *totals, const List *leaves, const Ledger *ledger)
{
	List *trusted = NIL;
	ListCell *cell;

	foreach(cell, leaves)
	{
		if (ledger_certifies(ledger, lfirst_oid(cell),
							 leaf_fingerprint(totals, lfirst_oid(cell), NULL)))
			trusted = lappend_oid(trusted, lfirst_oid(cell));
	}
	return trusted;
}

static void
enable_always(Oid table, const char *trigger)
{
	store_run(psprintf("ALTER TABLE %s ENABLE ALWAYS TRIGGER %s", relation_name(table),
					   quote_identifier(trigger)));
}

static void
create_trigger(const Totals *totals, const List *leaves)
{
	Oid source = totals->definition->source;
	const char *view = get_rel_name(totals->store->relids[PART_VIEW]);
	const char *name = makeObjectName(view, NULL, "calc");
	ListCell *cell;

	/* A statement that is already writing would carry on without the trigger. */
	foreach(cell, leaves)
	{
		Relation leaf = table_open(lfirst_oid(cell), NoLock);

		CheckTableNotInUse(leaf, "CREATE TRIGGER");
		table_close(leaf, NoLock);
	}
	for (int i = 1; OidIsValid(get_trigger_oid(source, name, true)); i++)
		name = makeObjectName(view, NULL, psprintf("calc%d", i));

	store_run(psprintf("CREATE TRIGGER %1$s AFTER INSERT OR UPDATE OR DELETE ON %2$s FOR EACH ROW"
					   " WHEN (%3$s.calc_totals_queue(%4$s::regclass))"
					   " EXECUTE FUNCTION %3$s." CAPTURE_FUNCTION "()",
					   quote_identifier(name), relation_name(source), extension_schema_name(),
					   quote_literal_cstr(totals->store->names[PART_VIEW])));
	enable_always(source, name);
}

static bool
may_alter(Oid table)
{
	return has_privs_of_role(GetUserId(), relation_owner(table));
}

void
leaves_mend_triggers(const Totals *totals, const List *leaves)
{
	Oid source = totals->definition->source;
	bool holds_up_writers = false;
	ListCell *cell;

	if (find_trigger(totals, source, NULL).count == 0 && may_alter(source))
		create_trigger(totals, leaves);

	foreach(cell, leaves)
	{
		Oid leaf = lfirst_oid(cell);
		CaptureTrigger trigger = find_trigger(totals, leaf, NULL);

		if (trigger.count != 1 || trigger.enabled == TRIGGER_FIRES_ALWAYS ||
			trigger.enabled == TRIGGER_DISABLED || !may_alter(leaf))
			continue;

		/* To wait for one leaf while holding another could deadlock with a writer of both. */
		if (holds_up_writers && !ConditionalLockRelationOid(leaf, ShareRowExclusiveLock))
			continue;
		enable_always(leaf, NameStr(trigger.name));
		holds_up_writers = true;
	}
}
