/*
 * retype.c
 *	  Reading stored queries again, after a column that they read has changed its type.
 *
 * As ALTER TABLE does for an index, we print a tree and parse that.  But first we take out the
 * casts that only fitted the old type to a function, as they would now round its values.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/relation.h"
#include "access/table.h"
#include "access/xact.h"
#include "catalog/dependency.h"
#include "catalog/indexing.h"
#include "catalog/pg_collation.h"
#include "commands/tablecmds.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "parser/parse_coerce.h"
#include "parser/parsetree.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/ruleutils.h"
#include "utils/syscache.h"

#include "compat.h"
#include "compat/group_entry.h"
#include "expr/expression.h"
#include "rollup/normalize.h"
#include "store/catalog.h"
#include "totals/define/parse.h"
#include "totals/define/retype.h"
#include "totals/define/widen.h"

typedef struct CastRemoval
{
	TypeChange change;
	List *range_tables; /* from the innermost query out */
	Oid new_type;		/* of a column that has changed, if the last expression read one */
} CastRemoval;

/* InvalidOid if it is what it was.  One that a join or a subquery passes on may be the column. */
static Oid
new_type_of(const Var *column, const CastRemoval *removal)
{
	const RangeTblEntry *entry = rt_fetch(
		column->varno, (List *) list_nth(removal->range_tables, (int) column->varlevelsup));
	Oid type = column->vartype == removal->change.from.oid ? removal->change.to.oid : InvalidOid;

	if (entry->rtekind == RTE_RELATION && column->varattno > 0)
		type = get_atttype(entry->relid, column->varattno);
	return type != column->vartype ? type : InvalidOid;
}

/* NULL unless it is a cast. */
static Node *
cast_argument(const Node *node, bool *is_implicit)
{
	const FuncExpr *call = (const FuncExpr *) node;
	Node *argument = strip_implicit_coercions(unconstify(Node *, node));

	*is_implicit = argument != node;
	if (*is_implicit)
		return argument;
	if (IsA(node, RelabelType))
		return (Node *) ((const RelabelType *) node)->arg;
	if (IsA(call, FuncExpr) && call->funcformat == COERCE_EXPLICIT_CAST &&
		list_length(call->args) == 1)
		return linitial(call->args);
	return NULL;
}

/* A restore has made implicit casts explicit.  They lost nothing, and now would. */
static bool
was_only_to_fit(const Node *cast, const Node *argument, Oid new_type)
{
	ColumnType target = declared_type((const Expr *) cast);
	bool is_to_float = getBaseType(new_type) == FLOAT4OID || getBaseType(new_type) == FLOAT8OID;

	if (!type_widens(declared_type((const Expr *) argument), target) ||
		type_widens((ColumnType){new_type, -1}, target))
		return false;
	return type_widens(target, (ColumnType){new_type, -1}) ||
		   (is_to_float && type_widens(target, (ColumnType){INT8OID, -1}));
}

static Node *
remove_casts(Node *node, CastRemoval *removal)
{
	Oid before = removal->new_type;
	bool is_implicit;
	Node *argument;

	if (node == NULL)
		return NULL;
	removal->new_type = IsA(node, Var) ? new_type_of((Var *) node, removal) : InvalidOid;
	if (IsA(node, Query))
	{
		removal->range_tables = lcons(((Query *) node)->rtable, removal->range_tables);
		node = (Node *) query_tree_mutator((Query *) node, remove_casts, removal,
										   QTW_IGNORE_JOINALIASES);
		removal->range_tables = list_delete_first(removal->range_tables);
	}
	else
		node = expression_tree_mutator(node, remove_casts, removal);

	argument = OidIsValid(removal->new_type) ? cast_argument(node, &is_implicit) : NULL;
	if (argument != NULL && (is_implicit || was_only_to_fit(node, argument, removal->new_type)))
		node = argument;
	if (!OidIsValid(removal->new_type))
		removal->new_type = before;
	return node;
}

Query *
query_retyped(const Query *query, TypeChange change)
{
	Query *copy = copyObject(unconstify(Query *, query));
	CastRemoval removal;

	ungroup_query(copy);
	removal = (CastRemoval){change, list_make1(copy->rtable)};
	copy = query_tree_mutator(copy, remove_casts, &removal, QTW_IGNORE_JOINALIASES);
	return (Query *) name_all_operators((Node *) parse_select(pg_get_querydef(copy, false), true));
}

char *
expression_retyped(const Node *expr, Oid relid, TypeChange change)
{
	RangeTblEntry *entry = makeNode(RangeTblEntry);

	entry->rtekind = RTE_RELATION;
	entry->relid = relid;
	return deparse_expression(remove_casts(name_all_operators(unconstify(Node *, expr)),
										   &(CastRemoval){change, list_make1(list_make1(entry))}),
							  deparse_context_for(get_rel_name(relid), relid), false, false);
}

static void
check_no_dependents(Oid view, const FormData_pg_attribute *column, ColumnType type)
{
	List *dependents = column_dependents(view, column->attnum);
	Relation relation;

	if (dependents != NIL)
		ereport(ERROR, errcode(ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST),
				errmsg("column \"%s\" of \"%s\" would become %s, but %s depends on it",
					   NameStr(column->attname), get_rel_name(view),
					   format_type_with_typemod(type.oid, type.typmod),
					   getObjectDescription(linitial(dependents), false)),
				errhint("Drop that, and create it again afterwards, all in one transaction."));
	relation = relation_open(view, AccessExclusiveLock);
	find_composite_type_dependencies(relation->rd_rel->reltype, relation, NULL);
	relation_close(relation, NoLock);
}

static void
depend_on_type(Oid view, const FormData_pg_attribute *column)
{
	ObjectAddress address = {RelationRelationId, view, column->attnum};

	recordDependencyOn(&address, &(ObjectAddress){TypeRelationId, column->atttypid, 0},
					   DEPENDENCY_NORMAL);
	if (OidIsValid(column->attcollation))
		recordDependencyOn(&address, &(ObjectAddress){CollationRelationId, column->attcollation, 0},
						   DEPENDENCY_NORMAL);
}

/* No command does this, though a view has no rows to mind.  Its grants and comments stay. */
void
give_view_types_of(Oid view, const Query *query)
{
	Relation catalog = table_open(AttributeRelationId, RowExclusiveLock);
	ListCell *cell;

	deleteDependencyRecordsForClass(RelationRelationId, view, TypeRelationId, DEPENDENCY_NORMAL);
	deleteDependencyRecordsForClass(RelationRelationId, view, CollationRelationId,
									DEPENDENCY_NORMAL);
	foreach(cell, query->targetList)
	{
		const TargetEntry *entry = lfirst(cell);
		ColumnType type = declared_type(entry->expr);
		HeapTuple row = entry->resjunk ? NULL : SearchSysCacheCopyAttNum(view, entry->resno);
		Form_pg_attribute column = row != NULL ? (Form_pg_attribute) GETSTRUCT(row) : NULL;

		if (column == NULL)
			continue;
		if (column->atttypid != type.oid || column->atttypmod != type.typmod ||
			column->attcollation != type.collation)
		{
			check_no_dependents(view, column, type);
			column->atttypid = type.oid;
			column->atttypmod = type.typmod;
			column->attcollation = type.collation;
			column->attstorage = get_typstorage(type.oid);
			column->attndims = 0;
			get_typlenbyvalalign(type.oid, &column->attlen, &column->attbyval, &column->attalign);
			CatalogTupleUpdate(catalog, &row->t_self, row);
		}
		depend_on_type(view, column);
	}
	table_close(catalog, RowExclusiveLock);
	CommandCounterIncrement();
}
