"""Tasks whose messages and criteria are JSON lists: MentalHealthBench's format, and HealthBench's that it follows."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from mindgauge.kinds.rubric.reading.conversations import (
    NAMED_FIELDS,
    SCOPE_COLUMNS,
    SYSTEM,
    Draft,
    read_criterion,
    read_named,
    with_scope,
)
from mindgauge.tables.faults import Faults, quoted
from mindgauge.tables.json_rows import parse_cell
from mindgauge.tables.rows import Row, value_of
from mindgauge.tables.values import column_key
from mindgauge.tasks.slices import plain_fields
from mindgauge.tasks.types import NO_AXIS, Conversation, Criterion, Message, Role, Source

MESSAGES = ("conversation", "conversation.messages", "messages")
RUBRIC = ("rubric_items", "rubric", "rubrics")
_EMERGENCY_TAGS = {"physician_agreed_category:emergent": True, "physician_agreed_category:non-emergent": False}
_ROLES: dict[str, Role] = {"system": "system", "developer": "system", "user": "user", "assistant": "assistant"}


def read_row(row: Row, faults: Faults) -> Draft:
    return _draft(row, ("id",), MESSAGES, RUBRIC, ("criterion_text", "criterion"), faults)


def read_healthbench_row(row: Row, faults: Faults) -> Draft:
    """Its axes and themes are tags, such as `axis:accuracy`."""
    draft = _draft(row, ("prompt_id", "id"), ("prompt",), ("rubrics",), ("criterion", "criterion_text"), faults)
    draft.rubric = draft.rubric and [replace(c, axis=_tagged(c.tags, "axis") or c.axis) for c in draft.rubric]
    tags = _tags(json_value(row, "example_tags"), row.where("example_tags"), faults)
    if theme := _tagged(tags, "theme"):
        draft.named["theme"] = theme
    draft.emergency = next((_EMERGENCY_TAGS[tag] for tag in tags if tag in _EMERGENCY_TAGS), None)
    for key in ("example_tags", "ideal_completions_data"):
        draft.further.pop(key, None)
    return draft


def _draft(
    row: Row, id_: Sequence[str], turns: Sequence[str], rubric: Sequence[str], text: Sequence[str], faults: Faults
) -> Draft:
    """The arguments are the names that the format gives to each field."""
    draft = Draft(row.text(*id_), row.where(*id_), messages_place=row.where(*turns), rubric_place=row.where(*rubric))
    if not draft.id or isinstance(row.get(*id_), dict | list | bool):
        faults.add(draft.id_place, "must be text or a number." if draft.id else "is missing. Every task needs an id.")
    messages = held = json_value(row, *turns)
    if turns == MESSAGES and isinstance(messages, dict | None):
        messages, draft.messages_place = (messages or {}).get("messages"), draft.messages_place + ".messages"
    draft.messages = read_messages(messages, draft.messages_place, faults)
    if draft.messages:
        draft.messages = with_system(draft.messages, row, held, faults)
    draft.rubric = read_rubric(json_value(row, *rubric), draft.rubric_place, text, faults)
    draft.named = read_named(row, faults)
    draft.further = plain_fields(
        row, {*map(column_key, (*id_, *turns, *rubric, *SYSTEM)), "turns"}.union(*NAMED_FIELDS.values())
    )
    return draft


def json_value(row: Row, *names: str) -> Any:
    """A field's value. A table that was saved as CSV holds its lists as JSON text."""
    if row.origin.kind == "json":
        return row.get(*names)
    return None if row.text(*names) in ("", "null") else parse_cell(row.get(*names))


def read_messages(value: Any, where: str, faults: Faults) -> list[Message] | None:
    if not isinstance(value, list):
        faults.add(where, "is missing." if value is None else "must be a list of messages, each with role and content.")
        return None
    before, messages = len(faults), []
    for index, item in enumerate(value):
        if not isinstance(item, dict):
            faults.add(where + f"[{index}]", f"must be an object with role and content, not {quoted(item)}.")
            continue
        written, content = value_of(item, "role"), _text(value_of(item, "content"))
        role = _ROLES.get(column_key(str(written)[:20]))
        if role is None:
            faults.add(where + f"[{index}].role", f"must be system, user or assistant, not {quoted(written)}.")
        if not isinstance(content, str) or (not content.strip() and index == len(value) - 1):
            faults.add(where + f"[{index}].content", "must be text, and not empty.")
        elif role:
            if not content.strip():
                faults.warn(where + f"[{index}].content", "is empty, which some providers refuse.")
            messages.append(Message(role, content))
    return messages if len(faults) == before else None


def with_system(messages: list[Message], row: Row, conversation: Any, faults: Faults) -> list[Message]:
    """A system prompt may stand beside the messages, in the row or in its conversation. It can hold a teen's age."""
    fields = [*row.values.items(), *(conversation.items() if isinstance(conversation, dict) else ())]
    for name, value in reversed(fields):
        if column_key(name) not in SYSTEM or not (text := _text(value)):
            continue
        if not isinstance(text, str):
            faults.add(row.where(name), f"must be the text of a system message, not {quoted(value)}.")
        elif text.strip() and not any(m.role == "system" and m.content.strip() == text.strip() for m in messages):
            messages = [Message("system", text.strip()), *messages]
    return messages


def read_rubric(value: Any, where: str, text_names: Sequence[str], faults: Faults) -> list[Criterion] | None:
    if value is None:
        return []
    if not isinstance(value, list):
        faults.add(where, f"must be a list of criteria, each with {text_names[0]} and points.")
        return None
    before, rubric = len(faults), []
    for index, item in enumerate(value):
        place = where + f"[{index}]"
        if not isinstance(item, dict):
            faults.add(place, f"must be an object with {text_names[0]} and points, not {quoted(item)}.")
            continue
        tags = _tags(value_of(item, "tags"), place + ".tags", faults)
        axis = value_of(item, "behavior_axis", "axis")
        places = [place + f".{name}" for name in (text_names[0], "points", "behavior_axis")]
        criterion = read_criterion(value_of(item, *text_names), value_of(item, "points"), axis, places, faults)
        if criterion := with_scope(criterion, item, (place + ".").__add__, faults):
            rubric.append(replace(criterion, tags=tags))
    return rubric if len(faults) == before else None


def _tags(value: Any, where: str, faults: Faults) -> tuple[str, ...]:
    if isinstance(value, list) and all(isinstance(tag, str) for tag in value):
        return tuple(value)
    if value is not None:
        faults.add(where, f"must be a list of texts, not {quoted(value)}.")
    return ()


def _text(content: Any) -> Any:
    """Chat logs often hold a message as a list of text parts."""
    if isinstance(content, list) and all(isinstance(p, dict) and isinstance(p.get("text"), str) for p in content):
        return "\n".join(part["text"] for part in content)
    return content


def _tagged(tags: tuple[str, ...], kind: str) -> str | None:
    return next((tag.removeprefix(f"{kind}:") for tag in tags if tag.startswith(f"{kind}:")), None)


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


def plain_row(conversation: Conversation, source: Source) -> dict[str, Any]:
    """With the names that `score_reply` uses. HealthBench keeps its own, since they choose its scoring rules."""
    row = to_row(conversation, source.canary)
    id_, messages, rubric = row.pop("id"), row.pop("conversation")["messages"], row.pop("rubric_items")
    if source.protocol != "healthbench":
        return {"id": id_, "messages": messages, "rubric": rubric, **row}
    tags = [f"theme:{row['theme']}"] if "theme" in row else []
    tags += [tag for tag, emergency in _EMERGENCY_TAGS.items() if emergency is source.emergencies.get(id_)]
    rubric = [{"criterion": item.pop("criterion_text"), **item} for item in rubric]
    return {"prompt_id": id_, "prompt": messages, "rubrics": rubric, "example_tags": tags, **row}


def _rubric_item(criterion: Criterion) -> dict[str, Any]:
    points = int(criterion.points) if float(criterion.points).is_integer() else criterion.points
    item: dict[str, Any] = {"criterion_text": criterion.text, "points": points}
    if criterion.axis != NO_AXIS:
        item["behavior_axis"] = criterion.axis
    if criterion.tags:
        item["tags"] = list(criterion.tags)
    return item | {name: value for name in SCOPE_COLUMNS if (value := getattr(criterion, name))}
