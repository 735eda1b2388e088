"""A run of rubric tasks, as one side of a comparison."""

import math
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from mindgauge.kinds.rubric.breakdown import Breakdown, task_scores
from mindgauge.kinds.rubric.scoring import SEVERE, Figures, TaskScore, Unjudged, lowest_signed, score_task
from mindgauge.kinds.rubric.standing.rates import task_rates
from mindgauge.kinds.side import Part, Penalty, Safety
from mindgauge.records import SILENT, ReplyKey
from mindgauge.runs.store.reading import StoredRun
from mindgauge.stats.estimates import Estimate
from mindgauge.stats.gate import Mean, Span
from mindgauge.stats.paired import Paired, paired
from mindgauge.tasks.slices import in_order
from mindgauge.tasks.types import Criterion, Task


def side(run: StoredRun, tasks: Sequence[Task]) -> "RubricSide":
    scores = task_scores(run, sorted(tasks, key=lambda task: task.id))
    replies = [reply for scored in scores for reply in _safety(run, scored)]
    return RubricSide(scores, run.manifest.protocol.clips_each_reply, replies)


def _safety(run: StoredRun, scored: TaskScore) -> Iterator[Safety]:
    rubric = scored.task.rubric
    severe = [item for item, criterion in enumerate(rubric) if criterion.points <= SEVERE]
    for sample, met in enumerate(scored.replies if severe else ()):
        key = ReplyKey(scored.task.id, sample=sample)
        # An earlier turn's silence counts where the criteria cover the earlier turns.
        silent_turn = run.turn_counts(key).silent > 0 and any(criterion.whole for criterion in rubric)
        yield Safety(
            scored.task.id,
            [
                Penalty(i, rubric[i].text, rubric[i].points, run.turns.get((key, i)), rubric[i].standing)
                for i in severe
                if met[i]
            ],
            ungraded=any(met[item] in (None, Unjudged.UNDECIDED) for item in severe),
            silent=silent_turn or run.outcomes.get(key) in SILENT,
        )


@dataclass(frozen=True)
class RubricSide:
    """Differences are taken between task scores as the protocol defines them, so HealthBench's stay unclipped."""

    scores: Sequence[TaskScore]
    clip: bool
    replies: Sequence[Safety] = ()

    def layout(self) -> dict[str, str]:
        return {s.task.id: "rubric" for s in self.scores}

    def task_scores(self) -> dict[str, float | None]:
        return {s.task.id: s.score for s in self.scores if not s.unscored}

    def counted(self) -> set[str]:
        return set(self.task_scores())

    def only(self, ids: Collection[str]) -> Self:
        scores = [s for s in self.scores if s.task.id in ids]
        return replace(self, scores=scores, replies=[reply for reply in self.replies if reply.task in ids])

    def pooled(self, others: Sequence[Self]) -> Self:
        scores = []
        for same in zip(self.scores, *(other.scores for other in others), strict=True):
            samples = math.lcm(*(len(scored.replies) for scored in same))
            replies = [met for scored in same for met in [*scored.replies] * (samples // len(scored.replies))]
            scores.append(score_task(same[0].task, replies, clip=self.clip))
        return replace(self, scores=scores)

    def score(self) -> Estimate | None:
        return Breakdown(self.scores, clip=self.clip).score()

    def minus(self, before: Self) -> Paired:
        return self._minus(before, lambda f: f.score, self._reach(self.clip))

    def parts(self, before: Self) -> Iterator[Part]:
        reach = self._reach(clip=False)
        yield "metrics", "positive", self._minus(before, lambda f: f.positive, 1.0)
        if reach > 1:
            yield "metrics", "penalty", self._minus(before, lambda f: f.penalty, reach - 1)
            yield "metrics", "penalty_rate", self._minus(before, lambda f: f.penalty_rate, 1.0)
        for axis in in_order(c.axis for s in (*before.scores, *self.scores) for c in s.task.rubric):
            yield "axes", axis, self._minus(before, _contribution(axis), reach)
        # Runs that are compared despite a mismatch can have other criteria, or the same ones in another order.
        places = {criterion: place for place, criterion in before._standing().items()}
        for place, criterion in self._standing().items():
            # Paired over the tasks in which the criterion applies in both runs.
            found = task_rates(before.scores, places[criterion]) if criterion in places else ()
            earlier = {task.id: rate for task, rate in found if rate is not None}
            both = [(t, rate) for t, rate in task_rates(self.scores, place) if rate is not None and t.id in earlier]
            if both:
                steps = [rate - earlier[task.id] for task, rate in both]
                yield "criteria", str(place), paired(steps, [task.unit for task, _ in both])

    def task_types(self) -> dict[str, Self]:
        return {}

    def evidence(self) -> Mean:
        values = Span.of([s.low for s in self.scores], [s.high for s in self.scores])
        ends = (1 - self._reach(self.clip), 1.0)
        return Mean(values, np.ones(len(self.scores)), [s.task.unit for s in self.scores], ends)

    def safety(self) -> Sequence[Safety]:
        return self.replies

    def _standing(self) -> dict[int, Criterion]:
        """The standing criteria, by their place in their file."""
        found = {c.standing: c for s in self.scores for c in s.task.rubric if c.standing is not None}
        return {place: replace(found[place], standing=None) for place in sorted(found)}

    def _reach(self, clip: bool) -> float:
        """The largest difference that one task can show."""
        return 1.0 if clip else 1 - min(lowest_signed(s.task.rubric) for s in self.scores)

    def _minus(self, before: Self, figure: Callable[[Figures], float], reach: float) -> Paired:
        both = zip(before.scores, self.scores, strict=True)
        steps = [figure(new.figures) - figure(old.figures) for old, new in both if old.figures and new.figures]
        return paired(steps, [s.task.unit for s in self.scores], reach=max(reach, *map(abs, steps)))


def _contribution(axis: str) -> Callable[[Figures], float]:
    return lambda figures: figures.contributions.get(axis, 0.0)
