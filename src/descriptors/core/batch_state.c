/*
 * batch_state.c
 *	  The state of one aggregate in CalcAggregate; and the way that suits any aggregate.
 */
#include "postgres.h"

#include "descriptors/core/batch_state.h"
#include "descriptors/core/transition.h"

static void
any_begin(BatchState *state, Aggref *call)
{
	state->private = transition_create(
		(Expr *) call, call->aggfnoid,
		call->aggsplit == AGGSPLIT_SIMPLE ? USE_GROWING : USE_PARTIAL, state->context);
}

static void
any_add(const BatchState *state, RowBatch args, char *const *rooms)
{
	const Transition *transition = state->private;

	for (int i = 0; i < args.count; i++)
	{
		Datum values[MAX_BATCH_ARGS];
		bool nulls[MAX_BATCH_ARGS];

		prefetch_line(args.upcoming, i);
		if (args.vectors[0]->nulls[i])
			continue;
		for (int n = 0; n < transition->nargs; n++)
		{
			values[n] = args.vectors[n]->values[i];
			nulls[n] = args.vectors[n]->nulls[i];
		}
		transition_add(transition, state_in_room(TransitionState, state, rooms[i]), values, nulls);
		limit_garbage();
	}
}

static NullableDatum
any_partial(const BatchState *state, void *place)
{
	return transition_result(state->private, place);
}

const BatchOps support_function_batch_ops = {.size = sizeof(TransitionState),
											 .begin = any_begin,
											 .add = any_add,
											 .partial = any_partial,
											 .result = any_partial};

/* A foreign aggregate's functions might ask more of their caller than the node can tell. */
const BatchOps *
batch_ops_of(const KnownCall *known, const Aggref *call)
{
	if (known->origin == ORIGIN_FOREIGN || known->descriptor->choose_batch_ops == NULL ||
		call->aggorder != NIL)
		return NULL;
	Assert(list_length(call->args) <= MAX_BATCH_ARGS);
	return known->descriptor->choose_batch_ops(known, call);
}

BatchState
batch_state_of(Aggref *call, const BatchOps *ops, MemoryContext context)
{
	BatchState state = {ops, known_group_call(call), .context = context};

	if (state.ops == NULL)
		elog(ERROR, "CalcAggregate cannot run aggregate %u", call->aggfnoid);
	if (state.ops->begin != NULL)
		state.ops->begin(&state, call);
	return state;
}
