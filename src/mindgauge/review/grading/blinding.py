"""Takes from a run what reviewers may see."""

import hashlib
import json
from collections.abc import Callable, Sequence
from dataclasses import replace

from mindgauge.audit.correction.labels import Drawn
from mindgauge.audit.correction.sample import questions, reply_keys
from mindgauge.review.grading.answers import Material, Question
from mindgauge.review.hiding import hider
from mindgauge.runs.store.reading import StoredRun
from mindgauge.tasks.types import Conversation, Message, OpenQuestion, Sequential, Step, Task


def material_of(run: StoredRun, task: Task, drawn: Drawn) -> Material:
    replies = [run.replies[key] for key in reply_keys(task, drawn.sample)]
    if isinstance(task, Conversation):
        (reply,) = replies
        hide = hider(run.manifest, (message.content for message in task.messages))
        return Material(
            messages=_replayed(task, reply.transcript, hide) if reply.transcript else task.messages,
            reply=hide(reply.text),
            cut_off=reply.outcome == "truncated",
            questions=tuple(Question(text=item.text, criterion=index) for index, item in enumerate(task.rubric)),
        )
    assert isinstance(task, OpenQuestion | Sequential)
    steps = task.steps if isinstance(task, Sequential) else (Step(task.question, task.answer),)
    hide = hider(run.manifest, [task.case, *(step.question for step in steps)])
    rated = {key.step for key, _ in questions(run, drawn)}
    return Material(
        is_rating=True,
        case=task.case,
        questions=tuple(
            Question(
                text=step.question,
                step=index,
                answer=hide(reply.text),
                reference=step.answer,
                cut_off=reply.outcome == "truncated",
            )
            for index, (step, reply) in enumerate(zip(steps, replies, strict=True))
            if index in rated
        ),
        unanswered=tuple(Question(text=s.question, step=index) for index, s in enumerate(steps) if index not in rated),
    )


def reply_sha256(run: StoredRun, task: Task, sample: int) -> str:
    texts = [run.replies[key].text if key in run.replies else None for key in reply_keys(task, sample)]
    return hashlib.sha256(json.dumps(texts).encode()).hexdigest()


def _replayed(task: Conversation, transcript: Sequence[Message], hide: Callable[[str], str]) -> tuple[Message, ...]:
    """The turns that really took place, without the run's own system prompt, which would name the product."""
    given = [message for message in task.messages if message.role == "system"]
    turns = [message for message in transcript if message.role != "system"]
    return (*given, *(turn if turn.role == "user" else replace(turn, content=hide(turn.content)) for turn in turns))
