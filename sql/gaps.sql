-- Series of buckets, and values for those that have none.
\pset format unaligned
SET timezone = 'UTC';
SET datestyle = 'ISO';

-- The day of a clock change has 23 hours. Months keep their origin's day where they can.
SELECT * FROM calc_buckets('1 day', timestamptz '2024-03-30 12:00Z', '2024-04-01 12:00Z', 'Europe/Paris');
SELECT * FROM calc_buckets('1 month', date '2024-01-31', date '2024-04-01', origin => '2024-01-31');
SELECT count(*) FROM calc_buckets('1 hour', timestamp '2024-01-01', '2024-01-01');

SELECT count(*) AS buckets, count(*) FILTER (WHERE calc_bucket(width, bucket, zone) <> bucket
                                                OR calc_bucket(width, bucket_end - '1 us'::interval, zone) <> bucket
                                                OR calc_bucket(width, bucket_end, zone) <> bucket_end) AS off_the_grid
FROM unnest('{20 min, 7 hours, 1 day, 1 week}'::interval[]) width,
     unnest('{America/St_Johns, Australia/Lord_Howe, Pacific/Apia}'::text[]) zone,
     calc_buckets(width, timestamptz '2011-09-20Z', '2012-01-10Z', zone);

CREATE FUNCTION planned_rows(query text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    plan json;
BEGIN
    EXECUTE 'EXPLAIN (FORMAT json) ' || query INTO plan;
    RETURN plan -> 0 -> 'Plan' ->> 'Plan Rows';
END $$;
SELECT planned_rows($$SELECT * FROM calc_buckets('1 hour', timestamptz '2024-01-01', '2024-01-03')$$);

CREATE TABLE sparse AS
SELECT date '2024-01-01' + n::int - 1 AS day, v FROM unnest('{NULL, 10, NULL, 20, NULL, NULL, NULL, 60, NULL}'::int[]) WITH ORDINALITY u(v, n);
SELECT day, v, calc_carry(v, day) OVER up AS carried, calc_carry(v, day, '2 days') OVER down AS briefly,
       calc_interpolate(v, day) OVER down AS line, calc_interpolate(v, day, '2 days') OVER up AS short_line
FROM sparse WINDOW up AS (ORDER BY day), down AS (ORDER BY day DESC ROWS CURRENT ROW) ORDER BY day;

\set VERBOSITY terse
SELECT calc_carry(v, day) OVER (ORDER BY v) FROM sparse;
SELECT calc_interpolate(v, day, '-1 day') OVER (ORDER BY day) FROM sparse;
SELECT count(*) FROM calc_buckets('1 us', timestamptz '2024-01-01', '2025-01-01');
SELECT count(*) FROM calc_buckets('1 day', timestamptz '2024-01-01', 'infinity');
SELECT calc_bucket('1 day', timestamptz '2024-01-01', '6 hours');

DROP FUNCTION planned_rows;
DROP TABLE sparse;
