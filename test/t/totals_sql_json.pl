# SQL/JSON expressions convert values out of the server's sight. Totals keep them only where every
# session would get the same, and run what they call as the owner.
use strict;
use warnings;
use PostgreSQL::Test::Cluster;
use PostgreSQL::Test::Utils;
use Test::More;

my $node = PostgreSQL::Test::Cluster->new('main');
plan skip_all => 'PostgreSQL 17 added JSON_VALUE' if $node->pg_version < 17;
$node->init;
$node->append_conf('postgresql.conf', 'client_min_messages = warning');
$node->start;
$node->safe_psql('postgres', <<'SQL');
CREATE EXTENSION combine_calc;
CREATE ROLE regress_keeper;
GRANT CREATE ON SCHEMA public TO regress_keeper;
SET ROLE regress_keeper;
CREATE TABLE events (body jsonb, at timestamptz, day date, x float8, b bytea, n int);
CREATE FUNCTION is_keeper(int) RETURNS bool LANGUAGE plpgsql IMMUTABLE AS $$
BEGIN
    ASSERT current_user = 'regress_keeper', 'ran as ' || current_user;
    RETURN true;
END $$;
CREATE DOMAIN checked AS int CHECK (public.is_keeper(VALUE));
SQL

sub outcome {
    my ($key) = @_;
    my (undef, undef, $error) = $node->psql('postgres',
        "SELECT calc_drop(calc_totals_create('trial', \$\$SELECT $key AS k, count(*) FROM events GROUP BY 1\$\$))");
    return $error =~ /depends on a setting/ ? 'refused' : $error || 'kept';
}

is(outcome($_), 'refused', $_) for (
    q{json_value(body, '$.at' RETURNING timestamptz)},
    q{json_value(body, '$.day' RETURNING date)},
    q{json_query(body, '$.days' RETURNING date[])},
    q{json_value(body, '$t' PASSING at AS t)},
    q{json_value(body, '$.day.datetime("YYYYMMDD")')},
    q{json_object('x': x)::text},
    q{json_array(b)::text});
is(outcome($_), 'kept', $_) for (
    q{json_value(body, '$.site')},
    q{json_value(body, '$.price' RETURNING numeric(8, 2))},
    q{json_query(body, '$.sizes' RETURNING int[])},
    q{json_value(body, '$.list[$n]' PASSING n AS n)},
    q{json_exists(body, '$.site')},
    q{json_object('n': n)::text});

$node->safe_psql('postgres', <<'SQL');
SET ROLE regress_keeper;
SELECT calc_totals_create('by_size', $$SELECT json_value(body, '$.size' RETURNING checked ERROR ON ERROR), count(*) FROM events GROUP BY 1$$);
SQL
is($node->safe_psql('postgres', q{INSERT INTO events VALUES ('{"size": 3}'); SELECT count(*) FROM by_size_calc_log}),
    1, "a superuser's row is logged, with the domain checked as the owner");
is($node->safe_psql('postgres', 'TABLE by_size'), '3|1', 'and counted');

done_testing();
