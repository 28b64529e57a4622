/*
 * protect.c
 *	  Parts that no grant can turn into a way round their object.
 *
 * GRANT ... ON ALL TABLES reaches parts too, and a backup's role needs it to.  So a
 * trigger lets only the owner write a part.  And while the rows that a part stands
 * for have row security, the part has it too, with no policy: it then shows its rows
 * to just the roles that see all of those.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/pg_class.h"
#include "catalog/pg_rewrite.h"
#include "commands/trigger.h"
#include "miscadmin.h"
#include "utils/acl.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/syscache.h"

#include "store/catalog.h"
#include "store/protect.h"
#include "store/run.h"

PG_FUNCTION_INFO_V1(calc_store_protect);

Datum
calc_store_protect(PG_FUNCTION_ARGS)
{
	Relation part;

	if (!CALLED_AS_TRIGGER(fcinfo))
		ereport(ERROR, errcode(ERRCODE_E_R_I_E_TRIGGER_PROTOCOL_VIOLATED),
				errmsg("calc_store_protect must be called as a trigger"));
	part = ((TriggerData *) fcinfo->context)->tg_relation;
	if (!has_privs_of_role(GetUserId(), part->rd_rel->relowner))
		ereport(
			ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
			errmsg("permission denied for table %s", RelationGetRelationName(part)),
			errdetail("It is a part of a cache, a stream or totals, which only its owner writes."));
	return PointerGetDatum(NULL);
}

static List *
grantees_of(const Acl *acl)
{
	List *grantees = NIL;

	for (int i = 0; acl != NULL && i < ACL_NUM(acl); i++)
		grantees = list_append_unique_oid(grantees, ACL_DAT(acl)[i].ai_grantee);
	return grantees;
}

/* Other than its owner. */
static List *
grantees_on(Oid relid)
{
	HeapTuple row = SearchSysCacheCopy1(RELOID, ObjectIdGetDatum(relid));
	bool isnull;
	Datum acl = SysCacheGetAttr(RELOID, row, Anum_pg_class_relacl, &isnull);

	return isnull ? NIL : list_delete_oid(grantees_of(DatumGetAclP(acl)), relation_owner(relid));
}

static void
revoke_all(Oid relid, Oid grantee)
{
	store_run("REVOKE ALL ON %s FROM %s CASCADE", relation_name(relid),
			  grantee == ACL_ID_PUBLIC ? "PUBLIC"
									   : quote_identifier(GetUserNameFromId(grantee, false)));
}

static List *
with_sequences(Oid part)
{
	return lcons_oid(part, getOwnedSequences(part));
}

/* They are meant for what users name.  A grant on a part would outlast a REVOKE on that. */
void
revoke_default_grants(Oid part, Oid creator)
{
	ListCell *relation;
	ListCell *grantee;

	foreach(relation, with_sequences(part))
	{
		Oid relid = lfirst_oid(relation);
		List *by_default = grantees_of(get_user_default_acl(
			relid == part ? OBJECT_TABLE : OBJECT_SEQUENCE, creator, get_rel_namespace(relid)));

		foreach(grantee, grantees_on(relid))
			if (list_member_oid(by_default, lfirst_oid(grantee)))
				revoke_all(relid, lfirst_oid(grantee));
	}
}

void
revoke_from_strangers(Oid part, Oid main)
{
	ListCell *relation;
	ListCell *grantee;

	foreach(relation, with_sequences(part))
		foreach(grantee, grantees_on(lfirst_oid(relation)))
			if (pg_class_aclcheck(main, lfirst_oid(grantee), ACL_SELECT) != ACLCHECK_OK)
				revoke_all(lfirst_oid(relation), lfirst_oid(grantee));
}

/* The relations whose rows it stands for: itself, what its views read, and so on down. */
static List *
origins_of(Oid main)
{
	List *origins = list_make1_oid(main);

	for (int n = 0; n < list_length(origins); n++)
	{
		const Store *store = store_find(list_nth_oid(origins, n));

		if (store == NULL)
			origins = list_concat_unique_oid(origins, relations_read_by(list_nth_oid(origins, n)));
		for (int i = 1; store != NULL && i < store->nrelations; i++)
			origins = list_concat_unique_oid(origins, relations_read_by(store->relids[i]));
	}
	return origins;
}

static RowSecurity
security_wanted(const Store *store)
{
	RowSecurity wanted = SECURITY_OFF;
	ListCell *cell;

	foreach(cell, origins_of(store->relids[0]))
		if (store_of_part(lfirst_oid(cell)) == NULL)
			wanted = Max(wanted, row_security_of(lfirst_oid(cell)));

	/* Caches and streams work on their parts in SQL, as the owner, so must not shut that out. */
	return store->kind == STORE_TOTALS ? wanted : Min(wanted, SECURITY_ON);
}

static void
mirror_row_security(const Store *store)
{
	RowSecurity wanted = security_wanted(store);

	for (int i = 1; i < store->nrelations; i++)
		if (get_rel_relkind(store->relids[i]) == RELKIND_RELATION &&
			row_security_of(store->relids[i]) != wanted)
			store_run("ALTER TABLE %s %s ROW LEVEL SECURITY, %s ROW LEVEL SECURITY",
					  store->names[i], wanted == SECURITY_OFF ? "DISABLE" : "ENABLE",
					  wanted == SECURITY_FORCED ? "FORCE" : "NO FORCE");
}

void
store_mirror_row_security(Oid table)
{
	ListCell *cell;

	for (StoreKind kind = 0; kind < STORE_KIND_COUNT; kind++)
		foreach(cell, store_list(kind))
		{
			const Store *store = store_find(lfirst_oid(cell));
			StoreScope scope;

			if (store == NULL || !store_has_one_owner(store) ||
				!list_member_oid(origins_of(store->relids[0]), table))
				continue;
			scope = store_become(store->owner);
			mirror_row_security(store);
			store_become_caller(scope);
		}
}

void
store_protect(const Store *store)
{
	for (int i = 1; i < store->nrelations; i++)
	{
		if (get_rel_relkind(store->relids[i]) != RELKIND_RELATION)
			continue;
		store_run(
			"CREATE OR REPLACE TRIGGER calc_protect BEFORE INSERT OR UPDATE OR DELETE OR TRUNCATE"
			" ON %s EXECUTE FUNCTION %s.calc_store_protect()",
			store->names[i], extension_schema_name());
		store_run("ALTER TABLE %s ENABLE ALWAYS TRIGGER calc_protect", store->names[i]);
	}
	mirror_row_security(store);
}
