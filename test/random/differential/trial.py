"""One query, run with all our planning off and then on."""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import product
from random import Random

from .clauses import ZONES
from .compare import are_identical, difference, states_raised
from .query import Query, with_literals, with_parameters
from .server import Finding, Outcome, Server, TIMED_OUT
from .usage import plans_used

OUR_SETTINGS = ["enable_batch_agg", "enable_frame_scan", "accelerate_aggregates",
                "accelerate_windows", "use_totals", "enable_column_scan", "enable_early_agg"]

# A query that takes the stock plan longer is dropped. Ours has long enough to show a hang.
SHORT_TIMEOUT, LONG_TIMEOUT = {"statement_timeout": "5s"}, {"statement_timeout": "300s"}

CONSTANT_SETTINGS = {
    "jit": "off", "synchronize_seqscans": "off", "client_min_messages": "warning",
    "parallel_setup_cost": "0", "parallel_tuple_cost": "0", "min_parallel_table_scan_size": "0",
    "hash_mem_multiplier": "1", "combine_calc.auto_refresh_rows": "0"}

VARIED_SETTINGS = {
    "timezone": ["UTC"] * 2 + ZONES,
    "extra_float_digits": ["1", "1", "1", "0", "-1"],
    "bytea_output": ["hex", "hex", "escape"],
    "intervalstyle": ["postgres", "postgres", "iso_8601"],
    "work_mem": ["4MB", "64kB"],
    "max_parallel_workers_per_gather": ["0"] * 6 + ["2"],
    "enable_partitionwise_aggregate": ["off", "off", "on"],
    "enable_hashjoin": ["on", "on", "off"],

    # As if the table were large, which favours totals.
    "seq_page_cost": ["1", "10", "100"],
    "plan_cache_mode": ["force_generic_plan", "force_custom_plan"],
}

NO_COLLATION = "42P22"

# Which rows meet a condition before another does, and so fail or count, depends on the plan.
OTHER_STOCK_PLANS = ["enable_indexscan enable_bitmapscan", "enable_seqscan", "enable_hashagg",
                     "enable_sort", "enable_nestloop", "enable_hashjoin enable_mergejoin"]


def vary_settings(server: Server, dice: Random) -> dict[str, str]:
    settings = {name: dice.choice(values) for name, values in VARIED_SETTINGS.items()}
    server.set(settings)
    return settings


def set_our_planning(server: Server, is_on: bool) -> None:
    server.set({f"combine_calc.{name}": "on" if is_on else "off" for name in OUR_SETTINGS})


def reset_settings(server: Server) -> None:
    server.set({name: values[0] for name, values in VARIED_SETTINGS.items()} | LONG_TIMEOUT)
    set_our_planning(server, False)


def start_session(server: Server) -> None:
    server.run("LOAD 'combine_calc'")
    server.set(CONSTANT_SETTINGS)
    reset_settings(server)


@dataclass
class Trial:
    server: Server
    query: Query
    settings: dict[str, str]
    tally: Counter[str]

    # A generic plan is made in this zone, and run in that of the settings.
    planning_zone: str

    # A write that comes after a generic plan is made, and is rolled back after the query.
    pending_write: str

    reads_column_index: bool = False

    def is_generic(self) -> bool:
        return self.settings["plan_cache_mode"] == "force_generic_plan"

    def volatile_calls(self) -> int:
        if "nextval" not in self.query.sql:
            return 0
        return int(self.server.run("SELECT nextval('calls')")[0][0] or 0)

    def count_plans(self, execution: str) -> None:
        explained = self.server.attempt(f"EXPLAIN (ANALYZE, VERBOSE, TIMING OFF) {execution}")
        if explained.state:
            raise Finding(f"run again, it gave {explained}")
        used = plans_used(self.query, "\n".join(line or "" for line, in explained.rows))
        if used and self.is_generic() and "«" in self.query.sql:
            used.append("a generic plan of ours")
        self.tally.update(used)
        self.reads_column_index = "(CalcColumns)" in str(explained.rows)

    def execute(self, sql: str, is_ours: bool) -> Outcome:
        server = self.server
        sql, literals = with_parameters(sql)
        types = ", ".join(literal.rsplit("::", 1)[1] for literal in literals)
        execution = "EXECUTE q" + f" ({', '.join(literals)})" * bool(literals)
        server.run("DEALLOCATE ALL")
        prepared = server.attempt(f"PREPARE q{f' ({types})' * bool(types)} AS {sql}")
        if prepared.state:
            return prepared
        if self.is_generic():
            server.set({"timezone": self.planning_zone})
            server.attempt(f"EXPLAIN (COSTS OFF) {execution}")
            server.set({"timezone": self.settings["timezone"]})
        server.run(f"BEGIN; {self.pending_write}".removesuffix("; "))
        before = self.volatile_calls()
        if not is_ours:
            server.set(SHORT_TIMEOUT)  # until the rollback
        outcome = server.attempt(execution)
        if not outcome.state:
            outcome.volatile_calls = self.volatile_calls() - before
            if is_ours:
                self.count_plans(execution)
        server.run("ROLLBACK")
        return outcome

    def stock(self) -> Outcome:
        return self.execute(self.query.oracle or self.query.sql, is_ours=False)

    def stock_without(self, names: str, work_mem: str | None = None) -> Outcome:
        length = len(self.server.script)
        changes = dict.fromkeys(names.split(), "off") | ({"work_mem": work_mem} if work_mem else {})
        self.server.set(changes)
        outcome = self.stock()
        self.server.set({name: self.settings.get(name, "on") for name in changes})
        del self.server.script[length:]
        return outcome

    def another_stock_plan(self, got: Outcome) -> Outcome | None:
        """The outcome of one that fails as ours did, or succeeds with as many volatile calls.

        A hash table serves again for the next outer row, but only if it has not spilled.
        """
        for work_mem, names in product((None, "64MB"), OTHER_STOCK_PLANS):
            other = self.stock_without(names, work_mem)
            if other.state == got.state and (got.state or
                                             other.volatile_calls == got.volatile_calls):
                return other
        return None

    def has_same_calls(self, got: Outcome, wanted: Outcome) -> bool:
        """Like any index, ours may keep rows from a condition that another one rules out."""
        if self.reads_column_index and re.search(r" (WHERE|ON) .*nextval", self.query.sql):
            return got.volatile_calls <= wanted.volatile_calls
        return got.volatile_calls == wanted.volatile_calls

    def judge(self, got: Outcome, wanted: Outcome) -> str:
        """Says in what the two agree, or raises a Finding."""
        if not wanted.state and (warnings := got.warnings - wanted.warnings):
            raise Finding(f"warnings that the stock plan does not give: {warnings}")
        if got.state and got.state == wanted.state:
            return "the same error"
        if got.state and wanted.state and got.state in states_raised(self.server, self.query):
            return "another of the query's errors"

        # That error needs a row, and a totals view's index may leave the comparison none.
        if self.query.oracle and wanted.state == NO_COLLATION and not got.state and not got.rows:
            return "no rows to fail on"
        if got.state or wanted.state or not self.has_same_calls(got, wanted):
            other = self.another_stock_plan(got)
            if other is None and (got.state or wanted.state):
                raise Finding(f"got:    {got}\nwanted: {wanted}")
            if other is None:
                raise Finding(f"{got.volatile_calls - 1} volatile calls, "
                              f"and should be {wanted.volatile_calls - 1}")
            self.judge(got, other)
            return "the outcome of another stock plan"
        if are_identical(self.query, got.rows, wanted.rows):
            return "the same rows" if got.rows else "no rows"
        if not (found := difference(self.server, self.query, got.rows, wanted.rows)):
            return "the same rows, but for spelling or rounding"

        # The server's hash of a name ignores a nondeterministic collation, and its = does not.
        other = self.stock_without("enable_hashagg enable_hashjoin enable_memoize")
        if other.state or difference(self.server, self.query, got.rows, other.rows):
            raise Finding(found)
        return "the rows of a stock plan that hashes nothing"

    def run(self) -> None:
        """Expects our planning to be off, and leaves it so."""
        wanted = self.stock()
        if wanted.state == TIMED_OUT:
            self.tally["dropped as slow"] += 1
            return
        set_our_planning(self.server, True)
        try:
            got = self.execute(self.query.sql, is_ours=True)
            set_our_planning(self.server, False)
            self.tally[self.judge(got, wanted)] += 1
        except Finding as finding:
            finding.add_note(with_literals(self.query.sql))
            raise
