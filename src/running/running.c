/*
 * running.c
 *	  calc_running: each row beside the one before it, and the totals around it.
 *
 * A row passes three stages, each in the order that it needs:
 *
 *	number_row()	in order_by order		stream_number, and the stream's total
 *	finish_group()	by group, then number	previous, item_number, delta, running, group_total
 *	return_row()	by number				stream_running
 *
 * Only the first order comes from order_by, so rows that tie in it still have
 * one order for all columns.  Between stages rows wait in a tuplesort or a
 * tuplestore, so neither many groups nor a large one need more than work_mem.
 * Without group_by the three orders are the same, and nothing is sorted again.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/pg_class.h"
#include "funcapi.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "nodes/supportnodes.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/sortsupport.h"
#include "utils/syscache.h"
#include "utils/tuplesort.h"
#include "utils/typcache.h"

#include "aggregate/row.h"
#include "calc/stored.h"
#include "running/source.h"

/* The columns of the result.  Until return_row(), a row also carries its value. */
typedef enum ResultColumn
{
	RESULT_ITEM,
	RESULT_PREVIOUS,
	RESULT_ITEM_NUMBER,
	RESULT_STREAM_NUMBER,
	RESULT_DELTA,
	RESULT_RUNNING,
	RESULT_STREAM_RUNNING,
	RESULT_GROUP_TOTAL,
	RESULT_STREAM_TOTAL,
	RESULT_VALUE
} ResultColumn;

typedef struct Running
{
	ReturnSetInfo *result;
	Oid value_type; /* its base type */
	MemoryContext context;
	MemoryContext row_context;

	/* A numbered row is a source row, then its stream_number. */
	int number_column;
	int64 row_count;
	TupleTableSlot *numbered;
	Tuplesortstate *by_group; /* NULL without group_by */

	Tuplestorestate *group_rows;
	TupleTableSlot *current;
	TupleTableSlot *previous;
	Calc *group_total;

	TupleTableSlot *grouped;
	Tuplesortstate *by_number; /* NULL without group_by */
	Calc *stream_running;
	Calc *stream_total;
	Datum stream_total_packed;
} Running;

static Calc *
new_total(const Running *state)
{
	Calc empty;

	calc_init_counted(&empty);
	return calc_copy(&empty, state->context);
}

static CalcRow
read_value(const Running *state, TupleTableSlot *row, int column)
{
	NullableDatum value;

	value.value = slot_getattr(row, column + 1, &value.isnull);
	return row_read((RowShape){.value_type = state->value_type}, &value);
}

/* All that a step makes goes with the next row, but for the total itself. */
static void
add_to_total(const Running *state, Calc **total, TupleTableSlot *row, int column)
{
	MemoryContext caller = MemoryContextSwitchTo(state->row_context);
	CalcRow input = read_value(state, row, column);

	calc_keep(total, calc_add(*total, &input));
	MemoryContextSwitchTo(caller);
}

static void
end_row(const Running *state)
{
	MemoryContextReset(state->row_context);
	CHECK_FOR_INTERRUPTS();
}

static void
set_column(TupleTableSlot *row, int column, Datum datum)
{
	row->tts_values[column] = datum;
	row->tts_isnull[column] = false;
}

static void
copy_column(TupleTableSlot *row, int column, TupleTableSlot *from, int from_column)
{
	row->tts_values[column] = slot_getattr(from, from_column + 1, &row->tts_isnull[column]);
}

static void
return_row(Running *state, TupleTableSlot *row)
{
	Datum values[RESULT_VALUE];
	bool nulls[RESULT_VALUE];
	MemoryContext caller = MemoryContextSwitchTo(state->row_context);

	add_to_total(state, &state->stream_running, row, RESULT_VALUE);
	memcpy(values, row->tts_values, sizeof(values));
	memcpy(nulls, row->tts_isnull, sizeof(nulls));
	values[RESULT_STREAM_RUNNING] = calc_pack(state->stream_running);
	values[RESULT_STREAM_TOTAL] = state->stream_total_packed;
	nulls[RESULT_STREAM_RUNNING] = nulls[RESULT_STREAM_TOTAL] = false;
	tuplestore_putvalues(state->result->setResult, state->result->setDesc, values, nulls);
	MemoryContextSwitchTo(caller);
}

static Datum
subtract(CalcValue a, CalcValue b)
{
	if (a.tag == b.tag && tag_is_decimal(a.tag))
		return NumericGetDatum(decimal_to_numeric((int128) a.word - b.word, a.tag));
	return DirectFunctionCall2(numeric_sub, NumericGetDatum(value_to_numeric(a)),
							   NumericGetDatum(value_to_numeric(b)));
}

static void
set_previous_and_delta(const Running *state, TupleTableSlot *row)
{
	CalcRow now = read_value(state, state->current, SOURCE_VALUE);
	CalcRow before = read_value(state, state->previous, SOURCE_VALUE);

	copy_column(row, RESULT_PREVIOUS, state->previous, SOURCE_ITEM);
	if (now.summed && tag_is_number(now.value.tag) && tag_is_number(before.value.tag))
		set_column(row, RESULT_DELTA, subtract(now.value, before.value));
}

/* The grouped row for state->current.  It lasts until end_row(). */
static TupleTableSlot *
make_grouped_row(const Running *state, int64 item_number, const Calc *running, Datum group_total)
{
	TupleTableSlot *row = ExecStoreAllNullTuple(state->grouped);
	MemoryContext caller = MemoryContextSwitchTo(state->row_context);

	copy_column(row, RESULT_ITEM, state->current, SOURCE_ITEM);
	copy_column(row, RESULT_VALUE, state->current, SOURCE_VALUE);
	copy_column(row, RESULT_STREAM_NUMBER, state->current, state->number_column);
	set_column(row, RESULT_ITEM_NUMBER, Int64GetDatum(item_number));
	set_column(row, RESULT_RUNNING, calc_pack(running));
	set_column(row, RESULT_GROUP_TOTAL, group_total);
	if (item_number > 1)
		set_previous_and_delta(state, row);
	MemoryContextSwitchTo(caller);
	return row;
}

static void
add_to_group(Running *state, TupleTableSlot *row)
{
	add_to_total(state, &state->group_total, row, SOURCE_VALUE);
	tuplestore_puttupleslot(state->group_rows, row);
}

/* The result outlives end_row(), unlike what packing it leaves behind. */
static Datum
pack_total(const Running *state, const Calc *total)
{
	MemoryContext caller = MemoryContextSwitchTo(state->row_context);
	Datum packed = calc_pack(total);

	MemoryContextSwitchTo(caller);
	return PointerGetDatum(PG_DETOAST_DATUM_COPY(packed));
}

/* Now that its total is known, passes on the rows of the group, and starts an empty one. */
static void
finish_group(Running *state)
{
	Datum total = pack_total(state, state->group_total);
	Calc *running = new_total(state);
	int64 item_number = 0;

	while (tuplestore_gettupleslot(state->group_rows, true, false, state->current))
	{
		TupleTableSlot *row;

		add_to_total(state, &running, state->current, SOURCE_VALUE);
		row = make_grouped_row(state, ++item_number, running, total);
		if (state->by_number != NULL)
			tuplesort_puttupleslot(state->by_number, row);
		else
			return_row(state, row);
		ExecCopySlot(state->previous, state->current);
		end_row(state);
	}

	tuplestore_clear(state->group_rows);
	pfree(DatumGetPointer(total));
	pfree(running);
	pfree(state->group_total);
	state->group_total = new_total(state);
}

static void
number_row(void *arg, TupleTableSlot *source_row)
{
	Running *state = arg;
	TupleTableSlot *row = ExecClearTuple(state->numbered);

	for (int column = 0; column < state->number_column; column++)
		copy_column(row, column, source_row, column);
	set_column(row, state->number_column, Int64GetDatum(++state->row_count));
	ExecStoreVirtualTuple(row);

	add_to_total(state, &state->stream_total, row, SOURCE_VALUE);
	if (state->by_group != NULL)
		tuplesort_puttupleslot(state->by_group, row);
	else
		add_to_group(state, row);
	end_row(state);
}

static Oid
less_than_operator(TupleDesc desc, int column)
{
	return lookup_type_cache(TupleDescAttr(desc, column)->atttypid, TYPECACHE_LT_OPR)->lt_opr;
}

/* Sorts by count adjacent columns. */
static Tuplesortstate *
begin_sort(TupleDesc desc, int first_column, int count)
{
	AttrNumber *numbers = palloc(count * sizeof(AttrNumber));
	Oid *operators = palloc(count * sizeof(Oid));
	Oid *collations = palloc(count * sizeof(Oid));
	bool *nulls_first = palloc0(count * sizeof(bool));

	for (int i = 0; i < count; i++)
	{
		numbers[i] = first_column + i + 1;
		operators[i] = less_than_operator(desc, first_column + i);
		collations[i] = TupleDescAttr(desc, first_column + i)->attcollation;
	}
	return tuplesort_begin_heap(desc, count, numbers, operators, collations, nulls_first, work_mem,
								NULL, TUPLESORT_NONE);
}

static SortSupport
prepare_group_keys(TupleDesc desc, int count)
{
	SortSupport keys = palloc0(count * sizeof(SortSupportData));

	for (int i = 0; i < count; i++)
	{
		keys[i].ssup_cxt = CurrentMemoryContext;
		keys[i].ssup_attno = SOURCE_GROUP_KEYS + i + 1;
		keys[i].ssup_collation = TupleDescAttr(desc, SOURCE_GROUP_KEYS + i)->attcollation;
		PrepareSortSupportFromOrderingOp(less_than_operator(desc, SOURCE_GROUP_KEYS + i), &keys[i]);
	}
	return keys;
}

static bool
in_same_group(SortSupport keys, int count, TupleTableSlot *a, TupleTableSlot *b)
{
	for (SortSupport key = keys; key < keys + count; key++)
	{
		bool a_is_null;
		bool b_is_null;
		Datum a_key = slot_getattr(a, key->ssup_attno, &a_is_null);
		Datum b_key = slot_getattr(b, key->ssup_attno, &b_is_null);

		if (ApplySortComparator(a_key, a_is_null, b_key, b_is_null, key) != 0)
			return false;
	}
	return true;
}

static void
finish_sorted_groups(Running *state)
{
	TupleDesc desc = state->numbered->tts_tupleDescriptor;
	int key_count = state->number_column - SOURCE_GROUP_KEYS;
	SortSupport keys = prepare_group_keys(desc, key_count);
	TupleTableSlot *row = MakeSingleTupleTableSlot(desc, &TTSOpsMinimalTuple);
	TupleTableSlot *leader = MakeSingleTupleTableSlot(desc, &TTSOpsMinimalTuple);

	tuplesort_performsort(state->by_group);
	while (tuplesort_gettupleslot(state->by_group, true, false, row, NULL))
	{
		if (TupIsNull(leader) || !in_same_group(keys, key_count, leader, row))
		{
			finish_group(state);
			ExecCopySlot(leader, row);
		}
		add_to_group(state, row);
		end_row(state);
	}
	finish_group(state);
	tuplesort_end(state->by_group);
}

static void
return_sorted_rows(Running *state)
{
	TupleTableSlot *row =
		MakeSingleTupleTableSlot(state->grouped->tts_tupleDescriptor, &TTSOpsMinimalTuple);

	tuplesort_performsort(state->by_number);
	while (tuplesort_gettupleslot(state->by_number, true, false, row, NULL))
	{
		return_row(state, row);
		end_row(state);
	}
	tuplesort_end(state->by_number);
}

static TupleDesc
with_one_more_column(TupleDesc desc, Oid type)
{
	TupleDesc wider = CreateTemplateTupleDesc(desc->natts + 1);

	for (int number = 1; number <= desc->natts; number++)
		TupleDescCopyEntry(wider, number, desc, number);
	TupleDescInitEntry(wider, wider->natts, NULL, type, -1, 0);
	return wider;
}

static void
begin_running(Running *state, const Source *source)
{
	Oid value_type = TupleDescAttr(source->desc, SOURCE_VALUE)->atttypid;
	TupleDesc numbered = with_one_more_column(source->desc, INT8OID);
	TupleDesc grouped = with_one_more_column(state->result->setDesc, value_type);

	state->value_type = row_shape(value_type, InvalidOid, InvalidOid).value_type;
	state->context = CurrentMemoryContext;
	state->row_context =
		AllocSetContextCreate(state->context, "calc_running row", ALLOCSET_DEFAULT_SIZES);
	state->number_column = source->desc->natts;
	state->numbered = MakeSingleTupleTableSlot(numbered, &TTSOpsVirtual);
	state->current = MakeSingleTupleTableSlot(numbered, &TTSOpsMinimalTuple);
	state->previous = MakeSingleTupleTableSlot(numbered, &TTSOpsMinimalTuple);
	state->grouped = MakeSingleTupleTableSlot(grouped, &TTSOpsVirtual);
	state->group_rows = tuplestore_begin_heap(false, false, work_mem);
	state->group_total = new_total(state);
	state->stream_running = new_total(state);
	state->stream_total = new_total(state);
	if (source->desc->natts > SOURCE_GROUP_KEYS)
	{
		state->by_group =
			begin_sort(numbered, SOURCE_GROUP_KEYS, numbered->natts - SOURCE_GROUP_KEYS);
		state->by_number = begin_sort(grouped, RESULT_STREAM_NUMBER, 1);
	}
}

PG_FUNCTION_INFO_V1(calc_running);
Datum
calc_running(PG_FUNCTION_ARGS)
{
	Running state = {.result = (ReturnSetInfo *) fcinfo->resultinfo};
	Source source;

	if (PG_ARGISNULL(1) || PG_ARGISNULL(2))
		ereport(ERROR, errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED),
				errmsg("%s must not be null", PG_ARGISNULL(1) ? "value" : "order_by"));
	source =
		source_define(get_fn_expr_argtype(fcinfo->flinfo, 0), text_to_cstring(PG_GETARG_TEXT_PP(1)),
					  PG_GETARG_ARRAYTYPE_P(2), PG_ARGISNULL(3) ? NULL : PG_GETARG_ARRAYTYPE_P(3));
	InitMaterializedSRF(fcinfo, 0);
	begin_running(&state, &source);

	source_scan(&source, number_row, &state);
	state.stream_total_packed = pack_total(&state, state.stream_total);
	if (state.by_group != NULL)
	{
		finish_sorted_groups(&state);
		return_sorted_rows(&state);
	}
	else
		finish_group(&state);
	tuplestore_end(state.group_rows);
	return (Datum) 0;
}

PG_FUNCTION_INFO_V1(calc_running_support);
Datum
calc_running_support(PG_FUNCTION_ARGS)
{
	SupportRequestRows *request = (SupportRequestRows *) PG_GETARG_POINTER(0);
	Oid relid;
	HeapTuple tuple;

	if (!IsA(request, SupportRequestRows) || !is_funcclause(request->node))
		PG_RETURN_POINTER(NULL);
	relid = get_typ_typrelid(exprType(linitial(((FuncExpr *) request->node)->args)));
	tuple = SearchSysCache1(RELOID, ObjectIdGetDatum(relid));
	if (!HeapTupleIsValid(tuple))
		PG_RETURN_POINTER(NULL);
	request->rows = ((Form_pg_class) GETSTRUCT(tuple))->reltuples;
	ReleaseSysCache(tuple);

	/* A view has no such figure, nor has a table until it is analyzed. */
	PG_RETURN_POINTER(request->rows > 0 ? request : NULL);
}
