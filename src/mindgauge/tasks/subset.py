"""Which tasks `--where`, `--limit` and `--until-decided` take: the same for every model, in any order of the file."""

import hashlib
import json
from collections import Counter
from collections.abc import Mapping, Sequence

from mindgauge.errors import MindgaugeError
from mindgauge.render.text import first_few, fold
from mindgauge.tables.values import column_key
from mindgauge.tasks.types import Task

_LISTED = 30
SMALLEST_ROUND = 10


def select(
    tasks: Sequence[Task],
    where: Sequence[str] = (),
    limit: int | None = None,
    seed: int = 0,
    *,
    option: str = "--where",
) -> tuple[Task, ...]:
    """Conditions on different keys must all hold; several values for one key are alternatives. Order is kept."""
    if limit is not None and limit < 1:
        raise MindgaugeError(f"--limit must be 1 or more, not {limit}.")
    chosen = _filter(tasks, where, option)
    if limit is not None and limit < len(chosen):
        ids = _sample(chosen, limit, seed)
        chosen = [task for task in chosen if task.id in ids]
    return tuple(chosen)


def _fields(task: Task) -> Mapping[str, str]:
    return {"type": task.type, **task.slices, "id": task.id}


def _filter(tasks: Sequence[Task], where: Sequence[str], option: str) -> list[Task]:
    wanted: dict[str, set[str]] = {}
    for condition in where:
        key, values = _resolve(condition, tasks, option)
        wanted.setdefault(key, set()).update(values)
    chosen = list(tasks)
    applied: list[str] = []
    for key, values in wanted.items():
        left = [task for task in chosen if _fields(task).get(key) in values]
        if not left:
            raise MindgaugeError(
                f"No task meets every --where. Among those with {' and '.join(applied)}, "
                f"the values of {key} are: {_listed(_values(chosen, key))}."
            )
        chosen = left
        applied.append(f"{key}={' or '.join(sorted(values))}")
    return chosen


def _resolve(condition: str, tasks: Sequence[Task], option: str) -> tuple[str, set[str]]:
    """The key and the values that a condition means, as the tasks spell them."""
    typed_key, equals, typed = (part.strip() for part in condition.partition("="))
    keys = {key for task in tasks for key in _fields(task)}
    if not equals:
        raise MindgaugeError(f"{option} {condition}: write KEY=VALUE. The keys are: {_listed(keys)}.")
    key = typed_key if typed_key in keys else column_key(typed_key)
    if key not in keys:
        raise MindgaugeError(f"{option} {condition}: no task has {typed_key!r}. The keys are: {_listed(keys)}.")
    values = _values(tasks, key)
    matching = {typed} & values or {value for value in values if _loosely(value) == _loosely(typed)}
    if not matching:
        raise MindgaugeError(f"{option} {condition} selects no task. The values of {key} are: {_listed(values)}.")
    return key, matching


def _loosely(value: str) -> str:
    # A leading minus is a sign, not a separator.
    value = fold(value)
    return value[:1] + value[1:].replace("-", "_").replace(" ", "_")


def _values(tasks: Sequence[Task], key: str) -> set[str]:
    return {value for task in tasks if (value := _fields(task).get(key)) is not None}


def _listed(names: set[str]) -> str:
    return first_few(sorted(names), _LISTED) or "none"


def rank(seed: int, name: str) -> bytes:
    """A place in a shuffle that depends on nothing but the seed and the name."""
    return hashlib.sha256(f"{seed}:{name}".encode(errors="replace")).digest()


def _sample(tasks: Sequence[Task], limit: int, seed: int) -> set[str]:
    """Whole clusters while they fit their stratum's share, then whole clusters that fit the rest, then part of one."""
    clusters: dict[str, list[Task]] = {}
    for task in sorted(tasks, key=lambda task: (rank(seed, task.unit), rank(seed, task.id))):
        clusters.setdefault(task.unit, []).append(task)
    strata = {unit: min(task.stratum for task in members) for unit, members in clusters.items()}
    room = shares(Counter(strata[task.unit] for task in tasks), limit)
    chosen: list[Task] = []
    for unit, members in list(clusters.items()):
        if len(members) <= room[strata[unit]]:
            room[strata[unit]] -= len(members)
            chosen += clusters.pop(unit)
    while (left := limit - len(chosen)) > 0:
        unit = max(clusters, key=lambda unit: (len(clusters[unit]) <= left, room[strata[unit]]))
        members = clusters.pop(unit)[:left]
        room[strata[unit]] -= len(members)
        chosen += members
    return {task.id for task in chosen}


def shares(sizes: Mapping[str, int], total: int) -> dict[str, int]:
    """Splits `total` in proportion to the sizes, by largest remainder; none is left out where there is enough."""
    whole = sum(sizes.values())
    given = {name: max(size * total // whole, int(total >= len(sizes))) for name, size in sorted(sizes.items())}

    def owed(name: str) -> int:
        return sizes[name] * total - given[name] * whole

    while sum(given.values()) < total:
        given[max(given, key=owed)] += 1
    while sum(given.values()) > total:
        given[min((name for name in given if given[name] > 1), key=owed)] -= 1
    return given


def listed_ids(data: bytes) -> list[str] | None:
    """The ids of a subset file, which lists them under `prompt_ids`."""
    try:
        ids = json.loads(data)["prompt_ids"]
    except (ValueError, KeyError, TypeError, RecursionError):
        return None
    return ids if isinstance(ids, list) and all(isinstance(each, str) for each in ids) else None


def shuffled(tasks: Sequence[Task], seed: int) -> tuple[Task, ...]:
    """Whole clusters, in a seeded random order that is unrelated to the sample that `--limit` draws."""
    return tuple(sorted(tasks, key=lambda task: (rank(seed, f"order of {task.unit}"), task.id)))


def round_end(clusters: Sequence[object], started: int) -> int:
    """How many tasks have been started after one more round, given each task's cluster.

    A round adds a fifth, which bounds the calls that are bought after the decision. It never splits a cluster.
    """
    end = min(started + max(SMALLEST_ROUND, started // 5), len(clusters))
    while end < len(clusters) and clusters[end] == clusters[end - 1]:
        end += 1
    return end
