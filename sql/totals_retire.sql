-- When a retirement closes the books, and how it keeps what cannot be worked out again.
SET timezone = 'UTC';
SET datestyle = 'ISO';
CREATE SCHEMA retiring;
SET search_path = retiring, public;
SET client_min_messages = warning;
\set VERBOSITY terse

-- It closes where a unique index would have refused a row that is sent again.
CREATE TABLE keyless (at timestamptz, v int);
CREATE TABLE numbered (id serial PRIMARY KEY, at timestamptz, v int);
CREATE TABLE identified (id int GENERATED ALWAYS AS IDENTITY, at timestamptz, v int, UNIQUE (id, at)) PARTITION BY RANGE (at);
CREATE TABLE identified_all PARTITION OF identified DEFAULT;
CREATE TABLE keyed (id serial PRIMARY KEY, at timestamptz UNIQUE, v int);
CREATE TABLE keyed_below (at timestamptz, v int) PARTITION BY RANGE (at);
CREATE TABLE keyed_leaf PARTITION OF keyed_below (UNIQUE (at)) DEFAULT;
CREATE VIEW closings AS SELECT source, closed_before::date FROM calc_totals_status WHERE source::text ~ '^(key|num|ident)' ORDER BY source::text;
SELECT count(calc_totals_create(t || '_days', format($$SELECT calc_bucket('1 day', at), sum(v) FROM %I GROUP BY 1$$, t))),
       count(calc_retire(t::regclass, '2024-01-02'))
FROM unnest('{keyless, numbered, identified, keyed, keyed_below}'::text[]) t;
TABLE closings;
INSERT INTO keyed (at) VALUES ('2024-01-01');

-- An exclusion constraint refuses such a row too.
CREATE TABLE bookings (at timestamptz, during tstzrange, EXCLUDE USING gist (during WITH &&));
INSERT INTO bookings VALUES ('2024-01-01', '[2024-01-01, 2024-01-02)');
SELECT calc_totals_create('booked', $$SELECT calc_bucket('1 day', at), count(*) FROM bookings GROUP BY 1$$);
SELECT calc_retire('bookings', '2024-01-02');
INSERT INTO bookings VALUES ('2024-01-01', '[2024-01-01, 2024-01-02)');

-- Unless the call says otherwise, in any of its forms.
SELECT calc_retire('keyed', '2024-01-03', close => false), calc_retire('keyless', '2024-01-03', close => true),
       calc_retire('numbered', '2024-01-04', 'at', true), calc_retire('identified', '2024-01-05', close => true, time_column => 'at'),
       calc_retire('keyed_below', '2024-01-06', NULL, NULL), calc_retire('keyed_below', '2024-01-01', NULL);
TABLE closings;
SELECT calc_close('keyed', '-infinity');
INSERT INTO keyed (at) VALUES ('2024-01-01');

-- Recomputed results are kept, whether their rows are dropped, deleted, or some of each.
CREATE TABLE visits (at timestamptz, who text, ms int) PARTITION BY RANGE (at);
CREATE TABLE first_half PARTITION OF visits FOR VALUES FROM ('2024-01-01') TO ('2024-01-02 12:00');
CREATE TABLE the_rest PARTITION OF visits DEFAULT;
INSERT INTO visits SELECT timestamptz '2024-01-01' + n * interval '1 hour', 'u' || n % (2 + n / 24), n FROM generate_series(0, 95) n;
SELECT calc_totals_create('daily', $$
    SELECT calc_bucket('1 day', at) AS day, count(DISTINCT who) AS people, percentile_disc(0.5) WITHIN GROUP (ORDER BY ms) AS median,
           string_agg(DISTINCT who, ',') AS names, sum(ms) AS ms
    FROM visits GROUP BY 1 $$);
UPDATE visits SET who = 'late' WHERE ms IN (3, 50);
CREATE TABLE expected AS TABLE daily;
\set VERBOSITY default
SELECT calc_retire('visits', '2024-01-02 12:00');
SELECT * FROM calc_retire('visits', '2024-01-04', close => false);
\set VERBOSITY terse
SELECT * FROM daily ORDER BY day;
SELECT count(*) AS changed FROM (TABLE expected EXCEPT TABLE daily) gone;
SELECT calc_totals_rebuild('daily') >= 0 AS rebuilt;
SELECT count(*) AS changed FROM (TABLE expected EXCEPT TABLE daily) gone;
SELECT people FROM daily WHERE day = '2024-01-03';
SELECT count(*) AS groups, count(*) FILTER (WHERE history::text ~ 'late') AS with_late FROM daily_calc_history history;
SELECT count(*) AS faults FROM calc_totals_verify('daily');

-- Those books cannot be reopened.  If a row gets in all the same, a result is unknown, and never wrong.
SELECT calc_close('visits', '-infinity');
INSERT INTO visits VALUES ('2024-01-03', 'u9', 1000);
BEGIN;
ALTER TABLE visits DISABLE TRIGGER visits_calc_closed_insert;
INSERT INTO visits VALUES ('2024-01-03', 'u9', 1000);
SELECT * FROM daily WHERE day = '2024-01-03';
SELECT * FROM calc_retire('visits', '2024-01-04');
SELECT * FROM daily WHERE day = '2024-01-03';
ROLLBACK;

-- Every row of a bucket must go.
SELECT calc_retire('the_rest', '2024-01-05');
CREATE FUNCTION spare() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN CASE WHEN OLD.ms <> 80 THEN OLD END; END';
CREATE TRIGGER spare BEFORE DELETE ON visits FOR EACH ROW EXECUTE FUNCTION spare();
SELECT calc_retire('visits', '2024-01-05');
DROP TRIGGER spare ON visits;
SELECT calc_totals_create('everyone', 'SELECT count(DISTINCT v) FROM keyless');
SELECT calc_retire('keyless', '2024-01-05');

-- A date is its midnight, and a series is closed for good as well.
CREATE TABLE meter (day date, at timestamptz, v int);
INSERT INTO meter SELECT day, day, 1 FROM generate_series(timestamptz '2024-01-30', '2024-02-02', '1 day') day;
SELECT calc_totals_create('monthly', $$SELECT calc_bucket('1 month', day) AS month, calc_series(v, at) AS s FROM meter GROUP BY 1$$);
SELECT calc_totals_freeze('monthly', '2024-02-01');
SELECT calc_retire('meter', '2024-01-31');
SELECT * FROM calc_retire('meter', '2024-02-01');
SELECT month, (calc_series_fields(s)).duration FROM monthly ORDER BY 1;
INSERT INTO meter VALUES ('2024-01-30', '2024-01-30 12:00', 1);

-- A partition whose changes are not logged is read, with its writers shut out.
CREATE TABLE mixed (at date, v int) PARTITION BY RANGE (at);
CREATE TABLE mixed_old PARTITION OF mixed FOR VALUES FROM (MINVALUE) TO ('2024-01-01');
CREATE TABLE mixed_new PARTITION OF mixed DEFAULT;
INSERT INTO mixed VALUES ('2023-01-01', 1), ('2024-01-01', 2), ('2025-01-01', 4);
SELECT calc_totals_create('mixed_sum', 'SELECT sum(v) FROM mixed');
ALTER TABLE mixed_old DISABLE TRIGGER mixed_sum_calc;
INSERT INTO mixed VALUES ('2023-01-01', 8);
SELECT * FROM calc_retire('mixed', '2024-06-01');
TABLE mixed_sum;

-- A partition that is dropped is not read, and the log is left empty.
CREATE TABLE big (at date, v int) PARTITION BY RANGE (at);
CREATE TABLE big_old PARTITION OF big FOR VALUES FROM (MINVALUE) TO ('2024-01-01');
CREATE TABLE big_new PARTITION OF big DEFAULT;
SELECT calc_totals_create('big_sum', 'SELECT sum(v) FROM big');
INSERT INTO big VALUES ('2023-01-01', 1), ('2024-01-01', 2), ('2025-01-01', 4);
SELECT 'big_old'::regclass::oid AS old \gset
BEGIN;
SELECT pg_stat_get_xact_numscans(:old) AS scans \gset
SELECT * FROM calc_retire('big', '2024-06-01');
SELECT pg_stat_get_xact_numscans(:old) - :scans AS scans;
COMMIT;
SELECT sum, pending_rows FROM big_sum, calc_totals_status WHERE name = 'big_sum'::regclass;

SET client_min_messages = error;
DROP SCHEMA retiring CASCADE;
