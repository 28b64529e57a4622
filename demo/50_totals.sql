\echo
\echo '== Totals: a view that always equals its query, without rescanning the table'
CREATE TABLE sales (shop text, at timestamptz, amount numeric(9, 2));
CREATE INDEX ON sales (at);
INSERT INTO sales VALUES ('north', '2024-01-01 09:10Z', 10), ('south', '2024-01-01 09:20Z', 7.5);
SELECT calc_totals_create('daily', $$
    SELECT shop, calc_bucket('1 day', at) AS day, count(*) AS sales, sum(amount), max(amount)
    FROM sales GROUP BY 1, 2 $$) AS totals;

\echo 'After a late sale and a correction, with no refresh'
INSERT INTO sales VALUES ('north', '2023-12-31 23:00Z', 4), ('north', '2024-01-01 11:00Z', 1.25);
UPDATE sales SET amount = 5.5 WHERE shop = 'south';
SELECT * FROM daily ORDER BY shop, day;
SET client_min_messages = warning;
DROP TABLE sales CASCADE;
