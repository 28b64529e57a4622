-- Caches: fetch, combine and write back in one call.
SELECT calc_cache_create('daily');
SELECT calc_cache_add('daily', 'mon', '{"count": 10, "sum": 20, "max": 3, "first": 1, "last": 2}');
SELECT calc_cache_add('daily', 'mon', '{"count": 10, "sum": 30, "max": 5, "first": 3, "last": 4}');
SELECT calc_cache_add('daily', 'it''s {0}', '{"count": 1}');
SELECT calc_cache_get('daily', 'mon') AS mon, calc_cache_get('daily', 'tue') IS NULL AS no_tue;
SELECT key, calc, updated_at BETWEEN now() - interval '1 min' AND now() AS recent FROM calc_cache_entries('daily');

-- A NULL calc adds nothing, makes no entry and uses no token.
SELECT calc_count(calc_cache_add('daily', 'mon', NULL)) AS mon, calc_cache_add('daily', 'tue', NULL, 'a') AS tue;

-- A token counts once for each entry, and a retry returns what is stored now.
SELECT key, token, calc_count(calc_cache_add('daily', key, '{"count": 1}', token))
FROM (VALUES ('tue', 'a'), ('tue', 'a'), ('tue', 'b'), ('tue', NULL), ('tue', 'a'), ('wed', 'a')) v(key, token);

-- A token that was rolled back was not seen.
BEGIN;
SELECT calc_cache_add('daily', 'tue', '{"count": 100}', 'c');
ROLLBACK;
SELECT calc_cache_add('daily', 'tue', '{"count": 10}', 'c');

-- A combine that fails leaves the entry and its tokens as they were.
\set VERBOSITY sqlstate
SELECT calc_cache_add('daily', 'mon', calc_agg(1.5::float8), 'd');
\set VERBOSITY default
SELECT calc_cache_add('daily', 'mon', calc_agg(1.5::numeric), 'd');

-- Eviction takes an entry's tokens with it, and so does a plain DELETE.
SELECT calc_cache_evict('daily', 'tue') AS first, calc_cache_evict('daily', 'tue') AS again;
SELECT key, token FROM daily_calc_tokens ORDER BY 1, 2;
DELETE FROM daily WHERE key = 'wed';
SELECT key, calc_cache_add('daily', key, '{"count": 5}', 'a') FROM unnest('{tue, wed, wed}'::text[]) key;

-- Without a ttl nothing expires.
UPDATE daily SET updated_at = '0001-01-01';
SELECT calc_cache_evict('daily'), count(*) FROM calc_cache_entries('daily');

-- Expiry.  Time passes here by moving what is stored into the past.
SELECT calc_cache_create('brief', ttl => '10 min', token_ttl => '1 hour');
CREATE PROCEDURE pass(span interval) LANGUAGE sql AS $$
    UPDATE brief SET created_at = created_at - span, updated_at = updated_at - span;
    UPDATE brief_calc_tokens SET seen_at = seen_at - span $$;
SELECT calc_cache_add('brief', key, '{"count": 1}', 't') FROM unnest('{added, plain, read, retried, swept}'::text[]) key;

-- Only an addition keeps an entry alive: a read or a retry does not.
CALL pass('9 min');
SELECT calc_cache_add('brief', 'added', '{"count": 1}') AS added, calc_cache_get('brief', 'read') AS read,
       calc_cache_add('brief', 'retried', '{"count": 1}', 't') AS retried;
CALL pass('2 min');
SELECT key, calc FROM calc_cache_entries('brief');
SELECT calc_cache_get('brief', 'read') IS NULL AS gone;

-- An expired entry starts afresh, and has seen no token.
SELECT key, token, calc_count(calc_cache_add('brief', key, '{"count": 10}', token))
FROM (VALUES ('retried', 't'), ('retried', 't'), ('plain', NULL), ('plain', 't'), ('added', 't')) v(key, token);
SELECT calc_cache_evict('brief');
SELECT key, token FROM brief_calc_tokens ORDER BY 1, 2;

-- A token expires on its own, and a sweep then removes it.
UPDATE brief SET created_at = created_at - interval '2 hours';
UPDATE brief_calc_tokens SET seen_at = seen_at - interval '61 min' WHERE key <> 'plain';
SELECT key, calc_count(calc_cache_add('brief', key, '{"count": 100}', 't')) FROM unnest('{added, added, plain}'::text[]) key;
SELECT calc_cache_evict('brief');
SELECT key, token FROM brief_calc_tokens ORDER BY 1, 2;

-- An entry that lives on drops its old tokens without a sweep.
SELECT calc_cache_add('daily', 'busy', '{"count": 1}', 'old');
UPDATE daily SET created_at = now() - interval '25 hours', updated_at = now() - interval '25 hours' WHERE key = 'busy';
UPDATE daily_calc_tokens SET seen_at = now() - interval '25 hours' WHERE key = 'busy';
SELECT calc_cache_add('daily', 'busy', '{"count": 1}', 'new');
SELECT token FROM daily_calc_tokens WHERE key = 'busy';

-- The clock runs within a transaction.
BEGIN;
SELECT calc_cache_create('instant', ttl => '10 ms');
SELECT calc_cache_add('instant', 'k', '{"count": 1}'), pg_sleep(0.02), calc_cache_get('instant', 'k');
ROLLBACK;

-- Lifetimes longer than the calendar, or with no limit.
SELECT calc_cache_create('"Ages ""long"""', ttl => '178000000 years', token_ttl => NULL);
SELECT calc_cache_add('"Ages ""long"""', 'k', '{"count": 1}', 't') FROM generate_series(1, 2);
SELECT calc_cache_evict('"Ages ""long"""');

-- Many entries, and one that is stored out of line.
SELECT count(calc_cache_add('"Ages ""long"""', (n % 127)::text, jsonb_build_object('sum', n)::calc)) FROM generate_series(1, 1000) n;
SELECT count(*), sum(calc_sum(calc)) FROM calc_cache_entries('"Ages ""long"""');
SELECT calc_count(calc_cache_add('daily', 'wide', calc_agg(words)))
FROM (SELECT string_agg(md5(n::text), '') AS words FROM generate_series(1, 5000) n) w;
SELECT length(calc_last_json(calc) #>> '{}'), calc = calc_cache_get('daily', key) AS same
FROM calc_cache_entries('daily') WHERE key = 'wide';
SELECT calc_drop('"Ages ""long"""');

-- Each role needs a grant on the cache alone.
CREATE ROLE regress_reader;
CREATE ROLE regress_writer;
CREATE ROLE regress_sweeper;
GRANT SELECT ON daily TO regress_reader;
GRANT SELECT, INSERT, UPDATE ON daily TO regress_writer;
GRANT DELETE ON daily TO regress_sweeper;
SET ROLE regress_writer;
SELECT calc_cache_add('daily', 'thu', '{"count": 1}', 't');
SELECT calc_cache_evict('daily', 'thu');
TABLE daily_calc_tokens;
SET ROLE regress_reader;
SELECT calc_cache_get('daily', 'thu'), count(*) FROM calc_cache_entries('daily');
SELECT calc_cache_add('daily', 'thu', '{"count": 1}');
SET ROLE regress_sweeper;
SELECT calc_cache_get('daily', 'thu');
SELECT * FROM calc_cache_entries('daily');
SELECT calc_cache_evict('daily', 'thu');
RESET ROLE;

-- A read-only transaction can read.
BEGIN READ ONLY;
SELECT calc_cache_get('daily', 'tue'), count(*) FROM calc_cache_entries('daily');
\set VERBOSITY terse
SELECT calc_cache_add('daily', 'tue', '{"count": 1}');
ROLLBACK;

-- Renaming changes nothing.
ALTER TABLE daily RENAME TO days;
SELECT calc_cache_add('days', 'tue', '{"count": 1}', token) FROM unnest('{a, z}'::text[]) token;

-- Refusals.
SELECT calc_cache_create('days');
SELECT calc_cache_create(NULL);
SELECT calc_cache_create('bad', ttl => '0');
SELECT calc_cache_create('bad', token_ttl => '1 day -25 hours');
SELECT calc_cache_add('days', NULL, '{"count": 1}');
SELECT calc_cache_add(NULL, 'k', '{"count": 1}');
SELECT calc_cache_evict(NULL);
SELECT calc_cache_add('pg_class', 'k', '{"count": 1}');
SELECT calc_cache_get('daily_calc_tokens', 'k');
SELECT * FROM calc_cache_entries(0);

-- A cache that its owner has altered gives an error, not a crash or an endless loop.
CREATE FUNCTION skip() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END';
CREATE TRIGGER skip BEFORE INSERT ON days FOR EACH ROW EXECUTE FUNCTION skip();
SELECT calc_cache_add('days', 'new', '{"count": 1}', 't');
SELECT calc_cache_add('days', 'new', '{"count": 1}');
ALTER TABLE days ALTER calc TYPE int USING 1;
ALTER EVENT TRIGGER calc_store_guard DISABLE;
ALTER TABLE days ALTER calc TYPE int USING 1;
ALTER EVENT TRIGGER calc_store_guard ENABLE ALWAYS;
SELECT calc_cache_get('days', 'tue');
SELECT * FROM calc_cache_entries('days');

SELECT calc_drop('days'), calc_drop('brief');
SELECT relname FROM pg_class WHERE relname ~ '^(daily|days|brief)';
DROP ROUTINE pass, skip;
DROP ROLE regress_reader, regress_writer, regress_sweeper;
