/*
 * result.h
 *	  The columns that calc_running computes, from source rows that come twice.
 *
 * Every row is first given to the tally of its group and of the stream.  Once
 * rewound, a tally knows its total, and takes the same rows again, in the same
 * order, through result_for_group() and result_return().
 */
#ifndef COMBINE_CALC_RESULT_H
#define COMBINE_CALC_RESULT_H

#include "executor/tuptable.h"
#include "fmgr.h"
#include "nodes/execnodes.h"

#include "calc/calc.h"

/* A tally lives in the memory context that it was made in. */
typedef struct Tally
{
	Calc *running;
	int64 row_count;
	Datum total; /* set by tally_rewind() */
} Tally;

typedef struct RunningResult
{
	ReturnSetInfo *set;
	Oid value_type; /* its base type */
	bool has_value;
	MemoryContext row_context;
	Tally stream;
	TupleTableSlot *draft; /* a row that lacks the stream's columns; it starts with its number */
} RunningResult;

extern RunningResult *result_begin(FunctionCallInfo fcinfo, TupleDesc source_desc, bool has_value);

extern void tally_init(Tally *tally);
extern void tally_add(const RunningResult *result, Tally *tally, TupleTableSlot *source_row);
extern void tally_rewind(const RunningResult *result, Tally *tally);

/* Makes a rewound tally as new. */
extern void tally_reset(Tally *tally);

/* Returns the row's draft.  previous is the group's row before it, if it has one. */
extern TupleTableSlot *result_for_group(const RunningResult *result, Tally *group,
										TupleTableSlot *source_row, TupleTableSlot *previous);

/* Completes a draft and adds it to the set.  Drafts must come by number. */
extern void result_return(RunningResult *result, TupleTableSlot *draft);

/* Call it after each row: it frees what that row needed, its draft included. */
extern void result_end_row(const RunningResult *result);

#endif /* COMBINE_CALC_RESULT_H */
