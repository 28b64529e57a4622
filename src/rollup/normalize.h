/*
 * normalize.h
 *	  Rewriting expressions so that they mean the same when printed and parsed again.
 */
#ifndef COMBINE_CALC_NORMALIZE_H
#define COMBINE_CALC_NORMALIZE_H

#include "nodes/parsenodes.h"

/* A copy of a query or an expression. */
extern Node *name_all_operators(Node *node);

#endif /* COMBINE_CALC_NORMALIZE_H */
