"""Column indexes on facts, and the VACUUMs that leave them packed, stale or behind."""

from random import Random

from .server import Server
from .tables import COLUMNS

MOST_COLUMNS = 32

# None of these can fail on any row of the pool.
EXPRESSIONS = ["(k % 2)", "lower(name)", "length(long)", "(at AT TIME ZONE 'UTC')"]


def create_column_indexes(server: Server, dice: Random) -> None:
    """No index can hold every column, so each query fits some of them."""
    def create(always: list[str], rest: str = "") -> None:
        others = [column.name for column in COLUMNS if column.name not in always]
        columns = always + dice.sample(others, MOST_COLUMNS - len(always))
        dice.shuffle(columns)
        server.run(f"CREATE INDEX ON facts USING calc ({', '.join(columns)}) {rest}")

    create(["id", "k", "at"], dice.choice(["WHERE b", "WHERE k IS NOT NULL"]))
    create(["id", "k", "at", *EXPRESSIONS])
    server.run("VACUUM facts")
    for _ in range(2):
        create(["id", "k", "at", "n", "b"])


def vacuum(server: Server, dice: Random) -> None:
    options = dice.choice([None, "INDEX_CLEANUP on", "INDEX_CLEANUP on", "INDEX_CLEANUP off",
                           "INDEX_CLEANUP auto, FREEZE", "DISABLE_PAGE_SKIPPING, TRUNCATE off"])
    if options:
        server.run(f"VACUUM ({options}) facts")
