/*
 * combine.c
 *	  The law: how a row, or another calc, goes into a calc.
 *
 * Combining is associative, and commutative where first and last have keys,
 * because sums are exact and every choice follows a total order.
 */
#include "postgres.h"

#include "common/int.h"

#include "calc/stats_row.h"
#include "calc/sum.h"

static const char *const key_descriptions[] = {
	[0] = "input order",
	[KEYED_BY_AT] = "time",
	[KEYED_BY_SEQ] = "sequence number",
	[KEYED_BY_AT | KEYED_BY_SEQ] = "time and sequence number",
};

static inline void
add_count(Calc *calc, int64 count)
{
	int64 total;

	if (unlikely(pg_add_s64_overflow(calc->count, count, &total)))
		ereport(ERROR, errcode(ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE),
				errmsg("calc count is out of range for type bigint"));
	calc->count = total;
	calc->has_count = true;
}

static inline void
adopt_kind(Calc *calc, CalcKind kind)
{
	if (unlikely(calc->kind != kind && calc->kind != KIND_NONE))
		ereport(ERROR, errcode(ERRCODE_DATA_EXCEPTION),
				errmsg("cannot combine an exact calc with a float calc"),
				errdetail("One holds integer or numeric values, the other real or double "
						  "precision."),
				errhint("Cast the values to one type before aggregating them, or add "
						"\"kind\": \"float8\" to the exact calc's JSON."));
	calc->kind = kind;
}

static inline void
adopt_keys(Calc *calc, uint8 keyed_by)
{
	if (unlikely(calc->keyed_by != keyed_by && calc_has_ends(calc)))
		ereport(ERROR, errcode(ERRCODE_DATA_EXCEPTION),
				errmsg("cannot combine calcs whose first and last are keyed in different ways"),
				errdetail("One goes by %s, the other by %s.", key_descriptions[calc->keyed_by],
						  key_descriptions[keyed_by]),
				errhint("Build both with the same key arguments of calc_agg(), or give both the "
						"same of first_at, last_at, first_seq and last_seq."));
	calc->keyed_by = keyed_by;
}

static pg_attribute_always_inline Calc *
offer_min(Calc *calc, CalcValue value)
{
	if (calc_has(calc, SLOT_MIN) && value_compare(value, calc_get(calc, SLOT_MIN)) >= 0)
		return calc;
	return calc_set(calc, SLOT_MIN, value);
}

static pg_attribute_always_inline Calc *
offer_max(Calc *calc, CalcValue value)
{
	if (calc_has(calc, SLOT_MAX) && value_compare(value, calc_get(calc, SLOT_MAX)) <= 0)
		return calc;
	return calc_set(calc, SLOT_MAX, value);
}

/* Where a newcomer stands against the first or last that is held.  With no keys, it is later. */
static pg_attribute_always_inline int
compare_to_held(const Calc *calc, CalcSlot slot, CalcKey held_key, CalcValue value, CalcKey key)
{
	int order = calc->keyed_by == 0 ? 1 : calc_key_compare(key, held_key);

	return order != 0 ? order : value_compare(value, calc_get(calc, slot));
}

static pg_attribute_always_inline Calc *
offer_first(Calc *calc, CalcValue value, CalcKey key)
{
	if (calc_has(calc, SLOT_FIRST) &&
		compare_to_held(calc, SLOT_FIRST, calc->first_key, value, key) >= 0)
		return calc;
	calc->first_key = key;
	return calc_set(calc, SLOT_FIRST, value);
}

static pg_attribute_always_inline Calc *
offer_last(Calc *calc, CalcValue value, CalcKey key)
{
	if (calc_has(calc, SLOT_LAST) &&
		compare_to_held(calc, SLOT_LAST, calc->last_key, value, key) <= 0)
		return calc;
	calc->last_key = key;
	return calc_set(calc, SLOT_LAST, value);
}

static Calc *
add_to_basic_fields(Calc *calc, const CalcRow *row)
{
	if (row->summed)
		adopt_kind(calc, row->value.tag == VALUE_FLOAT ? KIND_FLOAT : KIND_EXACT);
	if (!row->key_is_null)
		adopt_keys(calc, row->keyed_by);

	add_count(calc, 1);
	if (row->summed)
	{
		calc = sum_add(calc, row->value);
		calc = offer_min(calc, row->value);
		calc = offer_max(calc, row->value);
	}
	if (!row->key_is_null)
	{
		calc = offer_first(calc, row->value, row->key);
		calc = offer_last(calc, row->value, row->key);
	}
	return calc;
}

Calc *
calc_add(Calc *calc, const CalcRow *row)
{
	if (row->value.tag == VALUE_ABSENT)
		return calc;
	if (!calc_add_basic_quickly(calc, row))
		calc = add_to_basic_fields(calc, row);
	if (!row->summed)
		calc->keeps = KEEP_BASIC;
	if (calc->keeps == KEEP_BASIC || stats_add_quickly(calc, row->value))
		return calc;
	return stats_add_for_good(calc, row->value);
}

bool
calc_can_merge(const Calc *earlier, const Calc *later)
{
	return (earlier->kind == later->kind || earlier->kind == KIND_NONE ||
			later->kind == KIND_NONE) &&
		   (earlier->keyed_by == later->keyed_by || !calc_has_ends(earlier) ||
			!calc_has_ends(later));
}

/* A field that one side lacks would describe just some of the values, so it goes. */
static pg_noinline Calc *
merge_stats(Calc *calc, const Calc *later, bool was_empty)
{
	if (calc_is_empty(later))
		return calc;
	calc->keeps = was_empty ? later->keeps : Min(calc->keeps, later->keeps);
	if (calc->keeps == KEEP_BASIC)
		return calc;
	calc = stats_merge(calc, later, 1);
	histogram_limit(calc);
	return calc;
}

/* The two must not be the same Calc. */
Calc *
calc_merge(Calc *earlier, const Calc *later)
{
	Calc *calc = earlier;
	bool was_empty = unlikely(later->keeps != KEEP_BASIC) && calc_is_empty(calc);

	if (calc_merge_quickly(calc, later))
		return calc;
	if (later->kind != KIND_NONE)
		adopt_kind(calc, later->kind);
	if (calc_has_ends(later))
		adopt_keys(calc, later->keyed_by);

	if (later->has_count)
		add_count(calc, later->count);
	if (later->has_sum)
		calc = sum_merge(calc, later);
	if (unlikely((calc->keeps | later->keeps) != KEEP_BASIC))
		calc = merge_stats(calc, later, was_empty);

	if (calc_has(later, SLOT_MIN))
		calc = offer_min(calc, calc_get(later, SLOT_MIN));
	if (calc_has(later, SLOT_MAX))
		calc = offer_max(calc, calc_get(later, SLOT_MAX));
	if (calc_has(later, SLOT_FIRST))
		calc = offer_first(calc, calc_get(later, SLOT_FIRST), later->first_key);
	if (calc_has(later, SLOT_LAST))
		calc = offer_last(calc, calc_get(later, SLOT_LAST), later->last_key);
	return calc;
}
