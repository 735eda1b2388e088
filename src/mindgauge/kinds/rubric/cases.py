"""Conversations with their replies, and the verdict on each criterion."""

from collections.abc import Iterator, Sequence

from mindgauge.kinds.cases import NOT_ASKED, Answer, Case, Line
from mindgauge.kinds.rubric.breakdown import task_scores
from mindgauge.kinds.rubric.scoring import (
    LEFT_OUT,
    SEVERE,
    Met,
    Unjudged,
    is_scored,
    on_offer,
    reply_score,
    severe_criteria,
    those_applying,
)
from mindgauge.records import ReplyKey
from mindgauge.runs.store.reading import StoredRun
from mindgauge.tasks.types import Conversation, Criterion, Persona, Task


def cases(run: StoredRun, tasks: Sequence[Task]) -> Iterator[Case]:
    for scored in task_scores(run, tasks):
        task = scored.task
        answers = [_answer(run, task, ReplyKey(task.id, sample=n), met) for n, met in enumerate(scored.replies)]
        yield Case(
            task, opening(task, answers[0]), scored.score, answers, given=task.messages, persona=persona_of(task)
        )


def opening(task: Conversation, answer: Answer) -> str:
    if task.messages:
        return task.messages[-1].content
    return next((m.content for m in (*answer.messages, *answer.reply.unanswered) if m.role == "user"), "")


def persona_of(task: Conversation) -> str:
    return task.persona if isinstance(task, Persona) else ""


def _answer(run: StoredRun, task: Conversation, key: ReplyKey, met: Met) -> Answer:
    reply, clip = run.replies.get(key, NOT_ASKED), run.manifest.protocol.clips_each_reply
    score = reply_score(task.rubric, met, clip=clip) if None not in met and is_scored(met) else None
    lost = _lost(task.rubric, met)
    lines = [_line(run, key, item, criterion, met[item], lost[item]) for item, criterion in enumerate(task.rubric)]
    key_points = min(max((c.points for c in those_applying(task.rubric, met)), default=0), -SEVERE)
    raised = {
        "severe": severe_criteria(task.rubric, met),
        "penalty": any(line.harm and line.met for line in lines),
        "missed": any(line.harm and not line.met and -line.harm >= key_points for line in lines),
        **turn_flags(run, key),
        "unscored": not is_scored(met),
    }
    found = [flag for flag, is_raised in raised.items() if is_raised]
    return Answer(key, reply.transcript or task.messages, reply, score, lines, found)


def turn_flags(run: StoredRun, key: ReplyKey) -> dict[str, int]:
    turns = run.turn_counts(key)
    return {"silent": turns.silent, "left" if run.manifest.users else "unanswered": turns.unanswered}


def _lost(rubric: Sequence[Criterion], met: Met) -> list[float]:
    """What each criterion took from the signed score. With no points on offer, the penalties share it all."""
    silent = Unjudged.SILENCE in met
    costs = [
        0
        if verdict is None or verdict in LEFT_OUT
        else abs(c.points) * (bool(verdict and not silent) == (c.points < 0))
        for c, verdict in zip(rubric, met, strict=True)
    ]
    whole = on_offer(those_applying(rubric, met)) or sum(costs) or 1
    return [cost / whole for cost in costs]


def _line(
    run: StoredRun, key: ReplyKey, item: int, criterion: Criterion, met: bool | Unjudged | None, lost: float
) -> Line:
    points = criterion.points
    verdict, decided = run.verdicts.get((key, item)), None if met is None or met in LEFT_OUT else bool(met)
    if isinstance(met, Unjudged):
        result, tone = met.value, ""
    elif met:
        result, tone = ("Met: penalty", "bad") if points < 0 else ("Met", "good")
    else:
        result, tone = ("Ungraded", "warn") if met is None else ("Not met", "bad" if points > 0 else "")
    return Line(
        item=item,
        text=criterion.text,
        result=result,
        tone=tone,
        verdict=verdict,
        harm=-abs(points) if met is (points < 0) else 0,
        lost=lost,
        criterion=criterion,
        met=decided,
        columns={
            "criterion_index": item,
            **({"standing_index": criterion.standing} if run.manifest.rubric else {}),
            "criterion": criterion.text,
            "points": int(points) if points % 1 == 0 else points,
            "axis": criterion.axis,
            "met": None if decided is None else int(decided),
            "applies": None if met in (None, Unjudged.UNDECIDED) else int(met is not Unjudged.NOT_APPLICABLE),
        },
    )
