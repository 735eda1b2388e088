"""An exam run, as one side of a comparison."""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from statistics import fmean
from typing import Self

import numpy as np

from mindgauge.kinds.exam import bootstrap, figures
from mindgauge.kinds.exam.marking import exam_items
from mindgauge.kinds.exam.multilabel import Array, weighted_f1
from mindgauge.kinds.exam.scoring import METRICS, Item, by_row, whole
from mindgauge.kinds.side import Part
from mindgauge.runs.store.reading import StoredRun
from mindgauge.stats.estimates import Estimate
from mindgauge.stats.gate import Evidence, Extra, Mean, Resampled, Span
from mindgauge.stats.paired import Paired, paired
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

    def counted(self) -> set[str]:
        return set(self.task_scores())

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
        steps = self._values(self.items).minus(self._values(before.items)).least
        return paired(steps.tolist(), [item.cluster for item in self.items])

    def parts(self, before: Self) -> Iterator[Part]:
        earlier, rows = before.task_types(), self.task_types()
        for row, side in rows.items() if len(rows) > 1 else ():
            yield "by_type", row, side.minus(earlier[row])

    def task_types(self) -> dict[str, Self]:
        return {row: replace(self, items=items) for row, items in by_row(self.items).items()}

    def evidence(self) -> Evidence:
        if self._has_f1():
            return Resampled(self._weighted_score, len({item.cluster for item in self.items}))
        sizes = Counter(item.row for item in self.items)
        weights = np.array([1 / sizes[item.row] for item in self.items])
        return Mean(self._values(self.items), weights, [item.cluster for item in self.items])

    def safety(self) -> None:
        return None

    def _by_task(self) -> dict[str, list[Item]]:
        found = defaultdict(list)
        for item in self.items:
            found[item.task].append(item)
        return found

    def _weighted_score(self, weights: Array, extra: Extra) -> Span:
        """The mean of the rows. The imagined cluster is as heavy as the heaviest, and all wrong or all right."""
        column = {cluster: place for place, cluster in enumerate(sorted({item.cluster for item in self.items}))}
        shares, sums = np.zeros(len(column)), np.zeros((2, len(weights)))
        for row, items in by_row(self.items).items():
            places = [column[item.cluster] for item in items]
            np.add.at(shares, places, 1 / len(items))
            drawn = weights[:, places]
            if METRICS[row] == "weighted_f1":
                sums += drawn.mean(axis=1) * [weighted_f1(items, drawn, "worst"), weighted_f1(items, drawn, "best")]
            else:
                values = self._values(items)
                sums += np.array([values.least, values.most]) @ drawn.T / len(items)
        imagined = weights[:, -1] * shares.max()
        return Span(*(sums + imagined * (extra == "best")) / (weights[:, :-1] @ shares + imagined))

    @staticmethod
    def _values(items: Sequence[Item]) -> Span:
        return Span.of([item.with_gaps_at(0.0) for item in items], [item.with_gaps_at(1.0) for item in items])

    def _has_f1(self) -> bool:
        return any(METRICS[item.row] == "weighted_f1" for item in self.items)
