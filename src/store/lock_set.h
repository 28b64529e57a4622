/*
 * lock_set.h
 *	  Locking several relations, without making a deadlock's victim of an application.
 */
#ifndef COMBINE_CALC_LOCK_SET_H
#define COMBINE_CALC_LOCK_SET_H

#include "nodes/pg_list.h"
#include "storage/lock.h"

typedef struct RelationLock
{
	Oid relid;
	LOCKMODE mode;
} RelationLock;

/* Each set is a list of RelationLock, in the order in which to take them. */
extern List *lock_set_add(List *set, const List *relids, LOCKMODE mode);
extern bool lock_sets_are_equal(const List *one, const List *other);

/* It may use a subtransaction, so not in a parallel query. */
extern void lock_set_take(const List *set);

/* If it would have to wait, it takes none. */
extern bool lock_set_try(const List *set);
extern void lock_set_release(const List *set);

/* The same, but it waits this long, and so holds up for no longer those who queue behind it. */
extern bool lock_set_try_for(const List *set, int milliseconds);

/* Waits for those who are now in the way, in no lock's queue.  `meanwhile` may be NULL. */
extern void lock_set_await_holders(const List *set, void (*meanwhile)(void));

/*
 * Is one who holds a relation of the set waiting for us?  Then to wait for it would be a
 * deadlock.
 */
extern bool lock_set_holder_awaits_us(const List *set);

/* For one of the locks in GetLockStatusData(). */
extern bool lock_awaits_us(const LockData *locks, const LockInstanceData *lock);

#endif /* COMBINE_CALC_LOCK_SET_H */
