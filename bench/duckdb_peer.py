"""DuckDB on one thread, in a process of the Python that DUCKDB_PYTHON names."""

import importlib
import os
import subprocess
import sys
import time


class DuckDB:
    """One in-memory database. Without DUCKDB_PYTHON, every time is NaN."""

    def __init__(self) -> None:
        python = os.environ.get("DUCKDB_PYTHON")
        self._process = subprocess.Popen([python, __file__], stdin=subprocess.PIPE,
                                         stdout=subprocess.PIPE, text=True) if python else None

    def seconds(self, sql: str) -> float:
        if self._process is None:
            return float("nan")
        assert self._process.stdin and self._process.stdout
        print(" ".join(sql.split()), file=self._process.stdin, flush=True)
        return float(self._process.stdout.readline())

    def close(self) -> None:
        if self._process is not None:
            self._process.communicate()


def serve() -> None:
    connection = importlib.import_module("duckdb").connect(config={"threads": 1})
    connection.execute("SET enable_progress_bar = false")
    for sql in sys.stdin:
        start = time.perf_counter()
        connection.execute(sql).fetchall()
        print(time.perf_counter() - start, flush=True)


if __name__ == "__main__":
    serve()
