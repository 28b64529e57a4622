/*
 * result.c
 *	  The columns that calc_running computes, from source rows that come twice.
 *
 * All that is allocated for a row goes into row_context.  Only a tally's own
 * calcs outlive it.
 */
#include "postgres.h"

#include "funcapi.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/memutils.h"

#include "aggregate/row.h"
#include "calc/stored.h"
#include "running/result.h"
#include "running/source.h"

typedef enum DraftColumn
{
	DRAFT_STREAM_NUMBER = SOURCE_NUMBER,
	DRAFT_ITEM_NUMBER,
	DRAFT_ITEM,
	DRAFT_PREVIOUS,
	DRAFT_VALUE,
	DRAFT_DELTA,
	DRAFT_RUNNING,
	DRAFT_GROUP_TOTAL,
	DRAFT_COLUMN_COUNT
} DraftColumn;

static TupleDesc
describe_draft(Oid row_type, Oid value_type, Oid calc_type)
{
	const Oid types[DRAFT_COLUMN_COUNT] = {INT8OID,	   INT8OID,	   row_type,  row_type,
										   value_type, NUMERICOID, calc_type, calc_type};
	TupleDesc desc = CreateTemplateTupleDesc(DRAFT_COLUMN_COUNT);

	for (int i = 0; i < DRAFT_COLUMN_COUNT; i++)
		TupleDescInitEntry(desc, i + 1, NULL, types[i], -1, 0);
	return desc;
}

RunningResult *
result_begin(FunctionCallInfo fcinfo, TupleDesc source_desc, bool has_value)
{
	RunningResult *result = palloc(sizeof(RunningResult));
	Oid row_type = TupleDescAttr(source_desc, SOURCE_ITEM(source_desc))->atttypid;
	Oid value_type = TupleDescAttr(source_desc, SOURCE_VALUE(source_desc))->atttypid;
	Oid calc_type;

	InitMaterializedSRF(fcinfo, 0);
	result->set = (ReturnSetInfo *) fcinfo->resultinfo;
	calc_type = TupleDescAttr(result->set->setDesc, result->set->setDesc->natts - 1)->atttypid;
	result->value_type = row_shape(value_type, InvalidOid, InvalidOid).value_type;
	result->row_context =
		AllocSetContextCreate(CurrentMemoryContext, "calc_running row", ALLOCSET_DEFAULT_SIZES);
	result->draft =
		MakeSingleTupleTableSlot(describe_draft(row_type, value_type, calc_type), &TTSOpsVirtual);
	result->has_value = has_value;
	tally_init(&result->stream);
	return result;
}

static NullableDatum
get_column(TupleTableSlot *row, int column)
{
	NullableDatum datum;

	datum.value = slot_getattr(row, column + 1, &datum.isnull);
	return datum;
}

static void
set_column(TupleTableSlot *row, int column, NullableDatum datum)
{
	row->tts_values[column] = datum.value;
	row->tts_isnull[column] = datum.isnull;
}

static NullableDatum
source_value(TupleTableSlot *row)
{
	return get_column(row, SOURCE_VALUE(row->tts_tupleDescriptor));
}

static NullableDatum
source_item(TupleTableSlot *row)
{
	return get_column(row, SOURCE_ITEM(row->tts_tupleDescriptor));
}

static CalcRow
read_value(const RunningResult *result, NullableDatum value)
{
	return row_read((RowShape){.value_type = result->value_type}, &value);
}

static CalcRow
add_value(const RunningResult *result, Tally *tally, NullableDatum value)
{
	CalcRow row = read_value(result, value);

	calc_keep(&tally->running, calc_add(tally->running, &row));
	tally->row_count++;
	return row;
}

void
tally_init(Tally *tally)
{
	*tally = (Tally){.running = palloc(sizeof(Calc))};
	calc_init_counted(tally->running);
}

void
tally_add(const RunningResult *result, Tally *tally, TupleTableSlot *source_row)
{
	MemoryContext caller = MemoryContextSwitchTo(result->row_context);

	add_value(result, tally, source_value(source_row));
	MemoryContextSwitchTo(caller);
}

void
tally_rewind(const RunningResult *result, Tally *tally)
{
	MemoryContext caller = MemoryContextSwitchTo(result->row_context);
	Datum total = calc_pack(tally->running);

	MemoryContextSwitchTo(GetMemoryChunkContext(tally->running));
	tally->total = PointerGetDatum(PG_DETOAST_DATUM_COPY(total));
	MemoryContextSwitchTo(caller);
	calc_init_counted(tally->running);
	tally->row_count = 0;
}

void
tally_reset(Tally *tally)
{
	pfree(DatumGetPointer(tally->total));
	calc_init_counted(tally->running);
	*tally = (Tally){.running = tally->running};
}

static NullableDatum
subtract(CalcRow now, CalcRow before)
{
	CalcValue a = now.value;
	CalcValue b = before.value;

	if (!now.summed || !tag_is_number(a.tag) || !tag_is_number(b.tag))
		return (NullableDatum){.isnull = true};
	if (a.tag == b.tag && tag_is_decimal(a.tag))
		return (NullableDatum){
			NumericGetDatum(decimal_to_numeric((int128) a.word - b.word, a.tag))};
	return (NullableDatum){DirectFunctionCall2(numeric_sub, NumericGetDatum(value_to_numeric(a)),
											   NumericGetDatum(value_to_numeric(b)))};
}

TupleTableSlot *
result_for_group(const RunningResult *result, Tally *group, TupleTableSlot *source_row,
				 TupleTableSlot *previous)
{
	MemoryContext caller = MemoryContextSwitchTo(result->row_context);
	TupleTableSlot *draft = ExecStoreAllNullTuple(result->draft);
	CalcRow now = add_value(result, group, source_value(source_row));

	set_column(draft, DRAFT_STREAM_NUMBER, get_column(source_row, SOURCE_NUMBER));
	set_column(draft, DRAFT_ITEM_NUMBER, (NullableDatum){Int64GetDatum(group->row_count)});
	set_column(draft, DRAFT_ITEM, source_item(source_row));
	set_column(draft, DRAFT_VALUE, source_value(source_row));
	set_column(draft, DRAFT_RUNNING,
			   (NullableDatum){calc_pack(group->running), !result->has_value});
	set_column(draft, DRAFT_GROUP_TOTAL, (NullableDatum){group->total, !result->has_value});
	if (group->row_count > 1)
	{
		set_column(draft, DRAFT_PREVIOUS, source_item(previous));
		set_column(draft, DRAFT_DELTA, subtract(now, read_value(result, source_value(previous))));
	}
	MemoryContextSwitchTo(caller);
	return draft;
}

static void
put_row(const RunningResult *result, TupleTableSlot *draft)
{
	const NullableDatum columns[] = {get_column(draft, DRAFT_ITEM),
									 get_column(draft, DRAFT_PREVIOUS),
									 get_column(draft, DRAFT_ITEM_NUMBER),
									 get_column(draft, DRAFT_STREAM_NUMBER),
									 get_column(draft, DRAFT_DELTA),
									 get_column(draft, DRAFT_RUNNING),
									 {calc_pack(result->stream.running), !result->has_value},
									 get_column(draft, DRAFT_GROUP_TOTAL),
									 {result->stream.total, !result->has_value}};
	Datum values[lengthof(columns)];
	bool nulls[lengthof(columns)];

	for (size_t i = 0; i < lengthof(columns); i++)
	{
		values[i] = columns[i].value;
		nulls[i] = columns[i].isnull;
	}
	tuplestore_putvalues(result->set->setResult, result->set->setDesc, values, nulls);
}

void
result_return(RunningResult *result, TupleTableSlot *draft)
{
	MemoryContext caller = MemoryContextSwitchTo(result->row_context);

	slot_getallattrs(draft);
	add_value(result, &result->stream, get_column(draft, DRAFT_VALUE));
	put_row(result, draft);
	MemoryContextSwitchTo(caller);
}

void
result_end_row(const RunningResult *result)
{
	MemoryContextReset(result->row_context);
	CHECK_FOR_INTERRUPTS();
}
