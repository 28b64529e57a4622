# Polls take turns, and each window goes to the one that commits it.

setup
{
    SELECT calc_stream_create('s', calc_tumble('1 day'));
    INSERT INTO s (key, at, value, payload)
    VALUES ('a', '2024-01-01Z', 1, '1'), ('b', '2024-01-01Z', 2, '2'), ('a', '2024-01-02Z', 4, '4');
}

teardown { DROP TABLE s; }

session one
step one_begin    { BEGIN; }
step one_poll     { SELECT key, reason, calc_sum(calc), payload FROM calc_stream_poll('s', '2024-01-02Z'); }
step one_take_one { SELECT key, reason, calc_sum(calc), payload FROM calc_stream_poll('s', '2024-01-02Z', 1); }
step one_commit   { COMMIT; }
step one_rollback { ROLLBACK; }

session two
step two_snapshot { BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT waiting_events FROM calc_stream_status; }
step two_poll     { SELECT key, reason, calc_sum(calc), payload FROM calc_stream_poll('s', '2024-01-03Z'); }
step two_cancel   { SET lock_timeout = '10ms'; SELECT count(*) FROM calc_stream_flush('s'); }
step two_end      { COMMIT; }

# The second poller gets what the first left.
permutation one_begin one_poll two_poll one_commit
permutation one_poll one_begin one_poll two_poll one_commit
permutation one_begin one_take_one two_poll one_commit

# After a rollback it gets everything.
permutation one_begin one_poll two_poll one_rollback

# A snapshot from before another poll cannot return that poll's windows again.
permutation two_snapshot one_poll two_poll two_end two_poll

# The status waits for nobody, and a poll that gives up takes nothing.
permutation one_begin one_poll two_snapshot two_cancel(*) two_end one_commit two_poll
