/*
 * triggers.c
 *	  Keeps other roles' triggers from running as the owner of a cache or a stream.
 *
 * We write to their tables as the owner, at the call of a grantee, and a
 * trigger runs as whoever writes.  The privileges TRIGGER and REFERENCES both
 * let a role have its own code fire then.  follow.c refuses a grantee's CREATE
 * TRIGGER, but the catalogs do not say who made one that is there already.  So
 * we go by who owns the code that it runs.
 */
#include "postgres.h"

#include "access/relation.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_proc.h"
#include "commands/trigger.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "utils/acl.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/syscache.h"

#include "store/catalog.h"
#include "store/store.h"

/* Could its owner not have acted as the Store's owner anyway? */
static bool
is_foreign_function(Oid function, void *store)
{
	Oid owner = GetSysCacheOid1(PROCOID, Anum_pg_proc_proowner, ObjectIdGetDatum(function));

	return extension_function_name(function) == NULL &&
		   !is_member_of_role(owner, ((Store *) store)->owner);
}

/* A domain's constraints can be changed by its owner at any time. */
static bool
runs_foreign_code(Node *node, void *store)
{
	return node != NULL && (IsA(node, CoerceToDomain) ||
							check_functions_in_node(node, is_foreign_function, store) ||
							expression_tree_walker(node, runs_foreign_code, store));
}

static bool
is_foreign_trigger(Store *store, const Trigger *trigger)
{
	Node *when = trigger->tgqual ? stringToNode(trigger->tgqual) : NULL;

	/* A foreign key's action runs as its table's owner, but that table's triggers fire as us. */
	if (RI_FKey_trigger_type(trigger->tgfoid) == RI_TRIGGER_PK)
		return !is_member_of_role(relation_owner(trigger->tgconstrrelid), store->owner);

	/* Some volatile built-ins, such as query_to_xml(), run any SQL that they are given. */
	return is_foreign_function(trigger->tgfoid, store) || runs_foreign_code(when, store) ||
		   contain_volatile_functions(when);
}

static void
check_table(Store *store, Relation table)
{
	/* Any look into the catalog may free the relation's own. */
	TriggerDesc *triggers = CopyTriggerDesc(table->trigdesc);

	/* Our statements would reach its rows, and fire its triggers. */
	if (table->rd_rel->relhassubclass &&
		find_inheritance_children(RelationGetRelid(table), NoLock) != NIL)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("another table inherits from \"%s\"", RelationGetRelationName(table)),
				errhint("Use ALTER TABLE ... NO INHERIT."));
	for (int i = 0; triggers != NULL && i < triggers->numtriggers; i++)
	{
		const Trigger *trigger = &triggers->triggers[i];

		if (trigger->tgenabled == TRIGGER_DISABLED || !is_foreign_trigger(store, trigger))
			continue;
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				trigger->tgisinternal
					? errmsg("another role's table \"%s\" has a foreign key to \"%s\"",
							 get_rel_name(trigger->tgconstrrelid), RelationGetRelationName(table))
					: errmsg("trigger \"%s\" on \"%s\" may run another role's code",
							 trigger->tgname, RelationGetRelationName(table)),
				errdetail("That role's code would run as the owner of %s %s.",
						  store_kinds[store->kind].name, store->names[0]),
				errhint("Drop it, or give what it uses to that owner."));
	}
	FreeTriggerDesc(triggers);
}

void
store_check_triggers(Store *store)
{
	for (int i = 0; i < store->nrelations && !store->triggers_checked; i++)
	{
		Relation table = relation_open(store->relids[i], AccessShareLock);

		check_table(store, table);
		relation_close(table, NoLock);
	}
	store->triggers_checked = true;
}
