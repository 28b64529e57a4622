"""Variances and percentiles against the built-ins, tdigest and DuckDB."""

from duckdb_peer import DuckDB
from harness import Session, heading, interleave, report

ROWS = 2_000_000

# The values span four decades.
SERIES = ('SELECT (n % 100)::int AS sensor, n AS "at", (n % 100)::int AS whole, '
          f"power(10, random() * 4)::float8 AS v FROM generate_series(1, {ROWS}) s(n)")
EXACT = "percentile_disc(0.95) WITHIN GROUP (ORDER BY v)"
P95 = {"calc_sketch": "calc_percentile(calc_sketch(v), 0.95)",
       "tdigest": "tdigest_percentile(v, 100, 0.95)"}
STATES = {"calc_sketch": "calc_sketch(v)", "tdigest": "tdigest(v, 100)"}


def grouped(call: str) -> str:
    return f"SELECT count(r) FROM (SELECT {call} r FROM series GROUP BY sensor) g"


def moving(call: str, frame: int) -> str:
    return f"SELECT count(r) FROM (SELECT {call} OVER (ROWS {frame - 1} PRECEDING) r FROM series) w"


def measure_groups(session: Session) -> None:
    heading("2M floats in 100 groups")
    took = session.compare({"ours": grouped("calc_stddev(calc_stats(v))"),
                            "built-in": grouped("stddev(v)")}, rounds=7)
    report("calc_stats, to the built-in stddev", took["ours"] / took["built-in"], at_most=0.5,
           note=f"{took['ours'] * 1000:.0f} ms")
    took = session.compare({name: grouped(call) for name, call in {**P95, "exact": EXACT}.items()})
    for name, call in P95.items():
        error, size = map(float, session.run(
            f"SELECT max(error), max(size) FROM (SELECT abs({call} / {EXACT} - 1) error, "
            f"pg_column_size({STATES[name]}) size FROM series GROUP BY sensor) g").split("|"))
        is_ours = name == "calc_sketch"
        report(f"p95 by {name}: times as fast as percentile_disc", took["exact"] / took[name],
               at_least=8 if is_ours else None, note=f"{took[name] * 1000:.0f} ms")
        report("  its worst error", 100 * error, "%", at_most=1 if is_ours else None)
        report("  its size", size / 1024, "kB", at_most=2 if is_ours else None)

    for name, where in ("few", "at <= 200000"), ("all", "true"):
        session.run(f"CREATE TABLE of_{name} AS SELECT calc_sketch(v) c FROM series WHERE {where} "
                    "GROUP BY sensor")
    took = session.compare({name: f"SELECT calc_count(calc_combine_agg(c)) FROM of_{name}, "
                                  "generate_series(1, 100)" for name in ("few", "all")})
    report("combining sketches of 20,000 rows, to those of 2,000", took["all"] / took["few"],
           note=f"{took['all'] * 100:.1f} µs each")
    session.run("DROP TABLE of_few, of_all")


def measure_frames(session: Session, duckdb: DuckDB, ours: str, theirs: str, frame: int) -> None:
    took = interleave({"sum": lambda: session.seconds(moving("sum(whole)", frame)),
                       "ours": lambda: session.seconds(moving(ours, frame)),
                       "DuckDB": lambda: duckdb.seconds(moving(theirs, frame))}, rounds=3)
    report(f"{ours}, frame of {frame:,}", took["ours"] / took["sum"], at_most=2,
           note=f"{took['ours'] * 1000:.0f} ms; DuckDB {took['DuckDB'] / took['sum']:.2f}")


def run(quick: bool) -> None:
    session, duckdb = Session(), DuckDB()
    session.run(f"CREATE EXTENSION tdigest; SET work_mem = '256MB'; LOAD 'combine_calc';"
                f"CREATE UNLOGGED TABLE series AS {SERIES}; VACUUM ANALYZE series")
    duckdb.seconds(f"CREATE TABLE series AS {SERIES}")
    measure_groups(session)
    heading("Moving over 2M floats, to the built-in moving sum(integer)")
    for frame in (1_000,) if quick else (1_000, 100_000):
        measure_frames(session, duckdb, "sliding_stddev(v)", "stddev(v)", frame)
        measure_frames(session, duckdb, "sliding_median(v)", "median(v)", frame)
    duckdb.close()
    session.run("DROP TABLE series; DROP EXTENSION tdigest")
    session.close()
