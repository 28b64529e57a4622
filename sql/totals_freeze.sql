-- Frozen totals outlive their rows.
SET timezone = 'UTC';
SET datestyle = 'ISO';
SET client_min_messages = warning;
CREATE SCHEMA totals_freeze;
SET search_path = totals_freeze, public;

CREATE TABLE usage (at timestamptz, units int, valid bool DEFAULT true, note text) PARTITION BY RANGE (at);
CREATE TABLE jan PARTITION OF usage FOR VALUES FROM ('2024-01-01') TO ('2024-02-01');
CREATE TABLE feb PARTITION OF usage FOR VALUES FROM ('2024-02-01') TO ('2024-03-01');
CREATE TABLE rest PARTITION OF usage DEFAULT;
SELECT calc_totals_create('monthly', $$
    SELECT calc_bucket('1 month', at) AS month, sum(units), max(units) FROM usage WHERE valid GROUP BY 1 $$);
CREATE VIEW months AS SELECT month::date, sum, max FROM monthly ORDER BY 1;
INSERT INTO usage VALUES ('2024-01-10', 1), ('2024-01-20', 2), ('2024-01-25', 50), ('2024-02-10', 4), (NULL, 8);
INSERT INTO usage VALUES ('2024-01-11', 1000, false);
DELETE FROM usage WHERE units = 50;

-- February has not ended by then. Freezing never goes back.
SELECT calc_totals_freeze('monthly', '2024-02-15');
SELECT calc_totals_freeze('monthly', '2023-01-01');
SELECT calc_totals_freeze('monthly', 'infinity');
SELECT frozen_before, pending_rows FROM calc_totals_status;

-- Nothing subtracts; a late row adds, as does one that an update brings in.
DELETE FROM usage WHERE units = 2;
INSERT INTO usage VALUES ('2024-01-30', 16), ('2024-02-11', 32);
UPDATE usage SET at = '2024-01-31' WHERE units = 32;
TABLE months;

UPDATE usage SET note = 'not an input' WHERE units = 1;
UPDATE usage SET units = 0 WHERE units = 1;
UPDATE usage SET at = '2024-02-01' WHERE units = 1;
UPDATE usage SET valid = true WHERE units = 1000;

-- They stay through every way of losing rows, or of recomputing the rest.
ALTER TABLE jan DISABLE TRIGGER USER;
TABLE months;
ALTER TABLE usage DETACH PARTITION jan;
INSERT INTO jan VALUES ('2024-01-01', 64);
ALTER TABLE usage ATTACH PARTITION jan FOR VALUES FROM ('2024-01-01') TO ('2024-02-01');
SELECT calc_totals_refresh();
TABLE months;
SELECT count(*) FROM calc_totals_verify('monthly');
DROP TABLE jan;
SELECT calc_totals_rebuild('monthly');
TABLE months;

-- A partition that cannot be trusted is frozen as its rows stand.
ALTER TABLE feb DISABLE TRIGGER USER;
INSERT INTO usage VALUES ('2024-02-12', 128);
SELECT calc_totals_freeze('monthly', '2024-03-01');
TRUNCATE usage;
TABLE months;

-- A bucket that spans partitions, in a zone; and dates, with a key too wide for an index.
CREATE TABLE visits (at timestamptz, day date, page text) PARTITION BY HASH (page);
CREATE TABLE visits_0 PARTITION OF visits FOR VALUES WITH (MODULUS 2, REMAINDER 0);
CREATE TABLE visits_1 PARTITION OF visits FOR VALUES WITH (MODULUS 2, REMAINDER 1);
INSERT INTO visits
SELECT at, at, page
FROM generate_series(timestamptz '1999-12-30', '2000-01-01 23:00', '1 hour') at,
     unnest(ARRAY['a', 'b', 'c', (SELECT string_agg(md5(n::text), '') FROM generate_series(1, 300) n)]) page;
SELECT calc_totals_create('tokyo', $$SELECT calc_bucket('1 day', at, 'Asia/Tokyo') AS day, count(*) FROM visits GROUP BY 1$$);
SELECT calc_totals_create('pages', $$SELECT page, calc_bucket('1 day', day) AS day, count(*) FROM visits GROUP BY 1, 2$$);
SELECT calc_totals_freeze('tokyo', '1999-12-31 15:00Z'), calc_totals_freeze('pages', date '1999-12-31');
DELETE FROM visits;
SELECT calc_totals_refresh() \gset
SELECT * FROM tokyo ORDER BY 1;
SELECT length(page), day, count FROM pages ORDER BY 1;

BEGIN ISOLATION LEVEL SERIALIZABLE;
SELECT calc_totals_freeze('tokyo', now());
ROLLBACK;

DROP SCHEMA totals_freeze CASCADE;
