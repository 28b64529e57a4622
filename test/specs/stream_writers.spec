# Writers wait for nobody, and an event that commits after a poll is not lost.

setup { SELECT calc_stream_create('s', calc_hop('2 days', '1 day')); }

teardown { DROP TABLE s; }

session slow
setup              { BEGIN; }
step slow_insert   { INSERT INTO s (at, value) VALUES ('2024-01-02Z', 1); }
step slow_commit   { COMMIT; }
step slow_rollback { ROLLBACK; }

session quick
step quick_insert { INSERT INTO s (at, value) VALUES ('2024-01-02Z', 2); }

session poller
step poll_begin  { BEGIN; }
step poll_first  { SELECT reason, events, calc_sum(calc) FROM calc_stream_poll('s', '2024-01-03Z'); }
step poll_commit { COMMIT; }
step poll_second { SELECT reason, events, calc_sum(calc) FROM calc_stream_poll('s', '2024-01-04Z'); }

# The slow writer has the lower seq. It is late for one window, and in time for the next.
permutation slow_insert quick_insert poll_first slow_commit poll_second
permutation slow_insert quick_insert poll_first slow_rollback poll_second

# Both write while a poll is under way.
permutation poll_begin poll_first slow_insert quick_insert slow_commit poll_commit poll_second
