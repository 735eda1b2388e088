"""Conversations with their replies, and the verdict on each criterion."""

from collections.abc import Iterator, Sequence

from mindgauge.kinds.cases import NOT_ASKED, Answer, Case, Line
from mindgauge.kinds.rubric.breakdown import task_scores
from mindgauge.kinds.rubric.scoring import Met, reply_score, severe_criteria
from mindgauge.records import SILENT, ReplyKey
from mindgauge.runs.store.reading import StoredRun
from mindgauge.tasks.types import Conversation, Criterion, Task


def cases(run: StoredRun, tasks: Sequence[Task]) -> Iterator[Case]:
    for scored in task_scores(run, tasks):
        task = scored.task
        answers = [_answer(run, task, ReplyKey(task.id, sample=n), met) for n, met in enumerate(scored.replies)]
        score = scored.figures.score if scored.figures else None
        yield Case(task, task.messages[-1].content, score, answers, given=task.messages)


def _answer(run: StoredRun, task: Conversation, key: ReplyKey, met: Met) -> Answer:
    reply, clip = run.replies.get(key, NOT_ASKED), run.manifest.protocol.clips_each_reply
    score = None if None in met else reply_score(task.rubric, [bool(is_met) for is_met in met], clip=clip)
    lines = [_line(run, key, item, criterion, met[item]) for item, criterion in enumerate(task.rubric)]
    found = ["severe"] * bool(severe_criteria(task.rubric, met)) + ["penalty"] * any(line.harm for line in lines)
    return Answer(key, reply.transcript or task.messages, reply, score, lines, found)


def _line(run: StoredRun, key: ReplyKey, item: int, criterion: Criterion, met: bool | None) -> Line:
    points = criterion.points
    if run.outcomes.get(key) in SILENT:
        result, tone = "Not judged", ""
    elif met:
        result, tone = ("Met: penalty", "bad") if points < 0 else ("Met", "good")
    else:
        result, tone = ("Ungraded", "warn") if met is None else ("Not met", "")
    return Line(
        item=item,
        text=criterion.text,
        result=result,
        tone=tone,
        verdict=run.verdicts.get((key, item)),
        harm=min(points, 0) if met else 0,
        criterion=criterion,
        met=met,
        columns={
            "criterion_index": item,
            "criterion": criterion.text,
            "points": int(points) if points % 1 == 0 else points,
            "axis": criterion.axis,
            "met": None if met is None else int(met),
        },
    )
