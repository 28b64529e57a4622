"""calc_agg against the built-in aggregates, in the server's own executor."""

from harness import Session, heading, peak_megabytes, report

VALUES = {
    "double precision": "random() * 1000",
    "bigint": "random() * 1e9",
    "numeric(9,2)": "random() * 10000",
}
BUILT_IN = "count(v), sum(v), min(v), max(v)"


def load(session: Session, rows: int, groups: int, value_type: str) -> None:
    session.run(f"""
        DROP TABLE IF EXISTS readings;
        CREATE UNLOGGED TABLE readings AS
        SELECT n % {groups} AS sensor, to_timestamp(1.7e9 + n) AS at,
               ({VALUES[value_type]})::{value_type} AS v
        FROM generate_series(1, {rows}) n;
        VACUUM (FREEZE, ANALYZE) readings""")


def grouped(aggregates: str) -> str:
    return f"SELECT count(g) FROM (SELECT {aggregates} FROM readings GROUP BY sensor) g"


def run(quick: bool) -> None:
    session = Session()
    session.run("SET combine_calc.enable_batch_agg = off")
    queries = {"ours": grouped("calc_agg(v, at)"), "built-in": grouped(BUILT_IN),
               "floor": grouped("count(*)"), "read": grouped("count(v)")}

    heading("calc_agg(value, at): 2M rows in 100 groups")
    for value_type in VALUES:
        load(session, 2_000_000, 100, value_type)
        took = session.compare(queries, rounds=9)
        report(f"{value_type}, to count, sum, min and max", took["ours"] / took["built-in"],
               at_most=1, note=f"{took['ours'] * 1000:.0f} ms")
        report(f"{value_type}, to count(*)", took["ours"] / took["floor"], at_most=1.1)
        report(f"{value_type}, to count(value)", took["ours"] / took["read"])

    heading("calc_agg(value, at): size")
    load(session, 2_000_000, 1_000_000, "double precision")
    report("memory for a million groups of floats",
           peak_megabytes("SET work_mem = '2GB'; SET enable_sort = off;"
                          f"SET combine_calc.enable_batch_agg = off; {queries['ours']}"),
           "MB", at_most=400)
    if not quick:
        load(session, 20_000_000, 100, "double precision")
        session.run("CREATE UNLOGGED TABLE tenth AS TABLE readings LIMIT 2000000;"
                    "VACUUM (FREEZE, ANALYZE) tenth")
        took = session.compare({"20M": queries["ours"],
                                "2M": queries["ours"].replace("readings", "tenth")}, rounds=3)
        report("time for 20M rows, to 2M", took["20M"] / took["2M"])
    session.run("DROP TABLE IF EXISTS readings, tenth")
    session.close()
