"""A second process, combining stored states, and what two shards send."""

import json
import os
from collections.abc import Iterator
from typing import Any

from harness import Session, heading, report

READINGS = "readings (sensor int, at timestamptz, temp float8)"
SHARDS = ("bench_shard_0", "bench_shard_1")
HOURLY = "SELECT calc_bucket('1 hour', at) AS hour, calc_agg(temp, at) AS temp FROM readings"


def readings(count: int) -> str:
    """100 sensors, each read every 10 seconds."""
    return f"""SELECT n % 100 AS sensor, timestamptz '2024-01-01' + n / 100 * interval '10 s' AS at,
                      round((random() * 40)::numeric, 2)::float8 AS temp
               FROM generate_series(0, {count} - 1) n"""


def second_process(session: Session, rows: int) -> None:
    heading(f"The gain from a second process, {rows:,} rows")
    session.run(f"CREATE TABLE readings AS {readings(rows)}; VACUUM ANALYZE readings")
    calls = ("sum(temp)", "calc_agg(temp, at)")
    times = session.compare({
        f"{call} {workers}": f"SET max_parallel_workers_per_gather = {workers};"
                             f"SELECT {call} FROM readings"
        for call in calls for workers in (1, 0)}, rounds=9)
    gains = [times[f"{call} 0"] / times[f"{call} 1"] for call in calls]
    for call, gain in zip(calls, gains):
        report(call, gain, note=f"{times[f'{call} 0']:.3f} s to {times[f'{call} 1']:.3f} s")
    report("calc_agg's gain as a share of sum's", gains[1] / gains[0], at_least=1)
    session.run("DROP TABLE readings")


def stored_states(session: Session) -> None:
    heading("Combining 1,000,000 stored states, as a multiple of the time for six columns")
    for kind in ("numeric", "float8"):
        session.run(f"""
            CREATE TABLE states AS
            SELECT sensor, calc_agg(v::{kind}, at + n * interval '1 s') AS state
            FROM ({readings(1_000_000)}) r,
                 LATERAL (VALUES (0, temp), (1, temp + 0.25), (2, temp + 1.1)) three(n, v)
            GROUP BY sensor, at ORDER BY at;
            CREATE TABLE columns AS
            SELECT sensor, count, sum::{kind}, min::{kind}, max::{kind}, first::{kind}, last::{kind}
            FROM states, calc_fields(state);
            VACUUM ANALYZE states, columns""")
        # No built-in gives a first or a last, so the cheapest ones stand in.
        times = session.compare({
            "states": "SELECT calc_combine_agg(state) FROM states",
            "columns": "SELECT sum(count), sum(sum), min(min), max(max), min(first), max(last)"
                       " FROM columns"}, rounds=9)
        report(kind, times["states"] / times["columns"], at_most=1,
               note=f"{times['states']:.3f} s against {times['columns']:.3f} s")
        session.run("DROP TABLE states, columns")


def remote_queries(node: dict[str, Any]) -> Iterator[str]:
    if "Remote SQL" in node:
        yield node["Remote SQL"]
    for child in node.get("Plans", []):
        yield from remote_queries(child)


def two_shards(session: Session) -> None:
    heading("Hourly totals of 1,000,000 rows on two shards: what postgres_fdw fetches")
    session.run(f"""CREATE EXTENSION postgres_fdw; SET enable_partitionwise_aggregate = on;
                    CREATE TABLE {READINGS} PARTITION BY LIST (sensor)""")
    shards = []
    for number, name in enumerate(SHARDS):
        sensors = ", ".join(map(str, range(number, 100, 2)))
        session.run(f"CREATE DATABASE {name}")
        shards.append(Session(name))
        shards[-1].run(f"""
            CREATE EXTENSION combine_calc;
            CREATE TABLE readings AS SELECT * FROM ({readings(1_000_000)}) r
                WHERE sensor IN ({sensors});
            CREATE VIEW hours AS {HOURLY} GROUP BY 1; VACUUM ANALYZE readings""")
        session.run(f"""
            CREATE SERVER {name} FOREIGN DATA WRAPPER postgres_fdw OPTIONS (dbname '{name}',
                host '{os.environ["PGHOST"]}', extensions 'combine_calc', fetch_size '10000');
            CREATE USER MAPPING FOR CURRENT_USER SERVER {name};
            CREATE FOREIGN TABLE readings_{number} PARTITION OF readings FOR VALUES IN ({sensors})
                SERVER {name} OPTIONS (table_name 'readings');
            CREATE FOREIGN TABLE hours_{number} (hour timestamptz, temp calc)
                SERVER {name} OPTIONS (table_name 'hours')""")
    session.run("ANALYZE readings")

    combine = "SELECT hour, calc_combine_agg(temp) FROM ({}) s GROUP BY 1"
    queries = {
        "pulling rows": f"{HOURLY} GROUP BY 1",
        "grouped by the shard key first": combine.format(f"{HOURLY} GROUP BY sensor, 1"),
        "from a view on each shard": combine.format("TABLE hours_0 UNION ALL TABLE hours_1")}
    times = session.compare(queries, rounds=3)
    for label, query in queries.items():
        plan = json.loads(session.run(f"EXPLAIN (VERBOSE, FORMAT JSON) {query}"))[0]["Plan"]
        # postgres_fdw fetches text, as psql does.
        sent = "\n".join(shard.run(remote)
                         for shard, remote in zip(shards, remote_queries(plan), strict=True))
        report(label, len(sent) / 1000, "kB",
               note=f"{len(sent.splitlines()):,} rows, {times[label]:.2f} s")

    session.run("DROP EXTENSION postgres_fdw CASCADE; DROP TABLE readings")
    for shard, name in zip(shards, SHARDS):
        shard.close()
        session.run(f"DROP DATABASE {name} WITH (FORCE)")


def run(quick: bool) -> None:
    session = Session()
    second_process(session, 2_000_000 if quick else 10_000_000)
    stored_states(session)
    two_shards(session)
    session.close()
