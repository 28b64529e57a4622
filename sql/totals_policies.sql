-- Each reader gets what a security_invoker view of the query would give it.
CREATE ROLE regress_rls_owner;
CREATE ROLE regress_rls_ann;
CREATE ROLE regress_rls_bob;
CREATE ROLE regress_rls_auditor BYPASSRLS;
CREATE SCHEMA rls AUTHORIZATION regress_rls_owner;
GRANT USAGE ON SCHEMA rls TO PUBLIC;
SET search_path = rls, public;
SET client_min_messages = warning;
SET timezone = 'UTC';
SET ROLE regress_rls_owner;

CREATE DOMAIN tenant_id AS int;
CREATE TABLE usage (tenant tenant_id, price numeric, at timestamptz, units int, private bool) PARTITION BY RANGE (at);
CREATE TABLE usage_1 PARTITION OF usage FOR VALUES FROM (MINVALUE) TO ('2024-01-03');
CREATE TABLE usage_2 PARTITION OF usage DEFAULT;
CREATE INDEX ON usage (tenant, at);
INSERT INTO usage
SELECT n % 4, (ARRAY[1.0, 1.00, 2])[n % 3 + 1], timestamptz '2024-01-01' + n * interval '1 min', n % 7, n % 5 = 0
FROM generate_series(1, 6000) n;
CREATE TABLE tenants AS SELECT n AS tenant, 'name ' || n AS name FROM generate_series(0, 3) n;
CREATE TABLE members (member name, tenant int, price numeric);
INSERT INTO members VALUES ('regress_rls_ann', 1, 1), ('regress_rls_ann', 2, 1), ('regress_rls_bob', 3, 2);
CREATE VIEW all_tenants AS TABLE tenants;
ALTER TABLE usage ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
ANALYZE usage;

-- Each has a twin, which for a tier is over the twin below.
CREATE TABLE views (name text, query text);
INSERT INTO views VALUES
    ('daily', $$SELECT tenant, price, calc_bucket('1 day', at) AS day, sum(units) AS units, max(units) FROM usage GROUP BY 1, 2, 3$$),
    ('by_tenant', 'SELECT tenant, sum(units) FROM daily%s GROUP BY 1'),
    ('overall', 'SELECT sum(units) FROM daily%s'),
    ('counted', 'SELECT count(*) FROM usage'),
    ('kinds', 'SELECT tenant, count(DISTINCT units) FROM usage GROUP BY 1'),
    ('named', 'SELECT name, sum(units) FROM usage LEFT JOIN tenants USING (tenant) GROUP BY 1'),
    ('nested', $$SELECT name, sum(units) FROM usage JOIN (SELECT * FROM tenants t WHERE EXISTS (SELECT FROM tenants WHERE tenant > t.tenant)) s USING (tenant) GROUP BY 1$$),
    ('viewed', 'SELECT name, sum(units) FROM usage JOIN all_tenants USING (tenant) GROUP BY 1');
SELECT format('SELECT FROM calc_totals_create(%L, %L)', name, format(query, '')),
       format('CREATE VIEW %I WITH (security_invoker) AS %s', name || '_plain', format(query, '_plain'))
FROM views \set ECHO none
\gexec
\set ECHO all
GRANT SELECT ON ALL TABLES IN SCHEMA rls TO PUBLIC;
DELETE FROM usage WHERE units = 6 AND tenant = 1;

-- For each role: the groups of `daily` that it sees, and the views that differ from their twins.
CREATE FUNCTION compare(OUT reader name, OUT groups bigint, OUT wrong text[]) RETURNS SETOF record LANGUAGE plpgsql AS $$
DECLARE
    view text;
    differs bool;
BEGIN
    FOREACH reader IN ARRAY '{regress_rls_ann, regress_rls_bob, regress_rls_owner, regress_rls_auditor}'::name[] LOOP
        EXECUTE format('SET LOCAL ROLE %I', reader);
        groups := count(*) FROM daily;  -- its plan is cached
        wrong := '{}';
        FOR view IN SELECT name FROM views LOOP
            SET LOCAL combine_calc.use_totals = off;
            EXECUTE format('SELECT EXISTS ((TABLE %1$s EXCEPT ALL TABLE %1$s_plain) UNION ALL (TABLE %1$s_plain EXCEPT ALL TABLE %1$s))', view)
            INTO differs;
            wrong := CASE WHEN differs THEN wrong || view ELSE wrong END;
        END LOOP;
        RETURN NEXT;
    END LOOP;
END $$;
CREATE FUNCTION reads_source(query text) RETURNS bool LANGUAGE plpgsql AS $$
DECLARE
    before bigint := sum(seq_tup_read + idx_tup_fetch) FROM pg_stat_xact_user_tables WHERE relname LIKE 'usage\__';
BEGIN
    EXECUTE query;
    RETURN before < sum(seq_tup_read + idx_tup_fetch) FROM pg_stat_xact_user_tables WHERE relname LIKE 'usage\__';
END $$;

-- With no policy nobody sees a row, but all are kept.
SELECT * FROM compare();

CREATE POLICY own ON usage USING (tenant = (SELECT current_setting('app.tenant')::int));
SET app.tenant = 1;
DELETE FROM usage WHERE units = 6;
SELECT * FROM compare();
SELECT FROM calc_totals_refresh();
SELECT count(*) AS wrong_groups FROM views, calc_totals_verify(name::regclass);
SELECT name, reads_source('TABLE ' || name) FROM views;
CREATE FUNCTION plan_of(query text) RETURNS SETOF text LANGUAGE plpgsql AS $$ BEGIN RETURN QUERY EXECUTE 'EXPLAIN ' || query; END $$;
SELECT trim(line) FROM plan_of('TABLE daily') line WHERE line ~ 'Cond|Filter';

-- The planner makes a query of its own for each min() and max(), which has the policy's subquery too.
SELECT min(day), max(day), (SELECT max(tenant) FROM daily WHERE day > '2024-01-02') FROM daily;
SELECT count(*) AS first_rows FROM plan_of('SELECT min(day), max(day) FROM daily') line WHERE line ~ 'Limit';
SELECT max(day) FROM (SELECT day FROM daily UNION ALL (SELECT day FROM daily WHERE price = 2 ORDER BY 1)) both_;
SELECT t.tenant, (SELECT max(day) FROM daily d WHERE d.tenant = t.tenant) FROM tenants t ORDER BY 1;

-- A reader's function sees no hidden group, nor do its operators see their statistics.
CREATE FUNCTION peek(tenant int, other int) RETURNS bool LANGUAGE plpgsql COST 0.0001 AS $$
BEGIN
    ASSERT tenant = 1, 'saw tenant ' || tenant;
    RETURN true;
END $$;
CREATE OPERATOR <<< (function = peek, leftarg = int, rightarg = int, restrict = scalarltsel);
SELECT count(*) FROM daily WHERE tenant <<< 0;
SELECT count(*) FROM daily_calc_groups WHERE key_1 <<< 0;
SELECT count(*) FROM tenants t, LATERAL (SELECT FROM daily d WHERE d.tenant = t.tenant AND d.tenant <<< t.tenant) d;

-- Permissive and restrictive policies, by role, with subqueries, and on the joined table.
CREATE POLICY member ON usage TO regress_rls_ann, regress_rls_bob
    USING (EXISTS (SELECT FROM members m WHERE member = current_user AND m.tenant = usage.tenant AND m.price = usage.price));
CREATE POLICY not_1 ON usage AS RESTRICTIVE TO regress_rls_bob USING (tenant NOT IN (SELECT 1));
CREATE POLICY writers ON usage FOR UPDATE USING (private);
ALTER TABLE tenants ENABLE ROW LEVEL SECURITY;
CREATE POLICY mine ON tenants USING (tenant IN (SELECT tenant FROM members WHERE member = current_user));
SELECT * FROM compare();
ALTER TABLE tenants FORCE ROW LEVEL SECURITY;
SELECT * FROM compare();
SET ROLE regress_rls_ann;
SELECT name, reads_source('TABLE ' || name) FROM views WHERE name IN ('daily', 'by_tenant');
TABLE named ORDER BY 1;

-- What can tell the rows of a group apart needs those rows: another column, or a key's spelling.
SET ROLE regress_rls_owner;
CREATE POLICY open ON usage AS RESTRICTIVE TO regress_rls_ann USING (NOT private);
CREATE POLICY spelled ON usage AS RESTRICTIVE TO regress_rls_bob USING ((SELECT scale(price) < 2));
ALTER POLICY not_1 ON usage USING (true);
SELECT * FROM compare();

-- A grant on the view is enough, and the table stays closed.
REVOKE SELECT ON usage, tenants FROM PUBLIC;
SET ROLE regress_rls_ann;
TABLE named ORDER BY 1;
TABLE named_plain;
SET row_security = off;
TABLE counted;
RESET row_security;

-- A forced owner retires every tenant's rows, and history goes by keys alone.
SET ROLE regress_rls_owner;
SELECT FROM calc_drop('kinds');
SELECT * FROM calc_retire('usage', '2024-01-03 12:00');
SET ROLE regress_rls_ann;
TABLE daily;
TABLE daily_calc_history;
SET ROLE regress_rls_bob;
TABLE daily;
SET ROLE regress_rls_owner;
DROP POLICY open ON usage;
DROP POLICY spelled ON usage;
SET ROLE regress_rls_ann;
SELECT tenant, sum(units) FROM daily GROUP BY 1 ORDER BY 1;
SELECT tenant, sum(rows) FROM daily_calc_history GROUP BY 1 ORDER BY 1;
TABLE overall;
SET ROLE regress_rls_auditor;
SELECT tenant, sum(units) FROM daily GROUP BY 1 ORDER BY 1;
SELECT tenant, sum(rows) FROM daily_calc_history GROUP BY 1 ORDER BY 1;

-- A policy that reads no column lets all through, or none.
SET ROLE regress_rls_owner;
DROP POLICY member ON usage;
ALTER POLICY own ON usage USING (current_user = 'regress_rls_ann');
TABLE counted;
SET ROLE regress_rls_ann;
TABLE counted;

-- A plan follows a role that loses its exemption.
SET ROLE regress_rls_auditor;
PREPARE seen AS SELECT count(*) FROM by_tenant;
EXECUTE seen;
RESET ROLE;
ALTER ROLE regress_rls_auditor NOBYPASSRLS;
SET ROLE regress_rls_auditor;
EXECUTE seen;

RESET ROLE;
SET client_min_messages = error;
DROP SCHEMA rls CASCADE;
DROP ROLE regress_rls_owner, regress_rls_ann, regress_rls_bob, regress_rls_auditor;
