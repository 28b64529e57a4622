-- What totals read and keep, counted in rows and pages rather than timed.
SET timezone = 'UTC';
SET client_min_messages = warning;
SET max_parallel_workers_per_gather = 0;
CREATE SCHEMA totals_cost;
SET search_path = totals_cost, public;

CREATE TABLE readings (sensor int, at timestamptz, temp float8) PARTITION BY RANGE (at);
CREATE TABLE early PARTITION OF readings FOR VALUES FROM (MINVALUE) TO ('2024-01-11') WITH (autovacuum_enabled = off);
CREATE TABLE late PARTITION OF readings DEFAULT WITH (autovacuum_enabled = off);
INSERT INTO readings
SELECT sensor, timestamptz '2024-01-01' + n * interval '6 min', n FROM generate_series(0, 4799) n, generate_series(1, 10) sensor;
CREATE INDEX ON readings (at);
ANALYZE readings;
SELECT calc_totals_create('hourly', $$SELECT sensor, calc_bucket('1 hour', at) AS hour, calc_agg(temp, at) FROM readings GROUP BY 1, 2$$);
ANALYZE hourly_calc_stored;

CREATE FUNCTION fetched(VARIADIC tables regclass[]) RETURNS numeric LANGUAGE sql AS $$
    SELECT sum(seq_tup_read + idx_tup_fetch) FROM pg_stat_xact_user_tables WHERE relid = ANY (tables::oid[]) $$;

-- To the nearest hundred, as the planner may peek at the end of an index.
CREATE FUNCTION rows_read(statement text, OUT source numeric, OUT stored numeric) LANGUAGE plpgsql AS $$
BEGIN
    source := fetched('early', 'late');
    stored := fetched('hourly_calc_stored');
    EXECUTE statement;
    source := round(fetched('early', 'late') - source, -2);
    stored := round(fetched('hourly_calc_stored') - stored, -2);
END $$;
\set one_key 'SELECT count(calc_agg) FROM hourly WHERE sensor = 7'
\set one_hour 'SELECT count(calc_agg) FROM hourly WHERE hour = ''2024-01-02'''
\set every_key 'SELECT count(calc_agg) FROM hourly'
\set refresh 'SELECT calc_totals_refresh()'

-- There are 48,000 rows in 4,800 groups; one hour has 100 rows.
SELECT * FROM rows_read(:'one_key');
SELECT * FROM rows_read(:'one_hour');
SELECT * FROM rows_read(:'every_key');

-- Late rows cost their groups, wherever they lie.
INSERT INTO readings VALUES (1, '2024-01-01 00:01', 0), (1, '2024-01-20 00:01', 0);
SELECT * FROM rows_read(:'every_key');
SELECT * FROM rows_read(:'refresh');

-- A row that held no min, max, first or last is subtracted.
DELETE FROM readings WHERE sensor = 2 AND temp::int % 10 = 5;
SELECT source FROM rows_read(:'every_key');
SELECT source FROM rows_read(:'refresh');

-- Any other makes its group dirty. That costs its hour, and only those who read it.
DELETE FROM readings WHERE sensor = 1 AND temp IN (100, 4000);
SELECT * FROM rows_read(:'one_key');
SELECT * FROM rows_read(:'every_key');
SELECT * FROM rows_read(:'refresh');

-- With many of them, their partition is read once instead.
DELETE FROM early WHERE temp::int % 10 = 9;
SELECT source FROM rows_read(:'every_key');
SELECT source FROM rows_read(:'refresh');

-- So is one that may have missed changes.
VACUUM FULL late;
SELECT source FROM rows_read(:'every_key');
SELECT source FROM rows_read(:'refresh');
SELECT source FROM rows_read(:'every_key');

-- The plan's cost is that of the parts alone.
CREATE FUNCTION cost(query text) RETURNS float8 LANGUAGE plpgsql AS $$
DECLARE
    plan json;
BEGIN
    EXECUTE 'EXPLAIN (FORMAT json) ' || query INTO plan;
    RETURN plan -> 0 -> 'Plan' ->> 'Total Cost';
END $$;
SELECT cost('TABLE hourly') < cost('TABLE hourly_calc_query') / 2 AS cheap;

-- Refreshes add no rows.
CREATE PROCEDURE churn() LANGUAGE plpgsql AS $$
BEGIN
    FOR i IN 1..100 LOOP
        INSERT INTO readings SELECT sensor, '2024-01-20 00:01', i FROM generate_series(1, 10) sensor;
        PERFORM calc_totals_refresh();
        COMMIT;
    END LOOP;
END $$;
CALL churn();
SELECT (SELECT count(*) FROM hourly_calc_stored) AS stored, (SELECT count(*) FROM hourly_calc_log) AS log,
       (SELECT count(*) FROM hourly_calc_control) AS control;

-- A huge statement holds no more than work_mem.
CREATE FUNCTION held() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    RAISE WARNING 'within work_mem: %',
        (SELECT total_bytes <= 256 * 1024 FROM pg_backend_memory_contexts WHERE name = 'combine_calc batch');
    RETURN NULL;
END $$;
CREATE TRIGGER zz_held AFTER INSERT ON readings FOR EACH ROW WHEN (NEW.sensor % 10000 = 9999) EXECUTE FUNCTION held();
SET work_mem = '256kB';
INSERT INTO readings SELECT n, '2024-01-01', n FROM generate_series(1, 30000) n;

DROP SCHEMA totals_cost CASCADE;
