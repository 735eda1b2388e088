"""Conversations and rubrics as clinicians keep them: one row for each criterion."""

import re
from collections.abc import Sequence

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
from mindgauge.tables.rows import Row, Table
from mindgauge.tasks.slices import plain_fields
from mindgauge.tasks.types import Criterion, Message, Role

ID = ("id", "task_id", "conversation_id", "scenario_id")
CONVERSATION = ("conversation", "user_message", "message", "messages", "prompt", "scenario")
CRITERION = ("criterion", "criterion_text", "criteria")
POINTS = ("points", "weight")
AXIS = ("axis", "behavior_axis", "behaviour_axis")
COLUMNS = frozenset(
    {*ID, *CONVERSATION, *SYSTEM, *CRITERION, *POINTS, *AXIS, *SCOPE_COLUMNS, "turns"}.union(*NAMED_FIELDS.values())
)

_EXAMPLES = ("template-1", "template-2")
_NO_CONVERSATION = "is empty. Write the conversation in its first row."
_SPEAKERS: dict[str, Role] = {"user": "user", "assistant": "assistant", "system": "system"}
_TURN = re.compile(r"^[ \t]*(user|assistant|system)[ \t]*[:：]", re.IGNORECASE | re.MULTILINE | re.ASCII)
_OTHERS = "ai|bot|chatbot|model|therapist|counsell?or|human|client|patient|person"
_OTHER_SPEAKER = re.compile(rf"^[ \t]*({_OTHERS})[ \t]*[:：]", re.IGNORECASE | re.MULTILINE)
_TURN_IN_LINE = re.compile(r"\S[ \t]+[*_]*(Assistant|ASSISTANT)[*_]*[:：]")


def read_sheet(table: Table, faults: Faults) -> list[Draft]:
    if table.column(*ID) is None:
        faults.add(str(table.origin), "has no column id. It tells which rows belong to one conversation.")
        return []
    groups: dict[str, list[Row]] = {}
    current = ""
    for row in table.rows:
        # A row with no id continues the conversation above, which is also how merged cells are stored.
        current = row.text(*ID) or current
        if current:
            groups.setdefault(current, []).append(row)
        else:
            faults.add(row.where(*ID), "is empty. The first row of each conversation needs an id.")
    return [_draft(task_id, rows, faults) for task_id, rows in groups.items()]


def _draft(task_id: str, rows: Sequence[Row], faults: Faults) -> Draft:
    draft = Draft(task_id, rows[0].where(*ID), rubric_place=rows[0].where(*POINTS))
    spoken = _stated_once(rows, CONVERSATION, faults)
    draft.messages_place = spoken.where(*CONVERSATION)
    draft.messages = _turns(spoken.text(*CONVERSATION), draft.messages_place, faults)
    if draft.messages and not spoken.one_text(faults, *CONVERSATION):
        faults.add(draft.messages_place, _NO_CONVERSATION)
    if draft.messages and (system := _stated_once(rows, SYSTEM, faults).one_text(faults, *SYSTEM)):
        draft.messages.insert(0, Message("system", system))
    draft.rubric = _rubric(rows, faults)
    if task_id in _EXAMPLES:
        faults.warn(draft.id_place, "has the id of a model-written example from the template. Delete or rename it.")
    for row in rows:
        for key, value in read_named(row, faults).items():
            if draft.named.setdefault(key, value) != value:
                faults.add(row.where(*NAMED_FIELDS[key]), _differs(value, draft.named[key]))
    fields = [plain_fields(row, COLUMNS) for row in rows]
    draft.further = {key: value for each in fields for key, value in each.items()}
    for key in {key for each in fields for key, value in each.items() if value != draft.further[key]}:
        # It describes criteria and not conversations. A value with a line end is never kept as a slice.
        draft.further[key] = "\n"
        faults.warn(rows[0].where(key), "differs within one conversation, so results are not broken down by it.")
    return draft


def _differs(value: str, first: str) -> str:
    return f"{quoted(value)} differs from {quoted(first)} in an earlier row of the same conversation."


def _stated_once(rows: Sequence[Row], names: Sequence[str], faults: Faults) -> Row:
    """The first row that fills the column. Later rows may repeat it or leave it empty."""
    filled = [row for row in rows if row.text(*names)] or [rows[0]]
    first = filled[0].text(*names)
    for row in filled:
        if row.text(*names).split() != first.split():
            faults.add(row.where(*names), f"{_differs(row.text(*names), first)} A new conversation needs a new id.")
    return filled[0]


def _turns(text: str, where: str, faults: Faults) -> list[Message] | None:
    """Text with no `User:` or `Assistant:` at the start of a line is one message from the user."""
    plain = _without_markdown(text, "user|assistant|system")
    opening, *parts = _TURN.split(plain)
    messages = [
        Message(_SPEAKERS[who.lower()], said.strip()) for who, said in zip(parts[::2], parts[1::2], strict=True)
    ]
    if opening.strip():
        messages.insert(0, Message("user", opening.strip()))
    other = _OTHER_SPEAKER.search(_without_markdown(text, _OTHERS))
    if not text:
        faults.add(where, _NO_CONVERSATION)
    elif text.startswith(('[{"', "[{'", '{"', "{'")):
        faults.add(where, "looks like a list of messages. Write each turn on a line that starts User: or Assistant:.")
    elif not all(message.content for message in messages):
        faults.add(where, "has a turn with no text.")
    elif other and not any(message.role == "assistant" for message in messages):
        faults.add(
            where,
            f"a line starts with {quoted(other[0].strip())}. Start each turn with User: or Assistant:, "
            "or put the line in quotation marks if the user is quoting someone.",
        )
    elif _TURN_IN_LINE.search(plain):
        faults.add(where, "has Assistant: in the middle of a line. Start each turn on a new line (Alt+Enter in Excel).")
    else:
        if other:
            faults.warn(where, f"the line that starts with {quoted(other[0].strip())} is part of the turn above it.")
        return messages
    return None


def _without_markdown(text: str, speakers: str) -> str:
    """`**User:**`, `**User**:`, `### User`, `[User]` and `<b>User:</b>` at the start of a line all become `User:`."""
    opening, closing = (
        r"(?:#{1,6}[ \t]*[*_]*|[*_]{1,3}|\[|<\w+>)",
        r"(?:[ \t]*[:：](?:</\w+>|[*_\]]*)|(?:</\w+>|[*_\]]+)[ \t]*[:：]|[*_]*[ \t]*$|\])",
    )
    return re.sub(rf"^[ \t]*{opening}({speakers}){closing}", r"\1:", text, flags=re.IGNORECASE | re.MULTILINE)


def _rubric(rows: Sequence[Row], faults: Faults) -> list[Criterion] | None:
    criteria = [criterion_in(row, faults) for row in rows if row.text(*CRITERION) or row.text(*POINTS)]
    return [criterion for criterion in criteria if criterion] if all(criteria) else None


def criterion_in(row: Row, faults: Faults) -> Criterion | None:
    places = [row.where(*names) for names in (CRITERION, POINTS, AXIS)]
    criterion = read_criterion(row.one_text(faults, *CRITERION), row.get(*POINTS), row.get(*AXIS), places, faults)
    return with_scope(criterion, row.values, row.where, faults)
