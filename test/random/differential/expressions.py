"""Expressions, grown from a column by calling on it what the catalog offers.

Each is tried on the pool. Most that fail there, or give nothing but NULL, are thrown away, as a
query that only fails compares little.
"""

import json
import re
from collections.abc import Collection
from dataclasses import dataclass, replace
from random import Random

from .catalog import Routine, TYPES
from .query import Term, with_literals
from .server import Finding, Server, quoted
from .tables import COLUMNS

ATTEMPTS = 12
LONGEST_VALUE = 20000
COLLATABLE = ["text", "varchar", "bpchar", "citext"]
ALIASES = {"f": "pool f", "d": "dims d", "o": "outers o"}

# For the types that no column has.
CONSTANTS = {"calc": ['{"count": 0}', '{"count": 1, "sum": 2, "min": 2, "max": 2}'],
             "name": ["Ann", "day"], "timetz": ["02:30+05:30"], "varbit": ["101", ""],
             "cidr": ["192.0.2.0/24"], "_float8": ["{0,1.5,3}"], "_numeric": ["{1.0,2}"],
             "_citext": ["{Ann,BOB}"]}
for each in COLUMNS:
    CONSTANTS.setdefault(each.type, []).extend(each.constants())


def columns_of(alias: str) -> list[Term]:
    return [Term(f"{alias}.{column.name}", column.type, tuple(column.constants()))
            for column in COLUMNS]


def literal(value: str | None, type_name: str) -> str:
    return f'''{"NULL" if value is None else quoted(value)}::"{type_name}"'''


@dataclass(frozen=True)
class Scope:
    """Where an expression stands, and so what it may use."""

    server: Server
    routines: dict[str, list[Routine]]
    dice: Random
    leaves: list[Term]

    # A definition takes no parameter, subquery or stable function.
    is_definition: bool = False
    has_outer: bool = False
    may_fail: bool = False

    # A view under the alias v, to try expressions on.
    view: str = ""

    def over(self, leaves: list[Term]) -> "Scope":
        return replace(self, leaves=leaves)

    def chance(self, probability: float) -> bool:
        return self.dice.random() < probability

    def some(self, least: int, most: int) -> range:
        return range(self.dice.randint(least, most))

    def fixed(self, type_name: str, values: tuple[str, ...] = ()) -> str:
        """A value that is the same for all rows, though the planner may not know it."""
        value = self.dice.choice(values or CONSTANTS[type_name])
        if self.is_definition:
            return literal(value, type_name)
        outer = [term.sql for term in columns_of("o") if term.type == type_name]
        if self.has_outer and outer and self.chance(0.4):
            return self.dice.choice(outer)
        constant = literal(None if self.chance(0.02) else value, type_name)
        return self.dice.choices([constant, f"«{constant}»", f"(SELECT {constant})"], [4, 4, 1])[0]

    def operand(self, type_name: str) -> str:
        leaves = [leaf.sql for leaf in self.leaves if leaf.type == type_name]
        return self.dice.choice(leaves) if leaves and self.chance(0.4) else self.fixed(type_name)

    def called_on(self, term: Term, wanted: Collection[str]) -> Term | None:
        """Draws a kind, a result and then a routine, so that the rare ones get their turn."""
        routines = [routine for routine in self.routines[term.type]
                    if routine.result in wanted and routine.kind != "aggregate"
                    and not (routine.is_stable and self.is_definition)]
        if not routines:
            return None
        kind = self.dice.choice(sorted({routine.kind for routine in routines}))
        routines = [routine for routine in routines if routine.kind == kind]
        result = self.dice.choice(sorted({routine.result for routine in routines}))
        routine = self.dice.choice([routine for routine in routines if routine.result == result])
        arguments = [self.operand(type_name) for type_name in routine.arguments]
        arguments[self.dice.choice([place for place, type_name in enumerate(routine.arguments)
                                    if type_name == term.type])] = term.sql
        return Term(routine.call(arguments), result)

    def syntax_on(self, term: Term, wanted: Collection[str]) -> Term | None:
        """The forms that are in no catalog."""
        one, other, same = term.sql, self.operand(term.type), term.type
        forms = [Term(f"coalesce({one}, {other})", same), Term(f"nullif({one}, {other})", same),
                 Term(f"greatest({one}, {other})", same), Term(f"({one} IS NULL)", "bool"),
                 Term(f"CASE WHEN {self.operand('bool')} THEN {one} ELSE {other} END", same),
                 Term(f"({one} IS DISTINCT FROM {other})", "bool"),
                 Term(f"ARRAY[{one}, {other}]", f"_{same}")]
        if same in COLLATABLE:
            collation = self.dice.choice(['"C"', "folding", "swedish"])
            forms += [Term(f"({one} COLLATE {collation})", same)] * 2
        if same == "text":
            forms += [Term(f"ROW({one}, {self.operand('int4')})::pair", "pair")] * 3
        if same == "int4":
            forms.append(Term(f"({one})::positive", same))
        if same == "pair":
            forms.append(Term(f"({one}).a", "text"))
        if same.startswith("_"):
            forms.append(Term(f"({one})[{self.operand('int4')}]", same[1:]))
        if not self.is_definition and self.chance(0.3):
            forms.append(Term(f"(SELECT {one})", same))
        forms = [form for form in forms if form.type in wanted]
        return self.dice.choice(forms) if forms else None

    def grown(self, wanted: Collection[str]) -> Term | None:
        term: Term | None = self.dice.choice(self.leaves)
        for results in [TYPES] * self.dice.choice([0, 0, 0, 1, 1, 2]) + [wanted]:
            if term is not None:
                term = (self.syntax_on if self.chance(0.2) else self.called_on)(term, results)
        return term

    def on_every_row(self, sql: str) -> str:
        """A query for its values, for whatever rows it can meet."""
        tables = [table for alias, table in ALIASES.items() if re.search(rf"\b{alias}\.", sql)]
        tables += [f"{self.view} v"] * bool(self.view)
        return f"SELECT {with_literals(sql)} FROM {', '.join(tables or ['outers'])}"

    def tried(self, term: Term, most_values: int = 10 ** 9) -> Term | None:
        """The term with some of its values, if it is worth having."""
        # Under such a collation citext sorts as equal what it hashes apart, so stock plans differ.
        if "citext" in term.type and "fold" in term.sql:
            return None
        probe = f"""
            SELECT count(*), max(length(x)), to_json((array_agg(x ORDER BY md5(x))
                FILTER (WHERE length(x) < 60 AND x !~ '[«»]'))[:8])
            FROM (SELECT DISTINCT x::text COLLATE "C"
                  FROM ({self.on_every_row(term.sql)}) q (x)) q (x) WHERE x IS NOT NULL"""
        outcome = self.server.ask(probe)
        if outcome.state:
            if outcome.is_internal_error() and "calc" in outcome.message:
                self.server.attempt(probe)
                raise Finding(f"{outcome}\n{term.sql}")
            is_data_error = outcome.state[:2] in ("22", "23")
            return replace(term, can_fail=True) if is_data_error and self.may_fail else None
        count, longest, values = outcome.rows[0]
        is_dull = count == "0" or count == "1" and self.chance(0.85)
        if is_dull or int(count or 0) > most_values or int(longest or 0) > LONGEST_VALUE:
            return None
        try:
            return replace(term, values=tuple(json.loads(values or "[]")))
        except json.JSONDecodeError:  # A "char" that is cast to bpchar may be no valid text.
            return None

    def draw(self, wanted: Collection[str] = TYPES, plain: float = 0.4,
             most_values: int = 10 ** 9) -> Term:
        """An expression of one of those types: a leaf itself, with the chance given."""
        leaves = [leaf for leaf in self.leaves if leaf.type in wanted]
        for _ in range(ATTEMPTS):
            term = self.dice.choice(leaves) if leaves and self.chance(plain) else self.grown(wanted)
            if term in leaves and most_values == 10 ** 9:
                return term
            if term is not None and (term := self.tried(term, most_values)):
                return term
        if leaves:
            return self.dice.choice(leaves)
        type_name = self.dice.choice(sorted(wanted))
        return Term(f"CASE WHEN {self.dice.choice(self.leaves).sql} IS NOT NULL "
                    f"THEN {self.fixed(type_name)} END", type_name)
