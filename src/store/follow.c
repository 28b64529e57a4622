/*
 * follow.c
 *	  Parts follow their main relation: into a schema, to an owner, and when it is dropped.
 *
 * A part is tied to its main relation by an automatic dependency.  pg_dump
 * loses those, so an event trigger records them whenever a link is created.
 * Anyone can write a link that names another's table, so a tie is made only
 * between relations of one owner, and only tied parts follow.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/table.h"
#include "access/xact.h"
#include "catalog/dependency.h"
#include "catalog/namespace.h"
#include "catalog/pg_depend.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_trigger.h"
#include "commands/event_trigger.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "tcop/utility.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"

#include "compat.h"
#include "store/link.h"

PG_FUNCTION_INFO_V1(calc_store_follow);
PG_FUNCTION_INFO_V1(calc_drop);

/* The objects of a catalog that depend on the relation in that way. */
static List *
dependents(Oid relid, Oid catalog, DependencyType type)
{
	Relation depend = table_open(DependRelationId, AccessShareLock);
	List *objects = NIL;
	ScanKeyData keys[2];
	SysScanDesc scan;
	HeapTuple tuple;

	ScanKeyInit(&keys[0], Anum_pg_depend_refclassid, BTEqualStrategyNumber, F_OIDEQ,
				ObjectIdGetDatum(RelationRelationId));
	ScanKeyInit(&keys[1], Anum_pg_depend_refobjid, BTEqualStrategyNumber, F_OIDEQ,
				ObjectIdGetDatum(relid));
	scan = systable_beginscan(depend, DependReferenceIndexId, true, NULL, 2, keys);
	while (HeapTupleIsValid(tuple = systable_getnext(scan)))
	{
		Form_pg_depend row = (Form_pg_depend) GETSTRUCT(tuple);

		if (row->classid == catalog && row->deptype == type)
			objects = lappend_oid(objects, row->objid);
	}
	systable_endscan(scan);
	table_close(depend, AccessShareLock);
	return objects;
}

/* NULL if it is gone. */
static Form_pg_trigger
read_trigger(Oid trigger)
{
	Relation triggers = table_open(TriggerRelationId, AccessShareLock);
	HeapTuple tuple = get_catalog_object_by_oid(triggers, Anum_pg_trigger_oid, trigger);

	table_close(triggers, AccessShareLock);
	return tuple ? (Form_pg_trigger) GETSTRUCT(tuple) : NULL;
}

/* By the link's own dependency, which unlike a tie survives pg_upgrade. */
Store *
store_of_part(Oid part)
{
	ListCell *cell;

	foreach(cell, dependents(part, TriggerRelationId, DEPENDENCY_NORMAL))
	{
		const FormData_pg_trigger *trigger = read_trigger(lfirst_oid(cell));
		Store *store = trigger && relation_owner(trigger->tgrelid) == relation_owner(part)
						   ? store_find(trigger->tgrelid)
						   : NULL;

		for (int i = 1; store != NULL && i < store->nrelations; i++)
			if (store->relids[i] == part)
				return store;
	}
	return NULL;
}

static bool
is_tied(const Store *store, int part)
{
	return list_member_oid(dependents(store->relids[0], RelationRelationId, DEPENDENCY_AUTO),
						   store->relids[part]);
}

static void
tie_parts(const Store *store)
{
	for (int i = 1; i < store->nrelations; i++)
	{
		ObjectAddress main = {RelationRelationId, store->relids[0], 0};
		ObjectAddress part = {RelationRelationId, store->relids[i], 0};

		if (relation_owner(part.objectId) == store->owner && !is_tied(store, i))
			recordDependencyOn(&part, &main, DEPENDENCY_AUTO);
	}
	CommandCounterIncrement();
}

/* As the user who gave the command, so with all the usual checks. */
static void
alter_relation(Oid relid, const char *action, const char *name)
{
	SPI_connect();
	store_run(
		psprintf("ALTER TABLE %s %s %s", relation_name(relid), action, quote_identifier(name)));
	SPI_finish();
}

static void
follow_owner(const Store *store)
{
	for (int i = 1; i < store->nrelations; i++)
		if (is_tied(store, i) && relation_owner(store->relids[i]) != store->owner)
			alter_relation(store->relids[i], "OWNER TO", GetUserNameFromId(store->owner, false));
}

static void
follow_schema(const Store *store)
{
	Oid schema = get_rel_namespace(store->relids[0]);

	for (int i = 1; i < store->nrelations; i++)
		if (is_tied(store, i) && get_rel_namespace(store->relids[i]) != schema)
			alter_relation(store->relids[i], "SET SCHEMA", get_namespace_name(schema));
}

static Store *
store_named(const RangeVar *name)
{
	return store_find(RangeVarGetRelid(name, NoLock, true));
}

static bool
changes_owner(const AlterTableStmt *statement)
{
	ListCell *cell;

	foreach(cell, statement->cmds)
		if (lfirst_node(AlterTableCmd, cell)->subtype == AT_ChangeOwner)
			return true;
	return false;
}

Datum
calc_store_follow(PG_FUNCTION_ARGS)
{
	const Store *store;
	Node *command;

	if (!CALLED_AS_EVENT_TRIGGER(fcinfo))
		ereport(ERROR, errcode(ERRCODE_E_R_I_E_EVENT_TRIGGER_PROTOCOL_VIOLATED),
				errmsg("calc_store_follow must be called as an event trigger"));
	command = ((EventTriggerData *) fcinfo->context)->parsetree;

	if (IsA(command, CreateTrigStmt))
	{
		const CreateTrigStmt *statement = (CreateTrigStmt *) command;

		if (strcmp(strVal(llast(statement->funcname)), LINK_FUNCTION) == 0 &&
			(store = store_named(statement->relation)) != NULL &&
			has_privs_of_role(GetUserId(), store->owner))
			tie_parts(store);
	}
	else if (IsA(command, AlterTableStmt))
	{
		const AlterTableStmt *statement = (AlterTableStmt *) command;

		if (changes_owner(statement) && (store = store_named(statement->relation)) != NULL)
			follow_owner(store);
	}
	else if (IsA(command, AlterObjectSchemaStmt))
	{
		const AlterObjectSchemaStmt *statement = (AlterObjectSchemaStmt *) command;

		if (statement->relation != NULL &&
			(store = store_find(get_relname_relid(
				 statement->relation->relname, get_namespace_oid(statement->newschema, true)))) !=
				NULL)
			follow_schema(store);
	}
	PG_RETURN_VOID();
}

/*
 * Adds our triggers that feed the object from other tables.  Those tables are
 * locked before the parts, as their writers lock them.
 */
static void
add_feeding_triggers(Oid relid, ObjectAddresses *doomed)
{
	List *tables = NIL;
	ListCell *cell;

	foreach(cell, dependents(relid, TriggerRelationId, DEPENDENCY_NORMAL))
	{
		ObjectAddress address = {TriggerRelationId, lfirst_oid(cell), 0};
		const FormData_pg_trigger *trigger = read_trigger(address.objectId);

		if (trigger == NULL || !extension_has_function(trigger->tgfoid))
			continue;
		tables = lappend_oid(tables, trigger->tgrelid);
		add_exact_object_address(&address, doomed);
	}

	/* Partitioned tables first: a writer holds one while it waits for a partition. */
	foreach(cell, tables)
		if (!get_rel_relispartition(lfirst_oid(cell)))
		{
			LockRelationOid(lfirst_oid(cell), AccessExclusiveLock);
			find_all_inheritors(lfirst_oid(cell), AccessExclusiveLock, NULL);
		}
}

static const Store *
store_to_drop(Oid relid)
{
	const Store *store = store_find(relid);

	if (get_rel_name(relid) == NULL)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_TABLE),
				errmsg("relation with OID %u does not exist", relid));
	if (store == NULL)
		ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
				errmsg("\"%s\" is not a cache, a stream or a totals view", get_rel_name(relid)),
				errhint("Use DROP to remove any other relation."));
	if (!has_privs_of_role(GetUserId(), store->owner))
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("must be owner of %s \"%s\"", store->kind, get_rel_name(relid)));
	return store;
}

Datum
calc_drop(PG_FUNCTION_ARGS)
{
	ObjectAddress main = {RelationRelationId, PG_GETARG_OID(0), 0};
	ObjectAddresses *doomed = new_object_addresses();

	PreventCommandIfReadOnly("calc_drop()");

	/* Checked before the lock, so that only an owner can queue for it, and again after. */
	store_to_drop(main.objectId);
	LockRelationOid(main.objectId, AccessExclusiveLock);
	tie_parts(store_to_drop(main.objectId));

	add_exact_object_address(&main, doomed);
	add_feeding_triggers(main.objectId, doomed);
	performMultipleDeletions(doomed, DROP_RESTRICT, 0);
	PG_RETURN_VOID();
}
