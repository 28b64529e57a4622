-- Which queries read the column index, which blocks they skip, and that they give the table's rows and errors.
\set ECHO none
\i test/lib/columns.sql
\set ECHO all
-- Ten rows in a page: four blocks of 2,560 rows, and ten rows that are in none.
CREATE TABLE t (id int, sensor text, at timestamptz, day date, temp float8, price numeric, is_late bool, gap int, note text,
                pad char(700) DEFAULT '') WITH (autovacuum_enabled = off);
INSERT INTO t SELECT n, 'S' || n % 3, timestamptz '2024-01-01' + n * interval '1 min', date '2024-01-01' + n / 1440,
                     CASE n WHEN 1 THEN 'NaN' ELSE n / 10.0 END, round(n / 100.0, 1 + n % 2), n > 9000, CASE WHEN n <= 3000 THEN n END, 'x'
FROM generate_series(1, 10240) n;
CALL settle();
VACUUM ANALYZE t;
CREATE INDEX packed ON t USING calc (id, sensor, at, day, temp, price, is_late, gap);
INSERT INTO t SELECT n, 'S0', '2024-01-01', '2024-01-01', 0, 0 FROM generate_series(-9, 0) n;

EXPLAIN (COSTS off) SELECT sensor, avg(temp) FROM t WHERE id > 5 GROUP BY 1;
SET combine_calc.enable_column_scan = off;
EXPLAIN (COSTS off) SELECT sensor, avg(temp) FROM t WHERE id > 5 GROUP BY 1;
RESET combine_calc.enable_column_scan;

SELECT query, (reads(query)).* FROM unnest(ARRAY[
    'SELECT count(*) FROM t',
    'SELECT sensor, date_trunc(''day'', at), sum(temp), avg(price), min(sensor), calc_agg(id) FROM t GROUP BY 1, 2',
    'SELECT sum(id) FILTER (WHERE sensor LIKE ''%1'') FROM t WHERE id % 2 = 0 HAVING count(gap) > 0',
    'SELECT string_agg(sensor, '''') FROM t',
    'SELECT sensor, day, string_agg(''x'', '''') FROM t GROUP BY ROLLUP (1, 2)',
    'SELECT count(*) FROM t WHERE random() < 2 AND id > 8000',
    'SELECT count(*) FROM t WHERE id NOT IN (SELECT generate_series(1, 100))',
    'SELECT count(*) FROM t WHERE now() IS NOT NULL AND id > 8000',
    -- These need the table.
    'SELECT note, count(*) FROM t GROUP BY 1',
    'SELECT max(ctid) FROM t',
    'SELECT count(t) FROM t',
    'SELECT sum(pg_column_size(price)) FROM t',
    'SELECT count(*) FROM t TABLESAMPLE system (50) REPEATABLE (1)',
    'SELECT id FROM t WHERE id < 3']) query;

-- Blocks that a condition rules out.
SELECT condition, skipped, same FROM unnest(ARRAY[
    'id < 2561', 'id <= 2561', 'id > 7680', 'id >= 7680', '2561 = id', 'id = 5000000000', 'id <> 7',
    'id IN (1, NULL, 9000)', 'id <> ALL (''{1}'')', 'id < 10 OR id > 10000', 'id < 10 OR sensor = ''S1''',
    'id = (SELECT 3000)', 'id = (SELECT NULL::int)', 'sensor LIKE ''S%'' AND id > 8000',
    'at < ''2024-01-02''', 'at >= date ''2024-01-07''', 'at > now()', 'day > timestamptz ''2024-01-06 12:00''',
    'temp > 2000', 'temp = ''NaN''', 'temp < 0.2', 'temp = float4 ''300''',
    'price > 103', 'price < 0.005', 'price = 77.77',
    'is_late', 'NOT is_late', 'gap IS NULL', 'gap IS NOT NULL', 'gap > 0']) condition,
    reads('SELECT count(*), sum(id) FROM t WHERE ' || condition);

-- Text that is equal only if its bytes are, and that is not toasted.
CREATE TEMP TABLE tenants AS
SELECT CASE n WHEN 9000 THEN repeat('long', 900) ELSE 'tenant ' || (n - 1) / 2560 END::varchar AS name,
       md5(((n - 1) / 2560)::text)::uuid AS key, ((n - 1) / 2560)::text::char(3) AS padded, ''::char(700) AS pad
FROM generate_series(1, 10240) n;
VACUUM ANALYZE tenants;
CREATE INDEX ON tenants USING calc (name, key, padded);
SELECT condition, skipped, same FROM unnest(ARRAY[
    'name = ''tenant 1''', 'name IN (''tenant 0'', NULL, ''tenant 2'')', 'name = repeat(''long'', 900)', 'name > ''tenant 2''',
    'key = md5(''2'')::uuid', 'padded = ''1''', 'padded::text = ''1''']) condition,
    reads('SELECT count(*) FROM tenants WHERE ' || condition);

-- Parameters of a generic plan, and of each run of a subquery.
SET plan_cache_mode = force_generic_plan;
PREPARE early(int) AS SELECT count(*) FROM t WHERE id < $1;
EXECUTE early(3);
EXECUTE early(9000);
EXECUTE early(NULL);
RESET plan_cache_mode;
SELECT * FROM reads('SELECT (SELECT sum(id) FROM t WHERE id > n) FROM unnest(ARRAY[9000, 0, 6000]) n');
SELECT * FROM reads('SELECT (SELECT string_agg(sensor, '''') FROM t WHERE id NOT IN (SELECT generate_series(-9, n))) FROM unnest(ARRAY[10230, 10235]) n');

-- Joins.
CREATE TABLE places AS SELECT 'S' || n AS sensor, 'P' || n % 2 AS place FROM generate_series(0, 2) n;
ANALYZE places;
SELECT from_index, same FROM reads('SELECT place, sum(price) FROM t JOIN places USING (sensor) GROUP BY 1');
SELECT from_index, same FROM reads('SELECT place, count(id) FROM places p LEFT JOIN t ON t.sensor = p.sensor AND id > 8000 GROUP BY 1');

-- A join by ranges keeps its B-tree, and does not test every pair of rows.
CREATE TEMP TABLE orders AS SELECT n * 7919 % 40000 AS minute, n, ''::char(260) AS pad FROM generate_series(1, 40000) n;
CREATE INDEX ON orders (minute);
CREATE INDEX ON orders USING calc (minute, n);
ANALYZE orders;
SELECT from_index, same FROM reads('SELECT day, sum(n) FROM generate_series(0, 3) day
    LEFT JOIN orders ON minute >= day * 1440 AND minute < day * 1440 + 1440 GROUP BY 1');

-- So does a subquery for each of many short ranges, in a table that is in their order.
CREATE TEMP TABLE ticks AS SELECT n AS minute, n, ''::char(260) AS pad FROM generate_series(1, 60000) n;
CREATE INDEX ON ticks (minute);
CREATE INDEX ON ticks USING calc (minute, n);
ANALYZE ticks;
SELECT from_index, same FROM reads('SELECT (SELECT sum(n) FROM ticks WHERE minute BETWEEN m AND m + 5) FROM generate_series(1, 9) m');

-- A cursor that is left and taken up again keeps its snapshot.
BEGIN;
DECLARE sensors CURSOR FOR SELECT sensor, count(*) FROM t GROUP BY 1 ORDER BY 1;
DELETE FROM t WHERE id = 1;
FETCH 1 FROM sensors;
FETCH ALL FROM sensors;
ROLLBACK;

-- Errors are those of the rows that are reached.
SELECT sum(1 / (id - 5000)) FROM t;
SELECT sum(1 / (id - 5000)) FROM t WHERE id <> 5000;

-- Expressions are kept, and stand in for columns that are not.
CREATE FUNCTION loud(text) RETURNS text LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE AS 'BEGIN RETURN upper($1); END';
CALL settle();
CREATE INDEX worked_out ON t USING calc (loud(note), (id / 1000));
SELECT query, (reads(query)).* FROM unnest(ARRAY[
    'SELECT loud(note), sum(id / 1000) FROM t GROUP BY 1',
    'SELECT count(loud(note) || ''!'') FROM t WHERE id / 1000 = 9',
    'SELECT string_agg(''x'', '''') FROM t WHERE loud(note) = ''X''',
    'SELECT part, count(loud(note)) FROM (SELECT 1 AS part, note FROM t UNION ALL SELECT 2, note FROM t) u GROUP BY ROLLUP (1)',
    'SELECT loud(note), max(note) FROM t GROUP BY 1']) query;

-- Privileges and row security.
CREATE ROLE regress_columns;
GRANT SELECT (id, sensor, price, note) ON t TO regress_columns;
REVOKE EXECUTE ON FUNCTION loud FROM PUBLIC;
CREATE POLICY own ON t USING (sensor = 'S1');
CREATE FUNCTION is_own(text) RETURNS bool LANGUAGE plpgsql STABLE COST 0.0001 AS 'BEGIN ASSERT $1 = ''S1''; RETURN true; END';
SET ROLE regress_columns;
SELECT sum(temp) FROM t;
SELECT count(loud(note)) FROM t WHERE id / 1000 = 9;
RESET ROLE;
ALTER TABLE t ENABLE ROW LEVEL SECURITY;
SET ROLE regress_columns;
SELECT sensor, count(*) FROM t WHERE is_own(sensor) GROUP BY 1;
-- Only a leakproof condition may tell of hidden rows by what it skips.
SELECT * FROM reads('SELECT count(*) FROM t WHERE id > 8000');
SELECT * FROM reads('SELECT count(*) FROM t WHERE price > 103');
RESET ROLE;
-- Nor may a condition go before the policy because a partial index implies it.
CALL settle();
CREATE INDEX positive ON t USING calc (id, sensor, note) WHERE id > 0;
ALTER POLICY own ON t USING (sensor IN (SELECT 'S1' FROM generate_series(1, 1)));
ALTER FUNCTION is_own IMMUTABLE;
SET ROLE regress_columns;
SELECT * FROM reads('SELECT count(note) FROM t WHERE (is_own(sensor) OR id > -1) AND id > 0');
RESET ROLE;
DROP INDEX positive;
DROP OWNED BY regress_columns;
DROP ROLE regress_columns;

-- Partitions, whose columns are in other orders. One has not been packed.
CREATE TABLE parted (id int, sensor text, price numeric) PARTITION BY RANGE (id);
CREATE TABLE low PARTITION OF parted FOR VALUES FROM (MINVALUE) TO (4000);
CREATE TABLE middle (price numeric, sensor text, id int);
CREATE TABLE high PARTITION OF parted FOR VALUES FROM (8000) TO (MAXVALUE) WITH (autovacuum_enabled = off);
ALTER TABLE parted ATTACH PARTITION middle FOR VALUES FROM (4000) TO (8000);
CREATE INDEX ON parted USING calc (id, lower(sensor), price);
INSERT INTO parted SELECT id, sensor, price FROM t;
CALL settle();
VACUUM low, middle;
ANALYZE parted;
SELECT * FROM reads('SELECT lower(sensor), sum(price), calc_agg(id) FROM parted GROUP BY 1');
SELECT * FROM reads('SELECT sum(price) FROM parted WHERE id < (SELECT 100)');

-- In parallel, each range is read once, also when the plan is run again.
SET max_parallel_workers_per_gather = 2;
SET parallel_setup_cost = 0;
SET parallel_tuple_cost = 0;
SET min_parallel_table_scan_size = 0;
EXPLAIN (COSTS off) SELECT sensor, sum(price) FROM t GROUP BY 1;
SELECT * FROM reads('SELECT sensor, sum(price) FROM t GROUP BY 1');
SELECT * FROM reads('SELECT sensor, regr_count(id, id) FROM t WHERE id > 3000 GROUP BY 1');
SELECT * FROM reads('SELECT sum(price) FROM parted');
SET enable_material = off;
SELECT * FROM reads('SELECT * FROM (VALUES (1), (2), (3)) v LEFT JOIN (SELECT sum(price) FROM t) s ON true');
SET max_parallel_workers = 0;
SELECT * FROM reads('SELECT sensor, sum(price) FROM t GROUP BY 1');
DROP SCHEMA columns CASCADE;
