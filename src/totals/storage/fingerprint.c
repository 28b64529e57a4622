/*
 * fingerprint.c
 *	  The fingerprints that a refresh records: of the parts, and of each leaf.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/transam.h"
#include "catalog/pg_aggregate.h"
#include "catalog/pg_class.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_rewrite.h"
#include "catalog/pg_trigger.h"
#include "common/hashfn.h"
#include "nodes/nodeFuncs.h"
#include "utils/datum.h"
#include "utils/syscache.h"

#include "extension.h"
#include "store/catalog.h"
#include "totals/core/leaves.h"
#include "totals/storage/fingerprint.h"

static uint64
with_version(uint64 hash, Oid catalog, Oid index, Oid oid, Snapshot snapshot)
{
	HeapTuple row = catalog_row(catalog, index, oid, snapshot);

	if (row == NULL || hash == NO_FINGERPRINT)
		return NO_FINGERPRINT;
	return hash_combine64(hash,
						  hash_bytes_uint32_extended(HeapTupleHeaderGetRawXmin(row->t_data), oid)) |
		   1;
}

static uint64
with_storage(uint64 hash, Oid table, Snapshot snapshot)
{
	HeapTuple row = catalog_row(RelationRelationId, ClassOidIndexId, table, snapshot);

	if (row == NULL || hash == NO_FINGERPRINT ||
		((Form_pg_class) GETSTRUCT(row))->relpersistence != RELPERSISTENCE_PERMANENT)
		return NO_FINGERPRINT;
	return hash_combine64(
			   hash, hash_bytes_uint32_extended(((Form_pg_class) GETSTRUCT(row))->relfilenode, 0)) |
		   1;
}

static bool
note_users_function(Oid function, void *argument)
{
	List **functions = argument;

	if (function >= FirstNormalObjectId && extension_function_name(function) == NULL)
		*functions = list_append_unique_oid(*functions, function);
	return false;
}

static bool
find_users_functions(Node *node, List **functions)
{
	return node != NULL && (check_functions_in_node(node, note_users_function, functions) ||
							expression_tree_walker(node, find_users_functions, functions));
}

/* By what it does, and not by its row: to grant it, or to define it again, need cost no rebuild. */
static uint64
with_body(uint64 hash, Oid function)
{
	static const AttrNumber texts[] = {Anum_pg_proc_prosrc, Anum_pg_proc_prosqlbody,
									   Anum_pg_proc_proargdefaults, Anum_pg_proc_proconfig};
	HeapTuple row = SearchSysCache1(PROCOID, ObjectIdGetDatum(function));

	if (row == NULL)
		return hash;
	hash = hash_combine64(hash, ((Form_pg_proc) GETSTRUCT(row))->proisstrict);
	for (Size i = 0; i < lengthof(texts); i++)
	{
		bool isnull;
		Datum value = SysCacheGetAttr(PROCOID, row, texts[i], &isnull);

		hash = hash_combine64(hash, isnull ? 0 : datum_image_hash(value, false, -1));
	}
	ReleaseSysCache(row);
	return hash | 1;
}

/* Built-in steps leave no dependency, so those too are taken from the row. */
static uint64
with_aggregate(uint64 hash, Oid function)
{
	HeapTuple row = SearchSysCache1(AGGFNOID, ObjectIdGetDatum(function));
	Datum start;
	bool isnull;

	if (row == NULL)
		return hash;
	start = SysCacheGetAttr(AGGFNOID, row, Anum_pg_aggregate_agginitval, &isnull);
	hash = hash_combine64(hash, isnull ? 0 : datum_image_hash(start, false, -1));
	hash = hash_combine64(hash, ((Form_pg_aggregate) GETSTRUCT(row))->aggtransfn);
	hash = hash_combine64(hash, ((Form_pg_aggregate) GETSTRUCT(row))->aggfinalfn);
	ReleaseSysCache(row);
	return hash | 1;
}

/* As they are now, whatever the snapshot, for that is how they run. */
static uint64
with_functions(uint64 hash, const Rollup *rollup)
{
	List *functions = NIL;
	ListCell *cell;

	find_users_functions((Node *) rollup_expressions(rollup), &functions);
	for (int i = 0; i < rollup->nstates; i++)
		find_users_functions((Node *) rollup->states[i].call, &functions);
	for (int i = 0; i < list_length(functions) && hash != NO_FINGERPRINT; i++)
	{
		hash = with_body(hash, list_nth_oid(functions, i));
		hash = with_aggregate(hash, list_nth_oid(functions, i));
		foreach(cell, functions_called_by(list_nth_oid(functions, i)))
			note_users_function(lfirst_oid(cell), &functions);
	}
	return hash;
}

/* Writers log unless the link, the query or the log is damaged, and any repair of those shows. */
uint64
parts_fingerprint(const Totals *totals, Snapshot snapshot)
{
	const Store *store = totals->store;
	uint64 hash = with_version(1, TriggerRelationId, TriggerOidIndexId, store->link, snapshot);

	hash = with_version(hash, RewriteRelationId, RewriteOidIndexId,
						view_rule(store->relids[PART_QUERY]), snapshot);
	hash = with_functions(hash, totals->rollup);
	hash = with_storage(hash, store->relids[PART_STORED], snapshot);
	return totals->lower == NULL ? with_storage(hash, store->relids[PART_LOG], snapshot) : hash;
}

int
leaf_list_find(const LeafList *list, Oid leaf)
{
	for (int from = 0, to = list->count; from < to;)
	{
		int middle = from + (to - from) / 2;

		if (list->leaves[middle] == leaf)
			return middle;
		if (list->leaves[middle] < leaf)
			from = middle + 1;
		else
			to = middle;
	}
	return -1;
}

bool
leaf_list_has(const LeafList *list, Oid leaf, uint64 fingerprint)
{
	int place = leaf_list_find(list, leaf);

	return place >= 0 && fingerprint != NO_FINGERPRINT && list->fingerprints[place] == fingerprint;
}

List *
leaf_list_leaves(const LeafList *list)
{
	List *leaves = NIL;

	for (int i = 0; i < list->count; i++)
		leaves = lappend_oid(leaves, list->leaves[i]);
	return leaves;
}
