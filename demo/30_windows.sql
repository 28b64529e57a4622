\echo
\echo '== Windows in a query: bids over the last 10 seconds, every 5'
CREATE TEMP TABLE bids AS
SELECT timestamptz '2024-01-01 09:00Z' + second * interval '1 s' AS at, price
FROM (VALUES (13, 1), (5, 4), (17, 6), (9, 5), (7, 2), (11, 3), (40, 8)) b (second, price);

SELECT window_start::time, window_end::time, events, calc_sum(calc) AS sum, calc_max(calc) AS max
FROM unnest((SELECT calc_windows(calc_hop('10 s', '5 s'), price, at) FROM bids));

\echo 'The same bids in batches of four, or after 10 quiet seconds'
SELECT window_start::time, window_end::time, reason, events, calc_sum(calc) AS sum
FROM unnest((SELECT calc_windows(calc_batch(max_count => 4, idle => '10 s'), price, at) FROM bids));
