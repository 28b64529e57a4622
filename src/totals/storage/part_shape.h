/*
 * part_shape.h
 *	  The three tables that hold a rollup's rows: stored, retired and the log.
 *
 * Around the rollup's columns they have, where they need them:
 *
 *		leaf	whose rows it stands for
 *		unknown	which states were not kept
 *		hash	of keys that are too wide for an index, or else NULL
 *		period, block_rows, block	in history, NULL unless the row is a block: see period.h
 *		lone_row	in the log, what may stand for its states: see lone_row.h
 *		xid, subxact, pages		what the log's index needs: see log_append.c
 *
 * `leaf` and the last four are declared as generated, and we write them regardless.  So
 * a dump leaves them out, and a restored row belongs to no leaf and never counts.
 */
#ifndef COMBINE_CALC_PART_SHAPE_H
#define COMBINE_CALC_PART_SHAPE_H

#include "utils/relcache.h"

#include "totals/core/totals.h"

#define NO_COLUMN (-1)

/* Numbered from 0. */
typedef struct PartColumns
{
	int leaf;
	int first; /* of the rollup's */
	int unknown;
	int hash;
	int period;
	int block_rows;
	int block;
	int lone_row;
	int xid;
	int subxact;
	int pages;
	int count;
} PartColumns;

typedef enum PartIndex
{
	INDEX_BY_TIME,
	INDEX_BY_KEY, /* only if its order is another */
	INDEX_BY_LEAF,
	INDEX_BY_HASH,
	INDEX_BY_XID,
	INDEX_OF_BLOCKS_BY_TIME, /* these have the period in place of the bucket */
	INDEX_OF_BLOCKS_BY_KEY,
	INDEX_COUNT
} PartIndex;

/* InvalidOid for any that the table lacks, as it does until the end of a restore. */
typedef struct PartIndexes
{
	Oid oids[INDEX_COUNT];
	int nothers;
} PartIndexes;

extern PartColumns part_columns(const Rollup *rollup, TotalsPart which);
extern ColumnType part_column_type(const Rollup *rollup, PartColumns columns, int column);
extern char *part_column_name(const Rollup *rollup, PartColumns columns, int column);

/* Of a column of the rollup, in the view of history. */
extern const char *history_column_name(const Rollup *rollup, int column);

/* NIL if these totals need no such index. */
extern List *part_index_columns(const Totals *totals, TotalsPart which, PartIndex index);

/*
 * An index has the rows in which these columns are all NULL, or else those in which they are
 * not.
 */
typedef struct IndexPredicate
{
	List *columns;
	bool is_null;
} IndexPredicate;

extern IndexPredicate part_index_predicate(PartColumns columns, PartIndex index);
extern bool orders_differ(const Rollup *rollup);

/*
 * An owner can alter a part, so we look before we use one.  The table is open.  Any role may
 * call these: they evaluate no expression, and so run no code of the owner's.
 */
extern bool part_has_its_columns(const Rollup *rollup, TotalsPart which, Relation table);
extern PartIndexes part_find_indexes(const Totals *totals, TotalsPart which, Relation table);

/* Is it a heap of ours with just these types of columns? */
extern bool table_has_columns(Relation table, const Oid *types, int count);

#endif /* COMBINE_CALC_PART_SHAPE_H */
