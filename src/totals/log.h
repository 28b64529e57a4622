/*
 * log.h
 *	  The log: what writers have added and removed since the last refresh.
 *
 * A row of no leaf only marks a group that has gained a row of history.
 */
#ifndef COMBINE_CALC_LOG_H
#define COMBINE_CALC_LOG_H

#include "totals/control.h"
#include "totals/part.h"

/* The row is visible to just the snapshots that see this command's changes to the source. */
extern void log_append(Part *log, const Partial *partial, CommandId command);

typedef struct LogReader LogReader;

/* `control` is what the snapshot sees.  Those who only maintain totals check no conflicts. */
extern LogReader *log_open(Totals *base, const Control *control, Snapshot snapshot,
						   bool checks_conflicts);
extern void log_close(LogReader *log);

/* The rows that meet the conditions, in any order. */
extern void log_scan(LogReader *log, const List *conditions, Sink sink);

/* It stops at about the limit. */
extern int64 log_count(LogReader *log, int64 limit);

/* Deletes the rows that the snapshot sees, and notes in `next` how to find the others. */
extern void log_empty(LogReader *log, Control *next);

#endif /* COMBINE_CALC_LOG_H */
