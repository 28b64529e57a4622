/*
 * combine_calc.c
 *	  The library's entry point, and the last step of an update.
 */
#include "postgres.h"

#include "commands/extension.h"
#include "fmgr.h"

#include "planner/hooks.h"
#include "settings.h"
#include "stream/legacy.h"
#include "totals/legacy/convert.h"

PG_MODULE_MAGIC;

PG_FUNCTION_INFO_V1(calc_load_library);
PG_FUNCTION_INFO_V1(calc_convert_objects);

PGDLLEXPORT void _PG_init(void);

void
_PG_init(void)
{
	settings_define();
	hooks_install();
}

/* A support function with nothing to say. */
Datum
calc_load_library(PG_FUNCTION_ARGS)
{
	PG_RETURN_POINTER(NULL);
}

static void
convert_object(Oid relid, void *unused)
{
	const Store *store = store_find(relid);

	if (store->layout == 1 && store->kind == STORE_STREAM)
		stream_convert(relid);
	if (store->layout == 1 && store->kind == STORE_TOTALS)
		totals_convert(relid);
}

/*
 * The update script calls this, as a superuser.  An object that cannot be
 * converted keeps working as it is, and is tried again when a call needs it.
 */
Datum
calc_convert_objects(PG_FUNCTION_ARGS)
{
	StoreScope scope = store_become(GetUserId());
	bool was_creating = creating_extension;

	/* The new parts are the users', and must not become members of the extension. */
	creating_extension = false;
	PG_TRY();
	{
		store_for_each(STORE_STREAM, STORE_OWNERSHIP, "convert", convert_object, NULL);
		store_for_each(STORE_TOTALS, STORE_OWNERSHIP, "convert", convert_object, NULL);
	}
	PG_FINALLY();
	{
		creating_extension = was_creating;
	}
	PG_END_TRY();
	store_become_caller(scope);
	PG_RETURN_VOID();
}
