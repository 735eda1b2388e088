"""One side of a comparison: what a run, or a group of runs, scored on each task. Two sides are paired by task id."""

import math
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from statistics import fmean
from typing import Self

import numpy as np

from mindgauge.kinds.exam import bootstrap as exam_bootstrap
from mindgauge.kinds.exam import figures as exam_figures
from mindgauge.kinds.exam.scoring import METRICS, Item, by_row, whole
from mindgauge.kinds.rubric.breakdown import Breakdown
from mindgauge.kinds.rubric.scoring import Figures, TaskScore, at_stake, on_offer, score_task
from mindgauge.stats.estimates import Estimate
from mindgauge.stats.gate import CONVERSATION_GUARD, EXAM_GUARD, Evidence
from mindgauge.stats.paired import Design, Paired, Span, paired
from mindgauge.tasks.slices import in_order

Part = tuple[str, str, Paired]
"""A part of the score: the summary's key that it belongs under, its name, and the difference in it."""
_SCORE, _DIFFERENCE = (0.0, 1.0), (-1.0, 1.0)


@dataclass(frozen=True)
class RubricSide:
    """Differences are of the task scores as the protocol has them: HealthBench's stay unclipped."""

    scores: Sequence[TaskScore]
    clip: bool

    @classmethod
    def pooled(cls, sides: Sequence[Self]) -> Self:
        """All the replies of several runs, each run weighing the same however many samples it took."""
        samples = math.lcm(*(len(side.scores[0].replies) for side in sides))
        scores = []
        for same in zip(*(side.scores for side in sides), strict=True):
            replies = [met for scored in same for met in [*scored.replies] * (samples // len(scored.replies))]
            scores.append(score_task(same[0].task, replies, clip=sides[0].clip))
        return cls(scores, sides[0].clip)

    def only(self, ids: Collection[str]) -> Self:
        return replace(self, scores=sorted((s for s in self.scores if s.task.id in ids), key=lambda s: s.task.id))

    def task_values(self) -> dict[str, float]:
        """The score of each task that is whole."""
        return {s.task.id: s.figures.score for s in self.scores if s.figures}

    def score(self) -> Estimate | None:
        return Breakdown(self.scores, clip=self.clip).score()

    def minus(self, a: Self) -> Paired:
        """Both sides must hold the same whole tasks."""
        return self._minus(a, lambda f: f.score, self.reach())

    def parts(self, a: Self) -> Iterator[Part]:
        signed = self._signed_reach()
        yield "metrics", "positive", self._minus(a, lambda f: f.positive, 1.0)
        if signed > 1:
            yield "metrics", "penalty", self._minus(a, lambda f: f.penalty, signed - 1)
            yield "metrics", "penalty_rate", self._minus(a, lambda f: f.penalty_rate, 1.0)
        for axis in in_order(c.axis for s in (*a.scores, *self.scores) for c in s.task.rubric):
            yield "axes", axis, self._minus(a, _contribution(axis), signed)

    def reach(self) -> float:
        """The largest difference that one task can show."""
        return 1.0 if self.clip else self._signed_reach()

    def evidence(self, baseline: Self | None = None) -> Evidence:
        design = Design([s.task.unit for s in self.scores])
        values = self._values() if baseline is None else self._values().minus(baseline._values())
        # The widest task sets the guard, not a typical one: rare harm falls where the penalties are heaviest.
        reach = self.reach()
        pseudo = (1 - reach, 1.0) if baseline is None else (-reach, reach)
        within = _SCORE if baseline is None else pseudo
        mean, se = design.mean(values), design.standard_error(values)
        return Evidence(mean, se, _units(design), CONVERSATION_GUARD, pseudo, within)

    def _values(self) -> Span:
        return Span.of([s.low for s in self.scores], [s.high for s in self.scores])

    def _signed_reach(self) -> float:
        return 1 - min(at_stake(s.task.rubric) / on_offer(s.task.rubric) for s in self.scores)

    def _minus(self, a: Self, figure: Callable[[Figures], float], reach: float) -> Paired:
        both = [(x.figures, y.figures, y.task.unit) for x, y in zip(a.scores, self.scores, strict=True)]
        steps = [(figure(y) - figure(x), unit) for x, y, unit in both if x and y]
        differences = [step for step, _ in steps]
        return paired(differences, [unit for _, unit in steps], reach=max(reach, *map(abs, differences)))


def _contribution(axis: str) -> Callable[[Figures], float]:
    return lambda figures: figures.contributions.get(axis, 0.0)


@dataclass(frozen=True)
class ExamSide:
    items: Sequence[Item]

    @classmethod
    def pooled(cls, sides: Sequence[Self]) -> Self:
        items = []
        for same in zip(*(side.items for side in sides), strict=True):
            marks = math.lcm(*(len(item.marks) for item in same))
            items.append(replace(same[0], marks=tuple(m for i in same for m in i.marks * (marks // len(i.marks)))))
        return cls(items)

    def only(self, ids: Collection[str]) -> Self:
        return replace(self, items=sorted((i for i in self.items if i.task in ids), key=lambda i: (i.task, i.variant)))

    def task_values(self) -> dict[str, float]:
        """For each task that is whole, the mean of its rows. A classification is right or wrong as a whole."""
        rows: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
        for item in whole(self.items):
            rows[item.task][item.row].append(item.with_gaps_at(0.0))
        return {task: fmean(map(fmean, found.values())) for task, found in rows.items()}

    def score(self) -> Estimate | None:
        return exam_figures.score(whole(self.items))

    def minus(self, a: Self) -> Paired:
        """Both sides must hold the same whole tasks. One row of plain means gets the paired t test."""
        if (len(by_row(self.items)) > 1 or self._has_f1()) and (
            found := exam_bootstrap.difference(a.items, self.items)
        ):
            return found
        return paired(self._values().minus(a._values()).least.tolist(), [item.cluster for item in self.items])

    def parts(self, a: Self) -> Iterator[Part]:
        theirs, rows = by_row(a.items), by_row(self.items)
        for row, items in rows.items() if len(rows) > 1 else ():
            yield "by_type", row, replace(self, items=items).minus(replace(a, items=theirs[row]))

    def reach(self) -> float:
        return 1.0

    def evidence(self, baseline: Self | None = None) -> Evidence:
        design = Design([item.cluster for item in self.items], [item.row for item in self.items])
        values, mean = self._values(), Span.of(*exam_bootstrap.bounds(self.items))
        if baseline is not None:
            values, mean = values.minus(baseline._values()), mean.minus(Span.of(*exam_bootstrap.bounds(baseline.items)))
        se = design.standard_error(values)
        if self._has_f1():
            # Weighted F1 is no mean of task values, so it also gets the bootstrap's error, and the larger one counts.
            # A gap is allowed twice its weight: it can move two labels' F1.
            gaps = float(np.linalg.norm(2 * design.weights * (values.most - values.least)))
            resampled = self._resampled_error(baseline)
            se = Span.of(np.maximum(se.least, 0 if gaps else resampled), np.maximum(se.most, resampled + gaps))
        ends = _SCORE if baseline is None else _DIFFERENCE
        return Evidence(mean, se, _units(design), EXAM_GUARD, ends, ends)

    def _resampled_error(self, baseline: Self | None) -> float:
        if baseline is None:
            estimate = self.score()
        else:
            found = exam_bootstrap.difference(baseline.items, self.items)
            estimate = found.difference if found else None
        return (estimate.se if estimate else None) or 0.0

    def _values(self) -> Span:
        return Span.of([item.with_gaps_at(0.0) for item in self.items], [item.with_gaps_at(1.0) for item in self.items])

    def _has_f1(self) -> bool:
        return any(METRICS[item.row] == "weighted_f1" for item in self.items)


def _units(design: Design) -> float:
    """A rare drop may fall on the heaviest cluster, so the guard counts as if all were that heavy."""
    return round(1 / design.heaviest, 9)
