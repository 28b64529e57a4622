-- A plan that reads totals stays right when their source or their parts change under it.
SET client_min_messages = warning;
CREATE SCHEMA totals_plans;
SET search_path = totals_plans, public;
SET combine_calc.use_totals = on;

CREATE FUNCTION uses_totals(query text) RETURNS bool LANGUAGE plpgsql AS $$
DECLARE
    plan text;
BEGIN
    EXECUTE 'EXPLAIN (FORMAT json) ' || query INTO plan;
    RETURN plan ~ '"Totals"';
END $$;

-- A partition comes at the third level, which invalidates only its own parent.
CREATE TABLE sales (year int, region int, shop int, amount int) PARTITION BY LIST (year);
CREATE TABLE year_1 PARTITION OF sales FOR VALUES IN (1) PARTITION BY LIST (region);
CREATE TABLE region_1 PARTITION OF year_1 FOR VALUES IN (1) PARTITION BY LIST (shop);
CREATE TABLE shop_1 PARTITION OF region_1 FOR VALUES IN (1);
INSERT INTO sales SELECT 1, 1, 1, 1 FROM generate_series(1, 20000);
ANALYZE sales;
SELECT calc_totals_create('by_shop', 'SELECT shop, sum(amount) FROM sales GROUP BY 1');
PREPARE of_view AS SELECT sum(sum) FROM by_shop;
PREPARE of_table AS SELECT sum(amount) FROM sales;
PREPARE of_partition AS SELECT sum(amount) FROM year_1;
SELECT uses_totals('EXECUTE ' || name) FROM pg_prepared_statements;
CREATE TABLE shop_2 PARTITION OF region_1 FOR VALUES IN (2);
INSERT INTO sales VALUES (1, 1, 2, 7);
EXECUTE of_view;
EXECUTE of_table;
EXECUTE of_partition;

-- A foreign partition goes by the reader's user mapping, so the stock plan reads it.
CREATE FOREIGN DATA WRAPPER regress_plans;
CREATE SERVER regress_plans FOREIGN DATA WRAPPER regress_plans;
CREATE FOREIGN TABLE shop_3 PARTITION OF region_1 FOR VALUES IN (3) SERVER regress_plans;
SELECT usable, reason FROM calc_totals_explain('SELECT sum(amount) FROM sales') WHERE totals IS NOT NULL;
DROP FOREIGN DATA WRAPPER regress_plans CASCADE;

-- A child by inheritance may have NULLs where its parent cannot.
CREATE TABLE parent (k int, v int NOT NULL);
INSERT INTO parent SELECT 1, 1 FROM generate_series(1, 20000);
ANALYZE parent;
SELECT calc_totals_create('counted', 'SELECT k, count(*) FROM parent GROUP BY 1');
PREPARE of_parent AS SELECT count(v) FROM parent;
SELECT uses_totals('EXECUTE of_parent');
CREATE TABLE child () INHERITS (parent);
SELECT uses_totals('EXECUTE of_parent');

-- Totals are stale once a function of theirs is replaced, or one that it is known to call.
CREATE TABLE orders AS SELECT 1 AS amount FROM generate_series(1, 20000);
ANALYZE orders;
CREATE FUNCTION tax(int) RETURNS int IMMUTABLE LANGUAGE plpgsql AS 'BEGIN RETURN $1; END';
CREATE FUNCTION gross(int) RETURNS int IMMUTABLE RETURN $1 + tax($1);
SELECT calc_totals_create('takings', 'SELECT sum(gross(amount)) FROM orders');
CREATE VIEW compared AS SELECT (TABLE takings) AS view, (SELECT sum(gross(amount)) FROM orders) AS query,
    (SELECT stale_partitions FROM calc_totals_status WHERE name = 'takings'::regclass) AS stale;
CREATE OR REPLACE FUNCTION tax(int) RETURNS int IMMUTABLE LANGUAGE plpgsql AS 'BEGIN RETURN $1; END';
GRANT EXECUTE ON FUNCTION gross, tax TO pg_monitor;
TABLE compared;
CREATE OR REPLACE FUNCTION gross(int) RETURNS int IMMUTABLE RETURN 2 * $1 + tax($1);
TABLE compared;
SELECT calc_totals_refresh('takings');
TABLE compared;
CREATE OR REPLACE FUNCTION tax(int) RETURNS int IMMUTABLE LANGUAGE plpgsql AS 'BEGIN RETURN 0; END';
TABLE compared;

-- So they are once an aggregate is replaced, or its step, or a function among its direct arguments.
CREATE FUNCTION step(int, int) RETURNS int IMMUTABLE RETURN $1 + $2;
CREATE FUNCTION share() RETURNS float8 IMMUTABLE RETURN 0;
CREATE AGGREGATE folded(int) (sfunc = step, stype = int, initcond = 0);
CREATE TABLE few AS SELECT generate_series(1, 4) AS n;
SELECT calc_totals_create('folds', 'SELECT folded(n), percentile_disc(share()) WITHIN GROUP (ORDER BY n) FROM few');
CREATE FUNCTION after(change text) RETURNS SETOF folds LANGUAGE plpgsql AS $$
BEGIN
    PERFORM calc_totals_refresh('folds');
    EXECUTE change;
    RETURN QUERY TABLE folds;
END $$;
TABLE folds;
SELECT * FROM after('CREATE OR REPLACE FUNCTION step(int, int) RETURNS int IMMUTABLE RETURN $1 + 2 * $2');
SELECT * FROM after('CREATE OR REPLACE AGGREGATE folded(int) (sfunc = step, stype = int, initcond = 100)');
SELECT * FROM after('CREATE OR REPLACE AGGREGATE folded(int) (sfunc = int4pl, stype = int, initcond = 100)');
SELECT * FROM after('CREATE OR REPLACE AGGREGATE folded(int) (sfunc = int4mi, stype = int, initcond = 100)');
SELECT * FROM after('CREATE OR REPLACE AGGREGATE folded(int) (sfunc = int4mi, stype = int, initcond = 100, finalfunc = int4um)');
SELECT * FROM after('CREATE OR REPLACE FUNCTION share() RETURNS float8 IMMUTABLE RETURN 1');

-- A read may call the functions of totals, so one that is parallel unsafe keeps the whole statement serial.
CREATE TABLE typed AS SELECT n::text AS s FROM generate_series(1, 20000) n;
CREATE TABLE beside AS SELECT generate_series(1, 1000);
ANALYZE typed, beside;
CREATE FUNCTION number(text) RETURNS int IMMUTABLE LANGUAGE plpgsql AS $$
BEGIN RETURN $1::int; EXCEPTION WHEN invalid_text_representation THEN RETURN NULL; END $$;
SELECT calc_totals_create('greatest_typed', 'SELECT max(number(s)), count(*) FROM typed');
BEGIN;
UPDATE typed SET s = 'none' WHERE s = '20000';
SET LOCAL max_parallel_workers_per_gather = 2;
SET LOCAL parallel_setup_cost = 0;
SET LOCAL parallel_tuple_cost = 0;
SET LOCAL min_parallel_table_scan_size = 0;
SELECT max, n FROM greatest_typed, (SELECT count(*) AS n FROM beside) b;
SELECT (SELECT count(*) FROM beside) AS planned_first, max FROM greatest_typed;
ROLLBACK;

-- The statistics of a part whose column has been given another type are not taken for the key's.
CREATE TABLE words AS SELECT n::text AS word FROM generate_series(1, 100) n;
SELECT calc_totals_create('by_word', 'SELECT word, count(*) FROM words GROUP BY 1');
SELECT pg_get_triggerdef(oid) AS link FROM pg_trigger WHERE tgrelid = 'by_word'::regclass AND tgname = 'calc_parts' \gset
DROP TRIGGER calc_parts ON by_word;
ALTER TABLE by_word_calc_stored ALTER key_1 TYPE int USING 123456;
ANALYZE by_word_calc_stored;
:link;
SELECT * FROM by_word WHERE word = '7';

-- Nor is a foreign table read whose column has.
SELECT calc_totals_create('by_length', 'SELECT length(word), count(*) FROM words GROUP BY 1');
SELECT pg_get_triggerdef(oid) AS link FROM pg_trigger WHERE tgrelid = 'by_length'::regclass AND tgname = 'calc_parts' \gset
DROP TRIGGER calc_parts ON by_length;
ALTER FOREIGN TABLE by_length_calc_groups ALTER rows TYPE float8;
:link;
SELECT rows FROM by_length_calc_groups;

-- Only the planner may ask whether a table has history.
SELECT calc_totals_check_history('words', 'why', 0, NULL::timestamptz);

-- The owner's code cannot leave anything behind in a writer's session.
CREATE FUNCTION plant() RETURNS void LANGUAGE sql AS 'CREATE TEMP TABLE planted ()';
CREATE FUNCTION planting(int) RETURNS int IMMUTABLE LANGUAGE plpgsql AS 'BEGIN PERFORM totals_plans.plant(); RETURN $1; END';
CREATE TABLE seeds (n int);
SELECT calc_totals_create('sown', 'SELECT sum(planting(n)) FROM seeds');
\set VERBOSITY terse
INSERT INTO seeds VALUES (1);

SET client_min_messages = error;
DROP SCHEMA totals_plans CASCADE;
