/*
 * frame.c
 *	  calc_agg and calc_combine_agg as moving aggregates.
 *
 * The executor removes a frame's rows oldest first, so the state is a queue
 * with one calc for each row.  NULLs are queued too, as they will be removed.
 */
#include "postgres.h"

#include "aggregate/calc_queue.h"
#include "aggregate/context.h"
#include "aggregate/frame.h"
#include "aggregate/row.h"
#include "calc/stored.h"

PG_FUNCTION_INFO_V1(calc_frame_add_row);
PG_FUNCTION_INFO_V1(calc_frame_add_calc);
PG_FUNCTION_INFO_V1(calc_frame_remove);
PG_FUNCTION_INFO_V1(calc_frame_agg_result);
PG_FUNCTION_INFO_V1(calc_frame_combine_result);

typedef struct Frame
{
	CalcQueue *queue;
	int64 value_count; /* rows whose value is not NULL */
} Frame;

static Frame *
frame_to_change(FunctionCallInfo fcinfo)
{
	MemoryContext context;
	Frame *frame;

	if (!PG_ARGISNULL(0))
		return (Frame *) PG_GETARG_POINTER(0);
	context = aggregate_context(fcinfo);
	frame = MemoryContextAllocZero(context, sizeof(Frame));
	frame->queue = calc_queue_create(context);
	return frame;
}

static Datum
push(FunctionCallInfo fcinfo, const Calc *calc)
{
	Frame *frame = frame_to_change(fcinfo);

	calc_queue_push(frame->queue, calc);
	frame->value_count += !PG_ARGISNULL(1);
	PG_RETURN_POINTER(frame);
}

Datum
calc_frame_add_row(PG_FUNCTION_ARGS)
{
	RowShape *shape = fcinfo->flinfo->fn_extra;
	CalcRow row;
	Calc scratch;

	if (unlikely(shape == NULL))
	{
		shape = MemoryContextAlloc(fcinfo->flinfo->fn_mcxt, sizeof(RowShape));
		*shape = row_shape_of_call(fcinfo, 1);
		fcinfo->flinfo->fn_extra = shape;
	}
	row = row_read(*shape, &fcinfo->args[1]);
	calc_init_counted(&scratch);
	return push(fcinfo, calc_add(&scratch, &row));
}

Datum
calc_frame_add_calc(PG_FUNCTION_ARGS)
{
	Calc scratch;

	calc_init(&scratch);
	return push(fcinfo, PG_ARGISNULL(1) ? &scratch : calc_unpack(PG_GETARG_DATUM(1), &scratch));
}

Datum
calc_frame_remove(PG_FUNCTION_ARGS)
{
	Frame *frame = frame_to_change(fcinfo);

	calc_queue_pop(frame->queue);
	frame->value_count -= !PG_ARGISNULL(1);
	PG_RETURN_POINTER(frame);
}

Calc *
frame_total(NullableDatum state, Calc *scratch)
{
	const Frame *frame = (Frame *) DatumGetPointer(state.value);

	if (state.isnull || frame->value_count == 0)
		return NULL;
	return calc_queue_total(frame->queue, scratch);
}

Datum
calc_frame_agg_result(PG_FUNCTION_ARGS)
{
	Calc scratch;
	const Calc *total = frame_total(fcinfo->args[0], &scratch);

	if (total != NULL)
		return calc_pack(total);
	calc_init_counted(&scratch);
	return calc_pack(&scratch);
}

Datum
calc_frame_combine_result(PG_FUNCTION_ARGS)
{
	Calc scratch;
	const Calc *total = frame_total(fcinfo->args[0], &scratch);

	if (total == NULL)
		PG_RETURN_NULL();
	return calc_pack(total);
}
