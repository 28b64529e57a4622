"""Groupings as people write them, on wide rows with NULLs, text and numeric.

They have the shapes of TSBS, h2o, TPC-H Q1 and Q6, ClickBench and RTABench. The tables are our own.
"""

import os

from duckdb_peer import DuckDB
from harness import Session


def noise(salt: int, modulus: int) -> str:
    """From 0 up to the modulus, for row n."""
    return f"(abs(hashint8extended(n, {salt}) >> 1) % {modulus})"


def word(salt: int, words: str) -> str:
    return f"(ARRAY{words.split()})[1 + {noise(salt, len(words.split()))}]"


def often_null(salt: int, value: str) -> str:
    return f"CASE WHEN {noise(salt, 10)} > 0 THEN {value} END"


def tables(rows: int) -> dict[str, tuple[int, str]]:
    """Each one's rows and columns. Times span about a month, whatever the size."""
    at = f"timestamp '2024-02-20' + n * {2_600_000 / rows} * interval '1 s'"
    usages = ", ".join(f"{often_null(n, f'{noise(20 + n, 10000)} / 100::float8')} AS usage{n}"
                       for n in range(8))
    return {
        "hosts": (200, f"""n::int AS host, 'region-' || n % 9 AS region,
            {word(1, 'arm x86')} AS arch"""),
        "metrics": (rows, f"""({at})::timestamptz AS "at", (1 + n % 200)::int AS host,
            'host-' || (1 + n % 200) AS hostname, {usages},
            {word(2, 'ok ok ok warn down')} AS state"""),
        "samples": (rows, f"""'id' || {noise(1, 100)} AS few, 'id' || {noise(2, 100)} AS other,
            'id' || {noise(3, rows // 100)} AS many, {noise(4, 100)}::int AS small,
            {noise(5, rows // 100)}::int AS large, {often_null(6, noise(7, 5))}::int AS v1,
            {noise(8, 15)}::int AS v2, {noise(9, 10**8)} / 1e6::float8 AS v3"""),
        "items": (rows, f"""n / 4 AS sale, {noise(1, 5000)}::int + 1 AS product,
            ({noise(2, 50)} + 1)::numeric(15, 2) AS quantity,
            ({noise(3, 10**7)} / 100.0)::numeric(15, 2) AS price,
            ({noise(4, 11)} / 100.0)::numeric(15, 2) AS discount,
            ({noise(5, 9)} / 100.0)::numeric(15, 2) AS tax, {word(6, 'A N R')} AS flag,
            {word(7, 'F O')} AS status, date '2018-01-01' + {noise(8, 2500)}::int AS shipped,
            {often_null(9, word(10, 'air rail ship truck'))} AS mode, md5(n::text) AS remark"""),
        "products": (5000, f"""n::int AS product, 'category ' || n % 25 AS category,
            ({noise(1, 9000)} / 100.0)::numeric(9, 2) AS cost"""),
        "visits": (rows, f"""n AS id, {at} AS "at", {noise(1, rows // 6)} * 7919 AS visitor,
            ({noise(2, 60)} * {noise(3, 60)} / 16)::int AS region,
            'https://' || {word(4, 'shop news mail maps')} || '.example/Page/'
                || {noise(5, 500)} AS url,
            {often_null(6, f"'from-' || md5({noise(7, rows // 2)}::text)")} AS referrer,
            CASE WHEN {noise(8, 8)} = 0 THEN 'phrase ' || {noise(9, rows // 40)}
                ELSE '' END AS phrase,
            (800 + {noise(10, 1200)})::smallint AS width, {noise(11, 3)} = 0 AS is_mobile,
            {often_null(12, noise(13, 5000))}::int AS delay,
            {noise(14, 50)}::smallint AS engine"""),
    }


HOUR = "date_trunc('hour', \"at\")"
CASES = {
    "monitoring: by host and hour": f"SELECT host, {HOUR}, avg(usage0) FROM metrics GROUP BY 1, 2",
    "monitoring: eight means by name and day":
        "SELECT hostname, date_trunc('day', \"at\"), "
        + ", ".join(f"avg(usage{n})" for n in range(8)) + " FROM metrics GROUP BY 1, 2",
    "monitoring: peaks of three hosts by minute":
        "SELECT date_trunc('minute', \"at\"), max(usage1), max(usage5) FROM metrics "
        "WHERE hostname IN ('host-3', 'host-70', 'host-141') GROUP BY 1",
    "monitoring: a dashboard's floor of the epoch":
        "SELECT floor(extract(epoch FROM \"at\") / 900) * 900, avg(usage2), min(usage2) "
        "FROM metrics GROUP BY 1",
    "monitoring: by weekday and hour":
        "SELECT extract(isodow FROM \"at\"), extract(hour FROM \"at\"), avg(usage0 + usage1) "
        "FROM metrics GROUP BY 1, 2",
    "monitoring: states by date":
        "SELECT \"at\"::date, count(*) FILTER (WHERE state = 'down'), bool_or(usage3 > 99.9), "
        "sum(CASE WHEN usage4 > 90 THEN 1 ELSE 0 END) FROM metrics GROUP BY 1",
    "monitoring: by the hosts' region":
        f"SELECT region, {HOUR}, max(usage0), avg(coalesce(usage1, 0)) "
        "FROM metrics JOIN hosts USING (host) GROUP BY 1, 2",
    "samples: a sum by text": "SELECT few, sum(v1) FROM samples GROUP BY 1",
    "samples: by two texts": "SELECT few, other, sum(v1) FROM samples GROUP BY 1, 2",
    "samples: by many texts": "SELECT many, sum(v1), avg(v3) FROM samples GROUP BY 1",
    "samples: three means": "SELECT small, avg(v1), avg(v2), avg(v3) FROM samples GROUP BY 1",
    "samples: a range by many integers": "SELECT large, max(v1) - min(v2) FROM samples GROUP BY 1",
    "samples: deviations": "SELECT small, stddev(v3), var_pop(v2) FROM samples GROUP BY 1",
    "samples: a group for each row":
        "SELECT few, other, many, small, large, sum(v3), count(*) FROM samples "
        "GROUP BY 1, 2, 3, 4, 5",
    "sales: a pricing summary":
        "SELECT flag, status, sum(quantity), sum(price), sum(price * (1 - discount)), "
        "sum(price * (1 - discount) * (1 + tax)), avg(quantity), avg(discount), count(*) "
        "FROM items WHERE shipped <= date '2024-09-01' GROUP BY 1, 2",
    "sales: what discounts cost":
        "SELECT sum(price * discount) FROM items WHERE shipped >= date '2020-01-01' "
        "AND shipped < date '2021-01-01' AND discount BETWEEN 0.05 AND 0.07 AND quantity < 24",
    "sales: by year and mode":
        "SELECT extract(year FROM shipped), coalesce(mode, 'none'), stddev(price), "
        "sum(CASE WHEN flag = 'R' THEN price ELSE 0 END) FROM items GROUP BY 1, 2",
    "sales: the margin by category":
        "SELECT category, sum(price - cost * quantity), count(*) "
        "FROM items JOIN products USING (product) GROUP BY 1",
    "sales: products sold in some categories":
        "SELECT category, count(DISTINCT items.product), sum(quantity) FROM items "
        "JOIN products USING (product) WHERE cost > 45 GROUP BY 1",
    "sales: large ones":
        "SELECT sale, sum(quantity) FROM items GROUP BY 1 HAVING sum(quantity) > 180",
    "visits: a count with a filter": "SELECT count(*), avg(width) FROM visits WHERE engine <> 0",
    "visits: thirty sums":
        "SELECT " + ", ".join(f"sum(width + {n})" for n in range(30)) + " FROM visits",
    "visits: visitors": "SELECT count(DISTINCT visitor) FROM visits",
    "visits: visitors by region":
        "SELECT region, count(*), avg(width), count(DISTINCT visitor) FROM visits GROUP BY 1",
    "visits: top phrases":
        "SELECT phrase, count(*) FROM visits WHERE phrase <> '' GROUP BY 1 "
        "ORDER BY 2 DESC, 1 LIMIT 10",
    "visits: top visitors":
        "SELECT visitor, count(*) FROM visits GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 10",
    "visits: top referrers":
        "SELECT referrer, count(*) FROM visits GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 10",
    "visits: by site":
        "SELECT split_part(lower(url), '/', 3), avg(length(url)), max(delay) "
        "FROM visits GROUP BY 1",
    "visits: some pages by the minute":
        "SELECT date_trunc('minute', \"at\"), count(*) FROM visits "
        "WHERE url LIKE '%news%' AND NOT is_mobile GROUP BY 1",
    "visits: by class of delay":
        "SELECT CASE WHEN delay < 100 THEN 'fast' WHEN delay < 1000 THEN 'fair' ELSE 'slow' END, "
        "is_mobile, count(*), min(\"at\") FROM visits GROUP BY 1, 2",
}
JOINS = {
    "by bands of quantity":
        "SELECT low, sum(price), count(*) FROM items JOIN generate_series(0, 50, 10) low "
        "ON quantity >= low AND quantity < low + 10 GROUP BY 1",
    "a calendar, with days that have no rows":
        "SELECT day, count(host), max(usage0) "
        "FROM generate_series(timestamptz '2024-02-01', '2024-03-31', '1 day') day "
        "LEFT JOIN metrics ON date_trunc('day', \"at\") = day GROUP BY 1",
    "every product, sold or not":
        "SELECT product, category, count(sale), sum(price) "
        "FROM products LEFT JOIN items USING (product) GROUP BY 1, 2",
    "by a column of a large table":
        "SELECT region, sum(price) FROM items JOIN visits ON visits.id = product GROUP BY 1",
    "at the cost in a small table":
        "SELECT category, sum(quantity * cost) FROM items JOIN products USING (product) GROUP BY 1",
}
DUCKDB_TYPES = {"timestamp with time zone": "timestamp"}


def load(session: Session, duckdb: DuckDB, rows: int) -> None:
    """The session must be in UTC. DuckDB gets times without a zone, on which it is faster."""
    file = f"{os.environ['SCRATCH']}/suite.csv"
    for table, (count, columns) in tables(rows).items():
        session.run(f"CREATE UNLOGGED TABLE {table} AS SELECT {columns} "
                    f"FROM generate_series(1::bigint, {count}) n; VACUUM ANALYZE {table}")
        if not duckdb.is_there():
            continue
        described = session.run(
            "SELECT attname, format_type(atttypid, atttypmod) FROM pg_attribute "
            f"WHERE attrelid = '{table}'::regclass AND attnum > 0 ORDER BY attnum")
        declared = ", ".join(f'"{name}" {DUCKDB_TYPES.get(kind, kind)}' for name, kind
                             in (line.split("|") for line in described.splitlines()))
        session.run(f"COPY {table} TO '{file}' (FORMAT csv, NULL 'null')")
        duckdb.seconds(f"CREATE TABLE {table} ({declared}); "
                       f"COPY {table} FROM '{file}' (HEADER false, NULLSTR 'null')")
        os.remove(file)


def index(session: Session) -> None:
    """Each table gets one column index, of all but its long text."""
    for table in tables(1):
        columns = session.run(f"""
            SELECT string_agg(quote_ident(attname), ', ' ORDER BY attnum) FROM pg_attribute
            WHERE attrelid = '{table}'::regclass AND attnum > 0
              AND attname NOT IN ('remark', 'referrer')""")
        session.run(f"CREATE INDEX {table}_packed ON {table} USING calc ({columns})")
    session.run("CREATE INDEX ON visits USING calc (referrer)")


def drop(session: Session) -> None:
    session.run(f"DROP TABLE {', '.join(tables(1))}")
