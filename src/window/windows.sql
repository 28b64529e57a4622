-- Windows in a query.

CREATE TYPE calc_window AS (
    window_start timestamptz,
    window_end timestamptz,
    reason text,
    events bigint,
    calc calc
);
COMMENT ON TYPE calc_window IS 'one reported window: its bounds, why it ended, and its totals';

-- postgres_fdw sends an aggregate only if its result's type is ours, as arrays are from 17 on.
DO $$
BEGIN
    IF pg_catalog.int4lt(pg_catalog.current_setting('server_version_num')::integer, 170000) THEN
        ALTER EXTENSION combine_calc ADD TYPE calc_window[];
    END IF;
END $$;

CREATE FUNCTION calc_windows_step(internal, calc_policy, "any", "any") RETURNS internal
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE PARALLEL SAFE;
CREATE FUNCTION calc_windows_step(internal, calc_policy, "any", "any", "any") RETURNS internal
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE PARALLEL SAFE;
CREATE FUNCTION calc_windows_combine(internal, internal) RETURNS internal
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE PARALLEL SAFE;
CREATE FUNCTION calc_windows_serialize(internal) RETURNS bytea
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
CREATE FUNCTION calc_windows_deserialize(bytea, internal) RETURNS internal
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
CREATE FUNCTION calc_windows_final(internal) RETURNS calc_window[]
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE PARALLEL SAFE;

COMMENT ON FUNCTION calc_windows_step(internal, calc_policy, "any", "any") IS
    'internal: adds a row to calc_windows';
COMMENT ON FUNCTION calc_windows_step(internal, calc_policy, "any", "any", "any") IS
    'internal: adds a row with a seq to calc_windows';
COMMENT ON FUNCTION calc_windows_combine IS 'internal: combines two states of calc_windows';
COMMENT ON FUNCTION calc_windows_serialize IS 'internal: sends a state of calc_windows';
COMMENT ON FUNCTION calc_windows_deserialize IS 'internal: receives a state of calc_windows';
COMMENT ON FUNCTION calc_windows_final IS 'internal: the result of calc_windows';

DO $$
DECLARE
    keys text;
    at_type text;
BEGIN
    -- Types are checked at run time, so that none is cast through the session's time zone.
    FOREACH keys IN ARRAY ARRAY['at "any"', 'at "any", seq "any"'] LOOP
        EXECUTE pg_catalog.format($sql$
            CREATE AGGREGATE calc_windows(policy calc_policy, value "any", %1$s) (
                SFUNC = calc_windows_step, STYPE = internal, SSPACE = 2048,
                COMBINEFUNC = calc_windows_combine,
                SERIALFUNC = calc_windows_serialize, DESERIALFUNC = calc_windows_deserialize,
                FINALFUNC = calc_windows_final, PARALLEL = SAFE);
            COMMENT ON AGGREGATE calc_windows(policy calc_policy, value "any", %1$s) IS
                'the windows of a policy over rows in any order, by start and then end';
        $sql$, keys);
    END LOOP;

    FOREACH at_type IN ARRAY ARRAY['timestamptz', 'timestamp', 'date'] LOOP
        EXECUTE pg_catalog.format($sql$
            CREATE FUNCTION calc_window_number(policy calc_policy, at %1$s) RETURNS bigint
                AS 'MODULE_PATHNAME' LANGUAGE c WINDOW IMMUTABLE PARALLEL SAFE;
            COMMENT ON FUNCTION calc_window_number(calc_policy, %1$s) IS
                'the number, from 1, of the batch or session that holds this row';

            CREATE FUNCTION calc_windows_at(policy calc_policy, at %1$s)
                RETURNS TABLE (window_start timestamptz, window_end timestamptz)
                AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE ROWS 4;
            COMMENT ON FUNCTION calc_windows_at(calc_policy, %1$s) IS
                'the tumbling or hopping windows that hold an instant';
        $sql$, at_type);
    END LOOP;
END $$;
