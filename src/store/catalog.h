/*
 * catalog.h
 *	  Look-ups in the system catalogs that the server has no call for.  None locks the relation.
 */
#ifndef COMBINE_CALC_CATALOG_H
#define COMBINE_CALC_CATALOG_H

#include "access/htup.h"
#include "catalog/dependency.h"
#include "nodes/parsenodes.h"
#include "utils/snapshot.h"

/* A row of pg_trigger. */
typedef struct TriggerRow
{
	Oid oid;
	Oid relid;
	Oid parent; /* the trigger that it is a partition's copy of */
	Oid function;
	char *name;
	int16 type;
	char enabled;
	bool has_columns;
	bool is_deferrable;
	List *arguments; /* of C strings */
	Node *when;
	TransactionId xmin;
	ItemPointerData place;
} TriggerRow;

typedef enum RowSecurity
{
	SECURITY_OFF,
	SECURITY_ON,
	SECURITY_FORCED
} RowSecurity;

extern RowSecurity row_security_of(Oid table);

/* InvalidOid or NULL if the relation is gone.  The name is qualified and quoted. */
extern Oid relation_owner(Oid relid);
extern char *relation_name(Oid relid);

/* A copy of the view's query, or NULL if it is no view. */
extern Query *view_query(Oid view);
extern Oid view_rule(Oid view);

/*
 * The triggers that call this function of ours, on one relation or on all for
 * InvalidOid.  A NULL snapshot means as of now.
 */
extern List *triggers_calling(const char *function, Oid relid, Snapshot snapshot);

/* A copy of the row with that OID, or NULL.  The OID is the first column of these catalogs. */
extern HeapTuple catalog_row(Oid catalog, Oid index, Oid oid, Snapshot snapshot);

/* The objects of a catalog that depend on the relation in that way. */
extern List *relation_dependents(Oid relid, Oid catalog, DependencyType type);

/* Of ObjectAddress: all that depend on the column, in any way. */
extern List *column_dependents(Oid relid, AttrNumber column);

/* The tables and views that have a rule that reads the column. */
extern List *relations_reading_column(Oid relid, AttrNumber column);

/* The tables and views that have a trigger, or a rule, that names the relation. */
extern List *relations_naming(Oid relid, Oid catalog);

/* Those that a view names, but not itself; none for any other relation. */
extern List *relations_read_by(Oid view);

/* As far as the server knows: of an aggregate, or in a body that is not a string. */
extern List *functions_called_by(Oid function);

#endif /* COMBINE_CALC_CATALOG_H */
