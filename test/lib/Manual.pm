# The examples of the manual that need more than one fresh database.
package Manual;

use strict;
use warnings;
use Exporter 'import';
use PostgreSQL::Test::Cluster;
use PostgreSQL::Test::Utils qw(slurp_file);
use Test::More;

our @EXPORT_OK = qw(pgsql_blocks start_with_cron);

# The blocks of a page under docs/ that are fenced as pgsql, in order.
sub pgsql_blocks {
    my ($page) = @_;
    my @blocks = slurp_file("../docs/$page") =~ /^```pgsql\n(.*?)^```$/msg;

    die "$page has no pgsql block\n" unless @blocks;
    return @blocks;
}

# A server that has pg_cron, and has run those blocks. Without pg_cron, the test is skipped.
sub start_with_cron {
    my ($page) = @_;
    my $node = PostgreSQL::Test::Cluster->new('cron');

    $node->init;
    $node->start;
    plan skip_all => 'pg_cron is not installed'
      unless $node->safe_psql('postgres', "SELECT count(*) FROM pg_available_extensions WHERE name = 'pg_cron'");

    $node->append_conf('postgresql.conf', "shared_preload_libraries = 'pg_cron'\ncron.use_background_workers = on");
    $node->restart;
    $node->safe_psql('postgres', $_) for 'CREATE EXTENSION combine_calc', pgsql_blocks($page);
    return $node;
}

1;
