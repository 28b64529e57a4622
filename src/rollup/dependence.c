/*
 * dependence.c
 *	  What an expression's result can depend on, beside its row.
 *
 * Totals keep what one session computed, for others to read and to subtract from.  The
 * server's word that an expression is immutable is not enough for that: some of its output
 * functions are so marked, and yet follow a setting.
 */
#include "postgres.h"

#include "access/transam.h"
#include "catalog/pg_proc.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "utils/builtins.h"
#include "utils/bytea.h"
#include "utils/float.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/timestamp.h"

#include "compat/sql_json.h"
#include "expr/expression.h"
#include "extension.h"
#include "rollup/dependence.h"
#include "store/run.h"
#include "time/time_call.h"

typedef struct SettingSearch
{
	bool only_changed;
	const char *found;
} SettingSearch;

Expr *
before_fixed_shift(const Expr *expr, int128 *shift)
{
	const OpExpr *sum = (const OpExpr *) expr;
	Oid function = IsA(sum, OpExpr) ? get_opcode(sum->opno) : InvalidOid;
	const Const *constant;
	const Interval *interval;

	if (function != F_TIMESTAMPTZ_PL_INTERVAL && function != F_TIMESTAMPTZ_MI_INTERVAL)
		return NULL;
	constant = lsecond(sum->args);
	if (!IsA(constant, Const) || constant->constisnull)
		return NULL;
	interval = DatumGetIntervalP(constant->constvalue);
	if (interval->month != 0 || interval->day != 0)
		return NULL;
	*shift += function == F_TIMESTAMPTZ_PL_INTERVAL ? interval->time : -(int128) interval->time;
	return linitial(sum->args);
}

static Node *
mark_fixed_shifts(Node *node, void *unused)
{
	node = expression_tree_mutator(node, mark_fixed_shifts, NULL);
	if (node != NULL && before_fixed_shift((Expr *) node, &(int128){0}) != NULL)
		((OpExpr *) node)->opfuncid = F_TIMESTAMP_PL_INTERVAL;
	return node;
}

Node *
with_fixed_shifts(Node *node)
{
	return contain_mutable_functions(node) ? mark_fixed_shifts(node, NULL) : node;
}

static bool
is_user_function(Oid function, void *unused)
{
	return function >= FirstGenbkiObjectId && extension_function_name(function) == NULL;
}

static bool
find_user_code(Node *node, void *unused)
{
	return node != NULL &&
		   (IsA(node, CoerceToDomain) || read_json_conversions(node, &(JsonConversions){0}) ||
			check_functions_in_node(node, is_user_function, NULL) ||
			expression_tree_walker(node, find_user_code, NULL));
}

bool
calls_user_code(Node *node)
{
	return find_user_code(node, NULL);
}

static bool
note_setting(SettingSearch *search, const char *name, bool is_changed)
{
	if (is_changed || !search->only_changed)
		search->found = name;
	return search->found != NULL;
}

static bool
prints_floats(Oid function)
{
	switch (function)
	{
		case F_FLOAT4OUT:
		case F_FLOAT8OUT:
		case F_POINT_OUT:
		case F_LSEG_OUT:
		case F_LINE_OUT:
		case F_BOX_OUT:
		case F_PATH_OUT:
		case F_POLY_OUT:
		case F_CIRCLE_OUT:
			return true;
		default:
			/* The one such type among the server's own extensions. */
			return function >= FirstGenbkiObjectId &&
				   strcmp(get_func_name(function), "cube_out") == 0;
	}
}

/* Any positive extra_float_digits gives the shortest text that is exact. */
static bool
function_follows_setting(Oid function, void *search)
{
	if (function == F_BYTEAOUT)
		return note_setting(search, "bytea_output", bytea_output != BYTEA_OUTPUT_HEX);
	if (function == F_QUOTE_IDENT)
		return note_setting(search, "quote_all_identifiers", quote_all_identifiers);
	return prints_floats(function) &&
		   note_setting(search, "extra_float_digits", extra_float_digits <= 0);
}

static Oid
type_of_elements(Oid type)
{
	type = getBaseType(type);
	return type_is_array(type) ? getBaseType(get_element_type(type)) : type;
}

/* XML and JSON print their values by rules of their own, which the server does not look into. */
static bool
printing_follows_setting(const List *values, bool is_xml, SettingSearch *search)
{
	ListCell *cell;

	foreach(cell, values)
	{
		Oid type = type_of_elements(exprType(lfirst(cell)));
		Oid output;

		getTypeOutputInfo(type, &output, &(bool){false});
		if (is_xml && type == BYTEAOID)
			return note_setting(search, "xmlbinary", true);
		if (type == TIMESTAMPTZOID || type == INTERVALOID || type == MONEYOID ||
			type_is_rowtype(type) || type_is_range(type) || type_is_multirange(type))
			return note_setting(search, "TimeZone, IntervalStyle or another", is_xml);
		if (function_follows_setting(output, search))
			return true;
	}
	return false;
}

static bool
xml_follows_setting(const XmlExpr *xml, SettingSearch *search)
{
	return (xml->op == IS_XMLELEMENT || xml->op == IS_XMLFOREST) &&
		   printing_follows_setting(list_concat_copy(xml->named_args, xml->args), true, search);
}

static bool
is_read_alike_by_all(Oid type)
{
	Oid input;

	getTypeInputInfo(type_of_elements(type), &input, &(Oid){0});
	return func_volatile(input) == PROVOLATILE_IMMUTABLE;
}

/* A time that is passed to the path, or that the path makes, may be printed on its way out. */
static bool
json_query_follows_setting(const JsonConversions *json)
{
	const Const *path = (const Const *) json->path;
	ListCell *cell;

	foreach(cell, json->passed)
		if (!is_read_alike_by_all(exprType(lfirst(cell))))
			return true;
	return !is_read_alike_by_all(json->returned) ||
		   (IsA(path, Const) && !path->constisnull &&
			strstr(OidOutputFunctionCall(F_JSONPATH_OUT, path->constvalue), ".datetime(") != NULL);
}

static bool
json_follows_setting(const Node *node, SettingSearch *search)
{
	JsonConversions json;

	if (!read_json_conversions(node, &json))
		return false;
	if (json.path == NULL)
		return printing_follows_setting(json.written, false, search);
	return json_query_follows_setting(&json) &&
		   note_setting(search, "TimeZone, DateStyle or another", false);
}

/* IST is Israel's by default, and India's under another setting or, from 18 on, in that zone. */
static bool
names_zone_by_abbreviation(const Node *node)
{
	const FuncExpr *call = (const FuncExpr *) node;
	const Const *name;

	if (!IsA(node, FuncExpr) ||
		(call->funcid != F_TIMEZONE_TEXT_TIMESTAMPTZ && call->funcid != F_TIMEZONE_TEXT_TIMESTAMP &&
		 call->funcid != F_DATE_TRUNC_TEXT_TIMESTAMPTZ_TEXT))
		return false;
	name = call->funcid == F_DATE_TRUNC_TEXT_TIMESTAMPTZ_TEXT ? llast(call->args)
															  : linitial(call->args);
	return IsA(name, Const) && !name->constisnull &&
		   pg_tzset(TextDatumGetCString(name->constvalue)) == NULL;
}

static bool
find_setting(Node *node, SettingSearch *search)
{
	if (node == NULL)
		return false;
	if (!search->only_changed && names_zone_by_abbreviation(node))
		return note_setting(search, "timezone_abbreviations", false);
	return (IsA(node, XmlExpr) && xml_follows_setting((XmlExpr *) node, search)) ||
		   json_follows_setting(node, search) ||
		   check_functions_in_node(node, function_follows_setting, search) ||
		   expression_tree_walker(node, find_setting, search);
}

const char *
setting_followed(Node *planned, bool only_changed)
{
	SettingSearch search = {only_changed};

	find_setting(planned, &search);
	return search.found;
}

void
pin_meaning_of_utc(void)
{
	if (session_redefines_utc())
		store_pin_setting("timezone", "GMT");
}

/* A function of the server's that is not immutable, as 'v' || x is, may inline to anything. */
bool
may_run_user_code(Node *node)
{
	return calls_user_code(node) || contain_mutable_functions(with_fixed_shifts(node)) ||
		   setting_followed(node, false) != NULL;
}

static Node *
planned_under(const List *expressions, const char *setting, const char *value)
{
	StoreScope scope = store_stay();
	Node *planned;

	store_pin_output_styles();
	if (setting != NULL)
		store_pin_setting(setting, value);
	planned = (Node *) expression_planner((Expr *) expressions);
	store_become_caller(scope);
	return planned;
}

/* Planning converts a constant, as in k || 0.1::float8, and leaves no trace of how. */
static const char *
setting_followed_in_planning(const List *expressions, Node *usual, bool only_changed)
{
	const struct
	{
		const char *name;
		const char *other_value;
		bool is_changed;
	} settings[] = {{"extra_float_digits",
					 only_changed ? psprintf("%d", extra_float_digits) : "-15",
					 extra_float_digits <= 0},
					{"bytea_output", "escape", bytea_output != BYTEA_OUTPUT_HEX},
					{"quote_all_identifiers", "on", quote_all_identifiers}};

	for (Size i = 0; i < lengthof(settings); i++)
		if ((settings[i].is_changed || !only_changed) &&
			!equal(usual, planned_under(expressions, settings[i].name, settings[i].other_value)))
			return settings[i].name;
	return NULL;
}

const char *
setting_followed_by_owner(const List *expressions, Oid owner, bool only_changed)
{
	const char *setting;
	StoreScope scope;
	Node *planned;

	/* Every read asks this, and nearly always under the default styles. */
	if (only_changed && extra_float_digits > 0 && bytea_output == BYTEA_OUTPUT_HEX &&
		!quote_all_identifiers)
		return setting_followed((Node *) expressions, true);
	if (!may_run_user_code((Node *) expressions))
		return NULL;
	scope = store_become(owner);
	planned = planned_under(expressions, NULL, NULL);
	if ((setting = setting_followed(planned, only_changed)) == NULL)
		setting = setting_followed_in_planning(expressions, planned, only_changed);
	store_become_caller(scope);
	return setting;
}
