/*
 * slices.c
 *	  Events summed up by slice.
 *
 * No two slices share a start, and without an index they are in order of it.
 */
#include "postgres.h"

#include "common/hashfn.h"
#include "common/int.h"
#include "libpq/pqformat.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/memutils.h"

#include "calc/binary_form.h"
#include "calc/stored.h"
#include "window/slices.h"

typedef struct IndexEntry
{
	Timestamp start;
	int position;
	char status;
} IndexEntry;

#define SH_PREFIX slice_index
#define SH_ELEMENT_TYPE IndexEntry
#define SH_KEY_TYPE Timestamp
#define SH_KEY start
#define SH_HASH_KEY(table, key) murmurhash32((uint32) (key) ^ murmurhash32((uint64) (key) >> 32))
#define SH_EQUAL(table, a, b) ((a) == (b))
#define SH_SCOPE static inline
#define SH_DECLARE
#define SH_DEFINE
#include "lib/simplehash.h"

#define ST_SORT sort_by_start
#define ST_ELEMENT_TYPE Slice
#define ST_COMPARE(a, b) (((a)->start > (b)->start) - ((a)->start < (b)->start))
#define ST_CHECK_FOR_INTERRUPTS
#define ST_SCOPE static
#define ST_DEFINE
#include "lib/sort_template.h"

/* In the saved form, what follows a slice's calc. */
typedef enum FirstEventForm
{
	NO_FIRST_EVENT,
	FIRST_EVENT_KEY,
	FIRST_EVENT_KEY_AND_ID
} FirstEventForm;

static Slice *
append(Slices *slices, Timestamp start)
{
	Calc *calc = MemoryContextAlloc(slices->context, sizeof(Calc));

	if (slices->count == slices->capacity)
	{
		Size size = Max(2 * slices->capacity, 1) * sizeof(Slice);

		slices->items = slices->items ? repalloc_huge(slices->items, size)
									  : MemoryContextAlloc(slices->context, size);
		slices->capacity = size / sizeof(Slice);
	}
	calc_init(calc);
	slices->items[slices->count] = (Slice){.start = start, .calc = calc};
	return &slices->items[slices->count++];
}

Slice *
slices_get(Slices *slices, Timestamp start)
{
	IndexEntry *entry;
	bool found;

	if (slices->index == NULL)
	{
		if (slices->count == 0 || start > slices->items[slices->count - 1].start)
			return append(slices, start);
		if (start == slices->items[slices->count - 1].start)
			return &slices->items[slices->count - 1];

		slices->index = slice_index_create(slices->context, slices->count + 1, NULL);
		for (int i = 0; i < slices->count; i++)
			slice_index_insert(slices->index, slices->items[i].start, &found)->position = i;
	}

	entry = slice_index_insert(slices->index, start, &found);
	if (found)
		return &slices->items[entry->position];
	entry->position = slices->count;
	return append(slices, start);
}

void
slices_sort(Slices *slices)
{
	if (slices->index == NULL)
		return;
	slice_index_destroy(slices->index);
	slices->index = NULL;
	sort_by_start(slices->items, slices->count);
}

int
slices_search(const Slices *slices, int from, Timestamp at)
{
	int to = slices->count;

	while (from < to)
	{
		int middle = from + (to - from) / 2;

		if (slices->items[middle].start < at)
			from = middle + 1;
		else
			to = middle;
	}
	return from;
}

static void
free_first_event(FirstEvent *first)
{
	if (first == NULL)
		return;
	if (first->id != NULL)
		pfree(first->id);
	pfree(first);
}

void
slice_free(const Slice *slice)
{
	if (slice->calc != NULL)
		pfree(slice->calc);
	free_first_event(slice->first);
}

void
slices_drop_first(Slices *slices, int count)
{
	if (count == 0)
		return;
	for (int i = 0; i < count; i++)
		slice_free(&slices->items[i]);
	slices->count -= count;
	memmove(slices->items, slices->items + count, slices->count * sizeof(Slice));
}

void
slice_note_event(const Slices *slices, Slice *slice, CalcKey key, const text *id)
{
	FirstEvent *first = slice->first;
	MemoryContext caller;

	if (first != NULL && calc_key_compare(first->key, key) <= 0)
		return;
	free_first_event(first);

	caller = MemoryContextSwitchTo(slices->context);
	slice->first = palloc(sizeof(FirstEvent));
	*slice->first = (FirstEvent){key, id ? DatumGetTextPCopy(PointerGetDatum(id)) : NULL};
	MemoryContextSwitchTo(caller);
}

void
slices_merge(Slices *slices, const Slice *other)
{
	Slice *slice = slices_get(slices, other->start);

	check_saved_state(!pg_add_s64_overflow(slice->events, other->events, &slice->events));
	calc_keep(&slice->calc, calc_merge(slice->calc, other->calc));
	if (other->first != NULL)
		slice_note_event(slices, slice, other->first->key, other->first->id);
}

void
write_varlena(StringInfo out, const struct varlena *bytes)
{
	pq_sendint32(out, VARSIZE(bytes) - VARHDRSZ);
	pq_sendbytes(out, VARDATA(bytes), VARSIZE(bytes) - VARHDRSZ);
}

static bool
has_texts(const Calc *calc)
{
	return tag_has_bytes(calc->tags[SLOT_FIRST]) || tag_has_bytes(calc->tags[SLOT_LAST]);
}

void
slice_write(StringInfo out, const Slice *slice, bool in_utf8)
{
	bool recodes = in_utf8 && GetDatabaseEncoding() != PG_UTF8;
	Datum stored = calc_pack(slice->calc);
	struct varlena *calc =
		(struct varlena *) DatumGetPointer(recodes ? calc_to_binary(stored) : stored);
	const FirstEvent *first = slice->first;

	pq_sendint64(out, slice->start);
	pq_sendint64(out, slice->events);
	write_varlena(out, calc);
	pfree(calc);

	pq_sendbyte(out, !first		  ? NO_FIRST_EVENT
					 : !first->id ? FIRST_EVENT_KEY
								  : FIRST_EVENT_KEY_AND_ID);
	if (first == NULL)
		return;
	pq_sendint64(out, first->key.at);
	pq_sendint64(out, first->key.seq);
	if (first->id != NULL)
		write_varlena(
			out, recodes ? cstring_to_text(pg_server_to_any(text_to_cstring(first->id),
															VARSIZE(first->id) - VARHDRSZ, PG_UTF8))
						 : first->id);
}

void
check_saved_state(bool is_valid)
{
	if (!is_valid)
		ereport(ERROR, errcode(ERRCODE_INVALID_BINARY_REPRESENTATION),
				errmsg("invalid saved state of open windows"));
}

struct varlena *
read_varlena(StringInfo in)
{
	int length = (int) pq_getmsgint(in, 4);

	return cstring_to_text_with_len(pq_getmsgbytes(in, length), length);
}

Slice
slice_read(StringInfo in, bool in_utf8, Calc *scratch, FirstEvent *first)
{
	int encoding = in_utf8 ? PG_UTF8 : GetDatabaseEncoding();
	Slice slice = {0};
	Datum stored;
	int form;

	CHECK_FOR_INTERRUPTS();
	slice.start = pq_getmsgint64(in);
	slice.events = pq_getmsgint64(in);
	stored = PointerGetDatum(read_varlena(in));
	slice.calc = calc_unpack(stored, scratch);
	if (has_texts(slice.calc))
		slice.calc = calc_unpack(calc_texts_from(stored, encoding), scratch);
	form = pq_getmsgbyte(in);
	check_saved_state(IS_VALID_TIMESTAMP(slice.start) && slice.events > 0 &&
					  form <= FIRST_EVENT_KEY_AND_ID);
	if (form == NO_FIRST_EVENT)
		return slice;

	slice.first = first;
	first->key.at = pq_getmsgint64(in);
	first->key.seq = pq_getmsgint64(in);
	first->id = form == FIRST_EVENT_KEY_AND_ID ? read_varlena(in) : NULL;
	if (first->id != NULL)
	{
		const char *id =
			pg_any_to_server(VARDATA(first->id), VARSIZE(first->id) - VARHDRSZ, encoding);

		if (id != VARDATA(first->id))
			first->id = cstring_to_text(id);
	}
	return slice;
}
