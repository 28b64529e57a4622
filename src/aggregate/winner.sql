-- first_by and last_by. The two kinds of polymorphic type let value and key differ.

CREATE FUNCTION calc_winner_merge(internal, internal) RETURNS internal
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE PARALLEL SAFE;
CREATE FUNCTION calc_winner_serialize(internal) RETURNS bytea
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
CREATE FUNCTION calc_winner_deserialize(bytea, internal) RETURNS internal
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
CREATE FUNCTION calc_winner_result(internal, anyelement, anycompatible) RETURNS anyelement
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE PARALLEL SAFE;
CREATE FUNCTION calc_winner_leave(internal, anyelement, anycompatible) RETURNS internal
    AS 'MODULE_PATHNAME', 'calc_deque_leave' LANGUAGE c IMMUTABLE PARALLEL SAFE;
CREATE FUNCTION calc_winner_of_frame(internal, anyelement, anycompatible) RETURNS anyelement
    AS 'MODULE_PATHNAME', 'calc_deque_result' LANGUAGE c IMMUTABLE PARALLEL SAFE;

COMMENT ON FUNCTION calc_winner_merge IS 'internal: combines partial states';
COMMENT ON FUNCTION calc_winner_serialize IS 'internal: a partial state as bytes';
COMMENT ON FUNCTION calc_winner_deserialize IS 'internal: a partial state from bytes';
COMMENT ON FUNCTION calc_winner_result IS 'internal: the result of first_by or last_by';
COMMENT ON FUNCTION calc_winner_leave IS 'internal: a row leaves a frame';
COMMENT ON FUNCTION calc_winner_of_frame IS 'internal: first_by or last_by of a frame';

DO $$
DECLARE
    goal record;
BEGIN
    FOR goal IN SELECT * FROM (VALUES ('first_by', 'least'), ('last_by', 'greatest')) g (name, key)
    LOOP
        EXECUTE pg_catalog.format($sql$
            CREATE FUNCTION %1$s_step(internal, anyelement, anycompatible) RETURNS internal
                AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE PARALLEL SAFE;
            CREATE FUNCTION %1$s_enter(internal, anyelement, anycompatible) RETURNS internal
                AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE PARALLEL SAFE;
            CREATE AGGREGATE %1$s(value anyelement, key anycompatible) (
                STYPE = internal, SSPACE = 128, SFUNC = %1$s_step, COMBINEFUNC = calc_winner_merge,
                SERIALFUNC = calc_winner_serialize, DESERIALFUNC = calc_winner_deserialize,
                FINALFUNC = calc_winner_result, FINALFUNC_EXTRA,
                MSTYPE = internal, MSFUNC = %1$s_enter, MINVFUNC = calc_winner_leave,
                MFINALFUNC = calc_winner_of_frame, MFINALFUNC_EXTRA,
                PARALLEL = SAFE
            );
            COMMENT ON FUNCTION %1$s_step IS 'internal: adds a row to %1$s';
            COMMENT ON FUNCTION %1$s_enter IS 'internal: a row enters a frame';
            COMMENT ON AGGREGATE %1$s(anyelement, anycompatible) IS 'the value at the %2$s key';
        $sql$, goal.name, goal.key);
    END LOOP;
END $$;

