# The manual's pg_cron job adds each minute of a stream to the day's cache entry.
use strict;
use warnings;
use Manual qw(start_with_cron);
use PostgreSQL::Test::Utils;
use Test::More;

my ($share) = run_command([qw(pg_config --sharedir)]);
plan skip_all => 'pg_cron is not installed' unless -e "$share/extension/pg_cron.control";

my $node = start_with_cron('streams.md');

my $totals = "SELECT string_agg(key || '=' || calc_sum(calc), ' ' ORDER BY key) FROM calc_cache_entries('daily_sales')";

# A job for @reboot runs at once, where the manual's would make us wait a minute.
sub run_job_until {
    my ($expected, $name) = @_;

    $node->restart;
    return ok($node->poll_query_until('postgres', $totals, $expected), $name);
}

$node->safe_psql('postgres', <<'SQL');
SELECT cron.alter_job(jobid, schedule => '@reboot') FROM cron.job;
INSERT INTO sales (key, at, value)
SELECT 'shop', timestamptz '2024-01-01 23:50Z' + n * interval '20 s', 1 FROM generate_series(0, 99) n;
SQL
run_job_until('shop/2024-01-01=30 shop/2024-01-02=70', 'the minutes add up to their days');

$node->safe_psql('postgres', "INSERT INTO sales (key, at, value) VALUES ('shop', '2024-01-01 12:00Z', 0.5)");
run_job_until('shop/2024-01-01=30.5 shop/2024-01-02=70', 'a late sale is added, and nothing twice');

$node->safe_psql('postgres', "INSERT INTO sales (key, at, value) VALUES (NULL, '2024-01-01Z', 1), (repeat('k', 3000), '2024-01-01Z', 2)");
$node->restart;
ok($node->poll_query_until('postgres', "SELECT count(*) FROM calc_cache_entries('daily_sales')", '4'), 'no key jams it');

done_testing();
