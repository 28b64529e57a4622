-- Each kind of value and object that format 1 stores, caught half way through its work.
CREATE EXTENSION combine_calc;

CREATE TABLE readings (id int, sensor text, at timestamptz, temp float8, cost numeric) PARTITION BY RANGE (at);
CREATE TABLE day_1 PARTITION OF readings FOR VALUES FROM ('2024-01-01Z') TO ('2024-01-02Z');
CREATE TABLE day_2 PARTITION OF readings FOR VALUES FROM ('2024-01-02Z') TO ('2024-01-03Z');
CREATE INDEX ON readings (at);
INSERT INTO readings
SELECT n, 's' || n % 2, timestamptz '2024-01-01Z' + n * interval '3 hours', n / 10::float8, n * 1.25
FROM generate_series(0, 15) n;

CREATE TABLE calcs (id serial, value calc);
INSERT INTO calcs (value) VALUES
    ('{}'),
    ('{"count": 0}'),
    ('{"max": 5}'),
    ('{"count": 9223372036854775807, "sum": -0.000000000000000001, "min": -9223372036854775808}'),
    ('{"sum": 1e40, "min": 1e-30, "max": "NaN", "first": "-Infinity"}'),
    ('{"first": "naïve \"text\"\n", "last": {"b": [1, null], "a": true}}'),
    ((SELECT calc_agg(id ORDER BY id) FROM readings)),
    ((SELECT calc_agg(cost, at) FROM readings)),
    ((SELECT calc_agg(cost * 1e17, id) FROM readings)),
    ((SELECT calc_agg(temp, at, -id) FROM readings)),
    ((SELECT calc_agg(temp::real, at::date) FROM readings)),
    ((SELECT calc_agg(sensor, at) FROM readings)),
    ((SELECT calc_agg(v, v::int8 * 0) FROM unnest('{-0, 0}'::float8[]) v)),
    ((SELECT calc_agg(v) FROM unnest('{1e300, 5e-324, -1.5}'::float8[]) v)),
    ((SELECT calc_agg(v) FROM unnest('{1.7e308, 1.7e308}'::float8[]) v)),
    ((SELECT calc_agg(v) FROM unnest('{Infinity, 1, NaN}'::float8[]) v)),
    ((SELECT calc_agg(1, at) FROM unnest('{-infinity, 0044-03-15 12:00:00.000001Z BC}'::timestamptz[]) at));

CREATE TABLE policies (id serial, value calc_policy);
INSERT INTO policies (value) VALUES
    (calc_tumble('1 day')),
    (calc_tumble('1 month', 'Europe/Paris', '2020-01-31 06:00', '-1 hour', '10 days', fill => true)),
    (calc_hop('18 hours', '12 hours', opening => 'single')),
    (calc_batch(5, '4 hours', '1 day')),
    (calc_session('1.5 s'));

CREATE MATERIALIZED VIEW windows AS
SELECT sensor, calc_windows(calc_tumble('1 day'), cost, at) FROM readings GROUP BY 1;
CREATE MATERIALIZED VIEW balances AS
SELECT (item).id, delta, running FROM calc_running(NULL::readings, 'cost', '{id DESC}', '{sensor}');
CREATE VIEW sliding AS
SELECT id, sliding_max(temp) OVER w, sliding_sum(temp) OVER w, first_by(sensor, at) OVER w
FROM readings WINDOW w AS (ORDER BY id ROWS 2 PRECEDING);

SELECT calc_cache_create('daily', token_ttl => NULL);
SELECT calc_cache_add('daily', 'mon', '{"count": 2, "sum": 3.5}', 'seen');
SELECT calc_cache_create('brief', ttl => '1 microsecond');
SELECT calc_cache_add('brief', 'mon', '{"count": 1}');

-- Each stream has windows that were returned, windows that are open, and events not yet polled.
SELECT calc_stream_create('hops', calc_hop('10 s', '5 s', opening => 'single'), value_type => 'float8', lateness => '1 s');
SELECT calc_stream_create('batches', calc_batch(max_count => 3, idle => '1 min'), format => 'xml');
INSERT INTO hops (key, at, value, id, payload)
SELECT 'k', timestamptz '2024-01-01Z' + n * interval '3 s', n / 10.0, 'h' || n, to_json(n) FROM generate_series(1, 5) n;
INSERT INTO batches (key, at, value, id, payload)
SELECT 'k', timestamptz '2024-01-01Z' + n * interval '3 s', n, 'b' || n, xmlelement(name n, n) FROM generate_series(1, 4) n;
SELECT count(*) FROM calc_stream_poll('hops', '2024-01-01 00:00:14Z');
SELECT count(*) FROM calc_stream_poll('batches', '2024-01-01 00:00:14Z');
INSERT INTO hops (key, at, value) VALUES ('k', '2024-01-01 00:00:08Z', 100);
INSERT INTO batches (key, at, value) VALUES ('other', '2024-01-01 00:00:15Z', 100);

-- The totals have groups that are frozen and lack their rows, stored, and changed since.
SELECT calc_totals_create('totals', $$
    SELECT sensor, calc_bucket('1 day', at) AS day, calc_agg(temp, at) AS temp, count(*) AS n, sum(cost) AS cost,
           avg(id) FILTER (WHERE cost > 2) AS mean, max(at) AS latest
    FROM readings WHERE id >= 0 GROUP BY 1, 2 $$);
SELECT calc_totals_freeze('totals', '2024-01-02Z');
DELETE FROM day_1 WHERE id > 1;
SELECT calc_totals_refresh('totals');
INSERT INTO readings VALUES (16, 's2', '2024-01-02 01:00Z', 7, 7), (17, 's0', '2024-01-01 01:00Z', 8, 8);
DELETE FROM readings WHERE id = 15;
REFRESH MATERIALIZED VIEW windows;
REFRESH MATERIALIZED VIEW balances;
