"""What the seeded random tests share. Each runs as: NAME.py [FIRST_SEED [SEEDS]]."""

import random
import sys

import psycopg

DATABASE = "random_tests"


class Session:
    """A connection that remembers what it ran, for the report of a failure."""

    def __init__(self, history, name="main"):
        self.history = history
        self.name = name
        self.connection = psycopg.connect(dbname=DATABASE, autocommit=True, prepare_threshold=None)
        self.run("LOAD 'combine_calc'; SET jit = off; SET synchronize_seqscans = off")

    def run(self, sql):
        self.history.append(f"/* {self.name} */ {sql};")
        return self.rows(sql)

    def rows(self, sql):
        cursor = self.connection.execute(sql)
        return cursor.fetchall() if cursor.description else []

    def value(self, sql):
        return self.rows(sql)[0][0]

    def is_in_transaction(self):
        return self.connection.info.transaction_status != psycopg.pq.TransactionStatus.IDLE

    def plan(self, query):
        return "\n".join(line for line, in self.rows(f"EXPLAIN (VERBOSE) {query}"))

    def outcome(self, query, ordered=False):
        """Its rows as text, or else its SQLSTATE."""
        try:
            rows = [row for row, in self.rows(f"SELECT whole_row::text FROM ({query}) whole_row")]
        except psycopg.DataError as error:
            return [f"error {error.sqlstate}"]
        return rows if ordered else sorted(rows)

    def vary(self, dice, settings):
        self.run("; ".join(f"SET {name} = '{dice.choice(values)}'"
                           for name, values in settings.items()))


def expect_same(query, got, wanted):
    if got != wanted:
        only_got, only_wanted = sorted(set(got) - set(wanted)), sorted(set(wanted) - set(got))
        raise AssertionError(f"{query}\n{len(got)} rows, and should be {len(wanted)}\n"
                             f"only got:    {str(only_got[:3])[:1500]}\n"
                             f"only wanted: {str(only_wanted[:3])[:1500]}")


def some(dice, items, least, most):
    return dice.sample(items, dice.randint(least, min(most, len(items))))


def main(test, quick_seeds):
    """Runs test(dice, history) for each seed, in a fresh database."""
    first = int(sys.argv[1]) if len(sys.argv) > 1 else 1
    for seed in range(first, first + (int(sys.argv[2]) if len(sys.argv) > 2 else quick_seeds)):
        with psycopg.connect(autocommit=True) as admin:
            admin.execute(f"DROP DATABASE IF EXISTS {DATABASE} WITH (FORCE)")
            admin.execute(f"CREATE DATABASE {DATABASE}")
        with psycopg.connect(dbname=DATABASE) as admin:
            admin.execute("CREATE EXTENSION combine_calc")
        history = []
        try:
            print(f"seed {seed}: {test(random.Random(seed), history)}", flush=True)
        except Exception:
            print("\n".join(history), f"-- seed {seed} failed", sep="\n", flush=True)
            raise
