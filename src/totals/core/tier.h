/*
 * tier.h
 *	  Totals of totals: what a tier keeps, and how rows and conditions pass between levels.
 */
#ifndef COMBINE_CALC_TIER_H
#define COMBINE_CALC_TIER_H

#include "rollup/total.h"
#include "totals/core/totals.h"

/* Completes totals_describe(). */
extern bool tier_describe(Totals *tier, Totals *lower, Refusal *refusal);

/*
 * A sink for partials of `from`, which passes each on as a partial of a tier at or above that.
 * It lives in the current memory context, and runs each tier's keys as that tier's owner.
 */
extern Sink tier_lift(const Totals *from, Totals *to, Sink sink);

/* Conditions that all the lower groups of a group that meets these must meet. */
extern List *tier_lower_conditions(const Totals *tier, const List *conditions);
extern List *tier_base_conditions(const Totals *totals, const List *conditions);
extern StateSet tier_lower_states(const Totals *tier, StateSet states);

/* Those that are on an expression of this lower key alone, and so cannot be passed down. */
extern List *tier_conditions_decided_by(const Totals *tier, const List *conditions,
										const GroupKey *lower_key);

/*
 * Given those and the tier's evaluator: does no group with this one's value of that key meet
 * them?
 */
extern bool tier_rules_out(Evaluator *keys, const List *conditions, Columns lower_keys);

/* The lower view's key that this expression of them is, or NULL. */
extern GroupKey *tier_lower_key(const Totals *tier, const Expr *expr);

/* The number that a tier has for this key or state of its base, or -1. */
extern int tier_key_of_base(const Totals *tier, int key);
extern int tier_state_of_base(const Totals *tier, int state);

#endif /* COMBINE_CALC_TIER_H */
