-- CalcAggregate on expressions, DISTINCT, many groups and joins; and frames that look ahead.
\pset format unaligned
\set VERBOSITY terse
SET client_min_messages = warning;
SET max_parallel_workers_per_gather = 0;
SET work_mem = '32MB'; -- ample, even with the sanitizers' red zones
CREATE ROLE regress_groups_reader;
CREATE SCHEMA nodes_groups;
GRANT USAGE ON SCHEMA nodes_groups TO PUBLIC;
SET search_path = nodes_groups, public;
LOAD 'combine_calc';
SET combine_calc.accelerate_aggregates = on;

CREATE TABLE sales AS
SELECT n AS id, nullif(n % 53, 7) AS shop, nullif(n % 13, 0) AS quantity,
       timestamptz '2024-03-01 00:00+00' + n * interval '97 s' AS at,
       nullif(n * 7919 % 10000 / 100.0, 3)::numeric(8, 2) AS price, n / 7::float8 AS weight,
       nullif('Page/' || n * 31 % 400, 'Page/5') AS page, n * 17 % 5003 AS customer
FROM generate_series(1, 12000) n;
CREATE TABLE shops AS
SELECT nullif(n % 45, 3)::bigint AS shop, nullif('town' || n % 7, 'town2') AS town,
       n / 4.0 AS rent, 'Page/' || n AS page
FROM generate_series(0, 49) n;
ANALYZE sales, shops;

-- Which node gave the rows, whether it spilled, and how many rows are not the stock plan's.
CREATE FUNCTION tried(query text, OUT node text, OUT spilled bool, OUT rows bigint, OUT wrong bigint)
LANGUAGE plpgsql AS $$
DECLARE
    as_text text := format('SELECT array_agg(r ORDER BY r) FROM (SELECT q::text COLLATE "C" AS r FROM (%s) q) s', query);
    plan jsonb;
    got text[];
    wanted text[];
BEGIN
    EXECUTE 'EXPLAIN (ANALYZE, FORMAT json) ' || query INTO plan;
    node := concat(CASE WHEN plan::text ~ 'Finalize' THEN 'Finalize over ' END,
                   jsonb_path_query_first(plan, 'strict $.**."Custom Plan Provider"') #>> '{}',
                   CASE WHEN plan @? 'strict $.** ? (@."Node Type" == "Hash" && @."Actual Loops" > 0 && !exists(@."Hash Buckets"))'
                        THEN ', joining' END);
    spilled := plan @? 'strict $.** ? (@."Spilled Rows" > 0 || @."Disk Usage" > 0)';
    EXECUTE as_text INTO got;
    SET LOCAL combine_calc.enable_batch_agg = off;
    SET LOCAL combine_calc.enable_frame_scan = off;
    EXECUTE as_text INTO wanted;
    SET LOCAL combine_calc.enable_batch_agg = on;
    SET LOCAL combine_calc.enable_frame_scan = on;
    SELECT count(*), count(*) FILTER (WHERE g IS DISTINCT FROM w) INTO rows, wrong FROM unnest(got, wanted) u(g, w);
END $$;

CREATE TABLE queries (label text, query text);
INSERT INTO queries VALUES
    ('distinct', 'SELECT shop, count(DISTINCT customer), count(DISTINCT page), sum(DISTINCT price), sum(price) FROM sales GROUP BY 1'),
    ('distinct, no keys', 'SELECT count(DISTINCT id), avg(DISTINCT quantity) FILTER (WHERE id < 9), count(*) FROM sales'),
    ('distinct, no rows', 'SELECT count(DISTINCT id), sum(price), avg(quantity), calc_agg(id) FROM sales WHERE id < 0'),
    ('distinct, no groups', 'SELECT shop, count(DISTINCT id) FROM sales WHERE id < 0 GROUP BY 1'),
    ('distinct by a field', 'SELECT extract(hour FROM at), count(DISTINCT customer) FROM sales GROUP BY 1'),
    ('distinct of two spellings', 'SELECT count(DISTINCT round(price, id % 3)) FROM sales'),
    ('many groups', 'SELECT customer, avg(price), avg(id), avg(id / 8::float8), min(page), calc_agg(price, id) FROM sales GROUP BY 1'),
    ('many groups, with a late NULL', 'SELECT customer, sum(nullif(id, 9000)), count(DISTINCT id / 7) FROM sales GROUP BY 1'),
    ('many groups, distinct', 'SELECT customer, count(DISTINCT page), sum(price) FROM sales GROUP BY 1'),
    ('many groups, HAVING', 'SELECT id / 2 * 2, sum(quantity) + (SELECT max(rent) FROM shops WHERE shop = max(sales.shop)) FROM sales GROUP BY id / 2 HAVING sum(quantity) > 22'),
    ('many groups of two spellings', 'SELECT trim_scale(n), c FROM (SELECT round(customer, id % 3) AS n, count(*) AS c FROM sales GROUP BY 1) g'),
    ('many groups, GROUPING', 'SELECT customer, GROUPING(customer), count(*) FROM sales GROUP BY 1'),
    ('scanned again', 'SELECT n, c FROM generate_series(1, 3) n, LATERAL (SELECT count(DISTINCT customer % (n * 900)) AS c FROM sales GROUP BY quantity) g'),
    ('scanned again, alike', 'SELECT n, (SELECT c + n FROM (SELECT count(DISTINCT customer) AS c FROM sales OFFSET 0) g) FROM generate_series(1, 3) n'),
    ('variances', 'SELECT shop, stddev(price), var_pop(id * 1000000000::int8), variance(quantity), avg(weight), stddev_pop(weight) FROM sales GROUP BY 1'),
    ('variances of odd values', $$SELECT shop, variance(CASE id WHEN 60 THEN 'NaN' WHEN 61 THEN 1e30 ELSE round(price, id % 12) END) FROM sales GROUP BY 1$$),
    ('variances of floats', $$SELECT shop, stddev(CASE id WHEN 60 THEN 'Infinity' WHEN 61 THEN 1e120 ELSE weight END), var_pop(price::real), stddev(quantity::int2) FROM sales GROUP BY 1$$),
    ('floats by the epoch', 'SELECT floor(extract(epoch FROM at) / 86400) * 86400, avg(weight) FROM sales GROUP BY 1'),
    ('remembered', $$SELECT upper(left(page, 6)), max(md5(customer::text)), max(length(repeat(page, CASE WHEN id % 500 < 4 THEN 30000 END))) FROM sales WHERE page LIKE '%11%' OR id < 3 GROUP BY 1$$),
    ('join', 'SELECT town, sum(price * rent), sum(weight) FROM sales JOIN shops USING (shop) GROUP BY 1'),
    ('join, distinct', 'SELECT town, count(DISTINCT customer), count(DISTINCT shops.page) FROM sales JOIN shops USING (shop) GROUP BY 1'),
    ('join that drops a failing row', 'SELECT town, sum(100 / (sales.shop - 50)) FROM sales JOIN shops USING (shop) GROUP BY 1'),
    ('join on two keys', 'SELECT town, count(*) FROM sales JOIN shops ON shops.page = sales.page AND shops.shop = sales.quantity AND rent < price GROUP BY 1'),
    ('left join', 'SELECT town, count(*), count(rent), max(shops.shop) FROM sales LEFT JOIN shops USING (shop) WHERE coalesce(rent, 1) < 9 GROUP BY 1'),
    ('anti join', 'SELECT shop, count(*) FROM sales WHERE NOT EXISTS (SELECT FROM shops WHERE shops.shop = sales.shop) GROUP BY 1'),
    ('semi join', 'SELECT shop, count(*) FROM sales WHERE EXISTS (SELECT FROM shops WHERE shops.shop = sales.shop) GROUP BY 1'),
    ('two joins', 'SELECT a.town, b.town, sum(price) FROM sales JOIN shops a USING (shop) JOIN shops b ON b.shop = quantity GROUP BY 1, 2'),
    ('join with a filter', 'SELECT town, count(*) FROM sales JOIN shops USING (shop) WHERE rent > 5 GROUP BY 1'),
    ('join to nothing', $$SELECT count(*) FROM sales JOIN shops USING (shop) WHERE town = 'none'$$),
    ('join, scanned again', 'SELECT n, c FROM generate_series(1, 3) n, LATERAL (SELECT sum(rent * n) AS c FROM sales JOIN shops USING (shop) WHERE id % 4 <> n) g'),
    ('join to more than was expected', 'SELECT a.shop, max(b.page), sum(b.price) FROM sales a JOIN sales b USING (id) WHERE b.id >= b.quantity AND b.id >= b.shop AND b.id >= b.customer AND b.customer > b.shop GROUP BY 1');
SELECT label, tried.* FROM queries, tried(query);
SET work_mem = '64kB';
SELECT label, tried.* FROM queries, tried(query) WHERE label ~ '^(distinct$|distinct, no keys|many groups$|many groups, [dw]|scanned|remembered|join to more)';
SET work_mem = '32MB';

-- Rows that have NULLs on both sides of a byte of their bitmap, and lack columns that were added later.
CREATE TABLE wide AS SELECT *, page || id AS note FROM sales WHERE id <= 500;
ALTER TABLE wide DROP weight, ADD rank int2 DEFAULT 4, ADD remark text, ADD code uuid DEFAULT md5('')::uuid;
INSERT INTO wide (id, note, rank, remark, code)
SELECT n, repeat('x', n), nullif(n % 3, 0), nullif(n % 4, 0), md5(nullif(n % 5, 0)::text)::uuid FROM generate_series(1, 200) n;
ANALYZE wide;
SELECT * FROM tried('SELECT rank, remark, code, count(*), sum(price), max(note), min(at) FROM wide GROUP BY 1, 2, 3');

-- Over an index, the node makes the keys itself.
CREATE INDEX ON sales (at);
SET enable_seqscan = off;
\set recent 'SELECT date_trunc(''hour'', at), lower(page), sum(price) FROM sales WHERE at > ''2024-03-10'' AND id % 400 < 399 GROUP BY 1, 2'
SELECT * FROM tried(:'recent');
RESET enable_seqscan;

-- A row that fails the join is never evaluated, and one that passes it is.
SELECT sum(100 / (sales.shop - 40)) FROM sales JOIN shops USING (shop);

-- With no Finalize step, the node itself checks the right to run an aggregate.
BEGIN;
GRANT SELECT ON sales TO regress_groups_reader;
REVOKE EXECUTE ON FUNCTION sum(int) FROM PUBLIC;
SET LOCAL ROLE regress_groups_reader;
SELECT count(DISTINCT customer), sum(quantity) FROM sales;
ROLLBACK;

-- Times are estimated by their range: 14 days, and 24 hours of the day.
CREATE FUNCTION expected_groups(key text) RETURNS int LANGUAGE plpgsql AS $$
DECLARE
    plan jsonb;
BEGIN
    EXECUTE format('EXPLAIN (FORMAT json) SELECT %s, count(*) FROM sales GROUP BY 1', key) INTO plan;
    RETURN jsonb_path_query_first(plan, 'strict $.** ? (exists (@."Custom Plan Provider"))."Plan Rows"');
END $$;
SELECT key, expected_groups(key) FROM unnest(ARRAY[
    $$date_trunc('day', at)$$, 'at::date', 'extract(hour FROM at)', $$date_bin('6 h', at, '2000-01-01')$$,
    'floor(extract(epoch FROM at) / 86400) * 86400', $$to_char(date_trunc('day', at), 'DD')$$]) key;

-- Frames that end after the current row.
SELECT n, sliding_sum(n) OVER (ORDER BY n ROWS BETWEEN 1 PRECEDING AND 1 FOLLOWING) AS around,
       sliding_max(n) OVER (ORDER BY n RANGE BETWEEN CURRENT ROW AND 2 FOLLOWING) AS soon
FROM unnest(ARRAY[1, 2, 4, 8, NULL]) n ORDER BY n;
SET work_mem = '64kB';
SELECT frame, tried.* FROM unnest(ARRAY[
    'ORDER BY id ROWS BETWEEN 3 PRECEDING AND 2 FOLLOWING', 'ORDER BY id ROWS BETWEEN CURRENT ROW AND 0 FOLLOWING',
    'ORDER BY id ROWS BETWEEN UNBOUNDED PRECEDING AND 5 FOLLOWING', 'ORDER BY id ROWS BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING',
    'ORDER BY quantity RANGE BETWEEN 1 PRECEDING AND 2 FOLLOWING', 'ORDER BY quantity DESC RANGE BETWEEN CURRENT ROW AND 1 FOLLOWING',
    'ORDER BY price NULLS FIRST RANGE BETWEEN 0.5 PRECEDING AND UNBOUNDED FOLLOWING',
    'ORDER BY quantity RANGE BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING',
    $$ORDER BY at RANGE BETWEEN UNBOUNDED PRECEDING AND '1 hour' FOLLOWING$$,
    'RANGE BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING']) frame,
    tried(format('SELECT id, sliding_min(price) OVER w, sliding_sum(quantity) OVER w, count(page) FILTER (WHERE id %% 3 = 0) OVER w
                  FROM sales WHERE id <= 800 WINDOW w AS (PARTITION BY nullif(id %% 2, 0) %s)', frame));
SET work_mem = '32MB';
SELECT sliding_sum(id) OVER (ORDER BY id ROWS BETWEEN 1 PRECEDING AND -1 FOLLOWING) FROM sales;
SELECT sliding_sum(id) OVER (ORDER BY id ROWS BETWEEN 1 PRECEDING AND NULL FOLLOWING) FROM sales;
SELECT sliding_sum(id) OVER (ORDER BY id RANGE BETWEEN 1 PRECEDING AND -1 FOLLOWING) FROM sales WHERE id = 1;

DROP SCHEMA nodes_groups CASCADE;
DROP ROLE regress_groups_reader;
