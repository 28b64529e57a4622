#!/usr/bin/python3 -B
"""A few plain expressions, in many shapes of query: where the differential test has the reverse.

Each query stands in a subquery that reads an outer row, at any depth, and is run in one of several
ways under random planner settings. The oracle has all our planning off, and a schema of its own
with plain tables and views. Every third seed is under row security.
"""

import sys
from collections import Counter
from random import Random

from differential.server import Finding, Outcome, Server

QUICK_SEEDS = 3
QUERIES_A_SEED = 400
SYNTAX_OR_NAMES = "42"

OURS = ["use_totals", "enable_batch_agg", "enable_frame_scan", "enable_column_scan",
        "accelerate_aggregates", "accelerate_windows"]
PLANNER = ["enable_hashjoin", "enable_mergejoin", "enable_nestloop", "enable_material",
           "enable_memoize", "enable_hashagg", "enable_sort", "enable_indexscan"]
# One in five queries has each of these. The leader always takes part: without it, the server's
# Gather Merge can give a row too many when it is run again.
RARE_SETTINGS = [
    {"parallel_setup_cost": 0, "parallel_tuple_cost": 0, "min_parallel_table_scan_size": 0},
    {"work_mem": 64}, {"geqo_threshold": 2},
    {"enable_partitionwise_aggregate": True, "enable_partitionwise_join": True},
    {"join_collapse_limit": 1, "from_collapse_limit": 1}, {"constraint_exclusion": True},
    {"enable_seqscan": False}, {"enable_incremental_sort": False},
    {"enable_partition_pruning": False}, {"enable_parallel_append": False}]
SIGNS = {"totals": "Totals: kept", "both plans": "float8ge(", "a totals view": "Totals: summed",
         "CalcAggregate": "CalcAggregate", "CalcFrames": "CalcFrames", "CalcColumns": "CalcColumns"}

VIEWS = {
    "summed": """SELECT k, s, calc_bucket('1 hour', at) AS at, sum(v)::int AS v, max(p) AS p
                 FROM other GROUP BY 1, 2, 3""",
    "summed_days": """SELECT k, s, calc_bucket('1 day', at) AS at, count(*)::int AS v, max(p) AS p
                      FROM other GROUP BY 1, 2, 3 HAVING count(*) > 3""",
    "summed_sites": """SELECT k, site AS s, calc_bucket('1 hour', at) AS at, max(v) AS v,
                              sum(p * rate) AS p
                       FROM other LEFT JOIN dims ON id = k GROUP BY 1, 2, 3"""}

POLICIES = ["k <> 1", "k IN (SELECT id FROM dims)", "s = (SELECT min(site) FROM dims) OR s = 'a'",
            "EXISTS (SELECT FROM outers WHERE i = k + 1)", "v > 2", "at > '2024-01-02 00:20'",
            "k = ANY (ARRAY(WITH d AS MATERIALIZED (TABLE dims) SELECT id FROM d))",
            "k <> (SELECT 1)", "(SELECT current_user IS NOT NULL)"]

TABLES = ["facts", "facts", "facts", "packed", "plain", *VIEWS]
SOURCES = ["{}"] * 5 + [
    "narrowed", "guarded", "w", "(SELECT * FROM {} WHERE k <> o.i OR o.i IS NULL)",
    "(SELECT k, s, at, v, p, o.i AS outer_i FROM {})", "(SELECT * FROM {} WHERE at <@ o.span)",
    "(SELECT * FROM (SELECT * FROM {} WHERE at >= o.since) x WHERE at < o.until)",
    "(SELECT * FROM {0} WHERE k = 0 UNION ALL SELECT * FROM {0} WHERE at < o.until)",
    "(SELECT p, v, at, s, in_leader(k) AS k FROM {})", "(SELECT * FROM {} ORDER BY s, at)",
    "(SELECT DISTINCT k, s, at, v, p FROM {})", "facts_since(o.since)"]
JOINS = [
    "{} JOIN dims d ON d.id = f.k", "{} LEFT JOIN dims d ON d.id = f.k AND d.id <> o.i",
    "dims d LEFT JOIN {} ON d.id = f.k AND f.at <@ o.span", "{} FULL JOIN dims d ON d.id = f.k",
    "dims d LEFT JOIN {} ON d.id = f.k AND f.at >= o.since AND f.at < o.until",
    "{} JOIN (SELECT *, o.i FROM dims) d ON d.id = f.k", "{} JOIN sites d ON d.id = f.k",
    "{} JOIN (dims LEFT JOIN dims e USING (id, site, rate)) d ON d.id = f.k",
    "{} LEFT JOIN (SELECT id, coalesce(site, o.zone) AS site, rate FROM dims) d ON d.id = f.k",
    "{} JOIN (SELECT id AS k, site, rate FROM dims) d USING (k)",
    "{} JOIN dims d ON d.id BETWEEN f.k AND f.k + o.i",
    "dims d LEFT JOIN {} ON f.k BETWEEN d.id AND d.id + 1"]
KEYS = [
    "f.k", "f.s", "f.k + o.i", "date_trunc('day', f.at, o.zone)", "date_trunc('day', f.at)",
    "(f.at AT TIME ZONE o.zone)::date", "date_bin(o.width, f.at, '2024-01-01')", "f.at < o.until",
    "f.at <@ o.span", "f.k = ANY (o.list)", "f.k <> ALL (o.list)", "o.i", "(SELECT o.i)",
    "calc_bucket(o.width, f.at)", "f.at BETWEEN o.since AND o.until", "coalesce(f.s, o.zone)",
    "f.k IN (o.i, 1)", "nullif(f.k, o.i)", "CASE f.k WHEN o.i THEN 1 ELSE 0 END",
    "(f.k, o.i) < (1, 1)", "greatest(f.k, o.i)", "f.k IS DISTINCT FROM o.i", "o.list[f.k]",
    "f.s IS NULL", "concat(f.s, o.zone)", "ARRAY[f.k, o.i]", "in_leader(f.k)"]
CALLS = [
    "count(*)", "sum(f.v)", "avg(f.p)", "max(f.v)", "sum(f.v * o.factor)", "avg(f.p * o.factor)",
    "count(*) FILTER (WHERE f.at <@ o.span)", "sum(f.v) FILTER (WHERE f.k = o.i)",
    "count(*) FILTER (WHERE f.k <> ALL (o.list))", "avg(CASE WHEN f.at >= o.since THEN f.v END)",
    "max(f.k + o.i)", "count(DISTINCT f.k + o.i)", "sum(f.v) + o.i", "(SELECT o.i + 1) + sum(f.v)",
    "sum(sum(f.v)) OVER ()", "rank() OVER (ORDER BY sum(f.v))", "calc_sum(calc_agg(f.v, f.at))",
    "max(f.at)", "avg(f.k * o.factor)", "ROW(sum(f.v), o.i)", "unnest(ARRAY[sum(f.v), o.i])",
    "sum(CASE WHEN f.k = o.i THEN f.p WHEN f.s = o.zone THEN -1 * f.p ELSE o.factor END)",
    "(SELECT count(*) FROM sites)", "count(f.k + o.i)", "bool_or(f.k = ANY (o.list))",
    "min(max(f.v)) OVER (ORDER BY count(*) RANGE 3 PRECEDING)", "min(f.k)", "min(f.at)",
    "max(f.at) - min(f.at)", "sum(in_leader(f.v))", "in_leader(max(f.k))"]
CALLS_OF_JOINS = ["sum(f.v * d.rate)", "avg(d.rate * o.factor)", "count(d.site)",
                  "max(d.site || o.zone)"]
CONDITIONS = [
    "f.at <@ o.span", "o.span @> f.at", "f.at >= o.since AND f.at < o.until", "f.at > o.since",
    "f.at BETWEEN o.since AND o.since + o.width", "f.at BETWEEN SYMMETRIC o.since AND o.until",
    "f.at < o.until", "f.k = o.i", "f.k = ANY (o.list)", "o.i > 0", "f.v IS NOT NULL",
    "f.k IN (SELECT id FROM sites)", "EXISTS (SELECT FROM dims e WHERE e.id = o.i)",
    "NOT EXISTS (SELECT FROM dims e WHERE e.id = f.k + o.i)", "f.at >= (SELECT o.since)",
    "f.at <@ (SELECT o.span)", "f.at::date = o.since::date", "f.s IS NULL", "f.v > o.i",
    "f.at >= o.since::date AND f.at < o.since::date + 3", "f.k = (SELECT o.i)",
    "f.k <> (SELECT min(id) FROM sites WHERE id > o.i)", "(f.k, f.at) > (o.i, o.since)",
    "f.at >= (SELECT min(since) FROM outers later WHERE later.i >= o.i)",
    "in_leader(f.v) > 1", "f.at = (SELECT max(at) FROM summed WHERE k = f.k)"]
WINDOW_CALLS = ["min(f.v)", "max(f.v + o.i)", "sum(f.p)", "count(*)", "sliding_max(f.p)",
                "count(f.s) FILTER (WHERE f.k = o.i)", "sliding_sum(f.v * o.factor)", "rank()"]
WINDOWS = [
    "ORDER BY f.at RANGE o.width PRECEDING", "PARTITION BY f.k ORDER BY f.at RANGE '2 h' PRECEDING",
    "PARTITION BY f.k = o.i ORDER BY f.at DESC RANGE BETWEEN '1 h' PRECEDING AND o.width FOLLOWING",
    "ORDER BY f.v NULLS FIRST RANGE coalesce(o.i, 1) PRECEDING", "PARTITION BY f.s ORDER BY f.at",
    "PARTITION BY in_leader(f.k) ORDER BY f.at RANGE '3 h' PRECEDING", "PARTITION BY f.k, f.s",
    "PARTITION BY f.k ORDER BY f.p RANGE BETWEEN 1 PRECEDING AND 2 FOLLOWING",
    "ORDER BY f.k, f.v GROUPS 1 PRECEDING", "PARTITION BY f.k ORDER BY f.at, f.v"]

AROUND = [
    "SELECT o.i, q::text FROM outers o LEFT JOIN LATERAL ({0}) q ON true",
    "SELECT o.i, q::text FROM outers o, LATERAL ({0}) q WHERE q.c0 IS NOT NULL",
    "SELECT o.i, q::text FROM outers o, LATERAL ({0}) q WHERE q.c0 < 5",
    "SELECT o.i, ARRAY(SELECT q::text FROM ({0}) q ORDER BY 1) FROM outers o",
    "SELECT o.i, EXISTS ({0}) FROM outers o",
    "SELECT o.i FROM outers o WHERE o.i IN (SELECT count(*) % 3 FROM ({0}) q)",
    "SELECT o.i, (WITH z AS ({0}) SELECT count(*) || max(z::text) FROM z) FROM outers o",
    """SELECT o.i, (WITH z AS MATERIALIZED ({0})
                    SELECT count(*) || max(z::text) FROM z JOIN z y USING (c0)
                    WHERE z::text = y::text) FROM outers o""",
    """SELECT o.i, x FROM outers o,
       LATERAL (SELECT q::text FROM ({0}) q UNION ALL SELECT q::text FROM ({0}) q) both_ (x)""",
    "SELECT o.i, (SELECT max(q::text) FROM ({0}) q) FROM outers o GROUP BY {1}",
    "SELECT o.i, (SELECT max(q::text) FROM ({0}) q) FROM outers o GROUP BY ROLLUP (({1}))",
    "SELECT o.i, q::text FROM dims e LEFT JOIN outers o ON e.id = o.i, LATERAL ({0}) q",
    "SELECT o.i, q::text FROM (outers FULL JOIN (SELECT 7 AS i) s USING (i)) o, LATERAL ({0}) q",
    """SELECT k, sum(v), (SELECT max(q::text) FROM outers o, LATERAL ({0}) q)
       FROM facts GROUP BY ROLLUP (1)""",
    """SELECT k, sum(v * n) FROM facts
       JOIN (SELECT o.i, count(*) AS n FROM outers o, LATERAL ({0}) q GROUP BY 1) x ON x.i = k
       GROUP BY 1""",
    """SELECT o.i, x FROM outers o,
       LATERAL (SELECT q::text FROM ({0}) q INTERSECT ALL SELECT q::text FROM ({0}) q) both_ (x)""",
    """WITH RECURSIVE r (i, x) AS (
           SELECT -1, '' UNION ALL
           SELECT o.i, (SELECT max(q::text) FROM ({0}) q) FROM r JOIN outers o ON o.i = r.i + 1)
       TABLE r""",
    """SELECT o.i, x FROM (SELECT * FROM outers FOR SHARE) o,
       LATERAL (VALUES ((SELECT max(q::text) FROM ({0}) q)), (o.zone)) listed (x)""",
    "SELECT DISTINCT ON (o.i) o.i, q::text FROM outers o, LATERAL ({0}) q ORDER BY 1, 2"]
OUTER_COLUMNS = "i, since, until, span, zone, width, list, factor"

# The last statement of each gives the rows.
WAYS = ["{}"] * 4 + [
    "PREPARE p AS {}; EXECUTE p; EXECUTE p",
    "DECLARE c SCROLL CURSOR FOR {}; FETCH 2 c; MOVE ALL c; FETCH BACKWARD ALL c",
    "DECLARE c CURSOR FOR {}; FETCH 1 c; MOVE ABSOLUTE 0 c; FETCH ALL c",
    "CREATE TEMP TABLE copied AS SELECT whole::text FROM ({}) whole; TABLE copied",
    "UPDATE outers SET i = i FROM (SELECT max(whole::text) FROM ({}) whole) m RETURNING max"]


def create_tables(server: Server, dice: Random) -> None:
    """The planner is told that the tables are large."""
    partitions = dice.choice(["", """DROP TABLE {0};
        CREATE TABLE {0} (LIKE plain) PARTITION BY RANGE (at);
        CREATE TABLE {0}_1 PARTITION OF {0} FOR VALUES FROM (MINVALUE) TO ('2024-01-03 00:20');
        CREATE TABLE {0}_2 PARTITION OF {0} DEFAULT; INSERT INTO {0} TABLE plain;"""])
    server.run("""CREATE EXTENSION combine_calc; CREATE SCHEMA oracle; SET timezone = 'UTC';
                  SET jit = off; SET combine_calc.auto_refresh_rows = 0;
                  SET client_min_messages = warning; SET seq_page_cost = 100;
                  SET cpu_index_tuple_cost = 1; SET plan_cache_mode = force_generic_plan""")
    for schema in "oracle", "public":
        server.run(f"""SET search_path = {schema}, public;
            CREATE TABLE plain AS
            SELECT nullif(n % 4, 3) AS k, (ARRAY['a', 'b'])[n % 5 % 3 + 1] AS s,
                   timestamptz '2024-01-01' + n * interval '17 min' AS at, nullif(n % 11, 3) AS v,
                   (n % 50 / 4.0)::numeric(6, 2) AS p FROM generate_series(1, 400) n;
            CREATE TABLE facts AS TABLE plain; CREATE TABLE packed AS TABLE plain;
            CREATE TABLE other AS TABLE plain;
            {''.join(partitions.format(table) for table in ("facts", "packed", "other"))}
            CREATE VIEW narrowed AS SELECT * FROM facts WHERE k < 9;
            CREATE VIEW guarded WITH (security_barrier) AS SELECT * FROM facts WHERE k < 2;
            CREATE FUNCTION facts_since(timestamptz) RETURNS SETOF facts STABLE PARALLEL SAFE
                BEGIN ATOMIC SELECT * FROM facts WHERE at >= $1; END;
            CREATE FUNCTION in_leader(int) RETURNS int IMMUTABLE PARALLEL RESTRICTED
                LANGUAGE plpgsql AS 'BEGIN RETURN $1; END';
            CREATE TABLE dims (id int PRIMARY KEY, site text, rate numeric(4, 1));
            INSERT INTO dims VALUES (0, 'x', 1.5), (1, 'x', NULL), (5, 'y', 2);
            CREATE TABLE outers (i int, since timestamptz, until timestamptz, span tstzrange,
                                 zone text, width interval, list int[], factor numeric(3, 1));
            INSERT INTO outers VALUES
                (0, '2024-01-01 03:10', '2024-01-04', '[2024-01-01 02:00,2024-01-05)',
                 'Asia/Tokyo', '1 day', '{{0, 1}}', 2),
                (1, '2024-01-02', '2024-01-02 00:30', 'empty', 'UTC', '2 hours', '{{}}', NULL),
                (NULL, NULL, 'infinity', '(,)', 'UTC', '1 day', NULL, 0.5),
                (2, '-infinity', 'infinity', NULL, 'UTC', '3 hours', '{{2, NULL}}', 1)""")
        for name, query in VIEWS.items():
            server.run(f"SELECT calc_totals_create('{name}', $${query}$$)" if schema == "public"
                       else f"CREATE VIEW {name} WITH (security_invoker) AS {query}")
    server.run("""CREATE INDEX ON facts (at); CREATE INDEX ON packed USING calc (k, s, at, v, p);
        SELECT calc_totals_create('kept', $$
            SELECT k, s, calc_bucket('1 hour', at) AS at, calc_agg(v, at) AS v,
                   calc_agg(p, at) AS p, count(*) FROM facts GROUP BY 1, 2, 3 $$);
        SELECT calc_totals_create('kept_days', $$
            SELECT k, s, calc_bucket('1 day', at) AS at, calc_combine_agg(v) AS v,
                   calc_combine_agg(p) AS p, sum(count) FROM kept GROUP BY 1, 2, 3 $$)""")
    server.run("VACUUM ANALYZE")
    server.run("""UPDATE pg_class SET reltuples = 3e6
                  WHERE relname ~ '^(facts|packed|plain)(_[12])?$'
                    AND relnamespace = 'public'::regnamespace""")
    write = dice.choice(["SELECT FROM {}", "UPDATE {} SET k = 1, v = v + 1 WHERE p = 12"])
    for table in "facts", "packed", "other":
        server.run(f"{write.format(table)}; {write.format('oracle.' + table)}")


def become_tenant(server: Server, dice: Random) -> None:
    """Any role that is no superuser will do, and this one is always there."""
    for table in "facts", "packed", "other", "dims":
        policy = "id <> 1" if table == "dims" else dice.choice(POLICIES)
        for schema in "oracle", "public":
            server.run(f"""SET search_path = {schema}, public;
                ALTER TABLE {table} ENABLE ROW LEVEL SECURITY;
                CREATE POLICY own ON {table} USING ({policy})""")
    server.run("""GRANT USAGE ON SCHEMA oracle TO PUBLIC;
                  GRANT ALL ON ALL TABLES IN SCHEMA oracle, public TO PUBLIC;
                  SET ROLE pg_signal_backend""")


def named(columns: list[str]) -> str:
    return ", ".join(f"{column} AS c{number}" for number, column in enumerate(columns))


def draw_grouping(dice: Random, rows: str, is_joined: bool) -> str:
    keys = dice.sample(KEYS + ["d.site"] * 8 * is_joined, dice.choice([0, 1, 1, 2]))
    keys = list(dict.fromkeys(keys))
    if keys and dice.random() < 0.08:
        return f"SELECT DISTINCT {named(keys)} {rows}"
    calls = dice.sample(CALLS + CALLS_OF_JOINS * is_joined, dice.randint(1, 2))
    grouping = ", ".join(str(number + 1) for number in range(len(keys)))
    distinct = dice.choice([""] * 6 + ["DISTINCT"])

    # Under grouping sets, the server's DISTINCT overlooks that a constant key can be NULL.
    if keys and not distinct and dice.random() < 0.35:
        grouping = dice.choice(["ROLLUP ({})", "CUBE ({})", "GROUPING SETS (({}), ())"]).format(
            grouping)
        calls.append(f"grouping({keys[0]})")
    having = dice.choice([""] * 5 + ["HAVING count(*) > o.i", "HAVING o.i > 0",
                                     "HAVING sum(f.v) > (SELECT o.i)"])
    end = dice.choice([""] * 5 + ["ORDER BY sum(f.v)", "ORDER BY 1 OFFSET 0", "LIMIT o.i + 9999"])
    return (f"SELECT {distinct} {named(keys + calls)} {rows} "
            f"{'GROUP BY ' * bool(keys)}{grouping} {having} {end}")


def draw_windows(dice: Random, rows: str) -> str:
    calls = [f"{call} OVER ({dice.choice(WINDOWS)})"
             for call in dice.sample(WINDOW_CALLS, dice.randint(1, 3))]
    return f"SELECT {named(calls + ['f.at', 'f.k'])} {rows}"


def draw_first_rows(dice: Random, rows: str) -> str:
    columns = dice.sample(["f.k", "f.at", "f.s", "f.v"], dice.randint(1, 3))
    order = ", ".join(f"{column} {dice.choice(['', '', 'DESC', 'NULLS FIRST'])}"
                      for column in columns)

    # A limit that is NULL only at first fails an assertion in the server's incremental sort.
    limit = dice.choice(["1", "coalesce(o.i, 3) + 7"])
    return f"SELECT {named(columns)} {rows} ORDER BY {order} LIMIT {limit}"


def draw_query(dice: Random) -> str:
    source = dice.choice(SOURCES).format(dice.choice(TABLES)) + " f"
    is_joined = dice.random() < 0.5
    conditions = dice.sample(CONDITIONS, dice.choice([0, 1, 1, 2]))
    rows = (f"FROM {dice.choice(JOINS).format(source) if is_joined else source} "
            f"{'WHERE ' * bool(conditions)}{' AND '.join(conditions)}")
    inner = dice.choice([draw_grouping(dice, rows, is_joined)] * 4
                        + [draw_windows(dice, rows), draw_first_rows(dice, rows)])
    if source == "w f" and dice.random() < 0.5:
        inner = f"WITH w AS (SELECT * FROM facts WHERE at < o.until) {inner}"
    whole = dice.choice(AROUND).format(inner, OUTER_COLUMNS)
    return ("WITH w AS (SELECT * FROM facts WHERE s IS NOT NULL), sites AS (TABLE dims) "
            + (f"SELECT * FROM ({whole}) recursion" if whole.startswith("WITH") else whole))


def run_in(server: Server, schema: str, settings: dict[str, int], sql: str) -> Outcome:
    server.run(f"DEALLOCATE ALL; BEGIN; SET LOCAL search_path = {schema}, public;"
               + "".join(f"SET LOCAL {name} = {value};" for name, value in settings.items()))
    outcome = server.attempt(sql)
    server.run("ROLLBACK")
    return outcome


def try_query(server: Server, dice: Random, tally: Counter[str]) -> None:
    query, way = draw_query(dice), dice.choice(WAYS)
    planner: dict[str, int] = {name: dice.random() < 0.8 for name in PLANNER}
    for settings in RARE_SETTINGS:
        planner |= settings if dice.random() < 0.2 else {}
    off, on = ({f"combine_calc.{name}": is_on for name in OURS} for is_on in (False, True))
    on["combine_calc.include_history"] = dice.random() < 0.2
    wanted = run_in(server, "oracle", planner | off, way.format(query))
    if (wanted.state or "").startswith(SYNTAX_OR_NAMES):
        return
    tally["queries"] += 1
    got = run_in(server, "public", planner | on, way.format(query))
    if got.is_internal_error() and got.message != wanted.message:
        raise Finding(str(got))
    if wanted.state:
        tally["errors of the stock plan"] += 1
        return
    if got.state or Counter(got.rows) != Counter(wanted.rows):
        raise Finding(f"got {got}: {list(Counter(got.rows) - Counter(wanted.rows))[:3]}\n"
                      f"wanted {wanted}: {list(Counter(wanted.rows) - Counter(got.rows))[:3]}")
    plan = run_in(server, "public", planner | on, f"EXPLAIN (VERBOSE) {query}")
    if plan.state:
        raise Finding(str(plan))
    tally.update(name for name, sign in SIGNS.items() if sign in str(plan.rows))


def run_seed(seed: int, tally: Counter[str]) -> None:
    dice, server = Random(seed), Server()
    create_tables(server, dice)
    if seed % 3 == 0:
        become_tenant(server, dice)
    setup = len(server.script)
    for _ in range(QUERIES_A_SEED):
        try:
            try_query(server, dice, tally)
        except Finding as finding:
            tally["findings"] += 1
            print(*server.script[:setup] * (tally["findings"] == 1), *server.script[setup:],
                  f"-- seed {seed}: {finding}", sep="\n", flush=True)
            break
        del server.script[setup:]
    server.connection.close()


def main() -> bool:
    first = int(sys.argv[1]) if len(sys.argv) > 1 else 1
    tally: Counter[str] = Counter()
    for seed in range(first, first + (int(sys.argv[2]) if len(sys.argv) > 2 else QUICK_SEEDS)):
        run_seed(seed, tally)
        print(f"seed {seed}", flush=True)
        tally["seeds"] += 1
    print(*(f"{count:8} {name}" for name, count in tally.most_common()), sep="\n")
    return not tally["findings"] and all(tally[name] for name in SIGNS)


if __name__ == "__main__":
    sys.exit(0 if main() else 1)
