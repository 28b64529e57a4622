-- Caches.  Even the readers are volatile: entries expire by the clock.

CREATE FUNCTION calc_cache_create(name text, ttl interval DEFAULT NULL, token_ttl interval DEFAULT '1 day')
RETURNS regclass AS 'MODULE_PATHNAME' LANGUAGE c;
COMMENT ON FUNCTION calc_cache_create(text, interval, interval) IS
'makes a table of running totals by key, whose entries and retry tokens can expire';

CREATE FUNCTION calc_cache_add(cache regclass, key text, calc calc, token text DEFAULT NULL)
RETURNS calc AS 'MODULE_PATHNAME' LANGUAGE c;
COMMENT ON FUNCTION calc_cache_add(regclass, text, calc, text) IS
'combines a calc into an entry and returns the result; a token that the entry has seen changes nothing';

CREATE FUNCTION calc_cache_get(cache regclass, key text)
RETURNS calc AS 'MODULE_PATHNAME' LANGUAGE c STRICT;
COMMENT ON FUNCTION calc_cache_get(regclass, text) IS
'the calc of an entry, or NULL if there is none or it has expired';

CREATE FUNCTION calc_cache_entries(cache regclass)
RETURNS TABLE (key text, calc calc, updated_at timestamptz) AS 'MODULE_PATHNAME' LANGUAGE c STRICT;
COMMENT ON FUNCTION calc_cache_entries(regclass) IS
'the entries of a cache that have not expired';

CREATE FUNCTION calc_cache_evict(cache regclass, key text DEFAULT NULL)
RETURNS bigint AS 'MODULE_PATHNAME' LANGUAGE c;
COMMENT ON FUNCTION calc_cache_evict(regclass, text) IS
'removes one entry, or all expired entries and tokens, and returns the number of entries removed';

