"""Moving aggregates against the executor's own cost, and the built-in min."""

import chart
from harness import BUILD, Session, heading, peak_megabytes, report

FRAMES = (10, 1_000, 100_000)
SHAPES = {"random": "random() * 1000", "rising": "n * 0.37", "falling": "n * -0.37"}
FLOOR = "sum(whole)"
SLIDING = ("sliding_min(v)", "sliding_max(v)", "sliding_sum(v)", "sliding_min(at)")
STATES = ("calc_agg(v, at)", "calc_combine_agg(c)")


def series(rows: int, shape: str) -> str:
    """Valid in DuckDB too."""
    return f"""SELECT n % 100 AS whole, v, to_timestamp(1.7e9 + v) AS "at"
               FROM (SELECT n, ({SHAPES[shape]})::float8 AS v
                     FROM generate_series(1, {rows}) numbers(n)) series"""


def load(session: Session, query: str) -> None:
    session.run(f"DROP TABLE IF EXISTS series; CREATE UNLOGGED TABLE series AS {query};"
                "VACUUM (FREEZE, ANALYZE) series")


def moving(call: str, frame: int) -> str:
    """There is no sort to hide behind: rows come in the table's order."""
    return f"SELECT count(r) FROM (SELECT {call} OVER (ROWS {frame - 1} PRECEDING) r FROM series) w"


def against_executor(session: Session, rows: int) -> None:
    heading(f"{rows:,} rows, to the built-in moving sum(integer)")
    for shape in SHAPES:
        load(session, series(rows, shape))
        for frame in FRAMES:
            took = session.compare({call: moving(call, frame) for call in (FLOOR, *SLIDING)},
                                   rounds=7 if rows < 1_000_000 else 3)
            ratios = [took[call] / took[FLOOR] for call in SLIDING]
            report(f"{shape}, frame of {frame:,}: the slowest of four", max(ratios), at_most=1.5,
                   note="min, max, sum, min(time): " + " ".join(f"{r:.2f}" for r in ratios))


def against_frame_size(session: Session) -> None:
    rows = 200_000
    load(session, f"SELECT *, (SELECT calc_agg(s.v, s.at) FROM (VALUES (v, at)) s(v, at)) AS c "
                  f"FROM ({series(rows, 'random')}) series")
    lines: dict[str, dict[int, float]] = {}
    for frame in (10, 100, 1_000, 10_000, 100_000):
        calls = (FLOOR, "sliding_min(v)", *STATES)
        for call, seconds in session.compare({c: moving(c, frame) for c in calls}).items():
            lines.setdefault(call, {})[frame] = seconds
    lines["min(v)"] = {frame: session.seconds(moving("min(v)", frame))
                       for frame in (10, 100, 1_000)}
    session.run("LOAD 'combine_calc'; SET combine_calc.accelerate_windows = on")
    accelerated = session.compare({"min": moving("min(v)", 1_000)})["min"]
    session.run("RESET combine_calc.accelerate_windows")

    heading(f"{rows:,} random rows")
    built_in = lines["min(v)"][1_000]
    report("frame of 1,000: built-in min, to sliding_min",
           built_in / lines["sliding_min(v)"][1_000],
           note=f"{built_in:.1f} s to {lines['sliding_min(v)'][1_000]:.3f} s")
    report("frame of 1,000: built-in min, to itself with accelerate_windows",
           built_in / accelerated, at_least=50)
    for call in STATES:
        report(f"{call}: frame of 100,000, to 10", lines[call][100_000] / lines[call][10],
               note=f"{lines[call][1_000] / lines[FLOOR][1_000]:.2f} x {FLOOR} at 1,000")
    (BUILD / "sliding.svg").write_text(
        chart.draw_lines(f"Time for {rows:,} rows", "rows in the frame", lines))


def memory(session: Session, quick: bool) -> None:
    heading("Memory")
    load(session, series(2_000_000, "rising"))
    for call in (FLOOR, "sliding_min(v)", "calc_agg(v, at)"):
        report(f"{call}: frame of 1,000 in 2M rising rows",
               peak_megabytes(moving(call, 1_000)), "MB")
    rows = 1_000_000 if quick else 10_000_000
    report(f"last_by over {rows:,} text values, each replacing the last",
           peak_megabytes("SELECT last_by(n::text, n) "
                          f"FROM (SELECT generate_series(1, {rows}) n) s"),
           "MB")


def run(quick: bool) -> None:
    session = Session()
    session.run("SET work_mem = '64MB'; SET combine_calc.enable_frame_scan = off")
    for rows in (200_000,) if quick else (200_000, 2_000_000):
        against_executor(session, rows)
    against_frame_size(session)
    memory(session, quick)
    session.run("DROP TABLE series")
    session.close()
