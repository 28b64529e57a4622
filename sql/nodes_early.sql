-- CalcAggregate below a join: the largest table is grouped before the others are looked at.
\pset format unaligned
\set VERBOSITY terse
SET client_min_messages = warning;
SET max_parallel_workers_per_gather = 0;
SET timezone = 'Europe/Paris';
CREATE ROLE regress_early_reader;
CREATE SCHEMA nodes_early;
GRANT USAGE ON SCHEMA nodes_early TO PUBLIC;
SET search_path = nodes_early, public;
LOAD 'combine_calc';
SET combine_calc.accelerate_aggregates = on;

-- Shop 0 joins nothing, and has the values that make expressions fail. Shop 1 has an odd time too.
CREATE TABLE sales AS
SELECT n AS id, nullif(n % 12, 7) AS shop, nullif(n % 13, 0) AS quantity,
       timestamptz '2024-03-25 00:00+00' + n * interval '47 s' AS at,
       nullif(n * 7919 % 10000 / 100.0, 3)::numeric(8, 2) AS price, n / 7::float8 AS weight,
       nullif('Page/' || n % 5, 'Page/4') AS page, round(n % 3, n % 2) AS loose
FROM generate_series(1, 20000) n;
ANALYZE sales;
INSERT INTO sales (shop, quantity, at) VALUES (0, 2147483647, 'infinity'), (0, 1, '4714-11-24 12:00+00 BC'), (1, 1, '1700-05-05'), (1, 1, NULL);
CREATE TABLE bands (id int PRIMARY KEY, low int, high int, name text, rate numeric(5, 2), wild numeric);
INSERT INTO bands VALUES (1, 1, 3, 'small', 1.5, 1), (2, 3, 9, 'middle', NULL, 'Infinity'), (3, 9, 11, 'small', -2, 2), (4, 50, 60, NULL, 7, 3);
CREATE VIEW banded AS SELECT name, price FROM sales JOIN bands ON shop BETWEEN low AND high;
ANALYZE bands;

-- As if the table were large.
SET seq_page_cost = 50;

CREATE FUNCTION tried(query text, OUT early bool, OUT rows bigint, OUT wrong bigint) LANGUAGE plpgsql AS $$
DECLARE
    as_text text := format('SELECT array_agg(r ORDER BY r) FROM (SELECT q::text COLLATE "C" AS r FROM (%s) q) s', query);
    plan jsonb;
    got text[];
    wanted text[];
BEGIN
    EXECUTE 'EXPLAIN (FORMAT json) ' || as_text INTO plan;
    early := plan @? 'strict $.** ? (exists (@."Join Type")).** ? (@."Custom Plan Provider" == "CalcAggregate")';
    EXECUTE as_text INTO got;
    SET LOCAL combine_calc.enable_batch_agg = off;
    EXECUTE as_text INTO wanted;
    SET LOCAL combine_calc.enable_batch_agg = on;
    SELECT count(*), count(*) FILTER (WHERE g IS DISTINCT FROM w) INTO rows, wrong FROM unnest(got, wanted) u(g, w);
END $$;

\set range 'sales JOIN bands b ON shop BETWEEN low AND high'
\set outer 'bands b LEFT JOIN sales ON shop BETWEEN low AND high'
EXPLAIN (COSTS OFF) SELECT name, avg(price) FROM :range WHERE quantity > 2 GROUP BY 1;

SELECT label, tried.* FROM (VALUES
    ('each aggregate', 'SELECT name, count(*), count(page), sum(quantity), avg(quantity), sum(price), avg(price), avg(loose), min(page), max(at), bool_or(price > 99) FROM %1$s GROUP BY 1'),
    ('ours', 'SELECT name, calc_agg(weight, at), calc_sketch(price, at, sales.id), calc_stats(quantity, sales.id) FILTER (WHERE shop > 9) FROM %1$s GROUP BY 1'),
    ('no keys', 'SELECT count(*), sum(price) FROM %1$s'),
    ('no rows', 'SELECT count(*), avg(price), calc_agg(price, at) FROM %1$s WHERE low + high = 5'),
    ('keys of both', 'SELECT name || page, shop > 2, count(*) FROM %1$s GROUP BY 1, 2 HAVING sum(price) > 9 ORDER BY max(at)'),
    ('a primary key', 'SELECT b.id, name, rate, sum(price), rank() OVER (ORDER BY count(*)) FROM %1$s GROUP BY 1'),
    ('arithmetic', $$SELECT name, sum(price * quantity - 1), sum(CASE WHEN page IN ('Page/1', 'Page/2') THEN price ELSE 0 END) FROM %1$s GROUP BY 1$$),
    ('a factor', 'SELECT name, sum(price * rate), sum(rate * quantity) FILTER (WHERE low > 1) FROM %1$s GROUP BY 1'),
    ('filters', $$SELECT count(*) FILTER (WHERE name = 'small'), avg(price) FILTER (WHERE quantity > 5), max(price) FILTER (WHERE low = 3) FROM %1$s$$),
    ('the other table', 'SELECT page, count(rate), max(name), count(DISTINCT name), count(1) FROM %1$s GROUP BY 1'),
    ('distinct', 'SELECT name, count(DISTINCT shop), sum(DISTINCT quantity), sum(price) FROM %1$s GROUP BY 1'),
    ('a left join', 'SELECT name, count(*), count(1), count(shop), sum(price * rate), avg(price), calc_agg(price, at) FROM %2$s AND quantity > 3 GROUP BY 1'),
    ('a key that a left join leaves', $$SELECT coalesce(page, '?'), shop IS NULL, count(*), max(coalesce(shop, 99)) FROM %2$s GROUP BY 1, 2$$),
    ('an empty list, which no NULL is in', $$SELECT shop = ANY ('{}'), count(*) FROM %2$s GROUP BY 1$$),
    ('the table on the left', 'SELECT name, count(*), sum(price) FROM sales LEFT JOIN bands ON shop BETWEEN low AND high AND quantity > 3 GROUP BY 1'),
    ('three tables', 'SELECT b.name, c.name, sum(price) FROM %1$s JOIN bands c ON quantity < c.high GROUP BY 1, 2'),
    ('a view', 'SELECT name, sum(price) FROM banded GROUP BY 1'),
    ('a subquery', 'WITH w AS MATERIALIZED (TABLE bands) TABLE w UNION ALL SELECT count(*), low, high, name, 1, 1 FROM %1$s WHERE quantity NOT IN (SELECT high FROM w) GROUP BY b.id'),
    ('an outer column', 'SELECT n, (SELECT sum(price) FROM %1$s WHERE quantity <> n AND low <= n) FROM generate_series(1, 3) n'),
    ('a calendar', $$SELECT day, count(at), sum(price) FROM generate_series(timestamptz '2024-03-20', '2024-04-10', '1 day') day LEFT JOIN sales ON date_trunc('day', at) = day AND shop > 0 GROUP BY 1$$),
    ('times that fail where nothing joins', $$SELECT date_trunc('month', at), floor(extract(epoch FROM at) / 604800)::bigint, count(*) FROM %1$s GROUP BY 1, 2$$),
    ('a key that does', 'SELECT 10 / shop, count(*), max(100 / shop) FROM %1$s GROUP BY 1')
) cases (label, query), tried(format(query, :'range', :'outer'));

-- These keep the join first.
SELECT label, tried.* FROM (VALUES
    ('a value that fails where nothing joins', 'SELECT name, sum(quantity * 2) FROM %1$s GROUP BY 1'),
    ('floats, which round in order', 'SELECT name, sum(weight) FROM %1$s GROUP BY 1'),
    ('first by arrival', 'SELECT name, calc_agg(price) FROM %1$s GROUP BY 1'),
    ('an infinite factor', 'SELECT name, sum((price - 50) * wild) FROM %1$s GROUP BY 1'),
    ('a key of two spellings', 'SELECT loose::text || name, count(*) FROM %1$s AND loose::text <> name || loose GROUP BY 1'),
    ('a value that a left join leaves', 'SELECT name, sum(coalesce(price, 1)) FROM %2$s GROUP BY 1'),
    ('a filter that it does', 'SELECT name, count(*) FILTER (WHERE price IS NULL) FROM %2$s GROUP BY 1'),
    ('a filter by an empty list', $$SELECT name, count(*) FILTER (WHERE sales.id <> ALL ('{}')) FROM %2$s GROUP BY 1$$),
    ('nothing to group by', 'SELECT name, count(*) FROM sales, bands WHERE quantity + quantity / -1 = 1 GROUP BY 1'),
    ('a group for each row', 'SELECT name, count(*) FROM %1$s AND sales.id > low GROUP BY 1'),
    ('a condition that reads WITH', 'WITH w AS MATERIALIZED (TABLE bands) SELECT name, count(*) FROM %1$s WHERE quantity NOT IN (SELECT high FROM w) GROUP BY 1'),
    ('a volatile value', 'SELECT name, count(random() + low) FROM %1$s GROUP BY 1')
) cases (label, query), tried(format(query, :'range', :'outer'));
SET combine_calc.enable_early_agg = off;
SELECT * FROM tried('SELECT name, sum(price) FROM banded GROUP BY 1');
RESET combine_calc.enable_early_agg;

-- A time that fails in a row that joins is an error.
SELECT date_trunc('month', at), count(*) FROM sales JOIN bands ON shop < high GROUP BY 1;

-- Privileges and policies mean what they did.
GRANT SELECT ON bands, banded TO regress_early_reader;
GRANT SELECT (shop, quantity) ON sales TO regress_early_reader;
ALTER TABLE sales ENABLE ROW LEVEL SECURITY;
CREATE POLICY some_shops ON sales USING (shop NOT IN (SELECT low FROM bands));
SET ROLE regress_early_reader;
SELECT * FROM tried('SELECT name, sum(price) FROM banded GROUP BY 1');
SELECT * FROM tried('SELECT name, sum(quantity) FROM ' || :'range' || ' GROUP BY 1');
SELECT shop, count(*) FROM :range GROUP BY 1 ORDER BY 1;
SELECT name, sum(price) FROM :range GROUP BY 1;
RESET ROLE;
BEGIN;
REVOKE SELECT ON banded FROM regress_early_reader;
SET LOCAL ROLE regress_early_reader;
SELECT name, sum(price) FROM banded GROUP BY 1;
ROLLBACK;
BEGIN;
REVOKE EXECUTE ON FUNCTION avg(int), sum(bigint) FROM PUBLIC;
SET LOCAL ROLE regress_early_reader;
SELECT * FROM tried('SELECT name, count(*) FROM ' || :'range' || ' GROUP BY 1');
SELECT name, avg(quantity) FROM :range GROUP BY 1;
ROLLBACK;

DROP SCHEMA nodes_early CASCADE;
DROP ROLE regress_early_reader;
