"""calc_running against the window query that gives the same columns."""

from harness import Session, heading, peak_megabytes, report

# Counting every column keeps the planner from dropping any.
READ_ALL = """
    SELECT count(item), count(previous), count(item_number), count(stream_number), count(delta),
           count(running), count(stream_running), count(group_total), count(stream_total) FROM"""


def by_function(group: str) -> str:
    return f"{READ_ALL} calc_running(NULL::ledger, 'amount', '{{posted, id}}', '{{{group}}}')"


def by_windows(group: str) -> str:
    so_far = "ROWS UNBOUNDED PRECEDING"
    whole = "ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING"
    return f"""{READ_ALL} (
        SELECT l AS item, lag(l) OVER g AS previous, row_number() OVER g AS item_number,
               row_number() OVER s AS stream_number, amount - lag(amount) OVER g AS delta,
               calc_agg(amount) OVER g AS running, calc_agg(amount) OVER s AS stream_running,
               calc_agg(amount) OVER (by_group {whole}) AS group_total,
               calc_agg(amount) OVER (in_order {whole}) AS stream_total
        FROM ledger l
        WINDOW by_group AS (PARTITION BY {group} ORDER BY posted, id), g AS (by_group {so_far}),
               in_order AS (ORDER BY posted, id), s AS (in_order {so_far})) w"""


def measure(session: Session, rows: int, rounds: int) -> None:
    heading(f"calc_running, {rows:,} rows, as a multiple of the window query's time")
    session.run(f"""
        CREATE TABLE ledger AS
        SELECT id, date '2020-01-01' + (random() * 1500)::int AS posted, id % 50 AS few,
               id % 1000000 AS many, round((random() * 2000 - 1000)::numeric, 2) AS amount
        FROM generate_series(1, {rows}) id;
        VACUUM ANALYZE ledger""")
    for label, group in (("50 groups", "few"), ("1,000,000 groups", "many")):
        times = session.compare({"function": by_function(group), "windows": by_windows(group)},
                                rounds)
        report(label, times["function"] / times["windows"], at_most=1,
               note=f"{times['function']:.2f} s against {times['windows']:.2f} s")
    report("peak memory with 1,000,000 groups and a work_mem of 4 MB",
           peak_megabytes(by_function("many")), "MB")
    session.run("DROP TABLE ledger")


def run(quick: bool) -> None:
    session = Session()
    measure(session, 1_000_000, rounds=1 if quick else 3)
    if not quick:
        measure(session, 10_000_000, rounds=1)
    session.close()
