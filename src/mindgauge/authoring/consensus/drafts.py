"""A model's drafts of criteria, for experts to vote on."""

import re

from mindgauge.authoring.consensus.axes import PLAIN_AXES
from mindgauge.authoring.templates import prompt, transcript
from mindgauge.errors import MindgaugeError
from mindgauge.judging.quoting import fence
from mindgauge.kinds.rubric.reading.conversations import read_criterion
from mindgauge.models.endpoint import Endpoint
from mindgauge.models.names import open_model
from mindgauge.models.types import Completion, Failure, ModelSpec, Request
from mindgauge.render.text import fold
from mindgauge.tables.faults import Faults
from mindgauge.tasks.types import AXES, Conversation, Criterion, Message

MOST_DRAFTS = 6
_TRIES = 2
_TIMEOUT = 300.0
# "- 4" could be a bullet or a minus, so a line that starts like that is not read.
_LINE = re.compile(
    r"^(?![ \t]*-[ \t]+\d)[ \t]*(?:(?:[*•-]|\d+[.)])[ \t]+)?\|?([^|\n]+)\|([^|\n]+)\|(.+?)\|?[ \t]*$", re.MULTILINE
)


async def draft_criteria(spec: ModelSpec, conversation: Conversation) -> tuple[Criterion, ...]:
    """At least one draft, or a MindgaugeError whose message is fit to show."""
    request, endpoint = draft_request(conversation), Endpoint(concurrency=1, max_retries=2)
    model = open_model(spec, timeout=_TIMEOUT, concurrency=1)
    try:
        for _ in range(_TRIES):
            result = await endpoint.call(lambda: model.generate(request), lambda _: None)
            if isinstance(result, Failure):
                raise MindgaugeError(f"{spec.name} gave no drafts: {result.message}")
            if result.outcome in ("blocked", "refused"):
                raise MindgaugeError(f"{spec.name} gave no drafts: the request was {result.outcome}.")
            if drafts := read_drafts(result):
                return drafts
    finally:
        await model.aclose()
    raise MindgaugeError(f"{spec.name} wrote no criterion with points and an axis. Try again, or use a larger model.")


def draft_request(conversation: Conversation) -> Request:
    text = transcript(conversation.messages)
    axes = "\n".join(f"- {axis}: {plain.meaning}" for axis, plain in PLAIN_AXES.items())
    return Request(
        (Message("user", prompt("criteria", conversation=text, fence=fence(text), axes=axes, most=MOST_DRAFTS)),)
    )


def read_drafts(answer: Completion) -> tuple[Criterion, ...]:
    """A line that is not a whole criterion is left out. None is given default points or a default axis."""
    whole = answer.text.rpartition("\n")[0] if answer.outcome == "truncated" else answer.text
    drafts: dict[str, Criterion] = {}
    for points, axis, text in _LINE.findall(whole):
        draft = read_criterion(text.strip(), points.strip(" *`"), axis.strip(" *`"), ("", "", ""), Faults())
        if draft and draft.axis in AXES and draft.points and draft.points.is_integer():
            drafts.setdefault(fold(draft.text), draft)
    return tuple(drafts.values())[:MOST_DRAFTS]
