# Full windows, cancelled work, and the memory of a long-lived connection.
use strict;
use warnings;
use PostgreSQL::Test::Cluster;
use Test::More;

my $node = PostgreSQL::Test::Cluster->new('limits');
$node->init;
$node->start;
$node->safe_psql('postgres', 'CREATE EXTENSION combine_calc');

# Messages of 30 MB, of which eight fit a row, and one event with none.
$node->safe_psql('postgres', <<'SQL');
SELECT calc_stream_create('big', calc_batch(max_count => 10));
INSERT INTO big (id, value, payload)
SELECT n, n, CASE WHEN n < 10 THEN to_json(repeat(n::text, 30 * 1024 * 1024)) END FROM generate_series(1, 10) n;
SQL
is( $node->safe_psql('postgres', <<'SQL'), "1|8|36|240|[\"1|8\"]\n9|2|19|30|[\"9|9\"]", 'a full window is split');
SELECT first_id, events, calc_sum(calc), octet_length(payload) / 1024 / 1024, substr(payload, 1, 3),
       substr(payload, octet_length(payload) - 2)
FROM calc_stream_poll('big')
SQL
my (undef, undef, $refusal) =
  $node->psql('postgres', "INSERT INTO big (payload) VALUES (to_json(repeat('x', 256 * 1024 * 1024)))");
like($refusal, qr/must be under 256 MB/, 'a message that fits no row is refused');

# Each of these would take many seconds. Afterwards the same connection finds the events still there.
$node->safe_psql('postgres', <<'SQL');
SELECT calc_stream_create('wide', calc_hop('1000 s', '1 ms'));
INSERT INTO wide (key, at) SELECT n, '2024-01-01Z' FROM generate_series(1, 1000) n;
SQL
for my $slow (
    "calc_stream_poll('wide')",
    "calc_stream_flush('wide')",
    "(SELECT cardinality(calc_windows(calc_hop('1000 s', '1 ms'), 1, at)) FROM wide GROUP BY key) w WHERE cardinality > 0",
    "(SELECT calc_windows(calc_hop('1 day', '1 s', 'Europe/Paris', emit_every => '7 hours'), 1, at + n * interval '1 s')
      FROM wide, generate_series(1, 1000) n) w WHERE calc_windows IS NULL")
{
    my (undef, $waiting, $error) = $node->psql('postgres',
        "SET statement_timeout = '200ms'; SELECT count(*) FROM $slow; RESET ALL;"
          . "SELECT waiting_events FROM calc_stream_status WHERE stream = 'wide'::regclass",
        on_error_stop => 0, timeout => 20);
    like($error, qr/statement timeout/, 'a long call can be cancelled');
    is($waiting, '1000', 'and loses nothing');
}

my $growth = $node->safe_psql('postgres', <<'SQL');
SELECT FROM calc_stream_create('busy', calc_hop('2 s', '1 s'));
CREATE PROCEDURE work(first int, last int) LANGUAGE plpgsql AS $$
BEGIN
    FOR n IN first..last LOOP
        INSERT INTO busy (at, value, payload) VALUES (to_timestamp(n / 3.0), n, '1');
        PERFORM calc_stream_poll('busy', NULL, 1), calc_windows_at(calc_tumble(n * interval '1 s'), now());
        PERFORM calc_windows(calc_batch(n), n, now());
        COMMIT;
    END LOOP;
END $$;
CALL work(1, 500);
SELECT sum(total_bytes) AS before FROM pg_backend_memory_contexts \gset
CALL work(501, 3500);
SELECT sum(total_bytes) - :before FROM pg_backend_memory_contexts;
SQL
cmp_ok($growth, '<', 200_000, 'a connection does not grow with its calls');

done_testing();
