# Totals come back from each kind of dump: history and frozen ones whole, and no row counted twice.
use strict;
use warnings;
use PostgreSQL::Test::Cluster;
use Test::More;
use Totals qw($SCHEMA $ROWS $READ $WRITE);

my $node = PostgreSQL::Test::Cluster->new('dump');
$node->init;
$node->start;

my $schema = <<"SQL";
$SCHEMA
SELECT calc_totals_create('monthly', \$\$SELECT calc_bucket('1 month', day), sum(sum) FROM daily GROUP BY 1\$\$);
CREATE TABLE calls (day date, minutes int);
SELECT calc_totals_create('billed', 'SELECT sum(minutes) FROM calls');
SQL
my $others = 'SELECT monthly.sum, billed.sum FROM monthly, billed';

# Half the frozen day's rows are gone, so only its stored totals know the sum.
$node->safe_psql('postgres', <<"SQL");
$schema $ROWS
INSERT INTO calls VALUES ('2024-01-01', 1), ('2024-01-02', 2);
SELECT calc_retire('calls', '2024-01-02', 'day');
INSERT INTO calls VALUES ('2024-01-01', 4);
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
    into_new_totals => [ [ @script, "--command=$schema" ], [ @restore, '--data-only' ] ]);

for my $way (sort keys %ways) {
    $node->safe_psql('postgres', "CREATE DATABASE $way");
    $node->command_ok([ @$_, "--dbname=$way" ], "$way: restore") for @{ $ways{$way} };
    is($node->safe_psql($way, $READ), '1008 2000 3010 3996', "$way: exact at once");
    is($node->safe_psql($way, $others), '10014|7', "$way: and so are a tier, and history");
    is($node->safe_psql($way, "$WRITE $READ"), '1108 2000 3005 4096', "$way: and after writes");
    $node->safe_psql($way, 'SELECT calc_totals_refresh()');
    is($node->safe_psql($way, "$READ; SELECT sum(pending_rows), sum(stale_partitions) FROM calc_totals_status"),
        "1108 2000 3005 4096\n0|0", "$way: a refresh makes it fast again");
}

# Another session may load the source while the frozen totals are there already.
$node->safe_psql('postgres', 'CREATE DATABASE piecemeal');
$node->command_ok([ @$_, '--dbname=piecemeal' ], 'restore in pieces')
  for \@schema, [ @restore, '--data-only', map { "--table=daily_calc_$_" } qw(control retired) ];
$node->safe_psql('piecemeal', 'SELECT calc_totals_refresh()');
$node->command_fails_like([ @restore, '--data-only', '--table=early', '--dbname=piecemeal' ],
    qr/cannot tell whether/, 'it fails rather than count rows twice');
my $late = "SET check_function_bodies = off; INSERT INTO sales VALUES (-20, '2024-01-01', 1000); $READ";
like($node->safe_psql('plain', $late), qr/^2108 /, 'after a whole restore a late row counts, whatever the settings');

$node->safe_psql('postgres', 'CREATE DATABASE empty');
$node->command_ok([ @schema, '--dbname=empty' ], 'restore without data');
is($node->safe_psql('empty', "$WRITE $READ"), '100 100', 'which starts from nothing');

done_testing();
