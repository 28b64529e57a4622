/*
 * scope.c
 *	  Working as another role, and under settings that the caller cannot choose.
 */
#include "postgres.h"

#include "executor/spi.h"
#include "miscadmin.h"
#include "utils/guc.h"

#include "store/scope.h"

void
store_pin_setting(const char *name, const char *value)
{
	set_config_option(name, value, PGC_USERSET, PGC_S_SESSION, GUC_ACTION_SAVE, true, 0, false);
}

StoreScope
store_stay(void)
{
	StoreScope scope = {.guc_level = NewGUCNestLevel()};

	GetUserIdAndSecContext(&scope.user, &scope.security_context);
	return scope;
}

StoreScope
store_become(Oid role)
{
	StoreScope scope = store_stay();

	SetUserIdAndSecContext(role, scope.security_context | SECURITY_LOCAL_USERID_CHANGE |
									 SECURITY_RESTRICTED_OPERATION);
	store_pin_setting("search_path", "pg_catalog, pg_temp");

	/* The caller could have these print the plans of the owner's functions, with their values. */
	if (unlikely(Debug_print_plan || Debug_print_parse || Debug_print_rewritten))
	{
		store_pin_setting("debug_print_plan", "off");
		store_pin_setting("debug_print_parse", "off");
		store_pin_setting("debug_print_rewritten", "off");
	}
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
	return store_become(store->owner);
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
	store_pin_setting("datestyle", "ISO");
	store_pin_setting("intervalstyle", "postgres");
	store_pin_setting("extra_float_digits", "1");
	store_pin_setting("bytea_output", "hex");
	store_pin_setting("standard_conforming_strings", "on");
	store_pin_setting("array_nulls", "on");
	store_pin_setting("quote_all_identifiers", "off");
}

/* A queue is empty whenever it is analyzed, and full whenever it matters. */
void
store_pin_index_plans(void)
{
	/* Plain index scans also mark dead entries, which later ones then skip. */
	store_pin_setting("enable_indexscan", "on");
	store_pin_setting("enable_seqscan", "off");
	store_pin_setting("enable_bitmapscan", "off");
	store_pin_setting("enable_sort", "off");
	store_pin_setting("jit", "off");
}
