/*
 * statistics.c
 *	  The times that a column has, as far as its statistics tell.
 */
#include "postgres.h"

#include "catalog/pg_statistic.h"
#include "utils/lsyscache.h"

#include "time/statistics.h"

bool
time_range_in_statistics(HeapTuple statistics, Oid type, int128 *first, int128 *last)
{
	static const int kinds[] = {STATISTIC_KIND_HISTOGRAM, STATISTIC_KIND_MCV};

	type = getBaseType(type);
	*first = TIME_INFINITY;
	*last = -TIME_INFINITY;
	for (Size n = 0; n < lengthof(kinds) && statistics != NULL; n++)
	{
		AttStatsSlot slot;

		if (!get_attstatsslot(&slot, statistics, kinds[n], InvalidOid, ATTSTATSSLOT_VALUES))
			continue;
		for (int i = 0; i < slot.nvalues; i++)
		{
			int128 time = time_from_datum(type, slot.values[i]);

			*first = time_is_finite(time) ? Min(*first, time) : *first;
			*last = time_is_finite(time) ? Max(*last, time) : *last;
		}
		free_attstatsslot(&slot);
	}
	return *first <= *last;
}
