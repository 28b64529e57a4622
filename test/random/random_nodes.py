"""CalcAggregate and CalcFrames give the stock plan's rows and errors, over messy tables."""

from common import Session, expect_same, main, some

QUERIES = 60


def one_of(*choices):
    """SQL that gives the first for most rows, and each of the others for a few."""
    rare = " ".join(f"WHEN {number} THEN {choice}" for number, choice in enumerate(choices[1:]))
    return f"CASE floor(random() * {{rarity}}) {rare} ELSE {choices[0]} END"


COLUMNS = {
    "k int": one_of("floor(random() * {keys})", "NULL", "-2147483648"),
    "b bool": one_of("random() < 0.3", "NULL"),
    "s text": one_of("repeat('x', id % 19) || id % {keys}", "NULL", "''", "repeat('long', 900)",
                     "(SELECT string_agg(md5(g::text), '') FROM generate_series(1, 200) g)"),
    "folded text COLLATE folding": one_of("chr(97 + id % 5)", "NULL", "'A'", "'B'"),
    "c char(3)": one_of("(id % 7)::text", "NULL"),
    "u uuid": one_of("md5((id % {keys})::text)::uuid", "NULL"),
    "at timestamptz": one_of("to_timestamp(1.7e9 + floor({moment}) * 600)", "NULL", "'infinity'",
                             "'-infinity'", "'1900-01-01'"),
    "d date": one_of("date '2024-01-01' + floor(random() * 99)::int", "NULL", "'infinity'"),
    "f float8": one_of("(random() - 0.3) * 10 ^ (id % 7)", "NULL", "'NaN'", "'-0'", "0", "1e140",
                       "'Infinity'", "5e-324"),
    "r float4": one_of("floor(random() * 50) / 8", "NULL", "'NaN'", "'-Infinity'"),
    "n numeric": one_of("round((random() * 40)::numeric, 1)", "NULL", "'NaN'", "1.000", "1",
                        "'Infinity'", "1e30 + id", "-1e-25"),
    "small int2": one_of("random() * 200 - 100", "NULL", "32767"),
    "big int8": one_of("(random() * 1e12)::int8", "NULL", "9223372036854775807", "-9e18::int8"),
    "span interval": one_of("id % 50 * interval '1 hour'", "NULL"),
    "list int[]": one_of("ARRAY[id % 3, id % 2]", "NULL", "'{{}}'"),
    "positive positive": one_of("1 + id % 9", "NULL"),
}

# Where equal values differ in their text, SQL leaves open which one a group shows.
KEYS = ["k", "b", "s", "c", "u", "d", "small", "list", "late", "positive", "id / 3", "s || 'y'",
        "calc_bucket('1 day', at)", "calc_bucket('7 hours', at, 'Europe/Paris')",
        "calc_bucket('1 month', at)", "calc_bucket('1 week', d)", "array_append(list, k)"]
LOOSE_KEYS = {"folded": 'lower(folded COLLATE "C")', "n": "trim_scale(n)", "r": "r + 0"}
NUMBERS = ["f", "r", "n", "small", "big", "k", "late", "positive", "f * 2", "n + 1", "100 / k"]
EXACT = ["n", "small", "big", "k", "late"]
ORDERED = ["at", "d", "s", "big", "span", "list", "c", "positive"]
CONDITIONS = ["k < 3", "k <> 1", "at >= '2023-11-16'", "at < now()", "f > 0.5", "r <= 'NaN'", "b",
              "n < 20", "s LIKE 'xx%'", "f IS NOT NULL", "small IS NULL", "id < 0", "late = 5",
              "(k = 1 OR f < 0)", "big > 5", "'2024-02-01' > d", "k IN (1, 2, 5)", "f >= 0",
              "k < (SELECT max(k) FROM few)", "k IN (SELECT k FROM few)", "small <> 3::int8",
              "at > date '2023-11-15'", "r > 2.5::float8"]
SOURCES = ["plain"] * 3 + ["split"] * 3 + [
    "plain JOIN few USING (k)", "plain LEFT JOIN few USING (k)", "(TABLE plain OFFSET 0) fenced"]
SETTINGS = {
    "work_mem": ["64kB", "64kB", "256kB", "4MB"],
    "max_parallel_workers_per_gather": [0, 0, 2],
    "parallel_leader_participation": ["on", "off"],
    "enable_partitionwise_aggregate": ["off", "off", "on"],
    "enable_incremental_sort": ["on", "off"],
    "enable_seqscan": ["on", "on", "on", "off"],
}


def make_tables(session, dice):
    columns = dice.sample(list(COLUMNS), len(COLUMNS))
    shape = {"rarity": dice.choice([9, 60, 3000, 10 ** 9]), "keys": dice.choice([3, 40, 2000]),
             "moment": dice.choice(["id", "id / 3", "random() * 5000"])}
    names = ", ".join(column.split()[0] for column in columns)
    icu = session.value("SELECT count(*) FROM pg_collation WHERE collname = 'und-x-icu'")
    folding = "(provider = icu, locale = 'und-u-ks-level2', deterministic = false)"
    session.run(f"""
        CREATE COLLATION folding {folding if icu else 'FROM "C"'};
        CREATE DOMAIN positive AS int CHECK (VALUE > 0);
        CREATE TABLE plain (id int NOT NULL, gone text, {', '.join(columns)});
        SELECT setseed({dice.random()});
        INSERT INTO plain (id, gone, {names})
        SELECT id, 'x', {', '.join(COLUMNS[column].format(**shape) for column in columns)}
        FROM generate_series(1, {dice.choice([400, 3000, 7000])}) id;
        ALTER TABLE plain DROP gone, ADD late int DEFAULT 5;
        UPDATE plain SET late = nullif(id % 4, 0) WHERE id % 50 = 0;
        DELETE FROM plain WHERE id % 31 = 0;
        CREATE INDEX ON plain (at);
        CREATE TABLE few AS SELECT generate_series(0, 7) AS k;
        CREATE TABLE split (LIKE plain) PARTITION BY LIST (k);
        CREATE TABLE ones PARTITION OF split FOR VALUES IN (1);
        CREATE TABLE rest PARTITION OF split DEFAULT;
        CREATE TABLE backwards (late int, {', '.join(reversed(columns))}, id int NOT NULL);
        ALTER TABLE split ATTACH PARTITION backwards FOR VALUES IN (0, 2, NULL);
        INSERT INTO split TABLE plain;
        SET parallel_setup_cost = 0; SET parallel_tuple_cost = 0;
        SET min_parallel_table_scan_size = 0;
        SET combine_calc.accelerate_aggregates = on""")
    session.run(dice.choice(["VACUUM ANALYZE", "ANALYZE", "ANALYZE few"]))


def any_order_calls(dice):
    number, exact, ordered = dice.choice(NUMBERS), dice.choice(EXACT), dice.choice(ORDERED)
    key = dice.choice(["at", "id", "d", "at, id", "d, small"])
    return [f"calc_agg({number}, {key})", f"calc_agg({number}, at)", f"calc_stats({number}, {key})",
            f"calc_sketch({number}, {key})", "calc_agg(s, id)", "count(*)", f"count({number})",
            f"sum({exact})", f"avg({exact})", f"min({ordered})", f"max({ordered})", "sum(span)",
            f"first_by({ordered}, id)", f"last_by({number}, -id)", f"sliding_sum({number})",
            f"sliding_avg({number})", f"sliding_max({ordered})", f"sliding_stddev({number})",
            f"calc_combine_agg(calc_of({number}, id))"]


def one_order_calls(dice):
    number = dice.choice(NUMBERS)
    return [f"{name}({number})" for name in ("calc_agg", "sum", "avg", "min", "max", "sliding_min")]


def choose_calls(dice, calls):
    return [call + (f" FILTER (WHERE {dice.choice(CONDITIONS)})" if dice.random() < 0.1 else "")
            for call in some(dice, calls, 1, 4)]


def rows_to_read(dice, source):
    return f"FROM {source} WHERE {' AND '.join(some(dice, CONDITIONS, 0, 2)) or 'true'}"


def grouping(session, dice):
    keys = some(dice, KEYS + list(LOOSE_KEYS), 0, 3)
    source = dice.choice(SOURCES)
    calls = any_order_calls(dice)
    in_one_order = dice.random() < 0.3 and not set(keys) & set(LOOSE_KEYS)
    session.run(f"SET enable_sort = {not in_one_order}")
    if in_one_order:
        session.run("SET max_parallel_workers_per_gather = 0; SET enable_seqscan = on;"
                    "SET enable_partitionwise_aggregate = off; SET enable_incremental_sort = off")
        source = dice.choice(["plain", "split"])
        calls = calls[:4] + one_order_calls(dice)
    shown = [LOOSE_KEYS.get(key, key) for key in keys] + choose_calls(dice, calls)
    rows = rows_to_read(dice, source)
    if in_one_order and any(call.startswith(("min(", "max(", "sliding_min(")) for call in shown):
        # Which of 1 and 1.000 they show follows the order, and only such a call has that kept.
        shown.append("calc_agg(id)")
    if in_one_order:
        rows = rows.replace("k IN (SELECT k FROM few)", "true")
    return (f"SELECT ROW({', '.join(shown)})::text {rows} /* outer */ "
            f"GROUP BY {', '.join(keys) or '()'} {dice.choice(['', '', 'HAVING count(*) > 2'])}")


def window(session, dice):
    def direction():
        return dice.choice(["", "", " DESC", " NULLS FIRST", " DESC NULLS LAST"])

    partition = some(dice, KEYS + list(LOOSE_KEYS), 0, 2)
    calls = any_order_calls(dice) + [
        "sliding_median(r)", "sliding_count_distinct(s)", "sliding_percentile(small, 0.9)"]
    if dice.random() < 0.5:
        order = [key + direction() for key in some(dice, ["at", "f", "r", "b", "n"], 0, 2) + ["id"]]
        start = dice.choice(["UNBOUNDED", 0, 1, 7, 150, "(SELECT 20)"])
        frame = dice.choice([f"ROWS {start} PRECEDING"] * 9 + ["ROWS CURRENT ROW"])
        calls += one_order_calls(dice)
    else:
        key, offset = dice.choice([("at", "'3 hours'"), ("at", "'1 day'"), ("d", "'2 days'"),
                                   ("r", "0.5"), ("n", "1.5"), ("small", "4"), ("small", "0"),
                                   ("small", "-1"), ("f", "'Infinity'"), ("big", "1e10::int8")])
        order = [key + direction()] if dice.random() < 0.9 else []
        frame = dice.choice([f"RANGE {offset} PRECEDING"] * 3 * len(order)
                            + ["RANGE CURRENT ROW", ""])
    session.run("SET enable_sort = on")
    shown = some(dice, ["s", "n", "list", "f"], 0, 2) + [
        f"{call} OVER w" for call in choose_calls(dice, calls) + ["last_by(id, id)"]]
    clauses = [f"{name} BY {', '.join(keys)}"
               for name, keys in (("PARTITION", partition), ("ORDER", order)) if keys]
    return (f"SELECT md5(ROW(id, {', '.join(shown)})::text) "
            f"{rows_to_read(dice, dice.choice(SOURCES))} /* outer */ "
            f"WINDOW w AS ({' '.join(clauses)} {frame}) "
            f"ORDER BY {', '.join(partition + order + ['id'])}")


def rescanned(query):
    inner = query.replace("/* outer */", "AND k <> again")
    return f"SELECT again, q FROM generate_series(0, 2) again, LATERAL ({inner} OFFSET 0) q"


def test(dice, history):
    session = Session(history)
    make_tables(session, dice)
    set_up, used = len(history), 0
    for _ in range(QUERIES):
        del history[set_up:]
        session.vary(dice, SETTINGS)
        make = dice.choice([grouping, window])
        query = make(session, dice)
        query = rescanned(query) if dice.random() < 0.15 else query
        outcomes = []
        for state in "off", "on":
            session.run(f"SET combine_calc.enable_batch_agg = {state};"
                        f"SET combine_calc.enable_frame_scan = {state}")
            history.append(f"{query};")
            outcomes.append(session.outcome(query, ordered=make is window))
        expect_same(query, outcomes[1], outcomes[0])
        used += "Custom Scan (Calc" in session.plan(query)
    assert used > QUERIES / 3, f"only {used} queries ran in our nodes"
    return f"{used} of {QUERIES} queries ran in our nodes"


main(test, quick_seeds=4)
