-- Reading the fields of a calc.

CREATE FUNCTION calc_count(calc calc) RETURNS bigint
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION calc_count IS 'the number of values';

CREATE FUNCTION calc_sum(calc calc) RETURNS numeric
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION calc_sum IS 'the sum; that of floats is rounded once, here';

CREATE FUNCTION calc_min(calc calc) RETURNS numeric
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION calc_min IS 'the least value';

CREATE FUNCTION calc_max(calc calc) RETURNS numeric
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION calc_max IS 'the greatest value';

CREATE FUNCTION calc_avg(calc calc) RETURNS numeric
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION calc_avg IS 'the sum over the count';

CREATE FUNCTION calc_first(calc calc) RETURNS numeric
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION calc_first IS 'the first value, if it is a number';

CREATE FUNCTION calc_last(calc calc) RETURNS numeric
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION calc_last IS 'the last value, if it is a number';

CREATE FUNCTION calc_first_json(calc calc) RETURNS jsonb
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION calc_first_json IS 'the first value, of any sort';

CREATE FUNCTION calc_last_json(calc calc) RETURNS jsonb
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION calc_last_json IS 'the last value, of any sort';

CREATE FUNCTION calc_first_at(calc calc) RETURNS timestamptz
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION calc_first_at IS 'the time of the first value';

CREATE FUNCTION calc_last_at(calc calc) RETURNS timestamptz
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION calc_last_at IS 'the time of the last value';

CREATE FUNCTION calc_fields(calc calc, OUT count bigint, OUT sum numeric, OUT min numeric,
                            OUT max numeric, OUT avg numeric, OUT first numeric, OUT last numeric)
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION calc_fields IS 'the fields of a calc as one row';

