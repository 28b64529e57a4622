-- Where a short cut of the column index, or of the node above it, would give wrong rows or show hidden ones.
\set ECHO none
\i test/lib/columns.sql
\set ECHO all

-- A partial index serves no query that needs other rows.
CREATE TEMP TABLE t AS SELECT n, 'S' || n % 3 AS sensor, ''::char(200) AS pad FROM generate_series(1, 2000) n;
VACUUM ANALYZE t;
CREATE INDEX packed ON t USING calc (n) WHERE n > 1000;
SELECT bound, from_index, same FROM unnest('{1500, 500}'::int[]) bound, reads('SELECT sum(n) FROM t WHERE n > ' || bound);
DROP INDEX packed;

-- An expression of the whole row changes when a column is added.
CREATE FUNCTION spelled(t) RETURNS text LANGUAGE plpgsql IMMUTABLE AS 'BEGIN RETURN right($1::text, 3); END';
CREATE INDEX packed ON t USING calc (spelled(t));
ALTER TABLE t ADD extra int DEFAULT 7;
SELECT from_index, same FROM reads('SELECT max(spelled(t)) FROM t');
DROP FUNCTION spelled CASCADE;

-- What an expression gives is kept whole, though it came from another table's toast.
CREATE TEMP TABLE texts (body text);
ALTER TABLE texts ALTER body SET STORAGE external;
INSERT INTO texts VALUES (repeat('long', 900));
CREATE FUNCTION body_of(int) RETURNS text LANGUAGE sql IMMUTABLE AS 'SELECT body FROM texts WHERE $1 = 1';
CREATE INDEX packed ON t USING calc (body_of(n));
TRUNCATE texts;
SELECT max(length(body_of(n))) FROM t;

-- VACUUM runs nothing of an index that is not valid.
INSERT INTO t VALUES (0);
CREATE OR REPLACE FUNCTION body_of(int) RETURNS text LANGUAGE sql IMMUTABLE AS 'SELECT (1 / $1)::text';
UPDATE pg_index SET indisvalid = false WHERE indexrelid = 'packed'::regclass;
VACUUM t;
DROP INDEX packed;

-- What a writer remembers of its page ends with its transaction. The last VACUUM but one changes no statistics.
CREATE TEMP TABLE recent AS SELECT n FROM generate_series(1, 2000) n;
ANALYZE recent;
CREATE INDEX ON recent USING calc (n);
SELECT step FROM generate_series(1, 3) round, unnest(ARRAY[
    'INSERT INTO recent VALUES (0), (0)', 'DELETE FROM recent WHERE n = 0', 'VACUUM recent']) step \gexec
INSERT INTO recent VALUES (100);
VACUUM recent;
SELECT from_index, same FROM reads('SELECT sum(n) FROM recent');

-- 02:30 never came that night, and counts as later than 03:00.
CREATE TEMP TABLE night AS SELECT timestamp '2024-03-10 02:30' + n % 2 * interval '30 min' AS at, ''::char(200) FROM generate_series(1, 1000) n;
VACUUM ANALYZE night;
CREATE INDEX ON night USING calc (at);
SET timezone = 'America/New_York';
SELECT * FROM reads('SELECT count(*) FROM night WHERE at > timestamptz ''2024-03-10 07:15Z''');
SET timezone = 'UTC';

-- Nothing that depends on the outer row is remembered from one run of a subquery to the next.
CREATE INDEX packed ON t USING calc (n, sensor);
CREATE TEMP TABLE places AS SELECT 's' || n AS sensor, n AS floor FROM generate_series(0, 2) n;
ANALYZE places;
SET enable_nestloop = off;
SET enable_mergejoin = off;
SET combine_calc.accelerate_aggregates = on;
SELECT query, in_batches, same FROM unnest(ARRAY[
    'SELECT (SELECT count(pad) FROM t JOIN places ON floor = n % 3 WHERE floor <= top) FROM generate_series(0, 2) top',
    'SELECT (SELECT sum(length(repeat(pad::text || ''x'', times))) FROM t) FROM generate_series(1, 3) times']) query, reads(query);
RESET combine_calc.accelerate_aggregates;

-- A function that the index has run already still needs its privilege, and sees no row before the policy does.
CREATE ROLE regress_guarded;
GRANT SELECT ON t TO regress_guarded;
CREATE FUNCTION tells(text) RETURNS bool LANGUAGE plpgsql IMMUTABLE AS
    'BEGIN ASSERT $1 = ''S1'' OR current_user <> ''regress_guarded''; RETURN true; END';
DROP INDEX packed;
CREATE INDEX packed ON t USING calc (tells(sensor));
REVOKE EXECUTE ON FUNCTION tells FROM PUBLIC;
SET ROLE regress_guarded;
SELECT bool_and(tells(sensor)) FROM t;
RESET ROLE;
GRANT EXECUTE ON FUNCTION tells TO PUBLIC;
DROP INDEX packed;
CREATE INDEX packed ON t USING calc (sensor, tells(sensor));
CREATE POLICY own ON t USING (sensor IN (SELECT 'S1' FROM generate_series(1, 1)));
ALTER TABLE t ENABLE ROW LEVEL SECURITY;
INSERT INTO t VALUES (0, 'S0');
SET ROLE regress_guarded;
SELECT from_table > 0 AS reads_table, same FROM reads('SELECT count(*) FROM t WHERE tells(sensor)');
RESET ROLE;
DROP OWNED BY regress_guarded;
DROP ROLE regress_guarded;
DROP SCHEMA columns CASCADE;
