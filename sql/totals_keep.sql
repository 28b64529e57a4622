-- Standing rules.  All times are relative to now, in a zone where midnight is far off.
SELECT format('Etc/GMT%s', to_char(least(extract(hour FROM now() AT TIME ZONE 'UTC') - 12, 12), 'FMS90')) AS zone \gset
SET timezone = :'zone';
CREATE ROLE regress_keeper;
CREATE ROLE regress_stranger;
CREATE SCHEMA keeping AUTHORIZATION regress_keeper;
GRANT USAGE ON SCHEMA keeping TO regress_stranger;
SET search_path = keeping, public;
SET ROLE regress_keeper;
\set VERBOSITY terse

-- How many rows each partition has, by the days from today to its lower bound.
CREATE FUNCTION layout(source regclass) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    part record;
    n bigint;
    result text[];
BEGIN
    FOR part IN SELECT oid::regclass AS name, substring(pg_get_expr(relpartbound, oid) FROM $r$FROM \('(.*?)'$r$)::date - current_date AS day
                FROM pg_class JOIN pg_inherits ON inhrelid = oid WHERE inhparent = source ORDER BY 2 LOOP
        EXECUTE format('SELECT count(*) FROM %s', part.name) INTO n;
        result := result || format('%s:%s', coalesce(part.day::text, 'default'), n);
    END LOOP;
    RETURN array_to_string(result, ' ');
END $$;

CREATE TABLE events (gone int, id int GENERATED ALWAYS AS IDENTITY, at timestamptz, v int CHECK (v > 0),
                     twice int GENERATED ALWAYS AS (2 * v) STORED, note text, UNIQUE (id, at)) PARTITION BY RANGE (at);
ALTER TABLE events DROP gone;
SELECT calc_keep('events', '3 days', '1 day');
SELECT calc_totals_create('days', format($$SELECT calc_bucket('1 day', at, %L) AS day, sum(v), max(twice) FROM events GROUP BY 1$$, :'zone'));
SELECT calc_totals_create('ever', 'SELECT sum(sum) FROM days');

-- The rule makes the first partitions at once, and they take no default privileges.
ALTER DEFAULT PRIVILEGES IN SCHEMA keeping GRANT SELECT ON TABLES TO regress_stranger;
SELECT calc_keep('events', age => '3 days', partition_width => '1 day'), calc_keep('days', '5 days');
ALTER DEFAULT PRIVILEGES IN SCHEMA keeping REVOKE SELECT ON TABLES FROM regress_stranger;
SELECT layout('events'), has_table_privilege('regress_stranger', 'events_default', 'SELECT');
SELECT name, keep_for, last_error FROM calc_totals_status WHERE name::text IN ('days', 'ever') ORDER BY name::text;

-- Rows move to their partitions with no trigger fired, even closed and wide ones.  Later ones wait.
CREATE TABLE audit (v int);
CREATE FUNCTION audit() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN INSERT INTO keeping.audit VALUES (1); RETURN NULL; END';
INSERT INTO events (at, v) SELECT current_date + n, 1 FROM generate_series(-8, 5) n;
INSERT INTO events (at, v, note) SELECT current_date - 1, 100, string_agg(md5(n::text), '') FROM generate_series(1, 1000) n;
INSERT INTO events (at, v) VALUES (NULL, 1000), ('infinity', 1000);
INSERT INTO events (at, v) SELECT current_date - 2, 1 FROM generate_series(1, 20000);
CREATE TRIGGER audit AFTER INSERT OR DELETE ON events FOR EACH ROW EXECUTE FUNCTION audit();
SELECT calc_close('events', current_date), calc_totals_add_check('ever', 'positive', 'sum > 0');
TABLE ever;
SELECT calc_upkeep();
SELECT layout('events'), (SELECT count(*) FROM audit) AS retired;
SELECT twice, length(note) FROM events WHERE v = 100 AND at = current_date - 1;
SELECT min(day)::date - current_date AS first_day, sum(sum), (TABLE ever) AS ever FROM days;
SELECT count(*) AS faults FROM calc_totals_verify('days');
SELECT name, stale_partitions, pending_rows FROM calc_totals_status WHERE name::text IN ('days', 'ever') ORDER BY name::text;
SELECT count(*) AS left_behind FROM pg_constraint WHERE conname = 'calc_keep_bounds';
DO $$ BEGIN EXECUTE (SELECT format('TRUNCATE %s', tableoid::regclass) FROM events WHERE v = 100);
EXCEPTION WHEN check_violation THEN RAISE NOTICE 'closed'; END $$;

-- With nothing due it takes no lock that could hold anyone up.
BEGIN;
SELECT calc_upkeep();
SELECT count(*) FROM pg_locks WHERE pid = pg_backend_pid() AND locktype IN ('relation', 'object') AND mode NOT IN ('AccessShareLock', 'RowExclusiveLock');
COMMIT;

-- Only whole partitions go, and only for the owner.
SELECT calc_keep('events', '1 day', '1 day');
GRANT ALL ON events, days TO regress_stranger;
SET ROLE regress_stranger;
SELECT calc_upkeep();
SELECT calc_keep('events', '1 second');
SELECT calc_keep('days', '1 second');
CREATE TRIGGER forged AFTER UPDATE OF at ON events WHEN (false) EXECUTE FUNCTION calc_totals_keep('0', '', 'UTC');
RESET ROLE;
SELECT layout('events');
SELECT calc_upkeep();
SELECT layout('events'), (TABLE ever) AS ever;
SET ROLE regress_keeper;

-- A rule follows a rename and a replacement, and a NULL age removes it.
ALTER TABLE events RENAME at TO seen;
SELECT calc_totals_replace('days', format($$SELECT calc_bucket('1 day', seen, %L) AS day, sum(v), max(twice), min(v) FROM events GROUP BY 1$$, :'zone'));
SELECT calc_upkeep();
SELECT keep_for FROM calc_totals_status WHERE name = 'days'::regclass;
SELECT calc_keep('events', NULL), calc_keep('days', NULL);
SELECT count(*) FROM pg_trigger WHERE tgfoid = 'calc_totals_keep'::regproc;

-- Dates, and partitions of other bounds: only the gaps are filled.
CREATE TABLE dated (day date, v int) PARTITION BY RANGE (day);
SELECT calc_totals_create('dated_sum', 'SELECT sum(v) FROM dated');
CREATE TABLE dated_odd PARTITION OF dated FOR VALUES FROM (current_date + 1) TO (current_date + 3);
SELECT calc_keep('dated', NULL, '1 day');
INSERT INTO dated VALUES (current_date - 400, 1), ('-infinity', 2), ('4714-11-24 BC', 4);
SELECT calc_upkeep();
SELECT layout('dated'), (TABLE dated_sum);

-- A time with no zone is read in the zone of the session that made the rule.
CREATE TABLE local (at timestamp, v int);
SELECT calc_totals_create('local_days', $$SELECT calc_bucket('1 day', at), sum(v) FROM local GROUP BY 1$$);
SET timezone = 'Pacific/Kiritimati';
INSERT INTO local VALUES (localtimestamp - interval '2 hours', 1), (localtimestamp, 2);
SELECT calc_keep('local', '1 hour');
SET timezone = :'zone';
SELECT calc_upkeep();
SELECT v, (SELECT sum(sum) FROM local_days) FROM local;

-- Under a recomputed aggregate, only whole buckets go.
CREATE TABLE seen (at timestamptz, who int);
INSERT INTO seen SELECT current_date - n, n FROM generate_series(0, 3) n;
SELECT calc_totals_create('seen_days', format($$SELECT calc_bucket('1 day', at, %L), count(DISTINCT who) FROM seen GROUP BY 1$$, :'zone'));
SELECT calc_keep('seen', '1 day');
SELECT calc_upkeep();
SELECT count(*), (SELECT sum(count) FROM seen_days) FROM seen;

-- It is all or nothing.
INSERT INTO local VALUES ('2000-01-01', 4);
INSERT INTO dated VALUES (current_date - 500, 8);
CREATE FUNCTION fail() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN RAISE 'not as %', current_user; END$$;
CREATE TRIGGER fail BEFORE DELETE ON local FOR EACH ROW EXECUTE FUNCTION fail();
RESET ROLE;
SELECT calc_upkeep();
SELECT layout('dated');
DROP TRIGGER fail ON local;

-- Subscribers would not follow a move.
SET client_min_messages = error;
CREATE PUBLICATION regress_keeping FOR TABLE dated;
RESET client_min_messages;
SELECT calc_upkeep();
SELECT layout('dated');
DROP PUBLICATION regress_keeping;

-- New partitions have the table's replica identity, without which a published one takes no UPDATE.
BEGIN;
CREATE TABLE sent_whole (at date NOT NULL, v int) PARTITION BY RANGE (at);
CREATE TABLE sent_by_key (at date NOT NULL, v int, CONSTRAINT "Its key" UNIQUE (at)) PARTITION BY RANGE (at);
ALTER TABLE sent_whole REPLICA IDENTITY FULL;
ALTER TABLE sent_by_key REPLICA IDENTITY USING INDEX "Its key";
SET LOCAL client_min_messages = error;
CREATE PUBLICATION regress_keeping FOR TABLE sent_whole, sent_by_key;
SELECT calc_totals_create('whole_sum', 'SELECT sum(v) FROM sent_whole'), calc_totals_create('key_sum', 'SELECT sum(v) FROM sent_by_key');
SET LOCAL client_min_messages = warning;
SELECT calc_keep('sent_whole', '1 year', '1 day'), calc_keep('sent_by_key', NULL, '1 day');
INSERT INTO sent_whole VALUES (current_date, 1), (current_date + 100, 1);
INSERT INTO sent_by_key TABLE sent_whole;
UPDATE sent_whole SET v = 2;
UPDATE sent_by_key SET v = 3;
SELECT * FROM whole_sum, key_sum;
ROLLBACK;

-- The default partition's entry in the relation cache is rebuilt while its triggers are looked at.
BEGIN;
CREATE TABLE shaken (at date, v int) PARTITION BY RANGE (at);
CREATE TABLE shaken_rest PARTITION OF shaken DEFAULT;
CREATE FUNCTION shake() RETURNS int LANGUAGE sql AS 'GRANT SELECT ON keeping.shaken_rest TO PUBLIC; SELECT 1';
CREATE FUNCTION one() RETURNS int IMMUTABLE LANGUAGE plpgsql AS 'BEGIN RETURN keeping.shake(); END';
SELECT calc_totals_create('shaken_sum', 'SELECT sum(v * one()) FROM shaken'), calc_totals_create('shaken_max', 'SELECT max(v) FROM shaken');
INSERT INTO shaken VALUES (current_date, 5);
SELECT calc_keep('shaken', NULL, '1 day');
SELECT shaken.tableoid = 'shaken_rest'::regclass AS stayed, sum, max FROM shaken, shaken_sum, shaken_max;
ROLLBACK;

-- A new partition would have this constraint as valid, and a search for the row would pass it over.
BEGIN;
CREATE TABLE lax (at date, v int) PARTITION BY RANGE (at);
CREATE TABLE lax_rest PARTITION OF lax DEFAULT;
INSERT INTO lax VALUES (current_date, -1);
ALTER TABLE lax ADD CHECK (v > 0) NOT VALID;
SELECT calc_totals_create('lax_sum', 'SELECT sum(v) FROM lax');
SELECT calc_keep('lax', NULL, '1 day');
SELECT tableoid::regclass, v FROM lax WHERE v < 0;
ROLLBACK;

-- Totals that lack their triggers, as they do for a while in a restore, would lose history.
BEGIN;
SELECT calc_totals_create('unfinished', 'SELECT count(*) FROM dated');
DROP TRIGGER unfinished_calc ON dated;
DROP TRIGGER calc_parts ON unfinished;
SELECT calc_upkeep();
ROLLBACK;

SELECT calc_keep(NULL, '1 day');
SELECT calc_keep(0, '1 day');
SELECT calc_keep('local', '-1 day');
SELECT calc_keep('local', '1 month -1 day');
SELECT calc_keep('local', '100000 years');
SELECT calc_keep('local', '1 day', '1 day');
SELECT calc_keep('dated', '1 day', '0');
SELECT calc_keep('dated', '1 day', '12 hours');
SELECT calc_keep('dated_odd', '1 day');
SELECT calc_keep('dated_sum', '1 day');
SELECT calc_keep('days', '1 day', '1 day');
SELECT calc_keep('days_calc_history', '1 day');
BEGIN ISOLATION LEVEL REPEATABLE READ;
SELECT calc_upkeep();
ROLLBACK;
BEGIN READ ONLY;
SELECT calc_upkeep();
ROLLBACK;

SET client_min_messages = error;
DROP SCHEMA keeping CASCADE;
DROP ROLE regress_keeper, regress_stranger;
