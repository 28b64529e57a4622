/*
 * run.c
 *	  The one way to run SQL on a stored object, as its owner.
 */
#include "postgres.h"

#include "executor/executor.h"
#include "executor/spi.h"
#include "miscadmin.h"
#include "optimizer/optimizer.h"
#include "rewrite/rewriteHandler.h"
#include "tcop/tcopprot.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "store/all_rows.h"
#include "store/run.h"

#define QUERY_TEXT "<a query of combine_calc>"

typedef struct KeptPlan
{
	const char *template;
	SPIPlanPtr plan;
	MemoryContextCallback on_discard;
} KeptPlan;

typedef struct Receiver
{
	DestReceiver base;
	const Store *store;
	const Oid *columns; /* or NULL, if they need no check */
	RowReader reader;
	void *argument;
	MemoryContext per_row;
} Receiver;

typedef struct Execution
{
	Store *store;
	const Statement *statement;
	SPIExecuteOptions options;
} Execution;

static bool running_ddl;

/* How many commands are under way, within the innermost store_run(). */
static int command_depth;

static void
check_status(int status, const char *sql)
{
	if (status < 0)
		elog(ERROR, "could not run \"%s\": %s", sql, SPI_result_code_string(status));
}

void
store_run(const char *format, ...)
{
	bool was_running = running_ddl;
	int outer_depth = command_depth;
	StringInfoData sql;
	int needed = 0;

	initStringInfo(&sql);
	do
	{
		va_list arguments;

		enlargeStringInfo(&sql, needed);
		va_start(arguments, format);
		needed = appendStringInfoVA(&sql, format, arguments);
		va_end(arguments);
	} while (needed > 0);

	running_ddl = true;
	command_depth = 0;
	PG_TRY();
	{
		MemoryContext caller = CurrentMemoryContext;

		SPI_connect();
		check_status(SPI_execute(sql.data, false, 0), sql.data);
		SPI_finish();
		MemoryContextSwitchTo(caller);
	}
	PG_FINALLY();
	{
		running_ddl = was_running;
		command_depth = outer_depth;
	}
	PG_END_TRY();
	CommandCounterIncrement();
}

void
store_count_commands(int change)
{
	command_depth += change;
}

/* A cast, a domain or an index can run a user's function, whose commands the guards must see. */
bool
store_is_running_ddl(void)
{
	return running_ddl && command_depth <= 1;
}

bool
store_is_own_query(const char *text)
{
	return text != NULL && strcmp(text, QUERY_TEXT) == 0;
}

char *
store_expand(const Store *store, const char *template)
{
	StringInfoData sql;

	initStringInfo(&sql);
	for (const char *next = template; *next != '\0';)
	{
		if (strncmp(next, "{ext}", strlen("{ext}")) == 0)
		{
			appendStringInfoString(&sql, extension_schema_name());
			next += strlen("{ext}");
		}
		else if (next[0] == '{' && isdigit((unsigned char) next[1]) && next[2] == '}')
		{
			if (next[1] - '0' >= store->nrelations)
				store_damaged(store);
			appendStringInfoString(&sql, store->names[next[1] - '0']);
			next += strlen("{0}");
		}
		else
			appendStringInfoChar(&sql, *next++);
	}
	return sql.data;
}

static void
check_columns(DestReceiver *self, int operation, TupleDesc columns)
{
	const Receiver *receiver = (Receiver *) self;

	for (int i = 0; receiver->columns != NULL && OidIsValid(receiver->columns[i]); i++)
		if (i >= columns->natts || TupleDescAttr(columns, i)->atttypid != receiver->columns[i])
			store_damaged(receiver->store);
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

static Receiver
make_receiver(RowReader reader, void *argument)
{
	return (Receiver){.base = {receive_row, check_columns, do_nothing, do_nothing, DestNone},
					  .reader = reader,
					  .argument = argument,
					  .per_row = AllocSetContextCreate(CurrentMemoryContext, "combine_calc row",
													   ALLOCSET_DEFAULT_SIZES)};
}

static void
free_plan(void *plan)
{
	SPI_freeplan(plan);
}

static SPIPlanPtr
kept_plan(Store *store, const Statement *statement, int nargs)
{
	MemoryContext caller;
	KeptPlan *kept;
	SPIPlanPtr plan;
	ListCell *cell;

	foreach(cell, store->plans)
		if (((KeptPlan *) lfirst(cell))->template == statement->template)
			return ((KeptPlan *) lfirst(cell))->plan;

	plan = SPI_prepare_cursor(store_expand(store, statement->template), nargs,
							  unconstify(Oid *, &statement->parameters[0]),
							  statement->reads_all ? CURSOR_OPT_CUSTOM_PLAN
												   : CURSOR_OPT_GENERIC_PLAN | CURSOR_OPT_BY_INDEX);
	caller = MemoryContextSwitchTo(store->context);
	kept = palloc(sizeof(KeptPlan));
	*kept = (KeptPlan){statement->template, plan, {.func = free_plan, .arg = plan}};
	store->plans = lappend(store->plans, kept);
	SPI_keepplan(plan);
	MemoryContextRegisterResetCallback(store->context, &kept->on_discard);
	MemoryContextSwitchTo(caller);
	return plan;
}

static void
execute_statement(void *argument)
{
	Execution *execution = argument;
	SPIPlanPtr plan =
		kept_plan(execution->store, execution->statement, execution->options.params->numParams);

	check_status(SPI_execute_plan_extended(plan, &execution->options),
				 execution->statement->template);
}

uint64
store_execute(Store *store, const Statement *statement, const NullableDatum *parameters,
			  RowReader reader, void *argument)
{
	MemoryContext caller = CurrentMemoryContext;
	Receiver receiver = make_receiver(reader, argument);
	SPIExecuteOptions options = {.dest = &receiver.base, .read_only = statement->keeps_snapshot};
	int count = 0;

	receiver.store = store;
	receiver.columns = statement->columns;
	while (OidIsValid(statement->parameters[count]))
		count++;
	options.params = makeParamList(count);
	for (int i = 0; i < count; i++)
		options.params->params[i] = (ParamExternData){parameters[i].value, parameters[i].isnull,
													  PARAM_FLAG_CONST, statement->parameters[i]};

	/* No caller is subject to a policy, so one that is forced on the owner must hide nothing. */
	if (unlikely(store->forces_policies))
		store_with_all_rows(execute_statement, &(Execution){store, statement, options});
	else
		execute_statement(&(Execution){store, statement, options});

	MemoryContextSwitchTo(caller);
	MemoryContextDelete(receiver.per_row);
	pfree(options.params);
	return SPI_processed;
}

Query *
store_rewrite_query(Query *query)
{
	List *rewritten = QueryRewrite(query);

	if (list_length(rewritten) != 1)
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("a rule makes the query into other statements"));
	return linitial(rewritten);
}

Query *
store_rewrite_unforced(Query *query)
{
	Oid user;
	int context;

	GetUserIdAndSecContext(&user, &context);
	SetUserIdAndSecContext(user, context | SECURITY_NOFORCE_RLS);
	query = store_rewrite_query(query);
	SetUserIdAndSecContext(user, context);
	return query;
}

PlannedStmt *
store_plan_query(Query *query, ParamListInfo parameters)
{
	PlannedStmt *plan = planner(query, QUERY_TEXT, CURSOR_OPT_AS_WRITTEN, parameters);

	/* Most such plans only pass rows on, and one read may run many. */
	plan->jitFlags = 0;
	return plan;
}

uint64
store_execute_plan(PlannedStmt *plan, ParamListInfo parameters, Snapshot snapshot, RowReader reader,
				   void *argument)
{
	Receiver receiver = make_receiver(reader, argument);
	QueryDesc *query;
	uint64 count;

	PushActiveSnapshot(snapshot);
	query = CreateQueryDesc(plan, QUERY_TEXT, GetActiveSnapshot(), InvalidSnapshot, &receiver.base,
							parameters, NULL, 0);
	ExecutorStart(query, 0);
	run_executor_to_end(query);
	count = query->estate->es_processed;
	ExecutorFinish(query);
	ExecutorEnd(query);
	FreeQueryDesc(query);
	PopActiveSnapshot();
	MemoryContextDelete(receiver.per_row);
	return count;
}

void
detoast_row(TupleDesc columns, const Datum *values, const bool *nulls, Datum *copy)
{
	for (int i = 0; i < columns->natts; i++)
		copy[i] = TupleDescAttr(columns, i)->attlen == -1
					  ? PointerGetDatum(varlena_or_null(values, nulls, i))
					  : values[i];
}
