"""The judge's score for every task and the reviewers' for a sample, and from those the corrected score."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict
from statistics import fmean
from typing import Any

import numpy as np

from mindgauge.audit.comparison import Question
from mindgauge.audit.correction.labels import Drawn
from mindgauge.audit.correction.sample import judged_items, strata
from mindgauge.errors import MindgaugeError
from mindgauge.kinds.kind import kind_of
from mindgauge.kinds.reviewing import Answers, Score
from mindgauge.records import Graded, ReplyKey
from mindgauge.runs.store.reading import StoredRun
from mindgauge.stats import correction as stats
from mindgauge.stats.estimates import NO_WIDTH, estimate
from mindgauge.tasks.types import Task

NO_SCORE: Mapping[str, Any] = {
    **dict.fromkeys(("judge_score", "corrected", "correction", "reviews_alone", "reviews_to_halve")),
    **dict.fromkeys(("judge_weight", "judge_correlation", "narrowing")),
    "open_tasks": 0,
    "open_replies": 0,
    "unscored_replies": 0,
    "enough_reviews": False,
    "strata": (),
}


def has_scores(run: StoredRun) -> bool:
    """Whether its score is a mean over tasks. A flow's is not."""
    return kind_of(run.manifest.protocol).reviewing.score is not None


def score_of(run: StoredRun, task: Task, sample: int, answers: Mapping[ReplyKey, Answers] | None = None) -> Score:
    """By these answers, or else by the judge's. A case of several steps scores their mean."""
    score = kind_of(run.manifest.protocol).reviewing.score
    assert score, "an audit that needs the scores of replies refuses a run that has none"
    keys = judged_items(run, task, sample)
    steps = [score(run, task, key, None if answers is None else answers.get(key, {})) for key in keys]
    return Score(*map(fmean, zip(*steps, strict=True)))


def answers_in(asked: Iterable[Question]) -> dict[ReplyKey, Answers]:
    given: dict[ReplyKey, dict[int, list[Graded | None]]] = defaultdict(dict)
    for q in asked:
        given[q.key][q.index] = [
            None if label.value is None else Graded(label.value, applies=label.applies)
            for label in sorted(q.labels, key=lambda label: label.rater)
        ]
    return dict(given)


def judge_scores(run: StoredRun) -> dict[str, list[Score]]:
    """For each task that the judge grades, the score of each sample."""
    tasks, samples = (task for tasks in strata(run).values() for task in tasks), range(run.manifest.samples)
    return {task.id: [score_of(run, task, sample) for sample in samples] for task in tasks}


def fully_graded(scores: Mapping[str, Sequence[Score]]) -> dict[str, float]:
    """The score of each task that has one, where no missing verdict could change it."""
    return {task: _middle(own) for task, own in scores.items() if _is_settled(own) and any(s.scored for s in own)}


def corrected_score(run: StoredRun, sample: Sequence[Drawn], asked: Sequence[Question]) -> dict[str, Any]:
    if not has_scores(run):
        return dict(NO_SCORE)
    judged, team = judge_scores(run), answers_in(asked)
    known, groups = fully_graded(judged), strata(run)
    parts, rows = [], []
    for name, tasks in groups.items():
        drawn = [d for d in sample if d.stratum == name]
        parts.append(part := _stratum(run, tasks, drawn, judged, team))
        rows.append(
            {
                "stratum": name,
                "tasks": len(tasks),
                "reviewed": len(drawn),
                "chance": drawn[0].chance,
                "judge_score": _judge_score(tasks, known),
                "corrected": _as_dict(stats.correct([part]), len(drawn)) if stats.share_scored([part]) else None,
            }
        )
    found = {
        **NO_SCORE,
        "judge_score": _judge_score([task for tasks in groups.values() for task in tasks], known),
        "open_tasks": sum(not _is_settled(own) for own in judged.values()),
        "open_replies": sum(int((part.high - part.low > NO_WIDTH).sum()) for part in parts),
        "unscored_replies": sum(int(np.sum(part.scored == 0)) for part in parts),
        "strata": rows,
    }
    if not stats.share_scored(parts):
        return found
    corrected = stats.correct(parts)
    return found | {
        "corrected": _as_dict(corrected, len(sample)),
        "correction": _as_dict(stats.correction(parts), len(sample)) if known and not found["open_tasks"] else None,
        "reviews_alone": _as_dict(stats.correct(parts, weight=0), len(sample)),
        "judge_weight": corrected.weight,
        "judge_correlation": stats.correlation(parts),
        "narrowing": stats.narrowing(parts) if corrected.interval else None,
        "enough_reviews": stats.has_interval(parts),
        "reviews_to_halve": stats.reviews_to_halve(parts) if corrected.interval else None,
    }


def _stratum(
    run: StoredRun,
    tasks: Sequence[Task],
    drawn: Sequence[Drawn],
    judged: Mapping[str, list[Score]],
    team: Mapping[ReplyKey, Answers],
) -> stats.Stratum:
    place = {task.id: index for index, task in enumerate(tasks)}
    if not drawn or any(d.task not in place or round(d.chance * len(tasks)) != len(drawn) for d in drawn):
        raise MindgaugeError("The sample was drawn from other tasks than this run's, so it cannot correct its score.")
    low, high, scored = np.array([score_of(run, tasks[place[d.task]], d.sample, team) for d in drawn]).T
    return stats.Stratum(
        tasks=np.array([_middle(judged[task.id]) for task in tasks]),
        drawn=np.array([place[d.task] for d in drawn]),
        judge=np.array([_middle([judged[d.task][d.sample]]) for d in drawn]),
        low=low,
        high=high,
        scored=scored,
        clusters=[task.unit for task in tasks],
    )


def _is_settled(scores: Sequence[Score]) -> bool:
    return all(score.low == score.high for score in scores)


def _middle(scores: Sequence[Score]) -> float:
    """A missing verdict is taken at its midpoint. The judge only predicts, so that costs width but adds no bias."""
    middles = [(score.low + score.high) / 2 for score in scores if score.scored]
    return fmean(middles) if middles else np.nan


def _judge_score(tasks: Sequence[Task], known: Mapping[str, float]) -> dict[str, Any] | None:
    tasks = [task for task in tasks if task.id in known]
    return asdict(estimate([known[t.id] for t in tasks], clusters=[t.unit for t in tasks])) if tasks else None


def _as_dict(corrected: stats.Corrected, n: int) -> dict[str, Any]:
    """`mean` is null where missing answers leave only bounds."""
    (lowest, highest), (low, high) = corrected.bounds, corrected.interval or (None, None)
    mean = lowest if highest - lowest <= NO_WIDTH else None
    return {"mean": mean, "bounds": {"low": lowest, "high": highest}, "low": low, "high": high, "n": n}
