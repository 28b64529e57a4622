-- A subquery whose range of time comes from an outer row reads totals only for the long ranges.
\pset format unaligned
SET timezone = 'UTC';
SET client_min_messages = warning;
SET max_parallel_workers_per_gather = 0;
SET jit = off;
SET cpu_index_tuple_cost = 0.1;
CREATE SCHEMA totals_outer_ranges;
SET search_path = totals_outer_ranges, public;

-- How often each way ran, and whether the rows and their order are those with use_totals off.
CREATE FUNCTION compare(query text, OUT from_totals int, OUT from_table int, OUT same boolean) LANGUAGE plpgsql AS $$
DECLARE
    results text[] := '{}';
    result text;
    plan jsonb;
    setting text;
BEGIN
    FOREACH setting IN ARRAY '{off, on}'::text[] LOOP
        PERFORM set_config('combine_calc.use_totals', setting, true);
        EXECUTE format('SELECT array_agg(q)::text FROM (%s) q', query) INTO result;
        results := results || result;
    END LOOP;
    EXECUTE 'EXPLAIN (ANALYZE, FORMAT json) ' || query INTO plan;
    from_totals := jsonb_path_query_first(plan, 'strict $.** ? (exists(@.Totals))."Actual Loops"');
    from_table := jsonb_path_query_first(plan, 'strict $.** ? (@."Relation Name" == "sales")."Actual Loops"');
    same := results[1] = results[2];
END $$;

CREATE TABLE sales AS
SELECT n % 2 AS k, timestamptz '2024-01-01' + n * interval '36 s' AS at, n % 7 AS v FROM generate_series(0, 99999) n;
CREATE INDEX ON sales (at);
ANALYZE sales;
SELECT calc_totals_create('hours', $$SELECT k, calc_bucket('1 hour', at), sum(v), count(*) FROM sales GROUP BY 1, 2$$);

CREATE TABLE shifts (since timestamptz, until timestamptz);
INSERT INTO shifts VALUES
    ('2024-01-01 00:10', '2024-01-01 00:11'), ('2024-01-01 05:10', '2024-01-01 06:30'), ('2024-01-02', '2024-01-01'), (NULL, '2024-01-02'),
    ('2024-01-01 00:10', '2024-01-02 07:20'), ('2024-01-02 10:00', 'infinity');
ALTER TABLE shifts ADD span tstzrange, ADD length interval, ADD day date, ADD days int;
UPDATE shifts SET span = CASE WHEN since < until THEN tstzrange(since, until) END, day = since, days = (until > '2024-01-02')::int,
                  length = CASE WHEN isfinite(until) THEN until - since END;
ANALYZE shifts;

SELECT range, c.* FROM unnest(ARRAY[
    'at >= since AND at < until', 'at BETWEEN since AND since + length', 'at <@ span', 'at >= day AND at < day + days',
    'at >= day::timestamp AND at < until', 'at >= ''2024-01-01 00:05'' AND at < until', 'at > since',
    -- These lengths are known at once, which leaves one way.
    'at >= since - interval ''1 min'' AND at < since', 'at >= since AND at < since + interval ''1 day''',
    'at >= date_trunc(''hour'', since) AND at < date_trunc(''hour'', since) + interval ''1 hour''',
    -- These have no length, or none that is sure to give no error.
    'at < until', 'at >= date_trunc(''day'', since) AND at < until', 'at >= (SELECT since) AND at < until'
    ]) range, compare(format('SELECT (SELECT sum(v) FROM sales WHERE %s) FROM shifts', range)) c;

SELECT form, c.* FROM (VALUES
    ('ordered', 'SELECT ARRAY(SELECT k FROM sales WHERE %s GROUP BY k ORDER BY sum(v) %% 5, k DESC) FROM shifts'),
    ('lateral', 'SELECT q.* FROM shifts LEFT JOIN LATERAL (SELECT k, count(*), since FROM sales WHERE %s GROUP BY k ORDER BY k LIMIT 1) q ON true'),
    ('rolled up', 'SELECT q.* FROM shifts, LATERAL (SELECT k, sum(v) FROM sales WHERE %s GROUP BY ROLLUP (k) ORDER BY k) q'),
    ('no columns', 'SELECT EXISTS (SELECT FROM sales WHERE %s HAVING sum(v) > 100) FROM shifts'),
    ('two levels down', 'SELECT (WITH w AS MATERIALIZED (SELECT sum(v) FROM sales WHERE %s) SELECT sum + days FROM w) FROM shifts'),
    ('an outer WITH', 'WITH w AS (SELECT 1 AS k) SELECT (SELECT sum(v) FROM sales JOIN w USING (k) WHERE %s) FROM shifts'),
    ('outer groups', 'SELECT (SELECT sum(v) FROM sales WHERE %s) FROM shifts GROUP BY since, until ORDER BY since, until')
    ) forms (form, query), compare(format(query, 'at >= since AND at < until')) c;

-- Both ends of a range come from one column, which moves down a level with the rest.
SELECT * FROM compare('SELECT q.* FROM shifts, LATERAL (SELECT k, sum(v) FROM sales WHERE at <@ span GROUP BY ROLLUP (k) ORDER BY k) q');

-- A key of the inner grouping is one of the outer's, which is itself a grouping of the source or of a join.
SELECT same FROM compare('SELECT k, (SELECT max(n) FROM (SELECT count(*) n FROM shifts GROUP BY s.k, days) q) FROM sales s GROUP BY k ORDER BY 1');
SELECT same FROM compare($$
    SELECT days, (SELECT max(q::text) FROM (SELECT s.days + k, sum(v) FROM sales GROUP BY 1) q)
    FROM shifts s JOIN sales ON k = 0 GROUP BY days ORDER BY 1 $$);

-- A bound that the query never evaluates gives no error.
INSERT INTO shifts (since, until, days) VALUES ('294276-12-31', '2024-01-02', -1);
SELECT * FROM compare($$
    SELECT (SELECT sum(v) FROM sales WHERE days >= 0 AND at >= since + interval '1 day' AND at < until) FROM shifts $$);

SET client_min_messages = error;
DROP SCHEMA totals_outer_ranges CASCADE;
