/*
 * xlocale.h
 *	  Stands in for the header that glibc merged into locale.h in 2.26.
 *
 * PostgreSQL 18 includes it if the system that built the server had it, as
 * conda-forge's did.  This folder is searched last, so a real one wins.
 */
#include <locale.h>
