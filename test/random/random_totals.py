"""Three connections write while history is retired, erased, imported and carried, through
cancelled calls, crashes and restores. Every view still equals its query over all its rows."""

import os
import re
import signal
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import psycopg
from common import DATABASE, Session, expect_same, main

STEPS = 120
DAYS = 5
HOURLY = ("count(*) n, sum(v) total, avg(v) mean, min(f) low, max(v) high, sum(f) float_total, "
          "calc_agg(v, at, id) c")
OF_TIER = ("sum(n) n, sum(total) total, min(low) low, max(high) high, "
           "sum(float_total) float_total, calc_combine_agg(c) c")

# Each has the columns k and t. {rows} is the source, or for the oracle every row it ever had.
VIEWS = {
    "hourly": f"SELECT k, calc_bucket('1 hour', at) t, {HOURLY} FROM {{rows}} GROUP BY 1, 2",
    "named": "SELECT length(name) k, name, calc_bucket('1 day', at, 'Asia/Kolkata') t, "
             "calc_sketch(f, id) s, first_by(name || v, id) one, variance(v), bool_and(v > 2), "
             "max(v) - min(v) spread, count(v) FILTER (WHERE f > 3) FROM {rows} "
             "WHERE id % 7 <> 0 GROUP BY 2, 3 HAVING count(*) > 1",
    "overall": "SELECT 1 k, max(at) t, count(*), sum(v), bit_or(id) FROM {rows}",
    "joined": "SELECT label k, calc_bucket('12 hours', at) t, count(*), avg(v), max(f) "
              "FROM {rows} LEFT JOIN labels USING (k) GROUP BY 1, 2",
}
RECOMPUTED = ("SELECT k, calc_bucket('1 day', at) t, count(DISTINCT v), sum(v), "
              "string_agg(id::text, ',' ORDER BY id) FROM {rows} GROUP BY 1, 2")
TIERS = {"daily": ("hourly", "k", "1 day"), "weekly": ("daily", "k % 2", "1 week")}

# For an erasure: whether a view has the key k, and the end of the bucket that a row is in.
KEYS = {"hourly": (True, "calc_bucket('1 hour', at) + '1 hour'"),
        "named": (False, "calc_bucket('1 day', at, 'Asia/Kolkata') + '24 hours'"),
        "overall": (False, "NULL"),
        "joined": (True, "calc_bucket('12 hours', at) + '12 hours'")}
HEIR = ("SELECT k % 2 k, calc_bucket('1 week', at) t, count(*), sum(v), min(f), avg(v), "
        "calc_agg(v, at, id) FROM {rows} WHERE k <> 4 GROUP BY 1, 2")

WAYS_TO_READ = [
    "TABLE {view}",
    "SELECT * FROM {view} WHERE k = {k} AND t = calc_bucket('1 hour', {time})",
    "SELECT * FROM {view} WHERE k IS NULL OR t IS NULL",
    "SELECT t FROM {view} WHERE k = {k} ORDER BY t DESC LIMIT 1",
    "SELECT k, t FROM {view} ORDER BY t DESC, k DESC LIMIT 7",
    "SELECT min(t), max(t) FROM {view}",
    "SELECT * FROM {view} WHERE k IN (0, {k}) AND t >= {time} AND t < {time} + '30 hours'",
    "SELECT v.* FROM labels l JOIN {view} v ON v.k = l.k AND l.label = 1",
    "SELECT * FROM labels l, LATERAL (SELECT t FROM {view} WHERE k = l.k ORDER BY t LIMIT 2) v",
]


def day(number):
    return f"(timestamptz '2024-03-01' + {number} * interval '1 day')"


class Undo(Exception):
    """The call was rightly refused, or left what the oracle cannot know."""


class Test:
    def __init__(self, dice, history):
        self.dice, self.history = dice, history
        self.is_partitioned = dice.random() < 0.7
        self.views = dict(VIEWS)
        self.has_history = dice.random() < 0.8
        if not self.has_history:
            self.views["recomputed"] = RECOMPUTED
        self.prepared = set()
        self.detached = set()
        self.tiers_differ = False  # from what the history of the view below adds up to
        self.calls = {}
        self.connect()
        self.create()

    def connect(self):
        self.admin = Session(self.history, "admin")
        self.writers = [Session(self.history, f"writer {number}") for number in range(3)]
        self.admin.run("SET lock_timeout = '3s'")
        for session in self.writers:
            session.run("SET lock_timeout = '3s'; SET combine_calc.auto_refresh_rows = "
                        f"{self.dice.choice([0, 0, 20])}")

    def create(self):
        run = self.admin.run
        run("CREATE TABLE readings (id int, at timestamptz, k int, name text, v numeric, f float8)"
            + " PARTITION BY RANGE (at)" * self.is_partitioned)
        run("CREATE TABLE gone (of_view text, LIKE readings); CREATE TABLE staged (LIKE readings);"
            "CREATE TABLE labels AS SELECT k, k % 2 label FROM generate_series(0, 3) k;"
            "CREATE SEQUENCE ids")
        if self.is_partitioned:
            run("CREATE TABLE others PARTITION OF readings DEFAULT")
            for number in range(DAYS):
                run(f"CREATE TABLE day_{number} PARTITION OF readings {self.bounds(number)}")
        if self.dice.random() < 0.7:
            run("CREATE INDEX ON readings (k, at)")
        run(f"INSERT INTO readings {self.new_rows(0, 300)}")
        for name in [*self.views, *TIERS]:
            run(f"SELECT calc_totals_create('{name}', $${self.definition(name)}$$, "
                f"populate => {self.dice.random() < 0.8})")

    def definition(self, name, rows=None):
        if name in self.views:
            return self.views[name].format(rows=rows or "readings")
        lower, key, width = TIERS[name]
        lower = f"({self.definition(lower, rows)}) lower" if rows else lower
        return (f"SELECT {key} k, calc_bucket('{width}', t) t, {OF_TIER} "
                f"FROM {lower} GROUP BY 1, 2")

    def rows_of(self, name):
        return ("(TABLE readings UNION ALL SELECT id, at, k, name, v, f "
                f"FROM gone WHERE of_view = '{name}') readings")

    def oracle(self, name):
        return self.definition(name, self.rows_of(name))

    def bounds(self, number):
        return f"FOR VALUES FROM ({day(number)}) TO ({day(number + 1)})"

    def time(self):
        return day(self.dice.randrange(-4, DAYS * 16) / 16)

    def new_rows(self, writer, count):
        """A writer changes only the rows of its own ids, so that none has a reason to wait."""
        rare = "CASE floor(random() * 40) WHEN 0 THEN NULL"
        return (f"SELECT nextval('ids') * 3 + {writer}, "
                f"{rare} ELSE {day(f'floor(random() * {DAYS * 32} - 4) / 32')} END, "
                f"{rare} ELSE floor(random() * 5) END, "
                f"{rare} WHEN 1 THEN repeat(md5('wide'), 90) "
                "ELSE repeat('n', (random() * 3)::int) END, "
                f"{rare} WHEN 1 THEN 'NaN' ELSE trim_scale(floor(random() * 40)::int / 4.0) END, "
                f"{rare} ELSE floor(random() * 80) / 8 END "
                f"FROM setseed({self.dice.random()}), generate_series(1, {count})")

    def write(self, number):
        dice, session = self.dice, self.writers[number]
        mine = f"id % 3 = {number} AND " + dice.choice(
            [f"id % 11 = {dice.randrange(11)}", f"id % 101 = {dice.randrange(101)}",
             f"k = {dice.randrange(5)} AND at > {self.time()}"])
        change = dice.choice(["v = v + 1", "f = f - 2", "k = (k + 1) % 5", "name = 'n'", "v = NULL",
                              "at = at + '7 hours'", "v = 2.5, f = 1", "k = k"])
        rows = self.new_rows(number, dice.choice([1, 1, 5, 60]))
        if dice.random() < 0.1:
            lines = session.run(f"SELECT id::int, at, k::int, name, v, f FROM ({rows}) "
                                "new (id, at, k, name, v, f)")
            with session.connection.cursor().copy("COPY readings FROM STDIN") as copy:
                for line in lines:
                    copy.write_row(line)
            return
        session.run(dice.choice([
            f"INSERT INTO readings {rows}", f"INSERT INTO readings {rows}",
            f"UPDATE readings SET {change} WHERE {mine}", f"DELETE FROM readings WHERE {mine}",
            f"WITH old AS (DELETE FROM readings WHERE {mine}) INSERT INTO readings {rows}",
            f"MERGE INTO readings r USING (SELECT id FROM readings WHERE {mine} "
            f"UNION SELECT nextval('ids') * 3 + {number}) s ON r.id = s.id "
            f"WHEN MATCHED AND s.id % 2 = 0 THEN DELETE WHEN MATCHED THEN UPDATE SET {change} "
            f"WHEN NOT MATCHED THEN INSERT VALUES (s.id, {self.time()}, 1, 'n', 1, 1)"]))

    def step_writer(self):
        dice, number = self.dice, self.dice.randrange(3)
        session = self.writers[number]
        if number in self.prepared:
            self.finish_prepared(number)
        elif not session.is_in_transaction() and dice.random() < 0.5:
            level = dice.choice(["READ COMMITTED", "REPEATABLE READ"])
            session.run(f"BEGIN ISOLATION LEVEL {level}; SELECT; SAVEPOINT here")
        elif dice.random() < 0.1:
            self.refresh(session, f"'{dice.choice([*self.views, *TIERS])}'")
        elif not session.is_in_transaction() or dice.random() < 0.6:
            try:
                self.write(number)
            except psycopg.errors.SerializationFailure as error:
                assert re.search("concurrent (update|delete)", str(error)), \
                    "only the source's own rows can conflict"
                session.run("ROLLBACK")
        elif dice.random() < 0.15:
            session.run(f"PREPARE TRANSACTION 'writer {number}'")
            self.prepared.add(number)
        else:
            session.run(dice.choice(["COMMIT", "COMMIT", "ROLLBACK", "SAVEPOINT here",
                                     "ROLLBACK TO here", "RELEASE here; SAVEPOINT here"]))

    def refresh(self, session, name):
        """Unless it would wait for an open refresh, or keep a lock from repairing a trigger."""
        is_taken, would_repair = self.admin.rows("""
            SELECT EXISTS (SELECT FROM pg_locks LEFT JOIN pg_stat_activity USING (pid)
                           WHERE locktype = 'object' AND classid = 'pg_class'::regclass
                             AND objsubid = 0 AND state IS DISTINCT FROM 'active'),
                   EXISTS (SELECT FROM pg_trigger WHERE tgname LIKE '%calc' AND tgenabled = 'O'
                                                    AND tgtype & 1 = 1)""")[0]
        if not is_taken and not (would_repair and session.is_in_transaction()):
            session.run(f"SELECT calc_totals_refresh({name})")

    def finish_prepared(self, number):
        self.admin.run(f"{self.dice.choice(['COMMIT', 'ROLLBACK'])} PREPARED 'writer {number}'")
        self.prepared.remove(number)

    def leave_only_snapshots(self):
        """Ends what holds locks, and returns a connection whose snapshot is then old."""
        for number in sorted(self.prepared):
            self.finish_prepared(number)
        for session in self.writers:
            if session.is_in_transaction():
                session.run("COMMIT")
        old = self.dice.choice(self.writers)
        old.run("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT; SAVEPOINT here")
        return old

    def partitions(self):
        return [name for name, in self.admin.rows(
            "SELECT inhrelid::regclass::text FROM pg_inherits "
            "WHERE inhparent = 'readings'::regclass ORDER BY 1")]

    def change_tables(self):
        dice, run = self.dice, self.admin.run
        old = self.leave_only_snapshots()
        table = dice.choice(self.partitions() or ["readings"])
        if self.detached and dice.random() < 0.7:
            table = self.detached.pop()
            number = int(table[-1])

            # An older snapshot would see rows that the server prunes with their partition.
            run(f"DELETE FROM others WHERE at >= {day(number)} AND at < {day(number + 1)}")
            old.run("COMMIT AND CHAIN; SELECT; SAVEPOINT here")
            run(f"ALTER TABLE readings ATTACH PARTITION {table} {self.bounds(number)}")
        elif table.startswith("day") and not self.detached and dice.random() < 0.5:
            run(f"ALTER TABLE readings DETACH PARTITION {table}; UPDATE {table} SET v = v + 1")
            self.detached.add(table)
        else:
            run(dice.choice([
                f"TRUNCATE {table}", f"VACUUM FULL {table}",
                f"TRUNCATE {table}; INSERT INTO readings {self.new_rows(0, 50)}",
                f"ALTER TABLE {table} DISABLE TRIGGER USER; UPDATE {table} SET f = f + 1;"
                f"ALTER TABLE {table} ENABLE TRIGGER USER"]))

    def attempt(self, change, timeout=0):
        """One transaction changes both the totals and what the oracle has, or neither."""
        run = self.admin.run
        try:
            run(f"BEGIN; SET LOCAL statement_timeout = {timeout}")
            then = change()
            run("COMMIT")
            outcome = change.__name__
            if then:
                then()
        except (psycopg.errors.QueryCanceled, Undo) as error:
            run("ROLLBACK")
            outcome = "undone" if isinstance(error, Undo) else "cancelled"
        self.calls[outcome] = self.calls.get(outcome, 0) + 1

    def beside_writer(self, change):
        """Its rows are later than any that are retired."""
        def write():
            while not is_over.wait(0.002):
                writer.rows(f"INSERT INTO readings VALUES (nextval('ids') * 3, {day(DAYS + 1)}, "
                            "1, 'n', 1, 1)")

        writer, is_over = Session([]), threading.Event()
        with ThreadPoolExecutor(1) as pool:
            writing = pool.submit(write)
            try:
                self.attempt(change, self.dice.choice([0, 0, 0, 30]))
            finally:
                is_over.set()
            writing.result()
        writer.connection.close()

    def keeping_snapshot(self, change):
        """An older snapshot gets what it got before, or a serialization error. But as for any
        view, it gets the newest definition."""
        old = self.leave_only_snapshots()
        before = {name: old.outcome(f"TABLE {name}") for name in [*self.views, *TIERS]}
        old.run("ROLLBACK TO here")
        self.beside_writer(change)
        for name, rows in before.items():
            try:
                if change == self.narrow:
                    rows = old.outcome(self.oracle(name))
                expect_same(f"TABLE {name}", old.outcome(f"TABLE {name}"), rows)
            except psycopg.errors.SerializationFailure:
                old.run("ROLLBACK TO here")
        old.run("ROLLBACK")

    def unless_tiers_differ(self, sql):
        """That is the one reason for which these calls may be refused."""
        try:
            self.admin.run(sql)
        except psycopg.errors.ObjectNotInPrerequisiteState as error:
            assert self.tiers_differ, error
            raise Undo from error

    def note_tiers_differ(self):
        self.tiers_differ = True

    def retire(self):
        moment = self.time()
        self.admin.run(f"INSERT INTO gone SELECT * FROM unnest(ARRAY{[*self.views, *TIERS]}), "
                       f"readings WHERE at < {moment}; "
                       f"SELECT calc_retire('readings', {moment}, 'at')")

    def expire(self):
        name, moment = self.dice.choice(["hourly", *TIERS]), self.time()
        width = TIERS[name][2] if name in TIERS else "1 hour"
        self.admin.run(f"DELETE FROM gone WHERE of_view = '{name}' "
                       f"AND calc_bucket('{width}', at) + '{width}' <= {moment};"
                       f"SELECT calc_totals_expire('{name}', {moment})")
        return self.note_tiers_differ

    def staged_as_history(self):
        """A mean cannot be imported from its result."""
        self.admin.run(f"""
            DELETE FROM staged WHERE at IS NULL;
            DROP TABLE IF EXISTS elsewhere CASCADE; CREATE TABLE elsewhere AS TABLE staged;
            SELECT calc_totals_create('theirs', $${self.definition('hourly', 'elsewhere')}$$),
                   calc_retire('elsewhere', {day(DAYS + 1)})""")
        return "TABLE theirs_calc_history"

    def import_rows(self):
        run, way = self.admin.run, self.dice.choice(["error", "add", "skip", "replace"])
        name = self.dice.choice(["hourly", "hourly", "daily"])
        above = ["hourly", *TIERS] if name == "hourly" else list(TIERS)
        group = (f"ROW({{0}}.k, calc_bucket('1 {'hour' if name == 'hourly' else 'day'}', {{0}}.at))"
                 "::text")
        conflict = f"g.of_view = '{name}' AND {group.format('g')} = {group.format('s')}"
        run(f"TRUNCATE staged; INSERT INTO staged {self.new_rows(0, self.dice.choice([2, 20]))};"
            "DELETE FROM staged WHERE k = 4")
        query = self.staged_as_history() if name == "hourly" else self.definition(name, "staged")
        call = f"SELECT calc_totals_import('{name}', $${query}$$, '{way}')"
        if way == "error" and run(f"SELECT 1 FROM staged s, gone g WHERE {conflict}"):
            try:
                run(call)
            except psycopg.errors.UniqueViolation as error:
                raise Undo from error
            raise AssertionError("an import onto history was taken")
        self.unless_tiers_differ(call)
        if way == "skip":
            run(f"DELETE FROM staged s USING gone g WHERE {conflict}")
        if way == "replace":
            run(f"DELETE FROM gone WHERE of_view = ANY (ARRAY{above}) "
                f"AND id IN (SELECT g.id FROM staged s, gone g WHERE {conflict})")
        run(f"INSERT INTO gone SELECT * FROM unnest(ARRAY{above}), staged")
        return self.note_tiers_differ if name != "hourly" else None

    def erase(self):
        dice, run = self.dice, self.admin.run
        moment, key = day(dice.randrange(DAYS * 8) / 8), f"k = {dice.randrange(5)}"
        key, has_time = dice.choice([(key, False), (key, True), ("true", True)])
        condition = key + f" AND at < {moment}" * has_time
        for name, complete in run("SELECT totals::text, complete "
                                  f"FROM calc_erase('readings', $${condition}$$)"):
            decided = condition
            if name in TIERS and not complete:
                assert self.tiers_differ, f"{name} was not put right"
                raise Undo
            if name not in TIERS:
                has_key, end = KEYS[name]
                decided = ((key if has_key or key == "true" else "false")
                           + f" AND {end} <= {moment}" * has_time)
            run(f"DELETE FROM gone WHERE of_view = '{name}' AND {decided}")
            left = run(f"SELECT 1 FROM gone WHERE of_view = '{name}' AND {condition}"
                       + " AND id % 7 <> 0" * (name == "named")
                       + " AND k IS DISTINCT FROM 4" * (name == "hourly" and self.is_narrowed()))
            assert not (complete and left), f"{name} is not complete"
            assert complete or name != "hourly", "its keys decide that"
        assert run(f"SELECT 1 FROM readings WHERE {condition} AND at < {day(DAYS + 1)}") == []

    def is_narrowed(self):
        return "WHERE" in self.views["hourly"]

    def replace(self):
        name = self.dice.choice(["hourly", *TIERS])
        self.admin.run(f"SELECT calc_totals_replace('{name}', $${self.definition(name)}$$, "
                       f"populate => {self.dice.random() < 0.5})")

    def narrow(self):
        narrower = VIEWS["hourly"].replace(" GROUP BY", " WHERE k IS DISTINCT FROM 4 GROUP BY")
        self.unless_tiers_differ(f"SELECT calc_totals_replace('hourly', "
                                 f"$${narrower.format(rows='readings')}$$, "
                                 f"{self.dice.random() < 0.5})")
        return lambda: self.views.update(hourly=narrower)

    def inherit(self):
        """Its history is that of a view that has all that it needs, and no other has more."""
        run = self.admin.run
        try:
            run(f"SELECT calc_totals_create('heir', $${HEIR.format(rows='readings')}$$)")
        except psycopg.errors.ObjectNotInPrerequisiteState as error:
            has_edits = {"import_rows", "erase"} & self.calls.keys()
            assert self.tiers_differ or self.is_narrowed() or has_edits, error
            raise Undo from error
        got = self.admin.outcome("TABLE heir")
        donors = [self.admin.outcome(HEIR.format(rows=self.rows_of(name)))
                  for name in ["hourly", *TIERS]]
        expect_same("TABLE heir", got, got if got in donors and self.tiers_differ else donors[0])
        run("SELECT calc_drop('heir', history => true)")

    def alter_column(self):
        column, wider = self.dice.choice([("id", "bigint"), ("k", "bigint"), ("name", "varchar"),
                                          ("v", "numeric")])
        self.admin.run(f"SELECT calc_alter_column('readings', '{column}', '{wider}')")
        for table in ["gone", "staged", *self.detached]:
            self.admin.run(f"ALTER TABLE {table} ALTER {column} TYPE {wider}")

    def change_history(self):
        change = self.dice.choice([self.retire] * 4 + [self.erase, self.import_rows] * 2 + [
            self.expire, self.replace, self.narrow, self.inherit, self.alter_column])
        if self.dice.random() < 0.15:
            # Writers that are under way may keep it waiting until it is cancelled.
            if change in (self.erase, self.import_rows, self.inherit, self.expire):
                self.attempt(change, 100)
        elif change == self.alter_column:
            # As after any rewrite, an older snapshot would find the table empty.
            self.leave_only_snapshots().run("COMMIT")
            self.beside_writer(change)
        else:
            self.keeping_snapshot(change)

    def restore(self):
        self.leave_only_snapshots().run("COMMIT")
        dump = subprocess.run(["pg_dump", "--create", "--clean", DATABASE], check=True,
                              capture_output=True).stdout
        self.history.append("-- dump and restore")
        for session in [self.admin, *self.writers]:
            session.connection.close()
        subprocess.run(["psql", "-qX", "-v", "ON_ERROR_STOP=1", "postgres"], check=True,
                       input=dump.replace(f"DROP DATABASE {DATABASE}".encode(),
                                          f"DROP DATABASE {DATABASE} WITH (FORCE)".encode()),
                       stdout=subprocess.DEVNULL)
        self.connect()

    def crash(self):
        os.kill(self.admin.connection.info.backend_pid, signal.SIGKILL)
        self.history.append("-- crash")
        for session in self.writers:
            while not session.connection.closed:
                try:
                    session.rows("SELECT pg_sleep(1)")
                except psycopg.OperationalError:
                    break
        for _ in range(600):
            try:
                return self.connect()
            except psycopg.OperationalError:
                time.sleep(0.1)
        raise AssertionError("the server did not recover")

    def step(self):
        draw = self.dice.random()
        if draw < 0.008:
            self.crash()
        elif draw < 0.014:
            self.restore()
        elif draw < 0.06:
            self.change_tables()
        elif draw < 0.19 and self.has_history:
            self.change_history()
        elif draw < 0.26:
            self.refresh(self.admin, "")
        elif draw < 0.28:
            self.admin.run("UPDATE labels SET label = (label + k) % 3; ANALYZE readings")
        else:
            self.step_writer()

    def check(self, session, ways):
        session.vary(self.dice, {"work_mem": ["64kB", "4MB"], "enable_hashjoin": ["on", "off"]})
        for name in [*self.views, *TIERS]:
            for way in ways:
                values = {"k": self.dice.randrange(5), "time": self.time()}
                got, wanted = (f"ARRAY(WITH v AS NOT MATERIALIZED ({query}) SELECT whole::text "
                               f"FROM ({way.format(view='v', **values)}) whole ORDER BY 1)"
                               for query in (f"TABLE {name}", self.oracle(name)))
                query = f"SELECT {got}, {wanted}"
                expect_same(f"/* {session.name} */ {query}", *session.rows(query)[0])


def test(dice, history):
    run = Test(dice, history)
    for _ in range(STEPS):
        run.step()
        run.check(dice.choice(run.writers), [dice.choice(WAYS_TO_READ)])
    run.leave_only_snapshots().run("COMMIT")
    run.check(run.admin, WAYS_TO_READ)
    for name in [*run.views, *TIERS]:
        assert run.admin.rows(f"SELECT * FROM calc_totals_verify('{name}')") == [], name
    return (f"{run.admin.value('SELECT count(*) FROM readings')} rows, and "
            f"{run.admin.value('SELECT count(DISTINCT id) FROM gone')} in history, "
            f"{run.admin.value('SELECT count(block) FROM hourly_calc_retired')} blocks; "
            f"{run.calls}")


main(test, quick_seeds=3)
