-- calc_bucket
\pset format unaligned
\pset null NULL
SET DateStyle = ISO;
SET IntervalStyle = postgres;
SET TimeZone = 'UTC';
SET jit = off;

SELECT width, calc_bucket(width, timestamptz '2024-05-17 13:47:21.5Z') AS utc,
       calc_bucket(width, timestamptz '2024-05-17 13:47:21.5Z', 'Asia/Kathmandu') AS kathmandu,
       calc_bucket(width, timestamp '1969-12-31 23:59:59.9') AS before_1970
FROM unnest('{1 s, 15 min, 1 hour, 36 hours, 1 day, 1 week, 1 month, 3 months, 10 years}'::interval[]) width;

-- Origin and shift. A day that a month lacks becomes its last, and comes back after.
SELECT calc_bucket('1 day', timestamp '2024-05-17 05:00', shift => '6 hours'),
       calc_bucket('1 week', date '2024-05-17', origin => '2100-01-03'),
       calc_bucket('1 year', date '2024-02-01', shift => '3 months'),
       calc_bucket('1 day', timestamptz '2024-07-01 12:00Z', 'Europe/Paris', '2000-01-01 09:00');
SELECT day, calc_bucket('1 month', day, origin => '2000-01-31')
FROM unnest('{2023-02-27, 2023-02-28, 2024-02-29, 2024-03-30, 2024-03-31}'::date[]) day;

-- Clock changes: a repeated time, a skipped time, and a skipped day.
SELECT at, calc_bucket('1 hour', at, 'America/New_York') AS hour,
       calc_bucket('1 day', at, 'America/New_York', shift => '90 min') AS day_from_0130,
       calc_bucket('1 day', at, 'America/New_York', shift => '150 min') AS day_from_0230
FROM unnest('{2024-11-03 05:45Z, 2024-11-03 06:15Z, 2024-11-03 06:45Z,
              2024-03-10 06:59Z, 2024-03-10 07:00Z}'::timestamptz[]) at;
SELECT calc_bucket('1 day', timestamptz '2011-12-30 10:00Z', 'Pacific/Apia');

-- The ends of the range.
SELECT calc_bucket('1 day', timestamptz 'infinity'), calc_bucket('1 month', timestamp '-infinity'),
       calc_bucket('1 day', date 'infinity');
SELECT calc_bucket('1 day', timestamptz '294276-12-31 23:59:59.999999Z', 'Europe/Paris'),
       calc_bucket('1 s', timestamp '294276-12-31 23:59:59.999999', origin => '4714-11-24 BC'),
       calc_bucket('1 day', timestamp '4714-11-24 12:00 BC', origin => '294276-12-31'),
       calc_bucket('1 year', date '5874897-12-31'), calc_bucket('178000000 years', date '2024-01-01'),
       calc_bucket('2000000000 days', timestamptz '2024-01-01Z', 'Asia/Tokyo');
SELECT calc_bucket('1 month', timestamp '4714-11-24 BC');
SELECT calc_bucket('1 month', date '4714-11-24 BC');
SELECT calc_bucket('178000000 years', timestamptz '1999-01-01Z', 'Asia/Tokyo');

SELECT calc_bucket(NULL, now()), calc_bucket('1 day', NULL::date), calc_bucket('1 day', now(), NULL),
       calc_bucket('1 day', now(), shift => NULL);

SELECT calc_bucket('0', now());
SELECT calc_bucket('-1 month', now());
SELECT calc_bucket('1 month 1 day', now());
SELECT calc_bucket('1 day', now(), 'Mars/Olympus');
SELECT calc_bucket('1 day', now(), origin => 'infinity');
SELECT calc_bucket('1 day', localtimestamp, 'UTC');
SELECT calc_bucket('1 day', current_date, timezone => 'Europe/Paris');
SELECT calc_bucket('36 hours', current_date);
SELECT calc_bucket('1 day', current_date, shift => '1 hour');
SELECT calc_bucket('1 day', current_date, origin => '2024-01-01 12:00');

-- One call site follows its parameters.
DO $$
DECLARE
    zone text;
BEGIN
    FOREACH zone IN ARRAY ARRAY['Asia/Tokyo', 'Asia/Dubai', 'Asia/Tokyo'] LOOP
        RAISE NOTICE '%', calc_bucket('1 day', timestamptz '2024-01-01 12:00Z', zone);
    END LOOP;
END $$;

-- An oracle that watches the wall clock, every 15 minutes around a change, and notes each tick
-- at which it shows a grid time or has jumped over one.
WITH changes(zone, day) AS (VALUES
    ('America/New_York', date '2024-03-10'), ('America/New_York', '2024-11-03'),
    ('America/New_York', '2924-11-05'), ('America/Sao_Paulo', '2018-11-04'),
    ('America/Havana', '2023-11-05'), ('Australia/Lord_Howe', '2024-04-07'),
    ('Australia/Lord_Howe', '2024-10-06'), ('Pacific/Apia', '2011-12-30'),
    ('Pacific/Kwajalein', '1969-09-30'), ('Antarctica/Troll', '2024-10-27')
), ticks AS (
    SELECT zone, day, width, shift, at, wall,
           date_bin(width, wall, timestamp '2000-01-03' + shift) AS grid_time,
           lag(wall) OVER w AS wall_before,
           max(wall) OVER (w ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING) AS latest_shown
    FROM changes, unnest('{15 min, 45 min, 1 hour, 5 hours, 1 day, 2 days}'::interval[]) width,
         unnest('{0, 30 min, 90 min, 150 min}'::interval[]) shift,
         generate_series((day - 5)::timestamptz, day + 3, '15 min') at, timezone(zone, at) wall
    WINDOW w AS (PARTITION BY zone, day, width, shift ORDER BY at)
), buckets AS (
    SELECT calc_bucket(width, at, zone, shift => shift) AS ours,
           max(at) FILTER (WHERE CASE WHEN width >= '1 day' THEN grid_time > latest_shown
                                      ELSE grid_time = wall OR grid_time > wall_before END)
               OVER (PARTITION BY zone, day, width, shift ORDER BY at) AS watched
    FROM ticks
)
SELECT count(watched) > 150000 AS well_covered, count(*) FILTER (WHERE ours <> watched) AS mismatches
FROM buckets;

-- In every zone, a bucket starts by its instant, is its own bucket, and never goes backwards;
-- a day or month is that of the server's own wall clock, unless the clock went back over its start.
SELECT setseed(0.75) \gset
WITH instants AS MATERIALIZED (
    SELECT to_timestamp(-2.3e9 + random() * 4.6e9) AS at FROM generate_series(1, 60)
), buckets AS MATERIALIZED (
    SELECT name, unit, at, calc_bucket(('1 ' || unit)::interval, at, name) AS start
    FROM (SELECT name FROM pg_timezone_names WHERE name ~ '/' AND name !~ '^posix') zones,
         unnest('{hour, day, month}'::text[]) unit, instants
)
SELECT count(*) > 50000 AS well_covered,
       count(*) FILTER (WHERE start > at OR start < previous OR again <> start OR before >= start OR
                        unit <> 'hour' AND date_trunc(unit, timezone(name, start)) <
                                           date_trunc(unit, timezone(name, at))) AS mismatches
FROM (SELECT *, lag(start) OVER (PARTITION BY name, unit ORDER BY at) AS previous,
             calc_bucket(('1 ' || unit)::interval, start, name) AS again,
             calc_bucket(('1 ' || unit)::interval, start - interval '1 us', name) AS before
      FROM buckets) checked;
