-- What a calc refuses, and how it says so.
\pset format unaligned
\pset tuples_only on

CREATE FUNCTION pg_temp.refusal(query text) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE query;
    RETURN 'accepted';
EXCEPTION WHEN OTHERS THEN
    RETURN SQLSTATE || ' ' || SQLERRM;
END $$;

SELECT input || E'\n    ' || pg_temp.refusal(format('SELECT %L::calc', input)) FROM (VALUES
    (''), ('{"count": 1'), ('[1]'), ('7'),
    ('{"cuont": 1}'), ('{"sum": 1, "sum": 1}'), ('{"sum": null, "Sum": 1}'),
    ('{"count": -1}'), ('{"count": 1.5}'), ('{"count": "NaN"}'), ('{"count": 9223372036854775808}'),
    ('{"sum": "1,5"}'), ('{"min": ""}'), ('{"max": true}'), ('{"max": [1]}'), ('{"sum": "1e999999"}'),
    ('{"kind": "real", "sum": 1}'), ('{"kind": "float8", "max": 1e309}'),
    ('{"kind": "float8", "min": 1e-400}'),
    ('{"first_at": "2024-01-01"}'), ('{"first": 1, "first_seq": 1, "last": 2}'),
    ('{"last": 1, "last_seq": 0.5}'), ('{"last": 1, "last_at": "now"}'),
    ('{"last": 1, "last_at": "01/02/2024"}'), ('{"last": 1, "last_at": "2023-02-29"}'),
    ('{"last": 1, "last_at": "2024-01-01 12:00 PST"}'), ('{"last": 1, "last_at": 1704067200}'),
    ('{"last": 1, "last_at": "294277-01-01"}'), ('{"last": 1, "last_kind": "number"}'),
    ('{"sum": 1, "sum_exact": "0x1p0"}'), ('{"kind": "float8", "sum": 2, "sum_exact": "0x1p0"}'),
    ('{"kind": "float8", "sum": 0, "sum_exact": "0x1p-1075"}'),
    ('{"kind": "float8", "sum": 1, "sum_exact": "0x1p1100"}')
) v(input);

SELECT '{"sum": 1, "SUM": 2}'::jsonb::calc;
SELECT combine_calculations('{"sum": "1 000"}', '{}');

SELECT calc_agg(1) || calc_agg(1::float8);
SELECT calc_agg(1) || calc_agg(1, now());
SELECT calc_agg(1, 1) || calc_agg(1, now(), 1);
SELECT '{"count": 9223372036854775807}'::calc || '{"count": 1}';

-- Doubling a float sum stops at its limit instead of wrapping round.
WITH RECURSIVE doubled(n, c) AS (
    SELECT 0, '{"kind": "float8", "sum": 1e308}'::calc || '{"kind": "float8", "sum": 1e-300}'
    UNION ALL SELECT n + 1, c || c FROM doubled WHERE n < 200)
SELECT count(*) FROM doubled;

-- Limits count a value as JSON writes it.
SELECT pg_temp.refusal(query) FROM (VALUES
    ($$SELECT calc_agg(repeat('x', 1048577))$$),
    ($$SELECT calc_agg(repeat(chr(1), 200000))$$),
    ($$SELECT calc_agg(('[' || repeat('1e131071,', 100000) || '0]')::jsonb)$$),
    ($$SELECT ('{"count": 1}' || repeat(' ', 4194304))::calc$$)
) v(query);

-- Other types are named, even where there are no rows.
SELECT pg_temp.refusal('SELECT ' || call) FROM (VALUES
    ('calc_agg(true)'), ('calc_agg(now()) WHERE false'), ('calc_agg(1, 1.5)'),
    ($$calc_agg(1, 'a'::text) OVER (ROWS 1 PRECEDING)$$), ('calc_agg(1, now(), 1.5)'),
    ('calc_agg(1, 1, 1)'), ($$calc_agg(1, date '300000-01-01')$$), ($$first_by(1, '{}'::json)$$),
    ('sliding_min(point(0, 0)) OVER (ROWS 1 PRECEDING)'),
    ($$calc_state_add('{"count": 1}'::calc_state, 1)$$),
    ($$calc_state_merge('{}', '{}')$$),
    ($$sliding_sum_float8_result('{"count": 1, "sum": 1e40}'::calc_state)$$)
) v(call);
