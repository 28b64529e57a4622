-- Totals: what a query may hold, and the life of the view.
SET timezone = 'UTC';
SET datestyle = 'ISO';
SET intervalstyle = 'postgres';
CREATE SCHEMA totals;
SET search_path = totals, public;

CREATE TABLE sales (shop text, at timestamptz, amount numeric(9, 2));
INSERT INTO sales VALUES ('a', '2024-01-01 09:10', 10), ('a', '2024-01-01 09:50', 2.5), ('b', '2024-01-01 10:00', 7);

SELECT calc_totals_create('hourly', $$
    SELECT shop, calc_bucket('1 hour', at) AS hour, count(*) AS n, sum(amount), max(amount)
    FROM sales WHERE amount > 0 GROUP BY 1, 2; $$);
CREATE INDEX ON sales (shop, at);
SELECT * FROM hourly ORDER BY 1, 2;

-- One statement logs one row for each group, and the view has them at once.
INSERT INTO sales VALUES ('a', '2024-01-01 09:20', 1), ('a', '2024-01-01 09:30', 1), (NULL, NULL, 4), ('c', NULL, -1);
DELETE FROM sales WHERE shop = 'b';
SELECT * FROM hourly ORDER BY 1, 2;
SELECT name, source, pending_rows, last_refresh <= now() AS refreshed, frozen_before, stale_partitions FROM calc_totals_status;
SELECT calc_totals_refresh('hourly');
SELECT calc_totals_refresh();
SELECT pending_rows FROM calc_totals_status;
SELECT * FROM hourly ORDER BY 1, 2;

-- An update that touches no input logs nothing.
ALTER TABLE sales ADD note text;
UPDATE sales SET note = 'seen', amount = amount;
SELECT pending_rows FROM calc_totals_status;

-- verify finds totals that were tampered with, and rebuild puts them right.
SELECT * FROM calc_totals_verify('hourly');
UPDATE hourly_calc_stored SET rows = 99 WHERE key_1 = 'a';
UPDATE hourly_calc_stored SET key_1 = 'z' WHERE key_1 IS NULL;
SELECT * FROM calc_totals_verify('hourly');
SELECT calc_totals_rebuild('hourly');
SELECT * FROM calc_totals_verify('hourly');

-- Everything can be renamed or moved.
CREATE SCHEMA "totals {1}";
ALTER TABLE sales RENAME amount TO "key_1 %s";
ALTER TABLE sales RENAME TO "it's";
ALTER VIEW hourly RENAME TO "by ""hour""";
ALTER VIEW "by ""hour""" RENAME n TO sold;
ALTER VIEW "by ""hour""" SET SCHEMA "totals {1}";
UPDATE "it's" SET "key_1 %s" = 20 WHERE "key_1 %s" = 10;
SELECT * FROM "totals {1}"."by ""hour""" ORDER BY 1, 2;
SELECT calc_totals_refresh();
SELECT calc_drop('"totals {1}"."by ""hour"""');
DROP SCHEMA "totals {1}";
SELECT count(*) FROM pg_trigger WHERE tgrelid = '"it''s"'::regclass;
DROP TABLE "it's";

-- Each query below must match its totals in rows and column types, through every stage.
CREATE TYPE mood AS ENUM ('low', 'high');
CREATE TYPE pair AS (a int, b int);
CREATE DOMAIN known_mood AS mood NOT NULL;
CREATE DOMAIN cents AS bigint CHECK (VALUE >= 0);
CREATE FUNCTION parity(int) RETURNS text LANGUAGE plpgsql IMMUTABLE AS $$ BEGIN RETURN $1 % 2; END $$;
CREATE TABLE things (
    id int, small int2, big cents, exact numeric, approx float8, single real, cash money, took interval,
    name varchar(10) COLLATE "C", code char(3), long text, doc jsonb, tags int[], mood known_mood, pair pair,
    at timestamptz, local timestamp, day date, state calc, twice int GENERATED ALWAYS AS (id * 2) STORED);
CREATE INDEX ON things (id);
CREATE PROCEDURE add_things(first int, last int) LANGUAGE sql AS $$
    INSERT INTO things
    SELECT n, nullif(n % 5, 4), n * 1e15, round(n / 7.0, n % 4), n / 8.0, n / 4.0, n::money, n * interval '25 hours',
           (ARRAY['a', 'B', NULL])[n % 3 + 1], n % 4, (SELECT string_agg(md5(i || '-' || n % 3), '') FROM generate_series(1, n % 3 * 200) i),
           jsonb_build_object('k', n % 2), ARRAY[n % 3], (enum_range(NULL::mood))[n % 2 + 1],
           (ARRAY[NULL, (NULL, NULL), (1, NULL)]::pair[])[n % 3 + 1], at, at, at, (SELECT calc_agg(v, k) FROM (VALUES (n, at)) one (v, k))
    FROM generate_series(first, last) n,
         LATERAL (SELECT CASE n % 11 WHEN 0 THEN NULL WHEN 1 THEN timestamptz 'infinity' WHEN 2 THEN '-infinity'
                                     ELSE timestamptz '2024-03-20' + n * interval '7 hours' END) t (at) $$;
CREATE TABLE queries (id serial, query text);
INSERT INTO queries (query) VALUES
    ('SELECT count(*), count(small) AS some, sum(small), avg(small), min(name), calc_agg(id, id) FROM things'),
    ('SELECT count(*), sum(id), calc_agg(id, at), calc_combine_agg(state), max(at) FROM things WHERE id < 0'),
    ('SELECT small, sum(id) a, sum(big) b, sum(exact) c, sum(approx) d, sum(single) e, sum(cash) f, sum(took) g FROM things GROUP BY 1'),
    ('SELECT small, avg(id) a, avg(big) b, avg(exact) c, avg(approx) d, avg(single) e, avg(took) f FROM things GROUP BY 1'),
    ('SELECT name, min(code) a, max(name) b, max(tags) c, min(at) d, max(took) e, min(cash) f, max(mood::mood) g, max(long) h FROM things GROUP BY 1'),
    ('SELECT code, calc_agg(name, at) a, calc_agg(doc, day, id) b, calc_agg(exact, local) c, calc_combine_agg(state) d FROM things GROUP BY 1'),
    ('SELECT mood, sum(12 / small) FILTER (WHERE small <> 0) a, count(*) FILTER (WHERE id > 999) b, calc_agg(id, id) FILTER (WHERE id > 999) c FROM things GROUP BY 1'),
    ('SELECT pair, tags, doc, count(*) FROM things GROUP BY 1, 2, 3'),
    ('SELECT long, count(*), sum(twice) FROM things GROUP BY 1'),
    ('SELECT round(id % 2, id % 3) AS spelled_three_ways, count(*) FROM things GROUP BY 1'),
    ('SELECT count(*), max(id) FROM things GROUP BY small, name'),
    ('SELECT name, code FROM things t GROUP BY t.code, name'),
    ('SELECT parity(id), sum(id::cents) FROM things WHERE name IN (''a'', ''B'') GROUP BY 1'),
    ('SELECT calc_bucket(timezone => ''Europe/Paris'', width => ''1 day'', at => at), count(*) FROM things GROUP BY 1'),
    ('SELECT calc_bucket(''1 month'', day) a, calc_bucket(''2 days'', local, shift => ''1 h'') b, count(*) FROM things GROUP BY 1, 2'),
    ('SELECT calc_bucket(took, at), date_trunc(''week'', local), count(*) FROM things GROUP BY 1, 2');

CREATE FUNCTION differs(id int, query text) RETURNS bool LANGUAGE plpgsql AS $$
DECLARE
    result bool;
BEGIN
    EXECUTE format('SELECT EXISTS ((TABLE t%1$s EXCEPT ALL %2$s) UNION ALL (%2$s EXCEPT ALL TABLE t%1$s))', id, query) INTO result;
    RETURN result OR EXISTS (SELECT FROM calc_totals_verify('t' || id));
END $$;
CREATE VIEW wrong AS SELECT count(*) AS queries, array_agg(id) FILTER (WHERE differs(id, query)) AS wrong FROM queries;

SET client_min_messages = warning;
SELECT count(calc_totals_create('t' || id, query)) FROM queries;
TABLE wrong;
CALL add_things(1, 1500);
TABLE wrong;
SELECT calc_totals_refresh() > 0;
CALL add_things(1501, 1530);
TABLE wrong;
SELECT calc_totals_refresh() > 0;
TABLE wrong;

-- Few enough to be recomputed one by one; they take in every sort of NULL and infinite key.
DELETE FROM things WHERE id = 11;
TABLE wrong;
SELECT calc_totals_refresh() > 0;
DELETE FROM things WHERE id = 1;
TABLE wrong;
SELECT calc_totals_refresh() > 0;
UPDATE things SET id = id + 5000, small = 9, at = '2024-03-31 12:00' WHERE id = 39;
TABLE wrong;
SELECT calc_totals_refresh() > 0;
TABLE wrong;
DELETE FROM things;
TABLE wrong;
SELECT calc_totals_refresh() >= 0;
TABLE wrong;

SELECT count(*) AS columns, count(*) FILTER (WHERE (v.attname, v.atttypid, v.atttypmod, v.attcollation) IS DISTINCT FROM
                                                    (q.attname, q.atttypid, q.atttypmod, q.attcollation)) AS unlike
FROM queries
JOIN pg_attribute v ON v.attrelid = ('t' || id)::regclass
JOIN pg_attribute q ON q.attrelid = ('t' || id || '_calc_query')::regclass AND q.attnum = v.attnum;

-- Float sums are exact, so a huge value leaves no trace.
CREATE TABLE floats (id int, value float8);
SELECT calc_totals_create('float_sum', 'SELECT sum(value), avg(value) FROM floats');
INSERT INTO floats VALUES (1, 1e20), (2, 1), (3, -1e20), (4, 'NaN');
TABLE float_sum;
DELETE FROM floats WHERE id = 4;
TABLE float_sum;

-- Calcs that are replaced by ones of the other kind.
CREATE TABLE minutes (id int, state calc);
SELECT calc_totals_create('days', 'SELECT id, calc_combine_agg(state) FROM minutes GROUP BY 1');
INSERT INTO minutes VALUES (1, '{"sum": 1}');
SELECT calc_totals_refresh('days');
UPDATE minutes SET state = '{"sum": 2, "kind": "float8"}';
TABLE days;
SELECT calc_totals_refresh('days');
TABLE days;

-- Whatever is dropped with CASCADE takes the totals and leaves the rest whole.
DROP VIEW days CASCADE;
DROP TABLE float_sum_calc_log CASCADE;
DROP FUNCTION parity CASCADE;
ALTER TABLE things DROP long CASCADE;
INSERT INTO minutes VALUES (2, NULL);
INSERT INTO floats VALUES (5, 5);
INSERT INTO things (id, mood, took) VALUES (1, 'low', '1 day');
SELECT count(*) FROM calc_totals_status;
DROP TABLE things, floats, minutes CASCADE;
SELECT relname FROM pg_class WHERE relnamespace = 'totals'::regnamespace ORDER BY 1;
DROP SCHEMA totals CASCADE;
