"""The order and the rounds in which `--until-decided` takes its tasks."""

from collections.abc import Sequence

from mindgauge.tasks.subset import rank
from mindgauge.tasks.types import Task

SMALLEST_ROUND = 10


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
