"""A model's drafts of criteria, for experts to vote on."""

import re

from mindgauge.authoring.consensus.axes import PLAIN_AXES
from mindgauge.authoring.templates import prompt, transcript
from mindgauge.errors import MindgaugeError
from mindgauge.judging.judge import fence
from mindgauge.kinds.rubric.reading.conversations import read_criterion
from mindgauge.models.types import Attempt, Completion, Failure, Request
from mindgauge.render.text import fold
from mindgauge.runs.engine.direct import Direct, answer
from mindgauge.tables.faults import Faults
from mindgauge.tasks.types import AXES, Conversation, Criterion, Message

MOST_DRAFTS = 6
_TRIES = 2
# "- 4" could be a bullet or a minus, so a line that starts like that is not read.
_LINE = re.compile(
    r"^(?![ \t]*-[ \t]+\d)[ \t]*(?:(?:[*•-]|\d+[.)])[ \t]+)?\|?([^|\n]+)\|([^|\n]+)\|(.+?)\|?[ \t]*$", re.MULTILINE
)


async def draft_criteria(writer: Direct, conversation: Conversation) -> tuple[Criterion, ...]:
    """At least one draft, or a MindgaugeError whose message is fit to show."""

    def is_final(result: Attempt) -> bool:
        return isinstance(result, Failure) or result.outcome == "refused" or bool(read_drafts(result))

    name, result = writer.spec.name, await answer(writer.send, draft_request(conversation), is_final, tries=_TRIES)
    if isinstance(result, Failure):
        raise MindgaugeError(f"{name} gave no drafts: {result.message}")
    if result.outcome in ("blocked", "refused"):
        raise MindgaugeError(f"{name} gave no drafts: the request was {result.outcome}.")
    if not (drafts := read_drafts(result)):
        raise MindgaugeError(f"{name} wrote no criterion with points and an axis. Try again, or use a larger model.")
    return drafts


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
