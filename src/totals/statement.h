/*
 * statement.h
 *	  SQL that is built at run time, with its parameters.  All of it needs totals_enter().
 */
#ifndef COMBINE_CALC_STATEMENT_H
#define COMBINE_CALC_STATEMENT_H

#include "totals/totals.h"

/* Three for each key at most, and a few more. */
#define MAX_PARAMETERS (3 * INDEX_MAX_KEYS + 8)

typedef struct Parameters
{
	int count;
	Oid types[MAX_PARAMETERS];
	Datum values[MAX_PARAMETERS];
} Parameters;

/* Each returns the parameter's name in SQL. */
extern char *bind_value(Parameters *parameters, Oid type, Datum value);
extern char *bind_leaves(Parameters *parameters, const List *leaves);

/* These use the active snapshot, and leave their rows in SPI_tuptable. */
extern uint64 statement_read(const char *sql, const Parameters *parameters);
extern uint64 statement_write(const char *sql, const Parameters *parameters);

/* Reads rows into the result of a set-returning function. */
extern void statement_return(const char *sql, const Parameters *parameters,
							 const ReturnSetInfo *result);

/* What the planner expects it to cost. */
extern Cost statement_cost(const char *sql, const Parameters *parameters);

/* Between arrays of oid and lists. */
extern Datum leaves_to_array(const List *leaves);
extern List *leaves_from_array(Datum array);

#endif /* COMBINE_CALC_STATEMENT_H */
