/*
 * definition.h
 *	  What a totals query asks for: its keys, the states to keep, and its columns.
 *
 * The order of keys and states is that of the stored columns, so it is part of
 * the stored format.  In expressions, the source is relation 1.
 */
#ifndef COMBINE_CALC_DEFINITION_H
#define COMBINE_CALC_DEFINITION_H

#include "nodes/parsenodes.h"

#include "aggregate/row.h"
#include "window/grid.h"

typedef struct ColumnType
{
	Oid oid;
	int32 typmod;
	Oid collation;
	int16 length;
	bool by_value;
} ColumnType;

typedef struct GroupKey
{
	Expr *expr;
	const char *name;
	ColumnType type;
	Oid equality;
	Expr *time; /* if the key is a calc_bucket on a constant grid, what it buckets */
	Grid grid;
} GroupKey;

typedef enum StateKind
{
	STATE_COUNT,
	STATE_ROWS,	 /* calc_agg of the arguments */
	STATE_CALCS, /* calc_combine_agg of the argument */
	STATE_MIN,
	STATE_MAX,
	STATE_SUM /* of money or intervals, which a calc cannot hold */
} StateKind;

typedef struct KeptState
{
	StateKind kind;
	List *args;
	Expr *filter;
	ColumnType type;
	RowShape shape; /* for STATE_ROWS */
	Oid step;		/* from STATE_MIN on: the strict function that takes in one more value */
} KeptState;

typedef enum OutputKind
{
	OUTPUT_KEY,
	OUTPUT_STATE,
	OUTPUT_SUM,
	OUTPUT_AVG,
	OUTPUT_QUOTIENT /* the state over a count */
} OutputKind;

typedef struct Output
{
	const char *name;
	OutputKind kind;
	int number;	 /* of the key or the state */
	int divisor; /* the state that is the count */
} Output;

typedef struct Definition
{
	Oid source;
	Expr *where;
	int nkeys;
	GroupKey *keys;
	int nstates;
	KeptState *states;
	int noutputs;
	Output *outputs;
	GroupKey *bucket; /* the key that can be frozen: the one calc_bucket, if there is just one */
} Definition;

/* Refuses what totals cannot keep.  It may run the query's functions, and keeps parts of it. */
extern Definition *definition_read(Query *query);

/* Every expression that is evaluated for a row of the source. */
extern List *definition_expressions(const Definition *definition);

/* The bucket goes after the other keys, to serve one key over a range of time. */
extern List *keys_in_index_order(const Definition *definition);

/* What an index on the source must hold to find the rows of a key. */
static inline const Expr *
indexable_part(const GroupKey *key)
{
	return key->time ? key->time : key->expr;
}

pg_noreturn extern void definition_refuse(const char *what, const char *why, const char *instead);

/* A bucket's times on its grid, which reads a timestamp or date as UTC. */
extern int128 bucket_time(const GroupKey *key, Datum time);

/* The way back.  Past the range of the type, it gives an infinity. */
extern Datum bucket_datum(const GroupKey *key, int128 time);

#endif /* COMBINE_CALC_DEFINITION_H */
