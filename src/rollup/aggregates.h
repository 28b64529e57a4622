/*
 * aggregates.h
 *	  Which of the aggregates that we know a call is.
 */
#ifndef COMBINE_CALC_AGGREGATES_H
#define COMBINE_CALC_AGGREGATES_H

#include "calc/calc.h"

typedef enum AggregateKind
{
	AGGREGATE_OTHER,
	AGGREGATE_COUNT,
	AGGREGATE_SUM,
	AGGREGATE_AVG,
	AGGREGATE_MIN, /* and bool_and, which is the least of booleans */
	AGGREGATE_MAX,
	AGGREGATE_BITS,
	AGGREGATE_VARIANCE,
	AGGREGATE_CALC,
	AGGREGATE_CALC_COMBINE,
	AGGREGATE_FIRST_BY,
	AGGREGATE_LAST_BY
} AggregateKind;

typedef struct KnownAggregate
{
	AggregateKind kind;
	int variety; /* of a variance */
	CalcKeep keeps;
	bool is_ours;
} KnownAggregate;

extern KnownAggregate aggregate_identify(Oid function);

#endif /* COMBINE_CALC_AGGREGATES_H */
