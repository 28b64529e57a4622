# Writers wait neither for each other nor for a refresh, and the view is exact in every snapshot.

setup
{
    CREATE TABLE t (id int, key text, value int);
    INSERT INTO t SELECT n, chr(97 + n % 2), n FROM generate_series(1, 4) n;
    INSERT INTO t SELECT n, 'padding', 0 FROM generate_series(10, 5000) n;
    CREATE INDEX ON t (key);
    ANALYZE t;
    SELECT calc_totals_create('v', 'SELECT key, sum(value), max(value) FROM t GROUP BY 1');
    CREATE VIEW checked AS
    SELECT string_agg(key || '=' || sum, ' ' ORDER BY key) AS sums,
           NOT EXISTS ((TABLE v EXCEPT ALL TABLE v_calc_query) UNION ALL (TABLE v_calc_query EXCEPT ALL TABLE v)) AS exact
    FROM v WHERE key <> 'padding';
}

teardown { DROP TABLE t CASCADE; }

session one
step one_committed    { BEGIN; }
step one_repeatable   { BEGIN ISOLATION LEVEL REPEATABLE READ; }
step one_serializable { BEGIN ISOLATION LEVEL SERIALIZABLE; }
step one_insert_a     { INSERT INTO t VALUES (5, 'a', 100); }
step one_insert_b     { INSERT INTO t VALUES (6, 'b', 100); }
step one_delete       { DELETE FROM t WHERE key = 'a' AND id = 4; }
step one_read         { TABLE checked; }
step one_refresh      { SELECT calc_totals_refresh('v'); }
step one_commit       { COMMIT; }
step one_rollback     { ROLLBACK; }

session two
step two_committed    { BEGIN; }
step two_serializable { BEGIN ISOLATION LEVEL SERIALIZABLE; }
step two_insert_a     { INSERT INTO t VALUES (7, 'a', 1000); }
step two_insert_b     { INSERT INTO t VALUES (8, 'b', 1000); }
step two_update       { UPDATE t SET key = 'b' WHERE key = 'a' AND id = 2; }
step two_refresh      { SELECT calc_totals_refresh('v'); }
step two_rebuild      { SELECT calc_totals_rebuild('v'); }
step two_read         { TABLE checked; }
step two_commit       { COMMIT; }

# Two keys in opposite orders, which deadlocks an upsert trigger.
permutation one_committed two_committed one_insert_a two_insert_b one_insert_b two_insert_a one_commit two_commit two_read
permutation one_serializable two_serializable one_insert_a two_insert_b one_insert_b two_insert_a one_commit two_commit two_read

# A writer that began before a refresh and commits after it, in a group that the refresh recomputed.
permutation one_committed one_insert_a two_update two_refresh one_read one_commit two_read two_refresh two_read
permutation one_committed one_delete two_insert_a two_refresh one_read one_commit two_read two_refresh two_read
permutation one_committed one_insert_a one_delete two_rebuild one_commit two_read

# Writes and reads while a refresh is under way.
permutation two_update two_committed two_refresh one_insert_a one_delete one_read two_commit one_read

# An old snapshot keeps its answer, and can still write.
permutation two_insert_a one_repeatable one_read two_update two_refresh one_read one_insert_b one_read one_commit two_read
permutation two_insert_a one_serializable one_read two_update two_rebuild one_read one_commit one_read

# Refreshes take turns, and fold nothing twice.
permutation two_insert_a one_committed one_refresh two_refresh one_commit two_read
permutation two_insert_a one_committed one_refresh two_refresh one_rollback two_read
permutation two_insert_a two_committed two_rebuild one_refresh two_commit one_read
permutation two_update one_committed one_refresh two_refresh one_commit two_read
permutation two_insert_a one_committed one_refresh two_rebuild one_commit two_read

# One whose snapshot misses another refresh does nothing.
permutation two_insert_a one_repeatable one_read two_refresh one_refresh one_rollback one_read
permutation two_insert_a one_serializable one_read two_refresh one_refresh one_rollback one_read

# One whose snapshot misses a writer leaves that writer's log alone.
permutation two_insert_a one_repeatable one_read two_update one_refresh one_commit one_read
permutation two_insert_a one_serializable one_read two_update one_refresh one_commit one_read
