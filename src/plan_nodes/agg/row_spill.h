/*
 * row_spill.h
 *	  Rows whose groups did not fit in memory, kept in files by their hash.
 *
 * All rows of a group go to one file, in their order.
 */
#ifndef COMBINE_CALC_ROW_SPILL_H
#define COMBINE_CALC_ROW_SPILL_H

#include "vector/vector.h"

typedef struct RowSpill RowSpill;

extern RowSpill *row_spill_create(TupleDesc columns, Size memory);
extern void row_spill_reset(RowSpill *spill);

/* Takes the listed rows of a batch.  `hashes` is of all its rows. */
extern void row_spill_put(RowSpill *spill, Vector **vectors, const uint32 *hashes, const int *rows,
						  int count);

/* Goes on to another file, if there is one.  What is put from then on goes into new files. */
extern bool row_spill_next_file(RowSpill *spill);

/* 0 before the first. */
extern int64 row_spill_rows_in_file(const RowSpill *spill);

/* As input_next(), from that file. */
extern RowBatch row_spill_read(RowSpill *spill);

#endif /* COMBINE_CALC_ROW_SPILL_H */
