/*
 * combine_calc.c
 *	  The library's entry point.
 */
#include "postgres.h"

#include "fmgr.h"
#include "utils/guc.h"

#include "aggregate/accelerate.h"

PG_MODULE_MAGIC;

PGDLLEXPORT void _PG_init(void);

void
_PG_init(void)
{
	accelerate_init();
	MarkGUCPrefixReserved("combine_calc");
}
