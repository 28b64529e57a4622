/*
 * link.h
 *	  How a main relation names its parts and settings.  Private to store/.
 *
 * The link is a statement trigger on the main relation that does nothing:
 *
 *		CREATE TRIGGER calc_parts ... WHEN (ROW('part'::regclass, ..., setting, ...) IS NULL)
 *			EXECUTE FUNCTION calc_store_link('kind', 'version')
 *
 * Constants in a WHEN clause follow a rename and are dumped with the schema,
 * and both tables and views can have one.
 */
#ifndef COMBINE_CALC_LINK_H
#define COMBINE_CALC_LINK_H

#include "store/store.h"

#define LINK_TRIGGER "calc_parts"
#define LINK_FUNCTION "calc_store_link"
#define LINK_VERSION "1"

#endif /* COMBINE_CALC_LINK_H */
