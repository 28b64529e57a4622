/*
 * descriptor.h
 *	  All that we know of an aggregate, and finding that for a call.
 *
 * Each file in descriptors/aggregates/ has one descriptor, and registers it.  Totals, the
 * planner and both nodes ask it what can be done, and never which one it is.  A member that is
 * left out means that the aggregate does without: totals recompute it from the source, and its
 * queries keep the stock plan.
 */
#ifndef COMBINE_CALC_DESCRIPTOR_H
#define COMBINE_CALC_DESCRIPTOR_H

#include "nodes/primnodes.h"

typedef enum AggregateOrigin
{
	ORIGIN_SERVER,
	ORIGIN_OURS,
	ORIGIN_FOREIGN /* a user's, or another extension's */
} AggregateOrigin;

/* One of the SQL aggregates that a descriptor serves. */
typedef struct AggregateName
{
	const char *name;
	AggregateOrigin origin;
	int variant; /* for the descriptor alone to read */

	/* The name of an aggregate that gives the same results, if it is not the usual one. */
	const char *synonym_of;

	/*
	 * The usual name of the aggregate that gives its result for a whole, from its results for
	 * the parts.  If there is one, a tier can keep it, and history can be imported from results.
	 */
	const char *combined_by;

	/* If set, it is just the overload that takes our type of this name. */
	const char *of_type;
} AggregateName;

typedef struct AggregateDescriptor AggregateDescriptor;

/* The aggregate of one call.  It points only to constants. */
typedef struct KnownCall
{
	const AggregateDescriptor *descriptor; /* an empty one, if we know nothing of it */
	const char *usual_name;				   /* NULL in that case */
	const char *combined_by;
	AggregateOrigin origin;
	int variant;
	Oid value_type; /* the base type of its first argument, if it has one */
} KnownCall;

/* Their own headers say what these do. */
struct State;
struct StateOps;
struct BatchOps;
struct FrameOps;

/* All of its functions may read the catalogs, and leave garbage in the current memory context. */
struct AggregateDescriptor
{
	const AggregateName *names; /* up to one whose name is NULL */

	/* For one that shares its names with another: is a value of this base type for it? */
	bool (*takes)(Oid type);

	/* Which of its names a foreign aggregate is sure to act as, or NULL. */
	const AggregateName *(*recognize)(Oid function);

	/*
	 * Totals: gives a state its columns, and returns how it adds a row, merges, subtracts, is
	 * stored and finishes, and what follows from it.  Or it sets nothing and returns NULL, to have
	 * it recomputed.  It may refuse the arguments with an error only if the state is to be kept.
	 */
	const struct StateOps *(*describe_state)(struct State *state, bool is_to_keep);

	/*
	 * The result of a call whose arguments and filter read only the keys of some totals, from their
	 * groups; or NULL.  `rows` is the column that counts a group's rows.  It may change the call.
	 */
	Expr *(*over_keys)(Aggref *call, Expr *rows);

	/*
	 * The result of a call from the sum of its values, as numeric or float8, and their count; or
	 * NULL.  The sum is NULL if there are no values.  The count may be missing.
	 */
	Expr *(*from_sum_and_count)(const KnownCall *known, const Aggref *call, Expr *sum, Expr *count);

	/*
	 * The result of a call, from those of calls for parts of its group; or NULL.  Those go through
	 * column_of_parts().  They also get rows that the query never sees, so must not fail for a
	 * value that anyone would store.
	 */
	Expr *(*from_parts)(const KnownCall *known, const Aggref *call, List **columns);

	/* CalcAggregate: how it adds a batch, or NULL if the node cannot run this call. */
	const struct BatchOps *(*choose_batch_ops)(const KnownCall *known, const Aggref *call);

	/* Could the result change if a group's rows were split, and the parts combined? */
	bool (*depends_on_order)(const KnownCall *known, const Aggref *call);

	/* Is a call of it reason enough for CalcAggregate, with no setting? */
	bool asks_for_group_node;

	/* CalcFrames: may it run the server's aggregates of these names?  It may run all of ours. */
	bool runs_in_frames;

	/* How it slides, or NULL to leave that to support functions. */
	const struct FrameOps *(*choose_frame_ops)(const KnownCall *known, const WindowFunc *call);

	/* The aggregate whose support functions those then are, if not always the call's own. */
	Oid (*find_moving_function)(const KnownCall *known, const WindowFunc *call);
};

extern KnownCall known_group_call(const Aggref *call);
extern KnownCall known_window_call(const WindowFunc *call);

/* As `over_keys`, for an aggregate that gives the same however often each value comes. */
extern Expr *repeats_do_not_matter(Aggref *call, Expr *rows);

/* Adds the expression to the columns of relation 1, unless it is among them, and refers to it. */
extern Expr *column_of_parts(const void *expr, List **columns);

typedef struct DescriptorLink
{
	const AggregateDescriptor *descriptor;
	struct DescriptorLink *next;
} DescriptorLink;

extern void descriptor_register(DescriptorLink *link);

/*
 * Once in each descriptor's file.  It acts as the library is loaded, in no set order, so no two
 * descriptors may take the same call.
 */
#define REGISTER_DESCRIPTOR(descriptor)                                                            \
	__attribute__((constructor)) static void register_this_file(void)                              \
	{                                                                                              \
		static DescriptorLink link = {&(descriptor)};                                              \
                                                                                                   \
		descriptor_register(&link);                                                                \
	}                                                                                              \
	extern int no_such_variable

#endif /* COMBINE_CALC_DESCRIPTOR_H */
