# Partition changes and disabled triggers against writers, readers and refreshes.

setup
{
    CREATE TABLE t (part int, value int) PARTITION BY LIST (part);
    CREATE TABLE t1 PARTITION OF t FOR VALUES IN (1);
    CREATE TABLE t2 PARTITION OF t FOR VALUES IN (2);
    CREATE TABLE t3 (LIKE t);
    INSERT INTO t VALUES (1, 1), (2, 2);
    INSERT INTO t3 VALUES (3, 4);
    SELECT calc_totals_create('v', 'SELECT sum(value) FROM t');
    CREATE VIEW checked AS SELECT (TABLE v) AS view, sum(value) AS query FROM t;
}

teardown { DROP TABLE IF EXISTS t, t2, t3 CASCADE; }

session ddl
step ddl_begin    { BEGIN; }
step attach       { ALTER TABLE t ATTACH PARTITION t3 FOR VALUES IN (3); }
step detach       { ALTER TABLE t DETACH PARTITION t2; }
step detach_later { ALTER TABLE t DETACH PARTITION t2 CONCURRENTLY; }
step reattach     { UPDATE t2 SET value = value + 1000; ALTER TABLE t ATTACH PARTITION t2 FOR VALUES IN (2); }
step drop         { DROP TABLE t2; }
step truncate     { TRUNCATE t2; }
step sneak        { ALTER TABLE t2 DISABLE TRIGGER v_calc; INSERT INTO t VALUES (2, 1000); ALTER TABLE t2 ENABLE ALWAYS TRIGGER v_calc; }
step fill_3       { INSERT INTO t3 VALUES (3, 400); }
step ddl_commit   { COMMIT; }

session other
step committed    { BEGIN; }
step repeatable   { BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 'snapshot' AS taken; }
step serializable { BEGIN ISOLATION LEVEL SERIALIZABLE; SELECT 'snapshot' AS taken; }
step insert_2     { INSERT INTO t VALUES (2, 20); }
step insert_3     { INSERT INTO t3 VALUES (3, 40); }
step attach_own   { ALTER TABLE t ATTACH PARTITION t3 FOR VALUES IN (3); }
step refresh      { SELECT calc_totals_refresh('v') >= 0 AS refreshed; }
step read         { TABLE checked; }
step commit       { COMMIT; }

session last
step settle { TABLE checked; }
step mend   { SELECT calc_totals_refresh('v') >= 0 AS refreshed; }
step status { SELECT *, (SELECT stale_partitions FROM calc_totals_status) FROM checked; }

permutation committed insert_3 attach commit settle mend status
permutation ddl_begin attach insert_3 ddl_commit settle mend status
permutation ddl_begin attach refresh read ddl_commit settle mend status
permutation attach committed insert_3 mend commit status
permutation committed insert_2 detach commit settle reattach settle mend status
permutation committed insert_2 detach_later settle mend commit settle mend status
permutation committed refresh drop commit settle mend status
permutation ddl_begin drop refresh ddl_commit status
permutation ddl_begin truncate read ddl_commit insert_2 settle mend status
permutation ddl_begin sneak refresh ddl_commit settle mend status

# An old snapshot sees partitions as they are now, with the rows that it could see then.
permutation repeatable attach read mend read commit status
permutation serializable attach read mend read commit status
permutation repeatable detach mend read commit status
permutation repeatable truncate mend read commit status
permutation repeatable sneak mend read commit status

# A refresh under one must not vouch for rows that it cannot see.
permutation repeatable sneak refresh read commit settle mend status
permutation serializable sneak refresh read commit settle mend status
permutation repeatable detach reattach refresh read commit settle mend status
permutation repeatable truncate refresh read commit settle mend status
permutation repeatable fill_3 attach_own refresh read commit settle mend status
