/*
 * calc.c
 *	  The memory of a working calc: making, copying and growing one.
 */
#include "postgres.h"

#include "utils/memutils.h"

#include "calc/calc.h"

/* A chunk of this size is what a group costs in hash aggregation. */
StaticAssertDecl(sizeof(Calc) <= 128, "Calc must fit a 128-byte chunk");
StaticAssertDecl(sizeof(Calc) % MAXIMUM_ALIGNOF == 0, "the tail must be aligned");

void
calc_init(Calc *calc)
{
	static const Calc empty = {
		.tags = {VALUE_ABSENT, VALUE_ABSENT, VALUE_ABSENT, VALUE_ABSENT, VALUE_ABSENT}};

	memcpy(calc, &empty, sizeof(Calc));
	SET_VARSIZE(calc, sizeof(Calc));
}

void
calc_init_counted(Calc *calc)
{
	calc_init(calc);
	calc->has_count = true;
}

Calc *
calc_copy(const Calc *calc, MemoryContext context)
{
	return memcpy(MemoryContextAlloc(context, VARSIZE(calc)), calc, VARSIZE(calc));
}

void
calc_keep(Calc **owner, Calc *changed)
{
	Calc *stale = *owner;

	if (likely(changed == stale))
		return;
	*owner = calc_copy(changed, GetMemoryChunkContext(stale));
	pfree(stale);
	pfree(changed);
}

static void
append_to_tail(Calc *calc, CalcSlot slot, CalcValue value)
{
	calc->tags[slot] = value.tag;
	calc->slots[slot].offset = calc->tail_used;
	calc->slots[slot].length = value.length;
	memcpy(calc_tail(calc) + calc->tail_used, value.bytes, value.length);
	calc->tail_used += MAXALIGN(value.length);
}

/* Leaves out replaced values, and doubles the room so that copying stays rare. */
static Calc *
copy_with_room(const Calc *calc, Size room)
{
	Calc *copy;

	for (CalcSlot slot = 0; slot < SLOT_COUNT; slot++)
		room += MAXALIGN(calc_get(calc, slot).length);

	copy = palloc0(sizeof(Calc) + 2 * room);
	memcpy(copy, calc, sizeof(Calc));
	SET_VARSIZE(copy, sizeof(Calc) + 2 * room);
	copy->tail_used = 0;
	for (CalcSlot slot = 0; slot < SLOT_COUNT; slot++)
	{
		if (tag_has_bytes(calc->tags[slot]))
			append_to_tail(copy, slot, calc_get(calc, slot));
	}
	return copy;
}

/* calc_set() for a value with bytes, which must not lie in this calc. */
Calc *
calc_set_bytes(Calc *calc, CalcSlot slot, CalcValue value)
{
	Size needed = MAXALIGN(value.length);

	if (tag_has_bytes(calc->tags[slot]) && needed <= MAXALIGN(calc->slots[slot].length))
	{
		calc->tags[slot] = value.tag;
		calc->slots[slot].length = value.length;
		memcpy(calc_tail(calc) + calc->slots[slot].offset, value.bytes, value.length);
		return calc;
	}
	if (sizeof(Calc) + calc->tail_used + needed > VARSIZE(calc))
		calc = copy_with_room(calc, needed);
	append_to_tail(calc, slot, value);
	return calc;
}
