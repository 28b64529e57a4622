\echo
\echo '== Running values: each posting beside its account''s balance, and how that account ends'
CREATE TABLE ledger (id int, account text, amount numeric);
INSERT INTO ledger VALUES (1, 'cash', 10.00), (2, 'bank', 100.00), (3, 'cash', -2.50), (4, 'bank', -30.00), (5, 'cash', 1.25);

\set ECHO queries
SELECT (item).*, item_number, calc_sum(running) AS balance, calc_sum(group_total) AS closing
FROM calc_running(NULL::ledger, value => 'amount', order_by => '{id}', group_by => '{account}');
\set ECHO none

DROP TABLE ledger;
