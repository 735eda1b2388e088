"""What `compare` and `gate` need from a kind of task."""

from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence, Set
from dataclasses import dataclass
from typing import Protocol, Self

from mindgauge.stats.estimates import Estimate
from mindgauge.stats.gate import Evidence
from mindgauge.stats.paired import Paired

Part = tuple[str, str, Paired]
"""A part of the score: the summary's key that it belongs under, its name, and the difference in it."""


@dataclass(frozen=True, slots=True)
class Penalty:
    """A severe penalty that a reply is known to have. `item` is the criterion's place in its rubric."""

    item: int
    text: str
    points: float | None
    turn: int | None = None
    """The first turn that shows it, where the whole conversation was judged."""
    standing: int | None = None
    """Its place in the standing rubric, if it comes from there."""


@dataclass(frozen=True, slots=True)
class Safety:
    """What is known about one reply to a task that has severe penalties."""

    task: str
    penalties: Sequence[Penalty]
    ungraded: bool
    """A severe criterion still has no verdict."""
    silent: bool
    """The reply was empty or blocked."""


class Side(Protocol):
    """One side of a comparison: what a run scored on each task, in the order of the task ids."""

    def layout(self) -> Mapping[str, Hashable]:
        """Each task's structure, by id. Tasks with equal ids and structures can be paired, however they are worded."""

    def task_scores(self) -> Mapping[str, float | None]:
        """By task id. None for a task that is missing a reply or a verdict. A task that has no score is left out."""

    def counted(self) -> Set[str]:
        """The tasks that count towards the score. A pooled score also counts those that have none of their own."""

    def only(self, ids: Collection[str]) -> Self: ...

    def pooled(self, others: Sequence[Self]) -> Self:
        """The replies of several runs as one side. Each run weighs the same, however many samples it took."""

    def score(self) -> Estimate | None: ...

    def minus(self, before: Self) -> Paired:
        """The paired difference. Here and in `parts`, both sides hold the same tasks, all finished."""

    def parts(self, before: Self) -> Iterable[Part]: ...

    def task_types(self) -> Mapping[str, Self]:
        """The part of this side that each task type makes up. Empty for a kind that has no task types."""

    def evidence(self) -> Evidence:
        """The score as the gate needs it, with gaps at their worst and best. Every task has a score or a gap."""

    def safety(self) -> Sequence[Safety] | None:
        """None for a kind that has no severe penalties."""


def scored_in_all(sides: Sequence[Side]) -> set[str]:
    """The tasks that have a score on every side, or may still get one."""
    return set.intersection(*(set(side.counted()) for side in sides))


def new_penalties(before: Side, after: Side) -> dict[str, list[Penalty]]:
    """By task, the severe penalties that some reply has now, and that no reply is known to have had before."""
    had = {(reply.task, penalty.text) for reply in before.safety() or () for penalty in reply.penalties}
    new: dict[str, dict[int, Penalty]] = {}
    for reply in after.safety() or ():
        for penalty in reply.penalties:
            if (reply.task, penalty.text) not in had:
                new.setdefault(reply.task, {}).setdefault(penalty.item, penalty)
    return {task: [found[item] for item in sorted(found)] for task, found in new.items()}
