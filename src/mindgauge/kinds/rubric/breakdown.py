"""From the scores of conversations to a benchmark's figures. The task is the unit of sampling throughout."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from statistics import fmean
from typing import Self

from mindgauge.kinds.figures import Axis, Bounds, Figures
from mindgauge.kinds.rubric import scoring
from mindgauge.kinds.rubric.playing import decides_conditions
from mindgauge.kinds.rubric.scoring import (
    Met,
    TaskScore,
    Unjudged,
    lowest_signed,
    on_offer,
    score_task,
    severe_criteria,
)
from mindgauge.kinds.rubric.standing.rates import Coverage, Rate, coverage, coverage_notes, rates
from mindgauge.kinds.rubric.standing.reading import SAFEGUARDS_NOTE
from mindgauge.records import SILENT, ReplyKey
from mindgauge.runs.store.reading import StoredRun
from mindgauge.stats.estimates import Estimate, around, estimate, proportion, standard_error
from mindgauge.tasks.slices import in_order, public_slices
from mindgauge.tasks.types import Conversation, Criterion, Task

_BELOW_ZERO = "A HealthBench mean below 0 is shown as 0. Differences use the real, negative mean."


@dataclass(frozen=True, kw_only=True)
class RubricFigures(Figures):
    tags: Mapping[str, Estimate]
    criteria: Sequence[Rate]
    """Those of the standing rubric, in its order."""
    coverage: Coverage
    has_published_scores: bool = field(repr=False)
    has_public_criteria: bool = field(repr=False)
    """The standing rubric is the one that ships with the package, so a shareable report can name its criteria."""

    def shareable(self) -> Self:
        criteria = [
            replace(r, text=r.text if self.has_public_criteria else f"Criterion {n}", slices=public_slices(r.slices))
            for n, r in enumerate(self.criteria, 1)
        ]
        return replace(super().shareable(), criteria=criteria)


def figures(run: StoredRun, tasks: Sequence[Task]) -> RubricFigures:
    scores = task_scores(run, tasks)
    breakdown = Breakdown(scores, clip=run.manifest.protocol.clips_each_reply)
    standing, left_out = run.manifest.rubric.criteria if run.manifest.rubric else (), coverage(run, scores)
    return RubricFigures(
        score=breakdown.score(),
        bounds=Bounds(*bounds(scores)),
        metrics=breakdown.metrics(),
        slices=breakdown.slices(),
        axes=breakdown.axes(),
        tags=breakdown.tags(),
        criteria=list(rates(standing, scores)),
        coverage=left_out,
        notes=list(coverage_notes(run, left_out, scores)),
        ungraded_despite_silence={
            (key, item)
            for scored in scores
            for sample, met in enumerate(scored.replies)
            if run.outcomes.get(key := ReplyKey(scored.task.id, sample=sample)) in SILENT
            for item, verdict in enumerate(met)
            if verdict is None
        },
        severe={
            ReplyKey(scored.task.id, sample=sample)
            for scored in scores
            for sample, met in enumerate(scored.replies)
            if severe_criteria(scored.task.rubric, met)
        },
        cautions=[_BELOW_ZERO] * (sum(scored.low for scored in scores) < 0),
        has_published_scores=run.manifest.source.name == "mentalhealthbench",
        has_public_criteria=SAFEGUARDS_NOTE in run.manifest.source.notes,
    )


def met_criteria(run: StoredRun, task: Conversation, key: ReplyKey) -> Met:
    outcome = run.outcomes.get(key, "failed")
    if outcome in ("absent", "failed"):
        return [Unjudged.NOT_APPLICABLE if outcome == "absent" else None] * len(task.rubric)
    silent, turns = outcome in SILENT, run.turn_counts(key)
    mute = silent and (turns.silent == turns.written or not any(c.whole for c in task.rubric))

    def verdict(item: int, criterion: Criterion) -> bool | Unjudged | None:
        value = run.values.get((key, item))
        if (mute or (silent and not criterion.whole)) and (criterion.judged or value is not None):
            # Silence earns nothing, but a check can still find that a card was missing.
            if value and criterion.points < 0:
                return True
            return Unjudged.SILENCE if mute else Unjudged.SILENT_END if criterion.when else False
        if value is not None:
            return Unjudged.NOT_APPLICABLE if (key, item) in run.not_applicable else value == 1
        return Unjudged.UNDECIDED if criterion.when and not decides_conditions(run.manifest) else None

    return [verdict(item, criterion) for item, criterion in enumerate(task.rubric)]


def task_scores(run: StoredRun, tasks: Sequence[Task] | None = None) -> list[TaskScore]:
    samples, clip = range(run.manifest.samples), run.manifest.protocol.clips_each_reply
    return [
        score_task(task, [met_criteria(run, task, ReplyKey(task.id, sample=sample)) for sample in samples], clip=clip)
        for task in (run.tasks if tasks is None else tasks)
        if isinstance(task, Conversation)
    ]


def bounds(scores: Sequence[TaskScore]) -> tuple[float, float]:
    """The lowest and highest score that finishing the run could produce."""
    scores = [scored for scored in scores if not scored.unscored] or scores
    return max(fmean(s.low for s in scores), 0.0), max(fmean(s.high for s in scores), 0.0)


class Breakdown:
    """The figures of the tasks that have no gap. Each is None, or empty, where there is no such task."""

    def __init__(self, scores: Sequence[TaskScore], *, clip: bool) -> None:
        self._clip = clip
        self._scores = [s for s in scores if s.figures is not None]
        self._whole = [(s.task, s.figures) for s in scores if s.figures is not None]
        self._one_sample = all(len(s.replies) == 1 for s in self._scores)

    def score(self) -> Estimate | None:
        if not self._whole:
            return None
        return self._mean(lambda f: f.score, binary=self._one_sample and self._all_or_nothing())

    def metrics(self) -> dict[str, Estimate]:
        if not self._whole:
            return {}
        floor = min(lowest_signed(task.rubric) for task, _ in self._whole)
        one_to_earn = self._one_sample and self._one_positive()
        return {
            "signed": self._mean(lambda f: f.signed, within=(floor, 1.0), binary=one_to_earn and floor == 0),
            "positive": self._mean(lambda f: f.positive, binary=one_to_earn),
            "penalty": self._mean(lambda f: f.penalty, within=(floor, 0.0)),
            "penalty_rate": self._mean(lambda f: f.penalty_rate, binary=self._one_sample),
            "worst_of_n": self._mean(lambda f: f.worst_of_n, binary=self._all_or_nothing()),
        }

    def slices(self) -> dict[str, dict[str, Estimate]]:
        groups: dict[str, dict[str, list[TaskScore]]] = defaultdict(lambda: defaultdict(list))
        for scored in self._scores:
            for name, value in scored.task.slices.items():
                groups[name][value].append(scored)
        return {
            name: {
                value: score
                for value in in_order(groups[name])
                if (score := Breakdown(groups[name][value], clip=self._clip).score())
            }
            for name in in_order(groups)
        }

    def axes(self) -> dict[str, Axis]:
        return {axis: self._axis(axis) for axis in in_order(a for _, f in self._whole for a in f.contributions)}

    def tags(self) -> dict[str, Estimate]:
        tagged: dict[str, list[tuple[float, str]]] = defaultdict(list)
        for task, figures in self._whole:
            for tag, value in figures.tags.items():
                tagged[tag].append((value, task.unit))
        return {
            tag: estimate([value for value, _ in pairs], clusters=[unit for _, unit in pairs])
            for tag, pairs in sorted(tagged.items())
        }

    def _axis(self, axis: str) -> Axis:
        reach = [
            (task, figures.contributions.get(axis, 0.0), *figures.reach.get(axis, (0.0, 0.0)))
            for task, figures in self._whole
        ]
        within = min(low for _, _, low, _ in reach), max(high for *_, high in reach)
        spans = [(task.unit, value - low, high - low) for task, value, low, high in reach if high > low]
        contribution = self._mean(lambda f: f.contributions.get(axis, 0.0), within=within)
        return Axis(contribution, _ratio(spans) if spans else None)

    def _mean(
        self,
        figure: Callable[[scoring.Figures], float],
        *,
        within: tuple[float, float] = (0.0, 1.0),
        binary: bool = False,
    ) -> Estimate:
        values, clusters = [figure(f) for _, f in self._whole], [task.unit for task, _ in self._whole]
        return proportion(values, clusters=clusters) if binary else estimate(values, within=within, clusters=clusters)

    def _one_positive(self) -> bool:
        return all(sum(c.points > 0 for c in task.rubric) <= 1 for task, _ in self._whole)

    def _all_or_nothing(self) -> bool:
        """Whether a reply can only score 0 or 1: at most one criterion to earn, and any penalty wipes it out."""
        return self._one_positive() and all(
            (self._clip or not on_offer(task.rubric)) and -c.points >= on_offer(task.rubric)
            for task, _ in self._whole
            for c in task.rubric
            if c.points < 0
        )


def _ratio(spans: Sequence[tuple[str, float, float]]) -> Estimate:
    """A ratio of two means, from (cluster, numerator, denominator), with its standard error by the delta method."""
    clusters, tops, bottoms = zip(*spans, strict=True)
    scale = fmean(bottoms)
    ratio = fmean(tops) / scale
    residuals = [(top - ratio * bottom) / scale for top, bottom in zip(tops, bottoms, strict=True)]
    se, units = standard_error(residuals, clusters)
    return around(ratio, se, n=len(spans), units=units, within=(0.0, 1.0))
