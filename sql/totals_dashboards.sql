-- SQL as Grafana, Metabase, Superset, Django and Rails write it, answered from totals.
\pset format unaligned
SET timezone = 'America/New_York';
SET datestyle = 'ISO';
SET client_min_messages = warning;
SET max_parallel_workers_per_gather = 0;
CREATE SCHEMA totals_dashboards;
SET search_path = totals_dashboards, public;

-- Ten days around a clock change. The second partition has its columns in another order.
CREATE TABLE readings (sensor int, state text, at timestamptz NOT NULL, temp numeric NOT NULL, load int, flow float8) PARTITION BY RANGE (at);
CREATE TABLE early PARTITION OF readings FOR VALUES FROM (MINVALUE) TO ('2024-03-09 00:00Z');
CREATE TABLE late (flow float8, load int, temp numeric NOT NULL, at timestamptz NOT NULL, state text, sensor int);
ALTER TABLE readings ATTACH PARTITION late DEFAULT;
INSERT INTO readings
SELECT n % 3, CASE WHEN n / 2000 % 3 = 0 THEN 'off' ELSE 'on' END, timestamptz '2024-03-05Z' + n * interval '40 s', n * 7919 % 1000 / 10.0,
       CASE WHEN n % 3 < 2 THEN nullif(n % 7, 0) END, n % 16 / 4.0
FROM generate_series(0, 21599) n;
CREATE INDEX ON readings (at);
CREATE TABLE sensors AS SELECT n AS id, 'site' || n % 2 AS site, n + 0.5 AS tariff FROM generate_series(0, 3) n;
SELECT calc_totals_create('hourly', $$
    SELECT sensor, state, calc_bucket('1 hour', at) AS hour, calc_sketch(temp, at) AS temp, sum(load) AS load, calc_agg(flow, at) AS flow
    FROM readings GROUP BY 1, 2, 3 $$);
ANALYZE readings, sensors, hourly_calc_stored;
SET seq_page_cost = 20;

-- Where a query's rows came from, and whether they are those of the stock plan.
CREATE FUNCTION answered(query text) RETURNS text LANGUAGE plpgsql SET combine_calc.use_totals = off AS $$
DECLARE
    as_text text := format('SELECT array_agg(q::text ORDER BY q::text) FROM (%s) q', query);
    wanted text[];
    got text[];
    plan jsonb;
BEGIN
    EXECUTE as_text INTO wanted;
    SET LOCAL combine_calc.use_totals = on;
    EXECUTE as_text INTO got;
    EXECUTE 'EXPLAIN (ANALYZE, FORMAT json) ' || as_text INTO plan;
    RETURN CASE WHEN wanted IS NULL THEN 'NO ROWS' WHEN got IS DISTINCT FROM wanted THEN 'WRONG'
                ELSE coalesce('totals, and ' || jsonb_path_query_first(plan, 'strict $.**."Source Rows"')::text || ' rows', 'table') END;
END $$;
CREATE VIEW running AS SELECT sensor AS device, at AS time, temp FROM readings WHERE state = 'on';

SELECT label, answered(query) FROM (VALUES
    ('Grafana', $$SELECT floor(extract(epoch from at)/7200)*7200 AS "time", state AS metric, avg(temp) FROM readings
                  WHERE at BETWEEN '2024-03-06T10:17:03.5Z' AND '2024-03-13T10:17:03.5Z' AND sensor IN ('1','2') GROUP BY 1,2 ORDER BY 1,2$$),
    ('Grafana, a stat', $$SELECT last_by(temp, at), max(at), min(at), first_by(flow, at) FROM readings WHERE sensor = 1$$),
    ('Grafana, a variable', $$SELECT DISTINCT state FROM readings ORDER BY 1$$),
    ('Metabase, weeks', $$SELECT CAST((DATE_TRUNC('week', ("source"."at" + INTERVAL '1 day')) + INTERVAL '-1 day') AS date) AS "at", SUM("source"."load") AS "sum"
                          FROM (SELECT "readings"."at" AS "at", "readings"."load" AS "load", "readings"."temp" * 2 AS "twice" FROM "readings") AS "source"
                          GROUP BY CAST((DATE_TRUNC('week', ("source"."at" + INTERVAL '1 day')) + INTERVAL '-1 day') AS date)$$),
    ('Metabase, a join', $$SELECT s.site, CAST(extract(hour from at) AS integer), SUM(CASE WHEN state = 'on' THEN load ELSE 0.0 END)
                           FROM readings LEFT JOIN sensors s ON sensor = s.id WHERE at >= DATE_TRUNC('day', NOW() + INTERVAL '-90 year') GROUP BY 1, 2$$),
    ('Superset', $$SELECT DATE_TRUNC('day', time) AS __timestamp, max(temp) FROM (SELECT * FROM running) AS virtual_table
                   WHERE time >= TO_TIMESTAMP('2024-03-07 00:00:00.000000', 'YYYY-MM-DD HH24:MI:SS.US') GROUP BY DATE_TRUNC('day', time) ORDER BY 2 DESC LIMIT 10000$$),
    ('Django', $$SELECT DATE_TRUNC('month', at AT TIME ZONE 'Europe/Paris'), COUNT(*) FILTER (WHERE state = 'on'), AVG(temp) FROM readings
                 WHERE (at AT TIME ZONE 'Europe/Paris')::date BETWEEN '2024-03-07' AND '2024-03-11' AND EXTRACT(DOW FROM at AT TIME ZONE 'Europe/Paris') + 1 = 1 GROUP BY 1$$),
    ('Rails, weeks', $$SELECT COUNT(*), (DATE_TRUNC('day', at::timestamptz AT TIME ZONE 'Etc/UTC' - INTERVAL '1 day' * ((7 + EXTRACT(DOW FROM at::timestamptz AT TIME ZONE 'Etc/UTC')::integer) % 7)))::date
                       FROM readings WHERE (at IS NOT NULL) GROUP BY 2$$),
    ('Rails, hours', $$SELECT SUM(load), DATE_TRUNC('hour', at::timestamptz AT TIME ZONE 'Etc/UTC') AT TIME ZONE 'Etc/UTC' FROM readings GROUP BY 2$$),
    ('to_char', $$SELECT to_char(at, 'Dy HH24"h"'), count(*) FROM readings GROUP BY 1$$),
    ('office hours', $$SELECT sum(load) FROM readings WHERE at::time >= '09:00' AND at::time < '17:00'$$),
    ('since a time, as a filter', $$SELECT count(*) FILTER (WHERE at >= '2024-03-12 10:30'), count(*) FILTER (WHERE at > now() - interval '1 day') FROM readings$$),
    ('a range', $$SELECT sum(temp) FROM readings WHERE at <@ tstzrange('2024-03-06', '2024-03-08', '(]')$$),
    ('WITH, read twice', $$WITH r AS (SELECT * FROM running) SELECT (SELECT max(temp) FROM r), (SELECT count(*) FROM r WHERE device = 1)$$),
    ('a partition', $$SELECT sensor, count(*), sum(load) FROM late WHERE state = 'on' GROUP BY 1$$),
    ('the nullable side', $$SELECT id, count(*), count(temp), max(temp) FROM sensors LEFT JOIN running ON device = id AND time < '2024-03-12' GROUP BY 1$$),
    ('a subquery over a left join', $$SELECT site, count(*) FROM sensors LEFT JOIN readings ON sensor = id
                                      WHERE sensor NOT IN (SELECT id FROM sensors WHERE tariff > 2) GROUP BY 1$$),
    ('a subquery as a key', $$SELECT sensor IN (SELECT id FROM sensors WHERE tariff > 2), site, count(*)
                              FROM readings JOIN sensors ON sensor = id GROUP BY 1, 2$$),
    ('days with no rows', $$SELECT day, count(at), sum(load) FROM generate_series(timestamptz '2024-03-01', '2024-03-20', '1 day') day
                            LEFT JOIN readings ON date_trunc('day', at) = day GROUP BY 1$$),
    ('a value that is there', $$SELECT sensor, count(*), avg(load) FROM readings WHERE load IS NOT NULL GROUP BY 1$$),
    ('factors', $$SELECT site, sum(load * tariff), avg(tariff * temp * 2), sum(flow * sensor), sum(tariff) FROM sensors JOIN readings ON id = sensor GROUP BY 1$$),
    ('an infinite factor', $$SELECT sensor, sum(flow * 'infinity'), sum(temp * '-infinity') FROM readings GROUP BY 1$$),
    ('a plainer calc', $$SELECT calc_agg(temp, at), calc_stats(temp, at) FROM readings$$),
    ('CUBE', $$SELECT sensor, sensor % 2, at::date, grouping(sensor, at::date), count(DISTINCT state), avg(temp), rank() OVER (ORDER BY sum(load))
               FROM readings GROUP BY CUBE (1, 2, 3) HAVING sensor IS DISTINCT FROM 1$$),
    ('ROLLUP of a key that fails where nothing joins', $$SELECT 10 / sensor, count(*) FROM readings JOIN sensors ON id < sensor GROUP BY ROLLUP (1)$$)
) panels (label, query);

-- These look alike and do not follow. The reason is the true one.
SELECT answered(query), reason FROM unnest(ARRAY[
    'SELECT round(extract(epoch FROM at) / 3600), count(*) FROM readings GROUP BY 1',
    $$SELECT to_char(at, 'HH24:MI'), count(*) FROM readings GROUP BY 1$$,
    'SELECT sensor, max(temp), sum(load) FROM readings WHERE load IS NOT NULL GROUP BY 1',
    'SELECT sensor, max(at) FROM readings WHERE flow > 1 GROUP BY 1',
    'SELECT id, sum(coalesce(load, 1)) FROM sensors LEFT JOIN readings ON sensor = id GROUP BY 1',
    'SELECT id, count(*) FROM sensors FULL JOIN readings ON sensor = id GROUP BY 1',
    'SELECT one, count(*) FROM sensors LEFT JOIN (SELECT 1 AS one, sensor FROM readings) r ON sensor = id GROUP BY 1',
    'SELECT sensor, count(*) FROM (SELECT * FROM readings ORDER BY at LIMIT 1000) r GROUP BY 1',
    'SELECT sum(load * temp) FROM readings']) query, calc_totals_explain(query)
WHERE totals IS NOT NULL;

-- It says which totals would serve, and they do.
CREATE TABLE orders AS SELECT sensor AS shop, state, at, load AS amount FROM readings;
ANALYZE orders;
\set panel 'SELECT floor(extract(epoch FROM at) / 1800), site, sum(amount * tariff), count(DISTINCT shop) FROM (TABLE orders) o JOIN sensors ON id = shop WHERE state = ''on'' AND amount > 1 GROUP BY 1, 2'
SELECT * FROM calc_totals_explain(:'panel');
SELECT substring(reason FROM 'SELECT.*') FROM calc_totals_explain(:'panel') \gexec
SELECT totals, usable FROM calc_totals_explain(:'panel');
SELECT count(*) FROM calc_totals_explain('SELECT percentile_cont(0.5) WITHIN GROUP (ORDER BY tariff) FROM sensors');

-- A view's privileges and its barrier mean what they did.
CREATE ROLE regress_dashboard;
GRANT USAGE ON SCHEMA totals_dashboards TO regress_dashboard;
CREATE VIEW first_sensor WITH (security_barrier) AS SELECT * FROM readings WHERE sensor = 0;
CREATE VIEW as_reader WITH (security_invoker) AS SELECT * FROM readings;
CREATE FUNCTION peek(sensor int) RETURNS boolean LANGUAGE plpgsql IMMUTABLE COST 0.0001 AS $$
BEGIN
    IF sensor <> 0 THEN
        RAISE 'saw sensor %', sensor;
    END IF;
    RETURN true;
END $$;
GRANT SELECT ON first_sensor, as_reader TO regress_dashboard;
GRANT SELECT (device) ON running TO regress_dashboard;
SET ROLE regress_dashboard;
SET combine_calc.use_totals = on;
SELECT answered('SELECT count(*) FROM first_sensor WHERE peek(sensor)'), answered('SELECT device, count(*) FROM running GROUP BY 1');
SELECT max(temp) FROM running;
SELECT count(*) FROM as_reader;
PREPARE devices AS SELECT count(DISTINCT device) FROM running;
EXECUTE devices;
RESET ROLE;
CREATE OR REPLACE VIEW running AS SELECT sensor AS device, at AS time, temp FROM readings WHERE sensor > 0;
SET ROLE regress_dashboard;
EXECUTE devices;
RESET ROLE;
REVOKE ALL ON running FROM regress_dashboard;
SET ROLE regress_dashboard;
EXECUTE devices;
RESET ROLE;

-- A plan for a partition ends with its detachment.
PREPARE of_early AS SELECT count(*) FROM early;
EXPLAIN (COSTS OFF) EXECUTE of_early;
ALTER TABLE readings DETACH PARTITION early;
INSERT INTO early VALUES (0, 'on', '2024-01-01', 1);
EXECUTE of_early;

-- What has the library loaded goes with the totals, even a copy of it.
CREATE TABLE like_orders (LIKE orders INCLUDING ALL);
SELECT stxrelid::regclass FROM pg_statistic_ext WHERE stxnamespace = 'totals_dashboards'::regnamespace ORDER BY 1;
SELECT calc_drop('orders_totals');
DROP VIEW hourly CASCADE;
SELECT count(*) FROM pg_statistic_ext WHERE stxnamespace = 'totals_dashboards'::regnamespace;

DROP SCHEMA totals_dashboards CASCADE;
DROP ROLE regress_dashboard;
