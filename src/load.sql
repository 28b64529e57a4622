-- The planner asks a function's support function about its cost. That loads the library, and so
-- its hooks, in time for a connection's first query.
CREATE FUNCTION calc_load_library(internal) RETURNS internal
    AS 'MODULE_PATHNAME' LANGUAGE c STRICT;
COMMENT ON FUNCTION calc_load_library(internal) IS 'internal: has the planner load the library';

