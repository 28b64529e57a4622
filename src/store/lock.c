/*
 * lock.c
 *	  Locks on a stored object as a whole.
 */
#include "postgres.h"

#include "catalog/pg_class.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "utils/inval.h"

#include "store/lock.h"

void
store_lock(Oid relid, StoreLock lock, LOCKMODE mode)
{
	LockDatabaseObject(RelationRelationId, relid, lock, mode);
}

static LOCKTAG
tag_of(Oid relid, StoreLock lock)
{
	LOCKTAG tag;

	SET_LOCKTAG_OBJECT(tag, MyDatabaseId, RelationRelationId, relid, lock);
	return tag;
}

bool
store_try_lock(Oid relid, StoreLock lock, LOCKMODE mode)
{
	LOCKTAG tag = tag_of(relid, lock);

	if (LockAcquire(&tag, mode, false, true) == LOCKACQUIRE_NOT_AVAIL)
		return false;
	AcceptInvalidationMessages();
	return true;
}

void
store_unlock(Oid relid, StoreLock lock, LOCKMODE mode)
{
	UnlockDatabaseObject(RelationRelationId, relid, lock, mode);
}

bool
store_is_locked(Oid relid, StoreLock lock)
{
	if (!store_try_lock(relid, lock, ShareLock))
		return true;
	store_unlock(relid, lock, ShareLock);
	return false;
}

bool
store_try_lock_for_session(Oid relid, StoreLock lock)
{
	LOCKTAG tag = tag_of(relid, lock);

	return LockAcquire(&tag, ExclusiveLock, true, true) != LOCKACQUIRE_NOT_AVAIL;
}

void
store_unlock_for_session(Oid relid, StoreLock lock)
{
	LOCKTAG tag = tag_of(relid, lock);

	LockRelease(&tag, ExclusiveLock, true);
}
