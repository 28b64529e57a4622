"""The functions, operators and casts that expressions may call, as the server lists them.

Only those that compute on their arguments: none is volatile, and none reads a file, a setting by
name, a catalog or another backend.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace

from .server import Server
from .tables import COLUMNS

# Some types have no column, and arise only as results.
TYPES = sorted({column.type for column in COLUMNS}
               | {"calc", "name", "timetz", "varbit", "cidr", "_float8", "_numeric", "_citext"})

# A stable function is drawn only if it has one of these, whose meaning follows a setting.
# The other stable ones look things up.
FOLLOW_SETTINGS = {"timestamptz", "timestamp", "date", "timetz", "interval", "money", "numeric",
                   "float8", "any", "anyelement", "anyarray", "anynonarray", "anyenum"}

# Whatever their label, these look beyond their arguments. age() reads the clock.
LOOKS_FURTHER = re.compile(r"^(pg_|has_|txid_|binary_upgrade|satisfies_hash|age$)|xml|^ts_|"
                           r"validator|^calc_(totals|stream|cache)")

# Their time or their result grows with the value of a number, or the product of two lengths.
EXPLOSIVE = re.compile(r"repeat|pad$|array_fill|fac(torial)?$|pow|exp$|^(numeric_)?(ln|log|sqrt)|"
                       r"round$|^trunc$|replace|translate|regex|similar|like|format|lcm|to_char|"
                       r"array_to_string|string_to_array|concat_ws")
BOUNDS = {"int2": "({} % 9::int2)", "int4": "({} % 9)", "int8": "({} % 9)",
          "numeric": "round({} % 9, 3)", "text": "left({}, 12)", "citext": "left({}, 12)::citext",
          "name": "left({}, 12)::name", "bpchar": "left({}, 12)::bpchar",
          "bytea": "substr({}, 1, 12)"}

ROUTINES = """
WITH callable AS (
    SELECT 'function' AS kind, oid AS function, quote_ident(proname) AS name FROM pg_proc
    WHERE oid NOT IN (SELECT oprcode FROM pg_operator UNION SELECT castfunc FROM pg_cast)
    UNION SELECT 'operator', oprcode, oprname FROM pg_operator)
SELECT CASE prokind WHEN 'a' THEN 'aggregate' ELSE kind END, name, proname,
    array_to_string(ARRAY(SELECT typname FROM unnest(proargtypes) WITH ORDINALITY a (oid, place)
                          JOIN pg_type USING (oid) ORDER BY place), ' '),
    typname, provolatile = 's', lanname = 'sql'
FROM callable JOIN pg_proc p ON p.oid = function JOIN pg_type t ON t.oid = prorettype
JOIN pg_language l ON l.oid = prolang
WHERE provolatile <> 'v' AND prokind IN ('f', 'a') AND NOT proretset AND pronargs > 0
    AND provariadic IN (0, '"any"'::regtype)
    AND pronamespace IN ('pg_catalog'::regnamespace, 'public'::regnamespace)
    AND (kind = 'operator' OR p.oid NOT IN (
        SELECT objoid FROM pg_description WHERE description LIKE 'internal:%'
        UNION SELECT aggfnoid FROM pg_aggregate WHERE aggkind <> 'n'))
ORDER BY 1, 2, 3, 4"""

CASTS = """
SELECT source.typname, target.typname, provolatile = 's'
FROM pg_cast JOIN pg_type source ON source.oid = castsource
JOIN pg_type target ON target.oid = casttarget LEFT JOIN pg_proc p ON p.oid = castfunc
WHERE castsource <> casttarget AND provolatile IS DISTINCT FROM 'v' ORDER BY 1, 2"""

OUTPUT_IS_STABLE = """
SELECT typname, provolatile = 's' FROM pg_type JOIN pg_proc p ON p.oid = typoutput ORDER BY 1"""


@dataclass(frozen=True)
class Routine:
    kind: str
    name: str
    arguments: tuple[str, ...]
    result: str
    is_stable: bool
    is_explosive: bool = False

    def call(self, arguments: list[str]) -> str:
        if self.is_explosive:
            arguments = [BOUNDS.get(type_name, "{}").format(argument)
                         for type_name, argument in zip(self.arguments, arguments)]
        if self.kind == "cast":
            return f'({arguments[0]})::"{self.result}"'
        if self.kind == "operator":
            return f"({' '.join(arguments[:-1] + [self.name, arguments[-1]])})"
        call = f"{self.name}({', '.join(arguments)})"

        # A comparison promises only its sign: the rest follows where its arguments lie in memory.
        is_comparison = self.result == "int4" and ("cmp" in self.name or "compare" in self.name)
        return f"sign({call})::int4" if is_comparison else call


def stand_ins(element: str) -> dict[str, str]:
    """What each polymorphic type is, where their element is that."""
    types = dict.fromkeys(["any", "anyelement", "anycompatible"], element)
    types |= dict.fromkeys(["anyarray", "anycompatiblearray"], f"_{element}")
    if not element.startswith("_"):
        types["anynonarray"] = element
    special = {"mood": "anyenum", "pair": "record"}
    if element in special:
        types[special[element]] = element
    if element == "int4":
        types["anyrange"] = "int4range"
    return types


def instances(routine: Routine) -> Iterator[Routine]:
    """The routine for each choice of our types that it takes."""
    signature = (*routine.arguments, routine.result)
    is_polymorphic = any(name.startswith("any") or name == "record" for name in routine.arguments)
    for types in [stand_ins(element) for element in TYPES] if is_polymorphic else [{}]:
        *arguments, result = names = [types.get(name, name) for name in signature]
        if set(names) <= set(TYPES):
            yield replace(routine, arguments=tuple(arguments), result=result)


def read_routines(server: Server) -> Iterator[Routine]:
    for kind, name, function, arguments, result, stable, in_sql in server.look_up(ROUTINES):
        types = tuple(arguments.split())
        if LOOKS_FURTHER.search(function) or stable == "t" and FOLLOW_SETTINGS.isdisjoint(types):
            continue

        # Inlined, a stable function in SQL may prove immutable.
        yield from instances(Routine(kind, name, types, result, stable == "t" and in_sql == "f",
                                     bool(EXPLOSIVE.search(function))))
    for source, target, stable in server.look_up(CASTS):
        yield from instances(Routine("cast", "", (source,), target, stable == "t"))
    for source, stable in server.look_up(OUTPUT_IS_STABLE):
        yield from instances(Routine("cast", "", (source,), "text", stable == "t"))


def routines_by_argument(server: Server) -> dict[str, list[Routine]]:
    taking = defaultdict(list)
    for routine in dict.fromkeys(read_routines(server)):
        for type_name in set(routine.arguments):
            taking[type_name].append(routine)
    return taking
