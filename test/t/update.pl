# What release 1.0 stored carries on: before ALTER EXTENSION UPDATE, after it, and from its dump.
use strict;
use warnings;
use PostgreSQL::Test::Cluster;
use PostgreSQL::Test::Utils;
use Test::More;

my $node = PostgreSQL::Test::Cluster->new('update');
$node->init(allows_streaming => 'logical', extra => [qw(--encoding=UTF8 --no-locale)]);
$node->start;

my $update = 'ALTER EXTENSION combine_calc UPDATE';
my $dump = slurp_file('formats/1/dump.sql');
my $use = slurp_file('formats/1/use.sql');
my $layouts = <<'SQL';
SELECT string_agg(tgrelid::regclass || ' ' || substring(pg_get_triggerdef(oid), '''(\d)''\)$'), ', ' ORDER BY tgrelid::regclass::text)
FROM pg_trigger WHERE tgname = 'calc_parts' AND tgrelid::regclass::text !~ '_calc_'
SQL

sub database_of_1_0 {
    my ($name, $version) = @_;

    $node->safe_psql('postgres', "CREATE DATABASE $name");
    $node->safe_psql($name, "CREATE EXTENSION combine_calc VERSION '$version'");
    $node->safe_psql($name, $dump);
    return $name;
}

sub carries_on {
    my ($database, $label) = @_;
    return is($node->safe_psql($database, $use) . "\n", slurp_file('formats/1/use.out'), $label);
}

carries_on(database_of_1_0('not_updated', '1.0'), 'under the new library, before the update');
like(($node->psql('not_updated', "SELECT calc_totals_create('v', 'SELECT count(*) FROM readings')"))[2],
    qr/ALTER EXTENSION/, 'a new object asks for the update');

database_of_1_0('updated', '1.0');
$node->safe_psql('updated', <<'SQL');
CREATE ROLE regress_reader;
GRANT SELECT ON totals, totals_calc_query TO regress_reader;
GRANT SELECT, DELETE ON hops TO regress_reader;
CREATE VIEW above WITH (security_barrier) AS SELECT sum(n) FROM totals;
SQL
my ($status, undef, $messages) = $node->psql('updated', $update);
is("$status$messages", '0', 'the update runs without a warning');
is($node->safe_psql('updated', $layouts), 'batches 2, brief 1, daily 1, hops 2, totals 2', 'and converts the objects');
is( $node->safe_psql('updated', <<'SQL'), "17\n17\n4\n0", 'grants and dependent views stay, and the totals are fast');
TABLE above;
SET ROLE regress_reader;
SELECT sum(n) FROM totals;
SELECT count(*) FROM calc_stream_peek('hops');
SELECT stale_partitions FROM calc_totals_status;
SQL
is($node->safe_psql('updated', "SELECT has_table_privilege('regress_reader', 'totals_calc_query', 'SELECT')"),
    'f', 'a grant on a part does not, as it would outlast a REVOKE on the view');
$node->safe_psql('postgres', 'CREATE DATABASE retired TEMPLATE updated');
carries_on('updated', 'after the update');

my $totals = 'SELECT * FROM totals ORDER BY day, sensor';
is($node->safe_psql('retired', "SELECT FROM calc_retire('readings', '2024-01-02 12:00Z') \\gset\n$totals"),
    $node->safe_psql(database_of_1_0('restored', '1.1'), $totals), 'retiring rows that 1.0 froze changes nothing');
is($node->safe_psql('restored', $layouts), 'batches 1, brief 1, daily 1, hops 1, totals 1', 'a restore makes the old layout');
$node->safe_psql('restored', "SELECT calc_totals_refresh(), calc_stream_advance('hops', '2000-01-01')");
is($node->safe_psql('restored', $layouts), 'batches 1, brief 1, daily 1, hops 2, totals 2', 'which the first new call converts');
carries_on('restored', 'from its dump');

# Every member, with all that the catalogs say of it but its OIDs.
my $catalog = <<'SQL';
SELECT pg_describe_object(classid, objid, 0), obj_description(objid, classid::regclass::name),
       CASE WHEN prokind <> 'a' THEN pg_get_functiondef(p.oid) END, proacl, proparallel, a, pg_get_viewdef(c.oid), relacl,
       (evtevent, evtfoid::regproc, evtenabled, evttags), srvacl,
       (SELECT count(*) FROM pg_depend d WHERE (d.classid, d.objid) = (member.classid, member.objid))
FROM pg_depend member
LEFT JOIN pg_proc p ON (classid, objid) = (p.tableoid, p.oid)
LEFT JOIN (SELECT aggfnoid::oid, to_jsonb(pg_aggregate) - 'aggtranstype' - 'aggmtranstype' - 'aggsortop' AS a FROM pg_aggregate) g
    ON aggfnoid = p.oid
LEFT JOIN pg_class c ON (classid, objid) = (c.tableoid, c.oid)
LEFT JOIN pg_event_trigger e ON (classid, objid) = (e.tableoid, e.oid)
LEFT JOIN pg_foreign_server s ON (classid, objid) = (s.tableoid, s.oid)
WHERE deptype = 'e' AND refobjid = (SELECT oid FROM pg_extension WHERE extname = 'combine_calc') ORDER BY 1
SQL
$node->safe_psql('postgres', 'CREATE EXTENSION combine_calc');
is_deeply([ split /\n/, $node->safe_psql('updated', $catalog) ], [ split /\n/, $node->safe_psql('postgres', $catalog) ],
    'an updated install has the catalog of a fresh one');

$node->safe_psql('postgres', 'CREATE ROLE regress_landlord LOGIN; CREATE DATABASE rented OWNER regress_landlord');
is( $node->psql('rented', "CREATE EXTENSION combine_calc VERSION '1.0';\n$dump\n$update",
        extra_params => [qw(--username regress_landlord)]),
    0, 'an owner who is no superuser can update');
carries_on('rented', 'and carry on');

# The manual's steps for a publication FOR ALL TABLES.
my $subscriber = PostgreSQL::Test::Cluster->new('subscriber');
$subscriber->init(allows_streaming => 'logical', extra => [qw(--encoding=UTF8 --no-locale)]);
$subscriber->start;
my $connection = $node->connstr(database_of_1_0('published', '1.0'));
$node->safe_psql('published', 'CREATE PUBLICATION everything FOR ALL TABLES');
$subscriber->safe_psql('postgres', "CREATE EXTENSION combine_calc VERSION '1.0';\n$dump");
$subscriber->safe_psql('postgres',
    "CREATE SUBSCRIPTION mirror CONNECTION \$\$$connection\$\$ PUBLICATION everything WITH (copy_data = false)");
$subscriber->safe_psql('postgres', $update);
$node->safe_psql('published', $update);
$subscriber->safe_psql('postgres', 'ALTER SUBSCRIPTION mirror REFRESH PUBLICATION');
$node->safe_psql('published', "INSERT INTO readings VALUES (20, 's0', '2024-01-02 01:00Z', 1, 1); SELECT calc_stream_advance('hops')");
$subscriber->wait_for_subscription_sync($node, 'mirror');
my $read = "$totals; SELECT * FROM calc_stream_peek('hops'); SELECT * FROM calc_stream_peek('batches')";
is($subscriber->safe_psql('postgres', $read), $node->safe_psql('published', $read), 'a subscriber follows through the update');

done_testing();
