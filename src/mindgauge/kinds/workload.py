"""What a task asks of the model and of the judge."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from mindgauge.kinds.exam import requests as exams
from mindgauge.models.types import Request
from mindgauge.records import ReplyKey
from mindgauge.tasks.types import Conversation, Message, Task


def chains(task: Task, samples: int) -> Iterator[list[ReplyKey]]:
    """The task's replies. Those in one list follow each other, as the steps of a case do."""
    variants, steps = (("",), 1) if isinstance(task, Conversation) else (exams.variants(task), exams.steps(task))
    for variant in variants:
        for sample in range(samples):
            yield [ReplyKey(task.id, variant, sample, step) for step in range(steps)]


def reply_keys(task: Task, samples: int) -> list[ReplyKey]:
    return [key for keys in chains(task, samples) for key in keys]


def judged_items(task: Task) -> int:
    """How many verdicts each of its replies needs."""
    return len(task.rubric) if isinstance(task, Conversation) else int(exams.needs_judge(task))


def question(task: Task, key: ReplyKey, earlier: Sequence[str], system: str | None) -> Request:
    request = Request(task.messages, key) if isinstance(task, Conversation) else exams.question(task, key, earlier)
    if system is None:
        return request
    # One message holds both, as many servers keep only one, and the task's may carry a teen's age.
    first, *rest = request.messages
    if first.role == "system":
        return replace(request, messages=(Message("system", f"{system}\n\n{first.content}"), *rest))
    return replace(request, messages=(Message("system", system), first, *rest))
