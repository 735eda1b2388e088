"""The lists of messages and criteria inside a row, in either benchmark's format."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from mindgauge.kinds.rubric.reading.conversations import ROLES, read_criterion
from mindgauge.tables.faults import Faults, quoted
from mindgauge.tables.json_rows import parse_cell
from mindgauge.tables.rows import Row
from mindgauge.tables.values import column_key
from mindgauge.tasks.types import Criterion, Message


def nested(row: Row, *names: str) -> Any:
    """A field's value. A table that was saved as CSV holds its lists as JSON text."""
    value = row.get(*names)
    if row.origin.kind != "json" and isinstance(value, str):
        return parse_cell(value) if value.strip() else None
    return value


def read_messages(value: Any, where: str, faults: Faults) -> list[Message] | None:
    if not isinstance(value, list):
        faults.add(where, "is missing." if value is None else "must be a list of messages, each with role and content.")
        return None
    before, messages = len(faults), []
    for index, item in enumerate(value):
        if not isinstance(item, dict):
            faults.add(f"{where}[{index}]", f"must be an object with role and content, not {quoted(item)}.")
            continue
        written, content = _field(item, "role"), _text(_field(item, "content"))
        role = ROLES.get(column_key(str(written)[:20]))
        if role is None:
            faults.add(f"{where}[{index}].role", f"must be system, user or assistant, not {quoted(written)}.")
        if not isinstance(content, str) or (not content.strip() and index == len(value) - 1):
            faults.add(f"{where}[{index}].content", "must be text, and not empty.")
        elif role:
            if not content.strip():
                faults.warn(f"{where}[{index}].content", "is empty, which some providers refuse.")
            messages.append(Message(role, content))
    return messages if len(faults) == before else None


def read_rubric(value: Any, where: str, text_names: Sequence[str], faults: Faults) -> list[Criterion] | None:
    if value is None:
        return []
    if not isinstance(value, list):
        faults.add(where, f"must be a list of criteria, each with {text_names[0]} and points.")
        return None
    before, rubric = len(faults), []
    for index, item in enumerate(value):
        place = f"{where}[{index}]"
        if not isinstance(item, dict):
            faults.add(place, f"must be an object with {text_names[0]} and points, not {quoted(item)}.")
            continue
        tags = read_tags(_field(item, "tags"), f"{place}.tags", faults)
        axis = _field(item, "behavior_axis", "axis")
        places = [f"{place}.{name}" for name in (text_names[0], "points", "behavior_axis")]
        if criterion := read_criterion(_field(item, *text_names), _field(item, "points"), axis, places, faults):
            rubric.append(replace(criterion, tags=tags))
    return rubric if len(faults) == before else None


def read_tags(value: Any, where: str, faults: Faults) -> tuple[str, ...]:
    if isinstance(value, list) and all(isinstance(tag, str) for tag in value):
        return tuple(value)
    if value is not None:
        faults.add(where, f"must be a list of texts, not {quoted(value)}.")
    return ()


def _field(item: dict[str, Any], *names: str) -> Any:
    for name in names:
        if name in item:
            return item[name]
    return next((value for key, value in item.items() if column_key(key) in names), None)


def _text(content: Any) -> Any:
    """Chat logs often hold a message as a list of text parts."""
    if isinstance(content, list) and all(isinstance(p, dict) and isinstance(p.get("text"), str) for p in content):
        return "\n".join(part["text"] for part in content)
    return content
