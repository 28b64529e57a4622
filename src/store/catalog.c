/*
 * catalog.c
 *	  Look-ups in the system catalogs that the server has no call for.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/table.h"
#include "catalog/pg_class.h"
#include "catalog/pg_depend.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_rewrite.h"
#include "catalog/pg_trigger.h"
#include "rewrite/rewriteManip.h"
#include "rewrite/rewriteSupport.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/syscache.h"

#include "compat.h"
#include "extension.h"
#include "store/catalog.h"

Oid
relation_owner(Oid relid)
{
	return GetSysCacheOid1(RELOID, Anum_pg_class_relowner, ObjectIdGetDatum(relid));
}

char *
relation_name(Oid relid)
{
	const char *schema = get_namespace_name(get_rel_namespace(relid));
	const char *name = get_rel_name(relid);

	return schema && name ? quote_qualified_identifier(schema, name) : NULL;
}

RowSecurity
row_security_of(Oid table)
{
	HeapTuple row = SearchSysCache1(RELOID, ObjectIdGetDatum(table));
	RowSecurity security = SECURITY_OFF;

	if (!HeapTupleIsValid(row))
		return security;
	if (((Form_pg_class) GETSTRUCT(row))->relrowsecurity)
		security =
			((Form_pg_class) GETSTRUCT(row))->relforcerowsecurity ? SECURITY_FORCED : SECURITY_ON;
	ReleaseSysCache(row);
	return security;
}

Oid
view_rule(Oid view)
{
	return get_rewrite_oid(view, ViewSelectRuleName, true);
}

/* Before 16, a view's range table starts with two entries for OLD and NEW, which nothing uses. */
static Query *
without_rule_entries(Query *query)
{
	query->rtable = list_delete_first_n(query->rtable, VIEW_RULE_ENTRIES);
	if (VIEW_RULE_ENTRIES > 0)
		OffsetVarNodes((Node *) query, -VIEW_RULE_ENTRIES, 0);
	return query;
}

Query *
view_query(Oid view)
{
	HeapTuple rule =
		SearchSysCache2(RULERELNAME, ObjectIdGetDatum(view), CStringGetDatum(ViewSelectRuleName));
	List *actions;
	bool isnull;

	if (!HeapTupleIsValid(rule))
		return NULL;
	actions = stringToNode(TextDatumGetCString(
		SysCacheGetAttr(RULERELNAME, rule, Anum_pg_rewrite_ev_action, &isnull)));
	ReleaseSysCache(rule);
	return without_rule_entries(linitial_node(Query, actions));
}

static TriggerRow *
read_trigger(HeapTuple tuple, TupleDesc columns)
{
	Form_pg_trigger form = (Form_pg_trigger) GETSTRUCT(tuple);
	TriggerRow *trigger = palloc(sizeof(TriggerRow));
	bool isnull;
	char *argument =
		TextDatumGetCString(heap_getattr(tuple, Anum_pg_trigger_tgargs, columns, &isnull));
	Datum when = heap_getattr(tuple, Anum_pg_trigger_tgqual, columns, &isnull);

	*trigger = (TriggerRow){.oid = form->oid,
							.relid = form->tgrelid,
							.parent = form->tgparentid,
							.function = form->tgfoid,
							.name = pstrdup(NameStr(form->tgname)),
							.type = form->tgtype,
							.enabled = form->tgenabled,
							.has_columns = form->tgattr.dim1 > 0,
							.is_deferrable = form->tgdeferrable,
							.when = isnull ? NULL : stringToNode(TextDatumGetCString(when)),
							.xmin = HeapTupleHeaderGetRawXmin(tuple->t_data),
							.place = tuple->t_self};
	for (int i = 0; i < form->tgnargs; i++, argument += strlen(argument) + 1)
		trigger->arguments = lappend(trigger->arguments, argument);
	return trigger;
}

List *
triggers_calling(const char *function, Oid relid, Snapshot snapshot)
{
	Oid wanted = extension_find_function(function, 0, NULL);
	Relation catalog = table_open(TriggerRelationId, AccessShareLock);
	List *triggers = NIL;
	ScanKeyData key;
	SysScanDesc scan;
	HeapTuple tuple;

	ScanKeyInit(&key, Anum_pg_trigger_tgrelid, BTEqualStrategyNumber, F_OIDEQ,
				ObjectIdGetDatum(relid));
	scan = systable_beginscan(catalog, TriggerRelidNameIndexId, OidIsValid(relid), snapshot,
							  OidIsValid(relid) ? 1 : 0, &key);
	while (HeapTupleIsValid(tuple = systable_getnext(scan)))
		if (((Form_pg_trigger) GETSTRUCT(tuple))->tgfoid == wanted)
			triggers = lappend(triggers, read_trigger(tuple, RelationGetDescr(catalog)));
	systable_endscan(scan);
	table_close(catalog, AccessShareLock);
	return triggers;
}

HeapTuple
catalog_row(Oid catalog, Oid index, Oid oid, Snapshot snapshot)
{
	Relation table = table_open(catalog, AccessShareLock);
	ScanKeyData key;
	SysScanDesc scan;
	HeapTuple tuple;

	ScanKeyInit(&key, 1, BTEqualStrategyNumber, F_OIDEQ, ObjectIdGetDatum(oid));
	scan = systable_beginscan(table, index, true, snapshot, 1, &key);
	tuple = heap_copytuple(systable_getnext(scan));
	systable_endscan(scan);
	table_close(table, AccessShareLock);
	return tuple;
}

/* Copies of the rows of pg_depend.  On that column, or on any part for InvalidAttrNumber. */
static List *
dependencies_on(Oid relid, AttrNumber column)
{
	Relation depend = table_open(DependRelationId, AccessShareLock);
	List *rows = NIL;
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

		if (column == InvalidAttrNumber || row->refobjsubid == column)
			rows = lappend(rows, memcpy(palloc(sizeof(*row)), row, sizeof(*row)));
	}
	systable_endscan(scan);
	table_close(depend, AccessShareLock);
	return rows;
}

List *
column_dependents(Oid relid, AttrNumber column)
{
	List *objects = NIL;
	ListCell *cell;

	Assert(column != InvalidAttrNumber);
	foreach(cell, dependencies_on(relid, column))
	{
		const FormData_pg_depend *row = lfirst(cell);
		ObjectAddress *object = palloc(sizeof(ObjectAddress));

		*object = (ObjectAddress){row->classid, row->objid, row->objsubid};
		objects = lappend(objects, object);
	}
	return objects;
}

static List *
dependents(Oid relid, AttrNumber column, Oid catalog, DependencyType type)
{
	List *objects = NIL;
	ListCell *cell;

	foreach(cell, dependencies_on(relid, column))
	{
		const FormData_pg_depend *row = lfirst(cell);

		if (row->classid == catalog && row->deptype == type)
			objects = lappend_oid(objects, row->objid);
	}
	list_sort(objects, list_oid_cmp);
	list_deduplicate_oid(objects);
	return objects;
}

List *
relation_dependents(Oid relid, Oid catalog, DependencyType type)
{
	return dependents(relid, InvalidAttrNumber, catalog, type);
}

/* Those that have these triggers or rules. */
static List *
relations_with(const List *objects, Oid catalog)
{
	bool by_trigger = catalog == TriggerRelationId;
	List *relations = NIL;
	ListCell *cell;

	foreach(cell, objects)
	{
		HeapTuple row = catalog_row(catalog, by_trigger ? TriggerOidIndexId : RewriteOidIndexId,
									lfirst_oid(cell), NULL);

		if (row != NULL)
			relations =
				lappend_oid(relations, by_trigger ? ((Form_pg_trigger) GETSTRUCT(row))->tgrelid
												  : ((Form_pg_rewrite) GETSTRUCT(row))->ev_class);
	}
	return relations;
}

/* Those in the catalog `of_kind`. */
static List *
objects_used_by(Oid user_catalog, Oid user, Oid of_kind)
{
	Relation catalog = table_open(DependRelationId, AccessShareLock);
	List *objects = NIL;
	ScanKeyData keys[2];
	SysScanDesc scan;
	HeapTuple row;

	ScanKeyInit(&keys[0], Anum_pg_depend_classid, BTEqualStrategyNumber, F_OIDEQ,
				ObjectIdGetDatum(user_catalog));
	ScanKeyInit(&keys[1], Anum_pg_depend_objid, BTEqualStrategyNumber, F_OIDEQ,
				ObjectIdGetDatum(user));
	scan = systable_beginscan(catalog, DependDependerIndexId, true, NULL, lengthof(keys), keys);
	while ((row = systable_getnext(scan)) != NULL)
	{
		const FormData_pg_depend *dependency = (Form_pg_depend) GETSTRUCT(row);

		if (dependency->refclassid == of_kind)
			objects = list_append_unique_oid(objects, dependency->refobjid);
	}
	systable_endscan(scan);
	table_close(catalog, AccessShareLock);
	return objects;
}

List *
relations_naming(Oid relid, Oid catalog)
{
	return relations_with(relation_dependents(relid, catalog, DEPENDENCY_NORMAL), catalog);
}

List *
relations_reading_column(Oid relid, AttrNumber column)
{
	Assert(column > 0);
	return relations_with(dependents(relid, column, RewriteRelationId, DEPENDENCY_NORMAL),
						  RewriteRelationId);
}

List *
relations_read_by(Oid view)
{
	return list_delete_oid(objects_used_by(RewriteRelationId, view_rule(view), RelationRelationId),
						   view);
}

List *
functions_called_by(Oid function)
{
	return objects_used_by(ProcedureRelationId, function, ProcedureRelationId);
}
