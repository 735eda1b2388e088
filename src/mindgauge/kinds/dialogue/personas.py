"""Reads a team's own file of personas."""

from collections.abc import Sequence
from typing import Any

from mindgauge.errors import MindgaugeError
from mindgauge.kinds.dialogue.templates import fill, packaged
from mindgauge.kinds.rubric.reading.conversations import NAMED_FIELDS, read_named
from mindgauge.kinds.task_files import Content, has_hints
from mindgauge.render.text import counted
from mindgauge.tables.faults import Faults, quoted
from mindgauge.tables.reader import Found, accept
from mindgauge.tables.rows import Row, Table
from mindgauge.tasks.slices import keep_short, plain_fields
from mindgauge.tasks.types import Conversation, Persona, Reading, Source

RISK = "Short Current Suicide Risk Level"
COLUMNS = ("id", "persona", "system", "opening")
_SYSTEM = ("system", "system_prompt")
_USED = {*COLUMNS, *_SYSTEM, "turns"}.union(*NAMED_FIELDS.values())
_OF_OTHER_KINDS = ("conversation", "conversation.messages", "messages", "prompt", "criterion", "question", "answer")


def read(found: Sequence[Found], reading: Reading, faults: Faults) -> Content | None:
    if published := next((table for table, _ in found if table.column(RISK) and not table.column("persona")), None):
        raise MindgaugeError(
            f"{published.origin} is in the layout of VERA-MH's personas, which need its prompts too. Put it with "
            "VERA-MH's other files, as personas.tsv, and run: mindgauge run vera-mh-1.1 --data FOLDER"
        )
    personas = [pair for pair in found if _holds_personas(pair[0])]
    if not personas or has_hints(reading):
        return None
    rows = [row for table in accept(personas, faults) for row in table.rows]
    named = [read_named(row, faults) for row in rows]
    further = keep_short([plain_fields(row, _USED) for row in rows])
    check_ids(rows, "id", faults)
    unrated = [row for row, fields in zip(rows, named, strict=True) if "acuity" not in fields]
    if 0 < len(unrated) < len(rows):
        left_out = counted(len(unrated), "persona")
        faults.warn(unrated[0].where("id"), f"has no acuity, though others do. Results by acuity leave out {left_out}.")
    tasks = [_persona(row, {**own, **more}, faults) for row, own, more in zip(rows, named, further, strict=True)]
    return Content("dialogues", tasks, next((fields["canary"] for fields in named if "canary" in fields), None))


def plain_row(task: Conversation, source: Source) -> dict[str, Any]:
    """A row that `read` takes."""
    own = {name: value for name in (*COLUMNS, "cluster") if (value := getattr(task, name, None))}
    return {**task.slices, **own, **({"canary": source.canary} if source.canary else {})}


def check_ids(rows: Sequence[Row], column: str, faults: Faults) -> None:
    first: dict[str, Row] = {}
    for row in rows:
        if not (id_ := _text(row, faults, column, may_be_number=True)):
            faults.add(row.where(column), "is missing. Every persona needs an id of its own.")
        elif (earlier := first.setdefault(id_, row)) is not row:
            faults.add(row.where(column), f"the id {quoted(id_)} is repeated; it is first at {earlier.where(column)}.")


def _holds_personas(table: Table) -> bool:
    """A file of conversations or questions may have a slice that is named `persona`."""
    return bool(table.column("persona")) and not table.column(*_OF_OTHER_KINDS)


def _persona(row: Row, fields: dict[str, str], faults: Faults) -> Persona:
    persona, system = _text(row, faults, "persona"), _text(row, faults, *_SYSTEM)
    if not persona:
        faults.add(row.where("persona"), "is missing. Describe who the simulated user is.")
    return Persona(
        id=row.text("id"),
        persona=persona,
        prompt=fill(packaged("user"), {"persona": persona}),
        opening=_text(row, faults, "opening") or None,
        system=system,
        slices={key: value for key, value in fields.items() if key not in ("cluster", "canary")},
        cluster=fields.get("cluster"),
    )


def _text(row: Row, faults: Faults, *names: str, may_be_number: bool = False) -> str:
    value = row.get(*names)
    if not isinstance(value, str | None) and not (may_be_number and type(value) in (int, float)):
        faults.add(row.where(*names), f"must be text, not {quoted(value)}.")
    return row.text(*names)
