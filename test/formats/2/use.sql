-- Carries on where create.sql stopped. It prints use.out, wherever the database has been since.
SET timezone = 'UTC';
SET datestyle = 'ISO';
SET client_min_messages = error;

SELECT id, calc_count(value), calc_stddev(value)::float8, calc_percentile(value, 0.5)::float8 FROM calcs ORDER BY id;
SELECT id, value, (SELECT cardinality(calc_windows(value, cost, at)) FROM readings) FROM policies ORDER BY id;

SELECT count(*), count(*) FILTER (WHERE events = 0), sum(calc_sum(calc)) FROM calc_stream_poll('hops', '2024-01-02Z');
SELECT events, calc_variance(calc) FROM calc_stream_poll('trail', '2024-01-02Z');
INSERT INTO batches (at, value) VALUES ('2024-01-03Z', 'thé');
SELECT calc_stream_advance('batches');
SELECT window_id, first_id, calc_first_json(calc), calc_last_json(calc) FROM calc_stream_take('batches', 5);

\set read 'SELECT sensor, day::date, calc_percentile(temp, 0.5), n, cost, mean, variance, max, last_by, bool_or, span, min FROM daily ORDER BY 2, 1; SELECT calc_max(temp), sum FROM monthly; SELECT * FROM sites ORDER BY 1; TABLE kinds'
:read;
INSERT INTO readings VALUES (18, 's2', '2024-01-04 02:00Z', 9, 9), (19, 's1', '2024-01-01 02:00Z', 10, 10);
UPDATE readings SET cost = 0 WHERE id = 14;
INSERT INTO sensors VALUES ('s9', 'site 9');
SELECT FROM calc_totals_refresh();
SELECT * FROM calc_retire('readings', '2024-01-03 12:00Z');
:read;
SELECT count(*) FROM calc_totals_status, calc_totals_verify(name);

-- Every part goes with its object, however that is dropped.
DROP TABLE hops, trail, batches;
DROP VIEW daily CASCADE;
DROP TABLE sensors CASCADE;
DELETE FROM readings;
SELECT relname FROM pg_class WHERE relnamespace = 'public'::regnamespace AND relkind IN ('r', 'p', 'v', 'f')
    AND relname NOT LIKE 'calc\_%' ORDER BY 1;
