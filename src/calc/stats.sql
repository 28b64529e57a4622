-- Reading a calc's sum of squares and its histogram.

CREATE FUNCTION calc_variance(calc calc) RETURNS numeric
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION calc_variance(calc) IS 'the sample variance, if the calc has sum_squares';

CREATE FUNCTION calc_stddev(calc calc) RETURNS numeric
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION calc_stddev(calc) IS 'the sample standard deviation, if the calc has sum_squares';

CREATE FUNCTION calc_var_pop(calc calc) RETURNS numeric
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION calc_var_pop(calc) IS 'the population variance, if the calc has sum_squares';

CREATE FUNCTION calc_stddev_pop(calc calc) RETURNS numeric
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION calc_stddev_pop(calc) IS
    'the population standard deviation, if the calc has sum_squares';

CREATE FUNCTION calc_percentile(calc calc, fraction float8) RETURNS numeric
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION calc_percentile(calc, float8) IS
    'within 1% of percentile_disc, if the calc has a histogram';

CREATE FUNCTION calc_histogram(calc calc) RETURNS TABLE (low numeric, high numeric, count bigint)
    AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE ROWS 100;
COMMENT ON FUNCTION calc_histogram(calc) IS 'the bins of its histogram that are in use, in order';

