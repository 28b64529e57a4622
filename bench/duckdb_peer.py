"""Prints the seconds of each query in DuckDB, on one thread: duckdb_peer.py SETUP QUERY..."""

import importlib
import statistics
import sys
import timeit


def main() -> None:
    connection = importlib.import_module("duckdb").connect(config={"threads": 1})
    connection.execute(sys.argv[1])
    for query in sys.argv[2:]:
        times = timeit.repeat(lambda: connection.execute(query).fetchall(), number=1, repeat=3)
        print(statistics.median(times))


if __name__ == "__main__":
    main()
