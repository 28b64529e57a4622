#!/usr/bin/python3 -B
"""Generated queries give the same rows and errors with all our planning on and all off."""

import argparse
import itertools
import sys
import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from random import Random

from differential.catalog import routines_by_argument
from differential.clauses import ZONES, for_each_outer_row
from differential.column_indexes import create_column_indexes, vacuum
from differential.expressions import Scope, columns_of
from differential.groupings import any_grouping, grouping_near_totals
from differential.policies import try_policies
from differential.joins import grouping_below_join, joined_grouping
from differential.server import Finding, Server
from differential.tables import create_tables, create_types
from differential.totals import Totals, create_family
from differential.trial import (Trial, reset_settings, set_our_planning, start_session,
                                vary_settings)
from differential.usage import PLANS
from differential.views import read_of_totals
from differential.windows import any_window
from differential.writes import repeatable_write, write

QUICK_SEEDS = 6
FAMILIES = 6
ROUNDS = 15
QUERIES_A_ROUND = 12
RESULTS = Path(__file__).resolve().parents[2] / "build" / "results"

# Each makes a Query from a Scope and the totals that there are. The number is its weight.
FORMS = {any_grouping: 3, joined_grouping: 2, grouping_below_join: 3, any_window: 2,
         grouping_near_totals: 7, read_of_totals: 3}


def create_totals(scope: Scope, seed: int) -> list[Totals]:
    families: list[list[Totals]] = []
    for number in range(FAMILIES * 10):
        if len(families) < FAMILIES:
            dice = Random(f"{seed} totals {number}")
            families += filter(None, [create_family(replace(scope, dice=dice), f"t{number}")])
    if not families:
        raise Finding("every definition of totals was refused")
    return [totals for family in families for totals in family]


def try_query(scope: Scope, all_totals: list[Totals], tally: Counter[str]) -> None:
    dice = scope.dice
    reset_settings(scope.server)
    scope = replace(scope, has_outer=scope.chance(0.15), may_fail=scope.chance(0.2))
    query = dice.choices(list(FORMS), list(FORMS.values()))[0](scope, all_totals)
    if scope.has_outer:
        query = for_each_outer_row(query)
    tally["queries"] += 1
    Trial(scope.server, query, vary_settings(scope.server, dice), tally, dice.choice(ZONES),
          repeatable_write(dice) if scope.chance(0.4) else "").run()


def findings(server: Server, seed: int, tally: Counter[str]) -> Iterator[Finding]:
    """As each is yielded, the server's script reproduces it.

    Each step has dice of its own, so that what one gives does not change the next.
    """
    is_partitioned, has_column_indexes = seed % 2 == 0, seed % 4 >= 2
    try:
        create_types(server)
        start_session(server)
        create_tables(server, Random(seed), is_partitioned)
        if has_column_indexes:
            create_column_indexes(server, Random(seed))
        scope = Scope(server, routines_by_argument(server), Random(seed), columns_of("f"))
        all_totals = create_totals(scope, seed)
        for number in range(ROUNDS * QUERIES_A_ROUND):
            dice = Random(f"{seed} query {number}")
            if number > 0 and number % QUERIES_A_ROUND == 0:
                vary_settings(server, dice)
                set_our_planning(server, True)
                for _ in range(dice.randint(1, 2)):
                    write(server, dice, is_partitioned)
                    if has_column_indexes:
                        vacuum(server, dice)
            length = len(server.script)
            try:
                try_query(replace(scope, dice=dice), all_totals, tally)
            except Finding as finding:
                yield finding
                server.reconnect()
                start_session(server)
            del server.script[length:]
        try_policies(server, Random(f"{seed} policies"), tally)
    except Finding as finding:
        yield finding


def report(server: Server, seed: int, number: int, finding: Finding, with_script: bool) -> None:
    path = RESULTS / f"differential_{seed}_{number}.sql"
    script = "\n".join(server.script) + "\n"
    lines = "\n".join([str(finding), *getattr(finding, "__notes__", [])]).splitlines()
    comment = "".join(f"-- {line}\n" for line in lines)
    RESULTS.mkdir(parents=True, exist_ok=True)
    path.write_text(script + comment, encoding="utf-8")
    print(f"{script * with_script}{comment}-- seed {seed} failed. To see it again, in an empty "
          f"database: psql -f {path}\n", flush=True)


def seeds_to_run(options: argparse.Namespace) -> Iterator[int]:
    if options.minutes is None:
        return iter(range(options.first_seed, options.first_seed + options.seeds))
    end = time.monotonic() + options.minutes * 60
    return itertools.takewhile(lambda _: time.monotonic() < end,
                               itertools.count(options.first_seed))


def summary_is_good(tally: Counter[str]) -> bool:
    print("Queries that ran each of our plans:", *(f"{tally[name]:8} {name}" for name in PLANS),
          "In all:", *(f"{count:8} {name}" for name, count in tally.most_common()
                       if name not in PLANS), sep="\n")
    problems = [f"no query used: {name}" for name in PLANS if not tally[name]]
    if tally["the same rows"] < tally["queries"] / 2:
        problems.append("under half of the queries gave rows to compare")

    # One seed, run again to see a failure, need not reach everything.
    if problems and tally["seeds"] >= QUICK_SEEDS:
        print(*problems, sep="\n")
        return False
    return not tally["findings"]


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("first_seed", type=int, nargs="?", default=1)
    parser.add_argument("seeds", type=int, nargs="?", default=QUICK_SEEDS)
    parser.add_argument("--minutes", type=float, help="start seed after seed for this long")
    parser.add_argument("--keep-going", action="store_true", help="do not stop at a finding")
    options = parser.parse_args()
    tally: Counter[str] = Counter()
    for seed in seeds_to_run(options):
        server, before = Server(), tally["findings"]
        for number, finding in enumerate(findings(server, seed, tally), 1):
            report(server, seed, number, finding, with_script=not options.keep_going)
            if not options.keep_going:
                return False
            tally["findings"] += 1
        server.connection.close()
        tally["seeds"] += 1
        print(f"seed {seed}: {tally['findings'] - before} findings", flush=True)
    return summary_is_good(tally)


if __name__ == "__main__":
    sys.exit(0 if main() else 1)
