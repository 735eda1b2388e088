"""Gathers conversations from a table that has a row for each message, or for each message with its reply."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from mindgauge.kinds.rubric.standing.messages import CALLS, CONTENT, ROLE, ROLES
from mindgauge.records import Role
from mindgauge.tables.faults import Faults, quoted
from mindgauge.tables.json_rows import parse_cell
from mindgauge.tables.reader import columns_found
from mindgauge.tables.rows import Row, Table
from mindgauge.tables.values import MISSING, column_key, field_name

_WORDS = "_(message|msg|text|input|query|prompt|utterance|response|reply|answer|output)"


def paired_columns(columns: Sequence[str], roles: Mapping[str, Role]) -> tuple[str, str] | None:
    """The user's column and the chatbot's, such as `user_message` and `bot_response`, or two that `--map` names."""
    sides: dict[Role, str] = {}
    for column in columns:
        if (usual := re.fullmatch(rf"(\w+){_WORDS}", column)) and usual[1] in roles:
            sides.setdefault(roles[usual[1]], column)
    squeezed = {field_name(column).replace("_", ""): column for column in columns}
    for name, role in roles.items():
        if name not in ROLES and (mapped := squeezed.get(name.replace("_", ""))):
            sides[role] = mapped
    if not sides and {"user", "assistant"} <= set(columns):
        return "user", "assistant"
    return (sides["user"], sides["assistant"]) if {"user", "assistant"} <= sides.keys() else None


def conversations(
    table: Table, column: str | None, stem: str, roles: Mapping[str, Role], faults: Faults
) -> Iterator[tuple[str, list[Row]]]:
    """Each id with a row for each message, in the file's order. `column` holds the ids; without one, `stem` is it."""
    paired = None if table.column(*ROLE) and table.column(*CONTENT) else paired_columns(table.columns, roles)
    ids = _ids(table, column, faults) if column else _unnamed(table, stem, faults)
    if len(set(ids)) == len(ids) > 1 and column and not paired:
        what = f"gives every message its own {column}. Name the column of the conversation with --map id=COLUMN."
        faults.add(str(table.origin), f"{what} {columns_found(table)}")
    places: dict[str, list[int]] = {}
    for at, task_id in enumerate(ids):
        if task_id:
            places.setdefault(task_id, []).append(at)
    for task_id, own in places.items():
        rows = _without_repeats([table.rows[at] for at in own], faults)
        yield task_id, [_unpacked(each) for row in rows for each in (_pair(row, *paired) if paired else [row])]


def _without_repeats(rows: Sequence[Row], faults: Faults) -> Iterator[Row]:
    first: dict[str, Row] = {}
    for row in rows:
        earlier = first.setdefault(own, row) if (own := row.text("message_id")) else row
        if earlier is not row and earlier.values == row.values:
            faults.warn(str(row.origin), "has rows that repeat an earlier one, message_id and all. They count once.")
        else:
            yield row


def _ids(table: Table, column: str, faults: Faults) -> list[str]:
    """In a sheet that gives each id just once, a row with none continues the conversation above."""
    ids = ["" if (text := row.text(column)) in MISSING else text for row in table.rows]
    written = list(filter(None, ids))
    continues = bool(table.origin.letters) and len(set(written)) == len(written)
    for at in range(len(ids)):
        if not ids[at] and continues and at:
            ids[at] = ids[at - 1]
        elif not ids[at]:
            faults.add(table.rows[at].where(column), "is empty, so the message belongs to no conversation.")
    return ids


def _unnamed(table: Table, stem: str, faults: Faults) -> list[str]:
    rows = table.rows
    if rows[0].shares_line and rows[0].line != rows[-1].line and re.search(r"\.(jsonl|ndjson)", table.origin.file):
        # Each line is a list of messages.
        return [f"{stem}-{row.line}" for row in rows]
    others = (name for name in table.columns if name not in (*ROLE, *CONTENT, *CALLS, "type", "name"))
    grouping = next((name for name in others if _divides([row.text(name) for row in rows])), None)
    if grouping or table.origin.kind != "json":
        advice = f" If {quoted(grouping)} tells conversations apart, give --map id={grouping}." * bool(grouping)
        faults.warn(str(table.origin), f"has no column id, so all of it is read as one conversation.{advice}")
    return [stem] * len(rows)


def _divides(values: Sequence[str]) -> bool:
    return all(values) and 1 < len(set(values)) <= len(values) / 2


def _pair(row: Row, user: str, chatbot: str) -> Iterator[Row]:
    """A row with no words of the user is the chatbot's opening, or a further message of it."""
    rest = {name: value for name, value in row.values.items() if name not in (user, chatbot)}
    if row.text(user) not in ("", *MISSING):
        shared = {name: value for name, value in rest.items() if name not in CALLS}
        yield replace(row, values={**shared, "role": "user", "content": row.values[user]})
    yield replace(row, values={**rest, "role": "assistant", "content": row.values.get(chatbot)})


def _unpacked(row: Row) -> Row:
    """A database keeps a message's blocks as JSON text, and writes a word where it has no content."""
    changed: dict[str, Any] = {}
    for name in CONTENT:
        blocks = parse_cell(text) if isinstance(text := row.values.get(name), str) else None
        if text in MISSING and row.origin.letters:
            changed[name] = ""
        elif isinstance(blocks, list) and blocks and all(_is_block(block) for block in blocks):
            changed[name] = blocks
    return replace(row, values={**row.values, **changed}) if changed else row


def _is_block(value: Any) -> bool:
    return isinstance(value, dict) and any(column_key(key) in ("type", "text") for key in value)
