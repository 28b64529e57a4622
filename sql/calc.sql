-- The calc type: its text form, combining, and its fields.
\pset format unaligned
\pset null NULL

-- Output has one layout, whatever the input's.
SELECT input::calc FROM (VALUES
    ('{}'),
    ('{"last": 6, "first": 5, "max": 4, "min": 3, "sum": 2, "count": 1}'),
    ('{ "Count": " 2 ", "SUM": "1e3", "min": null, "Max": "+.50" }'),
    ('{"count": 2.0, "sum": "nan", "min": "-inf", "max": "Infinity"}'),
    ('{"count": 9223372036854775807, "sum": 123456789012345678901234567890.123456789012345678901}'),
    ('{"first": "30", "last": {"b": [1, true, null], "a": "é\n"}}'),
    ('{"first": false, "last": []}'),
    ('{"first": 1, "first_seq": "-7", "last": 2, "last_seq": 1e3}'),
    ('{"kind": "FLOAT8", "sum": 0.10, "min": "-0.0", "max": 1e300}'),
    ('{"kind": "float8", "count": 3}')
) v(input);

-- Times are ISO 8601. With no offset they are UTC, not the session's zone.
SELECT format('{"last": 1, "last_at": "%s"}', at)::calc FROM (VALUES
    ('2024-01-31T12:00:00Z'), ('2024-01-31 12:00:00.250+05:30'), ('2024-01-31T12:00-0800'),
    (' 2024-1-31 12:00 UTC '), ('2024-01-31'), ('2024-02-29t23:59:59.9999996z'),
    ('-000043-03-15T12:00:00Z'), ('+294276-12-31T23:59:59.999999Z'), ('-infinity')
) v(at);

-- NaN, the infinities and -0 are strings. A text that spells one beside numbers is marked.
SELECT calc_agg(v) FROM unnest('{-0, NaN}'::float8[]) v;
SELECT c, calc_first(c), calc_last(c), c::text::calc = c AS reads_back
FROM (SELECT calc_agg('NaN'::text) || calc_agg('NaN'::numeric)) x(c);

-- A float sum that no double holds keeps its other bits.
SELECT calc_agg(v) FROM unnest('{0.1, 0.2}'::float8[]) v;
SELECT calc_sum(calc_agg(v)) = 2e308 AS past_the_range, calc_avg(calc_agg(v))::float8
FROM unnest('{1e308, 1e308}'::float8[]) v;

-- Combining.
SELECT '{"count": 10, "max": 5, "sum": 30}'::calc || '{"count": 10, "max": 3, "sum": 20}';
SELECT calc_combine('{"min": 9, "last": 1}', '{"count": 2, "first": 2}');
SELECT calc_combine(later => '{"first": 3, "last": 4}', earlier => '{"first": 1, "last": 2}');
SELECT '{"first": 1, "first_seq": 5, "last": 2, "last_seq": 9}'::calc ||
       '{"first": 3, "first_seq": 4, "last": 4, "last_seq": 8}';
SELECT NULL::calc || '{"count": 1}', '{"count": 1}' || NULL::calc, NULL::calc || NULL;
SELECT '{"sum": 1.5, "min": 1.00, "max": 1.00}'::calc || '{"sum": 2.250, "min": 1.0, "max": 1.0}';
SELECT '{"sum": "Infinity"}'::calc || '{"sum": "-Infinity"}', '{"sum": "Infinity"}'::calc || '{"sum": 1}';

-- A calc with no sum, min or max goes with either kind, and its first loses no digit.
SELECT c, c::text::calc = c AS reads_back
FROM (VALUES ('{"first": 1.5}'::calc), ('{"first": 1.50}'), ('{"first": 12345678901234567890}')) v(a),
     LATERAL (SELECT a || '{"kind": "float8", "sum": 2}') x(c);

-- With equal keys, numbers come before texts, and texts before other JSON.
SELECT calc_agg(v, 0) FROM unnest(ARRAY['"a"', '[1]', '10', '9', 'null', '"B"']::jsonb[]) v;
SELECT calc_agg(v, 0) FROM unnest(ARRAY['a', 'B', 'ab', 'é']) v;

SELECT combine_calculations('{"count": "5", "max": "6", "sum": "10", "first": "c", "last": {"id": 4}}',
                            '{"count": "20", "max": "5", "sum": "50", "first": ["a"], "last": "b"}');
SELECT combine_calculations('{"count": 1}', NULL), combine_calculations(NULL, '{"min": 2}'),
       combine_calculations(NULL, NULL);

-- Fields.
SELECT f.* FROM (VALUES
    ('{"count": 4, "sum": 10, "min": 1, "max": 4.0, "first": 2, "last": 3}'::calc),
    ('{"count": 3, "sum": 1, "min": 0.1, "kind": "float8"}'),
    ('{"count": 0, "sum": 0}'),
    ('{"first": "2", "last": [3]}')
) v(c), calc_fields(c) f;
SELECT calc_count(c), calc_sum(c), calc_min(c), calc_max(c), calc_avg(c), calc_first(c), calc_last(c),
       calc_first_json(c), calc_last_json(c), calc_first_at(c), calc_last_at(c)
FROM (VALUES ('{}'::calc),
             ('{"count": 2, "sum": 3, "min": 1, "max": 2, "first": 1.0, "first_at": "2024-01-01",
                "last": "x", "last_at": "2024-01-02"}')) v(c);

-- Casts.
SELECT '{"SUM": "2"}'::jsonb::calc, '{"sum": 2}'::json::calc, '{"sum": 2}'::calc::jsonb -> 'sum',
       to_jsonb(ROW('{"sum": 2}'::calc));

-- Equality is that of the text forms, by hash and by sort.
CREATE TABLE states (c calc);
INSERT INTO states VALUES ('{"sum": 1}'), ('{"SUM": "1"}'), ('{"sum": 1.0}'), ('{"sum": 1, "kind": "float8"}');
SET enable_sort = off;
SELECT string_agg(n::text, ' ' ORDER BY n) FROM (SELECT count(*) FROM states GROUP BY c) g(n);
RESET enable_sort;
SELECT count(DISTINCT c) FROM states;

-- The stored form, which is also the binary one.
SELECT calc_send('{"count": 1, "sum": 2.5, "last": "é", "last_seq": 3}');
SELECT pg_column_size(calc_agg(sqrt(n::float8), to_timestamp(n))) FROM generate_series(1, 100000) n;

-- The largest values survive compression, TOAST and their text form.
TRUNCATE states;
INSERT INTO states
SELECT calc_agg(v) || format('{"sum": %1$s, "min": -%1$s, "max": %1$s}',
                             repeat('9', 131072) || '.' || repeat('9', 16383))::calc
FROM unnest(ARRAY[repeat('x', 1048576), repeat('"', 524288)]) v;
SELECT c::text::calc = c AS by_text, c::jsonb::calc = c AS by_jsonb, length(c::text) FROM states;
DROP TABLE states;
