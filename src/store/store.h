/*
 * store.h
 *	  Stored objects: a main relation that users name, its parts, and its settings.
 *
 * All of them are ordinary relations with one owner.  Privileges are checked
 * on the main relation alone; the work is then done as the owner, under a
 * pinned search_path.  So a user needs no grant on any part.
 *
 * To make one:
 *		Store *store = store_draft(name);
 *		StoreScope scope = store_enter(store);
 *
 *		store_add_part(store, "tokens");
 *		store_add_setting(store, INTERVALOID, ttl, ttl_is_null);
 *		store_run(store_expand(store, "CREATE TABLE {0} (c {ext}.calc); CREATE TABLE {1} (...)"));
 *		relid = store_finish(store, "cache");
 *		store_leave(scope);
 *
 * To use one:
 *		Store *store = store_open(relid, "cache", ACL_SELECT);
 *		StoreScope scope = store_enter(store);
 *
 *		SPI_execute_plan(store_plan(store, "SELECT c FROM {0} WHERE ...", 1, types), ...);
 *		result = SPI_datumTransfer(store_column(0, 1, calc_type, &isnull), false, -1);
 *		store_leave(scope);
 *
 * Settings never change.  What does change belongs in a part.
 */
#ifndef COMBINE_CALC_STORE_H
#define COMBINE_CALC_STORE_H

#include "executor/spi.h"
#include "nodes/parsenodes.h"

#include "compat.h"

#define STORE_MAX_RELATIONS 8

typedef struct Store
{
	const char *kind;
	Oid owner;
	int nrelations;							/* the main relation is number 0 */
	Oid relids[STORE_MAX_RELATIONS];		/* unset in a draft */
	const char *names[STORE_MAX_RELATIONS]; /* qualified and quoted */
	List *settings;							/* of Const */

	/*
	 * A Store is kept between calls until one of its relations changes, and is
	 * good to the end of the transaction in any case.  A feature may hang what
	 * it derives from one on `extra`, allocated in `context`.
	 */
	MemoryContext context;
	void *extra;

	/* private */
	RangeVar *draft;
	List *plans;
	List *watched;
	bool stale;
} Store;

typedef struct StoreScope
{
	Oid user;
	int security_context;
	int guc_level;
} StoreScope;

typedef struct StoreWalk
{
	const char *kind;
	AclMode privileges;
	List *relids;
	int next;
} StoreWalk;

/* create.c */

/* Reads the name as CREATE TABLE would, so call it before store_enter(). */
extern Store *store_draft(text *name);

/* Picks an unused name for the next part, which the caller then creates. */
extern void store_add_part(Store *store, const char *label);

/* Of any type but regclass or a domain.  It is kept in its text form. */
extern void store_add_setting(Store *store, Oid type, Datum value, bool isnull);

/* Links what the caller has created, and returns the main relation. */
extern Oid store_finish(Store *store, const char *kind);

/* find.c */

/*
 * Locks the relations against DROP and ALTER.  It is an error if relid is not
 * of that kind, or the user lacks one of the privileges on it.
 */
#define STORE_OWNERSHIP ACL_NO_RIGHTS /* in place of privileges: must be the owner */
extern Store *store_open(Oid relid, const char *kind, AclMode privileges);

/*
 * Opens each object of a kind in turn, in the order of their OIDs, and then
 * returns NULL.  It passes over those that have gone, or on which the user
 * lacks the privileges.
 */
extern StoreWalk store_walk(const char *kind, AclMode privileges);
extern Store *store_open_next(StoreWalk *walk);

/* Takes no lock and checks no privilege.  NULL if relid is no stored object. */
extern Store *store_find(Oid relid);

/* Raises an error unless all its relations have one owner.  store_open() does this. */
extern void store_check_owner(const Store *store);

/* Makes a change to one more relation discard this Store, and with it `extra`. */
extern void store_watch(Store *store, Oid relid);

/* Settings count from 0.  isnull may be NULL where the setting must have a value. */
extern Datum store_setting(const Store *store, int number, Oid type, bool *isnull);

/* An owner can alter anything, so what we read back is checked before it is used. */
pg_noreturn extern void store_damaged(const Store *store);

/* Of any relation: InvalidOid or NULL if it is gone.  The name is qualified and quoted. */
extern Oid relation_owner(Oid relid);
extern char *relation_name(Oid relid);

/* follow.c */

/* As store_find(), from one of the parts. */
extern Store *store_of_part(Oid part);

/* run.c */

/*
 * Becomes the owner, in a security-restricted operation, with search_path set
 * to pg_catalog alone, and connects to SPI.  An error undoes all of it.  As
 * with SPI_finish(), leaving frees what was allocated in between.
 */
extern StoreScope store_enter(const Store *store);
extern void store_leave(StoreScope scope);

/* The same without SPI, and with no change of memory context. */
extern StoreScope store_become_owner(const Store *store);
extern void store_become_caller(StoreScope scope);

/* Until the scope ends, constants print in forms that read back the same. */
extern void store_pin_output_styles(void);

/*
 * Replaces {0} with the main relation's name, {1} and up with the parts', and
 * {ext} with the extension's schema.  A template never holds a user's text.
 */
extern char *store_expand(const Store *store, const char *template);

/* Prepares a template once for each Store.  It is known by its address, so must be static. */
extern SPIPlanPtr store_plan(Store *store, const char *template, int nargs, const Oid *types);

/* Runs statements once, and returns the number of rows that the last one handled. */
extern uint64 store_run(const char *sql);

/* That number for SQL that the caller has run through SPI.  A failed status is an error. */
extern uint64 store_row_count(int status, const char *sql);

/* A value from SPI_tuptable, by row from 0 and column from 1, if it has that type. */
extern Datum store_column(uint64 row, int column, Oid type, bool *isnull);

/* The extension's own objects, whatever the search_path. */
extern Oid extension_schema(void);
extern const char *extension_schema_name(void); /* quoted */
extern Oid extension_type(const char *name);
extern Oid extension_function(const char *name, int nargs, const Oid *types);
extern bool extension_has_function(Oid function);

#endif /* COMBINE_CALC_STORE_H */
