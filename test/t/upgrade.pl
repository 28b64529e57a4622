# Every kind of object moves to another server: by binary COPY, by dump, and by pg_upgrade.
# NEWER_SERVER is the folder above that server's bin. Without it, both are of this version.
use strict;
use warnings;
use Manual qw(pgsql_blocks);
use PostgreSQL::Test::Cluster;
use PostgreSQL::Test::Utils;
use Test::More;

my $format = (glob 'formats/[0-9]*')[-1];
my @initdb = qw(--encoding=UTF8 --no-locale --data-checksums);

my $old = PostgreSQL::Test::Cluster->new('old');
my $restored = PostgreSQL::Test::Cluster->new('restored', install_path => $ENV{NEWER_SERVER});
my $upgraded = PostgreSQL::Test::Cluster->new('upgraded', install_path => $ENV{NEWER_SERVER});
$_->init(extra => \@initdb) for $old, $restored, $upgraded;
$_->start for $old, $restored;
diag sprintf 'from PostgreSQL %s to %s', $old->pg_version, $restored->pg_version if $ENV{NEWER_SERVER};

sub carries_on {
    my ($node, $label) = @_;
    return is($node->safe_psql('postgres', slurp_file("$format/use.sql")) . "\n",
        slurp_file("$format/use.out"), $label);
}

$old->safe_psql('postgres', slurp_file("$format/create.sql"));

# 15.20 gives every column the option pg_attver, which 18.6 refuses, with or without our extension.
$old->safe_psql('postgres', "UPDATE pg_attribute SET attoptions = NULL WHERE attoptions[1] ^@ 'pg_attver='")
  if $ENV{NEWER_SERVER};

my $dump = $old->basedir . '/dump';
$restored->command_ok([ 'pg_dump', '--format=custom', "--file=$dump", $old->connstr('postgres') ], 'dump');
$restored->command_ok([ 'pg_restore', '--exit-on-error', '--dbname=postgres', $dump ], 'restore');

for my $table (qw(calcs policies)) {
    my $file = $old->basedir . "/$table.bin";

    $old->safe_psql('postgres', "\\copy $table TO '$file' (FORMAT binary)");
    is( $restored->safe_psql('postgres', <<"SQL"), $old->safe_psql('postgres', "TABLE $table"), "$table by binary COPY");
CREATE TEMP TABLE copied (LIKE $table);
\\copy copied FROM '$file' (FORMAT binary)
TABLE copied;
SQL
}
carries_on($restored, 'after a dump and restore');

$_->stop for $old, $restored;
$upgraded->command_ok(
    [   'pg_upgrade', '--no-sync', '--socketdir', $upgraded->host,
        '--old-bindir', $old->config_data('--bindir'), '--old-datadir', $old->data_dir, '--old-port', $old->port,
        '--new-datadir', $upgraded->data_dir, '--new-port', $upgraded->port,
    ],
    'pg_upgrade');
$upgraded->start;

my $until_drops = slurp_file("$format/use.sql") =~ s/^DROP .*//msr;
$upgraded->safe_psql('template1', 'CREATE DATABASE untouched TEMPLATE postgres');
my $printed = $upgraded->safe_psql('untouched', $until_drops);
is($printed, substr(slurp_file("$format/use.out"), 0, length $printed), 'straight after pg_upgrade');

$upgraded->safe_psql('postgres', $_) for pgsql_blocks('upgrades.md');
carries_on($upgraded, 'after pg_upgrade and the step in the manual');

done_testing();
