-- calc_buckets, calc_carry and calc_interpolate.

CREATE FUNCTION calc_buckets_support(internal) RETURNS internal
    AS 'MODULE_PATHNAME' LANGUAGE c STRICT;
COMMENT ON FUNCTION calc_buckets_support(internal) IS
    'internal: tells the planner how many rows calc_buckets returns';

DO $$
DECLARE
    time record;
BEGIN
    FOR time IN
        SELECT * FROM (VALUES ('timestamptz', 'UTC'), ('timestamp', NULL), ('date', NULL)) t (type, zone)
    LOOP
        EXECUTE pg_catalog.format($sql$
            CREATE FUNCTION calc_buckets(width interval, start %1$s, finish %1$s, timezone text DEFAULT %2$L,
                                         origin timestamp DEFAULT NULL, shift interval DEFAULT '0')
                RETURNS TABLE (bucket %1$s, bucket_end %1$s)
                AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE PARALLEL SAFE SUPPORT calc_buckets_support;
            COMMENT ON FUNCTION calc_buckets(interval, %1$s, %1$s, text, timestamp, interval) IS
                'the buckets that overlap start <= t < finish, in order';

            CREATE FUNCTION calc_carry(value anyelement, at %1$s, max_gap interval DEFAULT NULL)
                RETURNS anyelement AS 'MODULE_PATHNAME' LANGUAGE c WINDOW IMMUTABLE PARALLEL SAFE;
            COMMENT ON FUNCTION calc_carry(anyelement, %1$s, interval) IS
                'the value, or if that is NULL the last one before it in time';

            CREATE FUNCTION calc_interpolate(value float8, at %1$s, max_gap interval DEFAULT NULL)
                RETURNS float8 AS 'MODULE_PATHNAME' LANGUAGE c WINDOW IMMUTABLE PARALLEL SAFE;
            COMMENT ON FUNCTION calc_interpolate(float8, %1$s, interval) IS
                'the value, or if that is NULL the straight line between those on either side';
        $sql$, time.type, time.zone);
    END LOOP;
END $$;

