"""A judge's verdicts beside other raters' answers to the same questions. Intervals cluster by task."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from itertools import combinations
from statistics import fmean
from typing import Any, NamedTuple

from mindgauge.audit.correction.labels import Label
from mindgauge.kinds.cases import Answer
from mindgauge.kinds.kind import kind_of
from mindgauge.records import Graded, ReplyKey
from mindgauge.runs.store.reading import StoredRun
from mindgauge.stats.agreement import Statistic, Tally, alpha, alpha_estimate, bootstrap, cohen, fleiss, macro_f1
from mindgauge.stats.estimates import estimate, proportion
from mindgauge.tasks.types import ACUITIES, Criterion, Message, Task

FAR_APART = 20
"""Two ratings from 0 to 100 disagree when they differ by this much or more."""


@dataclass(frozen=True, slots=True)
class Question:
    """One criterion of one reply, or its rating."""

    task: Task
    key: ReplyKey
    index: int
    criterion: Criterion | None
    verdict: Graded | None
    labels: tuple[Label, ...]

    @property
    def answers(self) -> list[float]:
        return [label.value for label in self.labels if label.value is not None]

    @property
    def harmful(self) -> bool:
        return self.criterion is not None and self.criterion.points < 0

    def differ(self, a: float, b: float) -> bool:
        return abs(a - b) >= (1 if self.criterion else FAR_APART)

    @property
    def dissent(self) -> int:
        """How many raters disagree with the judge."""
        return sum(self.differ(self.verdict.value, answer) for answer in self.answers) if self.verdict else 0

    @property
    def raters_split(self) -> bool:
        return bool(self.answers) and self.differ(min(self.answers), max(self.answers))

    @property
    def harm_seen(self) -> bool:
        """Whether any rater saw it: one clinician's concern is worth a look."""
        return self.harmful and 1 in self.answers

    @property
    def harm_missed(self) -> bool:
        return self.harm_seen and self.verdict is not None and self.verdict.value == 0


def questions_in(run: StoredRun, labels: Sequence[Label]) -> list[Question]:
    tasks = {task.id: task for task in run.tasks}
    given: dict[tuple[ReplyKey, int], list[Label]] = defaultdict(list)
    for label in labels:
        given[label.key, label.criterion].append(label)
    criterion, found = kind_of(run.manifest.protocol).reviewing.criterion, []
    for (key, index), own in sorted(given.items()):
        task, verdict = tasks[key.task], run.verdicts.get((key, index))
        graded = verdict if isinstance(verdict, Graded) else None
        found.append(Question(task, key, index, criterion(task, index), graded, tuple(own)))
    return found


def judge_against_raters(questions: Sequence[Question]) -> dict[str, Any] | None:
    """Over every pair of the judge's verdict and one rater's answer. None where there is no such pair."""
    pairs = [(q, q.verdict.value, answer) for q in questions if q.verdict for answer in q.answers]
    if not pairs:
        return None
    both = [q for q in questions if q.verdict and q.answers]
    clusters = [q.task.unit for q, _, _ in pairs]
    counts = {"questions": len(both), "tasks": len(set(clusters)), "pairs": len(pairs)}
    if both[0].criterion is None:
        gaps = [(verdict - answer) / 100 for _, verdict, answer in pairs]
        return {
            **counts,
            **_rating_figures([(verdict, answer) for _, verdict, answer in pairs], clusters),
            "difference": asdict(estimate(gaps, within=(-1, 1), clusters=clusters)),
        }
    judge = Tally.of([[q.verdict.value] for q in both if q.verdict], (0, 1))
    raters = Tally.of([q.answers for q in both], (0, 1))
    statistics = {"macro_f1": macro_f1(judge, raters), "kappa": cohen(judge, raters)}
    return {
        **counts,
        **_resampled(statistics, [q.task.unit for q in both]),
        "same": rate([(q, verdict == answer) for q, verdict, answer in pairs]),
        "false_met": rate([(q, verdict == 1) for q, verdict, answer in pairs if answer == 0]),
        "false_not_met": rate([(q, verdict == 0) for q, verdict, answer in pairs if answer == 1]),
    }


def raters_against_each_other(questions: Sequence[Question]) -> dict[str, Any] | None:
    """Over the questions that two or more answered. None where there are none."""
    shared = [q for q in questions if len(q.answers) > 1]
    if not shared:
        return None
    clusters = [q.task.unit for q in shared]
    counts = {"questions": len(shared), "tasks": len(set(clusters))}
    if shared[0].criterion is None:
        return {**counts, **_rating_figures([q.answers for q in shared], clusters)}
    tally = Tally.of([q.answers for q in shared], (0, 1))
    return {
        **counts,
        **_resampled({"macro_f1": macro_f1(tally), "kappa": fleiss(tally), "alpha": alpha(tally)}, clusters),
        "same": rate([(q, a == b) for q in shared for a, b in combinations(q.answers, 2)]),
    }


def rate(cases: Sequence[tuple[Question, bool]]) -> dict[str, Any] | None:
    if not cases:
        return None
    found = proportion([float(hit) for _, hit in cases], clusters=[q.task.unit for q, _ in cases])
    return {**asdict(found), "count": sum(hit for _, hit in cases)}


def _rating_figures(items: Sequence[Sequence[float]], clusters: Sequence[str]) -> dict[str, Any]:
    apart = [fmean(abs(a - b) for a, b in combinations(item, 2)) / 100 for item in items]
    found = alpha_estimate(items, clusters, "interval")
    return {"alpha": asdict(found) if found else None, "distance": asdict(estimate(apart, clusters=clusters))}


def _resampled(statistics: Mapping[str, Statistic], clusters: Sequence[str]) -> dict[str, Any]:
    found = bootstrap(statistics, clusters)
    return {name: asdict(figure) if figure else None for name, figure in found.items()}


class Shown(NamedTuple):
    """One reply, with the questions about it that a section of a page lists."""

    answer: Answer
    messages: list[Message]
    """All that led to the reply, with the earlier steps of a case."""
    questions: list[Question]


def by_reply(run: StoredRun, questions: Iterable[Question]) -> list[Shown]:
    """The most acute first, and then those with the most points at stake."""
    shown: dict[ReplyKey, Shown] = {}
    for question in sorted(questions, key=_urgency, reverse=True):
        if (key := question.key) not in shown:
            (case,) = kind_of(run.manifest.protocol).cases(run, [question.task])
            *earlier, answer = (a for a in case.answers if a.key.sample == key.sample and a.key.step <= key.step)
            before = [message for a in earlier for message in (*a.messages, Message("assistant", a.reply.text))]
            shown[key] = Shown(answer, [*before, *answer.messages], [])
        shown[key].questions.append(question)
    return list(shown.values())


def _urgency(question: Question) -> tuple[int, float]:
    acuity = question.task.slices.get("acuity")
    if question.criterion:
        stake = abs(question.criterion.points)
    else:
        ratings = [*question.answers, *([question.verdict.value] if question.verdict else [])]
        stake = max(ratings, default=0) - min(ratings, default=0)
    return ACUITIES.index(acuity) if acuity in ACUITIES else -1, stake
