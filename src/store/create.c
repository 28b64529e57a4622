/*
 * create.c
 *	  Naming a new stored object, and linking its relations.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "commands/defrem.h"
#include "commands/trigger.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/ruleutils.h"
#include "utils/varlena.h"

#include "compat.h"
#include "store/link.h"

PG_FUNCTION_INFO_V1(calc_store_link);

Store *
store_draft(text *name)
{
	Store *store = palloc0(sizeof(Store));
	RangeVar *main = makeRangeVarFromNameList(textToQualifiedNameList(name));
	Oid existing;
	Oid schema;

	if (main->relname[0] == '\0')
		ereport(ERROR, errcode(ERRCODE_INVALID_NAME), errmsg("name must not be empty"));
	schema = RangeVarGetAndCheckCreationNamespace(main, NoLock, &existing);
	if (OidIsValid(existing))
		ereport(ERROR, errcode(ERRCODE_DUPLICATE_TABLE),
				errmsg("relation \"%s\" already exists", main->relname));
	if (main->relpersistence == RELPERSISTENCE_TEMP)
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("cannot create \"%s\" in a temporary schema", main->relname),
				errhint("Qualify the name with an ordinary schema."));

	main->schemaname = get_namespace_name(schema);
	store->draft = main;
	store->owner = GetUserId();
	store->context = CurrentMemoryContext;
	store->names[store->nrelations++] = quote_qualified_identifier(main->schemaname, main->relname);
	return store;
}

void
store_add_part(Store *store, const char *label)
{
	const RangeVar *main = store->draft;
	Oid schema = get_namespace_oid(main->schemaname, false);
	char *name = ChooseRelationName(main->relname, "calc", label, schema, false);

	Assert(store->nrelations < STORE_MAX_RELATIONS);
	store->names[store->nrelations++] = quote_qualified_identifier(main->schemaname, name);
}

void
store_add_setting(Store *store, Oid type, Datum value, bool isnull)
{
	int16 length;
	bool by_value;

	get_typlenbyval(type, &length, &by_value);
	store->settings = lappend(store->settings, makeConst(type, -1, get_typcollation(type), length,
														 value, isnull, by_value));
}

Oid
store_finish(Store *store, const char *kind)
{
	Oid relid = RangeVarGetRelid(store->draft, NoLock, false);
	StringInfoData items;
	ListCell *cell;

	store_pin_output_styles();
	initStringInfo(&items);
	for (int i = 1; i < store->nrelations; i++)
		appendStringInfo(&items, ", %s::regclass", quote_literal_cstr(store->names[i]));
	foreach(cell, store->settings)
		appendStringInfo(&items, ", %s", deparse_expression(lfirst(cell), NIL, false, false));

	/* Of the events that each kind of relation has, the one that is rarest. */
	store_run(psprintf("CREATE TRIGGER " LINK_TRIGGER " AFTER %s ON %s WHEN (ROW(%s) IS NULL)"
					   " EXECUTE FUNCTION %s." LINK_FUNCTION "('%s', '" LINK_VERSION "')",
					   get_rel_relkind(relid) == RELKIND_VIEW ? "DELETE" : "TRUNCATE",
					   store->names[0], items.len > 0 ? items.data + 2 : "",
					   extension_schema_name(), kind));
	return relid;
}

Datum
calc_store_link(PG_FUNCTION_ARGS)
{
	if (!CALLED_AS_TRIGGER(fcinfo))
		ereport(ERROR, errcode(ERRCODE_E_R_I_E_TRIGGER_PROTOCOL_VIOLATED),
				errmsg(LINK_FUNCTION " must be called as a trigger"));
	return PointerGetDatum(NULL);
}
