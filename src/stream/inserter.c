/*
 * inserter.c
 *	  Gathers rows for one INSERT, in a tuplestore.
 */
#include "postgres.h"

#include "executor/spi.h"
#include "utils/memutils.h"

#include "stream/inserter.h"

#define NEW_ROWS "new_rows"

TupleDesc
describe_columns(const Oid *types)
{
	int count = 0;
	TupleDesc columns;

	while (OidIsValid(types[count]))
		count++;
	columns = CreateTemplateTupleDesc(count);
	for (int i = 0; i < columns->natts; i++)
		TupleDescInitEntry(columns, i + 1, psprintf("column%d", i + 1), types[i], -1, 0);
	return columns;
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

	if (tuplestore_tuple_count(inserter->rows) == 0)
		return;

	/* SPI keeps the list of such relations where it is first called. */
	MemoryContextSwitchTo(inserter->stream->context);
	SPI_register_relation(&relation);
	MemoryContextSwitchTo(GetMemoryChunkContext(inserter->columns));
	store_execute(inserter->stream->store, &(Statement){inserter->template}, NULL, NULL, NULL);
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
