"""calc_cache_add against the prepared upsert that one would write by hand."""

from collections.abc import Callable

from harness import Session, heading, interleave, report, transactions_per_second

MINUTE = """'{"count": 60, "sum": 1234.5, "min": 1.5, "max": 99, "first": 7, "last": 8}'::calc"""
PICK = "\\set key random(1, 1000)\n\\set token random(1, 1000000000000)\n"
ON_CONFLICT = """
    ON CONFLICT (key) DO UPDATE SET calc = e.calc || excluded.calc, updated_at = excluded.updated_at
    RETURNING calc"""

# Each case is our call, then the same by hand.
CASES = {
    "no token": (
        f"SELECT calc_cache_add('cache', :key, {MINUTE})",
        f"INSERT INTO by_hand AS e VALUES (:key, {MINUTE}, clock_timestamp()) {ON_CONFLICT}"),
    "a token": (
        f"SELECT calc_cache_add('cache', :key, {MINUTE}, :token)",
        f"""WITH unseen AS (INSERT INTO by_hand_tokens VALUES (:key, :token, clock_timestamp())
                            ON CONFLICT DO NOTHING RETURNING key, seen_at)
            INSERT INTO by_hand AS e SELECT key, {MINUTE}, seen_at FROM unseen {ON_CONFLICT}"""),
}


def rate(script: str, clients: int) -> Callable[[], float]:
    return lambda: transactions_per_second(PICK + script, clients, seconds=1)


def run(quick: bool) -> None:
    heading("calc_cache_add on 1,000 keys, as a share of a hand-written upsert's rate")
    session = Session()
    session.run("""
        SELECT calc_cache_create('cache', ttl => '1 day');
        CREATE TABLE by_hand (key text COLLATE "C" PRIMARY KEY, calc calc, updated_at timestamptz);
        CREATE TABLE by_hand_tokens (key text COLLATE "C", token text COLLATE "C",
                                     seen_at timestamptz, PRIMARY KEY (key, token))""")
    for label, (ours, by_hand) in CASES.items():
        for clients in (1, 8):
            rates = interleave({"ours": rate(ours, clients), "by hand": rate(by_hand, clients)},
                               rounds=3 if quick else 7)
            report(f"{label}, {clients} at a time", rates["ours"] / rates["by hand"], at_least=0.7,
                   note=f"{rates['ours']:,.0f} a second against {rates['by hand']:,.0f}")
    session.run("SELECT calc_drop('cache'); DROP TABLE by_hand, by_hand_tokens")
    session.close()
