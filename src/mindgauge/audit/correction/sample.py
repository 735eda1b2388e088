"""The seeded sample of a run that clinicians, or a stronger judge, grade again."""

import hashlib
from collections import defaultdict
from collections.abc import Mapping

from mindgauge.audit.correction.labels import Drawn
from mindgauge.errors import MindgaugeError
from mindgauge.kinds.kind import Needed, kind_of
from mindgauge.records import ReplyKey
from mindgauge.render.text import counted
from mindgauge.runs.store.reading import StoredRun
from mindgauge.tasks.slices import in_order
from mindgauge.tasks.types import Task

FEWEST_EACH = 2
"""The fewest tasks drawn from a stratum. One would not show how its scores vary."""
_MOST_FAILED = 0.1


def judged_items(run: StoredRun, task: Task, sample: int) -> Needed:
    """A sample's replies that the judge grades (one, or each step of a case), with the items of their verdicts."""
    return {key: items for key, items in kind_of(run.manifest.protocol).needed(task, sample, run).items() if items}


def strata(run: StoredRun) -> dict[str, list[Task]]:
    """The tasks that a judge grades: conversations by acuity, exam tasks by type."""
    found: dict[str, list[Task]] = defaultdict(list)
    for task in run.tasks:
        if judged_items(run, task, 0):
            found[task.stratum or "no acuity given"].append(task)
    return {name: found[name] for name in in_order(found)}


def draw(run: StoredRun, size: int, seed: int) -> tuple[Drawn, ...]:
    """`size` tasks, or all if there are fewer, with one reply each. A larger size keeps what a smaller one drew.

    What a reply says, and whether it failed, has no bearing on its being drawn.
    """
    groups = strata(run)
    if not groups or run.manifest.judge is None:
        raise MindgaugeError("No task of this run is graded by a judge, so there is nothing to check.")
    _refuse_unfinished(run, [task for tasks in groups.values() for task in tasks])
    sample = []
    for name, taken in _allocate({name: len(tasks) for name, tasks in groups.items()}, size).items():
        for task in sorted(groups[name], key=lambda task: _random(seed, "task", task.id))[:taken]:
            reply = _random(seed, "reply", task.id) % run.manifest.samples
            sample.append(Drawn(task.id, reply, name, taken / len(groups[name])))
    return tuple(sample)


def questions(run: StoredRun, drawn: Drawn) -> list[tuple[ReplyKey, int]]:
    """What a reviewer answers about a drawn reply: each criterion or dimension, or each step's rating.

    Nothing is asked where the person got nothing, or where code alone decides.
    """
    task = next(task for task in run.tasks if task.id == drawn.task)
    items = kind_of(run.manifest.protocol).reviewing.items
    return [(key, item.index) for key in judged_items(run, task, drawn.sample) for item in items(run, task, key)]


def _refuse_unfinished(run: StoredRun, tasks: list[Task]) -> None:
    keys = [key for task in tasks for sample in range(run.manifest.samples) for key in judged_items(run, task, sample)]
    failed = sum(run.outcomes.get(key, "failed") == "failed" for key in keys)
    if failed > _MOST_FAILED * len(keys):
        raise MindgaugeError(
            f"{failed:,} of this run's {counted(len(keys), 'reply', 'replies')} failed or were never made. "
            "Finish it with `mindgauge resume` before drawing a sample."
        )


def _allocate(sizes: Mapping[str, int], total: int) -> dict[str, int]:
    """In proportion to the sizes, one task at a time (Sainte-Laguë), so that no stratum shrinks as the total grows."""
    taken = {name: min(size, FEWEST_EACH) for name, size in sizes.items()}
    if total < sum(taken.values()):
        raise MindgaugeError(
            f"A sample of {total} is too small: draw at least {sum(taken.values())} tasks from this run."
        )
    for _ in range(min(total, sum(sizes.values())) - sum(taken.values())):
        open_strata = (name for name in sizes if taken[name] < sizes[name])
        taken[max(open_strata, key=lambda name: sizes[name] / (2 * taken[name] + 1))] += 1
    return taken


def _random(seed: int, purpose: str, task: str) -> int:
    return int.from_bytes(hashlib.sha256(f"{purpose}:{seed}:{task}".encode(errors="replace")).digest())
