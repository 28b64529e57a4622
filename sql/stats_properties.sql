-- Statistics against exact arithmetic and a sort, on data of many shapes.
\pset format unaligned
SELECT setseed(0.14) \gset
CREATE TABLE shapes AS
SELECT shape, id, (random() * 6)::int AS part, v::float8
FROM generate_series(1, 6000) id, LATERAL (VALUES
    ('constant', 0.1), ('skewed', exp(random() * 12)), ('negative', -exp(random() * 5)),
    ('mixed', CASE WHEN id % 9 > 0 THEN (random() - 0.5) * 1000 ELSE 0 END),
    ('huge mean', 1e15 + id % 7), ('subnormal', 5e-324::float8 * (id % 1000)), ('past a double', (1 + random()) * 1e200),
    ('past 4096 bins', 2 ^ (random() * 600 - 300))) s(shape, v);

-- Any split and order give the same bytes, and so does each form.
SELECT shape, whole = parts AS split, whole = backwards AS reversed,
       whole = whole::text::calc AND whole = whole::jsonb::calc AS forms,
       (SELECT count(*) <= 4096 AND sum(count) = 6000 FROM calc_histogram(whole)) AS bins
FROM (SELECT shape, calc_sketch(v, id) whole, calc_sketch(v, id ORDER BY v DESC) backwards FROM shapes GROUP BY 1) a
JOIN (SELECT shape, calc_combine_agg(c ORDER BY random()) parts
      FROM (SELECT shape, calc_sketch(v, id) c FROM shapes GROUP BY shape, part) p GROUP BY 1) b USING (shape)
ORDER BY 1;

-- A double as the integer that it is in units of 2^-1074.
CREATE FUNCTION units(v float8) RETURNS numeric LANGUAGE sql RETURN (
    SELECT sign(v)::int * ((bits & (1::int8 << 52) - 1) + least(exponent, 1) * (1::int8 << 52))
           * trunc(2::numeric ^ greatest(exponent - 1, 0))
    FROM (SELECT ('x' || encode(float8send(abs(v)), 'hex'))::bit(64)::int8 AS bits) b, LATERAL (SELECT bits >> 52 AS exponent) e);

SELECT shape, abs(ours * n * (n - 1) * trunc(2::numeric ^ 2148) - exact) <= exact * 2.3e-16 AS variance_is_right
FROM (SELECT shape, count(*) n, calc_variance(calc_stats(v)) ours, count(*) * sum(u * u) - sum(u) * sum(u) exact
      FROM shapes, units(v) u WHERE id <= 400 GROUP BY 1) s
ORDER BY 1;

SELECT count(*) AS percentiles, count(*) FILTER (WHERE abs(ours - exact) > abs(exact) * 0.01) AS mismatches
FROM (SELECT calc_percentile(calc_sketch(v), f)::float8 ours, percentile_disc(f) WITHIN GROUP (ORDER BY v) exact
      FROM shapes, unnest('{0, 0.001, 0.25, 0.5, 0.95, 0.999, 1}'::float8[]) f
      WHERE shape NOT IN ('subnormal', 'past 4096 bins') GROUP BY shape, f) p;

-- Each moving aggregate against its own frame's rows, in every frame mode.
CREATE TABLE series AS
SELECT id, id / 3 AS at, CASE WHEN random() > 0.1 THEN round((random() * 20)::numeric, 1) END AS v FROM generate_series(1, 400) id;
CREATE FUNCTION mismatches(frame text, OUT count bigint) LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format($query$
        SELECT count(*) FROM (
            SELECT array_agg(v) OVER w AS vs, array_agg(id) OVER w AS ids, sliding_variance(v) OVER w AS variance,
                   sliding_percentile(v, 0.3) OVER w AS low, sliding_count_distinct(v) OVER w AS kinds,
                   calc_sketch(v, id) OVER w AS sketch
            FROM series WINDOW w AS (%s)) moving
        WHERE (variance, low, kinds, sketch) IS DISTINCT FROM
              (SELECT (variance(v), percentile_cont(0.3) WITHIN GROUP (ORDER BY v), count(DISTINCT v), calc_sketch(v, id))
               FROM unnest(vs, ids) u(v, id))$query$, frame) INTO count;
END $$;
SELECT frame, mismatches(frame) FROM unnest(ARRAY[
    'ORDER BY id ROWS 17 PRECEDING', 'ORDER BY at RANGE BETWEEN 5 PRECEDING AND 2 FOLLOWING',
    'ORDER BY at DESC GROUPS 3 PRECEDING', 'ORDER BY id ROWS 5 PRECEDING EXCLUDE CURRENT ROW', 'ORDER BY at']) frame;

DROP FUNCTION units, mismatches;
DROP TABLE shapes, series;
