-- The laws of calc, on seeded random data. Every count of mismatches must be 0.
\pset format unaligned
SELECT setseed(0.25) \gset
CREATE SCHEMA laws;
SET search_path = laws, public;
SET jit = off;

CREATE FUNCTION pick(choices anyarray) RETURNS anyelement LANGUAGE sql
AS 'SELECT choices[1 + floor(random() * cardinality(choices))]';

-- Few keys and values in each group, so that ties are common.
CREATE TABLE sample AS
SELECT n, n % 400 AS g, floor(random() * 4)::int AS part,
       CASE WHEN random() < 0.9 THEN to_timestamp(floor(random() * 3) * 1e10 - 1e10) END AS at,
       floor(random() * 2)::int AS seq,
       pick(ARRAY[NULL, 0, 1, -1, 9223372036854775807, -9223372036854775808]) AS whole,
       CASE WHEN random() < 0.01 THEN pick('{NaN, Infinity, -Infinity}'::numeric[])
            ELSE round(pick(ARRAY[0, 1, 1e-15, 1e17, 1e30]) * pick(ARRAY[-1, 1, random()::numeric]),
                       pick('{0, 1, 2, 3, 4, 15, 18, 19, 70}'::int[])) END AS exact,
       CASE WHEN random() < 0.01 THEN pick('{NaN, Infinity, -Infinity}'::float8[])
            ELSE pick('{0, -0, 1, 0.1, 1e-300, 1e20, 1e308}'::float8[]) * pick(ARRAY[-1, 1, random()])
       END AS float,
       pick(ARRAY[NULL, '', 'NaN', '1', 'é"\', repeat('long', n % 50)]) AS word,
       pick(ARRAY['null', '1.0', '1', '"-0"', 'true', '{"a": [1e3, null]}']::jsonb[]) AS doc
FROM generate_series(1, 6000) n;

CREATE VIEW calls AS
SELECT format('calc_agg(%s%s)', value, keys) AS call, keys <> '' AS keyed
FROM unnest('{whole, exact, float, word, doc}'::text[]) value,
     unnest(ARRAY['', ', seq', ', at', ', at, seq']) keys;

-- Runs a query that yields one boolean a case, and tallies it.
CREATE FUNCTION tally(query text, OUT cases bigint, OUT mismatches bigint) LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format('SELECT count(*), count(*) FILTER (WHERE holds IS NOT TRUE) FROM (%s) q(holds)',
                   query) INTO cases, mismatches;
END $$;

SELECT law, sum(cases) AS cases, sum(mismatches) AS mismatches
FROM (VALUES
    ('keyed rows in any order and any split equal the whole', true, $$
        SELECT whole = split
        FROM (SELECT g, %1$s whole FROM sample GROUP BY g) w JOIN
             (SELECT g, calc_combine_agg(c ORDER BY random()) split
              FROM (SELECT g, %1$s c FROM (SELECT * FROM sample ORDER BY random()) s GROUP BY g, part) p
              GROUP BY g) s USING (g)$$),
    ('keyed combining commutes', true, $$
        SELECT (c || lag(c, 1, '{}') OVER w) = (lag(c, 1, '{}') OVER w || c)
        FROM (SELECT g, %1$s c FROM sample GROUP BY g) s WINDOW w AS (ORDER BY g)$$),
    ('combining associates', false, $$
        SELECT ((a || b) || c) = (a || (b || c))
        FROM (SELECT %1$s FILTER (WHERE part = 0) a, %1$s FILTER (WHERE part = 1) b,
                     %1$s FILTER (WHERE part = 2) c FROM sample GROUP BY g) s$$),
    ('text, jsonb and state forms read back', false, $$
        SELECT c::text::calc = c AND c::jsonb::calc = c AND c::text::calc_state::text = c::text
        FROM (SELECT %1$s c FROM sample GROUP BY g, part) s$$),
    ('a moving frame equals its rows afresh', false, $$
        SELECT %1$s OVER (PARTITION BY g / 40 ORDER BY n ROWS BETWEEN 9 PRECEDING AND 2 FOLLOWING) =
               %1$s FILTER (WHERE random() < 2)  -- volatile, so each frame is made afresh
                    OVER (PARTITION BY g / 40 ORDER BY n ROWS BETWEEN 9 PRECEDING AND 2 FOLLOWING)
        FROM sample WHERE n <= 1500$$)
) laws(law, needs_key, query)
JOIN calls ON keyed OR NOT needs_key, tally(format(query, call))
GROUP BY law ORDER BY law;

-- Exact fields against the built-ins and a sort.
SELECT * FROM tally($$
    SELECT (f.count, f.sum::text, f.avg::text, f.min::text, f.max::text, f.first::text, f.last::text)
           IS NOT DISTINCT FROM
           (n, total::text, mean::text, sorted[1]::text, sorted[n]::text, keyed[1]::text,
            keyed[cardinality(keyed)]::text)
    FROM (SELECT calc_agg(exact, at, seq) c, count(exact) n, sum(exact) total, avg(exact) mean,
                 array_agg(exact ORDER BY exact, scale(exact)) sorted,
                 array_agg(exact ORDER BY at, seq, exact, scale(exact)) FILTER (WHERE at IS NOT NULL) keyed
          FROM sample GROUP BY g, part) s, calc_fields(c) f$$);

-- The binary form reads back, whatever the client's encoding.
CREATE TABLE sent AS
SELECT c FROM (SELECT calc_agg(exact, at), calc_agg(float, at, seq), calc_agg(word), calc_agg(doc, seq)
               FROM sample GROUP BY g, part) s(a, b, d, e), unnest(ARRAY[a, b, d, e]) c;
CREATE TABLE received (LIKE sent);
\getenv results PG_ABS_BUILDDIR
\cd :results/results
SET client_encoding = 'LATIN1';
\copy sent TO 'calcs.bin' (FORMAT binary)
RESET client_encoding;
\copy received FROM 'calcs.bin' (FORMAT binary)
SELECT count(*) AS mismatches FROM (TABLE sent EXCEPT ALL TABLE received) lost;

-- Float sums against rational arithmetic. A double is a whole number of units of 2^-1074.
CREATE TABLE powers AS
WITH RECURSIVE p(n, two) AS (SELECT 0, 1::numeric UNION ALL SELECT n + 1, two * 2 FROM p WHERE n < 2098)
SELECT * FROM p;
CREATE INDEX ON powers (n);

CREATE FUNCTION as_decimal(units numeric) RETURNS numeric LANGUAGE sql IMMUTABLE
RETURN units * trunc(5::numeric ^ 1074) * 1e-1074;

CREATE FUNCTION units_of(bits bigint) RETURNS numeric LANGUAGE sql
RETURN (SELECT ((bits & (1::bigint << 52) - 1) + (least(bits >> 52, 1) << 52)) * two
        FROM powers WHERE n = greatest(bits >> 52, 1) - 1);

-- Is the double nearer to units / divisor than both its neighbours, or as near and even?
CREATE FUNCTION is_nearest(result float8, units numeric, divisor bigint) RETURNS boolean LANGUAGE sql
RETURN (SELECT result * sign(units)::float8 >= 0 AND bool_and(error < other OR error = other AND bits % 2 = 0)
        FROM (SELECT ('x' || encode(float8send(abs(result)), 'hex'))::bit(64)::bigint) b(bits),
             unnest(ARRAY[abs(bits - 1), bits + 1]) neighbour,
             abs(units_of(bits) * divisor - abs(units)) error,
             abs(units_of(neighbour) * divisor - abs(units)) other
        GROUP BY bits);

-- Each set draws its exponents from one band: subnormal, ordinary, at the top, or all of them.
-- Short digits make ties, and repeated ones cancel.
CREATE TABLE doubles AS
SELECT g, as_decimal(units)::float8 AS v, units
FROM (SELECT g, pick(ARRAY[-1, 1]) * pick(ARRAY[1, 3, 2 ^ 52 + 1, 2 ^ 53 - 1, floor(random() * 2 ^ 53)])::bigint
                AS digits,
             (ARRAY[0, 1000, 1000, 1000, 2040, 0])[1 + g % 6] +
             floor(random() * (ARRAY[4, 3, 56, 130, 6, 2046])[1 + g % 6])::int AS exponent
      FROM generate_series(1, 1500) g, generate_series(1, 2 + g / 6 % 9)) d
JOIN powers ON n = exponent, LATERAL (SELECT digits * two) u(units);

CREATE TABLE sums AS
SELECT c, split, units, n, units >= past OR -units >= past AS is_past_range
FROM (SELECT g, calc_agg(v, 0) c, sum(units) units, count(*) n FROM doubles GROUP BY g) whole
JOIN (SELECT g, calc_combine_agg(c::text::calc) split
      FROM (SELECT g, calc_agg(v, 0) c FROM doubles GROUP BY g, v > 0) signs GROUP BY g) s USING (g),
     (SELECT sum(CASE n WHEN 2098 THEN two ELSE -two END) FROM powers WHERE n IN (2098, 2044)) p(past);

SELECT is_past_range, count(*) > 20 AS well_covered,
       count(*) FILTER (WHERE c <> split OR
                        CASE WHEN is_past_range THEN abs(calc_sum(c) / as_decimal(units) - 1) > 1e-16
                             ELSE is_nearest(calc_sum(c)::float8, units, 1) IS NOT TRUE END) AS wrong_sums,
       count(*) FILTER (WHERE is_nearest(calc_avg(c)::float8, units, n) IS NOT TRUE) AS wrong_means
FROM sums GROUP BY 1 ORDER BY 1;

-- Subtracting rows from a moving sum leaves what adding them afresh gives.
SELECT * FROM tally($$
    SELECT sliding_sum(v) OVER w = sliding_sum(v) FILTER (WHERE random() < 2) OVER w AND
           sliding_avg(v) OVER w = sliding_avg(v) FILTER (WHERE random() < 2) OVER w
    FROM doubles WHERE abs(v) < 1e300 WINDOW w AS (PARTITION BY g % 6 ORDER BY g, v ROWS 5 PRECEDING)$$);

-- Digits at the edge of a machine word keep their value, wherever the point and however many zeros.
SELECT * FROM tally($$
    SELECT calc_min(c)::text = v::text AND calc_sum(c)::text = v::text AND
           calc_sum(c::text::calc)::text = v::text
    FROM unnest(ARRAY[31, 32, 63, 64, 127]) bits, generate_series(-1, 1) step,
         unnest(ARRAY[-1, 1]) sign, generate_series(-20, 20) shift,
         unnest(ARRAY[0, 1, 2, 4, 8, 18]) zeros,
         LATERAL (SELECT (sign * (trunc(2.0 ^ bits) + step) || 'e' || shift)::numeric) n (bare),
         LATERAL (SELECT round(bare, scale(bare) + zeros)) padded (v),
         LATERAL (SELECT calc_agg(one) FROM (VALUES (v)) r (one)) a (c)$$);

SET client_min_messages = warning;
DROP SCHEMA laws CASCADE;
