# A source with totals in every state, for the tests that copy a database.
package Totals;

use strict;
use warnings;
use Exporter 'import';

our @EXPORT_OK = qw($SCHEMA $ROWS $READ $WRITE);

our $SCHEMA = <<'SQL';
CREATE EXTENSION combine_calc;
CREATE TABLE sales (id int, day date, amount numeric, PRIMARY KEY (id, day)) PARTITION BY RANGE (day);
CREATE TABLE early PARTITION OF sales FOR VALUES FROM ('2024-01-01') TO ('2024-01-03');
CREATE TABLE later PARTITION OF sales FOR VALUES FROM ('2024-01-03') TO ('2024-01-05');
CREATE INDEX ON sales (day);
SELECT calc_totals_create('daily', $$SELECT calc_bucket('1 day', day) AS day, sum(amount) FROM sales GROUP BY 1$$);
SQL

# The days then read 1001 2000 3010 3996: one has a late row, one a logged row, and one lost a row.
our $ROWS = <<'SQL';
INSERT INTO sales SELECT n, date '2024-01-01' + n % 4, n % 4 + 1 FROM generate_series(1, 4000) n;
SELECT calc_totals_refresh('daily');
INSERT INTO sales VALUES (-1, '2024-01-01', 1), (-2, '2024-01-03', 10);
DELETE FROM sales WHERE id = 3;
SQL

# And after this, 1101 2000 3005 4096.
our $WRITE = <<'SQL';
INSERT INTO sales VALUES (-3, '2024-01-01', 100), (-4, '2024-01-04', 100);
UPDATE sales SET amount = 5 WHERE id = -2;
SQL

our $READ = "SELECT string_agg(sum::text, ' ' ORDER BY day) FROM daily";

1;
