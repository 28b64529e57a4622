-- What format 2 adds or lays out anew, caught half way through its work.
CREATE EXTENSION combine_calc;

CREATE TABLE readings (id int, sensor text, at timestamptz, temp float8, cost numeric) PARTITION BY RANGE (at);
CREATE TABLE day_1 PARTITION OF readings FOR VALUES FROM ('2024-01-01Z') TO ('2024-01-02Z');
CREATE TABLE later PARTITION OF readings DEFAULT;
CREATE INDEX ON readings (at);
CREATE TABLE sensors AS SELECT 's' || n AS name, 'site ' || n / 2 AS site FROM generate_series(0, 2) n;
INSERT INTO readings
SELECT n, 's' || n % 2, timestamptz '2024-01-01Z' + n * interval '5 hours', n / 10::float8, n * 1.25
FROM generate_series(0, 15) n;

CREATE TABLE calcs (id serial, value calc);
INSERT INTO calcs (value) VALUES
    ((SELECT calc_stats(id ORDER BY id) FROM readings)),
    ((SELECT calc_stats(cost * 1e17, at) FROM readings)),
    ((SELECT calc_stats(temp, at, id) FROM readings)),
    ((SELECT calc_sketch(cost - 5, id) FROM readings)),
    ((SELECT calc_sketch(temp + 100, at) FROM readings)),
    ((SELECT calc_sketch(v) FROM unnest('{-Infinity, -0, 5e-324, NaN}'::float8[]) v)),
    ((SELECT calc_stats(v) FROM unnest('{1e200, 3e200}'::float8[]) v));

CREATE TABLE policies (id serial, value calc_policy);
INSERT INTO policies (value) VALUES (calc_trailing('1 day')), (calc_trailing('90 s', 3));

-- These have ready windows, summaries of slices, empty windows to come, and text that is not ASCII.
SELECT calc_stream_create('hops', calc_hop('200 s', '1 s'), fill_for => '203 s', max_ahead => '1 day');
SELECT calc_stream_create('trail', calc_trailing(max_count => 150), value_type => 'calc');
SELECT calc_stream_create('batches', calc_batch(2), value_type => 'text');
INSERT INTO hops (at, value) SELECT timestamptz '2024-01-01Z' + n * interval '1 s', n FROM generate_series(1, 150) n;
INSERT INTO trail (at, value) SELECT at, calc_of(value, keep => 'stats') FROM hops ORDER BY at;
INSERT INTO batches (at, value, id) SELECT '2024-01-01Z', 'café', 'é' || n FROM generate_series(1, 3) n;
SELECT count(*) FROM calc_stream_poll('hops', '2024-01-01 00:02:29Z');
SELECT count(*) FROM calc_stream_poll('trail', '2024-01-01 00:02:29Z');
SELECT calc_stream_advance('batches', '2024-01-02Z');

-- The totals have history, frozen buckets, an aggregate that is unknown in those, and changes since.
\set daily 'SELECT sensor, calc_bucket(''1 day'', at) AS day, calc_sketch(temp, at) AS temp, count(*) AS n, sum(cost) AS cost, avg(temp) AS mean, variance(cost), max(at), last_by(id, at), bool_or(id > 9), sum(id * interval ''1 s'') AS span'
\set from ' FROM readings WHERE id IS DISTINCT FROM -1 GROUP BY 1, 2'
SELECT calc_totals_create('daily', :'daily' || :'from');
SELECT calc_totals_create('monthly', $$SELECT calc_bucket('1 month', day), calc_combine_agg(temp) AS temp, sum(n) FROM daily GROUP BY 1$$);
SELECT calc_totals_create('sites', 'SELECT site, max(cost) - min(cost) AS spread FROM readings JOIN sensors ON name = sensor GROUP BY 1 HAVING count(*) > 1');
SELECT calc_retire('readings', '2024-01-02 06:00Z');
SELECT calc_totals_replace('daily', :'daily' || ', min(id)' || :'from');
SELECT calc_totals_freeze('daily', '2024-01-03Z');
INSERT INTO readings VALUES (16, 's2', '2024-01-04 01:00Z', 7, 7), (17, 's0', '2024-01-01 01:00Z', 8, 8);
DELETE FROM readings WHERE id = 15;

SELECT calc_totals_create('kinds', 'SELECT count(DISTINCT site) FROM sensors');
