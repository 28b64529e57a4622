#!/usr/bin/python3 -B
"""Queries in the shapes of dashboards give the same from totals as from the table.

The rows lie thick around one clock change of an odd zone, many of them on a boundary or a
microsecond before one. Most queries run with include_history, which has totals answer whatever that
costs. The oracle has all our planning off, and a table of its own that keeps every row.
"""

import argparse
import itertools
import sys
import time
from collections import Counter
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from random import Random

from differential.query import with_literals, with_parameters
from differential.server import Finding, Outcome, Row, Server, quoted
from differential.times import any_time, moved

QUICK_SEEDS = 8
QUERIES_A_SEED = 250
ROWS = 700
REFUSED = "0A000"

CLOCK_CHANGES = [
    ("America/New_York", "2024-03-10 07:00"), ("America/New_York", "2024-11-03 06:00"),
    ("Europe/Paris", "2024-03-31 01:00"), ("Australia/Lord_Howe", "2024-04-06 15:00"),
    ("Australia/Lord_Howe", "2024-10-05 15:30"), ("America/St_Johns", "2010-11-07 02:31"),
    ("America/St_Johns", "2010-03-14 03:31"), ("America/Sao_Paulo", "2018-11-04 03:00"),
    ("America/Sao_Paulo", "2018-02-18 02:00"), ("America/Havana", "2024-11-03 05:00"),
    ("Pacific/Apia", "2011-12-30 10:00"), ("Asia/Kathmandu", "1985-12-31 18:30"),
    ("Africa/Monrovia", "1972-01-07 00:44:30"), ("Asia/Kolkata", "1970-01-01 00:00")]

RANGES = {"timestamptz": "tstzrange", "timestamp": "tsrange", "date": "daterange"}
SOURCES = ["facts f"] * 6 + [
    "renamed f (k, state, at, n, price)", "guarded f", "(SELECT * FROM facts ORDER BY n) f",
    "(SELECT k + 0 AS k, state, at, n, price FROM (TABLE facts) inner_ WHERE k <> 2) f", "w f",
    "(SELECT facts.* FROM facts, dims WHERE id = k) f",
    "(SELECT facts.* FROM dims LEFT JOIN facts ON id = k) f",
    "(SELECT coalesce(k, 0) AS k, state, at, n, price FROM facts) f"]
JOINS = ["{} JOIN dims d ON d.id = f.k", "{} LEFT JOIN dims d ON d.id = f.k AND f.state = 'on'",
         "dims d LEFT JOIN {} ON d.id = f.k", "dims d LEFT JOIN {} ON d.id = f.k AND {condition}",
         "dims d LEFT JOIN {} ON d.id < f.k", "{} FULL JOIN dims d ON d.id = f.k",
         "dims d LEFT JOIN ({} JOIN dims e ON e.id = f.k AND {condition}) ON d.id = e.id"]
KEYS = ["f.k", "f.k", "f.state", "f.k % 2", "coalesce(f.state, '?')"]
CONDITIONS = ["f.k = «1::int4»", "f.k IN (0, 3)", "f.state = 'on'", "f.state IS NULL",
              "f.n IS NOT NULL", "f.price IS NOT NULL", "f.at IS NOT NULL", "f.n > 3"]
OUTER_RANGES = ["f.at BETWEEN since AND until", "f.at > since", "f.at = since",
                "f.at <@ span",
                "f.at >= since - interval '1 year' AND f.at < since + interval '10 min'",
                "f.at >= since::date - 1 AND f.at < since::date + 400",
                "f.at >= date_trunc('month', until) AND f.at < until"]

# History can tell these for any part of a bucket; and the others for a whole one.
SUMS = ["count(*)", "count(1)", "count(f.n)", "sum(f.n)", "avg(f.n)", "sum(f.price)",
        "avg(f.price)", "sum(f.k)", "avg(f.k)", "count(DISTINCT f.k)", "count(f.state)",
        "sum(f.n * f.k)", "avg(f.price * 2.5 * f.k)", "sum(f.n::numeric)", "max(f.k)",
        "sum(CASE WHEN f.state = 'on' THEN 1 ELSE 0 END)", "count(CASE f.k WHEN 1 THEN f.n END)",
        "avg(CASE f.state WHEN 'on' THEN f.price WHEN 'off' THEN -1 * f.price ELSE 0 END)",
        "sum(CASE WHEN {condition} THEN f.n END)", "count(*) FILTER (WHERE {condition})",
        "count(DISTINCT {time})", "sum(coalesce(f.n, 1))"]
EXTREMES = ["min(f.n)", "max(f.price)", "max(CASE WHEN f.k = 1 THEN f.n END)", "bool_or(f.n > 5)"]
OF_TIMES = ["max(f.at)", "min(f.at)", "calc_agg(f.price, f.at)", "calc_stats(f.price, f.at)",
            "last_by(f.price, f.at)", "first_by(f.price, f.at)"]
OF_JOINS = ["sum(f.n * d.rate)", "avg(d.rate * f.price)", "sum(d.rate)", "count(d.id)",
            "max(d.rate)", "count(*) FILTER (WHERE d.rate > 1)", "count(DISTINCT d.site)"]


@dataclass
class Scene:
    server: Server
    dice: Random
    zones: list[str]
    change: datetime
    type: str
    calls: list[str] = field(default_factory=lambda: SUMS + EXTREMES + OF_TIMES)
    partitions: list[str] = field(default_factory=list)
    has_history: bool = False

    def fixed(self, type_name: str, *values: str) -> str:
        literal = f"{quoted(self.dice.choice(values))}::{type_name}"
        return f"«{literal}»" if self.dice.random() < 0.15 else literal

    def moment(self) -> str:
        step = self.dice.choice([1, 900, 3600, 86400])
        seconds = self.dice.randint(-4 * 86400 // step, 4 * 86400 // step) * step
        return f"{self.change.replace(minute=0, second=0) + timedelta(seconds=seconds)}Z"

    def column(self) -> str:
        return "f.at::timestamp" if self.type == "date" else "f.at"

    def time(self) -> str:
        if self.type == "date" and self.dice.random() < 0.3:
            return self.dice.choice(["f.at", "extract(dow FROM f.at)", "f.at - 3",
                                     "date_trunc('week', f.at + interval '1 day')"])
        return any_time(self.dice, self.fixed, self.column(), self.zones)[0]

    def bucket(self, width: str, of: str) -> str:
        zone = f", '{self.dice.choice(self.zones[:2])}'" * (self.type == "timestamptz")
        return f"calc_bucket('{width}', {of}{zone})"

    def condition(self) -> str:
        dice = self.dice
        value = self.fixed(dice.choice([self.type, "timestamptz", "timestamp", "date"]),
                           self.moment())
        operator = dice.choice(["<", "<=", ">", ">=", ">=", "=", "<>"])
        ends = [dice.choice([self.moment()] * 5 + ["", infinity])
                for infinity in ("-infinity", "infinity")]
        if all(end.endswith("Z") for end in ends):
            ends.sort()

        # From PostgreSQL 17 on, a custom plan has a NULL in the range that has neither bound.
        if not any(ends):
            ends[1] = "infinity"
        span = self.fixed(RANGES[self.type],
                          f"{dice.choice('[(')}{','.join(ends)}{dice.choice(')]')}")
        time_ = moved(dice, self.fixed, self.column(), self.zones)
        return dice.choice([dice.choice(CONDITIONS)] * 4 + [f"f.at {operator} {value}"] * 2 + [
            f"f.at <@ {span}", f"{time_} {operator} {value}", f"{time_}::date {operator} {value}",
            f"extract(isodow FROM {time_}) < 6", f"(f.at {operator} {value} OR f.k = 1)"])


def create_tables(scene: Scene) -> None:
    """No two rows have one time, but for dates, so that first and last are not left open."""
    dice, server = scene.dice, scene.server
    columns = f"k int, state text, at {scene.type}, n int, price numeric(6, 2) NOT NULL"
    server.run(f"""CREATE EXTENSION combine_calc; SET timezone = 'UTC';
        SET client_min_messages = warning; SET jit = off; SET combine_calc.auto_refresh_rows = 0;
        SET max_parallel_workers_per_gather = 0; SET seq_page_cost = 1000;
        CREATE SCHEMA oracle; CREATE TABLE oracle.facts ({columns});
        CREATE TABLE dims (id int, site text, rate numeric);
        INSERT INTO dims VALUES (0, 'a', 1.5), (1, 'a', NULL), (1, 'b', -2), (3, NULL, 0.125),
                                (9, 'c', 7);
        SELECT setseed({dice.random()});
        INSERT INTO oracle.facts
        SELECT nullif(floor(random() * 5), 4), (ARRAY['on', 'off'])[floor(random() * 2.2) + 1], at,
               CASE WHEN random() < 0.7 THEN floor(random() * 20) - 5 END, random() * 90 - 9
        FROM (SELECT DISTINCT date_trunc('hour', timestamptz '{scene.change}Z') + interval '15 min'
                     * round((random() - 0.5) * (ARRAY[30, 500, 500, 15000])[n % 4 + 1])
                     + (ARRAY['0', '-1 us', random() * interval '15 min'])[n % 3 + 1] AS at
              FROM generate_series(1, {ROWS}) n ORDER BY 1) times""")
    if dice.random() < 0.3:
        server.run("INSERT INTO oracle.facts VALUES (1, 'on', NULL, 1, 1), "
                   "(0, 'on', 'infinity', 2, 2), (3, 'off', '-infinity', 3, 3)")
    if scene.type == "date":
        scene.calls = SUMS + EXTREMES + OF_TIMES[:4]
    if dice.random() < 0.5:
        bound = scene.moment()
        scene.partitions = ["early", "late"]
        server.run(f"""CREATE TABLE facts ({columns}) PARTITION BY RANGE (at);
            CREATE TABLE early PARTITION OF facts FOR VALUES FROM (MINVALUE) TO ('{bound}');
            CREATE TABLE late (price numeric(6, 2) NOT NULL, n int, at {scene.type}, state text,
                               k int);
            ALTER TABLE facts ATTACH PARTITION late DEFAULT""")
    else:
        server.run(f"CREATE TABLE facts ({columns})")
    server.run("INSERT INTO facts TABLE oracle.facts; CREATE INDEX ON facts (at); ANALYZE")
    for schema in "public", "oracle":
        server.run(f"""CREATE VIEW {schema}.renamed AS
                       SELECT k AS a, state AS b, at AS c, n AS d, price AS e FROM {schema}.facts;
                       CREATE VIEW {schema}.guarded WITH (security_barrier) AS
                       SELECT * FROM {schema}.facts WHERE k < 3""")


def create_totals(scene: Scene) -> list[str]:
    """Returns the bucket of each level, as an expression of the table."""
    widths = ["1 day", "1 month"]
    if scene.type != "date":
        widths = [scene.dice.choice(["1 min", "15 min", "1 hour", "1 hour"]), *widths]
    buckets = [scene.bucket(widths[0], "at")]
    scene.server.run(f"""SELECT calc_totals_create('level_0', $$
        SELECT k, state, {buckets[0]} AS at, calc_stats(price, at) AS price, sum(n) AS total,
               min(n) AS least, max(n) AS most FROM facts GROUP BY 1, 2, 3 $$)""")
    for width in widths[1:scene.dice.randint(1, 3)]:
        bucket = scene.bucket(width, "at")
        if scene.server.attempt(f"""SELECT calc_totals_create('level_{len(buckets)}', $$
                SELECT k, state, {bucket} AS at, calc_combine_agg(price) AS price,
                       sum(total) AS total, min(least) AS least, max(most) AS most
                FROM level_{len(buckets) - 1} GROUP BY 1, 2, 3 $$)""").state:
            break
        buckets.append(bucket.replace(", at", f", {buckets[-1]}"))
    return buckets


def make_history(scene: Scene, buckets: list[str]) -> None:
    """The oracle dates each retired row at the start of the finest bucket that still holds it."""
    server = scene.server
    retired, *expired = sorted((scene.moment() for _ in buckets), reverse=True)
    server.run(f"""SELECT calc_retire('facts', '{retired}');
        ALTER TABLE oracle.facts ADD dated {scene.type};
        UPDATE oracle.facts SET dated = {buckets[0]} WHERE at < '{retired}'::timestamptz""")
    scene.calls, scene.partitions, scene.has_history = SUMS + EXTREMES, [], True

    # Before 2000 a tier may cut the buckets below, and then starts later than its label says.
    for level, before in enumerate(expired[:scene.dice.randint(0, 2) * (scene.change.year > 2000)]):
        server.run(f"""SELECT calc_totals_expire('level_{level}', '{before}');
            UPDATE oracle.facts SET dated = {buckets[level + 1]} WHERE dated IS NOT NULL AND
                NOT EXISTS (SELECT FROM level_{level}_calc_history h (k, state, start)
                            WHERE start = {buckets[level].replace(', at', ', facts.at')})""")
        scene.calls = SUMS
    server.run("""UPDATE oracle.facts SET at = dated WHERE dated IS NOT NULL;
                  ALTER TABLE oracle.facts DROP dated""")


def draw_query(scene: Scene) -> str:
    if scene.dice.random() > 0.1:
        return draw_grouping(scene, [])
    spans = ", ".join(f"({scene.fixed(scene.type, scene.moment())}, timestamptz '{scene.moment()}')"
                      for _ in range(3))
    grouping = draw_grouping(scene, [scene.dice.choice(OUTER_RANGES)])
    return (f"SELECT * FROM (VALUES {spans}, (NULL, 'infinity'), ('-infinity', 'infinity')) "
            f"o (since, until), LATERAL (SELECT {RANGES[scene.type]}(since, NULL) OFFSET 0) "
            f"r (span) LEFT JOIN LATERAL ({grouping}) q ON true")


def draw_grouping(scene: Scene, conditions: list[str]) -> str:
    dice = scene.dice
    source = dice.choice(SOURCES + [f"{name} f" for name in scene.partitions])
    start = "WITH w AS (SELECT * FROM facts WHERE state <> 'off') " * source.startswith("w ")
    keys, calls = list(KEYS), list(scene.calls)
    if dice.random() < 0.3:
        source = dice.choice(JOINS).replace("{}", source).replace("{condition}", scene.condition())
        keys, calls = keys + ["d.site", "d.id"] * 2, calls + OF_JOINS * 2
    keys = dice.sample(keys, dice.choice([0, 0, 1, 2]))
    keys = list(dict.fromkeys(keys + [scene.time() for _ in range(dice.choice([0, 1, 1, 1, 2]))]))
    calls = [call.replace("{condition}", scene.condition()).replace("{time}", scene.time())
             for call in dice.sample(calls, dice.randint(1, 3))]
    conditions += [scene.condition() for _ in range(dice.choice([0, 0, 1, 1, 2]))]
    rest = f"FROM {source} {'WHERE ' * bool(conditions)}{' AND '.join(conditions)}"
    if keys and dice.random() < 0.05:
        return f"{start}SELECT DISTINCT {', '.join(keys)} {rest}"
    grouping = ", ".join(str(number + 1) for number in range(len(keys)))
    if keys and dice.random() < 0.2:
        grouping = dice.choice([f"ROLLUP ({grouping})", f"CUBE ({grouping})",
                                f"GROUPING SETS (({grouping}), (1), ())"])
        calls += [f"grouping({keys[0]})", f"({keys[0]}) IS NULL"]
    having = dice.choice([""] * 8 + ["HAVING count(*) > 2"]
                         + [f"HAVING ({key}) IS NOT NULL" for key in keys[:1]])
    return (f"{start}SELECT {', '.join(keys + calls)} {rest} {'GROUP BY ' * bool(keys)}{grouping} "
            f"{having}")


def run_ours(scene: Scene, query: str, zone: str, tally: Counter[str]) -> Outcome:
    """A generic plan is made in another zone."""
    server, dice = scene.server, scene.dice
    is_forced = scene.has_history or dice.random() < 0.7
    sql, literals = with_parameters(query)
    types = ", ".join(literal.rsplit("::", 1)[1] for literal in literals)
    execution = "EXECUTE q" + f" ({', '.join(literals)})" * bool(literals)
    explained = server.attempt(f"""
        SET search_path = public; SET combine_calc.use_totals = on;
        SET combine_calc.include_history = {is_forced}; SET timezone = '{dice.choice(scene.zones)}';
        SET plan_cache_mode = force_{dice.choice(['generic', 'custom'])}_plan; DEALLOCATE ALL;
        PREPARE q{f' ({types})' * bool(types)} AS {sql}; EXPLAIN (COSTS OFF) {execution}""")
    if explained.state:
        return explained
    for name, sign in ("from totals", "Totals:"), ("with both plans", "float8ge("):
        tally[name] += any(sign in (line or "") for line, in explained.rows)
    return server.attempt(f"SET timezone = '{zone}'; {execution}")


def is_stock_result(scene: Scene, query: str, got: Outcome) -> bool:
    """Around a clock change, the server's index or pruning can disagree with its own comparison of
    a timestamp with a timestamptz. Only the real table has those."""
    def stock(settings: str) -> Counter[Row]:
        return Counter(scene.server.attempt(f"""
            SET combine_calc.use_totals = off; SET combine_calc.include_history = off;
            {settings} {with_literals(query)}""").rows)

    return Counter(got.rows) == stock("") != stock("".join(
        f"SET LOCAL enable_{name} = off;"
        for name in ("indexscan", "bitmapscan", "partition_pruning")))


def try_query(scene: Scene, tally: Counter[str]) -> None:
    query, zone = draw_query(scene), scene.dice.choice(scene.zones)
    wanted = scene.server.attempt(f"""
        SET search_path = oracle, public; SET timezone = '{zone}';
        SET combine_calc.use_totals = off; SET combine_calc.include_history = off;
        {with_literals(query)}""")
    tally["queries"] += 1
    if wanted.state:
        tally["errors of the stock plan"] += 1
    got = run_ours(scene, query, zone, tally)
    if got.is_internal_error() and got.message != wanted.message:
        raise Finding(str(got))
    if got.state == REFUSED and scene.has_history and "history" in got.message:
        tally["refused, as history cannot answer"] += 1
    elif got.state and not wanted.state:
        raise Finding(f"got {got}, and wanted {wanted}")
    elif not wanted.state and Counter(got.rows) != Counter(wanted.rows):
        if is_stock_result(scene, query, got):
            tally["the stock plan differs from the oracle too"] += 1
            return
        raise Finding(f"only got:    {list(Counter(got.rows) - Counter(wanted.rows))[:3]}\n"
                      f"only wanted: {list(Counter(wanted.rows) - Counter(got.rows))[:3]}")


def run_seed(seed: int, queries: int, tally: Counter[str]) -> None:
    dice = Random(seed)
    zone, change = dice.choice(CLOCK_CHANGES)
    scene = Scene(Server(), dice, ["UTC", zone, zone, zone, "Asia/Kolkata"],
                  datetime.fromisoformat(change),
                  dice.choice(["timestamptz"] * 6 + ["timestamp", "timestamp", "date"]))
    server = scene.server
    create_tables(scene)
    buckets = create_totals(scene)
    for schema in ("public", "oracle") * (seed % 2):
        server.run(f"DELETE FROM {schema}.facts WHERE price > 78;"
                   f"UPDATE {schema}.facts SET k = 0 WHERE price < -7")
    if seed % 3 == 0:
        make_history(scene, buckets)
    setup = len(server.script)
    for _ in range(queries):
        try:
            try_query(scene, tally)
        except Finding as finding:
            tally["findings"] += 1
            print(*server.script[:setup] * (tally["findings"] == 1), *server.script[setup:],
                  f"-- seed {seed}: {finding}", sep="\n", flush=True)
            break
        del server.script[setup:]
    server.connection.close()


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("first_seed", type=int, nargs="?", default=1)
    parser.add_argument("seeds", type=int, nargs="?", default=QUICK_SEEDS)
    parser.add_argument("--minutes", type=float, help="start seed after seed for this long")
    parser.add_argument("--queries", type=int, default=QUERIES_A_SEED, help="for each seed")
    options = parser.parse_args()
    end = time.monotonic() + (options.minutes or 0) * 60
    tally: Counter[str] = Counter()
    for seed in itertools.count(options.first_seed):
        run_seed(seed, options.queries, tally)
        print(f"seed {seed}", flush=True)
        tally["seeds"] += 1
        if time.monotonic() > end if options.minutes else tally["seeds"] == options.seeds:
            break
    print(*(f"{count:8} {name}" for name, count in tally.most_common()), sep="\n")
    return not tally["findings"] and tally["from totals"] > tally["queries"] / 3


if __name__ == "__main__":
    sys.exit(0 if main() else 1)
