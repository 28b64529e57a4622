-- Carries on where create.sql stopped. It prints use.out, wherever the database has been since.
SET timezone = 'UTC';
SET datestyle = 'ISO';

SELECT id, value, calc_sum(value) FROM calcs ORDER BY id;
SELECT id, value, (SELECT cardinality(calc_windows(value, cost, at)) FROM readings) FROM policies ORDER BY id;
-- After pg_upgrade from 15.20, 18.6 cannot unnest a stored array of rows in FROM.
SELECT sensor, (unnest(calc_windows)).* FROM windows ORDER BY 1, 2;
REFRESH MATERIALIZED VIEW balances;
SELECT * FROM balances ORDER BY id;
SELECT * FROM sliding ORDER BY id;

SELECT calc_cache_add('daily', 'mon', '{"count": 1, "sum": 1}', token) FROM unnest('{seen, new}'::text[]) token;
SELECT calc_cache_get('brief', 'mon') IS NULL, calc_cache_evict('brief');

INSERT INTO batches (key, at, value, payload) VALUES ('k', '2024-01-01 00:00:16Z', 5, '<last/>');
SELECT * FROM calc_stream_poll('hops', '2024-01-01 00:00:17Z');
SELECT * FROM calc_stream_flush('hops');
SELECT * FROM calc_stream_poll('batches', '2024-01-02Z');

SELECT * FROM totals ORDER BY day, sensor;
INSERT INTO readings VALUES (18, 's1', '2024-01-02 02:00Z', 9, 9), (19, 's1', '2024-01-01 02:00Z', 10, 10);
UPDATE readings SET cost = 0 WHERE id = 14;
SELECT * FROM totals ORDER BY day, sensor;
SELECT FROM calc_totals_refresh('totals');
SELECT * FROM totals ORDER BY day, sensor;
SELECT count(*) FROM calc_totals_verify('totals');

-- Every part goes with its object, however that is dropped.
SELECT FROM calc_drop('daily');
SELECT FROM calc_drop('hops');
DROP TABLE brief, batches CASCADE;
DROP VIEW totals CASCADE;
DELETE FROM readings;
SELECT relname FROM pg_class WHERE relnamespace = 'public'::regnamespace AND relkind IN ('r', 'p', 'v', 'm')
    AND relname NOT LIKE 'calc\_%' ORDER BY 1;
