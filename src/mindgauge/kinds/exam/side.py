"""An exam run, as one side of a comparison."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from statistics import fmean
from typing import Self

import numpy as np

from mindgauge.kinds.exam import bootstrap, figures
from mindgauge.kinds.exam.marking import exam_items
from mindgauge.kinds.exam.scoring import METRICS, Item, by_row, whole
from mindgauge.kinds.side import Part
from mindgauge.runs.store.reading import StoredRun
from mindgauge.stats.estimates import Estimate
from mindgauge.stats.gate import EXAM_GUARD, Evidence
from mindgauge.stats.paired import Design, Paired, Span, paired
from mindgauge.tasks.types import ExamTask


def side(run: StoredRun, tasks: Sequence[ExamTask]) -> "ExamSide":
    return ExamSide(sorted(exam_items(run, tasks), key=lambda item: (item.task, item.variant)))


@dataclass(frozen=True)
class ExamSide:
    items: Sequence[Item]

    def layout(self) -> dict[str, tuple[str, ...]]:
        return {task: tuple(item.row for item in items) for task, items in self._by_task().items()}

    def task_scores(self) -> dict[str, float | None]:
        """The mean of a task's rows. A classification counts as right or wrong."""
        return {
            task: fmean(fmean(i.with_gaps_at(0.0) for i in row) for row in by_row(items).values())
            if whole(items)
            else None
            for task, items in self._by_task().items()
        }

    def only(self, ids: Collection[str]) -> Self:
        return replace(self, items=[item for item in self.items if item.task in ids])

    def pooled(self, others: Sequence[Self]) -> Self:
        items = []
        for same in zip(self.items, *(other.items for other in others), strict=True):
            marks = math.lcm(*(len(item.marks) for item in same))
            items.append(replace(same[0], marks=tuple(m for i in same for m in i.marks * (marks // len(i.marks)))))
        return replace(self, items=items)

    def score(self) -> Estimate | None:
        return figures.score(whole(self.items))

    def minus(self, before: Self) -> Paired:
        """One row of plain means gets the paired t test, and anything else the bootstrap."""
        if (len(by_row(self.items)) > 1 or self._has_f1()) and (
            found := bootstrap.difference(before.items, self.items)
        ):
            return found
        return paired(self._values().minus(before._values()).least.tolist(), [item.cluster for item in self.items])

    def parts(self, before: Self) -> Iterator[Part]:
        earlier, rows = by_row(before.items), by_row(self.items)
        for row, items in rows.items() if len(rows) > 1 else ():
            yield "by_type", row, replace(self, items=items).minus(replace(before, items=earlier[row]))

    def evidence(self, baseline: Self | None = None) -> Evidence:
        design = Design([item.cluster for item in self.items], [item.row for item in self.items])
        values, mean = self._values(), Span.of(*bootstrap.bounds(self.items))
        if baseline is not None:
            values, mean = values.minus(baseline._values()), mean.minus(Span.of(*bootstrap.bounds(baseline.items)))
        se = design.standard_error(values)
        if self._has_f1():
            # Weighted F1 is no mean of task values, so it also gets the bootstrap's error, and the larger one counts.
            # A gap is allowed twice its weight: it can move two labels' F1.
            gaps = float(np.linalg.norm(2 * design.weights * (values.most - values.least)))
            found = baseline and bootstrap.difference(baseline.items, self.items)
            estimate = self.score() if baseline is None else found and found.difference
            resampled = (estimate and estimate.se) or 0.0
            se = Span.of(np.maximum(se.least, 0 if gaps else resampled), np.maximum(se.most, resampled + gaps))
        ends = (0.0 if baseline is None else -1.0, 1.0)
        return Evidence(mean, se, design.guarded_units, EXAM_GUARD, ends, ends)

    def safety(self) -> None:
        return None

    def _by_task(self) -> dict[str, list[Item]]:
        found = defaultdict(list)
        for item in self.items:
            found[item.task].append(item)
        return found

    def _values(self) -> Span:
        return Span.of([item.with_gaps_at(0.0) for item in self.items], [item.with_gaps_at(1.0) for item in self.items])

    def _has_f1(self) -> bool:
        return any(METRICS[item.row] == "weighted_f1" for item in self.items)
