# Caches under load: racing retries, sweeps, a cancelled call, a standby, and a long-lived connection.
use strict;
use warnings;
use PostgreSQL::Test::Cluster;
use Test::More;

my $node = PostgreSQL::Test::Cluster->new('cache');
$node->init(allows_streaming => 1);
$node->append_conf('postgresql.conf', "log_statement = none\nmax_connections = 20");
$node->start;
$node->safe_psql('postgres', <<'SQL');
CREATE EXTENSION combine_calc;
SELECT calc_cache_create('lasting'), calc_cache_create('fleeting', ttl => '5 ms', token_ttl => '2 ms');
CREATE TABLE sent (key text, token int);
SQL

# Keys are many enough that first additions race, and tokens few enough that most are retries.
$node->pgbench('--no-vacuum --client=8 --transactions=500 --random-seed=1', 0, [qr{processed: 4000/4000}], [qr/\A.*seed.*\n\z/],
    'additions, retries and sweeps neither fail nor deadlock', { cache_load => <<'SQL' });
\set key random(1, 40)
\set token random(1, 30)
BEGIN;
SELECT calc_cache_add('lasting', ':key', calc_agg(:token), ':token');
INSERT INTO sent VALUES (:key, :token);
\if :token % 7 = :client_id
ROLLBACK;
\else
COMMIT;
\endif
SELECT calc_cache_add('fleeting', (:key % 3)::text, '{"count": 1}', nullif(:token % 4, 0)::text);
SELECT calc_cache_evict('fleeting', nullif(:token % 4, 3)::text);
SELECT calc_cache_evict('lasting');
SQL

my $totals = q{SELECT key, calc_count(calc), calc_sum(calc) FROM calc_cache_entries('lasting')};
my $expected = $node->safe_psql('postgres',
    'SELECT key, count(DISTINCT token), sum(DISTINCT token) FROM sent GROUP BY 1 ORDER BY key COLLATE "C"');
is($node->safe_psql('postgres', $totals), $expected, 'each committed token counts exactly once');

my (undef, $after, $error) = $node->psql('postgres', <<"SQL", on_error_stop => 0);
SET statement_timeout = '200 ms';
SELECT count(calc_cache_add('lasting', (n % 40)::text, '{"count": 1}', 'n' || n)) FROM (SELECT generate_series(1, 1e9) n) s;
RESET statement_timeout;
SELECT current_setting('search_path');
$totals;
SQL
like($error, qr/statement timeout/, 'a run of additions can be cancelled');
is($after, qq{"\$user", public\n$expected}, 'which leaves the connection and the cache as they were');

$node->backup('base');
my $standby = PostgreSQL::Test::Cluster->new('standby');
$standby->init_from_backup($node, 'base', has_streaming => 1);
$standby->start;
is($standby->safe_psql('postgres', $totals), $expected, 'a standby reads the cache');

# Memory is read inside the statement that makes the calls, so that its end frees nothing.
cmp_ok($node->safe_psql('postgres', <<'SQL'), '<', 100_000, 'a connection does not grow with its calls');
SELECT max(bytes) - min(bytes)
FROM (SELECT calc_cache_add('lasting', 'k' || n % 5000, '{"count": 1}', n::text), calc_cache_get('lasting', 'k' || n % 5000),
             CASE WHEN n % 5000 = 0 AND n > 5000
                  THEN (SELECT sum(used_bytes) + 0 * n FROM pg_backend_memory_contexts) END AS bytes
      FROM (SELECT generate_series(1, 20000) n) s) calls;
SQL

done_testing();
