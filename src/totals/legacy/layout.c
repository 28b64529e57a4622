/*
 * layout.c
 *	  Totals as release 1.0 stored them.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/relation.h"
#include "access/tableam.h"
#include "catalog/pg_trigger.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/tlist.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "rollup/expression.h"
#include "store/catalog.h"
#include "store/run.h"
#include "totals/leaves.h"
#include "totals/legacy/layout.h"
#include "totals/part.h"

#define WRITTEN_IN_COLUMN 4

/* A sum or mean of numbers was a calc, and a mean of intervals a sum and a count. */
static State
legacy_state(const State *state, bool divisor)
{
	Aggref *call = copyObject(state->call);

	if (divisor)
	{
		call->aggfnoid = F_COUNT_ANY;
		call->aggtype = INT8OID;
	}
	else if (state->ops == &exact_sum_ops || state->ops == &float_sum_ops)
	{
		call->aggfnoid = extension_function("calc_agg", 1, &(Oid){FLOAT8OID});
		call->aggtype = extension_type("calc");
	}
	else if (state->ops == &span_sum_ops && state->aggregate.kind == AGGREGATE_AVG)
		call->aggfnoid = F_SUM_INTERVAL;
	return state_of_call(call);
}

int
legacy_state_of(const Rollup *legacy, const State *state, bool divisor)
{
	State wanted = legacy_state(state, divisor);

	for (int i = 0; i < legacy->nstates; i++)
	{
		const State *other = &legacy->states[i];

		if (other->aggregate.kind == wanted.aggregate.kind && equal(other->args, wanted.args) &&
			equal(other->call->aggfilter, wanted.call->aggfilter))
			return i;
	}
	return -1;
}

Rollup *
legacy_rollup(const Grouping *grouping)
{
	const Rollup *rollup = grouping->rollup;
	List *keys = get_sortgrouplist_exprs(grouping->query->groupClause, grouping->query->targetList);
	Rollup *legacy = palloc(sizeof(Rollup));

	*legacy = (Rollup){rollup->source, rollup->where,
					   .keys = palloc(sizeof(GroupKey) * list_length(keys)),
					   .states = palloc(sizeof(State) * 2 * rollup->nstates)};
	for (; legacy->nkeys < list_length(keys); legacy->nkeys++)
		legacy->keys[legacy->nkeys] = key_of_expression(list_nth(keys, legacy->nkeys));
	for (const State *state = rollup->states; state < rollup->states + rollup->nstates; state++)
	{
		bool has_divisor = state->ops == &span_sum_ops && state->aggregate.kind == AGGREGATE_AVG;

		for (int divisor = 0; divisor <= (int) has_divisor; divisor++)
			if (legacy_state_of(legacy, state, divisor) < 0)
				legacy->states[legacy->nstates++] = legacy_state(state, divisor);
	}
	rollup_finish(legacy);
	return legacy;
}

Control *
legacy_control(const Totals *totals, Snapshot snapshot)
{
	Control *control = palloc(sizeof(Control));

	*control = (Control){.frozen_before = DT_NOBEGIN, .refreshed_at = DT_NOBEGIN};
	if (totals->rollup->bucket != NULL)
		control->frozen_before =
			read_latest_time(totals->store->relids[LEGACY_LEDGER], "frozen_before", snapshot);
	return control;
}

Relation
legacy_open(const Totals *totals, int part, LOCKMODE lock)
{
	const Rollup *rollup = totals->rollup;
	Relation table = relation_open(totals->store->relids[part], lock);
	Oid *types = palloc(sizeof(Oid) * (1 + rollup->nkeys + rollup->nstates));
	int count = 0;

	types[count++] = OIDOID;
	for (int i = 0; i < rollup->nkeys; i++)
		types[count++] = exprType((Node *) rollup->keys[i].expr);
	for (int i = 0; i < rollup->nstates; i++)
		types[count++] = rollup->states[i].call->aggtype;
	if (!table_has_columns(table, types, count))
		store_damaged(totals->store);
	return table;
}

void
legacy_fill_row(const Rollup *legacy, const Partial *partial, Columns row)
{
	set_column(row, 0, ObjectIdGetDatum(NO_LEAF));
	copy_columns(columns_from(row, 1), partial->row, legacy->nkeys);
	for (int i = 0; i < legacy->nstates; i++)
	{
		NullableDatum result = partial_result(legacy, partial, i);

		row.values[1 + legacy->nkeys + i] = result.value;
		row.nulls[1 + legacy->nkeys + i] = result.isnull;
	}
}

void
legacy_append_frozen(const Partial *partial, void *log_argument)
{
	const LegacyLog *log = log_argument;
	Relation table = legacy_open(log->totals, LEGACY_LOG, RowExclusiveLock);
	StoreScope scope = store_become(table->rd_rel->relowner);
	TableWriter *writer = table_writer_begin(table);
	ItemPointerData place;

	legacy_fill_row(log->totals->rollup, partial, writer->row);
	table_writer_insert(writer, log->command, &place);
	table_writer_end(writer);
	store_become_caller(scope);
	relation_close(table, NoLock);
}

/*
 * A restored row of the ledger names another transaction than its own.  A full
 * restore makes the trigger after all the data, and a data-only one before.
 */
bool
legacy_may_be_restoring(const Totals *totals, Oid table)
{
	HeapTuple trigger = catalog_row(TriggerRelationId, TriggerOidIndexId,
									feed_of(table, totals->view, NULL).trigger, NULL);
	Relation ledger = relation_open(totals->store->relids[LEGACY_LEDGER], AccessShareLock);
	TupleTableSlot *slot = table_slot_create(ledger, NULL);
	TableScanDesc scan = table_beginscan(ledger, SnapshotSelf, 0, NULL);
	bool may_be = false;

	while (trigger != NULL && get_atttype(RelationGetRelid(ledger), WRITTEN_IN_COLUMN) == XIDOID &&
		   table_scan_getnextslot(scan, ForwardScanDirection, slot))
	{
		bool isnull;
		TransactionId xmin =
			DatumGetTransactionId(slot_getsysattr(slot, MinTransactionIdAttributeNumber, &isnull));

		may_be |= xmin != DatumGetTransactionId(slot_getattr(slot, WRITTEN_IN_COLUMN, &isnull)) &&
				  TransactionIdFollows(xmin, HeapTupleHeaderGetRawXmin(trigger->t_data));
	}
	table_endscan(scan);
	ExecDropSingleTupleTableSlot(slot);
	relation_close(ledger, AccessShareLock);
	return may_be;
}
