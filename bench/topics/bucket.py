"""calc_bucket against date_bin."""

from harness import Session, heading, report

BUCKETS = {
    "UTC, 1 hour": "calc_bucket('1 hour', at)",
    "America/New_York, 1 hour": "calc_bucket('1 hour', at, 'America/New_York')",
    "America/New_York, 1 minute": "calc_bucket('1 minute', at, 'America/New_York')",
    "America/New_York, 1 month": "calc_bucket('1 month', at, 'America/New_York')",
}


def run(quick: bool) -> None:
    session = Session()
    session.run("""
        CREATE UNLOGGED TABLE instants AS
        SELECT to_timestamp(1.7e9 + n * 15 + random() * 120) AS at
        FROM generate_series(1, 2000000) n;
        VACUUM (FREEZE, ANALYZE) instants""")
    calls = {"date_bin": "date_bin('1 hour', at, '2000-01-03')", **BUCKETS}
    took = session.compare(
        {name: f"SELECT max({call}) FROM instants" for name, call in calls.items()}, rounds=9)

    heading("calc_bucket, to date_bin: 2M rows over a year, in rough time order")
    for name in BUCKETS:
        report(name, took[name] / took["date_bin"], at_most=1.25)
    session.run("DROP TABLE instants")
    session.close()
