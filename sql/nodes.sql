-- CalcAggregate and CalcFrames: when they run, and what they must keep of the stock plan.
\pset format unaligned
\set VERBOSITY terse
SET client_min_messages = warning;
SET max_parallel_workers_per_gather = 0;
CREATE ROLE regress_nodes_reader;
CREATE SCHEMA nodes;
GRANT USAGE ON SCHEMA nodes TO PUBLIC;
SET search_path = nodes, public;
CREATE TABLE t AS SELECT n AS id, n % 3 AS k, n % 100 AS v, n AS secret FROM generate_series(1, 30000) n;
ANALYZE t;

CREATE FUNCTION node(query text, field text DEFAULT 'Custom Plan Provider') RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    plan jsonb;
BEGIN
    EXECUTE 'EXPLAIN (ANALYZE, FORMAT json) ' || query INTO plan;
    RETURN jsonb_path_query_first(plan, 'strict $.** ? (exists (@."Custom Plan Provider"))') ->> field;
END $$;
\set groups 'SELECT k, calc_sum(calc_agg(v, id)), max(v) FROM t GROUP BY 1 ORDER BY 1'
\set frames 'SELECT id, sliding_sum(v) OVER (PARTITION BY k ORDER BY id DESC ROWS 1 PRECEDING) FROM t'
\set built_in 'SELECT k, count(*), sum(v) FROM t GROUP BY 1'
\set moving_min 'SELECT min(v) OVER (ORDER BY id ROWS 9 PRECEDING) FROM t'

-- In a connection's first query.
\c
SET search_path = nodes, public;
SET max_parallel_workers_per_gather = 0;
EXPLAIN (COSTS OFF) :groups;
EXPLAIN (COSTS OFF) :frames;
:groups;

SELECT node(:'built_in'), node(:'moving_min');
SET combine_calc.accelerate_aggregates = on;
SET combine_calc.accelerate_windows = on;
SELECT node(:'built_in'), node(:'moving_min');
SET combine_calc.enable_batch_agg = off;
SET combine_calc.enable_frame_scan = off;
SELECT node(:'groups'), node(:'frames');
RESET combine_calc.enable_batch_agg;
RESET combine_calc.enable_frame_scan;
SELECT node('SELECT calc_agg(v, to_timestamp(id), k ORDER BY secret) FROM t') AS has_an_order;
SELECT node('SELECT sliding_sum(v) OVER (ORDER BY id ROWS BETWEEN 1 FOLLOWING AND 2 FOLLOWING) FROM t') AS starts_later;

-- Past work_mem both spill, and say so. With less, the sanitizers' red zones would show in the usage.
SET work_mem = '1536kB';
SELECT node(:'frames', 'Disk Usage')::int > 0 AS on_disk, node(:'frames', 'Memory Usage')::int <= 1536 AS within;
SET work_mem = '64kB';
SELECT count(*), sum(sliding_sum) FROM (:frames) f;
SELECT count(*), sum(calc_sum(c)) FROM (SELECT calc_agg(v) c FROM t GROUP BY id / 4) g;
RESET work_mem;

-- Cursors, backwards too, and rescans.
BEGIN;
DECLARE groups SCROLL CURSOR FOR SELECT calc_count(calc_agg(v)) FROM t WHERE k = 1 GROUP BY k;
DECLARE frames SCROLL CURSOR FOR :frames;
DELETE FROM t;
FETCH ALL groups;
FETCH PRIOR groups;
FETCH 2 frames;
FETCH PRIOR frames;
ROLLBACK;
SELECT n, (SELECT calc_max(calc_agg(id)) FROM t WHERE v < n),
          (SELECT sliding_max(id) OVER (ORDER BY v DESC, id ROWS 1 PRECEDING) FROM t WHERE v < n LIMIT 1)
FROM generate_series(0, 2) n;

-- Errors are the stock plan's, and only for rows that pass the filter.
SELECT calc_count(calc_agg(100 / v)) FROM t WHERE v <> 0;
SELECT calc_count(calc_agg(100 / v)) FROM t;
SELECT calc_count(calc_agg(v)), sum(1e308::float8) FROM t;

-- Rows from before a column was added share a page with rows that have it: 2 columns, then 3.
CREATE TABLE grown AS SELECT n AS id, 1 AS k FROM generate_series(1, 3000) n;
ALTER TABLE grown ADD v int DEFAULT 7;
INSERT INTO grown VALUES (0, 1, 1);
ANALYZE grown;
\set grown 'SELECT calc_sum(calc_agg(v, id)) FROM grown GROUP BY k'
SELECT node(:'grown');
:grown;

-- With no order key, "last" is the last row of the group, however its key is spelt.
CREATE TABLE spelt AS SELECT CASE n % 2 WHEN 1 THEN 1.0 ELSE 1.00 END AS k, n FROM generate_series(1, 3001) n;
ANALYZE spelt;
SELECT calc_first(calc_agg(n)), calc_last(calc_agg(n)) FROM spelt GROUP BY k;

-- Privileges and policies.
GRANT SELECT (id, k, v) ON t TO regress_nodes_reader;
CREATE POLICY small ON t USING (v = 1 AND id < 700);
SET ROLE regress_nodes_reader;
SELECT calc_agg(secret) FROM t;
SELECT sliding_max(secret) OVER (ORDER BY id ROWS 1 PRECEDING) FROM t;
RESET ROLE;
ALTER TABLE t ENABLE ROW LEVEL SECURITY;
BEGIN;
SET ROLE regress_nodes_reader;
:groups;
SELECT calc_count(calc_agg(v)) FROM t WHERE 1 / (v - 2) <> 7;
RESET ROLE;
REVOKE EXECUTE ON FUNCTION max(int), sliding_sum(int) FROM PUBLIC;
SET ROLE regress_nodes_reader;
SAVEPOINT s;
:groups;
ROLLBACK TO s;
:frames;
ROLLBACK;

SET statement_timeout = '100 ms';
SELECT calc_agg(a.v) FROM t a, t b, t c GROUP BY a.k;
SELECT count(s) FROM (SELECT sliding_min(a.v) OVER (ROWS 9 PRECEDING) s FROM t a, t b, t c) f;
RESET statement_timeout;

SET client_min_messages = warning;
DROP SCHEMA nodes CASCADE;
DROP ROLE regress_nodes_reader;
