-- The bitwise and boolean aggregates in totals, tiers, history, use_totals and both nodes.
\pset format unaligned
SET timezone = 'UTC';
SET datestyle = 'ISO';
SET client_min_messages = warning;
SET max_parallel_workers_per_gather = 0;
CREATE SCHEMA aggregate_bits;
SET search_path = aggregate_bits, public;

CREATE TABLE t (at timestamptz, k int, v int, b bit(4));
CREATE INDEX ON t (k, at);
SELECT calc_totals_create('hourly', $$
    SELECT k, calc_bucket('1 hour', at) AS hour, bit_xor(v) AS x, bit_xor(b) AS xb, bit_and(v) AS a, bit_or(b) AS o,
           bool_and(v > 1) AS each, bool_or(v > 4) AS some FROM t GROUP BY 1, 2 $$);
SELECT calc_totals_create('daily', $$
    SELECT k, calc_bucket('1 day', hour) AS day, bit_xor(x) AS x, bit_xor(xb) AS xb, bit_and(a) AS a, bit_or(o) AS o,
           every(each) AS each, bool_or("some") AS some FROM hourly GROUP BY 1, 2 $$);
CREATE VIEW days AS SELECT k, day::date, x, xb, a, o, each, "some" FROM daily ORDER BY 1, 2;
INSERT INTO t VALUES ('2024-01-01 01:00', 1, 1, '0001'), ('2024-01-01 01:30', 1, 3, '0011'), ('2024-01-01 02:00', 1, 5, '0101'),
                     ('2024-01-01 01:00', 2, 6, '0110'), ('2024-01-01 01:00', 2, 6, '0110'), ('2024-01-01 01:00', 2, NULL, NULL);
TABLE days;

-- To take a value away is to add it again. Zero is not the same as no value.
SELECT FROM calc_totals_refresh();
DELETE FROM t WHERE v = 1;
TABLE days;
DELETE FROM t WHERE v = 6;
TABLE days;
SELECT FROM calc_totals_refresh();
TABLE days;

-- A tier takes each only of its own results.
\set VERBOSITY terse
SELECT calc_totals_create('wrong', 'SELECT k, bit_xor(a) FROM hourly GROUP BY 1');
SELECT calc_totals_create('wrong', 'SELECT k, bit_or(xb) FROM hourly GROUP BY 1');
SELECT calc_totals_create('wrong', 'SELECT k, bool_or(each) FROM hourly GROUP BY 1');
SELECT calc_totals_create('wrong', 'SELECT k, bit_xor(DISTINCT x) FROM hourly GROUP BY 1');

-- History is what is left once the rows that are still there are taken away.
SELECT calc_totals_freeze('hourly', '2024-01-02');
INSERT INTO t VALUES ('2024-01-01 01:45', 1, 8, '1000');
DELETE FROM t WHERE v = 3;
SELECT k, hour, rows, state_1, state_2 FROM hourly_calc_history;
SELECT FROM calc_retire('t', '2024-01-02');
SELECT calc_totals_import('hourly', $$ VALUES (1, timestamptz '2024-01-01 05:00', 16, B'0001', 1, B'0001', true, true) $$);
SELECT calc_totals_import('hourly', $$ VALUES (1, timestamptz '2024-01-01 06:00', 16, B'01', 1, B'0001', true, true) $$);
TABLE days;

-- Bit strings of no declared length are recomputed, so that their length can change.
CREATE TABLE loose (b varbit);
INSERT INTO loose VALUES ('01'), ('11');
SELECT calc_totals_create('of_loose', 'SELECT bit_xor(b) FROM loose');
UPDATE loose SET b = b || '1';
TABLE of_loose;
-- So can that of bit_and and bit_or, which are combined, in a tier too.
SELECT calc_totals_create('and_or', 'SELECT bit_and(b), bit_or(b) FROM loose');
SELECT calc_totals_create('over_and_or', 'SELECT bit_and(bit_and), bit_or(bit_or) FROM and_or');
UPDATE loose SET b = b || '0';
SELECT * FROM and_or, over_and_or;
SELECT calc_totals_refresh('and_or');
-- While they differ, a read fails as the query does. One statement can remove both lengths.
INSERT INTO loose VALUES ('1');
TABLE and_or;
DELETE FROM loose WHERE b <> '0110';
SELECT * FROM and_or, over_and_or;

-- In bulk, against the stock plan on the table.
CREATE FUNCTION compare(query text, OUT plan text, OUT same boolean) LANGUAGE plpgsql AS $$
DECLARE
    digest text := format('SELECT md5(string_agg(q::text, '' '' ORDER BY q::text)) FROM (%s) q', query);
    got text;
    stock text;
BEGIN
    SET combine_calc.use_totals = on;
    SET combine_calc.enable_batch_agg = on;
    SET combine_calc.enable_frame_scan = on;
    EXECUTE 'EXPLAIN (FORMAT json) ' || digest INTO plan;
    plan := substring(plan FROM '"Totals"|CalcAggregate|CalcFrames');
    EXECUTE digest INTO got;
    SET combine_calc.use_totals = off;
    SET combine_calc.enable_batch_agg = off;
    SET combine_calc.enable_frame_scan = off;
    EXECUTE digest INTO stock;
    same := got = stock;
END $$;
SELECT FROM setseed(0.25);
CREATE TABLE many AS
SELECT n, timestamptz '2024-01-01' + n * interval '1 min' AS at, n % 5 AS k, nullif((random() * 8)::int - 4, 3)::smallint AS s,
       (random() * 1e18 - 5e17)::bigint AS l, (random() * 1e6)::int::bit(20) AS b FROM generate_series(1, 20000) n;
CREATE INDEX ON many (at);
SELECT calc_totals_create('many_daily', $$
    SELECT k, calc_bucket('1 day', at) AS day, bit_xor(s) AS s, bit_xor(l) AS l, bit_xor(b) AS b, bit_xor(hashint4(n)) FILTER (WHERE s > 0) AS h
    FROM many GROUP BY 1, 2 $$);
SELECT calc_totals_create('many_weekly', $$
    SELECT calc_bucket('1 week', day), bit_xor(s) AS s, bit_xor(l) AS l, bit_xor(b) AS b, bit_xor(h) AS h FROM many_daily GROUP BY 1 $$);
DELETE FROM many WHERE n % 7 = 0;
UPDATE many SET s = -s, l = l + 1, b = ~b WHERE n % 11 = 0;
SELECT count(*) AS mismatches FROM unnest('{many_daily, many_weekly}'::regclass[]) name, calc_totals_verify(name);
SELECT FROM calc_totals_refresh();
SELECT count(*) AS mismatches FROM unnest('{many_daily, many_weekly}'::regclass[]) name, calc_totals_verify(name);
ANALYZE many;
SET combine_calc.accelerate_aggregates = on;
SELECT name, c.* FROM (VALUES
    ('by key', 'SELECT k, bit_xor(s), bit_xor(l), bit_xor(b), bit_xor(hashint4(n)) FILTER (WHERE s > 0) FROM many GROUP BY 1'),
    ('ragged range', $$SELECT bit_xor(s), bit_xor(b) FROM many WHERE at >= '2024-01-01 20:30' AND at < '2024-01-14 03:10'$$),
    ('of a key, whose repeats count', 'SELECT bit_xor(k) FROM many'),
    ('groups', 'SELECT n % 1000, bit_xor(s), bit_xor(l), bit_xor(b), bit_xor(hashint4(n)) FILTER (WHERE n % 500 > 9) FROM many GROUP BY 1'),
    ('moving', 'SELECT n, sliding_min(s) OVER w, bit_xor(s) OVER w, bit_xor(l) OVER w, bit_xor(hashint4(n)) FILTER (WHERE s > 1) OVER w
                FROM many WINDOW w AS (PARTITION BY k ORDER BY n ROWS 1 PRECEDING)'),
    ('range', $$SELECT n, sliding_min(s) OVER w, bit_xor(s) OVER w FROM many WINDOW w AS (ORDER BY at RANGE '3 min' PRECEDING)$$),
    ('growing', 'SELECT n, sliding_min(s) OVER w, bit_xor(s) OVER w, bit_xor(b) OVER w FROM many WINDOW w AS (ORDER BY n)'),
    ('moving bit strings', 'SELECT n, sliding_min(s) OVER w, bit_xor(b) OVER w FROM many WINDOW w AS (ORDER BY n ROWS 1 PRECEDING)')
) cases (name, query), compare(query) c;

SET client_min_messages = error;
DROP SCHEMA aggregate_bits CASCADE;
