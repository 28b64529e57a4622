"""A query gives the same rows with use_totals on and off, whatever totals there are."""

from common import Session, expect_same, main, some

QUERIES = 80
ZONES = ["UTC", "Europe/Paris", "Asia/Kolkata", "America/St_Johns", "Australia/Lord_Howe"]

# The floats are eighths, whose sums do not round.
KEPT = ["count(*)", "sum(v)", "avg(v)", "min(v)", "max(f)", "sum(f)", "calc_agg(f, at, id)",
        "calc_stats(v, id)", "bool_or(f > 9)", "last_by(name, id)", "count(v) FILTER (WHERE f > 5)"]
ASKED = KEPT + ["count(f)", "avg(f)", "min(f)", "max(v)", "count(v)", "variance(v)", "sum(v) + 1",
                "count(DISTINCT v)", "sum(id)", "max(k)", "calc_last(calc_agg(f, at, id))"]
TIMES = ["date_trunc('day', at)", "date_trunc('hour', at)", "date_trunc('week', at, '{zone}')",
         "date_trunc('month', at)", "at::date", "calc_bucket('1 day', at, '{zone}')",
         "calc_bucket('3 hours', at)", "calc_bucket('50 min', at)", "calc_bucket('1 hour', at)",
         "date_bin('5 hours', at, '2024-01-01 00:10Z')", "(at AT TIME ZONE '{zone}')::date",
         "extract(dow FROM at)"]
KEYS = ["k", "k", "name", "k % 2", "upper(name)", "label"]
CONDITIONS = ["k = 1", "k IN (0, 2)", "k IS NULL", "k > 100", "name <> 'nn'", "k % 2 = 0", "f > 1",
              "at IS NULL", "at IS NOT NULL", "at < now()", "k < (SELECT max(k) FROM labels)"]


def moment(dice):
    """Around 31 March, when Europe's clocks change."""
    step = dice.choice([1, 60, 3600, 86400])
    return f"(timestamptz '2024-03-24Z' + interval '{dice.randrange(15 * 86400 // step) * step} s')"


def new_rows(dice, count):
    rare = "CASE floor(random() * 60) WHEN 0 THEN NULL"
    return f"""SELECT nextval('ids'),
        {rare} WHEN 1 THEN (ARRAY['infinity', '-infinity'])[1 + n % 2]::timestamptz
        ELSE timestamptz '2024-03-25Z' + floor(random() * 12 * 288) * interval '5 min' END,
        {rare} ELSE floor(random() * 3) END, {rare} ELSE repeat('n', n % 2 + 1) END,
        {rare} ELSE floor(random() * 400)::int * 0.01 END, {rare} ELSE floor(random() * 80) / 8 END
        FROM setseed({dice.random()}), generate_series(1, {count}) n"""


def make_table(session, dice):
    is_partitioned = dice.random() < 0.5
    session.run("CREATE TABLE readings (id int, at timestamptz, k int, name text, v numeric, "
                "f float8)" + " PARTITION BY RANGE (at)" * is_partitioned)
    if is_partitioned:
        session.run("CREATE TABLE others PARTITION OF readings DEFAULT")
        for name, start, end in ("a", "03-20", "03-28 07:20"), ("b", "03-28 07:20", "04-02"):
            session.run(f"CREATE TABLE {name} PARTITION OF readings "
                        f"FOR VALUES FROM ('2024-{start}Z') TO ('2024-{end}Z')")
    session.run(f"CREATE SEQUENCE ids; INSERT INTO readings {new_rows(dice, 30000)};"
                "CREATE INDEX ON readings (at); ANALYZE readings;"
                "CREATE TABLE labels AS SELECT k / 2 k, k % 3 label FROM generate_series(0, 4) k")


def make_totals(session, dice):
    """Returns the condition that they all have."""
    where = dice.choice(["true", "true", "id % 5 > 0"])
    kept = ", ".join(f"{call} a{KEPT.index(call)}" for call in some(dice, KEPT, 9, 11))
    width, zone = dice.choice(["1 hour", "6 hours", "90 min"]), dice.choice(ZONES)
    totals = {"fine": f"SELECT k, name, calc_bucket('{width}', at, '{zone}') t, {kept}, "
                      "count(*) n, calc_agg(f, at, id) c "
                      f"FROM readings WHERE {where} GROUP BY 1, 2, 3",
              "daily": f"SELECT k, calc_bucket('1 day', t, '{zone}') t, sum(n) n, "
                       "calc_combine_agg(c) c FROM fine GROUP BY 1, 2",
              "weekly": f"SELECT calc_bucket('1 week', t, '{zone}'), calc_combine_agg(c) "
                        "FROM daily GROUP BY 1",
              "timeless": f"SELECT k, {kept} FROM readings WHERE {where} GROUP BY 1"}
    for name, query in totals.items():
        session.run(f"SELECT calc_totals_create('{name}', $${query}$$)")
    return where


def change(session, dice):
    session.run(dice.choice([
        f"INSERT INTO readings {new_rows(dice, 50)}",
        f"DELETE FROM readings WHERE id % 499 = {dice.randrange(499)}",
        f"UPDATE readings SET f = f + 1 WHERE id % 499 = {dice.randrange(499)} "
        "AND at > (SELECT coalesce(max(frozen_before), '-infinity') FROM calc_totals_status)",
        "SELECT calc_totals_refresh()",
        "SELECT calc_retire('readings', '2024-03-26 05:05Z', 'at')",
        "SELECT calc_totals_freeze('fine', '2024-03-27 12:00Z')"]))


def make_query(dice, where):
    keys = some(dice, KEYS, 0, 1) + [
        time.format(zone=dice.choice(ZONES)) for time in some(dice, TIMES, 0, 1)]
    calls = some(dice, dice.choice([ASKED, ["count(*)", "max(f)", "avg(f)", "count(f)"]]), 1, 3)
    conditions = [where] * (dice.random() < 0.95) + some(dice, CONDITIONS, 0, 1) + [
        f"at {operator} {moment(dice)}"
        for operator in (dice.choice([">", ">="]), dice.choice(["<", "<="])) if dice.random() < 0.5]
    is_correlated = dice.random() < 0.15
    columns = ", ".join(f"{item} c{number}" for number, item in enumerate(keys + calls))
    query = (f"SELECT {columns} FROM readings "
             + f"{dice.choice(['', 'LEFT'])} JOIN labels USING (k) " * ("label" in keys)
             + f"WHERE {' AND '.join(conditions + ['at <= until'] * is_correlated) or 'true'} "
             + f"GROUP BY {', '.join(keys)} " * bool(keys)
             + "HAVING count(*) > 20" * (dice.random() < 0.2))
    if is_correlated:
        return (f"SELECT * FROM (VALUES ({moment(dice)}), (NULL), ({moment(dice)})) ends (until), "
                f"LATERAL ({query}) q")
    return query


def test(dice, history):
    session = Session(history)
    make_table(session, dice)
    where = make_totals(session, dice)
    session.run("SET max_parallel_workers_per_gather = 0; BEGIN")
    used = 0
    for _ in range(QUERIES):
        if dice.random() < 0.2:
            session.run("COMMIT; BEGIN")
            change(session, dice)
        query = make_query(dice, where)

        # The plan is made in one zone, and run in another.
        session.run("SET combine_calc.use_totals = on")
        used += "Totals:" in session.plan(query)
        session.run(f"PREPARE cached AS SELECT whole::text FROM ({query}) whole;"
                    "EXPLAIN EXECUTE cached")
        session.vary(dice, {"timezone": ZONES, "work_mem": ["64kB", "4MB"]})
        got = sorted(row for row, in session.rows("EXECUTE cached"))
        session.run("DEALLOCATE cached; SET combine_calc.use_totals = off")
        expect_same(query, got, session.outcome(query))
    assert used > QUERIES / 10, f"only {used} queries were answered from totals"
    return f"{used} of {QUERIES} queries were answered from totals"


main(test, quick_seeds=2)
