/*
 * expression.h
 *	  Building expression trees, as the parser would have but with no names to look up.
 */
#ifndef COMBINE_CALC_EXPRESSION_H
#define COMBINE_CALC_EXPRESSION_H

#include "nodes/parsenodes.h"

#include "expr/columns.h"

/* pg_operator gives these no names. */
#define NUMERIC_EQUAL_OPERATOR 1752
#define NUMERIC_LESS_OPERATOR 1754

/* Unlike column_type(), it may be a domain.  It has no length. */
extern ColumnType declared_type(const Expr *expr);

/* Without a cast from a domain to its base type, which a restore makes explicit.  NULL for NULL. */
extern const Node *without_domain(const void *expr);

extern Expr *make_column(int varno, int number, ColumnType type); /* numbered from 0 */
extern Expr *make_constant(Oid type, Datum value);
extern Expr *make_int8(int64 value);
extern Expr *make_call(Oid function, List *args);
extern Expr *make_our_call(const char *name, List *args);
extern Expr *make_operator(Oid opno, Expr *left, Expr *right); /* one that gives a boolean */
extern Expr *make_null_test(Expr *arg, NullTestType test);
extern Expr *make_coalesce(Expr *first, Expr *second);

/* A NULL `then` or `otherwise` stands for a null of the other's type. */
extern Expr *make_case(Expr *when, Expr *then, Expr *otherwise);

/* As an assignment would.  NULL if there is no such cast. */
extern Expr *make_cast(Expr *arg, Oid type);

extern Expr *make_aggregate(Oid function, List *args, Oid type, Oid collation, Oid input_collation);
extern Aggref *make_count(Expr *value, Expr *filter);
extern Expr *make_sum(Expr *arg);
extern Expr *make_combine(Expr *calc);

/* The server's aggregate of that name for this number, as the parser would call it. */
extern Aggref *make_aggregate_of_number(const char *name, Expr *number, Expr *filter);

/* The sum of a column of counts, as a bigint that is never NULL. */
extern Expr *make_total_count(Expr *counts);

/* Gives every aggregate in it a filter. */
extern Expr *with_filter(Expr *expr, Expr *filter);
extern bool has_filter(const Expr *expr);

/* Gives the query a copy of it as a last column. */
extern TargetEntry *add_output(Query *query, const Expr *expr);

/* Adds one of the query's columns to its GROUP BY. */
extern void group_by(Query *query, TargetEntry *entry);

/* The column of a partition or a parent that has the name of this one of `source`. */
extern AttrNumber column_in(Oid table, Oid source, AttrNumber column);

/* A copy of an expression of relation 1, with that table's column numbers. */
extern Node *expression_in(Oid table, Oid source, const void *expr);

/* A copy, with each column of relation 1 replaced by the expression of its number. */
extern Node *replace_columns(const void *expr, const List *replacements);

/* A copy whose columns are numbered by their places in *inputs, to which it adds the new ones. */
extern Node *renumber_columns(Node *node, List **inputs);

/* As pull_varattnos(), which takes no subquery. */
extern Bitmapset *columns_of(const void *expr, int varno);

#endif /* COMBINE_CALC_EXPRESSION_H */
