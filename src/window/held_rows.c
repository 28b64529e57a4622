/*
 * held_rows.c
 *	  The rows of a group, kept until they can be put in order for a batch policy.
 *
 * The order is total, so that batches cut between rows of one time come out
 * the same from any plan.
 */
#include "postgres.h"

#include "libpq/pqformat.h"
#include "miscadmin.h"
#include "utils/memutils.h"

#include "calc/stored.h"
#include "window/held_rows.h"

/* An Event in 32 bytes. */
typedef struct HeldRow
{
	CalcKey key;
	union
	{
		int64 word;
		const char *bytes;
	};
	uint32 length; /* of bytes */
	uint8 tag;
	uint8 keyed_by;
	bool key_is_null : 1;
	bool summed : 1;
	bool is_calc : 1; /* then bytes is its stored form */
} HeldRow;

static CalcValue
value_of(const HeldRow *row)
{
	CalcValue value = {.tag = row->tag, .length = row->length};

	if (tag_has_bytes(row->tag))
		value.bytes = row->bytes;
	else
		value.word = row->word;
	return value;
}

static int
compare_rows(const HeldRow *a, const HeldRow *b)
{
	if (a->key.at != b->key.at)
		return a->key.at < b->key.at ? -1 : 1;
	if (a->key_is_null != b->key_is_null)
		return a->key_is_null ? 1 : -1;
	if (a->key.seq != b->key.seq)
		return a->key.seq < b->key.seq ? -1 : 1;
	if (a->tag == VALUE_ABSENT || b->tag == VALUE_ABSENT)
		return (a->tag == VALUE_ABSENT) - (b->tag == VALUE_ABSENT);
	return value_compare(value_of(a), value_of(b));
}

#define ST_SORT sort_rows
#define ST_ELEMENT_TYPE HeldRow
#define ST_COMPARE(a, b) compare_rows(a, b)
#define ST_CHECK_FOR_INTERRUPTS
#define ST_SCOPE static
#define ST_DEFINE
#include "lib/sort_template.h"

static void
append(HeldRows *rows, HeldRow row)
{
	if (rows->count == rows->capacity)
	{
		Size size = Max(2 * rows->capacity, 2) * sizeof(HeldRow);

		rows->items = rows->items ? repalloc_huge(rows->items, size)
								  : MemoryContextAlloc(rows->context, size);
		rows->capacity = size / sizeof(HeldRow);
	}
	if (tag_has_bytes(row.tag))
		row.bytes = memcpy(MemoryContextAlloc(rows->context, row.length), row.bytes, row.length);
	rows->items[rows->count++] = row;
}

void
held_rows_add(HeldRows *rows, const Event *event)
{
	CalcValue value = event->row.value;
	HeldRow row = {.key = event->row.key,
				   .keyed_by = event->row.keyed_by,
				   .key_is_null = event->row.key_is_null,
				   .summed = event->row.summed,
				   .is_calc = event->calc != NULL};

	/* As text, a calc sorts by its bytes. */
	if (row.is_calc)
	{
		const char *stored = DatumGetPointer(calc_pack(event->calc));

		value = value_from_bytes(VALUE_TEXT, stored, VARSIZE(stored));
	}
	row.tag = value.tag;
	row.length = value.length;
	if (tag_has_bytes(value.tag))
		row.bytes = value.bytes;
	else
		row.word = value.word;
	append(rows, row);
}

void
held_rows_merge(HeldRows *rows, const HeldRows *other)
{
	for (Size i = 0; i < other->count; i++)
	{
		CHECK_FOR_INTERRUPTS();
		append(rows, other->items[i]);
	}
}

void
held_rows_feed(HeldRows *rows, Engine *engine)
{
	MemoryContext per_row =
		AllocSetContextCreate(CurrentMemoryContext, "held row", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(per_row);

	sort_rows(rows->items, rows->count);
	for (Size i = 0; i < rows->count; i++)
	{
		const HeldRow *row = &rows->items[i];
		Event event = {.row = {.value = value_of(row),
							   .key = row->key,
							   .keyed_by = row->keyed_by,
							   .key_is_null = row->key_is_null,
							   .summed = row->summed}};
		Calc scratch;

		CHECK_FOR_INTERRUPTS();
		if (row->is_calc)
			event.calc = calc_unpack(PointerGetDatum(row->bytes), &scratch);
		engine_approach(engine, row->key.at);
		engine_add(engine, &event);
		MemoryContextReset(per_row);
	}
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(per_row);
}

void
held_rows_write(StringInfo out, const HeldRows *rows)
{
	for (Size i = 0; i < rows->count; i++)
	{
		HeldRow row = rows->items[i];

		CHECK_FOR_INTERRUPTS();
		if (tag_has_bytes(row.tag))
			row.word = 0; /* an address means nothing there */
		pq_sendbytes(out, (const char *) &row, sizeof(HeldRow));
		if (tag_has_bytes(row.tag))
			pq_sendbytes(out, rows->items[i].bytes, row.length);
	}
}

void
held_rows_read(HeldRows *rows, StringInfo in)
{
	while (in->cursor < in->len)
	{
		HeldRow row;

		CHECK_FOR_INTERRUPTS();
		pq_copymsgbytes(in, (char *) &row, sizeof(HeldRow));
		if (tag_has_bytes(row.tag))
			row.bytes = pq_getmsgbytes(in, row.length);
		append(rows, row);
	}
}
