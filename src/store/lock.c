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

bool
store_try_lock(Oid relid, StoreLock lock, LOCKMODE mode)
{
	LOCKTAG tag;

	SET_LOCKTAG_OBJECT(tag, MyDatabaseId, RelationRelationId, relid, lock);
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
