-- calc_agg and calc_combine_agg.
\pset format unaligned
\pset null NULL

CREATE TABLE points (n int, at timestamptz, v int);
INSERT INTO points VALUES
    (1, '2024-01-01 00:00:03Z', 7), (2, '2024-01-01 00:00:00Z', NULL), (3, '2024-01-01 00:00:09Z', 2),
    (4, '2024-01-01 00:00:01Z', 5), (5, NULL, 9), (6, '2024-01-01 00:00:01Z', 4);

-- A NULL value is skipped. A NULL key counts, but is never first or last.
SELECT calc_agg(v ORDER BY n) FROM points;
SELECT calc_agg(v, at) FROM points;
SELECT calc_agg(v, -n) FROM points;
SELECT calc_agg(v, at, n) FROM points;
SELECT calc_agg(v, at) FROM points WHERE n = 5;
SELECT calc_agg(v) AS no_rows, calc_combine_agg(NULL::calc) AS no_calcs FROM points WHERE n = 2;

-- Each type keeps its kind, through domains too.
CREATE DOMAIN cents AS bigint;
CREATE DOMAIN moment AS date;
SELECT calc_agg(1::smallint, 1::smallint) UNION ALL
SELECT calc_agg(1::cents, '2024-01-01'::moment) UNION ALL
SELECT calc_agg(1.10::numeric(9, 2)) UNION ALL
SELECT calc_agg(0.1::real) UNION ALL
SELECT calc_agg('1'::varchar, 1) UNION ALL
SELECT calc_agg('{"a": 1}'::jsonb);

-- A timestamp or date is UTC, whatever the session's zone.
SELECT calc_agg(1, timestamp '2024-01-01 12:00') = calc_agg(1, timestamptz '2024-01-01 12:00Z'),
       calc_agg(1, date '2024-01-01', 1) = calc_agg(1, timestamptz '2024-01-01 00:00Z', 1),
       calc_last_at(calc_agg(1, date 'infinity'));

-- Exact sums pass 64 and 128 bits, and keep the scale of sum().
SELECT calc_sum(calc_agg(v)), calc_sum(calc_agg(v))::text = sum(v)::text AS as_sum,
       calc_avg(calc_agg(v))::text = avg(v)::text AS as_avg
FROM (VALUES ('{9223372036854775807, 9223372036854775807, 0.000000000000000001}'::numeric[]),
             ('{1e40, -1e40, 0.10}'), ('{0.000000000000000, 0}'), ('{1, NaN}'), ('{Infinity, 1e100}')
     ) sets(members), unnest(members) v
GROUP BY members ORDER BY members;

-- The smaller scale comes first among equals, and -0 before 0.
SELECT calc_agg(v, 0) FROM unnest('{1.0, 1.000000000000000000000, 1, 1.00}'::numeric[]) v;
SELECT calc_agg(v, 0) FROM unnest('{0, -0, 0}'::float8[]) v;
SELECT calc_agg(v, 0) FROM unnest('{3, 5, 1, 9, 4}'::int[]) v;

-- Frames, empty ones included.
SELECT n, calc_agg(v) OVER w, calc_combine_agg(c) OVER w
FROM (SELECT n, v, CASE WHEN v > 0 THEN json_build_object('last', v)::calc END c FROM points) p
WINDOW w AS (ORDER BY n ROWS BETWEEN 1 FOLLOWING AND 2 FOLLOWING);

-- States that grow, in groups that spill, match those made one group at a time.
CREATE TABLE many AS
SELECT n % 5000 AS g, n, repeat('x', n % 97) AS word, 10::float8 ^ (n % 61 * 5 - 150) AS wide,
       n::numeric ^ (n % 9) AS big
FROM generate_series(1, 30000) n;
ANALYZE many;
\set totals 'SELECT g, calc_agg(word, n) w, calc_agg(wide, n) f, calc_agg(big, n) b FROM many GROUP BY g'
SET enable_hashagg = off;
CREATE TABLE sorted AS :totals;
RESET enable_hashagg;
SET enable_sort = off;
SET combine_calc.enable_batch_agg = off;
SET work_mem = '64kB';
EXPLAIN (COSTS OFF) :totals;
CREATE TABLE hashed AS :totals;
RESET enable_sort;
SELECT count(*) AS groups, count(*) FILTER (WHERE h <> s) AS mismatches
FROM hashed h FULL JOIN sorted s USING (g);

DROP TABLE points, many, sorted, hashed;
DROP DOMAIN cents, moment;
