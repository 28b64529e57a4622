-- Variances and percentiles from a calc.
\pset format unaligned
CREATE TABLE few AS SELECT n AS id, v FROM unnest('{2, 4, 4, 4, 5, 5, 7, 9, NULL}'::int[]) WITH ORDINALITY u(v, n);

SELECT calc_stats(v, id) FROM few;
SELECT calc_sketch(v, id) FROM few;
SELECT calc_var_pop(c), calc_stddev_pop(c), calc_variance(c), calc_percentile(c, 0), calc_percentile(c, 1)
FROM (SELECT calc_sketch(v) c FROM few) s;
SELECT h.* FROM (SELECT calc_sketch(v) c FROM unnest('{-1, 0, 1, 1.01, Infinity, NaN}'::float8[]) v) s, calc_histogram(c) h;

-- A huge mean loses nothing, and the median of equal values is that value.
SELECT calc_variance(calc_stats(v)), calc_percentile(calc_sketch(0.3::float8), 0.5)
FROM unnest('{1000000001, 1000000007}'::float8[]) v;

-- A field stays only if it describes every value.
SELECT calc_variance(calc_of(1, keep => 'stats') || calc_of(3, keep => 'sketch')) AS both_have_squares,
       calc_percentile(calc_of(1, keep => 'stats') || calc_of(3, keep => 'sketch'), 1) AS one_has_bins,
       calc_variance(calc_of(1) || calc_of(3, keep => 'stats')) AS one_has_squares,
       calc_percentile('{"count": 0}' || calc_of(3, keep => 'sketch'), 1) AS with_nothing;
SELECT get_byte(calc_send(calc_of(1)), 0) AS without_them, get_byte(calc_send(calc_of(1, keep => 'stats')), 0) AS with_them;

SELECT id, v, sliding_variance(v) OVER w, sliding_median(v) OVER w, sliding_percentile(v, 0.25) OVER w,
       sliding_count_distinct(v) OVER w
FROM few WINDOW w AS (ORDER BY id ROWS 2 PRECEDING);

\set VERBOSITY terse
SELECT calc_percentile(calc_of(1, keep => 'sketch'), 95);
SELECT sliding_percentile(v, -0.1) OVER () FROM few;
SELECT calc_of('1');
SELECT calc_of(1, keep => 'all');
SELECT calc_stats('a'::text);
SELECT '{"count": 2, "sum": 10, "min": 4, "max": 6, "sum_squares": 3}'::calc;
SELECT '{"count": 2, "sum": 10, "min": 6, "max": 4, "sum_squares": 52}'::calc;
SELECT '{"count": 2, "sum_squares": 3}'::calc;
SELECT jsonb_set(calc_sketch(v)::jsonb, '{count}', '9')::calc FROM few;

DROP TABLE few;
