-- calc_running against window functions, in memory and spilled.
SELECT setseed(0.4);
CREATE TABLE sample AS
SELECT id, (random() * 40)::int AS day, nullif((random() * 5)::int, 0) AS few, 'k' || (random() * 2000)::int AS many,
       CASE WHEN random() < 0.1 THEN NULL WHEN random() < 0.01 THEN 1e30
            ELSE round((random() * 200 - 100)::numeric, (random() * 3)::int) END AS amount,
       -- Some are stored out of line.
       CASE WHEN id % 500 = 0 THEN (SELECT string_agg(md5(id || '.' || n), '') FROM generate_series(1, 3000) n)
            ELSE md5(id::text) END AS note
FROM generate_series(1, 5000) id;

CREATE FUNCTION mismatches(value text, group_by text[]) RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
    groups text := coalesce('PARTITION BY ' || array_to_string(group_by, ', '), '');
    result bigint;
BEGIN
    EXECUTE format($query$
        SELECT count(*)
        FROM calc_running(NULL::sample, $1, '{day DESC, id}', $2) WITH ORDINALITY got
        FULL JOIN (
            SELECT s AS item, lag(s) OVER g, row_number() OVER g AS in_group, row_number() OVER w AS place, %3$s,
                   calc_agg(%1$I) OVER g, calc_agg(%1$I) OVER w,
                   calc_agg(%1$I) OVER (g ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING),
                   calc_agg(%1$I) OVER (w ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING),
                   row_number() OVER w
            FROM sample s WINDOW g AS (%2$s ORDER BY day DESC, id), w AS (ORDER BY day DESC, id)
        ) want ON want.place = got.ordinality
        WHERE got::text IS DISTINCT FROM want::text $query$,
        value, groups, CASE value WHEN 'amount' THEN 'amount - lag(amount) OVER g' ELSE 'NULL' END)
    INTO result USING value, group_by;
    RETURN result;
END $$;

CREATE VIEW checks AS
SELECT *, mismatches(value, group_by)
FROM (VALUES ('amount', NULL::text[]), ('amount', '{few}'), ('amount', '{many}'), ('amount', '{few, day}'),
             ('amount', '{note}'), ('many', '{few}')) c(value, group_by);
SET work_mem = '64MB';
TABLE checks;
SET work_mem = '64kB';
TABLE checks;

-- Rows that tie in order_by still have one order for all columns.
SELECT count(*) AS rows, count(*) FILTER (WHERE NOT agrees) AS mismatches
FROM (SELECT item_number = row_number() OVER g AND (previous).id IS NOT DISTINCT FROM lag((item).id) OVER g AS agrees
      FROM calc_running(NULL::sample, 'amount', '{day}', '{few}')
      WINDOW g AS (PARTITION BY (item).few ORDER BY stream_number)) r;

-- A value that is stored out of line.
SELECT count(*) AS rows, count(*) FILTER (WHERE calc_last_json(running) <> to_jsonb((item).note)) AS mismatches
FROM calc_running(NULL::sample, 'note', '{id}', '{few}');

-- Memory follows work_mem, not the number of groups. An index scan lets the source measure it.
CREATE FUNCTION kilobytes_in_use(id int) RETURNS numeric LANGUAGE sql STABLE
RETURN (SELECT sum(total_bytes) / 1024 FROM pg_backend_memory_contexts WHERE id IN (10, 5000));
CREATE VIEW measured AS SELECT id, kilobytes_in_use(id) AS kilobytes FROM sample;
CREATE INDEX ON sample (id);
SET enable_sort = off;
SELECT calc_count(stream_total) AS readings, calc_last(stream_total) - calc_first(stream_total) < 1000 AS bounded
FROM calc_running(NULL::measured, 'kilobytes', '{id}', '{id}') LIMIT 1;
RESET enable_sort;
DROP VIEW measured;
DROP FUNCTION kilobytes_in_use;

-- Out of temporary space half way, and then well again.
\set VERBOSITY sqlstate
SET temp_file_limit = '1500kB';
SELECT count(*) FROM calc_running(NULL::sample, 'amount', '{id}', '{few}');
RESET temp_file_limit;
SELECT count(*) FROM calc_running(NULL::sample, 'amount', '{id}', '{few}');

DROP VIEW checks;
DROP FUNCTION mismatches;
DROP TABLE sample;
