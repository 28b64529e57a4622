# Text is ordered and grouped by its collation. These need ICU, which not every server is built with.
use strict;
use warnings;
use PostgreSQL::Test::Cluster;
use Test::More;

my $node = PostgreSQL::Test::Cluster->new('collations');
$node->init(extra => [qw(--encoding=UTF8 --no-locale)]);
$node->start;
plan skip_all => 'this server has no ICU'
  unless $node->safe_psql('postgres', "SELECT count(*) FROM pg_collation WHERE collname = 'und-x-icu'");

$node->safe_psql('postgres', <<'SQL');
CREATE EXTENSION combine_calc;
CREATE COLLATION english (provider = icu, locale = 'en');
CREATE COLLATION caseless (provider = icu, locale = 'und-u-ks-level2', deterministic = false);
CREATE TABLE names (v text COLLATE english, k text COLLATE "C", plain text);
INSERT INTO names VALUES ('a', 'a', 'a'), ('B', 'B', 'B');
SELECT setseed(0.5);
CREATE TABLE letters AS
SELECT n, chr(65 + floor(random() * 7)::int + floor(random() * 2)::int * 32) AS letter FROM generate_series(1, 400) n;
SQL

is( $node->safe_psql('postgres',
        'SELECT sliding_min(v), sliding_min(k), first_by(v, k), first_by(k, v), first_by(v, plain) FROM names'),
    'a|B|B|a|B', "keys sort by their own collation, not the value's");
is( $node->safe_psql('postgres', <<'SQL'), "a|a|a\nB|B|a", 'also in a moving frame');
SELECT first_by(v, k) OVER w, first_by(v, plain) OVER w, sliding_min(v) OVER w FROM names WINDOW w AS (ROWS 1 PRECEDING)
SQL

for my $collation (qw(english caseless)) {
    for my $frame ('4 PRECEDING', 'BETWEEN 40 PRECEDING AND 30 FOLLOWING', 'UNBOUNDED PRECEDING') {
        my $query = "SELECT min(letter COLLATE $collation) OVER w, max(letter COLLATE $collation) OVER w"
          . " FROM letters WINDOW w AS (ORDER BY n ROWS $frame)";

        is($node->safe_psql('postgres', $query =~ s/\b(min|max)\b/sliding_$1/gr), $node->safe_psql('postgres', $query),
            "$collation, $frame: as the built-ins, ties included");
    }
}

is( $node->safe_psql('postgres', <<'SQL'), "7|401\n7|400\n7|400\n0", 'totals group keys that differ only in case');
CREATE INDEX ON letters (letter COLLATE caseless);
SELECT calc_totals_create('totals', 'SELECT letter COLLATE caseless, count(*) FROM letters GROUP BY 1') \gset
INSERT INTO letters VALUES (0, 'a');
SELECT count(*), sum(count) FROM totals;
DELETE FROM letters WHERE n = 0;
SELECT count(*), sum(count) FROM totals;
SELECT calc_totals_refresh() \gset
SELECT count(*), sum(count) FROM totals;
SELECT count(*) FROM calc_totals_verify('totals');
SQL

my $by_name = 'SELECT count(*) FROM (SELECT count(*), calc_agg(n, n) FROM letters, generate_series(1, 30) GROUP BY letter::name COLLATE caseless) groups';
is($node->safe_psql('postgres', "SET enable_hashagg = off; $by_name"), 7, 'the group node leaves alone a hash that ignores the collation');

$node->safe_psql('postgres', <<'SQL');
CREATE TABLE logins AS
SELECT name COLLATE caseless AS who, name, n FROM generate_series(1, 30000) n, LATERAL (SELECT CASE n % 3 WHEN 0 THEN 'Ann' ELSE 'ann' END) s (name);
CREATE TABLE accounts (account text, weight int);
INSERT INTO accounts VALUES ('ANN', 1), ('ann', 10);
CREATE TABLE visits AS SELECT name, n FROM logins;
VACUUM ANALYZE logins, accounts, visits;
SELECT calc_totals_create('by_who', 'SELECT who, count(*) FROM logins GROUP BY 1');
CREATE INDEX ON visits USING calc (name, n);
SQL

# The query, a pattern for its plan, and its rows.
for my $case (
    ['logins JOIN accounts ON who = account', qr/Totals: by_who/, "1|30000\n10|30000"],
    ['logins JOIN accounts ON who = account COLLATE "C"', qr/Seq Scan on logins/, '10|20000'],
    [q{visits, accounts WHERE name = 'ANN' COLLATE caseless AND n % 2 = weight}, qr/CalcColumns/, '1|15000'],
    ['visits JOIN accounts ON name = account COLLATE caseless', qr/CalcColumns/, "1|30000\n10|30000"])
{
    my ($from, $plan, $rows) = @{$case};
    my $settings = q{LOAD 'combine_calc'; SET combine_calc.use_totals = on; SET enable_nestloop = off; SET enable_mergejoin = off;};
    my $query = "SELECT weight, count(*) FROM $from GROUP BY 1 ORDER BY 1";

    like($node->safe_psql('postgres', "$settings EXPLAIN $query"), $plan, "the plan for $from");
    is($node->safe_psql('postgres', "$settings $query"), $rows, 'text that is equal, though its bytes differ');
}

is( $node->safe_psql('postgres', <<'SQL'), 1, 'DISTINCT keeps a collation that came from an arm which is simplified away');
CREATE TABLE spellings AS SELECT (ARRAY['sensor no. a', 'sensor no. A'])[n % 2 + 1] AS plain, 'a' COLLATE caseless AS folded FROM generate_series(1, 5000) n;
ANALYZE spellings;
LOAD 'combine_calc';
SET combine_calc.accelerate_aggregates = on;
SELECT count(DISTINCT CASE WHEN true THEN plain ELSE folded END) FROM spellings;
SQL

done_testing();
