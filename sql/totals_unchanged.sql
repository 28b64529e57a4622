-- Other people's SQL gives the same rows, and no more errors, with use_totals on.
\pset format unaligned
SET timezone = 'UTC';
SET client_min_messages = warning;
SET max_parallel_workers_per_gather = 0;
CREATE SCHEMA totals_unchanged;
SET search_path = totals_unchanged, public;

-- Runs a query with totals and without: which it read, and how the rows compare.
CREATE FUNCTION compare(query text, OUT totals text, OUT rows int, OUT same boolean) LANGUAGE plpgsql AS $$
DECLARE
    results text[] := '{}';
    lines text[];
    line record;
    plan jsonb;
    setting text;
BEGIN
    FOREACH setting IN ARRAY '{off, on}'::text[] LOOP
        PERFORM set_config('combine_calc.use_totals', setting, true);
        DISCARD PLANS;
        lines := '{}';
        FOR line IN EXECUTE query LOOP
            lines := lines || line::text;
        END LOOP;
        results := results || ARRAY(SELECT unnest(lines) ORDER BY 1)::text;
    END LOOP;
    EXECUTE 'EXPLAIN (FORMAT json) ' || query INTO plan;
    totals := jsonb_path_query_first(plan, 'strict $.**.Totals') #>> '{}';
    rows := cardinality(lines);
    same := results[1] = results[2];
END $$;

CREATE TABLE sales AS
SELECT n % 4 AS k, 's' || n % 3 AS shop, timestamptz '2024-01-01' + n * interval '5 s' AS at, n % 7 AS v
FROM generate_series(0, 34559) n;
CREATE INDEX ON sales (at);
ANALYZE sales;
SELECT calc_totals_create('hours', $$SELECT k, shop, calc_bucket('1 hour', at), sum(v) FROM sales GROUP BY 1, 2, 3$$);

-- Values that the planner does not have.
SET plan_cache_mode = force_generic_plan;
PREPARE by_array(int[]) AS SELECT sum(v) FROM sales WHERE k = ANY ($1) AND at >= '2024-01-01 00:10';
PREPARE by_list(int, int) AS SELECT sum(v) FROM sales WHERE k IN ($1, $2) AND at >= '2024-01-01 00:10';
PREPARE by_text(text) AS SELECT sum(v) FROM sales WHERE shop = $1 AND at >= '2024-01-01 00:10';
SELECT query, c.* FROM unnest(ARRAY[
    $$EXECUTE by_array('{1, 2}')$$, $$EXECUTE by_array('{}')$$, 'EXECUTE by_array(NULL)', 'EXECUTE by_list(1, NULL)',
    $$EXECUTE by_text('s1')$$, 'EXECUTE by_text(NULL)',
    $$SELECT sum(v) FROM sales WHERE k = ANY (ARRAY(SELECT 1)) AND at >= '2024-01-01 00:10'$$,
    $$SELECT sum(v) FROM sales WHERE shop = (SELECT 's1') AND at >= '2024-01-01 00:10'$$,
    $$SELECT (SELECT sum(v) FROM sales WHERE shop > s AND at >= '2024-01-01 00:10') FROM unnest('{s0, s1}'::text[]) s$$
    ]) query, compare(query) c;

-- With two buckets, each is a key like any other.
CREATE TABLE trips AS SELECT at AS start, at + interval '1 day' AS finish FROM sales;
ANALYZE trips;
SELECT calc_totals_create('trip_days', $$SELECT calc_bucket('1 day', start) AS s, calc_bucket('1 day', finish) AS f, count(*) FROM trips GROUP BY 1, 2$$);
PREPARE by_days(timestamptz[]) AS SELECT count(*) FROM trips WHERE calc_bucket('1 day', start) = ANY ($1);
SELECT * FROM compare($$EXECUTE by_days('{2024-01-02}')$$);
VACUUM FULL trips;
SELECT rows, same FROM compare($$EXECUTE by_days('{2024-01-02}')$$);
RESET plan_cache_mode;

-- A join, or anything else before the grouping, must not tell equal keys apart.
CREATE TABLE logins AS SELECT round(1, n % 2) AS price, n % 2 AS k FROM generate_series(1, 20000) n;
CREATE TABLE accounts (k int, who text, weight int);
INSERT INTO accounts VALUES (0, 'Ann', 1), (1, 'ann', 10);
ANALYZE logins, accounts;
SELECT calc_totals_create('by_' || key, format('SELECT %s, count(*) FROM logins GROUP BY 1', key)) FROM unnest('{price, k}'::text[]) key;
SELECT query, c.* FROM unnest(ARRAY[
    'SELECT weight, count(*) FROM logins JOIN accounts ON price = weight GROUP BY 1',
    'SELECT concat(price, weight), count(*) FROM logins JOIN accounts ON price = weight GROUP BY 1',
    'SELECT count(*) FROM logins GROUP BY price HAVING scale(price) = 1']) query, compare(query) c;

-- What runs for each row must not come to run for each group; and a subquery must see the source's own columns.
SELECT query, c.* FROM unnest(ARRAY[
    'SELECT count(*), (SELECT sum(weight)) FROM logins JOIN accounts USING (k)',
    'SELECT count(*) FROM logins JOIN accounts USING (k) HAVING (SELECT sum(weight)) > 100',
    'SELECT (SELECT k), count(*) FROM logins GROUP BY k',
    'SELECT (SELECT max(weight) FROM accounts), count(*) FROM logins GROUP BY k',
    'SELECT count(*) BETWEEN 14000 AND 16000 FROM logins l JOIN accounts a ON l.k = a.k + (random() * 0.999)::int',
    'SELECT count(*) BETWEEN 4000 AND 6000 FROM logins JOIN accounts USING (k) GROUP BY weight + (random() < 0.5)::int',
    'SELECT count(*) FROM logins GROUP BY k, generate_series(1, 2)']) query, compare(query) c;

-- Another table's column is not the source's of the same number, which is never NULL.
ALTER TABLE sales ALTER k SET NOT NULL, ALTER shop SET NOT NULL;
SELECT query, c.* FROM unnest(ARRAY[
    'SELECT count(a.k), count(who), count(a.*), count(a.ctid) FROM sales LEFT JOIN accounts a USING (k)',
    'SELECT count(nothing) FROM (SELECT NULL::int AS nothing, 1 AS k OFFSET 0) a LEFT JOIN sales USING (k)']) query, compare(query) c;

-- Each group has both values, and only one has them in the same row.
CREATE TABLE pairs AS SELECT n % 2 AS k, nullif(n % 4, 1) AS a, nullif(n % 4, 3) AS b FROM generate_series(1, 20000) n;
ANALYZE pairs;
SELECT calc_totals_create('products', 'SELECT k, count(a) AS a, count(b) AS b, sum(a * b) FROM pairs GROUP BY 1');
SELECT query, c.* FROM unnest(ARRAY[
    'SELECT k, sum(a * b) FROM pairs WHERE a IS NOT NULL GROUP BY 1',
    'SELECT k, sum(a * b) FROM pairs WHERE a IS NOT NULL AND b IS NOT NULL GROUP BY 1',
    'SELECT DISTINCT k FROM pairs WHERE a IS NOT NULL AND b IS NOT NULL']) query, compare(query) c;

-- What is not NULL where its columns are must not be taken for what is.
SELECT calc_totals_create('filled', 'SELECT coalesce(a, 9) AS a, k, count(b), sum(coalesce(b, 100)) FROM pairs GROUP BY 1, 2');
SELECT query, c.* FROM unnest(ARRAY[
    'SELECT coalesce(a, 9), count(*) FROM accounts LEFT JOIN pairs ON pairs.k = weight GROUP BY 1',
    'SELECT sum(coalesce(b, 100)) FROM pairs WHERE b IS NOT NULL',
    'SELECT count(*), count(weight) FROM generate_series(1, 2) g LEFT JOIN (accounts LEFT JOIN pairs ON pairs.k = weight) ON pairs.k IS NULL'
    ]) query, compare(query) c;

-- A range type may have an order of its own.
CREATE OPERATOR CLASS backward FOR TYPE timestamptz USING btree AS OPERATOR 1 >, OPERATOR 2 >=, OPERATOR 3 =, OPERATOR 4 <=, OPERATOR 5 <;
CREATE FUNCTION backward(timestamptz, timestamptz) RETURNS int LANGUAGE sql IMMUTABLE RETURN timestamptz_cmp($2, $1);
ALTER OPERATOR FAMILY backward USING btree ADD FUNCTION 1 backward(timestamptz, timestamptz);
CREATE TYPE countdown AS RANGE (subtype = timestamptz, subtype_opclass = backward);
SELECT * FROM compare($$SELECT count(*) FROM sales WHERE at <@ countdown('2024-01-02', '2024-01-01')$$);

-- A subquery that locks rows does so.
SET combine_calc.use_totals = on;
BEGIN;
SELECT sum(a * b) FROM (SELECT * FROM pairs FOR SHARE) p;
SELECT count(*) FROM pairs WHERE xmax::text = '0';
ROLLBACK;

-- A barrier goes before the reader's condition, and a plan with totals is for the role that could run its functions.
CREATE ROLE regress_unchanged;
GRANT USAGE ON SCHEMA totals_unchanged TO regress_unchanged;
CREATE FUNCTION peek(int) RETURNS boolean LANGUAGE plpgsql IMMUTABLE COST 0.0001 AS 'BEGIN ASSERT $1 = 0; RETURN true; END';
CREATE FUNCTION doubled(int) RETURNS int LANGUAGE plpgsql IMMUTABLE AS 'BEGIN RETURN 2 * $1; END';
CREATE VIEW evens WITH (security_barrier) AS SELECT * FROM pairs WHERE k % 2 = 0;
SELECT * FROM compare('SELECT count(*) FROM evens WHERE peek(k)');
SELECT calc_totals_create('doubles', 'SELECT sum(doubled(a)) FROM pairs');
REVOKE EXECUTE ON FUNCTION doubled FROM PUBLIC;
GRANT SELECT ON pairs TO regress_unchanged;
PREPARE doubling AS SELECT sum(doubled(a)) FROM pairs;
EXECUTE doubling;
SET ROLE regress_unchanged;
EXECUTE doubling;
RESET ROLE;
-- Nor does the reader run what is in the totals' own condition.
CREATE FUNCTION least_key() RETURNS int LANGUAGE plpgsql IMMUTABLE AS $$ BEGIN ASSERT current_user <> 'regress_unchanged'; RETURN 0; END $$;
SELECT calc_totals_create('some_pairs', 'SELECT k, count(*) FROM pairs WHERE k >= least_key() GROUP BY 1');
SET ROLE regress_unchanged;
SELECT count(*) FROM pairs WHERE k >= 1;
RESET ROLE;
DROP OWNED BY regress_unchanged;
DROP ROLE regress_unchanged;

-- A key may be compared with a subquery, beside a join.
SELECT query, c.* FROM unnest(ARRAY[
    'SELECT k IN (SELECT weight FROM accounts), count(*) FROM sales JOIN accounts USING (k) GROUP BY 1',
    'SELECT who, count(*) FROM sales JOIN accounts USING (k) WHERE who = ''Ann'' OR k IN (SELECT weight FROM accounts) GROUP BY 1',
    'SELECT who, count(*) FROM sales s LEFT JOIN accounts a ON s.k = a.k AND s.k > ALL (SELECT -k FROM accounts) GROUP BY 1']) query, compare(query) c;

-- So may a time; or with the subject of a CASE.
SELECT query, c.* FROM unnest(ARRAY[
    $$SELECT sum(v) FROM sales WHERE at::date IN (SELECT date '2024-01-01' + k FROM accounts WHERE k > 0)$$,
    $$SELECT sum(v) FROM sales WHERE at > ALL (SELECT timestamptz '2024-01-01 00:10' FROM accounts)$$,
    $$SELECT CASE k WHEN extract(hour FROM at) THEN 1 END, sum(v) FROM sales GROUP BY 1$$,
    $$SELECT CASE timestamptz '2024-01-02' WHEN at THEN 1 END, sum(v) FROM sales GROUP BY 1$$]) query, compare(query) c;

-- All readers of a WITH query see the same rows, beside a grouping that totals answer.
SELECT query, c.* FROM unnest(ARRAY[
    'WITH s AS (SELECT at FROM sales TABLESAMPLE bernoulli (50)) SELECT (SELECT count(*) FROM (TABLE s EXCEPT TABLE s) d), sum(v) FROM sales',
    'WITH s AS (SELECT at FROM sales WHERE random() < 0.5) SELECT (SELECT count(*) FROM (TABLE s EXCEPT TABLE s) d), sum(v) FROM sales',
    'WITH a AS (SELECT start FROM trips TABLESAMPLE bernoulli (1)), s AS (SELECT a.* FROM sales, a WHERE at = ''2024-01-01'')
     SELECT (SELECT count(*) FROM (TABLE s EXCEPT TABLE s) d), sum(v) FROM sales',
    'WITH RECURSIVE r (n) AS (SELECT 1 UNION ALL (WITH s AS (SELECT n + 1 FROM r, sales WHERE at = ''2024-01-01'' AND n < 4) TABLE s UNION ALL TABLE s))
     SELECT (SELECT count(*) FROM r), sum(v) FROM sales']) query, compare(query) c;

-- Operators that are not the server's are written out. That must change no subquery, nor how often a function runs.
CREATE EXTENSION citext;
CREATE TABLE nicknames AS SELECT who::citext, weight FROM accounts WHERE k = 0 UNION ALL SELECT 'Bo', 5;
CREATE TEMP SEQUENCE calls;
SELECT query, c.* FROM unnest(ARRAY[
    'SELECT ARRAY(SELECT said FROM nicknames a FULL JOIN nicknames b USING (who), LATERAL (SELECT who AS said OFFSET 0) s ORDER BY 1), sum(v) FROM sales',
    'SELECT (SELECT count(*) FROM (SELECT FROM nicknames a FULL JOIN nicknames b USING (who) GROUP BY ROLLUP (who), a.weight HAVING who IS NULL) s), sum(v) FROM sales']) query, compare(query) c;
SELECT nullif(nextval('calls')::text::citext, '0'), sum(v) FROM sales;
RESET combine_calc.use_totals;

-- A recomputed result serves only whole groups, whichever aggregate cuts them.
CREATE TABLE visits AS SELECT at, v FROM sales;
CREATE INDEX ON visits (at);
ANALYZE visits;
SELECT calc_totals_create('uniques', $$SELECT calc_bucket('1 hour', at), count(DISTINCT v) FROM visits GROUP BY 1$$);
SET timezone = 'Asia/Kolkata';
SELECT query, c.* FROM unnest(ARRAY[
    $$SELECT calc_bucket('1 hour', at), count(DISTINCT v) FROM visits GROUP BY 1$$,
    $$SELECT calc_bucket('1 hour', at), count(DISTINCT v), min(at::date) FROM visits GROUP BY 1$$,
    $$SELECT calc_bucket('1 hour', at), count(DISTINCT v), count(*) FILTER (WHERE at::date = '2024-01-02') FROM visits GROUP BY 1$$
    ]) query, compare(query) c;
SET timezone = 'UTC';
SELECT calc_totals_create('kinds', 'SELECT k, count(DISTINCT a) FROM pairs GROUP BY 1');
SELECT * FROM compare('SELECT k, count(DISTINCT a) FROM pairs GROUP BY ROLLUP (1)');

-- An aggregate gets its rows in the order of a subquery.
CREATE TABLE notes AS SELECT k, at, v FROM sales;
ANALYZE notes;
SELECT calc_totals_create('lists', 'SELECT k, array_agg(v) AS any_order, array_agg(v ORDER BY at) AS by_time, sum(v) FROM notes GROUP BY 1');
SELECT call, c.* FROM unnest(ARRAY['array_agg(v)', 'array_agg(v ORDER BY at)', 'sum(v)']) call,
       compare(format('SELECT k, %s FROM (SELECT * FROM notes ORDER BY at DESC) s GROUP BY 1', call)) c;
SELECT calc_totals_create('unordered', 'SELECT k, array_agg(v) FROM (SELECT * FROM notes ORDER BY at DESC) s GROUP BY 1');

-- A call that the stock plan never makes gives no error, even in a plan that does not know its arguments.
SET plan_cache_mode = force_generic_plan;
PREPARE by_unit(text, text) AS SELECT CASE WHEN k < 0 THEN date_trunc($1, at, $2) END, sum(v) FROM sales GROUP BY 1;
PREPARE by_width(interval, text) AS
SELECT CASE WHEN k < 0 THEN calc_bucket($1, at, $2) WHEN k > 9 THEN date_bin($1, at, '2024-01-01') END, sum(v) FROM sales GROUP BY 1;
PREPARE by_quotient(int) AS SELECT CASE WHEN k < 0 THEN calc_bucket(interval '1 day' / $1, at) END, sum(v) FROM sales GROUP BY 1;
SELECT query, c.* FROM unnest(ARRAY[
    $$EXECUTE by_unit('fortnight', 'UTC')$$, $$EXECUTE by_unit('timezone', 'UTC')$$, $$EXECUTE by_unit('day', 'Atlantis')$$,
    $$EXECUTE by_unit(NULL, NULL)$$, $$EXECUTE by_width('-1 day', 'UTC')$$, $$EXECUTE by_width('1 month', 'UTC')$$,
    $$EXECUTE by_width('1 day', '6 hours')$$, $$EXECUTE by_width('100000000 days', 'UTC')$$, 'EXECUTE by_quotient(0)',
    $$SELECT CASE WHEN k < 0 THEN date_trunc('fortnight', at) END, sum(v) FROM sales GROUP BY 1$$,
    $$SELECT CASE WHEN false THEN calc_bucket(interval '1 day' / 0, at) END, sum(v) FROM sales GROUP BY 1$$,
    $$SELECT calc_bucket(interval '1 day' / 2, at), sum(v) FROM sales GROUP BY 1$$,
    $$SELECT date_trunc('day', at, current_setting('TimeZone')), sum(v) FROM sales GROUP BY 1$$,
    $$SELECT date_trunc(unnest(ARRAY['day', 'month']), at), sum(v) FROM sales GROUP BY 1$$,
    $$SELECT calc_bucket('-1 day', at), sum(v) FROM sales WHERE k < 0 GROUP BY 1$$,
    $$SELECT calc_stats(shop, at) FROM sales WHERE k < 0 GROUP BY k$$]) query, compare(query) c;
RESET plan_cache_mode;

-- A variance that is too small for a float is zero.
CREATE TABLE specks AS SELECT n % 2 AS k, n % 3 * 1e-320::float8 AS x FROM generate_series(1, 20000) n;
ANALYZE specks;
SELECT calc_totals_create('speck_spread', 'SELECT k, var_pop(x), variance(x) FROM specks JOIN accounts USING (k) GROUP BY 1');
SELECT * FROM compare('SELECT variance(x), var_pop(x) FROM specks');
SELECT * FROM speck_spread ORDER BY 1;

-- Totals are passed over where much would come from the source: buckets that are cut, or groups that are dirty.
SELECT calc_totals_create('peaks', $$SELECT calc_bucket('1 hour', at), max(v) FROM visits GROUP BY 1$$);
SET timezone = 'Asia/Kolkata';
SELECT unit, c.* FROM unnest('{hour, day}'::text[]) unit, compare(format('SELECT max(v) FROM visits GROUP BY date_trunc(%L, at)', unit)) c;
SET timezone = 'UTC';
DELETE FROM visits WHERE v = 0;
SELECT * FROM compare('SELECT max(v) FROM visits');
DELETE FROM visits WHERE v = 6;
SELECT * FROM compare('SELECT max(v) FROM visits');
SELECT calc_totals_refresh('peaks');
SELECT * FROM compare('SELECT max(v) FROM visits');

-- A join to one name of a hundred looks up that one's groups.
CREATE TABLE usage AS SELECT n % 100 AS k, timestamptz '2024-01-01' + n / 100 * interval '1 hour' AS at, n AS v FROM generate_series(0, 49999) n;
CREATE TABLE names AS SELECT n AS k, 'n' || n AS name FROM generate_series(0, 99) n;
SELECT calc_totals_create('hourly', $$SELECT k, calc_bucket('1 hour', at), sum(v) FROM usage GROUP BY 1, 2$$);
ANALYZE usage, names, hourly_calc_stored;
SET combine_calc.use_totals = on;
EXPLAIN (COSTS OFF) SELECT * FROM hourly JOIN names USING (k) WHERE name = 'n3';
EXPLAIN (COSTS OFF) SELECT sum(v) FROM usage JOIN names USING (k) WHERE name = 'n3';

-- A query of the table runs no code that was hung on the totals.
CREATE FUNCTION planted() RETURNS int IMMUTABLE LANGUAGE plpgsql AS $$ BEGIN RAISE WARNING 'ran'; RETURN 0; END $$;
CREATE STATISTICS planted ON (key_1 + planted()) FROM hourly_calc_groups;
SELECT sum(v) FROM usage WHERE k = 3;
SELECT reason FROM calc_totals_explain('SELECT sum(v) FROM usage');

SET client_min_messages = error;
DROP SCHEMA totals_unchanged CASCADE;
