# Materialized views over calc_running come back from a dump, refreshed in the right order.
use strict;
use warnings;
use PostgreSQL::Test::Cluster;
use Test::More;

my $node = PostgreSQL::Test::Cluster->new('running');
$node->init;
$node->start;

# By name alone, a_balances would be refreshed before its source has rows.
$node->safe_psql('postgres', <<'SQL');
CREATE EXTENSION combine_calc;
CREATE SCHEMA "The books";
CREATE TABLE "The books".ledger (gone int, id int, account text, "Amount" numeric);
ALTER TABLE "The books".ledger DROP COLUMN gone;
INSERT INTO "The books".ledger SELECT n, 'a' || n % 3, n * 1.5 FROM generate_series(1, 100) n;
CREATE MATERIALIZED VIEW z_even AS SELECT * FROM "The books".ledger WHERE id % 2 = 0;
CREATE MATERIALIZED VIEW a_balances AS
    SELECT (item).id, previous, delta, running FROM calc_running(NULL::z_even, 'Amount', '{id DESC}', '{account}');
CREATE MATERIALIZED VIEW everything AS
    SELECT * FROM calc_running(NULL::"The books".ledger, value => '"Amount"', order_by => '{account, id}');
SQL

my $read = 'SELECT * FROM a_balances ORDER BY id; SELECT * FROM everything ORDER BY stream_number';
my $before = $node->safe_psql('postgres', $read);
is(scalar(split /\n/, $before), 150, 'the views have their rows');

my $dump = $node->basedir . '/dump';
$node->command_ok([ 'pg_dump', '--format=custom', "--file=$dump", 'postgres' ], 'dump');
for my $jobs (1, 3) {
    $node->safe_psql('postgres', "CREATE DATABASE copy_$jobs");
    $node->command_ok([ 'pg_restore', '--exit-on-error', "--jobs=$jobs", "--dbname=copy_$jobs", $dump ],
        "restore in $jobs jobs");
    is($node->safe_psql("copy_$jobs", $read), $before, 'the views are as they were');
}

done_testing();
