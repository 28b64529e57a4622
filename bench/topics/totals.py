"""What totals cost their writers and save their readers, beside the same table without them."""

import os
from collections.abc import Callable

from harness import Session, heading, interleave, peak_megabytes, report, transactions_per_second

SENSORS = 100
ROWS_A_DAY = 24 * 360 * SENSORS
START = "timestamptz '2024-01-01'"
TABLES = ("plain", "kept")


def query(table: str) -> str:
    return f"""
        SELECT sensor, calc_bucket('1 hour', at) AS hour, calc_agg(temp, at) AS temp, count(*) AS n
        FROM {table} GROUP BY 1, 2"""


def readings(first: int, count: int) -> str:
    """Each sensor reports every ten seconds."""
    return f"""
        SELECT n % {SENSORS}, {START} + n * interval '10 s' / {SENSORS}, n % 997 / 10.0::float8
        FROM generate_series({first}, {first + count - 1}) n"""


def create(session: Session, rows: int) -> None:
    for table in TABLES:
        session.run(f"""CREATE TABLE {table} (sensor int, at timestamptz, temp float8);
                        INSERT INTO {table} {readings(0, rows)}; CREATE INDEX ON {table} (at)""")
    session.run(f"""SELECT calc_totals_create('hourly', $$ {query('kept')} $$);
                    CREATE MATERIALIZED VIEW snapshot AS {query('kept')}; VACUUM ANALYZE""")


def measure_reads(session: Session) -> None:
    def read(rows: str, where: str) -> str:
        return f"SELECT sum(calc_sum(temp)), sum(n) FROM {rows} t WHERE {where}"

    for label, where, target in (("one sensor", "sensor = 7", 30), ("every group", "true", None)):
        ours = read("hourly", where)
        times = session.compare({"query": read(f"({query('plain')})", where),
                                 "ours": ";".join([ours] * 10)})
        report(f"reading {label}: times faster than the query", times["query"] / times["ours"] * 10,
               at_least=target, note=f"{times['ours'] * 100:.2f} ms")
    cost = float(session.run("EXPLAIN TABLE hourly").split("..")[1].split()[0])
    report("planned cost of every group, to jit_above_cost",
           cost / float(session.run("SHOW jit_above_cost")), at_most=1)


def measure_refreshes(session: Session, rows: int) -> None:
    """Each trial changes the source, untimed, and then times one refresh."""
    def after(change: Callable[[], str]) -> Callable[[], float]:
        def trial() -> float:
            session.run(f"VACUUM hourly_calc_log, hourly_calc_dirty; {change()}")
            return session.seconds("SELECT calc_totals_refresh('hourly')")
        return trial

    batches = iter(range(rows, 2 * rows, rows // 100))
    both_ends = f"(7, {START}, 1), (7, {START} + {rows} * interval '1 day' / {ROWS_A_DAY}, 1)"
    changes: dict[str, Callable[[], str]] = {
        "1% new rows": lambda: f"INSERT INTO kept {readings(next(batches), rows // 100)}",
        "late rows at both ends": lambda: f"INSERT INTO kept VALUES {both_ends}",
        "an update of an old row": lambda: f"UPDATE kept SET temp = temp + 1 WHERE at = {START}"}
    trials = {label: after(change) for label, change in changes.items()}
    times = interleave(
        {**trials, "full": lambda: session.seconds("REFRESH MATERIALIZED VIEW snapshot")})
    for label in changes:
        report(f"refresh after {label}: times faster than REFRESH", times["full"] / times[label],
               at_least=30 if label == "1% new rows" else None,
               note=f"{times[label] * 1000:.1f} ms against {times['full']:.2f} s")


def measure_writes(session: Session, rounds: int) -> None:
    def singly(table: str) -> Callable[[], float]:
        return lambda: transactions_per_second(
            f"\\set sensor random(1, 4)\nINSERT INTO {table} VALUES (:sensor, now(), 21.5)",
            clients=8, seconds=1)

    rates = interleave({table: singly(table) for table in TABLES}, 3 * rounds)
    report("single inserts, 8 clients on 4 keys: share of the plain rate",
           rates["kept"] / rates["plain"], at_least=0.7,
           note=f"{rates['kept']:,.0f} a second against {rates['plain']:,.0f}")

    file = f"{os.environ['SCRATCH']}/readings"
    session.run(f"COPY ({readings(100_000_000, 500_000)}) TO '{file}'")
    times = session.compare({table: f"COPY {table} FROM '{file}'" for table in TABLES}, rounds)
    report("COPY of 500,000 rows: its time, to the plain table's", times["kept"] / times["plain"],
           at_most=1.4, note=f"{times['kept']:.2f} s against {times['plain']:.2f} s")


def measure_space(session: Session) -> None:
    def size_after_refreshes() -> int:
        cycle = f"INSERT INTO kept {readings(0, 1000)}; SELECT calc_totals_refresh();"
        for _ in range(10):
            session.run(cycle * 20)
            session.run("VACUUM hourly_calc_stored, hourly_calc_log, hourly_calc_ledger")
        return int(session.run("""SELECT sum(pg_total_relation_size(oid)) FROM pg_class
                                  WHERE relname ^@ 'hourly_calc' AND relkind = 'r'"""))

    before = size_after_refreshes()
    report("stored size after 400 refreshes, to that after 200", size_after_refreshes() / before,
           at_most=1.01, note=f"{before / 1024:,.0f} kB")
    ours, plain = (peak_megabytes(f"INSERT INTO {table} {readings(0, 2_000_000)}")
                   for table in ("kept", "plain"))
    report("memory added to one statement of 2,000,000 rows", ours - plain, unit="MB")


def run(quick: bool) -> None:
    session = Session()
    for rows in (1_000_000,) if quick else (1_000_000, 10_000_000):
        heading(f"Hourly totals of {rows:,} readings from {SENSORS} sensors")
        create(session, rows)
        measure_reads(session)
        measure_refreshes(session, rows)
        if rows == 1_000_000:
            measure_space(session)
        measure_writes(session, 3 if quick else 7)
        session.run("DROP TABLE plain, kept CASCADE")
    session.close()
