# The manual's pg_cron jobs refresh totals, and roll their minutes up to days.
use strict;
use warnings;
use Manual qw(start_with_cron);
use Test::More;

my $node = start_with_cron('totals.md');

# A job for @reboot runs at once, where the manual's would make us wait.
$node->safe_psql('postgres', <<'SQL');
SELECT cron.alter_job(jobid, schedule => '@reboot') FROM cron.job;
INSERT INTO trades SELECT 'ACME', timestamptz '2024-01-01 23:50Z' + n * interval '20 s', n FROM generate_series(0, 99) n;
SQL
my $pending = 'SELECT pending_rows FROM calc_totals_status';
is($node->safe_psql('postgres', $pending), 34, 'the log has a row for each minute');

$node->restart;
ok($node->poll_query_until('postgres', $pending, '0'), 'one job folds them in');
ok( $node->poll_query_until('postgres',
        "SELECT string_agg(calc_first(price) || '..' || calc_last(price), ' ' ORDER BY day) FROM by_day", '0..29 30..99'),
    'the other rolls them up');

done_testing();
