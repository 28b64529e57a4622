/*
 * scope.h
 *	  Working as another role, and under settings that the caller cannot choose.
 */
#ifndef COMBINE_CALC_STORE_SCOPE_H
#define COMBINE_CALC_STORE_SCOPE_H

#include "store/store.h"

typedef struct StoreScope
{
	Oid user;
	int security_context;
	int guc_level;
} StoreScope;

/*
 * Becomes the role, in a security-restricted operation, with search_path set to
 * pg_catalog alone.  An error undoes it.
 */
extern StoreScope store_become(Oid role);
extern void store_become_caller(StoreScope scope);

/* A scope in which settings can be pinned, for whoever the user is. */
extern StoreScope store_stay(void);

/* The same for the owner, with an SPI connection.  Leaving frees what was allocated in between. */
extern StoreScope store_enter(const Store *store);
extern void store_leave(StoreScope scope);

/* Until the scope ends. */
extern void store_pin_setting(const char *name, const char *value);
extern void store_pin_output_styles(void);
extern void store_pin_index_plans(void);

#endif /* COMBINE_CALC_STORE_SCOPE_H */
