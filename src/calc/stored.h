/*
 * stored.h
 *	  The stored form: a datum of the SQL type calc.
 */
#ifndef COMBINE_CALC_STORED_H
#define COMBINE_CALC_STORED_H

#include "calc/calc.h"

/* Canonical: calcs that mean the same have the same bytes. */
extern Datum calc_pack(const Calc *calc);

/*
 * Returns scratch, or a palloc'd calc where it needs a tail.  The datum may be
 * toasted, and is not referred to afterwards.
 */
extern Calc *calc_unpack(Datum stored, Calc *scratch);

pg_noreturn extern void calc_reject_bytes(const char *part);

#endif /* COMBINE_CALC_STORED_H */
