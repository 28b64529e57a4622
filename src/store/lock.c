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
store_lock(Oid relid, StoreLock which, LOCKMODE mode)
{
	LockDatabaseObject(RelationRelationId, relid, which, mode);
}

static LOCKTAG
tag_of(Oid relid, StoreLock which)
{
	LOCKTAG tag;

	SET_LOCKTAG_OBJECT(tag, MyDatabaseId, RelationRelationId, relid, which);
	return tag;
}

bool
store_try_lock(Oid relid, StoreLock which, LOCKMODE mode)
{
	LOCKTAG tag = tag_of(relid, which);

	if (LockAcquire(&tag, mode, false, true) == LOCKACQUIRE_NOT_AVAIL)
		return false;
	AcceptInvalidationMessages();
	return true;
}

void
store_unlock(Oid relid, StoreLock which, LOCKMODE mode)
{
	UnlockDatabaseObject(RelationRelationId, relid, which, mode);
}

bool
store_is_locked(Oid relid, StoreLock which)
{
	if (!store_try_lock(relid, which, ShareLock))
		return true;
	store_unlock(relid, which, ShareLock);
	return false;
}

bool
store_try_lock_for_session(Oid relid, StoreLock which)
{
	LOCKTAG tag = tag_of(relid, which);

	return LockAcquire(&tag, ExclusiveLock, true, true) != LOCKACQUIRE_NOT_AVAIL;
}

void
store_unlock_for_session(Oid relid, StoreLock which)
{
	LOCKTAG tag = tag_of(relid, which);

	LockRelease(&tag, ExclusiveLock, true);
}
