-- No grant turns a part into a way round its object.
CREATE ROLE regress_parts_owner;
CREATE ROLE regress_parts_app;
CREATE ROLE regress_parts_backup BYPASSRLS;
CREATE SCHEMA parts AUTHORIZATION regress_parts_owner;
GRANT USAGE ON SCHEMA parts TO PUBLIC;
SET search_path = parts, public;
SET client_min_messages = warning;
SET ROLE regress_parts_owner;

CREATE TABLE calls (tenant text, at timestamptz, n int);
INSERT INTO calls VALUES ('a', '2024-01-01', 1), ('b', '2024-01-01', 2), ('a', '2024-02-01', 4);
SELECT calc_totals_create('billed', 'SELECT tenant, sum(n) FROM calls GROUP BY 1'),
       calc_totals_create('overall', 'SELECT sum(sum) FROM billed'),
       calc_cache_create('cache'),
       calc_stream_create('hooks', calc_batch(max_count => 1));
SELECT rows_deleted FROM calc_retire('calls', '2024-01-15', 'at');
SELECT calc_count(calc_cache_add('cache', 'b', calc_of(1), 'token'));
INSERT INTO hooks (key, at) VALUES ('b', '2024-01-01');
SELECT calc_stream_advance('hooks');
GRANT ALL ON ALL TABLES IN SCHEMA parts TO regress_parts_app, regress_parts_backup;

CREATE VIEW public_parts AS
SELECT oid::regclass AS part FROM pg_class
WHERE relnamespace = 'parts'::regnamespace AND relname LIKE '%\_calc\_%' AND relkind = 'r';
GRANT SELECT ON public_parts TO PUBLIC;
CREATE FUNCTION outcome(command text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    count bigint;
BEGIN
    EXECUTE command;
    GET DIAGNOSTICS count = ROW_COUNT;
    RETURN CASE count WHEN 0 THEN 'no rows' ELSE 'rows' END;
EXCEPTION WHEN OTHERS THEN
    RETURN SQLSTATE;
END $$;

SET ROLE regress_parts_app;
SELECT command, outcome(format(command, part)), count(*) AS parts
FROM public_parts, unnest(ARRAY['DELETE FROM %s', 'TRUNCATE %s', 'INSERT INTO %s DEFAULT VALUES',
                                'CREATE OR REPLACE TRIGGER calc_protect AFTER DELETE ON %s EXECUTE FUNCTION calc_store_protect()']) command
GROUP BY 1, 2 ORDER BY 1;
SET ROLE regress_parts_owner;
TABLE billed ORDER BY 1;

-- Row security reaches the parts, a tier's too, though it comes later.  A backup still reads them.
CREATE VIEW readable WITH (security_invoker) AS
SELECT part FROM public_parts WHERE outcome('TABLE ' || part) = 'rows' ORDER BY part::text;
GRANT SELECT ON readable TO PUBLIC;
ALTER TABLE calls ENABLE ROW LEVEL SECURITY;
ALTER TABLE cache ENABLE ROW LEVEL SECURITY;
ALTER TABLE hooks ENABLE ROW LEVEL SECURITY;
SET ROLE regress_parts_app;
TABLE readable;
TABLE billed_calc_query;
SET ROLE regress_parts_backup;
TABLE readable;

-- Forced, it shuts the owner out of them as well.
SET ROLE regress_parts_owner;
ALTER TABLE calls FORCE ROW LEVEL SECURITY;
TABLE readable;
ALTER TABLE calls DISABLE ROW LEVEL SECURITY;
SET ROLE regress_parts_app;
TABLE readable;

-- A role that no policy restricts has all of a cache or a stream, though policies are forced on their owner.
SET ROLE regress_parts_owner;
SELECT calc_cache_create('forced_cache'), calc_stream_create('forced_stream', calc_batch(max_count => 2));
SELECT calc_sum(calc_cache_add('forced_cache', 'k', calc_of(5), token => 'once'));
INSERT INTO forced_stream (value) VALUES (1), (2), (4);
GRANT ALL ON forced_cache, forced_stream TO regress_parts_backup;
SELECT format('ALTER TABLE %s ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY', oid::regclass)
FROM pg_class WHERE relname LIKE 'forced%' AND relkind = 'r' ORDER BY relname \gexec
SELECT outcome($$SELECT calc_cache_get('forced_cache', 'k')$$), outcome('TABLE forced_cache');
SET ROLE regress_parts_backup;
SELECT calc_sum(calc_cache_get('forced_cache', 'k')) AS got,
       calc_sum(calc_cache_add('forced_cache', 'k', calc_of(5), token => 'once')) AS repeated,
       calc_sum(calc_cache_add('forced_cache', 'k', calc_of(1))) AS added,
       (SELECT count(*) FROM calc_cache_entries('forced_cache')) AS entries;
SELECT waiting_events FROM calc_stream_status WHERE stream = 'forced_stream'::regclass;
SELECT calc_sum(calc) FROM calc_stream_poll('forced_stream');
SELECT calc_sum(calc) FROM calc_stream_peek('forced_stream');
SET ROLE regress_parts_owner;
SELECT outcome('TABLE forced_cache');

-- A child's triggers would run as the owner, whoever had made them.
SET ROLE regress_parts_owner;
CREATE TABLE child () INHERITS (hooks_calc_ready);
SELECT calc_stream_take('hooks');
DROP TABLE child;

-- A column that was renamed keeps its name through a replacement, under a tier too.
SET ROLE regress_parts_owner;
ALTER VIEW billed RENAME tenant TO swap;
ALTER VIEW billed RENAME sum TO tenant;
ALTER VIEW billed RENAME swap TO sum;
ALTER VIEW overall RENAME sum TO everything;
SELECT calc_totals_replace('billed', 'SELECT tenant AS sum, sum(n) AS tenant, count(*) FROM calls GROUP BY 1');
SELECT * FROM billed, overall ORDER BY 1;

-- A cursor holds the source and its partitions from the start.
CREATE TABLE split (n int) PARTITION BY LIST (n);
CREATE TABLE split_1 PARTITION OF split DEFAULT;
SELECT calc_totals_create('splits', 'SELECT count(*) FROM split');
BEGIN;
DECLARE held CURSOR FOR TABLE splits;
SELECT outcome('TRUNCATE split'), outcome('TRUNCATE split_1'), outcome('DROP TABLE split_1');
COMMIT;

RESET ROLE;
SET client_min_messages = error;
DROP SCHEMA parts CASCADE;
DROP ROLE regress_parts_owner, regress_parts_app, regress_parts_backup;
