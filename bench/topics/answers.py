"""Dashboards from totals; and where those are easily misjudged: joins, cuts, dirty groups."""

import os
import statistics

from harness import Session, heading, milliseconds, report

NAMES = 100
START = "timestamptz '2024-01-01 00:00Z'"
ON, OFF = (f"SET combine_calc.use_totals = {state};" for state in ("on", "off"))


MONTH = "at BETWEEN '2024-02-20T10:17:03.5Z' AND '2024-03-21T10:17:03.5Z'"
GRAFANA = "SELECT floor(extract(epoch from at)/{0})*{0} AS time, {1} FROM metrics WHERE {2}"
SOURCE = "(SELECT host, state, at, load, bytes FROM metrics) AS source"
PARIS = "at AT TIME ZONE 'Europe/Paris'"
PANELS = {
    "Grafana: one host": GRAFANA.format(3600, "avg(load)", f"{MONTH} AND host = '7' GROUP BY 1"),
    "Grafana: each host": GRAFANA.format(21600, "host, max(load)", f"{MONTH} GROUP BY 1, 2"),
    "Grafana: all hosts": GRAFANA.format(7200, "sum(bytes)", f"{MONTH} GROUP BY 1 ORDER BY 1"),
    "Grafana: a stat": f"SELECT host, last_by(load, at) FROM metrics WHERE {MONTH} GROUP BY 1",
    "Grafana: a variable": f"SELECT DISTINCT host FROM metrics WHERE {MONTH}",
    "Metabase: weeks": f"""SELECT CAST(DATE_TRUNC('week', at + INTERVAL '1 day')
        + INTERVAL '-1 day' AS date), COUNT(*) FROM {SOURCE} WHERE {MONTH} GROUP BY 1""",
    "Metabase: hours of the day": f"""SELECT CAST(extract(hour from at) AS integer), AVG(load)
        FROM {SOURCE} WHERE {MONTH} GROUP BY 1""",
    "Metabase: a sum with a condition": f"""SELECT CAST(at AS date),
        SUM(CASE WHEN state = 'up' THEN bytes ELSE 0.0 END) FROM metrics
        WHERE {MONTH} GROUP BY 1""",
    "Metabase: a join": f"""SELECT site, SUM(bytes * price) FROM {SOURCE}
        LEFT JOIN hosts ON host = id WHERE {MONTH} GROUP BY 1""",
    "Metabase: distinct hosts": f"""SELECT CAST(at AS date), count(distinct host) FROM {SOURCE}
        WHERE {MONTH} GROUP BY 1""",
    "Superset: days": f"""SELECT DATE_TRUNC('day', at), state, max(load) FROM {SOURCE}
        WHERE {MONTH} GROUP BY 1, 2 ORDER BY 3 DESC LIMIT 10000""",
    "Superset: a big number": f"SELECT sum(bytes) FROM {SOURCE} WHERE {MONTH} LIMIT 50000",
    "Superset: a pivot": f"""SELECT state, host, avg(load) FROM metrics WHERE {MONTH}
        GROUP BY ROLLUP (1, 2)""",
    "Django: days": f"""SELECT DATE_TRUNC('day', {PARIS}), COUNT(*) FILTER (WHERE state = 'up')
        FROM metrics WHERE {MONTH} GROUP BY 1""",
    "Django: days of the week": f"""SELECT EXTRACT(DOW FROM {PARIS}) + 1, AVG(load) FROM metrics
        WHERE ({PARIS})::date BETWEEN '2024-02-20' AND '2024-03-21' GROUP BY 1""",
    "Django: hosts with none": f"""SELECT id, COUNT(load) FROM hosts
        LEFT OUTER JOIN metrics ON id = host AND {MONTH} GROUP BY 1""",
    "Rails: days": f"""SELECT COUNT(*), DATE_TRUNC('day', {PARIS})::date FROM metrics
        WHERE {MONTH} GROUP BY 2""",
    "Rails: weeks": f"""SELECT SUM(bytes), (DATE_TRUNC('day', {PARIS} - INTERVAL '1 day'
        * ((7 + EXTRACT(DOW FROM {PARIS})::integer) % 7)))::date FROM metrics
        WHERE {MONTH} GROUP BY 2""",
    "by hand: months": f"""SELECT to_char(at, 'YYYY-MM'), max(bytes) FROM metrics
        WHERE {MONTH} GROUP BY 1""",
    "by hand: a median": f"""SELECT percentile_cont(0.5) WITHIN GROUP (ORDER BY load) FROM metrics
        WHERE {MONTH} AND host = 7""",
}


def create_metrics(session: Session, rows: int) -> None:
    session.run(f"""
        CREATE TABLE metrics AS
        SELECT n AS serial, n % 10 AS host, CASE n % 10 WHEN 3 THEN 'down' ELSE 'up' END AS state,
               timestamptz '2024-02-19Z' + n * interval '32 days' / {rows} AS at,
               (n::bigint * 7919 % 1000 / 10.0)::float8 AS load, n % 1500 AS bytes
        FROM generate_series(1, {rows}) n;
        ALTER TABLE metrics ADD PRIMARY KEY (serial); CREATE INDEX ON metrics (at);
        CREATE TABLE hosts AS SELECT n AS id, 'site' || n % 3 AS site, n / 100.0 AS price
        FROM generate_series(0, 10) n;
        SELECT calc_totals_create('metric_hours', $$
            SELECT host, state, calc_bucket('1 hour', at) AS hour, calc_agg(load, at) AS load,
                   calc_agg(bytes, at) AS bytes FROM metrics GROUP BY 1, 2, 3 $$);
        SELECT calc_totals_create('metric_days', $$
            SELECT host, state, calc_bucket('1 day', hour, 'Europe/Paris') AS day,
                   calc_combine_agg(load) AS load, calc_combine_agg(bytes) AS bytes
            FROM metric_hours GROUP BY 1, 2, 3 $$);
        VACUUM ANALYZE; SET timezone = 'Europe/Paris'""")


def measure_panels(session: Session, rows: int) -> None:
    heading(f"A dashboard over 30 days of {rows:,} rows: times as fast as the stock plan")
    gains = []
    for label, query in PANELS.items():
        took = session.compare({"on": ON + query, "off": OFF + query}, 3)
        if "Totals:" in session.run(f"{ON} EXPLAIN {query}"):
            gains.append(took["off"] / took["on"])
            report(label, gains[-1], at_least=50)
        else:
            report(f"{label}, from the table: its time", took["on"] / took["off"], at_most=1.2)
    report("panels from totals", len(gains), unit="", at_least=18)
    report("their geometric mean", statistics.geometric_mean(gains), at_least=200)


def measure_lookups() -> None:
    heading("use_totals where it cannot gain: time with planning, to that with it off")
    for label, query in (
            ("a row by its primary key", "SELECT * FROM metrics WHERE serial = 77"),
            ("a count of that row", "SELECT count(*) FROM metrics WHERE serial = 77")):
        took = milliseconds({"on": ON + query, "off": OFF + query}, False, 3)
        report(label, took["on"] / took["off"], at_most=1.05)


def measure_outer_ranges(session: Session) -> None:
    heading("A sum for each of 2,000 outer rows, over its own range: time, to the stock plan's")
    query = """SELECT sum((SELECT sum(bytes) FROM metrics WHERE at >= since AND at < {}))
               FROM shifts WHERE id <= {}"""
    session.run("""
        CREATE TABLE shifts AS
        SELECT n AS id, since, since + n % 60 * interval '1 s' AS soon,
               since + interval '3 days' AS late
        FROM generate_series(1, 2000) n,
             LATERAL (SELECT timestamptz '2024-02-20Z' + n * interval '17 min') t (since);
        ANALYZE shifts""")
    compare(session, "ten seconds each", query.format("since + '10 s'", 2000), 1.2)
    compare(session, "up to a minute, by another column", query.format("soon", 2000), 1.2)
    compare(session, "three days, for five of the rows", query.format("late", 5), 0.2)
    session.run("DROP TABLE shifts")


def measure_history(session: Session) -> None:
    heading("include_history: a panel of ten days of history, to one of ten days of rows")
    session.run("""SELECT calc_retire('metrics', '2024-03-05Z'); VACUUM ANALYZE;
                   SET combine_calc.include_history = on""")
    for label, seconds in ("by two hours", 7200), ("by day", 86400):
        took = session.compare({
            start: GRAFANA.format(seconds, "avg(load)", f"""at >= '{start} 00:00Z'
                AND at < timestamptz '{start} 00:00Z' + interval '240 hours' GROUP BY 1""")
            for start in ("2024-02-22", "2024-03-08")}, 21)
        report(label, took["2024-02-22"] / took["2024-03-08"], at_most=1.5)
    session.run("RESET combine_calc.include_history")


def measure_dashboard(session: Session, rows: int) -> None:
    create_metrics(session, rows)
    measure_panels(session, rows)
    measure_lookups()
    measure_outer_ranges(session)
    measure_history(session)
    session.run(f"{OFF} RESET timezone; DROP TABLE metrics, hosts CASCADE")


def measure_joins(session: Session, groups: int) -> None:
    heading(f"{groups:,} groups joined to one of {NAMES} names: time, to that of an indexed table")
    session.run(f"""
        CREATE TABLE sales AS
        SELECT n % {NAMES} AS k, {START} + n / {NAMES} * interval '1 hour' AS at, n AS v
        FROM generate_series(0, {groups - 1}) n;
        CREATE TABLE shops AS SELECT n AS k, 'n' || n AS name FROM generate_series(1, {NAMES}) n;
        SELECT calc_totals_create('hourly', $$
            SELECT k, calc_bucket('1 hour', at) AS hour, sum(v) AS v FROM sales GROUP BY 1, 2 $$);
        CREATE TABLE indexed AS SELECT * FROM hourly ORDER BY hour, k;
        CREATE INDEX ON indexed (k, hour); VACUUM ANALYZE""")
    query = "SELECT sum(v) FROM {} JOIN shops USING (k) WHERE name = 'n3'"
    took = milliseconds({name: query.format(name) for name in ("hourly", "indexed")}, False)
    report("the view", took["hourly"] / took["indexed"], at_most=3)
    took = session.compare({name: ON + query.format(name) for name in ("sales", "indexed")}, 21)
    report("use_totals", took["sales"] / took["indexed"], at_most=3)
    session.run(f"{OFF} DROP TABLE sales, shops, indexed CASCADE")


def compare(session: Session, label: str, query: str, at_most: float) -> None:
    took = session.compare({"on": ON + query, "off": OFF + query}, 9)
    report(label, took["on"] / took["off"], at_most=at_most)


def measure_gaps(session: Session, rows: int) -> None:
    heading(f"use_totals on {rows:,} rows that totals cannot cover: time, to the stock plan's")
    session.run(f"""
        CREATE TABLE readings AS
        SELECT n % 10 AS k, {START} + n * interval '2 s' AS at, n / 10 % 90 AS v
        FROM generate_series(0, {rows - 1}) n;
        CREATE INDEX ON readings (at);
        SELECT calc_totals_create('peaks', $$
            SELECT k, calc_bucket('1 hour', at), max(v) FROM readings GROUP BY 1, 2 $$);
        VACUUM ANALYZE readings; SET timezone = 'Asia/Kolkata'""")
    for label, time in (("Kolkata's hours, which cut every bucket", "date_trunc('hour', at)"),
                        ("the same by date_bin", "date_bin('1 hour', at, '2024-01-01')")):
        compare(session, label, f"SELECT max(v) FROM readings GROUP BY k, {time}", 1.2)
    session.run("RESET timezone")
    peaks = "SELECT k, max(v) FROM readings GROUP BY 1"
    for label, removed, target in (("every group has lost a row, and is clean", "v = 0", 0.5),
                                   ("a fifth of the groups are dirty", "v = 89 AND k < 2", 1.2),
                                   ("most groups are dirty", "v = 89 AND k < 9", 1.2)):
        session.run(f"DELETE FROM readings WHERE {removed}; VACUUM readings")
        compare(session, label, peaks, target)
    session.run(f"{OFF} DROP TABLE readings CASCADE")


def run(quick: bool) -> None:
    session = Session()
    session.run("LOAD 'combine_calc'; SET client_min_messages = error")
    rows = int(os.environ.get("ROWS", 400_000))
    measure_dashboard(session, rows if quick else 25 * rows)
    for scale in (1,) if quick else (1, 10):
        measure_joins(session, rows // 8 * scale)
        measure_gaps(session, rows * scale)
    session.close()
