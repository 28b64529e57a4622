/*
 * index_method.h
 *	  What the column index assumes of the heap and of VACUUM, and how servers differ for it.
 */
#ifndef COMBINE_CALC_COMPAT_INDEX_METHOD_H
#define COMBINE_CALC_COMPAT_INDEX_METHOD_H

#include "access/heapam.h"
#include "access/tableam.h"
#include "commands/vacuum.h"
#include "optimizer/appendinfo.h"
#include "pgstat.h"
#include "utils/snapmgr.h"

#include "compat.h"

/*
 * These servers have only VACUUM mark a page all-visible, but for COPY FREEZE into a table that
 * no one else can see.  Check columns/index/README before raising it.  Otherwise no index is read.
 */
#define KNOWS_VISIBILITY_MAP (PG_VERSION_NUM < 190000)

/*
 * Under old_snapshot_threshold, a page can be all-visible though a snapshot should see
 * otherwise.
 */
#if PG_VERSION_NUM < 170000
#define may_trust_visibility_map() (KNOWS_VISIBILITY_MAP && old_snapshot_threshold < 0)
#else
#define may_trust_visibility_map() KNOWS_VISIBILITY_MAP
#endif

#if PG_VERSION_NUM >= 180000
#define pause_for_vacuum_cost() vacuum_delay_point(false)
#else
#define pause_for_vacuum_cost() vacuum_delay_point()
#endif

/* An expression of the table that a query names, as one of a partition. */
#if PG_VERSION_NUM >= 160000
#define translate_to_child(root, node, child)                                                      \
	adjust_appendrel_attrs_multilevel(root, node, child, (child)->top_parent)
#else
#define translate_to_child(root, node, child)                                                      \
	adjust_appendrel_attrs_multilevel(root, node, (child)->relids, (child)->top_parent_relids)
#endif

/* Has a heap scan go on with just these pages.  The statistics count no new scan. */
static inline void
heap_scan_move_to(TableScanDesc scan, BlockNumber first, BlockNumber count)
{
	table_rescan(scan, NULL);
	heap_setscanlimits(scan, first, count);
	if (pgstat_should_count_relation(scan->rs_rd))
#if PG_VERSION_NUM >= 160000
		scan->rs_rd->pgstat_info->counts.numscans--;
#else
		scan->rs_rd->pgstat_info->t_counts.t_numscans--;
#endif
}

#endif /* COMBINE_CALC_COMPAT_INDEX_METHOD_H */
