\echo
\echo '== Count, sum, min, max, first and last, in one value'
\echo 'Three sensors report every 10 seconds for three days. One calc holds each hour:'
\echo
SET client_min_messages = warning;
CREATE TEMP TABLE readings AS
SELECT sensor, timestamptz '2024-03-09 00:00-05' + n * interval '10 s' AS at,
       round((15 + sensor + 6 * sin(n / 1375.0) + sin(n * sensor))::numeric, 2)::float8 AS temp
FROM generate_series(1, 3) sensor, generate_series(0, 25559) n;

CREATE TEMP TABLE hourly AS
SELECT sensor, calc_bucket('1 hour', at) AS hour, calc_agg(temp, at) AS temp
FROM readings GROUP BY 1, 2;

SELECT sensor, hour, count, sum, min, max, first, last
FROM hourly, calc_fields(temp) ORDER BY 1, 2 LIMIT 3;

\echo 'Hours combine into New York days with no rescan. The clocks change on 10 March:'
\echo
CREATE TEMP TABLE daily AS
SELECT sensor, calc_bucket('1 day', hour, 'America/New_York') AS day, calc_combine_agg(temp) AS temp
FROM hourly GROUP BY 1, 2;

SELECT sensor, day::date, count, round(avg, 3) AS avg, min, max, first, last
FROM daily, calc_fields(temp) WHERE sensor = 1 ORDER BY 2;

\echo 'A float sum() depends on the order of the rows. A calc does not:'
\echo
SELECT 'coldest first' AS "order", sum(temp ORDER BY temp),
       calc_sum(calc_agg(temp, at ORDER BY temp)) FROM readings
UNION ALL
SELECT 'warmest first', sum(temp ORDER BY temp DESC),
       calc_sum(calc_agg(temp, at ORDER BY temp DESC)) FROM readings
UNION ALL
SELECT 'day by day', sum(calc_sum(temp)::float8), calc_sum(calc_combine_agg(temp)) FROM daily;
