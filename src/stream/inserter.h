/*
 * inserter.h
 *	  Gathers rows for one INSERT, which reads them as the relation `new_rows`.
 */
#ifndef COMBINE_CALC_INSERTER_H
#define COMBINE_CALC_INSERTER_H

#include "stream/stream.h"

typedef struct Inserter
{
	Stream *stream;
	const char *template;
	TupleDesc columns;
	Tuplestorestate *rows;
} Inserter;

/* The list of types ends at the first InvalidOid. */
extern TupleDesc describe_columns(const Oid *types);

extern void inserter_begin(Inserter *inserter, Stream *stream, const char *template,
						   const Oid *types);
extern void inserter_add(Inserter *inserter, const NullableDatum *row);
extern void inserter_flush(Inserter *inserter);

/* Flushes it too. */
extern void inserter_end(Inserter *inserter);

#endif /* COMBINE_CALC_INSERTER_H */
