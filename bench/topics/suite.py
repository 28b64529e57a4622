"""Thirty groupings as people write them: our node and the column index, beside the stock plan and
DuckDB."""

import math
import os
import re
import statistics
from collections import Counter
from functools import partial

import grouping_suite
from duckdb_peer import DuckDB
from harness import Session, heading, interleave, peak_megabytes, report

ROWS = int(os.environ.get("ROWS", 2_000_000))
ROUNDS = int(os.environ.get("ROUNDS", 3))
SETTINGS = "LOAD 'combine_calc'; SET work_mem = '64MB'; SET timezone = 'UTC'"
PLAN = "SET combine_calc.accelerate_aggregates = {}; SET combine_calc.enable_column_scan = {}; "
PLANS = {"stock": PLAN.format("off", "off"), "node": PLAN.format("on", "off"),
         "index": PLAN.format("DEFAULT", "DEFAULT")}
NUMBER = re.compile(r"-?\d+(\.\d+)?(e[-+]?\d+)?")
SCALED = ["visits: visitors by region", "visits: top visitors", "visits: a count with a filter"]
SCALED_COLUMNS = "visitor, region, width, engine"

Times = dict[str, dict[str, float]]


def consumed(query: str) -> str:
    """Every column is made, and no row is sent."""
    return f"SELECT * FROM ({query}) q OFFSET {10 * ROWS}"


def comparable(lines: Counter[str]) -> list[list[str | float]]:
    """The engines spell numbers differently, and DuckDB's means are floats."""
    rows: list[list[str | float]] = [
        [float(cell) if NUMBER.fullmatch(cell) else cell.removesuffix("+00")
         for cell in line.split("|")] for line in lines.elements()]
    return sorted(rows, key=lambda row: [str(cell) for cell in row])


def is_same_cell(one: str | float, other: str | float) -> bool:
    if isinstance(one, float) and isinstance(other, float):
        return math.isclose(one, other, rel_tol=1e-11)
    return one == other


def check_rows(session: Session, duckdb: DuckDB, name: str, query: str) -> None:
    """Floats may differ in their last digits, as a plan that sorts adds them in another order."""
    results = {plan: session.run(settings + query) for plan, settings in PLANS.items()}
    if duckdb.is_there():
        results["DuckDB"] = duckdb.printed(query)
    wanted = Counter(results.pop("stock").splitlines())
    for engine, printed in results.items():
        got = Counter(printed.splitlines())
        for one, other in zip(comparable(got - wanted), comparable(wanted - got), strict=True):
            if not all(map(is_same_cell, one, other)):
                raise RuntimeError(f"{engine} has {one} for {other}: {name}")


def time_cases(session: Session, duckdb: DuckDB) -> Times:
    times = {}
    for name, query in grouping_suite.CASES.items():
        if not re.search(os.environ.get("CASES", ""), name):
            continue
        check_rows(session, duckdb, name, query)
        trials = {plan: partial(session.seconds, settings + consumed(query))
                  for plan, settings in PLANS.items()}
        times[name] = interleave({**trials, "DuckDB": partial(duckdb.seconds, consumed(query))},
                                 ROUNDS)
    return times


def mean_ratio(times: Times, one: str, other: str) -> float:
    ratios = [took[one] / took[other] for took in times.values()]
    return math.exp(statistics.fmean(map(math.log, ratios)))


def note_on(session: Session, name: str, plan: str, node: str, seconds: float) -> str:
    is_chosen = node in session.run(f"{PLANS[plan]}EXPLAIN {consumed(grouping_suite.CASES[name])}")
    return f"no {node}; " * (not is_chosen) + f"{seconds / ROWS * 1e9:.1f} ns a row"


def report_node(session: Session, times: Times) -> None:
    heading(f"Groupings of {ROWS:,} rows in the table, to the stock plan")
    for name, took in times.items():
        report(name, took["node"] / took["stock"], at_most=1.03 if "each row" in name else 0.7,
               note=note_on(session, name, "node", "CalcAggregate", took["node"])
               + f"; {took['node'] / took['DuckDB']:.1f} of DuckDB")
    report("geometric mean", mean_ratio(times, "node", "stock"), at_most=0.25)
    report("  to DuckDB", mean_ratio(times, "node", "DuckDB"))


def report_index(session: Session, times: Times) -> None:
    heading("The same in column indexes, to DuckDB")
    for name, took in times.items():
        report(name, took["index"] / took["DuckDB"], at_most=3,
               note=note_on(session, name, "index", "CalcColumns", took["index"])
               + f"; {took['index'] / took['stock']:.3f} of the stock plan")
    report("geometric mean", mean_ratio(times, "index", "DuckDB"), at_most=1)
    report("  times as fast as the stock plan", mean_ratio(times, "stock", "index"))


def report_sizes(session: Session) -> None:
    heading("Size of those indexes, to the table's")
    for table, (rows, _) in grouping_suite.tables(ROWS).items():
        if rows == ROWS:
            report(table, 100 * float(session.run(
                f"SELECT pg_relation_size('{table}_packed') / 1.0 / pg_relation_size('{table}')")),
                "%", at_most=15)


def below_joins(session: Session) -> None:
    heading("Groupings that can come before their joins, to the stock plan")
    early = "SET combine_calc.enable_early_agg = {}; "
    plans = {"stock": PLANS["stock"], "late": PLANS["node"] + early.format("off"),
             "early": PLANS["node"] + early.format("on")}
    for name, query in grouping_suite.JOINS.items():
        if len({tuple(sorted(session.run(plan + query).splitlines()))
                for plan in plans.values()}) > 1:
            raise RuntimeError(f"the plans give different rows: {name}")
        took = session.compare({key: plan + consumed(query) for key, plan in plans.items()}, ROUNDS)
        report(name, took["early"] / took["stock"], at_most=0.7,
               note=f"with the join first, {took['late'] / took['stock']:.2f}")


def at_ten_times(session: Session, quick: bool) -> None:
    """The tables have only the columns that are read. The smallest one's groups fit in memory.

    No scan brings the largest into shared buffers, as it is over a quarter of their size.
    """
    sizes = [ROWS // 10, ROWS] + [10 * ROWS] * (not quick)
    small = f"{SETTINGS}; SET work_mem = '4MB'; {PLANS['node']}"
    session.run("CREATE EXTENSION pg_prewarm")
    for rows in sizes:
        session.run(f"""CREATE UNLOGGED TABLE visits_{rows} AS SELECT {SCALED_COLUMNS}
            FROM (SELECT {grouping_suite.tables(rows)['visits'][1]}
                  FROM generate_series(1::bigint, {rows}) n) v;
            VACUUM ANALYZE visits_{rows}; SELECT pg_prewarm('visits_{rows}')""")
    heading("Time with ten times the rows, under a work_mem of 4 MB")
    for name in SCALED:
        queries = [small + consumed(grouping_suite.CASES[name].replace("visits", f"visits_{rows}"))
                   for rows in sizes]
        took = session.compare(dict(zip(map(str, sizes), queries)), ROUNDS)
        for rows in sizes[1:]:
            report(f"{name}, from {rows // 10:,}", took[str(rows)] / took[str(rows // 10)],
                   at_most=12, note=f"{took[str(rows)] / rows * 1e9:.0f} ns a row")
        report("  memory, at the most rows", peak_megabytes(queries[-1]), "MB",
               note="work_mem times hash_mem_multiplier is 8")
    session.run(f"DROP TABLE {', '.join(f'visits_{rows}' for rows in sizes)};"
                "DROP EXTENSION pg_prewarm")


def run(quick: bool) -> None:
    session, duckdb = Session(), DuckDB()
    session.run(SETTINGS)
    grouping_suite.load(session, duckdb, ROWS)
    grouping_suite.index(session)
    times = time_cases(session, duckdb)
    duckdb.close()
    report_node(session, times)
    report_index(session, times)
    report_sizes(session)
    below_joins(session)
    grouping_suite.drop(session)
    at_ten_times(session, quick)
    session.close()
