/*
 * run.c
 *	  Running SQL on a stored object, as its owner.
 *
 * Nothing that the caller controls may decide what that SQL means: search_path
 * is pinned, and our own objects are named with their schema.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/table.h"
#include "catalog/dependency.h"
#include "catalog/pg_extension.h"
#include "catalog/pg_proc.h"
#include "commands/extension.h"
#include "miscadmin.h"
#include "parser/parse_func.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/guc.h"
#include "utils/inval.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "compat.h"
#include "store/store.h"

#define EXTENSION_NAME "combine_calc"

typedef struct StorePlan
{
	const char *template;
	SPIPlanPtr plan;
	MemoryContextCallback on_discard;
} StorePlan;

static Oid known_schema;

static void
pin_setting(const char *name, const char *value)
{
	set_config_option(name, value, PGC_USERSET, PGC_S_SESSION, GUC_ACTION_SAVE, true, 0, false);
}

StoreScope
store_become_owner(const Store *store)
{
	StoreScope scope;

	GetUserIdAndSecContext(&scope.user, &scope.security_context);
	SetUserIdAndSecContext(store->owner, scope.security_context | SECURITY_LOCAL_USERID_CHANGE |
											 SECURITY_RESTRICTED_OPERATION);
	scope.guc_level = NewGUCNestLevel();
	pin_setting("search_path", "pg_catalog, pg_temp");
	return scope;
}

void
store_become_caller(StoreScope scope)
{
	AtEOXact_GUC(false, scope.guc_level);
	SetUserIdAndSecContext(scope.user, scope.security_context);
}

StoreScope
store_enter(const Store *store)
{
	SPI_connect();
	return store_become_owner(store);
}

void
store_leave(StoreScope scope)
{
	store_become_caller(scope);
	SPI_finish();
}

void
store_pin_output_styles(void)
{
	pin_setting("datestyle", "ISO");
	pin_setting("intervalstyle", "postgres");
	pin_setting("extra_float_digits", "3");
	pin_setting("standard_conforming_strings", "on");
	pin_setting("array_nulls", "on");
}

char *
store_expand(const Store *store, const char *template)
{
	StringInfoData sql;

	initStringInfo(&sql);
	while (*template != '\0')
	{
		if (strncmp(template, "{ext}", strlen("{ext}")) == 0)
		{
			appendStringInfoString(&sql, extension_schema_name());
			template += strlen("{ext}");
		}
		else if (template[0] == '{' && isdigit((unsigned char) template[1]) && template[2] == '}')
		{
			if (template[1] - '0' >= store->nrelations)
				store_damaged(store);
			appendStringInfoString(&sql, store->names[template[1] - '0']);
			template += strlen("{0}");
		}
		else
			appendStringInfoChar(&sql, *template ++);
	}
	return sql.data;
}

static void
free_plan(void *plan)
{
	SPI_freeplan(plan);
}

SPIPlanPtr
store_plan(Store *store, const char *template, int nargs, const Oid *types)
{
	MemoryContext caller;
	StorePlan *kept;
	SPIPlanPtr plan;
	ListCell *cell;

	foreach(cell, store->plans)
		if (((StorePlan *) lfirst(cell))->template == template)
			return ((StorePlan *) lfirst(cell))->plan;

	plan = SPI_prepare(store_expand(store, template), nargs, unconstify(Oid *, types));
	caller = MemoryContextSwitchTo(store->context);
	kept = palloc(sizeof(StorePlan));
	*kept = (StorePlan){template, plan, {.func = free_plan, .arg = plan}};
	store->plans = lappend(store->plans, kept);
	SPI_keepplan(plan);
	MemoryContextRegisterResetCallback(store->context, &kept->on_discard);
	MemoryContextSwitchTo(caller);
	return plan;
}

uint64
store_row_count(int status, const char *sql)
{
	if (status < 0)
		elog(ERROR, "could not run \"%s\": %s", sql, SPI_result_code_string(status));
	return SPI_processed;
}

uint64
store_run(const char *sql)
{
	return store_row_count(SPI_execute(sql, false, 0), sql);
}

Datum
store_column(uint64 row, int column, Oid type, bool *isnull)
{
	if (SPI_tuptable == NULL || row >= SPI_tuptable->numvals ||
		SPI_gettypeid(SPI_tuptable->tupdesc, column) != type)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("a table of combine_calc is not as it was created"),
				errdetail("A value of type %s is missing.", format_type_be(type)),
				errhint("Undo the change, or remove it with calc_drop() and create it again."));
	return SPI_getbinval(SPI_tuptable->vals[row], SPI_tuptable->tupdesc, column, isnull);
}

/* The extension cannot move, but it can be dropped, with its types, and made elsewhere. */
static void
forget_schema(Datum unused, int cache, uint32 hash)
{
	known_schema = InvalidOid;
}

Oid
extension_schema(void)
{
	static bool listening;
	Relation extensions;
	ScanKeyData key;
	SysScanDesc scan;
	HeapTuple tuple;
	Oid schema;

	if (OidIsValid(known_schema))
		return known_schema;
	if (!listening)
		CacheRegisterSyscacheCallback(TYPEOID, forget_schema, 0);
	listening = true;

	extensions = table_open(ExtensionRelationId, AccessShareLock);
	ScanKeyInit(&key, Anum_pg_extension_extname, BTEqualStrategyNumber, F_NAMEEQ,
				CStringGetDatum(EXTENSION_NAME));
	scan = systable_beginscan(extensions, ExtensionNameIndexId, true, NULL, 1, &key);
	tuple = systable_getnext(scan);
	if (!HeapTupleIsValid(tuple))
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
				errmsg("extension \"%s\" does not exist", EXTENSION_NAME));
	schema = ((Form_pg_extension) GETSTRUCT(tuple))->extnamespace;
	systable_endscan(scan);
	table_close(extensions, AccessShareLock);
	return known_schema = schema;
}

const char *
extension_schema_name(void)
{
	return quote_identifier(get_namespace_name(extension_schema()));
}

Oid
extension_type(const char *name)
{
	return GetSysCacheOid2(TYPENAMENSP, Anum_pg_type_oid, CStringGetDatum(name),
						   ObjectIdGetDatum(extension_schema()));
}

Oid
extension_function(const char *name, int nargs, const Oid *types)
{
	return LookupFuncName(
		list_make2(makeString(get_namespace_name(extension_schema())), makeString(pstrdup(name))),
		nargs, types, false);
}

/* Others may own functions in our schema, so the schema alone proves nothing. */
bool
extension_has_function(Oid function)
{
	return get_func_namespace(function) == extension_schema() &&
		   getExtensionOfObject(ProcedureRelationId, function) ==
			   get_extension_oid(EXTENSION_NAME, false);
}
