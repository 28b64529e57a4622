"""Groupings that CalcAggregate finishes itself, over hash joins that it does itself; and those
that it does below a join."""

from dataclasses import replace

from .calls import BUILT_IN, OURS, Call, call_of, draw_call, results_of
from .clauses import COMPARISONS, coarser_time, condition
from .expressions import Scope, columns_of
from .groupings import MANY_GROUPS, grouping
from .query import Output, Query, Term
from .totals import Totals

JOIN_KEYS = ["k", "id", "n", "name", "at"]
FEW_VALUED = ["k", "small", "big", "name", "day", "code", "amount", "exact", "folded", "positive"]
COUNTED_TYPES = ["int2", "int4", "int8", "numeric", "text", "timestamptz", "date", "bool"]


def distinct_count(scope: Scope) -> Call:
    argument = scope.draw(COUNTED_TYPES, plain=0.7)
    return Call("count", argument, Output(Term(f"count(DISTINCT {argument.sql})", "int8")))


def joined_grouping(scope: Scope, _: list[Totals]) -> Query:
    dice = scope.dice
    careful = replace(scope, may_fail=False)
    columns = dice.sample(JOIN_KEYS, dice.choice([1, 1, 2]))
    on = " AND ".join(f"f.{column} = d.{column}" for column in columns)
    source, conditions = "facts f", [condition(careful) for _ in scope.some(0, 1)]
    kind = dice.choice(["JOIN", "JOIN", "LEFT JOIN", "EXISTS", "NOT EXISTS", None])
    if kind and "JOIN" in kind:
        source += f" {kind} dims d ON {on}"
        scope = scope.over(scope.leaves + columns_of("d"))
    elif kind:
        conditions.append(Term(f"{kind} (SELECT FROM dims d WHERE {on})", "bool"))
    keys = [scope.draw(COUNTED_TYPES, plain=0.7) for _ in scope.some(0, 2)]
    keys += [dice.choice(MANY_GROUPS)] * scope.chance(0.3)
    calls = [draw_call(scope, BUILT_IN + OURS + ["variance"]) for _ in scope.some(1, 2)]
    calls += [distinct_count(scope) for _ in range(dice.choice([0, 0, 1, 2]))]
    return grouping(scope, source, keys, calls, conditions)


def grouping_below_join(scope: Scope, _: list[Totals]) -> Query:
    """Most are near what can be grouped first: few values to join by, and plain aggregates."""
    dice = scope.dice
    of_both = scope.over(scope.leaves + columns_of("d"))
    on = [f"f.{column} {dice.choice(COMPARISONS)} d.{column}"
          for column in dice.sample(FEW_VALUED, dice.choice([1, 1, 2]))]
    on += [condition(replace(scope, may_fail=False)).sql for _ in range(scope.chance(0.3))]
    kind = dice.choice(["JOIN", "JOIN", "LEFT JOIN", "RIGHT JOIN"])
    table = dice.choice(["facts f"] * 3 + ["(TABLE facts) f"])
    keys = [coarser_time(scope) if scope.chance(0.3) else of_both.draw(COUNTED_TYPES, plain=0.7)
            for _ in scope.some(0, 2)]
    calls = []
    for _number in scope.some(1, 3):
        name = dice.choice(BUILT_IN * 2 + ["calc_agg", "calc_sketch", "bool_or", "distinct"])
        reader = dice.choice([scope] * 4 + [of_both])
        call = call_of(scope, name, reader.draw(list(results_of(scope, name)), plain=0.8))
        if scope.chance(0.1):
            product = dice.choice(["f.price * d.amount", "d.k * f.price", "f.amount * d.exact"])
            call = call_of(scope, "sum", Term(product, "numeric"))
        if scope.chance(0.2):
            call = call.followed_by(
                f"FILTER (WHERE {condition(replace(of_both, may_fail=False)).sql})")
        calls.append(call)
    conditions = [condition(replace(of_both, may_fail=False)) for _ in range(scope.chance(0.3))]
    return grouping(of_both, f"{table} {kind} dims d ON {' AND '.join(on)}", keys, calls,
                    conditions)
