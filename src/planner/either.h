/*
 * either.h
 *	  Two queries with the same columns as one, which runs only one of them each time.
 */
#ifndef COMBINE_CALC_EITHER_H
#define COMBINE_CALC_EITHER_H

#include "nodes/parsenodes.h"

/* The first where the condition is true, which reads only outer queries.  It changes both. */
extern Query *either_query(const Expr *condition, Query *first, Query *second);

#endif /* COMBINE_CALC_EITHER_H */
