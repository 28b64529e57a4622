/*
 * legacy.h
 *	  Streams that release 1.0 made.  Polls and flushes work on those as they are.
 */
#ifndef COMBINE_CALC_STREAM_LEGACY_H
#define COMBINE_CALC_STREAM_LEGACY_H

#include "stream/stream.h"

/* Its DDL runs as the present user, who must own the stream or be a superuser. */
extern void stream_convert(Oid relid);

/* For a call that needs layout 2, by a user who has those privileges. */
extern void stream_convert_if_old(Oid relid, AclMode privileges);

#endif /* COMBINE_CALC_STREAM_LEGACY_H */
