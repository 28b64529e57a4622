# Through crashes under load, every committed event is returned exactly once.
use strict;
use warnings;
use IPC::Run;
use PostgreSQL::Test::Cluster;
use PostgreSQL::Test::Utils;
use Test::More;

my $node = PostgreSQL::Test::Cluster->new('crash');
$node->init;
$node->start;
$node->safe_psql('postgres', <<'SQL');
CREATE EXTENSION combine_calc;
SELECT calc_stream_create('tumbles', calc_tumble('50 ms'));
SELECT calc_stream_create('batches', calc_batch(max_count => 7, idle => '20 ms'));
CREATE TABLE sent (n bigserial);
CREATE TABLE returned (stream text, LIKE calc_stream_window);
SQL

# Some writers roll back, and some commit behind the watermark. So do some pollers.
my %scripts = (
    write => <<'SQL',
\set luck random(1, 10)
BEGIN;
WITH new AS (INSERT INTO sent SELECT FROM generate_series(1, 3) RETURNING n),
     one AS (INSERT INTO tumbles (key, value, payload) SELECT n % 5, n, to_json(n) FROM new)
INSERT INTO batches (key, value, payload) SELECT n % 5, n, to_json(n) FROM new;
\if :luck = 1
\sleep 60 ms
\endif
\if :luck = 2
ROLLBACK;
\else
COMMIT;
\endif
SQL
    poll => <<'SQL');
\set luck random(1, 10)
BEGIN;
INSERT INTO returned SELECT 'tumbles', * FROM calc_stream_poll('tumbles', max_windows => :luck);
INSERT INTO returned SELECT 'batches', * FROM calc_stream_poll('batches');
\if :luck = 2
ROLLBACK;
\else
COMMIT;
\endif
SQL
my @files = map { $node->basedir . "/$_" } keys %scripts;
append_to_file($node->basedir . "/$_", $scripts{$_}) for keys %scripts;

for my $round (1 .. 3) {
    my $errors = '';
    my $load = IPC::Run::start(
        [ 'pgbench', '-n', '-c', '5', '-T', '120', (map { "--file=$_" } @files), $node->connstr('postgres') ],
        '>', \my $report, '2>', \$errors);

    ok($node->poll_query_until('postgres', "SELECT count(*) > 1500 * $round FROM sent"), "load, round $round");
    $node->stop('immediate');
    $load->finish;
    unlike($errors, qr/ERROR:/, 'nothing failed before the crash');
    $node->start;
}

for my $stream ('tumbles', 'batches') {
    $node->safe_psql('postgres', "INSERT INTO returned SELECT '$stream', * FROM calc_stream_flush('$stream')");
    is($node->safe_psql('postgres', <<"SQL"), '0', "$stream: each message once");
SELECT count(*) FROM sent
FULL JOIN (SELECT message::bigint AS n, count(*) AS copies
           FROM returned, json_array_elements_text(payload::json) message
           WHERE stream = '$stream' GROUP BY 1) r ON r.n = sent.n
WHERE sent.n IS NULL OR copies IS DISTINCT FROM 1
SQL
    is( $node->safe_psql('postgres', "SELECT sum(events), sum(calc_sum(calc)) FROM returned WHERE stream = '$stream'"),
        $node->safe_psql('postgres', 'SELECT count(*), sum(n) FROM sent'),
        "$stream: each value once");
}
is($node->safe_psql('postgres', "SELECT count(*) > 0 FROM returned WHERE reason = 'late'"), 't', 'some were late');

done_testing();
