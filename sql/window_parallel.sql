-- calc_windows gives the same bytes from any plan.
CREATE TABLE readings (sensor int, at timestamptz, seq int, temp float8, cost numeric, note text, total calc)
PARTITION BY HASH (seq);
CREATE TABLE readings_0 PARTITION OF readings FOR VALUES WITH (MODULUS 2, REMAINDER 0);
CREATE TABLE readings_1 PARTITION OF readings FOR VALUES WITH (MODULUS 2, REMAINDER 1);
INSERT INTO readings
SELECT n % 7, timestamptz '2024-03-10 06:00Z' + n * 7919 % 5000 * interval '2 s', nullif(n % 11, 0),
       sin(n) * 10 ^ (n % 40), nullif(n % 13, 0) * 10::numeric ^ (n % 30), md5(n::text),
       format('{"count": 1, "first": %s, "last": %s}', n, -n)::calc
FROM generate_series(1, 20000) n;
ANALYZE readings;

CREATE VIEW results AS
SELECT sensor,
       calc_windows(calc_hop('7 min', '2 min', emit_every => '3 min'), temp, at) AS hops,
       calc_windows(calc_hop('6 s', '2 s', opening => 'single'), cost, at, seq) AS singles,
       calc_windows(calc_tumble('1 h', 'America/New_York'), total, at) AS totals,
       calc_windows(calc_batch(7, '10 s'), note, at, seq) AS batches,
       calc_windows(calc_batch(50), total, at) AS batched_totals
FROM readings GROUP BY 1;
CREATE VIEW digests AS SELECT sensor, md5(record_send(results)) FROM results;

-- The steps of a plan that aggregate or gather.
CREATE FUNCTION steps(query text) RETURNS SETOF text LANGUAGE plpgsql AS $$
DECLARE
    line text;
BEGIN
    FOR line IN EXECUTE 'EXPLAIN (COSTS OFF) ' || query LOOP
        RETURN QUERY SELECT (regexp_matches(line, 'Finalize|Partial|Gather'))[1];
    END LOOP;
END $$;

SET max_parallel_workers_per_gather = 0;
SELECT steps('TABLE results');
CREATE TABLE serial AS TABLE digests;

SET enable_partitionwise_aggregate = on;
SET enable_hashagg = off;
SELECT steps('TABLE results');
SELECT count(*) AS same FROM serial NATURAL JOIN digests;
RESET enable_partitionwise_aggregate;
RESET enable_hashagg;

SET max_parallel_workers_per_gather = 2;
SET parallel_setup_cost = 0;
SET parallel_tuple_cost = 0;
SET min_parallel_table_scan_size = 0;
SELECT steps('TABLE results');
SELECT count(*) AS same FROM serial NATURAL JOIN digests;

-- Each part has one policy, and only combining them shows that it varies.
SET enable_partitionwise_aggregate = on;
SET max_parallel_workers_per_gather = 0;
\set VERBOSITY terse
SELECT calc_windows(CASE WHEN tableoid = 'readings_0'::regclass THEN calc_batch(1) ELSE calc_tumble('1 s') END, temp, at)
FROM readings;

DROP VIEW digests, results;
DROP TABLE readings, serial;
DROP FUNCTION steps;
