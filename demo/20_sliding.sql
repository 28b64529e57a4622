\echo
\echo '== Sliding minimums, at the same cost for any frame'
\echo 'The lowest of the last 1,000 prices, for each of 30,000 rows. First with min():'
\echo
CREATE TEMP TABLE prices AS
SELECT n, 100 + 10 * sin(n / 900.0) + sin(n) AS price FROM generate_series(1, 30000) n;

\timing on
SELECT avg(low) FROM (SELECT min(price) OVER (ORDER BY n ROWS 999 PRECEDING) AS low FROM prices) p;
\echo
\echo 'Then with sliding_min():'
\echo
SELECT avg(low)
FROM (SELECT sliding_min(price) OVER (ORDER BY n ROWS 999 PRECEDING) AS low FROM prices) p;
