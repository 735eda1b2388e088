"""An open answer is rated from 0 to 100, and scores the mean of its ratings."""

from statistics import fmean

from mindgauge.kinds.reviewing import Answers, Item, Reviewing, Score, graded
from mindgauge.records import HAS_TEXT, SILENT, ReplyKey
from mindgauge.runs.store.reading import StoredRun
from mindgauge.tasks.types import ExamTask


def items(run: StoredRun, _task: ExamTask, key: ReplyKey) -> list[Item]:
    return [Item(0, graded(run, key, 0))] if run.outcomes.get(key) in HAS_TEXT else []


def score(run: StoredRun, _task: ExamTask, key: ReplyKey, answers: Answers | None) -> Score:
    """A missing rating counts as 0 for the low end, and as 100 for the high end."""
    if run.outcomes.get(key) in SILENT:
        return Score(0.0, 0.0)
    if answers is None:
        ratings = [run.values.get((key, 0))]
    else:
        ratings = [answer.value if answer else None for answer in answers.get(0) or [None]]
    low = fmean((rating or 0) / 100 for rating in ratings)
    return Score(low, low + ratings.count(None) / len(ratings))


REVIEWING = Reviewing[ExamTask](items=items, score=score)
