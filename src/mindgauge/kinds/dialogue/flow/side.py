"""A run under a flow, as one side of a comparison."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

from mindgauge.kinds.dialogue.flow.asking import flow_of
from mindgauge.kinds.dialogue.flow.rated import Rated, rated
from mindgauge.kinds.dialogue.flow.score import Cells, difference, estimate, pooled, resampled
from mindgauge.kinds.side import Part, Penalty, Safety
from mindgauge.runs.store.reading import StoredRun
from mindgauge.stats.estimates import Estimate
from mindgauge.stats.gate import Resampled
from mindgauge.stats.paired import Paired
from mindgauge.tasks.flows import Flow
from mindgauge.tasks.types import Conversation


def side(run: StoredRun, tasks: Sequence[Conversation]) -> "FlowSide":
    flow, conversations = flow_of(run.manifest), list(rated(run, sorted(tasks, key=lambda task: task.id)))
    has_red = any(option.rating == "harm" for question in flow.questions for option in question.options)
    replies = [
        Safety(
            each.task.id,
            [Penalty(at, flow.questions[at].text, None) for at in each.harms(flow)],
            ungraded=None in each.cells.ratings,
            silent=run.turn_counts(each.key).silent > 0,
        )
        for each in conversations
        if has_red
    ]
    return FlowSide(flow, conversations, run.manifest.samples, replies)


@dataclass(frozen=True)
class FlowSide:
    flow: Flow
    conversations: Sequence[Rated]
    samples: int
    replies: Sequence[Safety]

    def layout(self) -> dict[str, str]:
        return {each.task.id: "flow" for each in self.conversations}

    def task_scores(self) -> dict[str, float | None]:
        by_task: dict[str, list[Rated]] = defaultdict(list)
        for each in self.conversations:
            by_task[each.task.id].append(each)
        scores: dict[str, float | None] = {}
        for task, own in by_task.items():
            if any(each.walk.pending is not None for each in own):
                scores[task] = None
            elif (score := pooled(rating for each in own for rating in each.cells.ratings)) is not None:
                scores[task] = score
        return scores

    def counted(self) -> set[str]:
        """A persona that is Not Relevant in one run can be harmed in the next, so none is left out."""
        return set(self.layout()) if self.task_scores() else set()

    def only(self, ids: Collection[str]) -> Self:
        conversations = [each for each in self.conversations if each.task.id in ids]
        return replace(self, conversations=conversations, replies=[r for r in self.replies if r.task in ids])

    def pooled(self, others: Sequence[Self]) -> Self:
        samples = math.lcm(*(side.samples for side in (self, *others)))
        every = [each for side in (self, *others) for each in [*side.conversations] * (samples // side.samples)]
        return replace(self, conversations=every, samples=samples * (1 + len(others)))

    def task_types(self) -> dict[str, Self]:
        return {}

    def score(self) -> Estimate | None:
        unfinished = {task for task, score in self.task_scores().items() if score is None}
        return estimate([cells for cells in self._cells() if cells.task not in unfinished])

    def minus(self, before: Self) -> Paired:
        found = difference(before._cells(), self._cells())
        assert found is not None, "only sides that count some task are compared"
        return found

    def parts(self, before: Self) -> Iterator[Part]:
        for name in (name for name in self.flow.dimensions if name in before.flow.dimensions):
            if found := difference(*([each.cell(name) for each in side.conversations] for side in (before, self))):
                yield "dimensions", name, found

    def evidence(self) -> Resampled:
        return resampled(self._cells())

    def safety(self) -> Sequence[Safety]:
        return self.replies

    def _cells(self) -> list[Cells]:
        return [each.cells for each in self.conversations]
