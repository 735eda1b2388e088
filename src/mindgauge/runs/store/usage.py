"""What a run spent, from its stored attempts."""

import sqlite3
from collections.abc import Sequence
from typing import Any

from mindgauge.models.names import is_embedded, is_own_bot
from mindgauge.models.types import ModelSpec
from mindgauge.runs.store.manifest import Manifest
from mindgauge.runs.store.rows import KEY, Role

_TOKENS = ("input", "output", "cache_read", "cache_write", "reasoning")
ANSWERED = "outcome IN ('answered', 'refused', 'truncated', 'empty')"
"""The attempts that a provider bills, whether or not it said how many tokens they took."""
_ESTIMATED = "(outcome = 'timeout')"
"""The attempts that a provider may have billed, and whose stored tokens and cost are our own estimate."""


def is_metered(spec: ModelSpec) -> bool:
    """A team's own bot reports no tokens, and the embedded models are free."""
    return not is_own_bot(spec.name) and not is_embedded(spec.name)


def read_usage(db: sqlite3.Connection, manifest: Manifest) -> dict[str, Any]:
    """For the model, the judge and the simulated users apart. `cost` is USD, and null where any part of it is unknown.

    `estimated_cost` is the part of it that stands for calls which timed out.
    """
    judge = manifest.judges[-1].spec if manifest.judges else None
    roles = {"model": _role(db, "model", [manifest.model]), "judge": judge and _role(db, "judge", [judge])}
    roles["user"] = _role(db, "user*", manifest.users) if manifest.users else None
    costs = [role["cost"] for role in roles.values() if role and role["counted"]]
    return {**roles, "cost": sum(costs) if costs and None not in costs else None}


def spending(db: sqlite3.Connection) -> list[tuple[Role, float, float, int | None]]:
    """For each role that this run paid for: the total, the most expensive call, and the longest output."""
    return db.execute(
        f"SELECT role, total(cost), max(cost), max(output) FILTER (WHERE NOT {_ESTIMATED}) FROM attempts "
        "WHERE cost AND NOT inherited GROUP BY role"
    ).fetchall()


def replies_held(db: sqlite3.Connection) -> tuple[int, int]:
    """The replies that are stored or wait in a batch, and the calls to the model that this run made itself.

    A dialogue counts once it has ended.
    """
    held: tuple[int, int] = db.execute(
        "SELECT (SELECT count(*) FROM replies WHERE gap ISNULL AND variant NOT IN ('user', 'chatbot'))"
        " + (SELECT count(*) FROM batch_calls JOIN batches USING (tag) WHERE role = 'model'),"
        " (SELECT count(*) FROM attempts WHERE role = 'model' AND NOT inherited)"
    ).fetchone()
    return held


def tokens_by_call(db: sqlite3.Connection, *, join_turns: bool) -> sqlite3.Cursor:
    """`join_turns` counts all the turns of a dialogue under the key of the whole."""
    key = "task, '', sample, 0" if join_turns else KEY
    return db.execute(
        f"SELECT role, {key}, item, sum(input), sum(output), sum(reasoning) FROM attempts WHERE NOT {_ESTIMATED} "
        "GROUP BY 1, 2, 3, 4, 5, 6"
    )


def roles_that_answered(db: sqlite3.Connection) -> set[Role]:
    return {role for (role,) in db.execute(f"SELECT DISTINCT role FROM attempts WHERE {ANSWERED} AND NOT inherited")}


def _role(db: sqlite3.Connection, role: str, specs: Sequence[ModelSpec]) -> dict[str, Any]:
    """`role` is a pattern, so that all the simulated users can be summed."""
    calls, cost, unpriced, inherited, estimated, *tokens = db.execute(
        f"SELECT count(*), total(cost), total(cost ISNULL AND (input NOTNULL OR {ANSWERED})), total(inherited), "
        f"total(cost * {_ESTIMATED}), {', '.join(f'total({name} * NOT {_ESTIMATED})' for name in _TOKENS)} "
        "FROM attempts WHERE role GLOB ?",
        (role,),
    ).fetchone()
    served = db.execute("SELECT DISTINCT served_model FROM attempts WHERE role GLOB ? AND served_model > ''", (role,))
    counted = not all(is_own_bot(spec.name) for spec in specs)
    return {
        "calls": calls,
        "inherited_calls": int(inherited),
        **{f"{name}_tokens": int(total) for name, total in zip(_TOKENS, tokens, strict=True)},
        "cost": round(cost, 9) if counted and not unpriced else None,
        "estimated_cost": round(estimated, 9),
        "counted": counted,
        "served_models": sorted(name for (name,) in served),
    }
