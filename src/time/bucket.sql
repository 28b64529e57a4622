-- calc_bucket.
--
-- The timestamp and date forms have a timezone only to refuse it. Without one, such a call
-- would be cast to timestamptz through the session's zone, in silence.

CREATE FUNCTION calc_bucket_support(internal) RETURNS internal
    AS 'MODULE_PATHNAME' LANGUAGE c STRICT;
COMMENT ON FUNCTION calc_bucket_support(internal) IS
    'internal: lets postgres_fdw send a calc_bucket that names a time zone';

CREATE FUNCTION calc_bucket(width interval, at timestamptz, timezone text DEFAULT 'UTC',
                            origin timestamp DEFAULT NULL, shift interval DEFAULT '0')
    RETURNS timestamptz
    AS 'MODULE_PATHNAME', 'calc_bucket_timestamptz' LANGUAGE c IMMUTABLE PARALLEL SAFE
    SUPPORT calc_bucket_support;
COMMENT ON FUNCTION calc_bucket(interval, timestamptz, text, timestamp, interval) IS
    'the start of the bucket that holds a time, on the wall clock of a zone';

CREATE FUNCTION calc_bucket(width interval, at timestamp, timezone text DEFAULT NULL,
                            origin timestamp DEFAULT NULL, shift interval DEFAULT '0')
    RETURNS timestamp
    AS 'MODULE_PATHNAME', 'calc_bucket_timestamp' LANGUAGE c IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION calc_bucket(interval, timestamp, text, timestamp, interval) IS
    'the start of the bucket that holds a time';

CREATE FUNCTION calc_bucket(width interval, at date, timezone text DEFAULT NULL,
                            origin timestamp DEFAULT NULL, shift interval DEFAULT '0')
    RETURNS date
    AS 'MODULE_PATHNAME', 'calc_bucket_date' LANGUAGE c IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION calc_bucket(interval, date, text, timestamp, interval) IS
    'the first day of the bucket that holds a date';

