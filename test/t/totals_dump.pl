# Totals come back from each kind of dump: frozen ones whole, and no row counted twice.
use strict;
use warnings;
use PostgreSQL::Test::Cluster;
use Test::More;
use Totals qw($SCHEMA $ROWS $READ $WRITE);

my $node = PostgreSQL::Test::Cluster->new('dump');
$node->init;
$node->start;

# Half the frozen day's rows are gone, so only its stored totals know the sum.
$node->safe_psql('postgres', <<"SQL");
$SCHEMA $ROWS
SELECT calc_totals_freeze('daily', '2024-01-02');
DELETE FROM sales WHERE day = '2024-01-01' AND id > 2000;
INSERT INTO sales VALUES (-10, '2024-01-01', 7), (-11, '2024-01-02', 7);
DELETE FROM sales WHERE id = -11;
SQL

my $folder = $node->basedir;
$node->command_ok([ 'pg_dump', "--file=$folder/plain", 'postgres' ], 'plain dump');
$node->command_ok([ 'pg_dump', '--format=directory', '--jobs=2', "--file=$folder/dump", 'postgres' ], 'parallel dump');
$node->command_ok([ 'pg_dump', '--data-only', '--inserts', "--file=$folder/inserts", 'postgres' ], 'dump as inserts');

my @restore = ('pg_restore', '--exit-on-error', "$folder/dump");
my @script = qw(psql -X --set=ON_ERROR_STOP=1);
my @schema = (@restore, '--schema-only');
my %ways = (
    plain => [ [ @script, "--file=$folder/plain" ] ],
    parallel => [ [ @restore, '--jobs=3' ] ],
    one_transaction => [ [ @restore, '--single-transaction' ] ],
    data_only => [ \@schema, [ @restore, '--data-only' ] ],
    without_triggers => [ \@schema, [ @restore, '--data-only', '--disable-triggers' ] ],
    inserts => [ \@schema, [ @script, "--file=$folder/inserts" ] ],
    into_new_totals => [ [ @script, "--command=$SCHEMA" ], [ @restore, '--data-only' ] ]);

for my $way (sort keys %ways) {
    $node->safe_psql('postgres', "CREATE DATABASE $way");
    $node->command_ok([ @$_, "--dbname=$way" ], "$way: restore") for @{ $ways{$way} };
    is($node->safe_psql($way, $READ), '1008 2000 3010 3996', "$way: exact at once");
    is($node->safe_psql($way, "$WRITE $READ"), '1108 2000 3005 4096', "$way: and after writes");
    $node->safe_psql($way, 'SELECT calc_totals_refresh()');
    is($node->safe_psql($way, "$READ; SELECT pending_rows, stale_partitions FROM calc_totals_status"),
        "1108 2000 3005 4096\n0|0", "$way: a refresh makes it fast again");
}

$node->safe_psql('postgres', 'CREATE DATABASE empty');
$node->command_ok([ @schema, '--dbname=empty' ], 'restore without data');
is($node->safe_psql('empty', "$WRITE $READ"), '100 100', 'which starts from nothing');

done_testing();
