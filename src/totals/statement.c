/*
 * statement.c
 *	  Runs SQL that is built at run time.
 *
 * It is planned afresh each time, with its parameters known: the log swells and
 * empties, and a range of times decides which partitions are read.
 */
#include "postgres.h"

#include "executor/tstoreReceiver.h"
#include "tcop/tcopprot.h"
#include "utils/array.h"
#include "utils/snapmgr.h"

#include "store/store.h"
#include "totals/statement.h"

static const Parameters no_parameters;

char *
bind_value(Parameters *parameters, Oid type, Datum value)
{
	Assert(parameters->count < MAX_PARAMETERS);
	parameters->types[parameters->count] = type;
	parameters->values[parameters->count] = value;
	return psprintf("$%d", ++parameters->count);
}

char *
bind_leaves(Parameters *parameters, const List *leaves)
{
	return bind_value(parameters, OIDARRAYOID, leaves_to_array(leaves));
}

static ParamListInfo
parameter_list(const Parameters *parameters)
{
	ParamListInfo list = makeParamList(parameters->count);

	for (int i = 0; i < parameters->count; i++)
		list->params[i] = (ParamExternData){.value = parameters->values[i],
											.pflags = PARAM_FLAG_CONST,
											.ptype = parameters->types[i]};
	return list;
}

static uint64
read_into(const char *sql, const Parameters *parameters, DestReceiver *receiver)
{
	SPIExecuteOptions options = {.params = parameter_list(parameters ? parameters : &no_parameters),
								 .read_only = true,
								 .dest = receiver};

	return store_row_count(SPI_execute_extended(sql, &options), sql);
}

uint64
statement_read(const char *sql, const Parameters *parameters)
{
	return read_into(sql, parameters, NULL);
}

void
statement_return(const char *sql, const Parameters *parameters, const ReturnSetInfo *result)
{
	DestReceiver *receiver = CreateTuplestoreDestReceiver();

	SetTuplestoreDestReceiverParams(receiver, result->setResult,
									result->econtext->ecxt_per_query_memory, false, result->setDesc,
									"the parts do not fit the totals query");
	read_into(sql, parameters, receiver);
	receiver->rDestroy(receiver);
}

uint64
statement_write(const char *sql, const Parameters *parameters)
{
	Parameters given = parameters ? *parameters : no_parameters;
	SPIPlanPtr plan = SPI_prepare(sql, given.count, given.types);
	int status = SPI_execute_snapshot(plan, given.values, NULL, GetActiveSnapshot(),
									  InvalidSnapshot, false, true, 0);

	SPI_freeplan(plan);
	return store_row_count(status, sql);
}

Cost
statement_cost(const char *sql, const Parameters *parameters)
{
	List *queries = pg_analyze_and_rewrite_fixedparams(linitial(pg_parse_query(sql)), sql,
													   parameters->types, parameters->count, NULL);

	return pg_plan_query(linitial(queries), sql, 0, parameter_list(parameters))
		->planTree->total_cost;
}

Datum
leaves_to_array(const List *leaves)
{
	Datum *elements = palloc(sizeof(Datum) * list_length(leaves));

	for (int i = 0; i < list_length(leaves); i++)
		elements[i] = ObjectIdGetDatum(list_nth_oid(leaves, i));
	return PointerGetDatum(
		construct_array(elements, list_length(leaves), OIDOID, sizeof(Oid), true, TYPALIGN_INT));
}

List *
leaves_from_array(Datum array)
{
	List *leaves = NIL;
	Datum *elements;
	int count;

	deconstruct_array(DatumGetArrayTypeP(array), OIDOID, sizeof(Oid), true, TYPALIGN_INT, &elements,
					  NULL, &count);
	for (int i = 0; i < count; i++)
		leaves = lappend_oid(leaves, DatumGetObjectId(elements[i]));
	return leaves;
}
