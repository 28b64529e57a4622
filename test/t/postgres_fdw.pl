# A coordinator and two shards: which queries send states instead of rows, and that all agree.
use strict;
use warnings;
use Manual qw(pgsql_blocks);
use Shards qw(start_server load_readings same_as_on_one_server);
use Test::More;

my $coordinator = start_server('coordinator', 'enable_partitionwise_aggregate = on');
$coordinator->safe_psql('postgres', <<'SQL');
CREATE EXTENSION postgres_fdw;
CREATE TABLE readings (sensor int, at timestamptz, temp float8, cost numeric) PARTITION BY HASH (sensor);
CREATE TABLE shard_hours (hour timestamptz, temp calc);
CREATE TABLE shard_totals (hour timestamptz, temp calc);
SQL

my $hourly = q{SELECT calc_bucket('1 hour', at) AS hour, calc_agg(temp, at) AS temp FROM readings GROUP BY 1};
my @shards;
for my $n (0, 1) {
    # Neither's settings may show in what crosses.
    my $shard = start_server("shard_$n", "timezone = 'Asia/Kathmandu'", 'extra_float_digits = -5');
    my ($host, $port) = ($shard->host, $shard->port);

    push @shards, $shard;
    $shard->safe_psql('postgres', <<"SQL");
CREATE TABLE readings (sensor int, at timestamptz, temp float8, cost numeric);
CREATE INDEX ON readings (at);
CREATE VIEW hours AS $hourly;
SELECT calc_totals_create('totals', \$\$ $hourly \$\$);
SQL
    $coordinator->safe_psql('postgres', <<"SQL");
CREATE SERVER shard_$n FOREIGN DATA WRAPPER postgres_fdw
    OPTIONS (host '$host', port '$port', dbname 'postgres', extensions 'combine_calc', batch_size '1000');
CREATE USER MAPPING FOR CURRENT_USER SERVER shard_$n;
CREATE FOREIGN TABLE readings_$n PARTITION OF readings FOR VALUES WITH (MODULUS 2, REMAINDER $n)
    SERVER shard_$n OPTIONS (table_name 'readings');
CREATE FOREIGN TABLE hours_$n () INHERITS (shard_hours) SERVER shard_$n OPTIONS (table_name 'hours');
CREATE FOREIGN TABLE totals_$n () INHERITS (shard_totals) SERVER shard_$n OPTIONS (table_name 'totals');
SQL
}
load_readings($coordinator);
$coordinator->safe_psql('postgres', 'ANALYZE readings');

sub rows_sent {
    my ($query) = @_;
    my $plan = $coordinator->safe_psql('postgres', "EXPLAIN (ANALYZE, COSTS OFF, TIMING OFF) $query");
    my $rows = 0;

    note $plan;
    $rows += $_ for $plan =~ /Foreign Scan.*[(]actual rows=([\d.]+) loops=1[)]/g;
    return $rows;
}

sub check {
    my ($label, $rows, $query, $oracle) = @_;

    is(rows_sent($query), $rows, "$label: $rows rows cross");
    return same_as_on_one_server($coordinator, $label, $query, $oracle);
}

my $by_sensor = 'SELECT sensor, calc_agg(temp, at) AS temp, calc_agg(cost, at) AS cost FROM readings GROUP BY 1';
check('by the shard key', 10, $by_sensor);
check('the other aggregates', 10, <<'SQL');
SELECT sensor, sliding_sum(temp), sliding_avg(cost), sliding_max(temp), first_by(temp, cost), last_by(at, cost)
FROM readings GROUP BY 1
SQL
check('windows', 10,
    q{SELECT sensor, calc_windows(calc_hop('1 hour', '20 min'), temp, at) FROM readings GROUP BY 1});
check('by the shard key and a bucket in a time zone', 70,
    q{SELECT sensor, calc_bucket('1 hour', at, 'Asia/Kolkata'), calc_agg(temp, at) FROM readings GROUP BY 1, 2});

check('without the shard key', 7200, $hourly);
check('with the shard key in a subquery', 60, <<'SQL', $hourly);
SELECT hour, calc_combine_agg(temp)
FROM (SELECT sensor, calc_bucket('1 hour', at) AS hour, calc_agg(temp, at) AS temp FROM readings GROUP BY 1, 2) s
GROUP BY 1
SQL
check('from a view on each shard', 12, 'SELECT hour, calc_combine_agg(temp) FROM shard_hours GROUP BY 1', $hourly);

my $from_totals = 'SELECT hour, calc_combine_agg(temp) FROM shard_totals GROUP BY 1';
check('from totals on each shard', 12, $from_totals, $hourly);
for my $table (qw(readings local_readings)) {
    $coordinator->safe_psql('postgres', <<"SQL");
DELETE FROM $table WHERE temp > 1e15;
UPDATE $table SET at = at - interval '1 hour' WHERE cost BETWEEN 30 AND 31;
INSERT INTO $table VALUES (3, '2024-01-01 00:00:01', 1e300, 0);
SQL
}
check('from those totals after late changes', 12, $from_totals, $hourly);

$coordinator->safe_psql('postgres', "ALTER SERVER shard_$_ OPTIONS (DROP extensions)") for 0, 1;
check('to servers that do not list the extension',
    $coordinator->safe_psql('postgres', 'SELECT count(*) FROM local_readings'), $by_sensor);

# The recipe in the manual, with our shards for its hosts.
my @answers;
$_->safe_psql('postgres', 'CREATE DATABASE metrics') for $coordinator, @shards;
for my $block (pgsql_blocks('scaling.md')) {
    $block =~ s/host 'shard_(\d)'/sprintf "host '%s', port '%d'", $shards[$1]->host, $shards[$1]->port/ge;
    if ($block =~ /^-- On each shard/) {
        $_->safe_psql('metrics', $block) for @shards;
    }
    elsif ($block =~ /^-- On the coordinator/) {
        push @answers, $coordinator->safe_psql('metrics', $block) || ();
    }
}
is_deeply(\@answers, [ ($coordinator->safe_psql('metrics', "$hourly ORDER BY 1")) x 2 ],
    'both queries in the manual give what the rows give');

done_testing();
