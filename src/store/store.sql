-- What caches, streams and totals share.

CREATE FUNCTION calc_store_link() RETURNS trigger
    AS 'MODULE_PATHNAME' LANGUAGE c;
COMMENT ON FUNCTION calc_store_link() IS
    'internal: marks the trigger that names the parts and settings of a stored object';

CREATE FUNCTION calc_store_follow() RETURNS event_trigger
    AS 'MODULE_PATHNAME' LANGUAGE c;
COMMENT ON FUNCTION calc_store_follow() IS
    'internal: makes the parts of a stored object follow its schema and owner';

CREATE FUNCTION calc_drop(name regclass) RETURNS void
    AS 'MODULE_PATHNAME' LANGUAGE c STRICT;
COMMENT ON FUNCTION calc_drop(regclass) IS
    'removes a cache, a stream or a totals view with all its parts';

