-- Seeded random policies against a slow and obvious reading of their rules.
SET jit = off;
SELECT setseed(0.25);

CREATE FUNCTION pick(low int, high int) RETURNS int
RETURN low + floor(random() * (high - low + 1));
CREATE FUNCTION maybe(chance float8, anyelement) RETURNS anyelement
LANGUAGE sql AS 'SELECT CASE WHEN random() < chance THEN $2 END';

-- Each calendar has its own unit, and its events start shortly before a change of clocks.
CREATE TABLE trials AS
SELECT trial, zone, first_at, unit, tick, advance * unit AS advance, buckets,
       (advance * buckets + CASE WHEN is_regular THEN pick(0, advance - 1) ELSE 0 END) * unit AS size,
       is_regular, maybe(0.3, timestamp '2023-12-31' + pick(0, 50) * tick) AS origin,
       pick(-2, 2) * tick AS shift, maybe(0.5, pick(1, 12) * step_unit) AS emit_every,
       random() < 0.3 AS fill, random() < 0.4 AS single
FROM (SELECT *, pick(1, 6) AS advance, pick(1, 5) AS buckets
      FROM generate_series(1, 400) trial
      JOIN (VALUES (0, 'UTC', timestamptz '2024-01-01Z', interval '1 s', interval '0.5 s', interval '1 s', true),
                   (1, 'UTC', '1999-12-31 23:59:30Z', '1 s', '0.5 s', '1.5 s', true),
                   (2, 'America/New_York', '2024-11-02Z', '1 hour', '30 min', '30 min', false),
                   (3, 'Australia/Lord_Howe', '2024-10-04Z', '1 hour', '30 min', '1 hour', false),
                   (4, 'Europe/Paris', '2024-03-15Z', '1 day', '12 hours', '1 day', false),
                   (5, 'America/New_York', '2024-10-20Z', '1 day', '12 hours', '7 hours', false),
                   (6, 'UTC', '2023-01-01Z', '1 month', '15 days', '1 month', false),
                   (7, 'Europe/Paris', '2023-01-01Z', '1 month', '15 days', '10 days', false))
          calendars (number, zone, first_at, unit, tick, step_unit, is_regular) ON number = trial % 8
      OFFSET 0) t;

-- Two bursts with a gap, with ties and NULL values.
CREATE TABLE events AS
SELECT trial, first_at + (pick(0, 40) + 90 * pick(0, 1)) * tick AS at, pick(1, 3) AS seq,
       maybe(0.9, pick(-99, 99) / 10.0) AS value
FROM trials, generate_series(0, trial % 13);
CREATE INDEX ON events (trial);
ANALYZE trials, events;

CREATE FUNCTION hops_by_hand(t trials) RETURNS SETOF calc_window
SET timezone = 'UTC' LANGUAGE plpgsql AS $$
BEGIN
    PERFORM set_config('timezone', t.zone, true);
    RETURN QUERY
    WITH mine AS (SELECT * FROM events e WHERE e.trial = t.trial),
    starts AS (
        SELECT DISTINCT calc_bucket(t.advance, t.first_at + n * t.tick / 2, t.zone, t.origin, t.shift) AS start
        FROM generate_series(-160, 440) n),
    windows AS (
        SELECT start, CASE WHEN t.is_regular THEN start + t.size
                           ELSE lead(start, t.buckets) OVER (ORDER BY start) END AS finish
        FROM starts),
    holding AS (SELECT at, start, finish FROM mine JOIN windows ON at >= start AND at < finish),
    unopened AS (
        SELECT start FROM holding h
        WHERE t.single AND NOT EXISTS (SELECT FROM holding p WHERE p.at < h.at AND p.finish > h.at)
          AND EXISTS (SELECT FROM holding l WHERE l.at = h.at AND l.start > h.start)),
    opened AS (SELECT start FROM holding EXCEPT TABLE unopened),
    reports AS (
        SELECT start, finish, 'time' AS reason FROM windows
        WHERE start IN (TABLE opened)
           OR t.fill AND start NOT IN (SELECT start FROM holding)
              AND start BETWEEN (SELECT min(start) FROM opened) AND (SELECT max(start) FROM opened)
        UNION ALL
        SELECT start, start + n * t.emit_every, 'partial'
        FROM windows JOIN opened USING (start), generate_series(1, 120) n
        WHERE start + n * t.emit_every < finish)
    SELECT start, finish, reason, count(at), calc_agg(value, at, seq)
    FROM reports LEFT JOIN mine ON at >= start AND at < finish
    GROUP BY 1, 2, 3 HAVING count(at) > 0 OR reason = 'time' ORDER BY 1, 2;
END $$;

CREATE TABLE outcomes AS
SELECT policy, array(SELECT hops_by_hand(trials)) AS want,
       (SELECT calc_windows(policy, value, at, seq) FROM events WHERE trial = trials.trial) AS got
FROM trials,
     calc_hop(size, advance, zone, origin, shift, emit_every, fill,
              CASE WHEN single THEN 'single' ELSE 'all' END) policy;

SELECT policy AS mismatch FROM outcomes WHERE got IS DISTINCT FROM want;
SELECT reason, events > 0 AS has_events, count(*) > 300 AS well_tried
FROM outcomes, unnest(want) GROUP BY 1, 2 ORDER BY 1, 2;

-- calc_windows_at labels each row with the windows that count it.
SELECT policy AS mismatch
FROM trials, calc_hop(size, advance, zone, origin, shift) policy
WHERE array(SELECT (window_start, window_end, 'time', count(*), calc_agg(value, at, seq))::calc_window
            FROM events, calc_windows_at(policy, at) WHERE trial = trials.trial
            GROUP BY window_start, window_end ORDER BY window_start)
   <> (SELECT calc_windows(policy, value, at, seq) FROM events WHERE trial = trials.trial);

CREATE FUNCTION batches_by_hand(this int, max_count int, idle interval, max_age interval)
RETURNS SETOF calc_window SET timezone = 'UTC' LANGUAGE plpgsql AS $$
DECLARE
    waiting events[] := array(SELECT e FROM events e WHERE trial = this ORDER BY at, seq, value);
    batch calc_window;
BEGIN
    WHILE cardinality(waiting) > 0 LOOP
        batch := ROW(waiting[1].at, NULL, NULL, 0, '{"count": 0}');
        WHILE batch.reason IS NULL LOOP
            batch.events := batch.events + 1;
            batch.calc := batch.calc || calc_agg(waiting[1].value, waiting[1].at, waiting[1].seq);
            batch.window_end := least(waiting[1].at + idle, batch.window_start + max_age);
            batch.reason := CASE
                WHEN batch.events = max_count THEN 'count'
                WHEN waiting[2].at < coalesce(batch.window_end, 'infinity') THEN NULL
                WHEN batch.window_end = batch.window_start + max_age THEN 'age'
                WHEN batch.window_end IS NOT NULL THEN 'idle'
                ELSE 'flush' END;
            IF batch.reason IN ('count', 'flush') THEN
                batch.window_end := waiting[1].at;
            END IF;
            waiting := waiting[2:];
        END LOOP;
        RETURN NEXT batch;
    END LOOP;
END $$;

CREATE TABLE batch_outcomes AS
SELECT trial, policy, array(SELECT batches_by_hand(trial, max_count, idle, max_age)) AS want,
       (SELECT calc_windows(policy, value, at, seq) FROM events WHERE trial = t.trial) AS got
FROM (SELECT trial, maybe(0.6, pick(1, 4)) AS max_count, maybe(0.6, pick(1, 15) * tick) AS idle,
             maybe(0.6, pick(1, 30) * tick) AS max_age
      FROM trials OFFSET 0) t,
     calc_batch(max_count, idle, max_age) policy
WHERE num_nonnulls(max_count, idle, max_age) > 0;

SELECT policy AS mismatch FROM batch_outcomes WHERE got IS DISTINCT FROM want;
SELECT reason, count(*) > 10 AS well_tried FROM batch_outcomes, unnest(want) GROUP BY 1 ORDER BY 1;

-- calc_window_number labels the same batches.
SELECT policy AS mismatch FROM batch_outcomes o
WHERE array(SELECT calc FROM unnest(want)) <> array(
    SELECT calc_agg(value, at, seq)
    FROM (SELECT *, calc_window_number(policy, at) OVER (ORDER BY at, seq, value) AS number
          FROM events WHERE trial = o.trial) e
    GROUP BY number ORDER BY number);

DROP FUNCTION hops_by_hand, batches_by_hand, pick, maybe;
DROP TABLE trials, events, outcomes, batch_outcomes;
