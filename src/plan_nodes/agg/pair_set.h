/*
 * pair_set.h
 *	  A set of pairs of words.  The second of a pair is never 0.
 */
#ifndef COMBINE_CALC_PAIR_SET_H
#define COMBINE_CALC_PAIR_SET_H

#include "vector/vector.h"

typedef struct PairSet PairSet;

typedef enum PairFate
{
	PAIR_KNOWN,
	PAIR_ADDED,
	PAIR_REFUSED
} PairFate;

/* It refuses pairs rather than take the context past the limit. */
extern PairSet *pair_set_create(MemoryContext context, Size limit);

/* It then has room for the expected pairs, as far as the memory that it has allows. */
extern void pair_set_empty(PairSet *set, int64 expected);

/* Gives each one's PairFate, and a hash of it.  A pair that it has refused it always will. */
extern void pair_set_add(PairSet *set, const Datum *firsts, const Datum *seconds, int count,
						 uint8 *fates, uint32 *hashes);

#endif /* COMBINE_CALC_PAIR_SET_H */
