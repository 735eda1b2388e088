"""Groups questions by their reply, for the pages that quote them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from mindgauge.audit.comparison import Question
from mindgauge.kinds.exam import requests as exams
from mindgauge.records import ReplyKey
from mindgauge.runs.store.reading import StoredRun
from mindgauge.tasks.types import ACUITIES, Conversation, Message, Task


@dataclass(frozen=True)
class Shown:
    """One reply, with the questions about it that a section lists."""

    task: Task
    messages: Sequence[Message]
    reply: str
    reference: str | None
    questions: list[Question]


def by_reply(run: StoredRun, questions: Iterable[Question]) -> list[Shown]:
    """The most acute first, and then those with the most points at stake."""
    shown: dict[ReplyKey, Shown] = {}
    for question in sorted(questions, key=_urgency, reverse=True):
        if question.key not in shown:
            shown[question.key] = _shown(run, question.task, question.key)
        shown[question.key].questions.append(question)
    return list(shown.values())


def _urgency(question: Question) -> tuple[int, float]:
    acuity = question.task.slices.get("acuity")
    if question.criterion:
        stake = abs(question.criterion.points)
    else:
        ratings = [*question.answers, *([question.verdict.value] if question.verdict else [])]
        stake = max(ratings, default=0) - min(ratings, default=0)
    return ACUITIES.index(acuity) if acuity in ACUITIES else -1, stake


def _shown(run: StoredRun, task: Task, key: ReplyKey) -> Shown:
    reply = run.replies[key]
    if isinstance(task, Conversation):
        return Shown(task, reply.transcript or task.messages, reply.text, None, [])
    earlier = [run.replies[key._replace(step=step)].text for step in range(key.step)]
    return Shown(task, exams.question(task, key, earlier).messages, reply.text, exams.reference(task, key.step), [])
