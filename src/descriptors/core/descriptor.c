/*
 * descriptor.c
 *	  Finding the descriptor for a call.
 *
 * A name counts only for a function that is built in, or is proved to be ours.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/transam.h"
#include "catalog/pg_type.h"
#include "nodes/nodeFuncs.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "descriptors/core/descriptor.h"
#include "expr/expression.h"
#include "extension.h"

static const AggregateDescriptor empty_descriptor;
static DescriptorLink *registered;

/* It runs before _PG_init(), so must not call the server. */
void
descriptor_register(DescriptorLink *link)
{
	link->next = registered;
	registered = link;
}

/* The aggregate is ours, and so then is the type of its argument. */
static bool
is_of_type(const AggregateName *entry, Oid type)
{
	HeapTuple row;
	bool is_same;

	if (entry->of_type == NULL)
		return true;
	row = SearchSysCache1(TYPEOID, ObjectIdGetDatum(type));
	if (!HeapTupleIsValid(row))
		return false;
	is_same = strcmp(NameStr(((Form_pg_type) GETSTRUCT(row))->typname), entry->of_type) == 0;
	ReleaseSysCache(row);
	return is_same;
}

static const AggregateName *
find_name(const AggregateDescriptor *descriptor, const KnownCall *known, Oid function,
		  const char *name)
{
	if (known->origin == ORIGIN_FOREIGN)
		return descriptor->recognize != NULL ? descriptor->recognize(function) : NULL;
	if (descriptor->takes != NULL && !descriptor->takes(known->value_type))
		return NULL;
	for (const AggregateName *entry = descriptor->names; entry->name != NULL; entry++)
		if (entry->origin == known->origin && entry->name[0] == name[0] &&
			strcmp(entry->name, name) == 0 && is_of_type(entry, known->value_type))
			return entry;
	return NULL;
}

static KnownCall
known_call(Oid function, Oid first_argument)
{
	KnownCall known = {&empty_descriptor, .origin = ORIGIN_SERVER};
	const char *name;

	if (function < FirstGenbkiObjectId)
		name = get_func_name(function);
	else
	{
		name = extension_function_name(function);
		known.origin = name != NULL ? ORIGIN_OURS : ORIGIN_FOREIGN;
	}
	if (OidIsValid(first_argument))
		known.value_type = getBaseType(first_argument);

	for (const DescriptorLink *link = registered; link != NULL; link = link->next)
	{
		const AggregateName *entry = find_name(link->descriptor, &known, function, name);

		if (entry == NULL)
			continue;
		Assert(known.descriptor == &empty_descriptor);
		known.descriptor = link->descriptor;
		known.usual_name = entry->synonym_of != NULL ? entry->synonym_of : entry->name;
		known.combined_by = entry->combined_by;
		known.variant = entry->variant;
#ifndef USE_ASSERT_CHECKING
		break;
#endif
	}
	return known;
}

KnownCall
known_group_call(const Aggref *call)
{
	return known_call(call->aggfnoid,
					  call->aggargtypes != NIL ? linitial_oid(call->aggargtypes) : InvalidOid);
}

KnownCall
known_window_call(const WindowFunc *call)
{
	return known_call(call->winfnoid,
					  call->args != NIL ? exprType(linitial(call->args)) : InvalidOid);
}

Expr *
repeats_do_not_matter(Aggref *call, Expr *rows)
{
	return (Expr *) call;
}

Expr *
column_of_parts(const void *expr, List **columns)
{
	int number = 0;

	*columns = list_append_unique(*columns, copyObjectImpl(expr));
	while (!equal(list_nth(*columns, number), expr))
		number++;
	return make_column(1, number, declared_type(expr));
}
