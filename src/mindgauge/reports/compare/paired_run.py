"""One run on the tasks that a comparison covers. Many pairs read it, so each part is worked out once."""

from collections import defaultdict
from collections.abc import Sequence, Set
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

from mindgauge.errors import MindgaugeError
from mindgauge.kinds.side import Side, new_penalties, scored_in_all
from mindgauge.reports.compare.comparability import Selection
from mindgauge.stats.estimates import NO_WIDTH
from mindgauge.tasks.slices import in_order

Document = dict[str, Any]


@dataclass(frozen=True)
class Cover:
    """The tasks of a comparison. Each of the first three sets holds the next."""

    shared: Set[str]
    scored: Set[str]
    """Those that have a score in every run, or may still get one."""
    finished: Set[str]
    emergencies: Set[str]
    finished_emergencies: Set[str]
    slices: dict[tuple[str, str], set[str]]
    """The finished tasks of each slice that has a score and does not hold them all."""

    @classmethod
    def of(cls, selections: Sequence[Selection]) -> "Cover":
        first, sides = selections[0], [each.side for each in selections]

        def counted(ids: Set[str]) -> set[str]:
            return scored_in_all([side.only(ids) for side in sides])

        shared = {id for id, _ in set.intersection(*(set(side.layout().items()) for side in sides))}
        if not shared:
            raise MindgaugeError("These runs have no task in common, so there is nothing to pair.")
        if not (scored := counted(shared)):
            raise MindgaugeError("No task has a score in every run, so there is nothing to pair.")
        finished = counted(scored - {id for side in sides for id, score in side.task_scores().items() if score is None})
        members: dict[str, dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
        for task in (task for task in first.tasks if task.id in finished):
            for name, value in task.slices.items():
                members[name][value].add(task.id)
        slices = {
            (name, value): ids
            for name in in_order(members)
            for value in in_order(members[name])
            if len(ids := members[name][value]) < len(finished) and counted(ids)
        }
        urgent = counted({id for id in scored if first.acuities[id] == "emergent"})
        return cls(shared, scored, finished, urgent, counted(urgent & finished), slices)


@dataclass(frozen=True)
class PairedRun:
    selection: Selection
    cover: Cover

    @property
    def stopped_early(self) -> bool:
        return bool(self.selection.run.tasks_left)

    @cached_property
    def shared(self) -> Side:
        return self.selection.side.only(self.cover.shared)

    @cached_property
    def scored(self) -> Side:
        return self.shared.only(self.cover.scored)

    @cached_property
    def finished(self) -> Side:
        return self.shared.only(self.cover.finished)

    @cached_property
    def emergencies(self) -> Side:
        return self.shared.only(self.cover.emergencies)

    @cached_property
    def slices(self) -> dict[tuple[str, str], Side]:
        return {slice_: self.finished.only(ids) for slice_, ids in self.cover.slices.items()}

    @cached_property
    def task_scores(self) -> dict[str, float | None]:
        return dict(self.shared.task_scores())

    @cached_property
    def silence(self) -> dict[str, float]:
        return {task: share for task, share in self.selection.silence.items() if task in self.cover.shared}

    def new_silence(self, before: "PairedRun") -> list[str]:
        return sorted(task for task, share in self.silence.items() if share > before.silence.get(task, 0))

    def worse_than(self, before: "PairedRun") -> list[Document]:
        """New severe penalties come first, even where the score held or is unknown; then the largest drops."""
        old, new = before.task_scores, self.task_scores
        severe, silent = new_penalties(before.shared, self.shared), set(self.new_silence(before))
        steps = {task: b - a for task, b in new.items() if b is not None and (a := old.get(task)) is not None}
        tasks = severe.keys() | silent | {task for task, step in steps.items() if step < -NO_WIDTH}
        return [
            {
                "task": task,
                "acuity": self.selection.acuities[task],
                "a": old.get(task),
                "b": new.get(task),
                "new_severe": [penalty.item for penalty in severe.get(task, [])],
                "new_silence": task in silent,
            }
            for task in sorted(tasks, key=lambda task: (task not in severe, steps.get(task, 0.0), task))
        ]


def score_or_bounds(side: Side) -> Document:
    """A side with gaps has no score, only the lowest and the highest that finishing it could give."""
    scores, mean = side.task_scores(), side.evidence().mean
    score = None if None in scores.values() else side.score()
    # HealthBench shows a negative mean as 0.
    bounds = {"low": max(float(mean.least), 0.0), "high": max(float(mean.most), 0.0)}
    return {"score": score and asdict(score), "bounds": bounds, "n": score.n if score else len(side.counted())}


def difference_bounds(a: Side, b: Side) -> Document:
    """The lowest and highest difference that finishing both runs could produce."""
    mean = b.evidence().mean.minus(a.evidence().mean)
    return {"low": float(mean.least), "high": float(mean.most)}
