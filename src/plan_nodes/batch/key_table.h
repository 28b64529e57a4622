/*
 * key_table.h
 *	  A hash table that finds the groups of a whole batch of rows.
 *
 * Keys are compared bytewise, so each spelling of a key has its own entry.
 */
#ifndef COMBINE_CALC_KEY_TABLE_H
#define COMBINE_CALC_KEY_TABLE_H

#include "vector/vector.h"

#define MAX_TABLE_KEYS 32

typedef struct KeyTable KeyTable;

/* A child of the current context, whose blocks are small beside the table's limit. */
extern MemoryContext key_table_context(const char *name, Size limit);

/* The keys are the first columns.  Each entry has room of that size, which starts as zeros. */
extern KeyTable *key_table_create(TupleDesc columns, int nkeys, Size room, MemoryContext context);

/*
 * Sets each row's pointer to its entry's room.  While the context has more memory than
 * the limit it adds no entry, and gives NULL.  Returns how many rows got that.
 */
extern int key_table_find(KeyTable *table, Vector **keys, int count, Size limit, char **rooms);

/* Of the rows of the last batch. */
extern void key_table_hashes(const KeyTable *table, int count, uint32 *hashes);

/* Entries are numbered in the order that they were added. */
extern int64 key_table_count(const KeyTable *table);
extern char *key_table_room(const KeyTable *table, int64 number);

/* Short keys are made anew, in the current memory context. */
extern void key_table_read_keys(const KeyTable *table, const char *room, Datum *values,
								bool *nulls);

#endif /* COMBINE_CALC_KEY_TABLE_H */
