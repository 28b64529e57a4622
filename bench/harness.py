"""Times queries in interleaved rounds, and prints each as a ratio to a baseline."""

import math
import os
import re
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / "build"
END_OF_REPLY = "-- end of reply --"


class Session:
    """One psql connection, on one core and without JIT unless told otherwise."""

    def __init__(self, database: str = "postgres") -> None:
        self._psql = subprocess.Popen(
            ["psql", "-XqAt", "-v", "ON_ERROR_STOP=1", "-d", database],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        self.run("SET client_min_messages = warning; SET jit = off;"
                 "SET max_parallel_workers_per_gather = 0")

    def run(self, sql: str) -> str:
        """Runs statements and returns what they print."""
        assert self._psql.stdin and self._psql.stdout
        self._psql.stdin.write(f"{sql};\n\\echo {END_OF_REPLY}\n")
        self._psql.stdin.flush()
        lines: list[str] = []
        for line in self._psql.stdout:
            if line.rstrip() == END_OF_REPLY:
                return "".join(lines).strip()
            lines.append(line)
        raise RuntimeError(f"psql stopped at: {sql}")

    def seconds(self, sql: str) -> float:
        """The wall time of statements, which should print little."""
        start = time.perf_counter()
        self.run(sql)
        return time.perf_counter() - start

    def compare(self, queries: Mapping[str, str], rounds: int = 5) -> dict[str, float]:
        """The median seconds of each query."""
        def timer(sql: str) -> Callable[[], float]:
            return lambda: self.seconds(sql)
        return interleave({name: timer(sql) for name, sql in queries.items()}, rounds)

    def close(self) -> None:
        self._psql.communicate()


def interleave(trials: Mapping[str, Callable[[], float]], rounds: int = 5) -> dict[str, float]:
    """The median of each trial, taken in turns so that drift touches all alike."""
    results: dict[str, list[float]] = {name: [] for name in trials}
    for _ in range(rounds):
        for name, trial in trials.items():
            results[name].append(trial())
    return {name: statistics.median(values) for name, values in results.items()}


def peak_megabytes(sql: str) -> float:
    """How far a new backend's private memory rises while it runs the statements."""
    session = Session()
    pid = session.run("SELECT pg_backend_pid()")

    def private() -> float:
        with open(f"/proc/{pid}/status", encoding="ascii") as status:
            return int(re.findall(r"RssAnon:\s*(\d+)", status.read())[0]) / 1024

    before = peak = private()
    with ThreadPoolExecutor(1) as pool:
        query = pool.submit(session.run, sql)
        while not query.done():
            peak = max(peak, private())
            time.sleep(0.005)
        query.result()
    session.close()
    return peak - before


def transactions_per_second(script: str, clients: int, seconds: int = 3) -> float:
    """The rate at which pgbench runs a script, as prepared statements."""
    output = subprocess.run(
        ["pgbench", "-n", "-M", "prepared", "-c", str(clients), "-T", str(seconds), "-f", "-"],
        input=script, capture_output=True, text=True, check=True).stdout
    return float(re.findall(r"tps = ([\d.]+)", output)[0])


def milliseconds(scripts: Mapping[str, str], prepared: bool, seconds: int = 1) -> dict[str, float]:
    """The mean latency of each script, as one pgbench client picks among them at random.

    Slow scripts get a longer run, so that each is picked at least ten times.
    """
    with tempfile.TemporaryDirectory() as folder:
        files = [Path(folder) / str(number) for number in range(len(scripts))]
        for file, script in zip(files, scripts.values(), strict=True):
            file.write_text(f"{script};")
        output = subprocess.run(
            ["pgbench", "-n", "-M", "prepared" if prepared else "simple", "-T", str(seconds),
             *(f"--file={file}" for file in files)], capture_output=True, text=True, check=True,
            env={**os.environ, "PGOPTIONS": "-c jit=off -c max_parallel_workers_per_gather=0"})
    if min(map(int, re.findall(r" - (\d+) transactions", output.stdout))) < 10:
        return milliseconds(scripts, prepared, 3 * seconds)
    means = re.findall(r" - latency average = ([\d.]+)", output.stdout)
    return dict(zip(scripts, map(float, means), strict=True))


def self_refresh(session: Session, is_on: bool) -> None:
    """For all connections. Off, it leaves totals in the state that is to be measured."""
    session.run("LOAD 'combine_calc'; ALTER SYSTEM SET combine_calc.auto_refresh_rows = "
                f"{'DEFAULT' if is_on else 0}; SELECT pg_reload_conf(), pg_sleep(0.1)")


def heading(text: str) -> None:
    print(f"\n{text}", flush=True)


def report(label: str, figure: float, unit: str = "x", note: str = "",
           at_most: float | None = None, at_least: float | None = None) -> None:
    """Prints a figure, and whether it meets its target if it has one."""
    verdict = ""
    if math.isnan(figure):
        verdict = "not measured"
    elif at_most is not None:
        verdict = f"at most {at_most:g}: {'met' if figure <= at_most else 'MISSED'}"
    elif at_least is not None:
        verdict = f"at least {at_least:g}: {'met' if figure >= at_least else 'MISSED'}"
    print(f"  {label:<64} {figure:>9.2f} {unit:<3} {verdict:<22} {note}".rstrip(), flush=True)
