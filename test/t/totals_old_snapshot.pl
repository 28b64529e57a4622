# Under old_snapshot_threshold, VACUUM takes rows from the parts that a snapshot still needs.
# That snapshot gets the server's error, and never other totals than its own.
use strict;
use warnings;
use PostgreSQL::Test::Cluster;
use PostgreSQL::Test::Utils;
use Test::More;

my $node = PostgreSQL::Test::Cluster->new('main');
plan skip_all => 'PostgreSQL 17 removed old_snapshot_threshold' if $node->pg_version >= 17;
$node->init;
$node->append_conf('postgresql.conf', "autovacuum = off\nold_snapshot_threshold = 0\ncombine_calc.auto_refresh_rows = 0");
$node->start;
$node->safe_psql('postgres', <<'SQL');
CREATE EXTENSION combine_calc;
CREATE TABLE postings AS SELECT 1 AS account, 10 AS amount;
SELECT calc_totals_create('balances', 'SELECT account, sum(amount) FROM postings GROUP BY 1');
INSERT INTO postings VALUES (1, 5);
SQL

# At a threshold of zero, the server calls a snapshot too old after five seconds.
my %reads = (view => 'SELECT sum FROM balances', 'one group' => 'SELECT sum FROM balances WHERE account = 1');
my %readers = map { $_ => $node->background_psql('postgres', on_error_stop => 0) } keys %reads;
is($readers{$_}->query_safe("BEGIN ISOLATION LEVEL REPEATABLE READ; $reads{$_}"), 15, "$_, at first") for sort keys %reads;
sleep 6;
$node->safe_psql('postgres', "SELECT calc_totals_refresh('balances'); SELECT txid_current(); VACUUM balances_calc_log, balances_calc_stored");

for my $name (sort keys %reads) {
    is($readers{$name}->query("$reads{$name};\n\\echo :SQLSTATE"), '72000', "$name, once its rows are gone");
    $readers{$name}->quit;
}

done_testing();
