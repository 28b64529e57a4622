-- Values that both nodes must read as the stock plan does, however they are spelled or spaced.
\pset format unaligned
SET client_min_messages = warning;
SET max_parallel_workers_per_gather = 0;
LOAD 'combine_calc';
SET combine_calc.accelerate_aggregates = on;
SET combine_calc.accelerate_windows = on;
CREATE SCHEMA nodes_keys;
SET search_path = nodes_keys, public;

CREATE FUNCTION compare(query text, OUT ours boolean, OUT rows bigint, OUT same boolean) LANGUAGE plpgsql AS $$
DECLARE
    plan text;
    digest text := format('SELECT count(*), md5(string_agg(q::text, '' '' ORDER BY q::text)) FROM (%s) q', query);
    got text;
    stock text;
BEGIN
    EXECUTE 'EXPLAIN (FORMAT json) ' || digest INTO plan;
    ours := plan ~ 'CalcAggregate|CalcFrames';
    EXECUTE digest INTO rows, got;
    SET combine_calc.enable_batch_agg = off;
    SET combine_calc.enable_frame_scan = off;
    EXECUTE digest INTO rows, stock;
    RESET combine_calc.enable_batch_agg;
    RESET combine_calc.enable_frame_scan;
    same := got = stock;
END $$;

-- hashtext() and these casts leave the top half of a negative integer's Datum zero. A tuple's is all ones.
CREATE TABLE t AS SELECT n, 'k' || n % 50 AS s, hashtext('k' || n % 50) AS h FROM generate_series(1, 5000) n;
CREATE INDEX ON t (h, n);
ANALYZE t;
SELECT name, (compare(query)).* FROM (VALUES
    ('value', 'SELECT calc_agg(hashtext(s), n), calc_stats(hashtext(s), n) FROM t'),
    ('seq', 'SELECT calc_agg(n, hashtext(s || n)) FROM t'),
    ('built-ins', 'SELECT sum(hashtext(s)), avg(hashtext(s)), min(hashtext(s)), max(hashtext(s)) FROM t'),
    ('bits', $$SELECT sum(('x' || left(md5(s), 8))::bit(32)::int) FROM t$$),
    ('oid', 'SELECT sum((n + 3e9)::bigint::oid::int), min((n % 2 * 3e9)::bigint::oid::int) FROM t'),
    ('from a child', 'SELECT sum(x), min(x) FROM (SELECT hashtext(s) AS x FROM t OFFSET 0) c'),
    ('constant', $$SELECT sum(hashtext('k1')), sum(hashtext('k2')), sum(hashtext('k3')), sum(hashtext('k4')) FROM t$$),
    ('key', 'SELECT CASE n / 50 % 2 WHEN 0 THEN h ELSE hashtext(s) END, calc_agg(n, n) FROM t GROUP BY 1'),
    ('filter by a constant', $$SELECT count(*) FROM t WHERE h > x'80000001'::int AND n > 0$$),
    ('filter by a parameter', 'SELECT (SELECT sum(n) FROM t WHERE h >= hashtext(x.s)) FROM t x WHERE n <= 20'),
    ('sort key', 'SELECT n, sliding_sum(n) OVER (ORDER BY hashtext(s), n ROWS 1 PRECEDING) FROM t'),
    ('partition key', 'SELECT n, sliding_sum(n) OVER (PARTITION BY CASE n / 50 % 2 WHEN 0 THEN h ELSE hashtext(s) END ORDER BY n) FROM t'),
    ('peers', 'SELECT n, sliding_sum(n) OVER (ORDER BY CASE n / 50 % 2 WHEN 0 THEN h ELSE hashtext(s) END) FROM t'),
    ('in a frame', 'SELECT n, min(hashtext(s)) OVER w, sum(hashtext(s)) OVER w, calc_agg(hashtext(s)) OVER w FROM t WINDOW w AS (ORDER BY n ROWS 3 PRECEDING)')
) cases (name, query);

-- The operand of a cast keeps its domain.
CREATE DOMAIN price AS numeric(10, 2);
CREATE DOMAIN sale_price AS price;
CREATE DOMAIN ratio AS real;
CREATE DOMAIN moment AS timestamptz;
CREATE TABLE sales AS
SELECT (n / 4.0)::sale_price AS price, (n / 8.0)::ratio AS ratio, to_timestamp(n * 999)::moment AS at FROM generate_series(1, 5000) n;
ANALYZE sales;
SELECT cast_, (compare(format('SELECT count(DISTINCT n), min(v), max(v) FROM (SELECT 1 AS n, %s AS v FROM sales) s', cast_))).*
FROM unnest('{price::float8, price::int, "price::numeric(9,1)", ratio::float8, ratio::int, at::date}'::text[]) cast_;
SELECT count(*), min(price) FROM sales WHERE price > 1000::float8;

-- Both spellings of one partition key, from a child that is in order already.
CREATE TABLE mixed (k int, n int);
INSERT INTO mixed VALUES (x'80000001'::int, 1), (x'80000001'::int, 3);
CREATE INDEX ON mixed (k, n);
SET enable_sort = off;
SELECT * FROM compare($$
    SELECT n, sliding_sum(n) OVER (PARTITION BY k ORDER BY n)
    FROM ((SELECT k, n FROM mixed ORDER BY 1, 2) UNION ALL (SELECT x'80000001'::int, 2) ORDER BY 1, 2) u$$);
RESET enable_sort;

CREATE VIEW hashed AS SELECT n, CASE n / 50 % 2 WHEN 0 THEN h ELSE hashtext(s) END AS k, hashtext(s) AS v FROM t;
SELECT count(*) FILTER (WHERE calc_sum(running) <> sum) AS mismatches
FROM calc_running(NULL::hashed, 'v', '{n}', '{k}') r
JOIN (SELECT n, sum(h) OVER (PARTITION BY h ORDER BY n) FROM t) w ON w.n = (r.item).n;

-- Keys at these distances make the table change its hash: as it fills, as it grows, and when it is full.
CREATE TABLE spaced AS SELECT n, n % 6000 * 832040::bigint AS fibonacci, to_timestamp(n % 6000 * 200) AS at FROM generate_series(1, 18000) n;
ANALYZE spaced;
SELECT memory, keys, (compare(format('SELECT calc_agg(n, n) FROM spaced GROUP BY %s', keys))).*
FROM unnest('{64kB, 4MB}'::text[]) memory, set_config('work_mem', memory, true), unnest(ARRAY['fibonacci', 'at', 'at, fibonacci']) keys;

-- The leader works out a column as it merges the workers' rows, which moves the keys to other places.
SET max_parallel_workers_per_gather = 2;
SET parallel_setup_cost = 0;
SET parallel_tuple_cost = 0;
SET min_parallel_table_scan_size = 0;
CREATE TABLE shared AS SELECT n % 7 AS v, n, n % 3 AS k FROM generate_series(1, 5000) n;
ANALYZE shared;
CREATE FUNCTION in_leader(n int) RETURNS int LANGUAGE plpgsql IMMUTABLE PARALLEL RESTRICTED AS 'BEGIN RETURN n; END';
\set merged 'SELECT rank() OVER (ORDER BY in_leader(v)), sliding_sum(v) OVER (PARTITION BY k ORDER BY n ROWS 1 PRECEDING), n FROM shared'
CREATE FUNCTION plan_of(query text) RETURNS SETOF text LANGUAGE plpgsql AS $$ BEGIN RETURN QUERY EXECUTE 'EXPLAIN (COSTS OFF) ' || query; END $$;
SELECT line FROM plan_of(:'merged') line WHERE line ~ 'CalcFrames|Gather|Sort Key';
SELECT * FROM compare(:'merged');

DROP SCHEMA nodes_keys CASCADE;
