"""Inserting into a stream and polling it, against plain tables."""

from collections.abc import Callable

from harness import Session, heading, interleave, peak_megabytes, report, transactions_per_second

EVENTS = 1_000_000
START = "timestamptz '2024-01-01'"

PLAIN = """
    CREATE TABLE plain (key text DEFAULT '', at timestamptz NOT NULL DEFAULT clock_timestamp(),
                        value numeric, id text, payload json,
                        seq bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY)"""


def stream(policy: str) -> str:
    return f"SELECT calc_stream_create('live', {policy})"


def fill(table: str, events: int = EVENTS, keys: int = 1000, payload: str = "NULL") -> str:
    return f"""
        INSERT INTO {table} (key, at, value, payload)
        SELECT n % {keys}, {START} + n * interval '1 ms', n % 997, {payload}
        FROM generate_series(0, {events - 1}) n"""


def poll(as_of: str, table: str = "live") -> str:
    return f"SELECT count(*) FROM calc_stream_poll('{table}', {START} + '{as_of}')"


def trial(session: Session, table: str, setup: str,
          measure: Callable[[], float]) -> Callable[[], float]:
    def run_once() -> float:
        session.run(setup)
        figure = measure()
        session.run(f"DROP TABLE {table}")
        return figure
    return run_once


def measure_inserts(session: Session, rounds: int) -> None:
    heading("Inserting into a stream: its rate, to that of a plain table with one index")
    tables = {"plain": PLAIN, "live": stream("calc_tumble('1 min')")}

    def in_bulk(table: str) -> Callable[[], float]:
        return lambda: EVENTS / 2 / session.seconds(fill(table, EVENTS // 2))

    def singly(table: str) -> Callable[[], float]:
        return lambda: transactions_per_second(
            f"INSERT INTO {table} (key, value) VALUES ('a', 1)", clients=1, seconds=1)

    for label, rate in (("500,000 rows in one statement", in_bulk),
                        ("one row a transaction", singly)):
        rates = interleave({table: trial(session, table, setup, rate(table))
                            for table, setup in tables.items()}, rounds)
        report(label, rates["live"] / rates["plain"], at_least=0.9,
               note=f"{rates['live']:,.0f} against {rates['plain']:,.0f} rows a second")


def measure_poll(session: Session, label: str, policy: str, payload: str, rounds: int) -> None:
    drain = f"""
        WITH gone AS (DELETE FROM plain RETURNING key, at, seq, value, payload)
        SELECT count(*), max(n), max(s), max(lo), max(hi), count(p) FROM (
            SELECT count(value) AS n, sum(value) AS s, min(value) AS lo, max(value) AS hi,
                   {"NULL" if payload == "NULL" else "json_agg(payload ORDER BY at, seq)"} AS p
            FROM gone GROUP BY key) g"""
    session.run(f"{PLAIN}; {fill('plain', payload=payload)};"
                f"{stream(policy)}; {fill('live', payload=payload)}; VACUUM ANALYZE")
    times = session.compare({"plain": f"BEGIN; {drain}; ROLLBACK",
                             "live": f"BEGIN; {poll('1 day')}; ROLLBACK"}, rounds)
    memory = peak_megabytes(poll("1 day"))
    session.run("DROP TABLE plain, live")
    report(label, times["live"] / times["plain"], at_most=2,
           note=f"{times['live']:.2f} s against {times['plain']:.2f} s, in {memory:.0f} MB")


def measure_idle_polls(session: Session, many: int) -> None:
    heading("A poll with nothing new or due")
    sizes = {"few": 1000, "many": many}
    for name, size in sizes.items():
        session.run(f"""SELECT calc_stream_create('{name}', calc_tumble('1 day'));
                        {fill(name, size, keys=size)}; {poll('1 hour', name)}; VACUUM""")
    times = session.compare({name: ";".join([poll("2 hours", name)] * 500) for name in sizes}, 9)
    report(f"its time with {many:,} open windows, to that with 1,000", times["many"] / times["few"],
           note=f"{times['many'] * 2:.2f} ms against {times['few'] * 2:.2f} ms", at_most=1.2)
    session.run("DROP TABLE few, many")


def run(quick: bool) -> None:
    session = Session()
    rounds = 1 if quick else 3
    measure_inserts(session, 3 if quick else 15)

    heading("Polling 1,000,000 events in 1,000 keys: its time, to that of DELETE into GROUP BY")
    measure_poll(session, "tumbling minutes", "calc_tumble('1 min')", "NULL", rounds)
    if not quick:
        measure_poll(session, "batches of 100", "calc_batch(100)", "NULL", rounds)
        measure_poll(session, "tumbling minutes, with JSON payloads", "calc_tumble('1 min')",
                     "to_json(n)", rounds)

    measure_idle_polls(session, 100_000 if quick else 1_000_000)
    session.close()
