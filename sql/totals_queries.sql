-- Expressions, joins, recomputed aggregates and tiers, and how each is read.
\pset format unaligned
SET timezone = 'UTC';
SET datestyle = 'ISO';
SET client_min_messages = warning;
CREATE SCHEMA totals_queries;
SET search_path = totals_queries, public;

CREATE TABLE shops (id int PRIMARY KEY, town text);
CREATE TABLE sales (shop int, at timestamptz, item text, amount numeric);
INSERT INTO shops VALUES (1, 'Ayr'), (2, 'Ayr'), (3, 'Bath');
INSERT INTO sales VALUES (1, '2024-01-31 09:10', 'tea', 2), (1, '2024-01-31 09:20', 'jam', 4), (2, '2024-01-31 10:00', 'tea', 6),
                         (3, '2024-02-01 10:00', 'tea', 8), (4, '2024-02-01 11:00', 'jam', 16);

SELECT calc_totals_create('spread', 'SELECT shop, max(amount) - min(amount) AS spread FROM sales GROUP BY 1 HAVING count(*) > 1');
SELECT calc_totals_create('towns', 'SELECT town, sum(amount) FROM sales LEFT JOIN shops ON id = shop GROUP BY 1');
SELECT calc_totals_create('menu', $$SELECT shop, string_agg(DISTINCT item, ' ' ORDER BY item) FROM sales GROUP BY 1$$);
SELECT calc_totals_create('hours', $$SELECT shop, calc_bucket('1 hour', at) AS hour, count(*) AS n, max(amount) FROM sales GROUP BY 1, 2$$);
SELECT calc_totals_create('days', $$SELECT shop, calc_bucket('1 day', hour) AS day, sum(n) AS n, max(max) FROM hours GROUP BY 1, 2$$);
SELECT calc_totals_create('months', $$SELECT calc_bucket('1 month', day) AS month, sum(n), max(max) FROM days GROUP BY 1$$);

-- With no refresh. The joined table needs no trigger.
INSERT INTO sales VALUES (2, '2024-02-01 12:00', 'egg', 32);
DELETE FROM sales WHERE amount = 6;
UPDATE sales SET amount = 5 WHERE amount = 4;
UPDATE shops SET town = 'Bath' WHERE id = 2;
TABLE spread;
SELECT * FROM towns ORDER BY 1;
SELECT * FROM menu ORDER BY 1;
SELECT * FROM months ORDER BY 1;
SELECT name, source, pending_rows, dirty_groups, stale_reason FROM calc_totals_status ORDER BY name::text;
SELECT calc_totals_refresh('months');
SELECT name, pending_rows, stored_groups FROM calc_totals_status WHERE name IN ('hours'::regclass, 'days'::regclass) ORDER BY 3;

-- Conditions, orders and join keys reach the index.
INSERT INTO sales SELECT n % 50 + 10, timestamptz '2024-03-01' + n * interval '1 min', 'tea', 1 FROM generate_series(1, 20000) n;
SELECT calc_totals_refresh() > 0;
ANALYZE shops;
EXPLAIN (COSTS OFF) SELECT * FROM hours WHERE shop = 11 ORDER BY hour DESC LIMIT 1;
EXPLAIN (COSTS OFF) SELECT * FROM hours WHERE hour >= '2024-03-09' AND shop IN (1, 2) AND n > 1;
SET enable_mergejoin = off;
SET enable_hashjoin = off;
EXPLAIN (COSTS OFF) SELECT * FROM shops JOIN hours ON shop = id WHERE town = 'Bath';

-- Left empty, a view is right, and says why it is slow.
SELECT calc_totals_create('later', 'SELECT count(*) FROM sales', populate => false);
SELECT count, stale_partitions, stale_reason FROM later, calc_totals_status WHERE name = 'later'::regclass;
SELECT calc_totals_refresh('later');
ALTER TABLE sales SET UNLOGGED;
SELECT count, stale_partitions, stale_reason FROM later, calc_totals_status WHERE name = 'later'::regclass;

-- A stale partition's groups take their places in an ordered read.
CREATE TABLE visits (day date) PARTITION BY RANGE (day);
CREATE TABLE january PARTITION OF visits FOR VALUES FROM ('2024-01-01') TO ('2024-02-01');
CREATE TABLE february PARTITION OF visits FOR VALUES FROM ('2024-02-01') TO ('2024-03-01');
CREATE TABLE spring PARTITION OF visits FOR VALUES FROM ('2024-03-01') TO ('2024-05-01');
INSERT INTO visits SELECT date '2024-01-01' + n FROM generate_series(0, 90) n;
SELECT calc_totals_create('by_day', $$SELECT calc_bucket('1 day', day) AS day, count(*) FROM visits GROUP BY 1$$);
SELECT calc_totals_create('by_month', $$SELECT calc_bucket('1 month', day) AS month, sum(count) FROM by_day GROUP BY 1$$);
VACUUM FULL february;
SELECT stale_partitions FROM calc_totals_status WHERE name = 'by_day'::regclass;
SELECT * FROM by_day ORDER BY day DESC OFFSET 30 LIMIT 2;
SELECT * FROM by_day ORDER BY day OFFSET 30 LIMIT 2;

-- A tier that a refresh had to leave out is read from the one below.
SELECT calc_totals_refresh('by_day') > 0;
INSERT INTO visits VALUES ('2024-04-15');
CREATE INDEX fails_in_april ON by_month_calc_stored ((1 / (key_1 - date '2024-04-01')));
\set VERBOSITY terse
SELECT calc_totals_refresh('by_day');
SELECT * FROM by_month ORDER BY 1;
DROP INDEX fails_in_april;
SELECT calc_totals_refresh('by_day');
SELECT * FROM by_month ORDER BY 1;

-- A group is spelled as one of its rows is.
CREATE TABLE prices (price numeric);
SELECT calc_totals_create('by_price', 'SELECT price, count(*), sum(price) FROM prices GROUP BY 1');
INSERT INTO prices VALUES (1.0), (1.0);
SELECT calc_totals_refresh('by_price');
UPDATE prices SET price = 1.00;
TABLE by_price;

CREATE OR REPLACE VIEW by_price_calc_query AS SELECT price, count(*), sum(price) FROM prices WHERE price > 1 GROUP BY 1;
SELECT calc_drop('hours');

DROP SCHEMA totals_queries CASCADE;
