/*
 * stream.c
 *	  Reading and writing a stream's tables.
 *
 * Rows pass through one at a time, or through a tuplestore, so no statement
 * needs them all in memory.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/timestamp.h"

#include "stream/stream.h"

#define NEW_ROWS "new_rows"

typedef struct Receiver
{
	DestReceiver base;
	const Stream *stream;
	const Oid *columns;
	RowReader reader;
	void *argument;
	MemoryContext per_row;
} Receiver;

int64
lateness_in_usecs(const Interval *lateness)
{
	int128 usecs = (int128) lateness->day * USECS_PER_DAY + lateness->time;

	if (lateness->month != 0 || usecs < 0 || usecs > PG_INT64_MAX)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("lateness must be zero or more, in days or smaller units"));
	return (int64) usecs;
}

static Oid
column_type(const Store *store, const char *name)
{
	Oid type = get_atttype(store->relids[0], get_attnum(store->relids[0], name));

	if (!OidIsValid(type))
		store_damaged(store);
	return type;
}

void
stream_init(Stream *stream, Store *store)
{
	if (store->extra == NULL)
		store->extra =
			policy_decode(store_setting(store, SETTING_POLICY, extension_type("calc_policy"), NULL),
						  store->context);

	*stream = (Stream){.store = store,
					   .policy = store->extra,
					   .lateness = lateness_in_usecs(DatumGetIntervalP(
						   store_setting(store, SETTING_LATENESS, INTERVALOID, NULL))),
					   .calc_type = extension_type("calc"),
					   .value_type = column_type(store, "value"),
					   .payload_type = column_type(store, "payload")};
	if (stream->policy->fill || (stream->payload_type != JSONOID && stream->payload_type != XMLOID))
		store_damaged(store);
}

static int
count_types(const Oid *types)
{
	int count = 0;

	while (OidIsValid(types[count]))
		count++;
	return count;
}

TupleDesc
describe_columns(const Oid *types)
{
	TupleDesc columns = CreateTemplateTupleDesc(count_types(types));

	for (int i = 0; i < columns->natts; i++)
		TupleDescInitEntry(columns, i + 1, psprintf("column%d", i + 1), types[i], -1, 0);
	return columns;
}

static void
check_columns(DestReceiver *self, int operation, TupleDesc columns)
{
	const Receiver *receiver = (Receiver *) self;

	for (int i = 0; OidIsValid(receiver->columns[i]); i++)
		if (i >= columns->natts || TupleDescAttr(columns, i)->atttypid != receiver->columns[i])
			store_damaged(receiver->stream->store);
}

static bool
receive_row(TupleTableSlot *slot, DestReceiver *self)
{
	const Receiver *receiver = (Receiver *) self;
	MemoryContext caller;

	if (receiver->reader == NULL)
		return true;
	slot_getallattrs(slot);
	caller = MemoryContextSwitchTo(receiver->per_row);
	receiver->reader(slot->tts_values, slot->tts_isnull, receiver->argument);
	MemoryContextSwitchTo(caller);
	MemoryContextReset(receiver->per_row);
	return true;
}

static void
do_nothing(DestReceiver *self)
{
}

uint64
stream_run(Stream *stream, const Statement *statement, const NullableDatum *parameters,
		   RowReader reader, void *argument)
{
	MemoryContext caller = CurrentMemoryContext;
	int count = count_types(statement->parameters);
	Receiver receiver = {.base = {receive_row, check_columns, do_nothing, do_nothing, DestNone},
						 .stream = stream,
						 .columns = statement->columns,
						 .reader = reader,
						 .argument = argument,
						 .per_row =
							 AllocSetContextCreate(caller, "stream row", ALLOCSET_DEFAULT_SIZES)};
	SPIExecuteOptions options = {.params = makeParamList(count), .dest = &receiver.base};

	for (int i = 0; i < count; i++)
		options.params->params[i] = (ParamExternData){parameters[i].value, parameters[i].isnull,
													  PARAM_FLAG_CONST, statement->parameters[i]};
	SPI_execute_plan_extended(
		store_plan(stream->store, statement->template, count, statement->parameters), &options);

	MemoryContextSwitchTo(caller);
	MemoryContextDelete(receiver.per_row);
	pfree(options.params);
	return SPI_processed;
}

void
inserter_begin(Inserter *inserter, Stream *stream, const char *template, const Oid *types)
{
	*inserter = (Inserter){.stream = stream,
						   .template = template,
						   .columns = describe_columns(types),
						   .rows = tuplestore_begin_heap(false, false, INSERTER_KB)};
}

void
inserter_add(Inserter *inserter, const NullableDatum *row)
{
	Datum values[MAX_COLUMNS];
	bool nulls[MAX_COLUMNS];

	for (int i = 0; i < inserter->columns->natts; i++)
	{
		values[i] = row[i].value;
		nulls[i] = row[i].isnull;
	}
	tuplestore_putvalues(inserter->rows, inserter->columns, values, nulls);
}

void
inserter_flush(Inserter *inserter)
{
	EphemeralNamedRelationData relation = {
		.md = {.name = NEW_ROWS, .tupdesc = inserter->columns, .enrtype = ENR_NAMED_TUPLESTORE},
		.reldata = inserter->rows};
	MemoryContext caller = CurrentMemoryContext;
	MemoryContext home;

	if (tuplestore_tuple_count(inserter->rows) == 0)
		return;

	/* SPI keeps the list of such relations where it is first called. */
	home = GetMemoryChunkContext(inserter->columns);
	MemoryContextSwitchTo(home);
	SPI_register_relation(&relation);
	stream_run(inserter->stream, &(Statement){inserter->template}, NULL, NULL, NULL);
	SPI_unregister_relation(NEW_ROWS);

	/* Each scan leaves a read pointer behind, so clearing the store would not do. */
	tuplestore_end(inserter->rows);
	inserter->rows = tuplestore_begin_heap(false, false, INSERTER_KB);
	MemoryContextSwitchTo(caller);
}

void
inserter_end(Inserter *inserter)
{
	inserter_flush(inserter);
	tuplestore_end(inserter->rows);
}
