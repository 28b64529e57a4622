# A retirement beside writers, old snapshots and other maintenance loses and doubles nothing.
setup
{
    SET client_min_messages = error;
    CREATE TABLE t (at date, amount int) PARTITION BY RANGE (at);
    CREATE TABLE jan PARTITION OF t FOR VALUES FROM ('2024-01-01') TO ('2024-02-01');
    CREATE TABLE feb PARTITION OF t FOR VALUES FROM ('2024-02-01') TO ('2024-03-01');
    INSERT INTO t VALUES ('2024-01-10', 1), ('2024-01-11', 2), ('2024-02-10', 4), ('2024-02-20', 8);
    SELECT FROM calc_totals_create('v', 'SELECT sum(amount), max(amount) FROM t');
}
teardown { SET client_min_messages = error; DROP TABLE t CASCADE; }

session keeper
step begin      { BEGIN; }
step retire     { SELECT * FROM calc_retire('t', '2024-02-15'); }
step replace    { SELECT calc_totals_replace('v', 'SELECT sum(amount), max(amount) FROM t'); }
step commit     { COMMIT; }
step rollback   { ROLLBACK; }

session other
step open       { BEGIN; }
step snapshot   { BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT; }
step insert     { INSERT INTO t VALUES ('2024-02-01', 16); }
step delete     { DELETE FROM t WHERE amount = 2; }
step retire_too { SELECT * FROM calc_retire('t', '2024-02-15'); }
step refresh    { SELECT FROM calc_totals_refresh('v'); }
step read       { SELECT * FROM v; }
step close      { COMMIT; }

permutation open insert delete retire close read
permutation begin retire insert commit read
permutation begin retire read rollback read
permutation begin retire retire_too commit read
permutation begin retire refresh commit read

# An old snapshot is right, unless it needs rows or parts that have gone.
permutation snapshot retire read close
permutation delete snapshot retire read close read
permutation snapshot retire replace read close read
