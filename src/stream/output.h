/*
 * output.h
 *	  The rows that a poll returns: making them, ordering them, and holding some back.
 */
#ifndef COMBINE_CALC_OUTPUT_H
#define COMBINE_CALC_OUTPUT_H

#include "stream/spool.h"

#define NO_LIMIT PG_INT64_MAX

typedef struct Output Output;

extern Output *output_begin(Stream *stream);

/* The window's messages are those of the spool within `messages`.  key may be NULL. */
extern void output_window(Output *output, const text *key, const Window *window, Spool *spool,
						  Span messages);

/* Returns the first rows, among these and those held back earlier, and holds back the rest. */
extern void output_end(Output *output, int64 max_rows, ReturnSetInfo *result);

#endif /* COMBINE_CALC_OUTPUT_H */
