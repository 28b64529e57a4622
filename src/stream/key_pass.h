/*
 * key_pass.h
 *	  What a step does for one key: resume its engine, feed it, advance it and save it.
 */
#ifndef COMBINE_CALC_KEY_PASS_H
#define COMBINE_CALC_KEY_PASS_H

#include "stream/output.h"

typedef struct KeyPass KeyPass;

/*
 * Each engine goes from the watermark `from` to `until`, which for a flush is
 * infinity.  Call this once the heads that are due by `due_by` have been taken.
 */
extern KeyPass *key_pass_create(Stream *stream, Output *output, Timestamp from, Timestamp until,
								Timestamp due_by);

/*
 * The rows of one key come together: first its due pieces, then its events in
 * order of (at, seq).  key may be NULL.  In a stream of calcs, an event's value
 * is `calc`.  Both leave garbage in the current memory context.
 */
extern void key_pass_add_piece(KeyPass *pass, const text *key, Timestamp due, NullableDatum state,
							   NullableDatum spool);
extern void key_pass_add_event(KeyPass *pass, const text *key, Event *event, Calc *calc,
							   const text *payload);

extern void key_pass_end(KeyPass *pass);

#endif /* COMBINE_CALC_KEY_PASS_H */
