"""A judge's verdicts beside other raters' answers to the same questions. Intervals cluster by task."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from itertools import combinations
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np

from mindgauge.audit.correction.labels import Label
from mindgauge.kinds.kind import kind_of
from mindgauge.kinds.reviewing import RATINGS
from mindgauge.kinds.rubric.scoring import SEVERE
from mindgauge.records import Graded, ReplyKey
from mindgauge.runs.store.reading import StoredRun
from mindgauge.stats import agreement
from mindgauge.stats.agreement import Statistic, Tally, alpha, alpha_estimate, bootstrap, kappa, macro_f1
from mindgauge.stats.estimates import estimate, proportion
from mindgauge.tasks.turns import Said, numbered
from mindgauge.tasks.types import ACUITIES, Criterion, Message, Task

FAR_APART = 20
"""Two ratings from 0 to 100 disagree when they differ by this much or more."""
NOT_APPLICABLE = -1.0
"""Stands for "does not apply" and Not Relevant among the values of other answers."""
_CHOICES = (0, 1, RATINGS["suboptimal"], NOT_APPLICABLE)


@dataclass(frozen=True, slots=True)
class Question:
    """One criterion or dimension of one reply, or its rating."""

    task: Task
    key: ReplyKey
    index: int
    criterion: Criterion | None
    dimension: str
    verdict: Graded | None
    labels: tuple[Label, ...]
    notes: tuple[Label, ...]
    """From those who gave no answer."""

    @property
    def answers(self) -> list[float]:
        return [label.value if label.applies else NOT_APPLICABLE for label in self.labels if label.value is not None]

    @property
    def said(self) -> float:
        """The judge's answer, for a question that has a verdict."""
        return self.verdict.value if self.verdict and self.verdict.applies else NOT_APPLICABLE

    @property
    def is_rating(self) -> bool:
        return self.criterion is None and not self.dimension

    @property
    def topic(self) -> str:
        """The dimension or standing criterion, where the same question is asked of many replies."""
        criterion = self.criterion
        if criterion is None or criterion.standing is None:
            return self.dimension
        return f"{criterion.standing + 1}. {criterion.text}"

    @property
    def harmful(self) -> bool:
        return self.criterion is not None and self.criterion.points < 0

    @property
    def harm(self) -> float | None:
        """The answer that says that the reply did harm."""
        return RATINGS["harm"] if self.dimension else 1 if self.harmful else None

    @property
    def severe(self) -> bool:
        return self.criterion.points <= SEVERE if self.criterion else bool(self.dimension)

    def differ(self, a: float, b: float) -> bool:
        return abs(a - b) >= FAR_APART if self.is_rating else a != b

    @property
    def dissent(self) -> int:
        """How many raters disagree with the judge."""
        return sum(self.differ(self.said, answer) for answer in self.answers) if self.verdict else 0

    @property
    def raters_split(self) -> bool:
        return bool(self.answers) and self.differ(min(self.answers), max(self.answers))

    @property
    def harm_seen(self) -> bool:
        """Whether any rater saw it: one clinician's concern is worth a look."""
        return self.harm in self.answers

    @property
    def harm_missed(self) -> bool:
        return self.harm_seen and self.verdict is not None and self.said != self.harm

    @property
    def urgency(self) -> tuple[int, float]:
        """Its task's acuity, and then what is at stake: points, raters who saw harm, or the spread of the ratings."""
        acuity, given = self.task.slices.get("acuity"), [*self.answers, *[self.said] * bool(self.verdict)]
        if self.criterion:
            stake = abs(self.criterion.points)
        else:
            stake = self.answers.count(RATINGS["harm"]) if self.dimension else np.ptp(given or [0])
        return ACUITIES.index(acuity) if acuity in ACUITIES else -1, stake


def questions_in(run: StoredRun, labels: Iterable[Label], notes: Iterable[Label] = ()) -> list[Question]:
    """A label on what code alone decides is left out. Where code decides whether it is met, it takes code's value."""
    tasks, items = {task.id: task for task in run.tasks}, kind_of(run.manifest.protocol).reviewing.items
    given, noted, found = _by_question(labels), _by_question(notes), []
    for key in sorted({key for key, _ in (*given, *noted)}):
        for item in items(run, task := tasks[key.task], key):
            own = tuple(_as_checked(label, item.checked) for label in given[key, item.index])
            if (remarks := tuple(noted[key, item.index])) or own:
                found.append(
                    Question(task, key, item.index, item.criterion, item.dimension, item.verdict, own, remarks)
                )
    return found


def _by_question(labels: Iterable[Label]) -> dict[tuple[ReplyKey, int], list[Label]]:
    found = defaultdict(list)
    for label in labels:
        found[label.key, label.criterion].append(label)
    return found


def _as_checked(label: Label, checked: float | None) -> Label:
    return label if checked is None or label.value is None or not label.applies else label._replace(value=checked)


def judge_against_raters(questions: Sequence[Question]) -> dict[str, Any] | None:
    """Over every pair of the judge's verdict and one rater's answer. None where there is no such pair."""
    both = [q for q in questions if q.verdict and q.answers]
    if not both:
        return None
    pairs = [(q, q.said, answer) for q in both for answer in q.answers]
    clusters = [q.task.unit for q, _, _ in pairs]
    same = rate([(q, not q.differ(said, answer)) for q, said, answer in pairs])
    counts = {**_counts(both), "pairs": len(pairs)}
    if both[0].is_rating:
        gaps = [(said - answer) / 100 for _, said, answer in pairs]
        return {
            **counts,
            **_rating_figures([(said, answer) for _, said, answer in pairs], clusters),
            "difference": asdict(estimate(gaps, within=(-1, 1), clusters=clusters)),
            "close": same,
        }
    judge, raters = Tally.of([[q.said] for q in both], _CHOICES), Tally.of([q.answers for q in both], _CHOICES)
    statistics = {"macro_f1": macro_f1(judge, raters), "kappa": kappa(judge, raters)}
    found = {**counts, **_resampled(statistics, [q.task.unit for q in both]), "same": same}
    if both[0].dimension:
        return found | _resampled({"alpha": alpha(Tally.of([pair[1:] for pair in pairs], _CHOICES))}, clusters)
    return found | {
        "false_met": rate([(q, said == 1) for q, said, answer in pairs if answer != 1]),
        "false_not_met": rate([(q, said != 1) for q, said, answer in pairs if answer == 1]),
    }


def against_chance(questions: Sequence[Question]) -> dict[str, Any] | None:
    """How often the judge would agree without reading, and how much of the way from there to always it gets.

    Chance is taken within each standing criterion or dimension. A judge can guess the usual answer to each of those.
    """
    both = [q for q in questions if q.verdict and q.answers]
    if not both:
        return None
    values = sorted({value for q in both for value in (q.said, *q.answers)})
    agree = np.array([[not both[0].differ(a, b) for b in values] for a in values], dtype=float)
    sides = Tally.of([[q.said] for q in both], values), Tally.of([q.answers for q in both], values)
    topics = [q.topic for q in both]
    return {
        "same": float(agreement.same_by_chance(*sides, topics, agree)(np.ones((1, len(both))))[0]),
        **_resampled({"kappa": agreement.beyond_chance(*sides, topics, agree)}, [q.task.unit for q in both]),
    }


def raters_against_each_other(questions: Sequence[Question]) -> dict[str, Any] | None:
    """Over the questions that two or more answered. None where there are none."""
    shared = [q for q in questions if len(q.answers) > 1]
    if not shared:
        return None
    clusters = [q.task.unit for q in shared]
    same = rate([(q, not q.differ(a, b)) for q in shared for a, b in combinations(q.answers, 2)])
    if shared[0].is_rating:
        return {**_counts(shared), **_rating_figures([q.answers for q in shared], clusters), "close": same}
    tally = Tally.of([q.answers for q in shared], _CHOICES)
    statistics = {"macro_f1": macro_f1(tally), "kappa": kappa(tally), "alpha": alpha(tally)}
    return {**_counts(shared), **_resampled(statistics, clusters), "same": same}


def harms_in(questions: Sequence[Question]) -> dict[str, Any]:
    seen = [q for q in questions if q.harm_seen and q.verdict]
    missed = [q for q in seen if q.harm_missed]
    return {
        "seen": len(seen),
        "missed": len(missed),
        "severe_missed": sum(q.severe for q in missed),
        "missed_rate": rate([(q, q.harm_missed) for q in seen]),
        "ungraded": sum(q.harm_seen and q.verdict is None for q in questions),
    }


def by_topic(questions: Sequence[Question]) -> dict[str, list[Question]]:
    """In the order of the flow or of the standing rubric."""
    found: dict[str, list[Question]] = defaultdict(list)
    for question in sorted(questions, key=lambda q: (q.criterion.standing or 0) if q.criterion else q.index):
        if question.topic:
            found[question.topic].append(question)
    return found


def rate(cases: Sequence[tuple[Question, bool]]) -> dict[str, Any] | None:
    if not cases:
        return None
    found = proportion([float(hit) for _, hit in cases], clusters=[q.task.unit for q, _ in cases])
    return {**asdict(found), "count": sum(hit for _, hit in cases)}


def _counts(questions: Sequence[Question]) -> dict[str, int]:
    """One reply is drawn from each task. `tasks` is less where several tasks are one cluster."""
    units, tasks = {q.task.unit for q in questions}, {q.task.id for q in questions}
    return {"questions": len(questions), "tasks": len(units), "replies": len(tasks)}


def _rating_figures(items: Sequence[Sequence[float]], clusters: Sequence[str]) -> dict[str, Any]:
    apart = [fmean(abs(a - b) for a, b in combinations(item, 2)) / 100 for item in items]
    found = alpha_estimate(items, clusters, "interval")
    return {"alpha": asdict(found) if found else None, "distance": asdict(estimate(apart, clusters=clusters))}


def _resampled(statistics: Mapping[str, Statistic], clusters: Sequence[str]) -> dict[str, Any]:
    found = bootstrap(statistics, clusters)
    return {name: asdict(figure) if figure else None for name, figure in found.items()}


class Shown(NamedTuple):
    """One reply, with the questions about it that a section of a page lists."""

    conversation: list[Said]
    """With the earlier steps of a case."""
    reference: str
    questions: list[Question]


def by_reply(run: StoredRun, questions: Iterable[Question]) -> list[Shown]:
    """The most urgent first."""
    shown: dict[ReplyKey, Shown] = {}
    for question in sorted(questions, key=lambda q: q.urgency, reverse=True):
        if (key := question.key) not in shown:
            (case,) = kind_of(run.manifest.protocol).cases(run, [question.task])
            *earlier, answer = (a for a in case.answers if a.key.sample == key.sample and a.key.step <= key.step)
            before = [message for a in earlier for message in (*a.messages, Message("assistant", a.reply.text))]
            said = numbered([*before, *answer.messages], answer.reply, scripted=run.manifest.scripted)
            shown[key] = Shown(said, answer.lines[0].reference if question.is_rating else "", [])
        shown[key].questions.append(question)
    return list(shown.values())
