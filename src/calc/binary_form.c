/*
 * binary_form.c
 *	  The binary form of a calc: the stored form, with its texts in UTF-8.
 */
#include "postgres.h"

#include "libpq/pqformat.h"
#include "mb/pg_wchar.h"
#include "utils/builtins.h"
#include "utils/datum.h"

#include "calc/binary_form.h"
#include "calc/stored.h"
#include "calc/text_form.h"

typedef char *(*Recoder)(const char *string, int length, int encoding);

static Datum
recode_texts(Datum stored, Recoder recode, int encoding)
{
	Calc scratch;
	Calc *calc = calc_unpack(stored, &scratch);

	for (CalcSlot slot = SLOT_FIRST; slot <= SLOT_LAST; slot++)
	{
		CalcValue value = calc_get(calc, slot);
		const char *recoded;

		if (value.tag != VALUE_TEXT && value.tag != VALUE_JSON)
			continue;
		recoded = recode(value.bytes, (int) value.length, encoding);
		if (recoded != value.bytes)
			calc = calc_set(calc, slot, value_from_bytes(value.tag, recoded, strlen(recoded)));
	}
	return calc_pack(calc);
}

Datum
calc_to_binary(Datum stored)
{
	return recode_texts(stored, pg_server_to_any, PG_UTF8);
}

Datum
calc_texts_from(Datum bytes, int encoding)
{
	return recode_texts(bytes, pg_any_to_server, encoding);
}

Datum
calc_from_binary(StringInfo message)
{
	int length = message->len - message->cursor;
	text *bytes = cstring_to_text_with_len(pq_getmsgbytes(message, length), length);
	Datum stored = calc_texts_from(PointerGetDatum(bytes), PG_UTF8);

	/* One test covers every rule of the text form, so what is accepted can be dumped. */
	if (!datumIsEqual(calc_from_text(calc_to_text(stored, false)), stored, false, -1))
		calc_reject_bytes("values");
	return stored;
}
