-- Totals.

CREATE FUNCTION calc_totals_create(name text, query text) RETURNS regclass
    AS 'MODULE_PATHNAME' LANGUAGE c;
COMMENT ON FUNCTION calc_totals_create(text, text) IS
    'makes a view that always equals an aggregate query, without rescanning its table';

CREATE FUNCTION calc_totals_refresh(name regclass DEFAULT NULL) RETURNS bigint
    AS 'MODULE_PATHNAME' LANGUAGE c;
COMMENT ON FUNCTION calc_totals_refresh IS
    'folds the log into one totals view, or all that the user owns; returns the groups written';

CREATE FUNCTION calc_totals_rebuild(name regclass) RETURNS bigint
    AS 'MODULE_PATHNAME' LANGUAGE c STRICT;
COMMENT ON FUNCTION calc_totals_rebuild IS
    'recomputes all unfrozen totals from the source; returns the groups written';

CREATE FUNCTION calc_totals_freeze(name regclass, before timestamptz) RETURNS bigint
    AS 'MODULE_PATHNAME' LANGUAGE c;
COMMENT ON FUNCTION calc_totals_freeze IS
    'keeps the totals of buckets that end by a time for good; returns the groups frozen';

CREATE FUNCTION calc_totals_verify(name regclass)
RETURNS TABLE (keys jsonb, in_view jsonb, in_source jsonb)
    AS 'MODULE_PATHNAME' LANGUAGE c STABLE STRICT ROWS 1;
COMMENT ON FUNCTION calc_totals_verify IS 'the unfrozen groups that differ from the query';

CREATE FUNCTION calc_totals_status_rows()
RETURNS TABLE (
    name regclass,
    source regclass,
    pending_rows bigint,
    last_refresh timestamptz,
    frozen_before timestamptz,
    stale_partitions integer
) AS 'MODULE_PATHNAME' LANGUAGE c STABLE ROWS 10;

-- Users' views and triggers name the functions below, calc_state_of and the final functions of
-- sliding_sum and sliding_avg. So all of those are part of the stored format. Only objects that
-- 1.0 made use the last three, and calc_totals_queue.

CREATE FUNCTION calc_totals_queue(totals regclass) RETURNS boolean
    AS 'MODULE_PATHNAME' LANGUAGE c STRICT;
CREATE FUNCTION calc_totals_capture() RETURNS trigger
    AS 'MODULE_PATHNAME' LANGUAGE c;
CREATE FUNCTION calc_totals_keep_local() RETURNS trigger
    AS 'MODULE_PATHNAME' LANGUAGE c;
CREATE FUNCTION calc_totals_keyed(calc) RETURNS calc
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
CREATE FUNCTION calc_totals_trusted(part regclass, ticket uuid) RETURNS oid[]
    AS 'MODULE_PATHNAME' LANGUAGE c STABLE;
CREATE FUNCTION calc_totals_scan(part regclass, ticket uuid, log_row anyelement, trusted oid[])
RETURNS SETOF anyelement
    AS 'MODULE_PATHNAME' LANGUAGE c STABLE ROWS 1;
CREATE FUNCTION calc_totals_regroup(part regclass, ticket uuid, log_row anyelement)
RETURNS anyelement
    AS 'MODULE_PATHNAME' LANGUAGE c STABLE;

COMMENT ON FUNCTION calc_totals_capture IS 'internal: logs a change to the source of totals';
COMMENT ON FUNCTION calc_totals_keep_local IS 'internal: keeps replicated rows out of the parts';
COMMENT ON FUNCTION calc_totals_keyed IS 'internal: refuses a calc whose first and last have no key';
COMMENT ON FUNCTION calc_totals_trusted IS 'internal: the partitions whose stored totals count';
COMMENT ON FUNCTION calc_totals_scan IS 'internal: the totals of all other partitions';
COMMENT ON FUNCTION calc_totals_regroup IS 'internal: one group of totals, from the source';
