# A freeze against writers, readers and refreshes.

setup
{
    CREATE TABLE t (day date, value int);
    CREATE INDEX ON t (day);
    INSERT INTO t VALUES ('2024-01-01', 1), ('2024-01-01', 2), ('2024-01-05', 4);
    SELECT calc_totals_create('v', $$SELECT calc_bucket('1 day', day) AS day, sum(value) FROM t GROUP BY 1$$);
}

teardown { DROP TABLE t CASCADE; }

session writer
step committed    { BEGIN; }
step repeatable   { BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 'snapshot' AS taken; }
step serializable { BEGIN ISOLATION LEVEL SERIALIZABLE; SELECT 'snapshot' AS taken; }
step insert_late  { INSERT INTO t VALUES ('2024-01-01', 10); }
step delete_old   { DELETE FROM t WHERE value = 1; }
step update_old   { UPDATE t SET value = 20 WHERE value = 2; }
step refresh      { SELECT calc_totals_refresh('v'); }
step freeze_less  { SELECT calc_totals_freeze('v', '2024-01-02'); }
step writer_read  { SELECT array_agg(sum ORDER BY day) AS sums FROM v; }
step commit       { COMMIT; }

session owner
step owner_begin  { BEGIN; }
step freeze       { SELECT calc_totals_freeze('v', '2024-01-03'); }
step owner_commit { COMMIT; }
step purge        { DELETE FROM t WHERE day < '2024-01-03'; SELECT calc_totals_rebuild('v'); }
step read         { SELECT array_agg(sum ORDER BY day) AS sums FROM v; }

# What a writer did before the freeze counts: 2 + 10.
permutation committed insert_late delete_old freeze commit purge read

# One that waited for it finds the bucket frozen, though it had cached otherwise.
permutation insert_late owner_begin freeze delete_old owner_commit read
permutation insert_late owner_begin freeze update_old owner_commit read
permutation owner_begin freeze insert_late owner_commit purge read

# So does one whose snapshot is older. It reads its own late row once.
permutation repeatable freeze insert_late writer_read commit purge read
permutation serializable freeze insert_late writer_read commit purge read
permutation repeatable freeze delete_old commit read
permutation repeatable freeze update_old commit read
permutation repeatable freeze purge writer_read commit writer_read

permutation insert_late owner_begin freeze refresh owner_commit purge read
permutation insert_late committed refresh freeze commit purge read
permutation owner_begin freeze freeze_less owner_commit purge read
