/*
 * key_words.h
 *	  A key that is passed by reference, as two words: all its bytes if they fit, or else some of
 *	  them and a hash.
 */
#ifndef COMBINE_CALC_KEY_WORDS_H
#define COMBINE_CALC_KEY_WORDS_H

#include "vector/vector.h"

/* The top byte of a key's second word is its length, or this. */
#define LONG_KEY (UINT64CONST(0xFF) << 56)

#define HASH_MULTIPLIER UINT64CONST(0x9E3779B97F4A7C15)

typedef struct KeyWords
{
	uint64 first;
	uint64 second;
} KeyWords;

static inline uint64
mix_word(uint64 hash, uint64 word)
{
	return ((hash >> 29 | hash << 35) ^ word) * HASH_MULTIPLIER;
}

/* A NULL is two zeros.  Returns whether any is long. */
extern bool words_of_keys(const Vector *key, int length, int count, uint64 *firsts,
						  uint64 *seconds);

/* The reverse, for a value of varying length that is not long. */
extern Datum value_of_words(KeyWords words);

#endif /* COMBINE_CALC_KEY_WORDS_H */
