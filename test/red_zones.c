/*
 * red_zones.c
 *	  Lets AddressSanitizer see the bounds of what we palloc.  test/sanitizers.sh links it in.
 *
 * A memory context cuts small chunks from large blocks, so an overrun or a use
 * after pfree stays inside valid memory.  A chunk over 8 kB gets a malloc of its
 * own, though.  So we ask for that much, and poison what the caller did not.
 *
 * At that price, only the first chunks of a statement and a sample of the rest
 * are guarded.
 */
#include "postgres.h"

#include <sanitizer/asan_interface.h>

#include "access/xact.h"

#define OWN_BLOCK_SIZE (8192 + MAXIMUM_ALIGNOF)

#ifdef FUZZING
#define is_guarded() true
#else
#define GUARDED_AT_FIRST 500
#define SAMPLING_PERIOD 1009

static bool
is_guarded(void)
{
	static TimestampTz statement;
	static uint64 count;

	if (statement != GetCurrentStatementStartTimestamp())
		count = 0;
	statement = GetCurrentStatementStartTimestamp();
	return ++count <= GUARDED_AT_FIRST || count % SAMPLING_PERIOD == 0;
}
#endif

/* The linker sends our calls of the allocators here. */
extern void *__wrap_MemoryContextAlloc(MemoryContext context, Size size);
extern void *__wrap_MemoryContextAllocZero(MemoryContext context, Size size);
extern void *__wrap_palloc(Size size);
extern void *__wrap_palloc0(Size size);
extern void *__real_MemoryContextAlloc(MemoryContext context, Size size);

void *
__wrap_MemoryContextAlloc(MemoryContext context, Size size)
{
	char *chunk;

	if (size >= OWN_BLOCK_SIZE || !is_guarded())
		return __real_MemoryContextAlloc(context, size);
	chunk = __real_MemoryContextAlloc(context, OWN_BLOCK_SIZE);
	ASAN_POISON_MEMORY_REGION(chunk + size, OWN_BLOCK_SIZE - size);
	return chunk;
}

void *
__wrap_MemoryContextAllocZero(MemoryContext context, Size size)
{
	return memset(__wrap_MemoryContextAlloc(context, size), 0, size);
}

void *
__wrap_palloc(Size size)
{
	return __wrap_MemoryContextAlloc(CurrentMemoryContext, size);
}

void *
__wrap_palloc0(Size size)
{
	return __wrap_MemoryContextAllocZero(CurrentMemoryContext, size);
}
