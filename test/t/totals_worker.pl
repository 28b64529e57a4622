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

$node->safe_psql('postgres', <<'SQL');
CREATE TABLE ledger (account int);
SELECT calc_totals_create('balances', 'SELECT account, count(*) FROM ledger GROUP BY 1');
SELECT calc_totals_add_check('balances', 'small', 'count < 10');
INSERT INTO ledger SELECT generate_series(1, 50);
SQL
comes_true('SELECT count(*) = 50 FROM balances_calc_stored', 'the log is kept shorter under a check');
$node->safe_psql('postgres', 'DROP TABLE ledger CASCADE');

comes_true($no_worker, 'none is left');
unlike(slurp_file($node->logfile), qr/ERROR|FATAL|WARNING|exited with/, 'and none has complained');

# One write makes more logs long than there are slots for workers.
$node->safe_psql('postgres', <<'SQL');
DROP TABLE t CASCADE;
CREATE TABLE wide (key int);
SELECT calc_totals_create('wide_' || n, 'SELECT key, count(*) FROM wide GROUP BY 1') FROM generate_series(1, 30) n;
INSERT INTO wide SELECT generate_series(1, 200);
SQL
comes_true('SELECT count(*) = 30 FROM calc_totals_status WHERE pending_rows = 0', 'thirty totals share the slots');
comes_true($no_worker, 'and give them back');

$node->safe_psql('postgres', <<'SQL');
DROP TABLE wide CASCADE;
CREATE TABLE backlog (key text);
SELECT calc_totals_create('long', 'SELECT key, count(*) FROM backlog GROUP BY 1');
SET combine_calc.auto_refresh_rows = 0;
INSERT INTO backlog SELECT repeat('x', 1000) || n FROM generate_series(1, 12000) n;
SQL
my $log_size = "pg_relation_size('long_calc_log')";
is($node->safe_psql('postgres', "SELECT $log_size > 10e6"), 't', 'a backlog makes a log large');
$node->safe_psql('postgres', 'INSERT INTO backlog SELECT generate_series(1, 50)');
comes_true("SELECT $log_size = 0", 'and once emptied it gives its space back');

$node->safe_psql('postgres', <<'SQL');
DROP TABLE backlog CASCADE;
CREATE TABLE ratios (key int, x int);
SELECT calc_totals_create('kinds', 'SELECT key, count(DISTINCT 100 / x) FROM ratios GROUP BY 1');
INSERT INTO ratios SELECT n, n - 7 FROM generate_series(1, 500) n;
SQL
comes_true("SELECT (pending_rows, stored_groups, last_error) = (1, 499, 'division by zero') FROM calc_totals_status",
    'a bad row holds back only its group, and the status says why');
like(slurp_file($node->logfile), qr/could not refresh all of "public.kinds" in database "postgres": division by zero/,
    "so does the server's log");
comes_true($no_worker, 'that worker exits');

$node->safe_psql('postgres', <<'SQL');
ALTER VIEW kinds OWNER TO regress_keeper;
GRANT SELECT ON ratios TO regress_keeper;
BEGIN;
UPDATE ratios SET x = 1;
REVOKE SELECT ON ratios FROM regress_keeper;
COMMIT;
SQL
comes_true("SELECT last_error = 'permission denied for table ratios' FROM calc_totals_status", 'a whole refresh fails');
like(slurp_file($node->logfile), qr/could not refresh "public.kinds" in database "postgres": permission denied/,
    'which is logged too');
comes_true($no_worker, 'and it exits');
$node->safe_psql('postgres', 'GRANT SELECT ON ratios TO regress_keeper; UPDATE ratios SET x = 2');
comes_true('SELECT pending_rows = 0 AND last_error IS NULL FROM calc_totals_status', 'the next success clears the error');

# The sessions of this test are let off what the database asks of everyone else.
my @strict = ('zero_damaged_pages = on', $node->pg_version >= 17 ? "transaction_timeout = '500 ms'" : ());
local $ENV{PGOPTIONS} = $node->pg_version >= 17 ? '-c transaction_timeout=0' : '';
comes_true($no_worker, 'no worker is left from before');
$node->safe_psql('postgres', "ALTER DATABASE postgres SET $_") for @strict;
$node->safe_psql('postgres', <<'SQL');
CREATE TABLE slow (key int);
CREATE FUNCTION zeroes_pages(int) RETURNS text LANGUAGE plpgsql IMMUTABLE AS $$
BEGIN
    PERFORM pg_sleep(0.01) WHERE current_setting('application_name') = '';
    RETURN current_setting('zero_damaged_pages');
END $$;
SELECT calc_totals_create('slowly', 'SELECT key, array_agg(zeroes_pages(key)) AS zeroes FROM slow GROUP BY 1');
INSERT INTO slow SELECT generate_series(1, 200);
SQL
comes_true("SELECT stored_groups = 200 FROM calc_totals_status WHERE name = 'slowly'::regclass", 'a worker has no time limit');
is($node->safe_psql('postgres', 'SELECT DISTINCT zeroes FROM slowly'), '{off}', 'and never wipes a damaged page');

done_testing();
