# On Citus, calc_agg and calc_combine_agg send states and not rows. Skipped where it is not installed.
use strict;
use warnings;
use Manual qw(pgsql_blocks);
use PostgreSQL::Test::Utils;
use Shards qw(start_server load_readings same_as_on_one_server);
use Test::More;

my ($share) = run_command([qw(pg_config --sharedir)]);
plan skip_all => 'Citus is not installed' unless -e "$share/extension/citus.control";

my ($coordinator, @workers) = map {
    start_server($_, "shared_preload_libraries = 'citus'", "citus.node_conninfo = 'sslmode=disable'",
        'citus.enable_statistics_collection = off', 'citus.shard_count = 4')
} qw(coordinator worker_1 worker_2);

for my $node ($coordinator, @workers) {
    $node->append_conf('postgresql.conf', sprintf "citus.local_hostname = '%s'", $node->host);
    $node->reload;
    $node->safe_psql('postgres', 'CREATE EXTENSION citus');
}
$coordinator->safe_psql('postgres', sprintf "SELECT citus_add_node('%s', %d)", $_->host, $_->port) for @workers;
$coordinator->safe_psql('postgres', <<'SQL');
CREATE TABLE readings (sensor int, at timestamptz, temp float8, cost numeric);
SELECT create_distributed_table('readings', 'cost');
SQL
load_readings($coordinator);

# Citus 13 cannot EXPLAIN ANALYZE a partial aggregate, so this reads the workers' query.
sub check {
    my ($label, $sent, $query) = @_;
    my $plan = $coordinator->safe_psql('postgres', "EXPLAIN (VERBOSE, COSTS OFF) $query");
    my ($outputs) = $plan =~ /Query: SELECT (.*?) FROM /;

    note $plan;
    is($outputs =~ /worker_partial_agg/ ? 'states' : $outputs =~ /calc_windows[(]/ ? 'results' : 'rows',
        $sent, "$label: workers send $sent");
    return same_as_on_one_server($coordinator, $label, $query);
}

for my $arguments ('temp, at', 'cost, at, sensor', 'sensor, at::timestamp', 'temp::real, sensor',
    'cost::text, at::date', 'to_jsonb(cost), at') {
    check("calc_agg($arguments)", 'states', "SELECT calc_agg($arguments) FROM readings");
}
check('without a key', 'states', 'SELECT calc_sum(calc_agg(temp)) FROM readings');
check('of no rows', 'states', 'SELECT calc_agg(temp, at) FROM readings WHERE sensor < 0');
check($_, 'states', "SELECT $_ FROM readings") for qw{sliding_sum(temp) sliding_sum(cost) sliding_avg(sensor)};
check('by hour', 'states',
    q{SELECT calc_bucket('1 hour', at), calc_agg(temp, at) FILTER (WHERE sensor > 1) FROM readings GROUP BY 1});
check('calc_combine_agg', 'states', <<'SQL');
SELECT sensor, calc_combine_agg(temp)
FROM (SELECT cost, sensor, calc_agg(temp, at) AS temp FROM readings GROUP BY 1, 2) s GROUP BY 1
SQL

check('by the distribution column', 'results',
    q{SELECT cost, calc_windows(calc_tumble('1 hour'), temp, at), last_by(temp, at) FROM readings GROUP BY 1});

# These are right too, but the coordinator computes them.
for my $call ('first_by(temp, cost)', 'sliding_max(temp)', q{calc_windows(calc_tumble('1 hour'), temp, at)}) {
    check($call, 'rows', "SELECT $call FROM readings");
}

my ($example) = grep { /^-- On Citus/ } pgsql_blocks('scaling.md');
like($coordinator->safe_psql('postgres', $example), qr/worker_partial_agg/, 'the example in the manual');

done_testing();
