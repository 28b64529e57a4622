"""Reading totals beside an indexed table of the same rows; refreshing and writing them."""

import os
from collections.abc import Callable, Mapping

from harness import (Session, heading, interleave, milliseconds, peak_megabytes, report,
                     self_refresh, transactions_per_second)

SENSORS = 1000
HOURS = 400
START = "timestamptz '2024-01-01'"
PICK = f"\\set sensor random(0, {SENSORS - 1})\n\\set hour random(0, {HOURS - 1})\n"
AN_HOUR = f"{START} + :hour * interval '1 hour'"
ONE_GROUP = f"SELECT * FROM {{}} WHERE sensor = :sensor AND hour = {AN_HOUR}"
READS = {
    "one group": ONE_GROUP,
    "a key's latest": "SELECT * FROM {} WHERE sensor = :sensor ORDER BY hour DESC LIMIT 1",
    "the newest 100": "SELECT * FROM {} ORDER BY hour DESC LIMIT 100",
    "max of the bucket": "SELECT max(hour) FROM {}",
    "a join by key": "SELECT sum(n) FROM sensors JOIN {} USING (sensor) WHERE id = :sensor",
    "LATERAL latest for 100 keys": "SELECT sum(n) FROM sensors s, LATERAL (SELECT n FROM {} "
                                   "WHERE sensor = s.sensor ORDER BY hour DESC LIMIT 1) t "
                                   "WHERE id < 100",
    "a full scan": "SELECT sum(n), count(temp) FROM {}",
}


def query(table: str) -> str:
    return f"""
        SELECT sensor, calc_bucket('1 hour', at) AS hour, calc_agg(temp, at) AS temp, count(*) AS n
        FROM {table} GROUP BY 1, 2"""


def readings(first: int, count: int) -> str:
    """Each sensor reports five times an hour."""
    return f"""
        SELECT n % {SENSORS}, {START} + n * interval '12 min' / {SENSORS}, n % 997 / 10.0::float8
        FROM generate_series({first}, {first + count - 1}) n"""


def create(session: Session, name: str, hours: int, partitions: int = 0) -> None:
    """Makes the table NAME, and the totals NAME_hourly."""
    session.run(f"CREATE TABLE {name} (sensor int, at timestamptz, temp float8)"
                + " PARTITION BY RANGE (at)" * bool(partitions))
    for number in range(partitions):
        start, end = (f"{START} + interval '{n * hours // partitions} h'"
                      for n in (number, number + 1))
        session.run(f"CREATE TABLE {name}_{number} PARTITION OF {name} "
                    f"FOR VALUES FROM ({start}) TO ({end})")
    session.run(f"""INSERT INTO {name} {readings(0, hours * SENSORS * 5)};
                    CREATE INDEX ON {name} (sensor, at);
                    SELECT calc_totals_create('{name}_hourly', $$ {query(name)} $$);
                    VACUUM ANALYZE""")


def compare(label: str, scripts: Mapping[str, str], target: float) -> None:
    for prepared in True, False:
        took = milliseconds({name: PICK + script for name, script in scripts.items()}, prepared)
        report(f"{label}, {'prepared' if prepared else 'not prepared'}",
               took["ours"] / took["baseline"], at_most=target, note=f"{took['ours']:.3f} ms")


def measure_reads(session: Session) -> None:
    session.run(f"""
        CREATE TABLE indexed AS SELECT * FROM kept_hourly ORDER BY hour, sensor;
        CREATE UNIQUE INDEX ON indexed (sensor, hour); CREATE INDEX ON indexed (hour);
        CREATE TABLE sensors AS SELECT n id, n sensor FROM generate_series(0, {SENSORS - 1}) n;
        CREATE UNIQUE INDEX ON sensors (id); VACUUM ANALYZE indexed, sensors""")
    for log_rows in 0, 1000:
        heading(f"Reading {SENSORS * HOURS:,} groups with {log_rows:,} rows in the log, "
                "to an indexed table")
        session.run(f"INSERT INTO kept {readings((HOURS - 1) * SENSORS * 5, log_rows)}")
        for label, read in READS.items():
            compare(label, {"ours": read.format("kept_hourly"), "baseline": read.format("indexed")},
                    5 if log_rows else 3 if label == "a full scan" else 2)
    session.run("SELECT calc_totals_refresh(); DROP TABLE indexed, sensors; VACUUM")


def measure_bad_days(session: Session) -> None:
    heading("One group, to the same read of clean totals")
    create(session, "split", HOURS, partitions=10)
    scripts = {"ours": ONE_GROUP.format("split_hourly").replace(":sensor", "(:sensor | 1)")
               .replace(":hour", "(:hour / 2)"), "baseline": ONE_GROUP.format("kept_hourly")}
    session.run("DELETE FROM split WHERE sensor % 100 = 0 AND extract(minute FROM at) < 12")
    compare("with 1% of the other groups dirty", scripts, 5)
    session.run("SELECT calc_totals_refresh(); VACUUM FULL split_9; VACUUM split_hourly_calc_log")
    compare("with another partition stale", scripts, 5)
    session.run("DROP TABLE split CASCADE")

    for name in "large", "same":
        session.run(f"""
            CREATE TABLE {name} AS SELECT 1 account, n id, n % 997 amount
            FROM generate_series(1, 1000000) n;
            SELECT calc_totals_create('{name}_sum', 'SELECT account, count(*), sum(amount),
                                      max(amount) FROM {name} GROUP BY 1')""")
    session.run("UPDATE large SET amount = amount + 1 WHERE id = 500")
    compare("a group of 1M rows after an update of one",
            {"ours": "TABLE large_sum", "baseline": "TABLE same_sum"}, 3)
    session.run("DROP TABLE large, same CASCADE")


def measure_partitions(session: Session) -> None:
    heading("One group over 1,000 partitions, to the same question to the source")
    create(session, "many", 1000, partitions=1000)
    scripts = {"ours": ONE_GROUP.format("many_hourly"),
               "baseline": "SELECT calc_agg(temp, at), count(*) FROM many WHERE sensor = :sensor "
                           f"AND at >= {AN_HOUR} AND at < {AN_HOUR} + '1 hour'"}
    compare("a stable expression for the time", scripts, 3)
    scripts = {name: script.replace(f"{AN_HOUR} + '1 hour'", "'2024-01-09 06:00'")
               .replace(AN_HOUR, "'2024-01-09 05:00'") for name, script in scripts.items()}
    compare("a constant time", scripts, 3)
    ours, source = (int(session.run(
        f"BEGIN; {script.replace(':sensor', '7')}; SELECT count(*) FROM pg_locks "
        "WHERE pid = pg_backend_pid(); COMMIT").split("\n")[-1]) for script in scripts.values())
    report("locks, beyond those of the source's question", ours - source, unit="", at_most=10)
    session.run("DROP TABLE many CASCADE")


def measure_refreshes(session: Session) -> None:
    heading("A refresh: microseconds for each group that changed")

    def after(groups: int, then: str) -> Callable[[], float]:
        def trial() -> float:
            session.run(f"""VACUUM kept_hourly_calc_log; {then};
                            INSERT INTO kept SELECT n % {SENSORS}, {START} + n / {SENSORS} *
                            interval '1 hour', 1 FROM generate_series(1, {groups}) n""")
            return session.seconds("SELECT calc_totals_refresh('kept_hourly')")
        return trial

    for groups in 30, 1000, 10_000, 100_000:
        took = interleave({"before": after(groups, "SELECT"),
                           "after": after(groups, "ANALYZE kept_hourly_calc_log")}, 3)
        report(f"{groups:,} groups", took["before"] / groups * 1e6, unit="µs",
               note=f"after ANALYZE of the empty log {took['after'] / groups * 1e6:.2f}")


def measure_writes(session: Session, rounds: int) -> None:
    heading("Writing, while the totals refresh themselves")
    session.run("CREATE TABLE plain (LIKE kept INCLUDING INDEXES); INSERT INTO plain TABLE kept")
    self_refresh(session, True)

    def singly(table: str) -> Callable[[], float]:
        return lambda: transactions_per_second(
            f"\\set sensor random(1, 100)\nINSERT INTO {table} VALUES (:sensor, now(), 21.5)",
            clients=8, seconds=2)

    rates = interleave({table: singly(table) for table in ("plain", "kept")}, rounds)
    report("single inserts from 8 clients: share of the plain rate", rates["kept"] / rates["plain"],
           at_least=0.7, note=f"{rates['kept']:,.0f} a second against {rates['plain']:,.0f}")
    report("rows left in the log", int(session.run("SELECT pending_rows FROM calc_totals_status")),
           unit="")

    file = f"{os.environ['SCRATCH']}/readings"
    for each in 360, 5:
        session.run(f"""COPY (SELECT n % 100, {START} + n * interval '36 s' / {each}, n % 997 / 10.0
                              FROM generate_series(1, 500000) n) TO '{file}'""")
        took = session.compare({table: f"COPY {table} FROM '{file}'"
                                for table in ("plain", "kept")}, rounds)
        report(f"COPY of 500,000 rows, {each} a group: to the plain time",
               took["kept"] / took["plain"], at_most=1.3, note=f"{took['kept']:.2f} s")
    self_refresh(session, False)
    session.run("DROP TABLE plain")


def measure_memory(session: Session) -> None:
    heading(f"Memory at {10 * SENSORS * HOURS:,} groups, with a work_mem of 4 MB")
    create(session, "vast", 10 * HOURS)
    session.run(f"INSERT INTO vast SELECT sensor, hour, 1 FROM vast_hourly LIMIT {SENSORS * HOURS}")
    for label, sql in (("every group, with 400,000 in the log", "SELECT sum(n) FROM vast_hourly"),
                       ("their refresh", "SELECT calc_totals_refresh('vast_hourly')")):
        report(label, peak_megabytes(sql), "MB")
    session.run("DROP TABLE vast CASCADE")


def run(quick: bool) -> None:
    session = Session()
    create(session, "kept", HOURS)
    measure_reads(session)
    measure_bad_days(session)
    measure_refreshes(session)
    measure_writes(session, 3 if quick else 5)
    session.run("DROP TABLE kept CASCADE")
    measure_partitions(session)
    if not quick:
        measure_memory(session)
    session.close()
