/*
 * retire_check.c
 *	  What stands in the way of a retirement.
 */
#include "postgres.h"

#include "access/table.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_publication.h"
#include "catalog/pg_rewrite.h"
#include "commands/trigger.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "rewrite/rewriteHandler.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/syscache.h"

#include "expr/expression.h"
#include "rollup/condition.h"
#include "rollup/time_order.h"
#include "store/catalog.h"
#include "totals/core/find.h"
#include "totals/core/leaves.h"
#include "totals/define/through_views.h"
#include "totals/guard/time_column.h"
#include "totals/history/retire_check.h"
#include "totals/history/time_ranges.h"
#include "totals/storage/history.h"
#include "totals/storage/locks.h"

pg_noreturn static void
refuse(Oid table, const char *why, const char *instead)
{
	ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			errmsg("cannot retire rows of \"%s\": %s", get_rel_name(table), why),
			errhint("%s", instead));
}

static void
check_table(Oid source, Oid relid)
{
	Relation table = table_open(relid, NoLock);

	for (int i = 0; table->trigdesc != NULL && i < table->trigdesc->numtriggers; i++)
	{
		const Trigger *trigger = &table->trigdesc->triggers[i];

		if (RI_FKey_trigger_type(trigger->tgfoid) == RI_TRIGGER_PK)
			refuse(source,
				   psprintf("a foreign key of \"%s\" references it",
							get_rel_name(trigger->tgconstrrelid)),
				   "Drop that constraint first.");
	}
	for (int i = 0; relid == source && table->rd_rules != NULL && i < table->rd_rules->numLocks;
		 i++)
		if (table->rd_rules->rules[i]->event == CMD_DELETE)
			refuse(source, "it has a rule on DELETE", "Drop the rule, or write it as a trigger.");
	table_close(table, NoLock);
}

/* Through any number of ordinary views.  Totals that could not read it anyway do not count. */
static void
check_not_joined(Oid source, Oid relid, List **seen)
{
	ListCell *cell;

	*seen = lappend_oid(*seen, relid);
	foreach(cell, relations_naming(relid, RewriteRelationId))
	{
		Oid view = lfirst_oid(cell);
		const Totals *totals = totals_try(store_of_part(view));

		if (totals != NULL && totals->store->relids[PART_QUERY] == view &&
			totals->rollup->source != relid &&
			query_names_relation(totals->grouping->query, relid) &&
			pg_class_aclcheck(relid, totals->owner, ACL_SELECT) == ACLCHECK_OK)
			refuse(source, psprintf("the totals \"%s\" join to it", totals_name(totals)),
				   "They would change with its rows. Drop or replace them first.");
		if (totals == NULL && store_find(view) == NULL && get_rel_relkind(view) == RELKIND_VIEW &&
			!list_member_oid(*seen, view))
			check_not_joined(source, view, seen);
	}
}

bool
needs_whole_groups(const Totals *totals)
{
	return totals->rollup->is_recomputed || rollup_needs_order(totals->rollup);
}

static GroupKey *
bucket_of(const Totals *totals, Oid table, AttrNumber column)
{
	const Rollup *rollup = totals->rollup;

	for (GroupKey *key = rollup->keys; key < rollup->keys + rollup->nkeys; key++)
	{
		const Var *time = (const Var *) without_domain(key->time);

		if (time != NULL && IsA(time, Var) &&
			column_in(table, rollup->source, time->varattno) == column)
			return key;
	}
	refuse(
		table,
		psprintf("the totals \"%s\" need whole buckets, and have none of \"%s\"",
				 totals_name(totals), get_attname(table, column, false)),
		"A series or a recomputed aggregate needs all its rows at once. Group by a calc_bucket of that column, or drop the totals.");
}

/* As on a grid of the column's type. */
static int128
limit_of(Oid table, AttrNumber column, TimestampTz before)
{
	const Const *limit = (Const *) time_limit(table, column, before);

	return time_from_datum(limit->consttype, limit->constvalue);
}

TimestampTz
start_of_bucket(const Totals *totals, Oid table, AttrNumber column, TimestampTz before)
{
	GroupKey *bucket = bucket_of(totals, table, column);
	int128 limit = limit_of(table, column, before);

	if (!time_is_finite(limit) || grid_floor(&bucket->grid, limit) == limit)
		return before;
	return column_instant(table, column, grid_floor(&bucket->grid, limit));
}

List *
whole_buckets_before(const Totals *totals, Oid table, AttrNumber column, TimestampTz before)
{
	const GroupKey *bucket = bucket_of(totals, table, column);
	TimestampTz start = start_of_bucket(totals, table, column, before);

	if (start != before)
		refuse(
			table, psprintf("that time cuts a bucket of the totals \"%s\"", totals_name(totals)),
			psprintf(
				"A series or a recomputed aggregate needs all its rows at once. Retire up to a boundary, such as %s.",
				timestamptz_to_str(start)));
	return list_make1(
		condition_on_key(totals->rollup, bucket, BTLessStrategyNumber,
						 time_to_datum(bucket->type.oid, limit_of(table, column, before))));
}

/* A serial column is one whose default calls nextval(). */
static bool
calls_nextval(Node *node, void *unused)
{
	if (node != NULL && IsA(node, FuncExpr) && ((FuncExpr *) node)->funcid == F_NEXTVAL)
		return true;
	return expression_tree_walker(node, calls_nextval, NULL);
}

static bool
is_numbered(Relation table, AttrNumber column)
{
	return column > 0 && (TupleDescAttr(RelationGetDescr(table), column - 1)->attidentity != '\0' ||
						  calls_nextval(build_column_default(table, column), NULL));
}

/* A partition need not have the defaults by which the source's rows get their numbers. */
static bool
is_natural_key(Relation source, Relation table, Oid index)
{
	HeapTuple row = SearchSysCacheCopy1(INDEXRELID, ObjectIdGetDatum(index));
	const FormData_pg_index *form = HeapTupleIsValid(row) ? (Form_pg_index) GETSTRUCT(row) : NULL;

	if (form == NULL || !(form->indisunique || form->indisexclusion))
		return false;
	for (int i = 0; i < form->indnkeyatts; i++)
	{
		AttrNumber column = form->indkey.values[i];

		if (column > 0 && (is_numbered(table, column) ||
						   is_numbered(source, column_in(RelationGetRelid(source),
														 RelationGetRelid(table), column))))
			return false;
	}
	return true;
}

bool
has_natural_key(Oid relid)
{
	Relation source = table_open(relid, AccessShareLock);
	bool found = false;
	ListCell *cell;
	ListCell *index;

	foreach(cell, find_all_inheritors(relid, AccessShareLock, NULL))
	{
		Relation table = table_open(lfirst_oid(cell), NoLock);

		foreach(index, found ? NIL : RelationGetIndexList(table))
			found |= is_natural_key(source, table, lfirst_oid(index));
		table_close(table, NoLock);
	}
	table_close(source, NoLock);
	return found;
}

List *
check_may_retire(Oid table)
{
	List *all = NIL;
	List *seen = NIL;
	ListCell *cell;

	foreach(cell, table_family(table))
		check_not_joined(table, lfirst_oid(cell), &seen);
	foreach(cell, totals_of_rows_in(table))
	{
		Totals *totals = totals_keeping_history(lfirst_oid(cell));

		if (needs_whole_groups(totals) && totals_table(totals) != table &&
			is_under(table, totals_table(totals)))
			refuse(table,
				   psprintf("the totals \"%s\" need whole buckets of \"%s\"", totals_name(totals),
							get_rel_name(totals_table(totals))),
				   "Retire the rows of that table instead.");
		if (totals_owner_is_restricted(totals))
			refuse(table,
				   psprintf("row security applies to the totals \"%s\"", totals_name(totals)),
				   "Give them to the table's owner first.");
		all = lappend(all, totals);
	}
	if (all == NIL)
		refuse(table, "it has no totals",
			   "Nothing would be kept of them. Create totals first, or use DELETE.");
	foreach(cell, find_all_inheritors(table, NoLock, NULL))
		check_table(table, lfirst_oid(cell));
	return all;
}

bool
table_is_published(Oid table)
{
	bool is_published = GetAllTablesPublications() != NIL;
	ListCell *cell;

	foreach(cell, table_family(table))
		is_published |= GetRelationPublications(lfirst_oid(cell)) != NIL ||
						GetSchemaPublications(get_rel_namespace(lfirst_oid(cell))) != NIL;
	return is_published;
}

void
warn_if_published(Oid table)
{
	if (table_is_published(table))
		ereport(WARNING,
				errmsg("\"%s\" is published, and its subscribers do not get its history",
					   get_rel_name(table)),
				errdetail("They see the deleted rows go, and keep those of dropped partitions."),
				errhint("Retire the rows on each subscriber first."));
}
