# Consumers skip each other's windows, and a poll takes from the same queue.
setup
{
    SELECT FROM calc_stream_create('s', calc_batch(1));
    INSERT INTO s (key, at) SELECT n, timestamptz '2024-01-01Z' + n * interval '1 s' FROM generate_series(1, 3) n;
    SELECT FROM calc_stream_advance('s');
}
teardown { DROP TABLE s; }

session one
setup           { BEGIN; }
step one_take   { SELECT window_id, key FROM calc_stream_take('s'); }
step one_alter  { SELECT FROM calc_stream_alter('s', lateness => '1 s'); }
step one_commit { COMMIT; }
step one_undo   { ROLLBACK; }

session two
step two_take   { SELECT window_id, key FROM calc_stream_take('s', 5); }
step two_poll   { SELECT key FROM calc_stream_poll('s'); }
step two_insert { INSERT INTO s (key, at) VALUES (4, '2024-01-02Z'); }
step two_wait   { CALL calc_stream_wait('s', '1 min'); }

permutation one_take two_take one_undo two_take
permutation one_take two_poll one_commit two_take
permutation one_take two_poll one_undo two_poll
permutation one_alter two_insert two_take one_commit two_wait two_take
