-- calc_running: each row with the one before it, its group and the whole.
CREATE TABLE postings (id int, account text, amount numeric);
INSERT INTO postings VALUES
    (3, 'cash', -2.50), (1, 'cash', 10), (2, 'bank', 100), (6, NULL, 7),
    (5, 'cash', 1.25), (4, NULL, 5), (7, 'bank', NULL), (8, 'bank', 30);

-- Rows come in order_by order, and NULL is a group.
SELECT item, previous, item_number, stream_number, delta, calc_sum(running) AS balance,
       calc_sum(stream_running) AS overall, calc_sum(group_total) AS closing
FROM calc_running(NULL::postings, value => 'amount', order_by => '{id}', group_by => '{account}');

-- First and last follow that order too.
\x on
SELECT running, stream_running, group_total, stream_total
FROM calc_running(NULL::postings, 'amount', '{id DESC}', '{account}') WHERE (item).id = 5;
\x off

-- Without group_by, the group is the whole.
SELECT (item).id, delta, item_number = stream_number AND running = stream_running AND group_total = stream_total AS same
FROM calc_running(NULL::postings, 'amount', '{account DESC, id}');
SELECT count(*), max(item_number) FROM calc_running(NULL::postings, 'amount', '{id}', '{}');

-- The planner expects as many rows as the source has.
ANALYZE postings;
CREATE FUNCTION estimate(query text) RETURNS json LANGUAGE plpgsql AS $$
DECLARE
    plan json;
BEGIN
    EXECUTE 'EXPLAIN (FORMAT JSON) ' || query INTO plan;
    RETURN plan #> '{0, Plan, Plan Rows}';
END $$;
SELECT estimate($$SELECT * FROM calc_running(NULL::postings, 'amount', '{id}')$$);
DROP FUNCTION estimate;

-- A delta neither overflows nor rounds, and is NULL for what calc_agg does not sum.
CREATE DOMAIN price AS numeric(10, 2);
CREATE TABLE kinds (id int, big bigint, float float8, price price, huge numeric, word varchar, doc jsonb);
INSERT INTO kinds VALUES
    (1, -9223372036854775808, 0.1, 1.5, 1e40, 'a', '1'),
    (2, 9223372036854775807, 0.3, 2, 0.001, 'b', '2'),
    (3, 0, 'Infinity', NULL, 'NaN', NULL, 'null');
SELECT value, array_agg(delta ORDER BY item_number) AS deltas, calc_count(stream_total), calc_last_json(stream_total)
FROM unnest('{big, float, price, huge, word, doc}'::text[]) value, calc_running(NULL::kinds, value, '{id}')
GROUP BY value, stream_total ORDER BY value;
DROP TABLE kinds;
DROP DOMAIN price;

-- A name is taken as it is spelled, or else as SQL would read it.
CREATE SCHEMA "Odd ""schema""";
CREATE TABLE "Odd ""schema"""."My; table" (gone int, s int, "Unit price" int, "s DESC" int, "select" text);
ALTER TABLE "Odd ""schema"""."My; table" DROP COLUMN gone, ADD COLUMN added int DEFAULT 9;
INSERT INTO "Odd ""schema"""."My; table" VALUES (1, 10, 2, 'x'), (2, 20, 3, 'x'), (3, 40, 1, 'x');
SELECT key, string_agg(item::text, ' ' ORDER BY stream_number) AS items
FROM unnest(ARRAY['s', ' S  asc ', 's desc', 's DESC', '"s" DESC', 's DESC DESC', 'Unit price DESC']) WITH ORDINALITY k(key, n),
     calc_running(NULL::"Odd ""schema"""."My; table", '"Unit price"', ARRAY[key], '{select}')
GROUP BY n, key ORDER BY n;
DROP TABLE "Odd ""schema"""."My; table";
DROP SCHEMA "Odd ""schema""";

-- Groups are those of GROUP BY: equal numbers of different scales are one.
CREATE TEMP TABLE scales (id int, key numeric);
SELECT count(*) AS of_an_empty_table FROM calc_running(NULL::scales, 'id', '{id}', '{key}');
INSERT INTO scales VALUES (1, 1.0), (2, 2), (3, 1.00);
SELECT item, item_number FROM calc_running(NULL::scales, 'id', '{id}', '{key}');

-- It reads with the snapshot of the calling statement.
INSERT INTO scales SELECT 10 + n, (SELECT count(*) FROM calc_running(NULL::scales, rpad('id', 2 + n), '{id}'))
FROM generate_series(1, 2) n RETURNING *;
DROP TABLE scales;

-- Views, materialized views and partitioned tables, whatever a partition's own layout.
CREATE VIEW doubled AS SELECT id, amount * 2 AS amount FROM postings WHERE account = 'cash';
CREATE MATERIALIZED VIEW frozen AS TABLE doubled;
CREATE TABLE parted (id int, amount numeric) PARTITION BY RANGE (id);
CREATE TABLE parted_low PARTITION OF parted FOR VALUES FROM (0) TO (2);
CREATE TABLE parted_high (amount numeric, id int);
ALTER TABLE parted ATTACH PARTITION parted_high DEFAULT;
INSERT INTO parted TABLE doubled;
SELECT item, previous, calc_sum(running) FROM calc_running(NULL::doubled, 'amount', '{id}');
SELECT item, previous, calc_sum(running) FROM calc_running(NULL::frozen, 'amount', '{id}');
SELECT item, previous, calc_sum(running) FROM calc_running(NULL::parted, 'amount', '{id}');
DROP TABLE parted;
DROP MATERIALIZED VIEW frozen;
DROP VIEW doubled;

-- Inside a materialized view, which follows a rename and keeps its source from being dropped.
CREATE MATERIALIZED VIEW balances AS
SELECT (item).id, previous, running FROM calc_running(NULL::postings, 'amount', '{id}', '{account}');
CREATE UNIQUE INDEX ON balances (id);
ALTER TABLE postings RENAME TO entries;
INSERT INTO entries VALUES (0, 'cash', 1000);
REFRESH MATERIALIZED VIEW CONCURRENTLY balances;
SELECT id, previous, calc_sum(running) FROM balances WHERE id < 4 ORDER BY id;
\set VERBOSITY sqlstate
DROP TABLE entries;
\set VERBOSITY default
ALTER TABLE entries RENAME TO postings;
DROP MATERIALIZED VIEW balances;

-- The caller needs every column, and sees only what row security shows.
CREATE ROLE regress_clerk;
SET ROLE regress_clerk;
\set VERBOSITY terse
SELECT count(*) FROM calc_running(NULL::postings, 'amount', '{id}');
RESET ROLE;
GRANT SELECT (id, amount) ON postings TO regress_clerk;
SET ROLE regress_clerk;
SELECT count(*) FROM calc_running(NULL::postings, 'amount', '{id}');
RESET ROLE;
GRANT SELECT ON postings TO regress_clerk;
ALTER TABLE postings ENABLE ROW LEVEL SECURITY;
CREATE POLICY only_bank ON postings USING (account = 'bank');
SET ROLE regress_clerk;
SELECT item, previous, stream_number, calc_sum(stream_total) FROM calc_running(NULL::postings, 'amount', '{id}');
RESET ROLE;
\set VERBOSITY default

-- Refusals.
CREATE TYPE pair AS (a int, b int);
ALTER TABLE postings ADD COLUMN note json;
SELECT * FROM calc_running(NULL::postings, 'amount + 1', '{id}');
SELECT * FROM calc_running(NULL::postings, 'amount', '{id; DROP TABLE postings}');
SELECT * FROM calc_running(NULL::postings, 'amount', '{id}', '{account DESC}');
SELECT * FROM calc_running(NULL::postings, 'amount', '{id}', '{note}');
SELECT * FROM calc_running('postings'::regclass, 'amount', '{id}');
\set VERBOSITY terse
SELECT * FROM calc_running(NULL::pair, 'a', '{b}');
SELECT * FROM calc_running(NULL::postings, 'amount', '{"id, account"}');
SELECT * FROM calc_running(NULL::postings, 'amount', '{ctid}');
SELECT * FROM calc_running(NULL::postings, 'amount', '{" DESC"}');
SELECT * FROM calc_running(NULL::postings, 'amount', '{}');
SELECT * FROM calc_running(NULL::postings, 'amount', '{id, NULL}');
SELECT * FROM calc_running(NULL::postings, 'amount', NULL);
SELECT * FROM calc_running(NULL::postings, 'amount', '{id}', array_fill('id'::text, '{100000}'));
\set VERBOSITY sqlstate
SELECT * FROM calc_running(NULL::postings, 'note', '{id}');

-- A view that reads itself runs out of stack, not the server.
CREATE VIEW loop AS SELECT 1 AS n;
CREATE OR REPLACE VIEW loop AS SELECT (item).n FROM calc_running(NULL::loop, 'n', '{n}');
TABLE loop;

DROP VIEW loop;
DROP TYPE pair;
DROP TABLE postings;
DROP ROLE regress_clerk;
