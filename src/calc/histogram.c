/*
 * histogram.c
 *	  The histogram of a calc.
 *
 * Its bins are merged the least number of times that lets them fit.  More values
 * never need fewer merges, so that number depends on the values alone, and not
 * on their order or on how they were split.
 */
#include "postgres.h"

#include <float.h>

#include "utils/float.h"
#include "utils/fmgrprotos.h"

#include "calc/histogram.h"
#include "calc/sum.h"

int32
bin_of_exact(CalcValue number)
{
	double nearest = value_to_double(number);

	/* A numeric past the range of a double goes into the bin at that end. */
	if (number.tag == VALUE_NUMERIC && value_is_finite(number))
	{
		int sign = numeric_compare(value_to_numeric(number), int64_to_numeric(0));

		if (isinf(nearest) || nearest == 0)
			return ((sign > 0) - (sign < 0)) * (nearest == 0 ? 1 : LAST_FINITE_BIN);
	}
	return bin_of_double(nearest);
}

static double
bin_edge(int32 key, uint32 merges, int outward)
{
	uint64 bits = (uint64) Min((abs(key) - 1 + outward) << merges, LAST_FINITE_BIN) << BIN_SHIFT;
	double edge;

	if (key == 0 || key == NAN_BIN)
		return key == 0 ? 0 : get_float8_nan();

	/* Zero has its own bin, so the next starts at the least double. */
	bits = Max(bits, 1);
	memcpy(&edge, &bits, sizeof(edge));
	return key < 0 ? -edge : edge;
}

double
bin_inner_edge(int32 key, uint32 merges)
{
	return bin_edge(key, merges, 0);
}

double
bin_outer_edge(int32 key, uint32 merges)
{
	return bin_edge(key, merges, 1);
}

/* Merges the bins so many more times, and drops those that have become empty. */
static void
compact(CalcStats *stats, uint32 merges)
{
	int32 *keys = stats_keys(stats);
	int64 *counts = stats_counts(stats);
	uint32 kept = 0;

	for (uint32 i = 0; i < stats->bin_count; i++)
	{
		int32 key = merged_bin(keys[i], merges);

		if (kept > 0 && keys[kept - 1] == key)
			counts[kept - 1] += counts[i];
		else if (counts[i] != 0)
		{
			keys[kept] = key;
			counts[kept++] = counts[i];
		}
	}
	stats->bin_count = kept;
	stats->merges += merges;
}

void
histogram_limit(Calc *calc)
{
	while (calc_has_histogram(calc) && calc_stats_of(calc)->bin_count > MAX_BINS)
		compact(calc_stats_of(calc), 1);
}

static void
move_bins(CalcStats *stats, uint32 to, uint32 from)
{
	uint32 count = stats->bin_count - from;

	memmove(stats_keys(stats) + to, stats_keys(stats) + from, count * sizeof(int32));
	memmove(stats_counts(stats) + to, stats_counts(stats) + from, count * sizeof(int64));
	stats->bin_count = to + count;
}

Calc *
histogram_add(Calc *calc, int32 key, int64 count)
{
	CalcStats *stats = calc_stats_of(calc);
	uint32 position;

	key = merged_bin(key, stats->merges);
	position = histogram_search(stats, key);
	if (position == stats->bin_count || stats_keys(stats)[position] != key)
	{
		calc = calc_reserve_stats(calc, 0, stats->bin_count + 1);
		stats = calc_stats_of(calc);
		move_bins(stats, position + 1, position);
		stats_keys(stats)[position] = key;
		stats_counts(stats)[position] = 0;
	}
	stats_counts(stats)[position] += count;
	if (stats_counts(stats)[position] == 0)
		move_bins(stats, position, position + 1);
	return calc;
}

/* In one pass: our bins move up out of the way, and come back down among the other's. */
Calc *
histogram_merge(Calc *calc, const Calc *other, int sign)
{
	const CalcStats *theirs = calc_stats_of(other);
	CalcStats *stats;
	int32 *keys;
	int64 *counts;
	uint32 ours = theirs->bin_count;
	uint32 filled = 0;

	calc = calc_reserve_stats(calc, 0, calc_stats_of(calc)->bin_count + theirs->bin_count);
	stats = calc_stats_of(calc);
	keys = stats_keys(stats);
	counts = stats_counts(stats);
	if (theirs->merges > stats->merges)
		compact(stats, theirs->merges - stats->merges);
	move_bins(stats, ours, 0);

	for (uint32 i = 0; i < theirs->bin_count; i++)
	{
		int32 key = merged_bin(stats_keys(theirs)[i], stats->merges - theirs->merges);

		for (; ours < stats->bin_count && keys[ours] <= key; ours++, filled++)
		{
			keys[filled] = keys[ours];
			counts[filled] = counts[ours];
		}
		if (filled == 0 || keys[filled - 1] != key)
		{
			keys[filled] = key;
			counts[filled++] = 0;
		}
		counts[filled - 1] += sign * stats_counts(theirs)[i];
	}
	move_bins(stats, filled, ours);
	if (sign < 0)
		compact(stats, 0);
	return calc;
}

/* The middle of the bin; but where it can hold just one number of the values' scale, that one. */
static CalcValue
typical_value(const Calc *calc, int32 key, uint32 merges)
{
	double inner = bin_inner_edge(key, merges);
	double outer = bin_outer_edge(key, merges);
	int scale =
		calc->kind == KIND_EXACT && sum_is_finite(calc) ? sum_scale(calc) : DECIMAL_MAX_SCALE + 1;

	if (key == 0 || abs(key) > LAST_FINITE_BIN)
		return value_from_float(inner);
	if (isinf(outer))
		outer = copysign(DBL_MAX, outer);
	if (scale <= DECIMAL_MAX_SCALE)
	{
		double unit = (double) powers_of_ten[scale];
		double digits = ceil(fabs(inner) * unit);

		if (digits + 1 >= fabs(outer) * unit && digits < fabs(outer) * unit)
			return (CalcValue){.tag = scale, .word = (int64) copysign(digits, inner)};
	}
	return value_from_float(inner / 2 + outer / 2);
}

CalcValue
histogram_percentile(const Calc *calc, double fraction)
{
	const CalcStats *stats = calc_stats_of(calc);
	double rank = ceil(fraction * (double) calc->count);
	CalcValue min = calc_get(calc, SLOT_MIN);
	CalcValue max = calc_get(calc, SLOT_MAX);
	CalcValue value;
	uint32 i = 0;

	if (fraction == 1 || (rank > 1 && rank >= (double) calc->count))
		return max;
	if (rank <= 1)
		return min;
	for (int64 below = 0; i + 1 < stats->bin_count && below + stats_counts(stats)[i] < (int64) rank;
		 i++)
		below += stats_counts(stats)[i];

	value = typical_value(calc, stats_keys(stats)[i], stats->merges);
	return value_compare(value, min) < 0 ? min : value_compare(value, max) > 0 ? max : value;
}
