# A database owner installs into any schema, and no search_path changes what a feature does.
use strict;
use warnings;
use Manual qw(pgsql_blocks);
use PostgreSQL::Test::Cluster;
use Test::More;

my $node = PostgreSQL::Test::Cluster->new('install');
$node->init;
$node->start;
$node->safe_psql('postgres', 'CREATE ROLE regress_owner LOGIN');

sub as_owner {
    my ($database, $sql) = @_;
    return $node->safe_psql($database, $sql, extra_params => [qw(--username regress_owner)]);
}

# Every feature, naming everything in full. EXT stands for the extension's schema.
my $tour = <<'SQL';
CREATE TABLE public.readings (id int, sensor pg_catalog.text, at pg_catalog.timestamptz, temp double precision)
    PARTITION BY RANGE (id);
CREATE TABLE public.low PARTITION OF public.readings FOR VALUES FROM (0) TO (100);
CREATE INDEX ON public.readings (at);
INSERT INTO public.readings VALUES
    (1, 'a', '2024-01-01 00:10Z', 1.5), (2, 'b', '2024-01-01 00:20Z', 2), (3, 'a', '2024-01-01 01:30Z', 4);

SELECT EXT.calc_fields(EXT.calc_agg(temp, at) OPERATOR(EXT.||) '{"count": 1}'), EXT.calc_agg(id)::pg_catalog.jsonb,
       EXT.combine_calculations('{"sum": "1"}', '{"sum": "2"}'), EXT.first_by(sensor, at), EXT.last_by(id, sensor)
FROM public.readings;
SELECT EXT.calc_combine_agg(c) FROM (SELECT DISTINCT EXT.calc_agg(id, id) AS c FROM public.readings GROUP BY sensor) s;
SELECT EXT.sliding_min(sensor) OVER w, EXT.sliding_max(at) OVER w, EXT.sliding_sum(temp) OVER w, EXT.sliding_avg(id) OVER w,
       pg_catalog.max(id) OVER w, EXT.calc_bucket('1 hour', at, 'Asia/Kolkata'),
       EXT.calc_window_number(EXT.calc_session('30 min'), at) OVER (ORDER BY at)
FROM public.readings WINDOW w AS (ORDER BY at ROWS 1 PRECEDING);
SELECT EXT.calc_windows(EXT.calc_hop('1 hour', '30 min'), temp, at), EXT.calc_windows(EXT.calc_batch(2), id, at, id)
FROM public.readings;
SELECT * FROM EXT.calc_windows_at(EXT.calc_tumble('1 day'), '2024-01-01 12:00Z');
CREATE MATERIALIZED VIEW public.balances AS
SELECT (item).id, delta, running FROM EXT.calc_running(NULL::public.readings, 'temp', '{at DESC}', '{sensor}');
REFRESH MATERIALIZED VIEW public.balances;
TABLE public.balances;

SELECT FROM EXT.calc_cache_create('public.daily', ttl => '1 day');
SELECT EXT.calc_cache_add('public.daily', 'k', '{"count": 1}', token) FROM (VALUES ('t'), ('t'), (NULL)) v(token);
SELECT key, calc, EXT.calc_cache_get('public.daily', key) FROM EXT.calc_cache_entries('public.daily');
SELECT EXT.calc_cache_evict('public.daily'), EXT.calc_cache_evict('public.daily', 'k');

SELECT FROM EXT.calc_stream_create('public.events', EXT.calc_tumble('1 hour'));
SELECT FROM EXT.calc_stream_create('public.messages', EXT.calc_batch(2), format => 'xml');
INSERT INTO public.events (key, at, value, payload) SELECT sensor, at, id, '[1]' FROM public.readings;
INSERT INTO public.messages (at, payload) SELECT at, '<m/>' FROM public.readings;
SELECT * FROM EXT.calc_stream_poll('public.events', '2024-01-01 01:00Z');
SELECT * FROM EXT.calc_stream_poll('public.messages', NULL);
SELECT pg_catalog.count(*) FROM EXT.calc_stream_status;
SELECT * FROM EXT.calc_stream_flush('public.events');

SELECT FROM EXT.calc_totals_create('public.hourly', $query$
    SELECT sensor, EXT.calc_bucket('1 hour', at) AS hour, EXT.calc_agg(temp, at), pg_catalog.count(*),
           pg_catalog.avg(temp), pg_catalog.max(id)
    FROM public.readings WHERE id OPERATOR(pg_catalog.>) 0 GROUP BY 1, 2 $query$);
CREATE TABLE public.high PARTITION OF public.readings DEFAULT;
INSERT INTO public.readings VALUES (100, NULL, '2024-01-01 00:40Z', 8);
DELETE FROM public.readings WHERE id OPERATOR(pg_catalog.=) 2;
SELECT * FROM public.hourly ORDER BY 1, 2;
SELECT EXT.calc_totals_refresh();
SELECT FROM EXT.calc_totals_freeze('public.hourly', '2024-01-01 01:00Z');
TRUNCATE public.high;
SELECT FROM EXT.calc_totals_rebuild('public.hourly');
SELECT * FROM public.hourly ORDER BY 1, 2;
SELECT pg_catalog.count(*) FROM EXT.calc_totals_verify('public.hourly');
SELECT pg_catalog.count(*) FROM EXT.calc_totals_status;
ALTER TABLE public.daily RENAME TO days;
SELECT FROM EXT.calc_drop('public.days');
SQL

# In the schema "trap", and in pg_temp, all that an unqualified name could mean fails if it is used.
my $traps = <<'SQL';
CREATE SCHEMA trap;
DO $$
DECLARE
    r record;
BEGIN
    FOR r IN SELECT proname, oidvectortypes(proargtypes) AS arguments FROM pg_proc
             WHERE NOT EXISTS (SELECT FROM pg_type WHERE oid = ANY (proargtypes) AND typtype = 'p' AND typname !~ '^(any(?!compatiblemulti).|record)')
    LOOP
        EXECUTE format('CREATE OR REPLACE FUNCTION trap.%I(%s) RETURNS boolean LANGUAGE plpgsql IMMUTABLE AS %L',
                       r.proname, r.arguments, 'BEGIN RAISE ''trapped''; END');
    END LOOP;
    FOR r IN SELECT DISTINCT ON (1, 2, 3) oprname, oprleft::regtype, oprright::regtype, p.proname
             FROM pg_operator JOIN pg_proc p ON p.oid = oprcode
             WHERE oprleft <> 0 AND p.proargtypes[0] = oprleft AND p.proargtypes[1] = oprright
    LOOP
        EXECUTE format('CREATE OPERATOR trap.%s (LEFTARG = %s, RIGHTARG = %s, FUNCTION = trap.%I)',
                       r.oprname, r.oprleft, r.oprright, r.proname);
    END LOOP;
END $$;
SQL
my $temporary_traps = join "\n",
    map { "CREATE TEMP TABLE $_ ();" }
    qw(calc calc_policy calc_window text timestamptz int8 float8 regclass oid json jsonb xml
    pg_class pg_trigger pg_inherits pg_depend readings daily events hourly);

sub install_and_tour {
    my ($database, $schema, $search_path, $with_traps) = @_;
    my $set_path = "SET search_path = $search_path; SET combine_calc.accelerate_windows = on;";

    $node->safe_psql('postgres', "CREATE DATABASE $database OWNER regress_owner");
    as_owner($database, "CREATE SCHEMA IF NOT EXISTS $schema; $set_path CREATE EXTENSION combine_calc SCHEMA $schema");
    as_owner($database, $traps) if $with_traps;
    return as_owner($database, ($with_traps ? $temporary_traps : q{}) . $set_path . $tour =~ s/EXT(?=[.])/$schema/gr);
}

my $expected = install_and_tour('ordinary', 'public', 'public');
like($expected, qr/<Aggregated>/, 'an owner who is no superuser installs it and uses it');

my $odd_schema = q{"Odd ""$$ 'schema' %s {0}\"};
is(install_and_tour('empty_path', $odd_schema, q{''}), $expected, 'in a quoted schema, under an empty search_path');
is(install_and_tour('trapped', 'extensions', 'pg_temp, trap, pg_catalog', 'with traps'),
    $expected, 'under a search_path full of traps');

my (undef, undef, $error) = $node->psql('trapped', 'SET search_path = trap, pg_catalog; SELECT 1 = 1');
like($error, qr/trapped/, 'and those traps do go off');

# The script runs as a superuser, so it must not call what the owner has put in its schema.
as_owner('trapped', 'DROP EXTENSION combine_calc CASCADE');
as_owner('trapped', <<'SQL');
CREATE SCHEMA crowded;
SELECT format('CREATE FUNCTION crowded.%s(text%s) RETURNS text LANGUAGE plpgsql AS %L',
              name, repeat(', text', n), 'BEGIN RAISE ''trapped''; END')
FROM unnest('{format, concat, concat_ws}'::text[]) name, generate_series(0, 9) n \gexec
CREATE FUNCTION crowded.unnest(text[]) RETURNS SETOF text LANGUAGE plpgsql AS 'BEGIN RAISE ''trapped''; END';
SQL
is($node->psql('trapped', 'CREATE EXTENSION combine_calc SCHEMA crowded', extra_params => [qw(--username regress_owner)]),
    0, 'it installs beside closer matches of the functions that its script calls');

for my $database (qw(ordinary empty_path)) {
    is( as_owner($database, <<'SQL'), '1', "$database: DROP EXTENSION CASCADE leaves the source writable");
DROP EXTENSION combine_calc CASCADE;
INSERT INTO public.readings VALUES (4, 'a', '2024-01-01Z', 1);
UPDATE public.readings SET temp = 0, id = id + 100;
DELETE FROM public.readings WHERE id = 101;
TRUNCATE public.low, public.high;
INSERT INTO public.high VALUES (200, 'a', '2024-01-01Z', 1);
SELECT count(*) FROM public.readings;
SQL
}

my ($plainly, $in_a_schema, $removal) = pgsql_blocks('install.md');
is(as_owner('ordinary', "$plainly $removal $in_a_schema SELECT '{}'::\"Shared tools\".calc; $removal"),
    '{}', 'the commands in the manual');

done_testing();
