# Totals refresh themselves, as their owner, and give way to anyone who needs a lock.
use strict;
use warnings;
use PostgreSQL::Test::Cluster;
use PostgreSQL::Test::Utils;
use Test::More;

my $node = PostgreSQL::Test::Cluster->new('worker');
$node->init;
$node->append_conf('postgresql.conf', "combine_calc.auto_refresh_rows = 100\nautovacuum = off");
$node->start;
$node->safe_psql('postgres', <<'SQL');
CREATE EXTENSION combine_calc;
CREATE ROLE regress_keeper NOLOGIN;
GRANT CREATE ON SCHEMA public TO regress_keeper;
SET ROLE regress_keeper;
CREATE TABLE t (key int);
CREATE FUNCTION who(int) RETURNS text LANGUAGE plpgsql IMMUTABLE AS $$
BEGIN
    PERFORM pg_sleep(0.02) WHERE $1 < 0 AND current_setting('application_name') = '';
    RETURN current_user;
END $$;
SELECT calc_totals_create('v', 'SELECT key, count(*), max(who(key)) FROM t GROUP BY 1');
SQL

my $no_worker = "SELECT count(*) = 0 FROM pg_stat_activity WHERE backend_type = 'combine_calc refresh'";

sub comes_true {
    my ($query, $label) = @_;
    return ok($node->poll_query_until('postgres', $query), $label);
}

$node->safe_psql('postgres', 'INSERT INTO t SELECT generate_series(1, 500)');
comes_true('SELECT pending_rows = 0 AND stored_groups = 500 FROM calc_totals_status', 'after one large write');
comes_true("SELECT vacuum_count > 0 FROM pg_stat_user_tables WHERE relname = 'v_calc_log'", 'it vacuums the log');
comes_true($no_worker, 'and exits');

append_to_file($node->basedir . '/insert', 'INSERT INTO t VALUES (1);');
$node->command_ok([ qw(pgbench -n -C -t 350 -f), $node->basedir . '/insert', 'postgres' ], 'a connection for each row');
comes_true('SELECT pending_rows < 200 FROM calc_totals_status', 'they keep the log short too');

$node->safe_psql('postgres', 'SET combine_calc.auto_refresh_rows = 0; TRUNCATE t; INSERT INTO t SELECT generate_series(1, 20000)');
comes_true($no_worker, 'with the setting at 0 none is asked for');
is($node->safe_psql('postgres', 'SELECT stale_partitions FROM calc_totals_status'), 1, 'so the totals stay stale');
$node->safe_psql('postgres', 'SELECT count(*) FROM v');
comes_true('SELECT stale_partitions = 0 FROM calc_totals_status', 'until a slow read asks');
is($node->safe_psql('postgres', 'SELECT DISTINCT max FROM v'), 'regress_keeper', "the query's functions ran as its owner");
comes_true($no_worker, 'that one exits too');

# Only a worker finds these rows slow, and would take ten minutes over them.
$node->safe_psql('postgres', 'TRUNCATE t; INSERT INTO t SELECT -generate_series(1, 30000)');
comes_true("SELECT count(*) > 0 FROM pg_stat_activity WHERE query ^@ 'refresh of'", 'a long refresh is under way');
is($node->psql('postgres', "SET lock_timeout = '1 ms'; INSERT INTO t VALUES (1)"), 0, 'a writer does not wait for it');
is($node->psql('postgres', "SET lock_timeout = '60 s'; TRUNCATE t"), 0, 'and it gives way to a lock');

comes_true($no_worker, 'none is left');
unlike(slurp_file($node->logfile), qr/ERROR|FATAL|WARNING|exited with/, 'and none has complained');

done_testing();
