# Totals hold up no writer, fail none, and our own calls do not deadlock.
setup
{
    SET client_min_messages = error;
    CREATE TABLE t (at date, key int) PARTITION BY RANGE (at);
    CREATE TABLE jan PARTITION OF t FOR VALUES FROM ('2024-01-01') TO ('2024-02-01');
    CREATE TABLE feb (LIKE t);
    INSERT INTO t VALUES ('2024-01-10', 1), ('2024-01-20', 2);
    INSERT INTO feb VALUES ('2024-02-10', 1);
    SELECT FROM calc_totals_create('a', $$SELECT calc_bucket('1 day', at), count(*) FROM t GROUP BY 1$$);
    SELECT FROM calc_totals_create('b', $$SELECT calc_bucket('1 week', at), count(*) FROM t GROUP BY 1$$);
}
teardown { SET client_min_messages = error; DROP TABLE IF EXISTS t, feb CASCADE; }

session one
setup             { SET client_min_messages = error; }
step begin        { BEGIN; }
step serializable { BEGIN ISOLATION LEVEL SERIALIZABLE; }
step lock_parent  { LOCK ONLY t; }
step give_away    { ALTER VIEW a OWNER TO pg_database_owner; }
step freeze_b     { SELECT FROM calc_totals_freeze('b', '2024-01-15'); }
step freeze_a     { SELECT FROM calc_totals_freeze('a', '2024-01-15'); }
step drop_source  { DROP TABLE t CASCADE; }
step refresh      { SELECT FROM calc_totals_refresh(); }
step create_empty { SELECT FROM calc_totals_create('c', 'SELECT count(*) FROM t', populate => false); }
step open_cursor  { DECLARE days CURSOR FOR SELECT count FROM a ORDER BY calc_bucket; FETCH days; }
step fetch_rest   { FETCH ALL days; }
step commit       { COMMIT; }
step rollback     { ROLLBACK; }

session two
step strictly     { BEGIN ISOLATION LEVEL SERIALIZABLE; }
step write        { INSERT INTO jan VALUES ('2024-01-25', 3); DELETE FROM jan WHERE key = 2; }
step delete       { DELETE FROM jan WHERE key = 2; }
step refresh_all  { SELECT FROM calc_totals_refresh(); }
step attach       { ALTER TABLE t ATTACH PARTITION feb FOR VALUES FROM ('2024-02-01') TO ('2024-03-01'); }
step reenable     { ALTER TABLE jan DISABLE TRIGGER USER; ALTER TABLE jan ENABLE TRIGGER USER; }
step done         { COMMIT; }
step read         { SELECT sum(count) FROM a; }
step read_c       { SELECT count, stale_partitions FROM c, calc_totals_status WHERE name = 'c'::regclass; }

permutation begin lock_parent delete commit read
permutation begin give_away write rollback read
permutation strictly write serializable refresh commit done read
permutation create_empty begin refresh write commit read_c
permutation reenable strictly write refresh done read
permutation begin freeze_b refresh_all freeze_a commit read
permutation begin freeze_b refresh_all drop_source commit

# A partition that comes during a read is in all of it or none.
permutation begin open_cursor attach fetch_rest commit read
