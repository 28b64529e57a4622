/*
 * factor.h
 *	  The sum of a product, from the sum of one side, where the other is the same for all its rows.
 */
#ifndef COMBINE_CALC_FACTOR_H
#define COMBINE_CALC_FACTOR_H

#include "nodes/primnodes.h"

/* Of a number: what such sums are worked out in, which is numeric or float8.  Or InvalidOid. */
extern Oid type_of_sums(const Expr *number);

/* Without one cast that loses nothing, but for a float's last digits.  NULL if it has none. */
extern Expr *before_widening(const Expr *number);

/* The two sides, if it is a product of numbers.  Otherwise NIL. */
extern List *sides_of_product(const Expr *expr);

/* Of the values of some rows.  Either may be missing. */
typedef struct ValueBounds
{
	Expr *least;
	Expr *greatest;
} ValueBounds;

/* The sum of their products with the factor, of the given type_of_sums(). */
extern Expr *make_scaled_sum(Expr *sum, Expr *factor, ValueBounds bounds, Oid type);

/* It may also read none. */
extern bool reads_only_relation(const void *expr, int relation);

/* A call of a totals query, such as sum(units * plan.price), that is not kept as it stands. */
typedef struct ScaledCall
{
	Aggref *call;
	Aggref *kept; /* the sum of the source's side */
	List *factors;
	int state; /* the number of that */
} ScaledCall;

/*
 * NULL unless the call is of a product that has one side in this relation, and the rest in
 * others.
 */
extern ScaledCall *scaled_call_read(Aggref *call, int source);

/* Its result over groups, given what each has for the kept sum.  NULL if it does not follow. */
extern Expr *scaled_call_result(const ScaledCall *scaled, Expr *sum_of_group);

#endif /* COMBINE_CALC_FACTOR_H */
