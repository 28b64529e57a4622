# Under a seeded random workload, and through crashes, the view equals its query in every snapshot.
use strict;
use warnings;
use IPC::Run;
use PostgreSQL::Test::Cluster;
use PostgreSQL::Test::Utils;
use Test::More;

my $node = PostgreSQL::Test::Cluster->new('load');
$node->init;
$node->append_conf('postgresql.conf', "max_prepared_transactions = 2\ndeadlock_timeout = 50ms\nlog_statement = none");
$node->start;
$node->safe_psql('postgres', <<'SQL');
CREATE EXTENSION combine_calc;
CREATE TABLE t (id int, part int, key int, at timestamptz, value numeric, PRIMARY KEY (id, part)) PARTITION BY LIST (part);
CREATE TABLE t0 PARTITION OF t FOR VALUES IN (0);
CREATE TABLE t1 PARTITION OF t FOR VALUES IN (1);
CREATE TABLE t2 PARTITION OF t FOR VALUES IN (2);
CREATE INDEX ON t (key, at);
CREATE SEQUENCE comparisons;

CREATE PROCEDURE add(first int, count int) LANGUAGE sql AS $$
    INSERT INTO t
    SELECT n, n % 3, nullif(n % 20, 0), timestamptz '2024-01-01Z' + n % 7 * interval '1 hour', n / 4.0
    FROM generate_series(first, first + count - 1) n
    ON CONFLICT (id, part) DO UPDATE SET value = t.value + 1 $$;
CALL add(1, 15000);
ANALYZE t;

CREATE PROCEDURE keep(name text) LANGUAGE sql AS $$
    SELECT calc_totals_create(name, 'SELECT key, calc_bucket(''1 hour'', at), calc_agg(value, at, id), count(*), max(id)
                                     FROM t WHERE value > 10 GROUP BY 1, 2') $$;
CALL keep('v');

CREATE FUNCTION compare(name text) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    differs bool;
BEGIN
    EXECUTE format('SELECT EXISTS (SELECT FROM (SELECT *, 1 AS side FROM %1$s UNION ALL SELECT *, -1 FROM %1$s_calc_query) s
                    GROUP BY key, calc_bucket, calc_agg, count, max HAVING sum(side) <> 0)', name) INTO differs;
    ASSERT NOT differs, name || ' differs from its query';
    PERFORM nextval('comparisons');
END $$;
SQL

my $pick = "\\set id random(1, 20000)\n\\set luck random(1, 6)\n";
my %scripts = (
    'write@30' => <<'SQL',
BEGIN;
CALL add(:id, :luck);
SAVEPOINT s;
DELETE FROM t WHERE id = :id + 7;
\if :luck = 1
ROLLBACK TO s;
\elif :luck = 2
UPDATE t SET key = :id % 20, at = at - interval '1 hour' WHERE id = :id + 9;
\elif :luck = 3
MERGE INTO t USING (SELECT :id + 8 AS id) s ON t.id = s.id WHEN MATCHED THEN UPDATE SET value = value - 5;
\elif :luck = 4
\sleep 20 ms
\endif
\if :luck = 5
ROLLBACK;
\else
COMMIT;
\endif
SQL
    'move@2' => "UPDATE t SET part = (part + 1) % 3, id = -id WHERE id = :id AND NOT EXISTS (SELECT FROM t WHERE id = -:id);\n",
    'refresh@4' => "SELECT calc_totals_refresh('v');\n",
    'read@4' => <<'SQL',
BEGIN ISOLATION LEVEL REPEATABLE READ;
SELECT compare('v');
\if :luck = 1
\sleep 30 ms
CALL add(:id, 1);
SELECT compare('v');
\endif
COMMIT;
SELECT compare('v');
SQL
    'ddl@1' => <<'SQL');
BEGIN;
LOCK t;
\if :luck = 1
ALTER TABLE t DETACH PARTITION t2;
DELETE FROM t2 WHERE id % 100 = :id % 100;
ALTER TABLE t ATTACH PARTITION t2 FOR VALUES IN (2);
\elif :luck = 2
TRUNCATE t1;
\elif :luck = 3
ALTER TABLE t0 DISABLE TRIGGER ALL;
UPDATE t0 SET value = value + 1 WHERE id % 100 = :id % 100;
ALTER TABLE t0 ENABLE TRIGGER ALL;
\endif
COMMIT;
SQL
append_to_file($node->basedir . '/' . s/@.*//r, $pick . $scripts{$_}) for keys %scripts;

# Deadlocks between the workload's own row locks and DDL are tried again.
sub start_load {
    my ($seed, $errors) = @_;
    return IPC::Run::start(
        [   qw(pgbench -n -c 5 -T 300 --max-tries=20), "--random-seed=$seed",
            (map { '--file=' . $node->basedir . "/$_" } sort keys %scripts), $node->connstr('postgres')
        ],
        '>', \my $report, '2>', $errors);
}

sub wait_for_comparisons {
    my $goal = $node->safe_psql('postgres', "SELECT nextval('comparisons') + 60");
    return $node->poll_query_until('postgres', <<"SQL");
SELECT last_value > $goal OR (SELECT count(*) FROM pg_stat_activity WHERE application_name = 'pgbench') BETWEEN 1 AND 4
FROM comparisons
SQL
}

for my $round (1 .. 3) {
    my $load = start_load($round, \my $errors);

    wait_for_comparisons();
    1 while ($node->psql('postgres', "CALL keep('v$round')"))[2] =~ /deadlock/;
    ok(wait_for_comparisons(), "load, round $round");
    $node->stop('immediate');
    $load->finish;
    unlike($errors, qr/ERROR:/, 'every comparison held until the crash');
    $node->start;
    is($node->psql('postgres', "SELECT compare('$_')"), 0, "$_ is exact after it") for 'v', map { "v$_" } 1 .. $round;
}

$node->safe_psql('postgres', <<'SQL');
SELECT calc_totals_refresh();
BEGIN; CALL add(30000, 50); DELETE FROM t WHERE id = 300; PREPARE TRANSACTION 'kept';
BEGIN; CALL add(40000, 50); DELETE FROM t WHERE id = 600; PREPARE TRANSACTION 'undone';
SELECT calc_totals_refresh();
SQL
$node->stop('immediate');
$node->start;
is($node->psql('postgres', "SELECT compare('v'), calc_totals_rebuild('v'); $_; SELECT compare('v')"), 0, $_)
  for "COMMIT PREPARED 'kept'", "ROLLBACK PREPARED 'undone'";
is($node->safe_psql('postgres', 'SELECT sum(stale_partitions) FROM calc_totals_status'), 0, 'a crash costs no rebuild');

done_testing();
