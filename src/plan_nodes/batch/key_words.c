/*
 * key_words.c
 *	  A key that is passed by reference, as two words.
 */
#include "postgres.h"

#include "fmgr.h"
#include "utils/datum.h"

#include "plan_nodes/batch/key_words.h"

static inline uint64
load8(const char *bytes)
{
	uint64 word;

	memcpy(&word, bytes, sizeof(word));
	return word;
}

static inline uint64
load4(const char *bytes)
{
	uint32 half;

	memcpy(&half, bytes, sizeof(half));
	return half;
}

/* Of the bytes that it was loaded from. */
static inline uint64
last_seven(uint64 word)
{
#ifdef WORDS_BIGENDIAN
	return word & ~LONG_KEY;
#else
	return word >> 8;
#endif
}

static pg_noinline uint64
hash_long_key(const char *bytes, Size length)
{
	uint64 hash = length * HASH_MULTIPLIER;

	for (Size i = sizeof(uint64); i + sizeof(uint64) < length; i += sizeof(uint64))
		hash = mix_word(hash, load8(bytes + i));
	return mix_word(hash, load8(bytes + length - sizeof(uint64))) >> 8 | LONG_KEY;
}

/* Pieces overlap, so that none reads past the end. */
static pg_attribute_always_inline KeyWords
words_of_bytes(const char *bytes, Size length)
{
	uint64 top = (uint64) length << 56;

	if (length >= 2 * sizeof(uint64))
		return (KeyWords){load8(bytes), hash_long_key(bytes, length)};
	if (length >= sizeof(uint64))
		return (KeyWords){load8(bytes), top | last_seven(load8(bytes + length - sizeof(uint64)))};
	if (length >= sizeof(uint32))
		return (KeyWords){load4(bytes), top | load4(bytes + length - sizeof(uint32))};
	if (length == 0)
		return (KeyWords){0};
	return (KeyWords){(uint8) bytes[0] | (uint8) bytes[length / 2] << 8,
					  top | (uint8) bytes[length - 1]};
}

Datum
value_of_words(KeyWords words)
{
	Size length = words.second >> 56;
	char *value = palloc(VARHDRSZ + 2 * sizeof(uint64));
	char *bytes = VARDATA(value);

	SET_VARSIZE(value, VARHDRSZ + length);
	if (length >= sizeof(uint64))
	{
#ifndef WORDS_BIGENDIAN
		words.second <<= 8;
#endif
		memcpy(bytes + length - sizeof(uint64), &words.second, sizeof(uint64));
		memcpy(bytes, &words.first, sizeof(uint64));
	}
	else if (length >= sizeof(uint32))
	{
		memcpy(bytes, &(uint32){(uint32) words.first}, sizeof(uint32));
		memcpy(bytes + length - sizeof(uint32), &(uint32){(uint32) words.second}, sizeof(uint32));
	}
	else if (length > 0)
	{
		bytes[0] = (char) words.first;
		bytes[length / 2] = (char) (words.first >> 8);
		bytes[length - 1] = (char) words.second;
	}
	return PointerGetDatum(value);
}

static pg_noinline KeyWords
words_of_any_key(Datum key, int length)
{
	struct varlena *value = (struct varlena *) DatumGetPointer(key);
	KeyWords words;

	if (length != -1)
		return words_of_bytes((const char *) value, datumGetSize(key, false, length));
	value = pg_detoast_datum_packed(value);
	words = words_of_bytes(VARDATA_ANY(value), VARSIZE_ANY_EXHDR(value));
	if (PointerGetDatum(value) != key)
		pfree(value);
	return words;
}

bool
words_of_keys(const Vector *key, int length, int count, uint64 *firsts, uint64 *seconds)
{
	uint64 all = 0;

	for (int i = 0; i < count; i++)
	{
		const char *bytes = DatumGetPointer(key->values[i]);
		KeyWords words;

		if (unlikely(key->nulls[i]))
			words = (KeyWords){0};
		else if (likely(length == -1 && VARATT_IS_1B(bytes) && !VARATT_IS_1B_E(bytes)))
			words = words_of_bytes(VARDATA_1B(bytes), VARSIZE_1B(bytes) - VARHDRSZ_SHORT);
		else if (length == -1 && VARATT_IS_4B_U(bytes))
			words = words_of_bytes(VARDATA(bytes), VARSIZE(bytes) - VARHDRSZ);
		else
			words = words_of_any_key(key->values[i], length);
		firsts[i] = words.first;
		all |= seconds[i] = words.second;
	}
	return all >= LONG_KEY;
}
