-- combine_calc.accelerate_windows
\pset format unaligned
LOAD 'combine_calc';
SHOW combine_calc.accelerate_windows;

CREATE TABLE prices AS
SELECT n, round(n * 7 % 11, n % 3) AS price, (n * 5 % 7)::varchar AS label FROM generate_series(1, 200) n;
CREATE VIEW lows AS
SELECT n, min(price) OVER w AS low, max(label) OVER w AS top FROM prices WINDOW w AS (ORDER BY n ROWS 5 PRECEDING);
CREATE TABLE plain AS SELECT lows::text FROM lows;

-- The aggregates that a query's plan calls.
CREATE FUNCTION pg_temp.calls(query text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    plan json;
BEGIN
    EXECUTE 'EXPLAIN (VERBOSE, FORMAT JSON) ' || query INTO plan;
    RETURN (SELECT string_agg(DISTINCT m[1], ' ') FROM regexp_matches(plan::text, '(\w*m(?:in|ax))\(', 'g') m);
END $$;

PREPARE lowest AS TABLE lows;
SELECT pg_temp.calls('EXECUTE lowest');

SET combine_calc.accelerate_windows = on;
SELECT pg_temp.calls(query), query FROM (VALUES
    ('EXECUTE lowest'),
    ('WITH c AS MATERIALIZED (TABLE lows) SELECT low FROM c'),
    ('SELECT (SELECT low FROM lows WHERE lows.n = p.n) FROM prices p'),
    ('SELECT low FROM lows UNION ALL SELECT 1 ORDER BY 1'),
    ('INSERT INTO plain SELECT top FROM lows'),
    ('SELECT max(min(n)) OVER (ROWS 1 PRECEDING) FROM prices GROUP BY price'),
    ('SELECT min(price) OVER (ORDER BY n) FROM prices')
) v(query);

-- The same results, ties and types included, and the view is as it was written.
SELECT count(*) AS mismatches FROM (SELECT lows::text FROM lows EXCEPT ALL TABLE plain) d;
SELECT pg_typeof(max(label) OVER (ROWS 1 PRECEDING)) FROM prices LIMIT 1;
CREATE MATERIALIZED VIEW kept AS SELECT min(n) OVER (ROWS 1 PRECEDING) FROM prices;
SELECT pg_get_viewdef('lows') ~ 'sliding' AS view_changed, pg_get_viewdef('kept') ~ 'sliding' AS kept_changed;

-- A user's own min is left alone.
CREATE AGGREGATE public.min(boolean) (STYPE = boolean, SFUNC = boolor_statefunc);
SELECT pg_temp.calls('SELECT min(n > 1) OVER (ROWS 1 PRECEDING) FROM prices');
DROP AGGREGATE public.min(boolean);

-- Without the extension it does nothing, even if something else has the name.
BEGIN;
DROP EXTENSION combine_calc;
CREATE AGGREGATE sliding_min(numeric) (STYPE = numeric, SFUNC = numeric_larger);
SELECT pg_temp.calls('TABLE lows');
ROLLBACK;

SET client_min_messages = warning;
DROP TABLE prices, plain CASCADE;
