/*
 * worker_session.c
 *	  What all our background workers have in common.
 *
 * One connects as the bootstrap superuser, since a view's owner may not log in, and then
 * does all that a user could influence as that owner.  The database's own settings are its
 * owner's to choose, so it pins those that matter.  It exits when anyone waits for it.
 */
#include "postgres.h"

#include "access/xact.h"
#include "catalog/pg_database.h"
#include "miscadmin.h"
#include "pgstat.h"
#include "postmaster/bgworker.h"
#include "storage/ipc.h"
#include "storage/latch.h"
#include "tcop/tcopprot.h"
#include "utils/guc.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "compat.h"
#include "store/lock_set.h"
#include "totals/core/progress.h"
#include "totals/refresh/worker_session.h"

/* DROP DATABASE, and a copy of one, lock it and then wait for its connections to end. */
static bool
awaits_our_database(const LockInstanceData *lock)
{
	return lock->locktag.locktag_type == LOCKTAG_OBJECT &&
		   lock->locktag.locktag_field2 == DatabaseRelationId &&
		   lock->locktag.locktag_field3 == MyDatabaseId && lock->holdMask >= LOCKBIT_ON(ShareLock);
}

static void
give_way(void)
{
	const LockData *locks = GetLockStatusData();

	for (int i = 0; i < locks->nelements; i++)
	{
		const LockInstanceData *lock = &locks->locks[i];

		if (lock->pid != MyProcPid && (awaits_our_database(lock) || lock_awaits_us(locks, lock)))
		{
			elog(DEBUG1, "giving way to process %d", lock->pid);
			proc_exit(0);
		}
	}
	pfree(locks->locks);
}

static void
pin_settings(void)
{
	static const char *const pinned[][2] = {{"search_path", "pg_catalog, pg_temp"},
											{"default_transaction_isolation", "read committed"},
											{"default_transaction_read_only", "off"},
											{"lock_timeout", "1s"},
											{"synchronous_commit", "off"},
											{"row_security", "on"},
											{"zero_damaged_pages", "off"},
											{"role", "none"}};

	for (Size i = 0; i < lengthof(pinned); i++)
		SetConfigOption(pinned[i][0], pinned[i][1], PGC_SUSET, PGC_S_OVERRIDE);

	/* It would end each long refresh or retirement, and no one would be told. */
	if (HAS_TRANSACTION_TIMEOUT)
		SetConfigOption("transaction_timeout", "0", PGC_SUSET, PGC_S_OVERRIDE);
}

void
worker_begin(void)
{
	SetCurrentStatementStartTimestamp();
	StartTransactionCommand();
	PushActiveSnapshot(GetTransactionSnapshot());
}

void
worker_commit(void)
{
	if (ActiveSnapshotSet())
		PopActiveSnapshot();
	CommitTransactionCommand();
}

void
worker_nap(void)
{
	MemoryContextReset(PortalContext);
	pgstat_report_activity(STATE_IDLE, NULL);
	WaitLatch(MyLatch, WL_LATCH_SET | WL_TIMEOUT | WL_EXIT_ON_PM_DEATH, NAP_MS, PG_WAIT_EXTENSION);
	ResetLatch(MyLatch);
	CHECK_FOR_INTERRUPTS();
	give_way();
}

/* The server frees a session's locks only if it has a transaction to abort. */
static void
release_session_locks(int code, Datum unused)
{
	AbortOutOfAnyTransaction();
	LockReleaseAll(DEFAULT_LOCKMETHOD, true);
}

WorkerRequest
worker_start(void)
{
	WorkerRequest request;

	memcpy(&request, MyBgworkerEntry->bgw_extra, sizeof(request));
	pqsignal(SIGTERM, die);
	BackgroundWorkerUnblockSignals();
	BackgroundWorkerInitializeConnectionByOid(request.database, InvalidOid, 0);
	before_shmem_exit(release_session_locks, 0);
	PortalContext =
		AllocSetContextCreate(TopMemoryContext, "combine_calc worker", ALLOCSET_DEFAULT_SIZES);
	progress_watcher = give_way;

	StartTransactionCommand();
	pin_settings();
	CommitTransactionCommand();
	return request;
}
