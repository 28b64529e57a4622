"""calc_windows against plain SQL that copies each row into its windows."""

from harness import Session, heading, peak_megabytes, report

KEYS = 100

COPIES = """
    SELECT count(*), sum(n), sum(s), min(lo), max(hi) FROM (
        SELECT key, date_bin('5 s', at, '2000-01-01') - back AS start,
               count(value) AS n, sum(value) AS s, min(value) AS lo, max(value) AS hi
        FROM {table}, unnest('{{0 s, 5 s, 10 s, 15 s, 20 s, 25 s}}'::interval[]) back
        GROUP BY 1, 2) w"""


def windows(policy: str, table: str) -> str:
    return f"""
        SELECT count(*), sum(events), count(calc)
        FROM (SELECT calc_windows({policy}, value, at) AS windows FROM {table} GROUP BY key) r,
             unnest(windows)"""


def load(session: Session, table: str, rows: int, per_second: int, order: str = "n") -> None:
    session.run(f"""
        CREATE UNLOGGED TABLE {table} AS
        SELECT n % {KEYS} AS key, sin(n) AS value,
               timestamptz '2024-01-01' + n * interval '1 s' / {KEYS * per_second} AS at
        FROM generate_series(0, {rows - 1}) n ORDER BY {order};
        VACUUM (FREEZE, ANALYZE) {table}""")


def measure(session: Session, rows: int, per_second: int, rounds: int) -> None:
    heading(f"calc_windows: {rows:,} rows, {KEYS} keys, each {per_second} a second")
    load(session, "events", rows, per_second)
    short = windows("calc_hop('30 s', '5 s')", "events")
    long = windows("calc_hop('1 hour', '5 s')", "events")
    times = session.compare(
        {"copies": COPIES.format(table="events"), "short": short, "long": long}, rounds)
    report("30 s every 5 s: times faster than copying rows", times["copies"] / times["short"],
           note=f"{times['short']:.2f} s against {times['copies']:.2f} s", at_least=8)

    counts = [int(session.run(query).split("|")[0]) for query in (short, long)]
    report("an hour every 5 s: time for each window, to that of 30 s",
           times["long"] / counts[1] / (times["short"] / counts[0]), at_most=1.1,
           note=f"{counts[1]:,} windows against {counts[0]:,}")

    for label, policy in (("a minute's tumble", "calc_tumble('1 min')"),
                          ("batches of 1,000", "calc_batch(1000)")):
        report(f"memory for {label}", peak_megabytes(
            f"SET work_mem = '1GB'; {windows(policy, 'events')}"), "MB")
    session.run("DROP TABLE events")


def measure_disorder(session: Session) -> None:
    heading("calc_windows: 1,000,000 rows in random order")
    load(session, "events", 1_000_000, 10, order="random()")
    times = session.compare({"copies": COPIES.format(table="events"),
                             "ours": windows("calc_hop('30 s', '5 s')", "events")}, 3)
    report("30 s every 5 s: times faster than copying rows", times["copies"] / times["ours"],
           note=f"{times['ours']:.2f} s against {times['copies']:.2f} s", at_least=8)
    session.run("DROP TABLE events")


def run(quick: bool) -> None:
    session = Session()
    session.run("SET work_mem = '1GB'")
    measure(session, 1_000_000, 10, 3)
    measure(session, 1_000_000, 1, 3)
    measure_disorder(session)
    if not quick:
        measure(session, 10_000_000, 10, 3)
    session.close()
