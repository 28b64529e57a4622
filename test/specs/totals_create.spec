# Creating and dropping totals beside writers loses no row, and breaks no writer.

setup
{
    CREATE TABLE t (value int);
    INSERT INTO t VALUES (1);
}

teardown { DROP TABLE t CASCADE; }

session writer
step committed    { BEGIN; }
step repeatable   { BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 'snapshot' AS taken; }
step serializable { BEGIN ISOLATION LEVEL SERIALIZABLE; SELECT 'snapshot' AS taken; }
step insert       { INSERT INTO t VALUES (10); }
step delete       { DELETE FROM t WHERE value = 1; }
step writer_read  { SELECT (TABLE v) AS view, sum(value) AS query FROM t; }
step create_too   { SELECT calc_totals_create('w', 'SELECT count(*) FROM t'); }
step refresh_all  { SELECT calc_totals_refresh(); }
step commit       { COMMIT; }

session owner
step owner_begin  { BEGIN; }
step owner_insert { INSERT INTO t VALUES (100); }
step create       { SELECT calc_totals_create('v', 'SELECT sum(value) FROM t'); }
step drop         { SELECT calc_drop('v'); }
step owner_commit { COMMIT; }
step read         { SELECT (TABLE v) AS view, sum(value) AS query FROM t; }
step status       { SELECT name, pending_rows, stale_partitions FROM calc_totals_status ORDER BY name::text; }

# Creation waits for a writer and then sees its rows; a later writer waits, and then logs.
permutation committed insert create commit read status
permutation owner_begin create insert owner_commit read status

# A snapshot from before the totals existed.
permutation repeatable owner_insert create writer_read insert delete writer_read commit read
permutation serializable owner_insert create writer_read insert delete writer_read commit read

permutation owner_begin create create_too owner_commit insert read status

permutation create committed insert drop commit insert status
permutation create owner_begin drop insert owner_commit status
permutation create owner_begin drop refresh_all owner_commit
