# The manual takes a table from nothing to three tiers, and pg_cron keeps seven days of its rows.
use strict;
use warnings;
use Manual qw(start_with_cron);
use Test::More;

my $node = start_with_cron('history.md');

# A job for @reboot runs at once, where the manual's would make us wait.
$node->safe_psql('postgres', <<'SQL');
SELECT cron.alter_job(jobid, schedule => '@reboot') FROM cron.job;
CALL add_days(now() - interval '20 days');
INSERT INTO readings SELECT n % 2, now() - n * interval '1 hour', n FROM generate_series(1, 40 * 24) n;
SQL
my $read = 'SELECT md5(string_agg(hours::text, $$ $$ ORDER BY hours)) FROM hours; SELECT * FROM days ORDER BY 1, 2';
my $before = $node->safe_psql('postgres', $read);

$node->restart;
ok($node->poll_query_until('postgres', "SELECT count(*) FROM cron.job_run_details WHERE status = 'succeeded'", '2'), 'both jobs run');
is($node->safe_psql('postgres', 'SELECT extract(day FROM now() - min(at)) IN (6, 7) FROM readings'), 't', 'rows last seven days');
is($node->safe_psql('postgres', 'SELECT extract(day FROM now() - min(minute)) IN (29, 30) FROM minutes'), 't', 'minutes thirty');
is($node->safe_psql('postgres', $read), $before, 'and hours and days are as they were');

done_testing();
