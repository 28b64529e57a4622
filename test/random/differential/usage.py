"""Which of our plans a query really ran, as EXPLAIN ANALYZE tells it."""

import re
from collections.abc import Callable

from .query import Query


def ran(node: str, plan: str) -> bool:
    return bool(re.search(rf"{node}.*\(actual", plan))


def read_totals(plan: str) -> bool:
    return ran("Foreign Scan", plan) and "Totals: " in plan


def calls_ours(query: Query) -> bool:
    return bool(re.search(r"sliding_|calc_(agg|stats|sketch|combine_agg)|(first|last)_by",
                          query.sql))


STATES: dict[str, Callable[[str], bool]] = {
    "clean": lambda plan: not re.search("Log Rows|Dirty Groups|Stale Partitions", plan),
    "with a log": lambda plan: "Log Rows" in plan,
    "dirty": lambda plan: "Dirty Groups" in plan,
    "a tier": lambda plan: bool(re.search("Totals: .*_tier", plan)),
}

# A run fails if no query used one of these.
PLANS = ["CalcAggregate", "CalcAggregate, in workers", "CalcAggregate, past work_mem",
         "CalcAggregate, below a join",
         "accelerate_aggregates", "CalcFrames", "accelerate_windows", "a generic plan of ours",
         "a policy on groups", "a policy on rows", "use_totals, under a policy",
         "CalcColumns", "CalcColumns, with changed pages",
         *(f"{reader}{state}" for reader in ("use_totals", "totals view")
           for state in ["", *(f", {state}" for state in STATES)])]


def plans_used(query: Query, plan: str) -> list[str]:
    used = []
    if ran(r"\(CalcAggregate\)", plan):
        used += ["CalcAggregate"] + ["accelerate_aggregates"] * (not calls_ours(query))
        if re.search(r"Workers Launched: [1-9].*\(CalcAggregate\)", plan, re.DOTALL):
            used.append("CalcAggregate, in workers")
        if re.search(r"(Join|Nested Loop).*\(CalcAggregate\)", plan.split("SubPlan")[0], re.DOTALL):
            used.append("CalcAggregate, below a join")
        if re.search("(Restarts|Spilled Rows): [1-9]", plan):
            used.append("CalcAggregate, past work_mem")
    if re.search("Rows From Index: [1-9]", plan):
        used.append("CalcColumns")
        if re.search("Rows From Table: [1-9]", plan):
            used.append("CalcColumns, with changed pages")
    if ran(r"\(CalcFrames\)", plan):
        used.append("CalcFrames")
    if re.search("sliding_m(in|ax)", plan) and not calls_ours(query):
        used.append("accelerate_windows")
    if read_totals(plan):
        reader = "totals view" if query.oracle else "use_totals"
        used += [reader] + [f"{reader}, {state}" for state, holds in STATES.items() if holds(plan)]
    return used
