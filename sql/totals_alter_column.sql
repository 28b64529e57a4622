-- A column changes its type under totals, and their history stays.
\pset format unaligned
SET timezone = 'UTC';
SET datestyle = 'ISO';
SET client_min_messages = warning;
CREATE ROLE regress_owner;
CREATE ROLE regress_reader;
CREATE SCHEMA totals_alter AUTHORIZATION regress_owner;
GRANT USAGE ON SCHEMA totals_alter TO regress_reader;
SET search_path = totals_alter, public;
SET ROLE regress_owner;

CREATE TABLE usage (who varchar(3) COLLATE "C", at date, units smallint, load float4, site int, shard int) PARTITION BY LIST (shard);
CREATE TABLE rest PARTITION OF usage DEFAULT;
CREATE TABLE sites (id int, name varchar(5));
INSERT INTO sites VALUES (1, 'north');
INSERT INTO usage VALUES ('ann', '2024-01-01', 1, 0.5, 1), ('bob', '2024-01-01', 10, 1.5, 1), ('ann', '2024-02-01', 100, 2.5, 1);
SELECT calc_totals_create('days', $$
    SELECT who, calc_bucket('1 day', at) AS day, sum(units), max(units), calc_agg(units, at) AS c, avg(units * 2), sum(load) AS load,
           last_by(units, at), variance(units) FROM usage WHERE units > 0 GROUP BY 1, 2 $$);
SELECT calc_totals_create('people', 'SELECT who, sum(sum), max(max), calc_combine_agg(c) AS c FROM days GROUP BY 1');
SELECT calc_totals_create('ever', 'SELECT sum(sum), max(max) FROM people');
SELECT calc_totals_create('by_site', 'SELECT name, count(*), min(units) FROM usage JOIN sites ON id = site GROUP BY 1');
SELECT * FROM calc_retire('usage', '2024-01-15');
ALTER TABLE usage ALTER units TYPE int;
ALTER TABLE sites ALTER name TYPE text;
ALTER VIEW people RENAME sum TO total;
COMMENT ON COLUMN people.max IS 'the most';
GRANT SELECT (who, max) ON people TO regress_reader;
CREATE VIEW names AS SELECT variance FROM days;
SELECT calc_totals_add_check('people', 'modest', 'max < 1000 AND total < 2000');
SELECT calc_close('usage', '2024-01-01');
CREATE POLICY own ON usage TO regress_reader USING (who = current_setting('app.who') AND EXISTS (SELECT FROM generate_series(1, 1) WHERE usage.who <> ''));
CREATE POLICY small ON usage FOR INSERT WITH CHECK (units < 2000);
ALTER TABLE usage ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;

SELECT calc_alter_column('usage', 'units', 'bigint'), calc_alter_column('usage', 'units', 'numeric'), calc_alter_column('usage', 'WHO', 'text'),
       calc_alter_column('usage', 'at', 'timestamp'), calc_alter_column('usage', 'load', 'double precision'),
       calc_alter_column('usage', 'site', 'int8'), calc_alter_column('sites', 'name', 'varchar(20)');
INSERT INTO usage VALUES ('ann', '2024-01-01 12:00', 0.5, 0.1, 1), ('a longer name', '2024-03-01', 0.25, 0, 1);
RESET ROLE;
SELECT who, day, sum, max, calc_sum(c), calc_last(c), round(avg, 2), load, last_by, round(variance, 3) FROM days ORDER BY 1, 2;
SELECT who, total, max, calc_min(c) FROM people ORDER BY 1;
SELECT * FROM ever, by_site;
SELECT attname, format_type(atttypid, atttypmod), attcollation::regcollation, col_description(attrelid, attnum)
FROM pg_attribute WHERE attrelid = 'people'::regclass ORDER BY attnum;
SELECT name, stale_partitions, (SELECT count(*) FROM calc_totals_verify(name)) AS wrong FROM calc_totals_status
WHERE name::text IN ('days', 'people', 'ever', 'by_site') ORDER BY name::text;

-- Grants, policies, checks and closed books all hold.
SET ROLE regress_reader;
SET app.who = 'bob';
SELECT who, max FROM people;
RESET ROLE;
SELECT polname, pg_get_expr(polwithcheck, polrelid) FROM pg_policy WHERE polrelid = 'usage'::regclass ORDER BY 1;
\set VERBOSITY terse
INSERT INTO usage VALUES ('bob', '2024-03-01', 1000.5, 0, 1);
INSERT INTO usage VALUES ('bob', '2023-12-31 23:00', 1, 0, 1);

-- Each refusal changes nothing.
\set VERBOSITY default
SELECT calc_alter_column('usage', 'units', 'bigint');
\set VERBOSITY terse
SELECT calc_alter_column('usage', 'units', 'float8');
SELECT calc_alter_column('usage', 'units', 'numeric(20, 2)');
SELECT calc_alter_column('usage', 'who', 'varchar(50)');
SELECT calc_alter_column('usage', 'at', 'timestamptz');
SELECT calc_alter_column('usage', 'units', 'numeric USING 0');
SELECT calc_alter_column('usage', 'units', 'numeric; DROP TABLE sites');
SELECT calc_alter_column('usage', 'units', 'no_such_type');
SELECT calc_alter_column('usage', 'nothing', 'int');
SELECT calc_alter_column('usage', 'ctid', 'int');
SELECT calc_alter_column('rest', 'units', 'numeric');
SELECT calc_alter_column('days', 'sum', 'numeric');
SET ROLE regress_reader;
SELECT calc_alter_column('usage', 'units', 'numeric');
RESET ROLE;
SELECT * FROM ever, by_site;

CREATE TABLE scores (at timestamptz, n int);
INSERT INTO scores VALUES ('2024-01-01', 15), ('2024-02-01', 17);
SELECT calc_totals_create('tens', 'SELECT n / 10 AS tens, calc_stats(n::bigint, at) AS c, max(n) FROM scores GROUP BY 1');
CREATE VIEW best AS SELECT max FROM tens;
SELECT calc_alter_column('scores', 'n', 'bigint');
DROP VIEW best;

-- Without history any type will do. A cast that only widened, as a restore writes them, goes.
BEGIN;
SELECT calc_alter_column('scores', 'n', 'float8');
INSERT INTO scores VALUES ('2024-03-01', 0.5);
SELECT tens, calc_sum(c) FROM tens ORDER BY 1;
ROLLBACK;

-- With history, 15 / 10 must not become 1.5.
SELECT * FROM calc_retire('scores', '2024-01-15', 'at');
\set VERBOSITY default
SELECT calc_alter_column('scores', 'n', 'numeric');
SELECT calc_alter_column('scores', 'n', 'bigint');
SELECT tens, calc_sum(c), max FROM tens;

-- Nor may "no. 7" become "no. 7.00", or a division in a function of the user's change.
CREATE TABLE tickets (id int, n int, at date);
INSERT INTO tickets VALUES (7, 15, '2024-01-01'), (7, 15, '2024-02-01');
CREATE FUNCTION tenth(anyelement) RETURNS anyelement IMMUTABLE LANGUAGE sql AS 'SELECT $1 / 10';
SELECT calc_totals_create('numbered', $$SELECT 'no. ' || id AS label, sum(tenth(n)) FROM tickets GROUP BY 1$$);
SELECT * FROM calc_retire('tickets', '2024-01-15', 'at');
SELECT calc_alter_column('tickets', 'id', 'numeric(12, 2)');
SELECT calc_alter_column('tickets', 'n', 'numeric');
SELECT calc_alter_column('tickets', 'id', 'numeric(12, 0)'), calc_alter_column('tickets', 'n', 'bigint');
TABLE numbered;

-- Standing rules stay, and so do results that were recomputed. New totals can take those whole.
CREATE TABLE visits (at date, who int);
INSERT INTO visits VALUES ('2024-01-01', 1), ('2024-01-01', 1), ('2024-01-01', 2), ('2024-02-01', 3);
\set visitors 'SELECT calc_bucket(''1 day'', at) AS day, count(DISTINCT who), array_agg(who ORDER BY who) FROM visits GROUP BY 1'
SELECT calc_totals_create('visitors', :'visitors');
SELECT calc_keep('visits', '1000 years'), calc_keep('visitors', '2000 years');
BEGIN;
SELECT calc_drop('visitors'), calc_alter_column('visits', 'at', 'text');
ROLLBACK;
SELECT * FROM calc_retire('visits', '2024-01-15');
SELECT calc_alter_column('visits', 'at', 'timestamp'), calc_alter_column('visits', 'who', 'bigint');
SELECT calc_totals_create('again', :'visitors');
SELECT calc_totals_create('all_visitors', 'SELECT count(DISTINCT who) FROM visits');
SELECT * FROM visitors FULL JOIN again USING (day) ORDER BY 1;
SELECT tgrelid::regclass, tgattr FROM pg_trigger WHERE tgname = 'calc_keep' AND tgrelid::regclass::text ~ '^visit' ORDER BY tgrelid;
INSERT INTO visits VALUES ('2024-01-01', 1);

SET client_min_messages = error;
DROP SCHEMA totals_alter CASCADE;
DROP ROLE regress_owner, regress_reader;
