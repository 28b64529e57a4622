# To merge one group takes work_mem and a little more, however many parts it has.
use strict;
use warnings;
use PostgreSQL::Test::Cluster;
use PostgreSQL::Test::Utils;
use Test::More;

plan skip_all => 'the cap on memory needs Linux' unless $^O eq 'linux';

my $node = PostgreSQL::Test::Cluster->new('capped');
$node->init;
$node->append_conf('postgresql.conf', <<'CONF');
jit = off
log_statement = none
work_mem = 4MB
combine_calc.auto_refresh_rows = 0
CONF
$node->start;

# Each sketch has 200 bins, and leaves kilobytes behind as it is unpacked.
$node->safe_psql('postgres', <<'SQL');
CREATE EXTENSION combine_calc;
CREATE TABLE sample AS SELECT calc_sketch((1.05 ^ n)::float8, n) AS c FROM generate_series(1, 200) n;
CREATE TABLE parts (id int, at timestamptz, c calc);
SELECT calc_totals_create('each_part', $$
    SELECT id, calc_bucket('1 day', at) AS day, calc_combine_agg(c) AS c FROM parts GROUP BY 1, 2 $$);
SELECT calc_totals_create('daily', $$
    SELECT calc_bucket('1 day', at) AS day, calc_combine_agg(c) AS c FROM parts GROUP BY 1 $$);
SELECT calc_totals_create('tier', 'SELECT calc_combine_agg(c) AS c FROM each_part');
DO $$ BEGIN FOR n IN 1..20000 LOOP INSERT INTO parts SELECT n, '2024-01-01Z', c FROM sample; END LOOP; END $$;
SQL

# Later backends inherit the cap, which counts private memory alone: what one has at rest, and 20 MB.
my ($at_rest) = $node->safe_psql('postgres', "SELECT FROM sample; SELECT pg_read_file('/proc/self/status')")
  =~ /VmData:\s*(\d+)/;
my ($postmaster) = slurp_file($node->data_dir . '/postmaster.pid') =~ /^(\d+)/;
system_or_bail('prlimit', "--pid=$postmaster", '--data=' . ($at_rest + 20 * 1024) * 1024);
like(($node->psql('postgres', "SELECT repeat('x', 30000000)"))[2], qr/out of memory/, 'the cap holds');

my $grouping = 'SELECT calc_count(calc_combine_agg(c)) FROM parts';
like(
    $node->safe_psql(
        'postgres',
        "LOAD 'combine_calc'; SET combine_calc.use_totals = on; SET enable_seqscan = off; EXPLAIN $grouping; $grouping"),
    qr/Totals: .*^4000000$/ms,
    'a grouping that totals answer');

for my $case (
    ['a read of the log', 'SELECT', 'daily', 1],
    ['a read of a tier', 'SELECT', 'tier', 1],
    ['a refresh', "SELECT calc_totals_refresh('daily')", 'daily', 1],
    ['a refresh of a tier', "SELECT calc_totals_refresh('tier')", 'tier', 1],
    ['a rebuild of a tier', "SELECT calc_totals_rebuild('tier')", 'tier', 1],
    [   'an import',
        "SELECT calc_totals_import('daily', \$\$SELECT calc_bucket('1 day', at), c FROM parts\$\$)",
        'daily', 2
    ],
    ['a freeze', "SELECT calc_totals_freeze('each_part', '2024-02-01Z')", 'tier', 1],
    ['history under frozen rows', 'SELECT count(*) FROM tier_calc_history', 'tier', 1],
    ['a retirement', "SELECT calc_retire('parts', '2024-02-01Z', 'at')", 'tier', 1])
{
    my ($name, $statement, $view, $copies) = @$case;
    my (undef, $output, $error) = $node->psql('postgres', "$statement; SELECT calc_count(c) FROM $view");
    is((split /\n/, $output)[-1], $copies * 200 * 20000, $name) or diag($error);
}

is($node->safe_psql('postgres', <<'SQL'), 200000, 'an import of many small parts of one group');
SELECT calc_totals_import('daily', $$
    SELECT timestamptz '2023-01-01Z', calc_of(n::float8, n, keep => 'sketch') FROM (SELECT generate_series(1, 200000) n) s $$)
SQL

done_testing();
