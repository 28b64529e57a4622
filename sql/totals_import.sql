-- Imports onto history, and of calcs that lack fields.
\pset format unaligned
SET timezone = 'UTC';
SET datestyle = 'ISO';
SET client_min_messages = warning;
CREATE SCHEMA totals_import;
SET search_path = totals_import, public;

CREATE TABLE meter (at timestamptz, v int);
SELECT calc_totals_create('days', $$SELECT calc_bucket('1 day', at) AS day, sum(v), max(v) FROM meter GROUP BY 1$$);
SELECT calc_totals_create('months', $$SELECT calc_bucket('1 month', day) AS month, sum(sum), max(max) FROM days GROUP BY 1$$);
SELECT calc_totals_create('ever', 'SELECT sum(sum), max(max) FROM months');
CREATE VIEW everything AS
SELECT (SELECT string_agg(sum || '/' || max, ' ' ORDER BY day) FROM days) AS days,
       (SELECT string_agg(sum || '/' || max, ' ' ORDER BY month) FROM months) AS months, (SELECT ever FROM ever);

-- Rows of one group in one import add up. Live rows are no conflict, but get a warning.
INSERT INTO meter VALUES ('2024-01-02', 1);
SELECT calc_totals_import('days', $$VALUES (timestamptz '2024-01-01', 10, 9), ('2024-01-01', 10, 5), ('2024-01-02', 4, 4)$$);
TABLE everything;
\set again 'VALUES (timestamptz ''2024-01-01'', 6, 3), (''2024-02-01'', 100, 2)'
SELECT calc_totals_import('days', :'again');
SELECT calc_totals_import('days', :'again', on_conflict => 'skip');
TABLE everything;
SELECT calc_totals_import('days', :'again', 'replace');
TABLE everything;
SELECT calc_totals_import('days', :'again', 'add');
TABLE everything;
SELECT calc_totals_import('days', :'again', 'merge');

-- With the first day expired, the month can still lose what is not its max.
SELECT calc_totals_import('days', $$VALUES (timestamptz '2024-01-03', 2, 2)$$);
SELECT calc_totals_expire('days', '2024-01-02');
SELECT calc_totals_import('days', $$VALUES (timestamptz '2024-01-03', 1, 1)$$, 'replace');
SELECT calc_totals_import('days', $$VALUES (timestamptz '2024-01-02', 1, 1)$$, 'replace');
TABLE everything;

-- A tier's own group can be replaced, and is not added up again from days that differ.
SELECT calc_totals_import('months', $$VALUES (timestamptz '2024-02-01', 500, 50), ('2024-02-01', 500, 50)$$, 'replace');
SELECT * FROM calc_erase('meter', $$at >= '2024-02-01' AND at < '2024-02-02'$$);
TABLE everything;

-- Frozen rows that are still there are no history, and outlast a replacement.
CREATE TABLE cold (at date, v int);
INSERT INTO cold VALUES ('2024-01-01', 1);
SELECT calc_totals_create('cold_days', $$SELECT calc_bucket('1 day', at) AS day, sum(v) FROM cold GROUP BY 1$$);
SELECT calc_totals_freeze('cold_days', '2024-02-01');
SELECT calc_totals_import('cold_days', $$SELECT date '2024-01-01', 10$$);
SELECT calc_totals_import('cold_days', $$SELECT date '2024-01-01', 100$$, 'replace');
TABLE cold_days;

-- A group has only the fields that all its parts have, at every tier.
CREATE TABLE gauge (at timestamptz, v numeric);
SELECT calc_totals_create('monthly', $$SELECT calc_bucket('1 month', at) AS month, calc_stats(v, at) AS c FROM gauge GROUP BY 1$$);
SELECT calc_totals_create('yearly', $$SELECT calc_bucket('1 year', month) AS year, calc_combine_agg(c) AS c FROM monthly GROUP BY 1$$);
INSERT INTO gauge VALUES ('2021-01-05', 0.5), ('2022-01-05', 0.5), ('2023-02-05', 0.5), ('2024-01-05', 0.5);
SELECT calc_totals_import('monthly', $$VALUES
    (timestamptz '2021-01-01', '{"count": 2, "sum": 10, "min": 1, "max": 9}'::calc), ('2022-01-01', '{"sum": 10}'),
    ('2023-01-01', '{"count": 2, "last": 7, "last_at": "2023-01-20T00:00:00Z"}'), ('2024-01-01', '{"max": 3}'), ('2024-01-01', '{"min": 3}')$$);
SELECT month::date, c FROM monthly ORDER BY 1;
SELECT year::date, c, c::text::calc = c AS reads_back FROM yearly ORDER BY 1;

-- That outlasts a retirement, and a way through the view of history.
SELECT * FROM calc_retire('gauge', '2025-01-01');
CREATE TABLE saved AS TABLE monthly_calc_history;
SELECT calc_totals_import('monthly', 'TABLE saved', 'replace');
INSERT INTO gauge VALUES ('2021-01-06', 1), ('2022-03-01', 1);
SELECT year::date, c FROM yearly ORDER BY 1;

-- A whole calc in its place makes the tier whole again.
SELECT calc_totals_import('monthly', $$SELECT timestamptz '2022-01-01', calc_stats(3, timestamptz '2022-01-01')$$, 'replace');
SELECT c FROM yearly WHERE year = '2022-01-01';

\set VERBOSITY terse
SELECT calc_totals_import('monthly', $$SELECT timestamptz '2020-01-01', calc_agg(3)$$);
CREATE TABLE names (month timestamptz, name text);
SELECT calc_totals_create('named', 'SELECT name, calc_combine_agg(c) FROM monthly JOIN names USING (month) GROUP BY 1');

-- Another system's rollup also covers the rows that were copied from it.
CREATE TABLE elsewhere AS
SELECT timestamptz '2024-01-01' + n * interval '1 hour' AS at, n % 2 AS sensor, n / 10.0::real AS v, (n * 0.01)::numeric AS cost
FROM generate_series(0, 95) n;
CREATE TABLE copied AS SELECT * FROM elsewhere WHERE at >= '2024-01-02 12:00';
CREATE VIEW rollup AS
SELECT sensor, calc_bucket('1 day', at) AS day, count(*) AS n, sum(v::real) AS v, sum(cost) AS cost, max(cost) FROM elsewhere GROUP BY 1, 2;
SELECT calc_totals_create(name, format($$SELECT sensor, calc_bucket('1 day', at) AS day, %s FROM copied GROUP BY 1, 2$$, kept))
FROM (VALUES ('counts', 'count(*)'), ('floats', 'sum(v)'), ('costs', 'sum(cost)'), ('calcs', 'calc_agg(cost, at)'),
             ('highs', 'max(cost)')) views (name, kept);
SELECT calc_totals_create('all_calcs', $$SELECT calc_bucket('1 day', day), calc_combine_agg(calc_agg) FROM calcs GROUP BY 1$$);
\set VERBOSITY default
SELECT calc_totals_import('counts', 'SELECT sensor, day, n FROM rollup');
\set VERBOSITY terse
SELECT calc_totals_import('floats', 'SELECT sensor, day, v FROM rollup');
SELECT calc_totals_import('costs', 'SELECT sensor, day, round(cost, 4) FROM rollup');
SELECT calc_totals_import('calcs', $$SELECT sensor, day, jsonb_build_object('count', n, 'sum', cost) FROM rollup$$);
SELECT calc_totals_import('all_calcs', $$SELECT day, jsonb_build_object('sum', sum(cost)) FROM rollup GROUP BY 1$$);
-- To repeat a max does no harm. A sum that differs shows other rows, and so does the caller's word.
SELECT calc_totals_import('highs', 'SELECT sensor, day, max FROM rollup');
SELECT calc_totals_import('calcs', $$SELECT sensor, day, jsonb_build_object('count', n, 'sum', cost + 0.01) FROM rollup$$);
SELECT calc_totals_import('counts', 'SELECT sensor, day, n FROM rollup', 'add');
SELECT (SELECT sum(count) FROM counts) AS counts, (SELECT sum(sum) FROM costs) = (SELECT sum(cost) FROM copied) AS costs_are_untouched;
-- One row that agrees may be chance, but not two.
INSERT INTO copied VALUES ('2024-02-01', 0, 1, 1), ('2024-02-01', 1, 1, 1);
SELECT calc_totals_import('costs', $$VALUES (0, timestamptz '2024-02-01', 1), (1, '2024-02-01', 1)$$);
SELECT calc_totals_import('costs', $$VALUES (0, timestamptz '2024-02-01', 1), (1, '2024-02-01', 2)$$);

SET client_min_messages = error;
DROP SCHEMA totals_import CASCADE;
