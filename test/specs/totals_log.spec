# What a reader must find in the log, or must conflict with.
setup
{
    CREATE TABLE t (key int, value int);
    SELECT FROM calc_totals_create('v', 'SELECT key, sum(value) FROM t GROUP BY 1');
    CREATE TABLE link AS SELECT pg_get_triggerdef(oid) FROM pg_trigger WHERE tgrelid = 'v'::regclass;
}
teardown { SET client_min_messages = error; DROP TABLE t, link CASCADE; }

session one
step one_begin        { BEGIN; }
step one_serializable { BEGIN ISOLATION LEVEL SERIALIZABLE; }
step one_read         { SELECT sum(sum) FROM v WHERE key < 0; }
step one_insert       { INSERT INTO t VALUES (-1, 1); }
step one_commit       { COMMIT; }

session two
step two_serializable { BEGIN ISOLATION LEVEL SERIALIZABLE; }
step two_read         { SELECT sum(sum) FROM v WHERE key < 0; }
step two_insert       { INSERT INTO t VALUES (-2, 2); }
step two_load         { INSERT INTO t SELECT n, n FROM generate_series(1, 10000) n; }
step two_refresh      { SELECT calc_totals_refresh('v'); }
step two_damage       { DROP TRIGGER calc_parts ON v; }
step two_mend         { DO 'BEGIN EXECUTE (TABLE link); END'; }
step two_commit       { COMMIT; }

# A long log is read through its index, which has to find a writer that a refresh passed by.
permutation one_begin one_insert two_load two_refresh one_commit two_read two_refresh two_read

# A writer that could not log is still open when the totals are mended and refreshed.
permutation two_damage one_begin one_insert two_mend two_refresh one_commit two_read two_refresh two_read

# Each reads the total and adds to it, so one of them must fail.
permutation one_serializable two_serializable one_read two_read one_insert two_insert one_commit two_commit
