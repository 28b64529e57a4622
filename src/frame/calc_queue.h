/*
 * calc_queue.h
 *	  A queue of calcs whose total costs a constant number of combines, amortised.
 */
#ifndef COMBINE_CALC_CALC_QUEUE_H
#define COMBINE_CALC_CALC_QUEUE_H

#include "calc/calc.h"

typedef struct CalcQueue CalcQueue;

/* The queue and all that it holds live in the context, and go with it. */
extern CalcQueue *calc_queue_create(MemoryContext context);

/* Adds a copy at the new end. */
extern void calc_queue_push(CalcQueue *queue, const Calc *calc);
extern void calc_queue_push_row(CalcQueue *queue, const CalcRow *row);

/* The same at the old end. */
extern void calc_queue_push_oldest(CalcQueue *queue, const Calc *calc);

/* Drops the oldest. */
extern void calc_queue_pop(CalcQueue *queue);

/* All that it holds, oldest first: scratch, or a palloc'd calc where that needs a tail. */
extern Calc *calc_queue_total(const CalcQueue *queue, Calc *scratch);

#endif /* COMBINE_CALC_CALC_QUEUE_H */
