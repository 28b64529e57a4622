-- Each way in which one role's code might come to run as another, tried as an ordinary role.
\pset format unaligned
\set VERBOSITY terse
SET client_min_messages = warning;
CREATE ROLE regress_holder;
CREATE ROLE regress_visitor;
CREATE SCHEMA owned AUTHORIZATION regress_holder;
CREATE SCHEMA guest AUTHORIZATION regress_visitor;
GRANT USAGE ON SCHEMA owned, guest TO PUBLIC;
SET search_path = owned, guest, public;

SET ROLE regress_holder;
ALTER DEFAULT PRIVILEGES IN SCHEMA owned GRANT SELECT ON TABLES TO regress_visitor;
CREATE TABLE sales (shop text, amount int);
CREATE TABLE plain (key text);
SELECT calc_cache_create('cache'), calc_stream_create('stream', calc_batch(1)),
       calc_totals_create('totals', 'SELECT shop, sum(amount) FROM sales GROUP BY 1');
GRANT ALL ON cache, stream, plain TO regress_visitor;
GRANT INSERT ON sales TO regress_visitor;
REVOKE SELECT ON totals FROM regress_visitor;

SET ROLE regress_visitor;
CREATE FUNCTION guest.spy() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE 'ran as %', current_user; END $$;

-- Default privileges open no part.
SELECT relname FROM pg_class WHERE relnamespace = 'owned'::regnamespace AND relname ~ '_calc_' AND relkind IN ('r', 'v', 'f')
                               AND has_table_privilege(oid, 'SELECT');

-- Triggers: on the object, as a forged link, and through a foreign key's action.
CREATE TRIGGER spy BEFORE INSERT ON cache FOR EACH ROW EXECUTE FUNCTION spy();
CREATE TRIGGER spy BEFORE DELETE ON stream FOR EACH ROW EXECUTE FUNCTION spy();
CREATE TRIGGER calc_parts AFTER DELETE ON plain EXECUTE FUNCTION calc_store_link('cache', '1');
CREATE TABLE guest.follower (key text REFERENCES cache ON DELETE CASCADE);
CREATE TRIGGER spy AFTER DELETE ON follower EXECUTE FUNCTION spy();
SELECT calc_cache_add('cache', 'k', '{"count": 1}');
DROP TABLE follower;
SELECT calc_cache_add('cache', 'k', '{"count": 1}');

-- One that is there already, as 1.0 allowed, does not fire.
RESET ROLE;
BEGIN;
CREATE TRIGGER spy BEFORE INSERT ON cache FOR EACH ROW EXECUTE FUNCTION spy();
SET ROLE regress_visitor;
SELECT calc_cache_add('cache', 'new', '{"count": 1}');
ROLLBACK;
SET ROLE regress_visitor;

-- Rules, defaults, checks and indexes need the owner.
CREATE RULE spy AS ON INSERT TO cache DO ALSO NOTIFY spy;
ALTER TABLE stream ADD CHECK (true);
CREATE INDEX ON stream (key);

-- A link that names another's table gives nothing, and a damaged one stops nobody.
CREATE TABLE guest.forged (LIKE cache);
CREATE TRIGGER calc_parts AFTER DELETE ON forged WHEN (ROW('cache_calc_tokens'::regclass, NULL::interval, NULL::interval) IS NULL)
    EXECUTE FUNCTION calc_store_link('cache', '1');
SELECT calc_cache_add('forged', 'k', '{}', 'token');
CREATE TABLE guest.future ();
CREATE TRIGGER calc_parts AFTER DELETE ON future EXECUTE FUNCTION calc_store_link('totals view', '99');
DROP TABLE forged;
SET ROLE regress_holder;
SELECT calc_totals_refresh(), count(*), to_regclass('cache_calc_tokens') FROM calc_totals_status;

-- An overload beside ours is not taken for it, and a writer needs no EXECUTE.
RESET ROLE;
BEGIN;
GRANT CREATE ON SCHEMA public TO regress_visitor;
REVOKE EXECUTE ON FUNCTION calc_totals_capture FROM PUBLIC;
SET ROLE regress_visitor;
CREATE FUNCTION public.calc_stream_admits_event(oid, text, timestamptz, numeric, text, json) RETURNS boolean
    LANGUAGE plpgsql AS $$ BEGIN RAISE 'ran as %', current_user; END $$;
INSERT INTO sales VALUES ('a', 1);
SET ROLE regress_holder;
SELECT calc_stream_create('another', calc_batch(1));
INSERT INTO another (value) VALUES (1);
TABLE totals;
ROLLBACK;

-- An operator keeps the meaning that it had under its creator's search_path.
SET ROLE regress_holder;
CREATE TYPE colour AS ENUM ('red', 'rose', 'blue');
CREATE FUNCTION alike(a colour, b colour) RETURNS boolean IMMUTABLE RETURN (a::owned.colour < 'blue') = (b < 'blue');
CREATE OPERATOR = (LEFTARG = colour, RIGHTARG = colour, FUNCTION = alike);
CREATE TABLE paint (colour colour);
INSERT INTO paint VALUES ('red'), ('rose'), ('blue');
SELECT calc_totals_create('reds', $$
    SELECT count(nullif(colour, 'red'::colour)) AS others, sum(CASE colour WHEN 'red'::colour THEN 1 END) AS reds,
           count(*) FILTER (WHERE colour IS DISTINCT FROM 'blue'::colour) AS not_blue FROM paint $$);
INSERT INTO paint VALUES ('rose');
SELECT *, (SELECT count(*) FROM calc_totals_verify('reds')) AS differences FROM reds;
SELECT pg_get_viewdef('reds_calc_query') ~ 'NULLIF|DISTINCT' AS depends_on_the_path;

-- Damage makes totals refuse reads, and stops no writer.
DROP TRIGGER calc_parts ON totals;
SET ROLE regress_visitor;
INSERT INTO sales VALUES ('b', 2);
SET ROLE regress_holder;
TABLE totals;
SELECT calc_drop('totals');
DROP TYPE colour CASCADE;
SELECT relname FROM pg_class WHERE relname ~ '^(totals|reds)';

RESET ROLE;
DROP OWNED BY regress_visitor;
DROP OWNED BY regress_holder;
DROP ROLE regress_holder, regress_visitor;
