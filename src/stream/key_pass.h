/*
 * key_pass.h
 *	  What a poll does for one key: resume its engine, feed it, advance it and save it.
 */
#ifndef COMBINE_CALC_KEY_PASS_H
#define COMBINE_CALC_KEY_PASS_H

#include "stream/output.h"

typedef struct KeyPass KeyPass;

/*
 * The watermark goes from `from` to `to`; for a flush, `to` is infinity.  Call
 * this once the pieces that are due have left their table.
 */
extern KeyPass *key_pass_create(Stream *stream, Output *output, Timestamp from, Timestamp to);

/*
 * The rows of one key come together: first its due pieces, then its events in
 * order of (at, seq).  key may be NULL.  Both leave garbage in the current
 * memory context.
 */
extern void key_pass_add_piece(KeyPass *pass, const text *key, NullableDatum state,
							   NullableDatum spool);
extern void key_pass_add_event(KeyPass *pass, const text *key, CalcRow row, const text *id,
							   const text *payload);

extern void key_pass_end(KeyPass *pass);

#endif /* COMBINE_CALC_KEY_PASS_H */
