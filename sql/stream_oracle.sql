-- Seeded random policies, polled at random moments, against calc_windows.
SET jit = off;
SELECT setseed(0.5);

CREATE FUNCTION pick(low int, high int) RETURNS int
RETURN low + floor(random() * (high - low + 1));
CREATE FUNCTION maybe(chance float8, anyelement) RETURNS anyelement
LANGUAGE sql AS 'SELECT CASE WHEN random() < chance THEN $2 END';

-- Hours, across a change of clocks.
CREATE FUNCTION at(hours int) RETURNS timestamptz
RETURN timestamptz '2024-11-02Z' + hours * interval '1 hour';

CREATE TABLE trials AS
SELECT trial, trial % 3 = 0 AS is_batch, trial % 4 = 0 AS has_late, CASE trial % 3
    WHEN 0 THEN calc_batch(coalesce(maybe(0.6, pick(1, 5)), 99), maybe(0.6, pick(1, 8) * hour), maybe(0.5, pick(1, 15) * hour))
    WHEN 1 THEN calc_hop((advance + pick(0, 20)) * hour, advance * hour, emit_every => emit_every, opening => opening)
    WHEN 2 THEN calc_hop(advance * pick(1, 5) * hour, advance * hour, 'America/New_York', emit_every => emit_every, opening => opening)
    END AS policy
FROM (SELECT trial, hour, pick(1, 6) AS advance, maybe(0.4, pick(1, 7) * hour) AS emit_every,
             maybe(0.4, 'single'::text) AS opening
      FROM generate_series(1, 120) trial, CAST('1 hour' AS interval) hour OFFSET 0) t;

CREATE TABLE sent (trial int, watermark timestamptz, key text, at timestamptz, value numeric, id text, payload json, seq bigint);
CREATE TABLE returned (trial int, poll int, ordinal bigint, LIKE calc_stream_window);

DO $$
DECLARE
    t trials;
    now int;
BEGIN
    FOR t IN TABLE trials LOOP
        PERFORM calc_stream_create('s', t.policy);
        now := 0;
        FOR poll IN 1..12 LOOP
            WITH new AS (
                INSERT INTO s (key, at, value, id, payload)
                SELECT maybe(0.8, pick(1, 2)), at(now + pick(CASE WHEN t.has_late THEN -25 ELSE 0 END, 15)),
                       maybe(0.9, pick(-99, 99)), poll || '.' || n, maybe(0.5, to_json(poll * 100 + n))
                FROM generate_series(1, pick(0, 8)) n RETURNING *)
            INSERT INTO sent SELECT t.trial, CASE WHEN poll > 1 THEN at(now) END, * FROM new;
            now := now + pick(0, 12);
            INSERT INTO returned SELECT t.trial, poll, row_number() OVER (), *
            FROM calc_stream_poll('s', at(now), maybe(0.3, pick(0, 5)));
        END LOOP;
        INSERT INTO returned SELECT t.trial, 13, row_number() OVER (), * FROM calc_stream_poll('s', at(999));
        INSERT INTO returned SELECT t.trial, 14, row_number() OVER (), * FROM calc_stream_flush('s');
        IF EXISTS (TABLE s) OR EXISTS (TABLE s_calc_open) OR EXISTS (TABLE s_calc_messages) THEN
            RAISE 'rows are left over with %', t.policy;
        END IF;
        DROP TABLE s;
        COMMIT;
    END LOOP;
END $$;
CREATE INDEX ON sent (trial);
ANALYZE trials, sent, returned;

SELECT reason, count(*) > 5 AS well_tried FROM returned GROUP BY 1 ORDER BY 1;

-- With no late event, the polls return what calc_windows does.
WITH want AS (
    SELECT trial, key, (unnest(calc_windows(policy, value, at, seq))).*
    FROM sent JOIN trials USING (trial) WHERE NOT has_late GROUP BY 1, 2),
got AS (
    SELECT trial, key, window_start, window_end, reason, events, calc
    FROM returned JOIN trials USING (trial) WHERE NOT has_late)
(TABLE want EXCEPT ALL TABLE got) UNION ALL (TABLE got EXCEPT ALL TABLE want);

-- Each poll is in order.
SELECT DISTINCT trial AS out_of_order
FROM (SELECT *, row_number() OVER (PARTITION BY trial, poll ORDER BY window_end, key, ordinal) FROM returned) r
WHERE row_number <> ordinal;

-- A hop's row holds the events of its span that came before the watermark passed its end.
SELECT r.trial AS mismatch, r.window_start
FROM returned r JOIN trials USING (trial),
LATERAL (SELECT count(*) AS events, calc_agg(value, at, seq) AS calc, (array_agg(id ORDER BY at, seq))[1] AS first_id,
                json_agg(payload ORDER BY at, seq) FILTER (WHERE payload IS NOT NULL)::text AS payload
         FROM sent s
         WHERE s.trial = r.trial AND s.key IS NOT DISTINCT FROM r.key AND at >= window_start AND at < window_end
           AND (watermark >= window_end) IS NOT TRUE) w
WHERE NOT is_batch AND reason <> 'late'
  AND (r.events, r.calc, r.first_id, r.payload) IS DISTINCT FROM (w.events, w.calc, w.first_id, w.payload);

-- With its late rows, each window holds all of its events, once.
WITH plain AS (SELECT * FROM trials WHERE NOT is_batch AND policy::text !~ 'single'),
want AS (
    SELECT trial, key, window_start, count(*), calc_agg(value, at, seq), count(payload)
    FROM sent JOIN plain USING (trial), calc_windows_at(policy, at) GROUP BY 1, 2, 3),
got AS (
    SELECT trial, key, window_start, sum(events), calc_combine_agg(calc), coalesce(sum(json_array_length(payload::json)), 0)
    FROM returned JOIN plain USING (trial) WHERE reason <> 'partial' GROUP BY 1, 2, 3)
(TABLE want EXCEPT ALL TABLE got) UNION ALL (TABLE got EXCEPT ALL TABLE want);

-- Late or not, a message comes out: in one batch, or in at least one hop.
SELECT trial AS lost_or_repeated, message
FROM (SELECT trial, payload::text AS message FROM sent WHERE payload IS NOT NULL) s
JOIN trials USING (trial)
LEFT JOIN (SELECT trial, json_array_elements_text(payload::json) AS message, 1 AS found FROM returned) r USING (trial, message)
GROUP BY trial, message, is_batch HAVING count(found) = 0 OR is_batch AND count(found) > 1;

-- A batch's payloads are those of the events that calc_window_number puts in it.
WITH want AS (
    SELECT trial, key, (array_agg(id ORDER BY at, seq))[1],
           json_agg(payload ORDER BY at, seq) FILTER (WHERE payload IS NOT NULL)::text
    FROM (SELECT *, calc_window_number(policy, at) OVER (PARTITION BY trial, key ORDER BY at, seq) AS batch
          FROM sent JOIN trials USING (trial) WHERE is_batch AND NOT has_late) s
    GROUP BY trial, key, batch),
got AS (SELECT trial, key, first_id, payload FROM returned JOIN trials USING (trial) WHERE is_batch AND NOT has_late)
(TABLE want EXCEPT ALL TABLE got) UNION ALL (TABLE got EXCEPT ALL TABLE want);

DROP TABLE trials, sent, returned;
DROP FUNCTION pick, maybe, at;
