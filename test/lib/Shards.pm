# What the tests of postgres_fdw and Citus share: servers, rows, and the same rows in one place.
package Shards;

use strict;
use warnings;
use Exporter 'import';
use PostgreSQL::Test::Cluster;
use Test::More;

our @EXPORT_OK = qw(start_server load_readings same_as_on_one_server);

# Each listens on a socket in a private folder, and on nothing else.
sub start_server {
    my ($name, @settings) = @_;
    my $node = PostgreSQL::Test::Cluster->new($name);

    $node->init;
    $node->append_conf('postgresql.conf', join "\n", "timezone = 'UTC'", @settings);
    $node->start;
    $node->safe_psql('postgres', 'CREATE EXTENSION combine_calc');
    return $node;
}

# 7,200 rows: 10 sensors, 6 hours. They go into "readings", and into the plain "local_readings".
sub load_readings {
    my ($coordinator) = @_;

    $coordinator->safe_psql('postgres', <<'SQL');
CREATE TABLE local_readings AS
SELECT n % 10 AS sensor, timestamptz '2024-01-01' + n / 40 * interval '2 min' AS at,
       sin(n) * 10 ^ (n % 41 - 20) AS temp, n * 0.01 AS cost
FROM generate_series(0, 7199) n;
INSERT INTO readings TABLE local_readings;
SQL
    return;
}

# Compares binary forms. The oracle is the query itself on local_readings, unless one is given.
sub same_as_on_one_server {
    my ($coordinator, $label, $query, $oracle) = @_;
    my $bytes = sub {
        my $rows = $coordinator->safe_psql('postgres', <<"SQL");
CREATE TEMP TABLE result AS $_[0];
SELECT record_send(result) FROM result ORDER BY 1;
SQL
        return $rows || BAIL_OUT("no rows from $_[0]");
    };

    $oracle //= $query;
    return is($bytes->($query), $bytes->($oracle =~ s/\breadings\b/local_readings/gr),
        "$label: same bytes");
}

1;
