/*
 * calc.h
 *	  The working form of a calc: count, sum, min, max, first and last.
 *
 * A Calc is one flat varlena with no pointers, so it can be copied bytewise,
 * be an aggregate's transition state, and pass between parallel workers.  It
 * is neither canonical nor portable: what reaches a table or a client is the
 * stored form of stored.h.
 *
 * Values that do not fit a word live in a tail after the struct.  A function
 * that changes a Calc works in place and returns its argument, unless the tail
 * is full.  Then it returns a larger copy made in the current memory context,
 * and the argument is stale but still the caller's to free.  That is what the
 * executor wants of a transition function, and lets a Calc start on the stack.
 */
#ifndef COMBINE_CALC_CALC_H
#define COMBINE_CALC_CALC_H

#include "datatype/timestamp.h"

#include "calc/float_sum.h"
#include "calc/value.h"

/* What orders first and last: any of these bits, or none for input order. */
#define KEYED_BY_AT 1
#define KEYED_BY_SEQ 2

/* The part that a calc is not keyed by is zero. */
typedef struct CalcKey
{
	Timestamp at;
	int64 seq;
} CalcKey;

/* Only sum, min and max give a calc a kind. */
typedef enum CalcKind
{
	KIND_NONE,
	KIND_EXACT,
	KIND_FLOAT
} CalcKind;

typedef enum CalcSlot
{
	SLOT_MIN,
	SLOT_MAX,
	SLOT_FIRST,
	SLOT_LAST,
	SLOT_SUM_REST, /* what sum_head cannot hold: see sum.c */
	SLOT_COUNT
} CalcSlot;

typedef struct Calc
{
	int32 vl_len_; /* includes the tail's unused room */
	uint8 tags[SLOT_COUNT];
	uint8 kind;
	uint8 keyed_by; /* zero if there is neither first nor last */
	bool has_count;
	bool has_sum;
	int16 sum_scale; /* sum_head counts units of 10^-scale, or of 2^scale for floats */
	int128 sum_head;
	int64 count;
	union
	{
		int64 word;
		struct
		{
			uint32 offset;
			uint32 length;
		};
	} slots[SLOT_COUNT];
	CalcKey first_key;
	CalcKey last_key;
	uint32 tail_used;
} Calc;

/* One input row of calc_agg. */
typedef struct CalcRow
{
	CalcValue value; /* absent for a NULL, which adds nothing */
	CalcKey key;
	uint8 keyed_by;
	bool key_is_null; /* then it is never first or last */
	bool summed;	  /* of a number type, so it adds to sum, min and max */
} CalcRow;

/* With no field at all, a calc changes nothing that it is combined with. */
extern void calc_init(Calc *calc);

/* {"count": 0}, which is calc_agg of no rows. */
extern void calc_init_counted(Calc *calc);

extern Calc *calc_copy(const Calc *calc, MemoryContext context);
pg_nodiscard extern Calc *calc_add(Calc *calc, const CalcRow *row);
pg_nodiscard extern Calc *calc_merge(Calc *earlier, const Calc *later);

/*
 * For a calc from calc_copy() that outlives the current memory context:
 *		calc_keep(&total, calc_add(total, &row));
 */
extern void calc_keep(Calc **owner, Calc *changed);

extern CalcValue calc_get(const Calc *calc, CalcSlot slot);
pg_nodiscard extern Calc *calc_set(Calc *calc, CalcSlot slot, CalcValue value);

#endif /* COMBINE_CALC_CALC_H */
