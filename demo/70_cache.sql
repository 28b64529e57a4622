\echo
\echo '== A cache: each minute adds to the day, and a retried minute counts once'
SELECT calc_cache_create('day_totals') \gset

\set ECHO queries
SELECT minute, calc_cache_add('day_totals', 'monday', totals::calc, token => minute) AS day_so_far
FROM (VALUES ('00:01', '{"count": 10, "sum": 20, "max": 3}'),
             ('00:02', '{"count": 10, "sum": 30, "max": 5}'),
             ('00:02', '{"count": 10, "sum": 30, "max": 5}')) minutes(minute, totals);
\set ECHO none

SELECT calc_drop('day_totals') \gset
