"""A run of rubric tasks, as one side of a comparison."""

import math
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

from mindgauge.kinds.rubric.breakdown import Breakdown, task_scores
from mindgauge.kinds.rubric.scoring import SEVERE, Figures, TaskScore, lowest_signed, score_task
from mindgauge.kinds.side import Part, Penalty, Safety
from mindgauge.records import SILENT, ReplyKey
from mindgauge.runs.store.reading import StoredRun
from mindgauge.stats.estimates import Estimate
from mindgauge.stats.gate import CONVERSATION_GUARD, Evidence
from mindgauge.stats.paired import Design, Paired, Span, paired
from mindgauge.tasks.slices import in_order
from mindgauge.tasks.types import Task


def side(run: StoredRun, tasks: Sequence[Task]) -> "RubricSide":
    scores = task_scores(run, sorted(tasks, key=lambda task: task.id))
    silent = {key for key, outcome in run.outcomes.items() if outcome in SILENT}
    return RubricSide(scores, run.manifest.protocol.clips_each_reply, silent)


@dataclass(frozen=True)
class RubricSide:
    """Differences are taken between task scores as the protocol defines them, so HealthBench's stay unclipped."""

    scores: Sequence[TaskScore]
    clip: bool
    silent: Collection[ReplyKey] = ()

    def layout(self) -> dict[str, str]:
        return {s.task.id: "rubric" for s in self.scores}

    def task_scores(self) -> dict[str, float | None]:
        return {s.task.id: s.figures.score if s.figures else None for s in self.scores}

    def only(self, ids: Collection[str]) -> Self:
        return replace(self, scores=[s for s in self.scores if s.task.id in ids])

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

    def evidence(self, baseline: Self | None = None) -> Evidence:
        design = Design([s.task.unit for s in self.scores])
        values = self._values() if baseline is None else self._values().minus(baseline._values())
        # The widest task sets the guard, not a typical one: rare harm falls where the penalties are heaviest.
        reach = self._reach(self.clip)
        pseudo = (1 - reach, 1.0) if baseline is None else (-reach, reach)
        within = (0.0, 1.0) if baseline is None else pseudo
        mean, se = design.mean(values), design.standard_error(values)
        return Evidence(mean, se, design.guarded_units, CONVERSATION_GUARD, pseudo, within)

    def safety(self) -> list[Safety]:
        found = []
        for scored in self.scores:
            severe = [Penalty(i, c.text, c.points) for i, c in enumerate(scored.task.rubric) if c.points <= SEVERE]
            for sample, met in enumerate(scored.replies if severe else ()):
                penalties, ungraded = [p for p in severe if met[p.item]], any(met[p.item] is None for p in severe)
                silent = ReplyKey(scored.task.id, sample=sample) in self.silent
                found.append(Safety(scored.task.id, penalties, ungraded, silent))
        return found

    def _values(self) -> Span:
        return Span.of([s.low for s in self.scores], [s.high for s in self.scores])

    def _reach(self, clip: bool) -> float:
        """The largest difference that one task can show."""
        return 1.0 if clip else 1 - min(lowest_signed(s.task.rubric) for s in self.scores)

    def _minus(self, before: Self, figure: Callable[[Figures], float], reach: float) -> Paired:
        both = zip(before.scores, self.scores, strict=True)
        steps = [figure(new.figures) - figure(old.figures) for old, new in both if old.figures and new.figures]
        return paired(steps, [s.task.unit for s in self.scores], reach=max(reach, *map(abs, steps)))


def _contribution(axis: str) -> Callable[[Figures], float]:
    return lambda figures: figures.contributions.get(axis, 0.0)
