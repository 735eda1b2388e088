"""A run's corrected score: turns verdicts and labels into scores of whole replies, for stats/correction.py."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict
from statistics import fmean
from typing import Any

import numpy as np

from mindgauge.audit.correction.labels import Drawn, Label, Reviews
from mindgauge.audit.correction.sample import judged_items, strata
from mindgauge.errors import MindgaugeError
from mindgauge.kinds.kind import kind_of
from mindgauge.kinds.reviewing import Answers, Range
from mindgauge.records import HAS_TEXT, SILENT, ReplyKey
from mindgauge.runs.store.reading import StoredRun
from mindgauge.stats.correction import Corrected, Stratum, correct, correction, reviews_to_halve
from mindgauge.stats.estimates import NO_WIDTH, estimate
from mindgauge.tasks.types import Task

AnswersTo = Callable[[ReplyKey, int], Answers]


def score_range(run: StoredRun, task: Task, sample: int, answers: AnswersTo) -> Range:
    """The lowest and highest score that the answers leave possible. A case of several steps scores their mean."""
    protocol, steps = run.manifest.protocol, []
    for key, items in judged_items(run, task, sample).items():
        outcome = run.outcomes.get(key)
        given = [answers(key, item) if outcome in HAS_TEXT else () for item in items]
        steps.append(
            (0.0, 0.0) if outcome in SILENT else kind_of(protocol).reviewing.score_range(task, given, protocol)
        )
    return fmean(low for low, _ in steps), fmean(high for _, high in steps)


def verdicts_of(run: StoredRun) -> AnswersTo:
    return lambda key, criterion: [run.values[key, criterion]] if (key, criterion) in run.values else []


def answers_in(labels: Sequence[Label]) -> AnswersTo:
    given: dict[tuple[ReplyKey, int], list[float | None]] = defaultdict(list)
    for label in labels:
        given[label.key, label.criterion].append(label.value)
    return lambda key, criterion: given.get((key, criterion), ())


def judge_ranges(run: StoredRun) -> dict[str, list[Range]]:
    """For each task that the judge grades, the score of each sample."""
    verdicts, samples = verdicts_of(run), range(run.manifest.samples)
    tasks = (task for tasks in strata(run).values() for task in tasks)
    return {task.id: [score_range(run, task, sample, verdicts) for sample in samples] for task in tasks}


def fully_graded(ranges: Mapping[str, Sequence[Range]]) -> dict[str, float]:
    """The score of each task where no missing verdict could change it."""
    return {task: fmean(low for low, _ in own) for task, own in ranges.items() if all(low == high for low, high in own)}


def corrected_score(run: StoredRun, reviews: Reviews) -> dict[str, Any]:
    judged, team = judge_ranges(run), answers_in(reviews.labels)
    known = fully_graded(judged)
    parts, rows = [], []
    for name, tasks in strata(run).items():
        drawn = [d for d in reviews.sample if d.stratum == name]
        parts.append(_stratum(run, tasks, drawn, judged, team))
        rows.append(
            {
                "stratum": name,
                "tasks": len(tasks),
                "reviewed": len(drawn),
                "chance": drawn[0].chance,
                "judge_score": _judge_score([known[task.id] for task in tasks if task.id in known]),
                "corrected": _as_dict(correct(parts[-1:]), len(drawn)),
            }
        )
    corrected = correct(parts)
    return {
        "judge_score": _judge_score(list(known.values())),
        "corrected": _as_dict(corrected, len(reviews.sample)),
        "correction": _as_dict(correction(parts), len(reviews.sample)) if len(known) == len(judged) else None,
        "reviews_alone": _as_dict(correct(parts, weight=0), len(reviews.sample)),
        "judge_weight": corrected.weight,
        "open_replies": sum(int((part.high - part.low > NO_WIDTH).sum()) for part in parts),
        "reviews_to_halve": reviews_to_halve(parts) if corrected.interval else None,
        "strata": rows,
    }


def _stratum(
    run: StoredRun, tasks: Sequence[Task], drawn: Sequence[Drawn], judged: Mapping[str, list[Range]], team: AnswersTo
) -> Stratum:
    place = {task.id: index for index, task in enumerate(tasks)}
    if not drawn or any(d.task not in place or round(d.chance * len(tasks)) != len(drawn) for d in drawn):
        raise MindgaugeError("The sample was drawn from other tasks than this run's, so it cannot correct its score.")
    low, high = np.array([score_range(run, tasks[place[d.task]], d.sample, team) for d in drawn]).T
    # A missing verdict is taken at its midpoint. The judge only predicts, so that widens the interval but adds no bias.
    return Stratum(
        tasks=np.array([np.mean(judged[task.id]) for task in tasks]),
        drawn=np.array([place[d.task] for d in drawn]),
        judge=np.array([fmean(judged[d.task][d.sample]) for d in drawn]),
        low=low,
        high=high,
    )


def _judge_score(scores: Sequence[float]) -> dict[str, Any] | None:
    return asdict(estimate(scores)) if scores else None


def _as_dict(corrected: Corrected, n: int) -> dict[str, Any]:
    """`mean` is null where missing answers leave only bounds."""
    (lowest, highest), (low, high) = corrected.bounds, corrected.interval or (None, None)
    mean = lowest if highest - lowest <= NO_WIDTH else None
    return {"mean": mean, "bounds": {"low": lowest, "high": highest}, "low": low, "high": high, "n": n}
