/*
 * store.h
 *	  Stored objects: a main relation that users name, its parts, and its settings.
 *
 * All of them are ordinary relations with one owner.  Privileges are checked
 * on the main relation alone; the work is then done as the owner, under a
 * pinned search_path.  So a user needs no grant on any part.
 *
 * The link between them is a statement trigger on the main relation that does nothing:
 *
 *		CREATE TRIGGER calc_parts ... WHEN (ROW('part'::regclass, ..., setting, ...) IS NULL)
 *			EXECUTE FUNCTION calc_store_link('kind', 'layout')
 *
 * Constants in a WHEN clause follow a rename and are dumped with the schema,
 * and both tables and views can have one.  To change a link takes a lock that
 * holds up writers, so settings that can be altered are in such a trigger on a part.
 */
#ifndef COMBINE_CALC_STORE_H
#define COMBINE_CALC_STORE_H

#include "nodes/parsenodes.h"

#include "compat.h"
#include "extension.h"

#define STORE_MAX_RELATIONS 8

#define LINK_TRIGGER "calc_parts"
#define LINK_FUNCTION "calc_store_link"

/* A trigger that calls this is a standing rule, which only an owner may make. */
#define KEEP_FUNCTION "calc_totals_keep"

typedef enum StoreKind
{
	STORE_CACHE,
	STORE_STREAM,
	STORE_TOTALS,
	STORE_KIND_COUNT
} StoreKind;

typedef struct StoreKindInfo
{
	const char *name; /* in links and messages */
	const char *creator;
	int layout;		   /* the one that this release works with */
	int settings_part; /* where settings that can be altered are; zero if they are in the link */
} StoreKindInfo;

extern const StoreKindInfo store_kinds[STORE_KIND_COUNT];

typedef struct Store
{
	StoreKind kind;
	int layout;
	Oid owner;
	int nrelations;							/* the main relation is number 0 */
	Oid relids[STORE_MAX_RELATIONS];		/* in a draft, set by store_find_parts() */
	const char *names[STORE_MAX_RELATIONS]; /* qualified and quoted */
	List *settings;							/* of Const */
	Oid link;								/* the trigger */

	/*
	 * A Store is kept between calls until one of its relations changes, and is
	 * good to the end of the transaction in any case.  A feature may hang what
	 * it derives from one on `extra`, allocated in `context`.
	 */
	MemoryContext context;
	void *extra;
	bool stale;

	/* private */
	const char *draft_names[STORE_MAX_RELATIONS];
	Oid draft_schema;
	List *plans;
	List *watched;
	bool triggers_checked;
	bool forces_policies; /* one of its relations has FORCE ROW LEVEL SECURITY */
} Store;

/* create.c */

/* Reads the name as CREATE TABLE would, so call it before becoming the owner. */
extern Store *store_draft(text *name, StoreKind kind);

/* A draft of the newest layout, for an object that exists.  It has only the main relation. */
extern Store *store_redraft(const Store *old);

/* Picks an unused name for the next part, which the caller then creates. */
extern void store_add_part(Store *draft, const char *label);
extern void store_keep_part(Store *draft, Oid relid);

/* Of any type but regclass or a domain.  It is kept in its text form. */
extern void store_add_setting(Store *draft, Oid type, Datum value, bool isnull);

/* For a kind that keeps them on a part. */
extern void store_save_settings(const Store *store);

/* Fills in relids, for the relations that have been created so far. */
extern void store_find_parts(Store *draft);

/* Links what the caller has created, and returns the main relation. */
extern Oid store_finish(Store *draft);
extern void store_unlink(const Store *store);

/* find.c: these take no lock, check no privilege, and raise no error for a bad link. */

/* NULL if relid is no stored object. */
extern Store *store_find(Oid relid);
extern Store *store_of_part(Oid part);

/* The main relations of a kind, in the order of their OIDs. */
extern List *store_list(StoreKind kind);

/* Has this Store discarded whenever the other is, so that its `extra` may point into that. */
extern void store_depend(Store *store, const Store *other);

/* open.c */

#define STORE_OWNERSHIP ACL_NO_RIGHTS /* in place of privileges: must be the owner */

/* It is an error if relid is not of that kind, or the user lacks one of the privileges on it. */
extern Store *store_check_privileges(Oid relid, StoreKind kind, AclMode privileges);

/* The same, and it must be usable.  One of an old layout may be converted. */
extern Store *store_check(Oid relid, StoreKind kind, AclMode privileges);

/* The same, and locks the relations against DROP and ALTER. */
extern Store *store_open(Oid relid, StoreKind kind, AclMode privileges);

extern bool store_permits(const Store *store, AclMode privileges);

/* Has it this release's layout, and parts of one owner?  store_check() requires both. */
extern bool store_is_usable(const Store *store);
extern void store_check_usable(const Store *store);
extern bool store_has_one_owner(const Store *store);
extern void store_check_parts(const Store *store);

static inline bool
store_is_old(const Store *store)
{
	return store->layout >= 1 && store->layout < store_kinds[store->kind].layout;
}

/* It gives an old object this release's layout, or raises an error that says what would. */
extern void (*store_old_layout_hook)(const Store *store, bool may_convert);

/* Settings count from 0.  isnull may be NULL where the setting must have a value. */
extern Datum store_setting(const Store *store, int number, Oid type, bool *isnull);

/* An owner can alter anything, so what we read back is checked before it is used. */
pg_noreturn extern void store_damaged(const Store *store);

/*
 * Does work on one of several objects, in a subtransaction.  If it fails, it is
 * undone and its error is returned.  A cancel is raised as usual.
 */
typedef void (*StoreWork)(Oid relid, void *argument);
extern ErrorData *store_attempt(StoreWork work, Oid relid, void *argument);

/* `verb` says what could not be done to the object. */
extern void store_warn(const ErrorData *error, const char *verb, Oid relid);

/* Attempts the work on each object of a kind that the user has the privileges on. */
extern void store_for_each(StoreKind kind, AclMode privileges, const char *verb, StoreWork work,
						   void *argument);

/* triggers.c */

/* Raises an error if writing to its tables would run code that the owner did not choose. */
extern void store_check_triggers(Store *store);

/* follow.c */

/* Records the dependencies by which an object's relations are dropped together. */
extern void store_tie(const Store *store);
extern void store_untie(const Store *store);

/* The relations that are tied to this one. */
extern List *store_tied_parts(Oid relid);

#endif /* COMBINE_CALC_STORE_H */
