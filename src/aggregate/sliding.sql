-- sliding_min, sliding_max, sliding_sum and sliding_avg.

CREATE FUNCTION calc_deque_leave(internal, anycompatible) RETURNS internal
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE PARALLEL SAFE;
CREATE FUNCTION calc_deque_result(internal, anycompatible) RETURNS anycompatible
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION calc_deque_leave(internal, anycompatible) IS 'internal: a row leaves a frame';
COMMENT ON FUNCTION calc_deque_result(internal, anycompatible) IS
    'internal: the least or greatest value of a frame';

DO $$
DECLARE
    extreme text;
BEGIN
    FOREACH extreme IN ARRAY ARRAY['min', 'max'] LOOP
        EXECUTE pg_catalog.format($sql$
            CREATE FUNCTION sliding_%1$s_step(anycompatible, anycompatible) RETURNS anycompatible
                AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
            CREATE FUNCTION sliding_%1$s_enter(internal, anycompatible) RETURNS internal
                AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE PARALLEL SAFE;
            CREATE AGGREGATE sliding_%1$s(value anycompatible) (
                STYPE = anycompatible, SFUNC = sliding_%1$s_step, COMBINEFUNC = sliding_%1$s_step,
                MSTYPE = internal, MSFUNC = sliding_%1$s_enter, MINVFUNC = calc_deque_leave,
                MFINALFUNC = calc_deque_result, MFINALFUNC_EXTRA,
                PARALLEL = SAFE
            );
            COMMENT ON FUNCTION sliding_%1$s_step IS 'internal: adds a row to sliding_%1$s';
            COMMENT ON FUNCTION sliding_%1$s_enter IS 'internal: a row enters a frame';
            COMMENT ON AGGREGATE sliding_%1$s(anycompatible) IS
                'as %1$s, at the same cost for any frame size';
        $sql$, extreme);
    END LOOP;
END $$;

DO $$
DECLARE
    number record;
    result record;
BEGIN
    FOR number IN
        SELECT * FROM (VALUES
            ('int2',    'int8',    'numeric', 'moving'),
            ('int4',    'int8',    'numeric', 'moving'),
            ('int8',    'numeric', 'numeric', 'moving'),
            ('numeric', 'numeric', 'numeric', 'frame'),
            ('float4',  'float4',  'float8',  'moving'),
            ('float8',  'float8',  'float8',  'moving')
        ) AS numbers (type, sum_type, avg_type, moving_state)
    LOOP
        EXECUTE pg_catalog.format($sql$
            CREATE FUNCTION sliding_sum_enter(internal, %1$s) RETURNS internal
                AS 'MODULE_PATHNAME', %2$L LANGUAGE c IMMUTABLE PARALLEL SAFE;
            CREATE FUNCTION sliding_sum_leave(internal, %1$s) RETURNS internal
                AS 'MODULE_PATHNAME', %3$L LANGUAGE c IMMUTABLE PARALLEL SAFE;
            COMMENT ON FUNCTION sliding_sum_enter(internal, %1$s) IS
                'internal: a row enters a frame';
            COMMENT ON FUNCTION sliding_sum_leave(internal, %1$s) IS
                'internal: a row leaves a frame';
        $sql$, number.type,
            CASE number.moving_state WHEN 'frame' THEN 'calc_frame_add_row'
                                     ELSE 'sliding_sum_enter_' || number.type END,
            CASE number.moving_state WHEN 'frame' THEN 'calc_frame_remove'
                                     ELSE 'sliding_sum_leave_' || number.type END);

        FOR result IN
            SELECT * FROM (VALUES ('sum', number.sum_type), ('avg', number.avg_type)) r (name, type)
        LOOP
            EXECUTE pg_catalog.format($sql$
                CREATE FUNCTION sliding_%2$s_%1$s_result(calc_state) RETURNS %3$s
                    AS 'MODULE_PATHNAME', 'sliding_%2$s_as_%3$s_of_state'
                    LANGUAGE c IMMUTABLE PARALLEL SAFE;
                CREATE FUNCTION sliding_%2$s_%1$s_result(internal) RETURNS %3$s
                    AS 'MODULE_PATHNAME', 'sliding_%2$s_as_%3$s_of_%4$s'
                    LANGUAGE c IMMUTABLE PARALLEL SAFE;
                CREATE AGGREGATE sliding_%2$s(value %1$s) (
                    STYPE = calc_state, SSPACE = 128, SFUNC = calc_state_add,
                    COMBINEFUNC = calc_state_merge, FINALFUNC = sliding_%2$s_%1$s_result,
                    MSTYPE = internal, MSFUNC = sliding_sum_enter, MINVFUNC = sliding_sum_leave,
                    MFINALFUNC = sliding_%2$s_%1$s_result,
                    PARALLEL = SAFE
                );
                COMMENT ON FUNCTION sliding_%2$s_%1$s_result(calc_state) IS
                    'internal: the result of sliding_%2$s';
                COMMENT ON FUNCTION sliding_%2$s_%1$s_result(internal) IS
                    'internal: sliding_%2$s of a frame';
                COMMENT ON AGGREGATE sliding_%2$s(%1$s) IS
                    'as %2$s, but exact for floats and at the same cost for any frame size';
            $sql$, number.type, result.name, result.type, number.moving_state);
        END LOOP;
    END LOOP;
END $$;

