"""Queries of a totals view, whose oracle is the same query of the plain view."""

from dataclasses import replace

from .clauses import DIRECTIONS, comparison, condition, time_range, where
from .expressions import Scope
from .query import Open, Output, Query, Term, select_list
from .totals import Totals, marked, plain

VIEW = "‹view›"


def read_of_totals(scope: Scope, all_totals: list[Totals]) -> Query:
    dice = scope.dice
    totals = dice.choice(all_totals)
    columns = totals.columns()
    keys = columns[:len(totals.all_keys())]
    exact = [column.term for column in columns if column.open is Open.NOTHING]
    scope = replace(scope, view=plain(totals.name), may_fail=False)
    conditions = [Term(comparison(scope, marked(key)), "bool") for key in keys if scope.chance(0.3)]
    if totals.bucket and scope.chance(0.3):
        conditions += time_range(scope, "v.c0")
    if exact and scope.chance(0.15):
        conditions.append(condition(scope.over(exact)))
    source = f"{VIEW} v"
    outputs = keys + [column for column in columns[len(keys):] if scope.chance(0.8)] or columns
    joinable = [(key, column) for key, column in zip(totals.keys, keys[bool(totals.bucket):])
                if totals.is_on_facts_alone()]
    order = ""
    if joinable and scope.chance(0.2):
        key, column = dice.choice(joinable)
        kind = dice.choice(["INNER", "LEFT"])
        source = f"dims f {kind} JOIN {source} ON {column.term.sql} = {key.sql}"
        outputs = outputs + [Output(Term("f.id", "int4"))]
    elif totals.bucket and scope.chance(0.1):
        outputs = [Output(Term(f"{dice.choice(['min', 'max'])}(v.c0)", "timestamptz"))]
    elif keys and scope.chance(0.4):
        direction = dice.choice(DIRECTIONS)
        order = " ORDER BY " + ", ".join(key.term.sql + direction
                                         for key in dice.sample(keys, len(keys)))
        order += dice.choice(["", " LIMIT 1", " LIMIT 9"])
    sql = f"SELECT {select_list(outputs)} FROM {source} {where(conditions)}{order}"

    # If the server moves such a subquery into the plain view, it may run it for the first row only.
    fence = "(TABLE {} OFFSET 0)" if "SELECT o." in sql else "{}"
    return Query(sql.replace(VIEW, totals.name), [output.open for output in outputs], bool(order),
                 oracle=sql.replace(VIEW, fence.format(plain(totals.name))))
