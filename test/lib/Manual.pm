# The examples of the manual that need more than one fresh database.
package Manual;

use strict;
use warnings;
use Exporter 'import';
use PostgreSQL::Test::Utils qw(slurp_file);

our @EXPORT_OK = qw(pgsql_blocks);

# The blocks of a page under docs/ that are fenced as pgsql, in order.
sub pgsql_blocks {
    my ($page) = @_;
    my @blocks = slurp_file("../docs/$page") =~ /^```pgsql\n(.*?)^```$/msg;

    die "$page has no pgsql block\n" unless @blocks;
    return @blocks;
}

1;
