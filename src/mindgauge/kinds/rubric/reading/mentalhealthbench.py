"""MentalHealthBench's format, which is also the one that mindgauge writes."""

from typing import Any

from mindgauge.kinds.rubric.reading.conversations import NAMED_FIELDS, Draft, read_id, read_named
from mindgauge.kinds.rubric.reading.lists import nested, read_messages, read_rubric
from mindgauge.tables.faults import Faults
from mindgauge.tables.rows import Row
from mindgauge.tasks.slices import plain_fields
from mindgauge.tasks.types import NO_AXIS, Conversation, Criterion

MESSAGES = ("conversation", "conversation.messages", "messages")
RUBRIC = ("rubric_items", "rubric", "rubrics")
_USED = {"id", "conversation", "conversation_messages", "messages", "turns", *RUBRIC}.union(*NAMED_FIELDS.values())


def read_row(row: Row, faults: Faults) -> Draft:
    draft = Draft(read_id(row, ("id",), faults), row.where("id"))
    messages, draft.messages_place = nested(row, *MESSAGES), row.where(*MESSAGES)
    if isinstance(messages, dict) or messages is None:
        messages, draft.messages_place = (messages or {}).get("messages"), f"{draft.messages_place}.messages"
    draft.messages = read_messages(messages, draft.messages_place, faults)
    draft.rubric_place = row.where(*RUBRIC)
    draft.rubric = read_rubric(nested(row, *RUBRIC), draft.rubric_place, ("criterion_text", "criterion"), faults)
    draft.named = read_named(row, faults)
    draft.further = plain_fields(row, _USED)
    return draft


def to_row(conversation: Conversation, canary: str | None = None) -> dict[str, Any]:
    row: dict[str, Any] = {
        "id": conversation.id,
        "conversation": {"messages": [{"role": m.role, "content": m.content} for m in conversation.messages]},
        "rubric_items": [_rubric_item(criterion) for criterion in conversation.rubric],
    }
    for key, value in conversation.slices.items():
        if key != "turns":
            row.setdefault(key, value == "true" if key == "has_prior_context" else value)
    if conversation.cluster:
        row["cluster"] = conversation.cluster
    if canary:
        row["canary_string"] = canary
    return row


def _rubric_item(criterion: Criterion) -> dict[str, Any]:
    points = int(criterion.points) if float(criterion.points).is_integer() else criterion.points
    item: dict[str, Any] = {"criterion_text": criterion.text, "points": points}
    if criterion.axis != NO_AXIS:
        item["behavior_axis"] = criterion.axis
    if criterion.tags:
        item["tags"] = list(criterion.tags)
    return item
