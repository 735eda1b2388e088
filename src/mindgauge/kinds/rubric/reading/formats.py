"""Recognizes tables of conversations from their content, and reads them."""

from collections.abc import Sequence
from typing import Literal

from mindgauge.errors import MindgaugeError
from mindgauge.kinds.rubric.reading import mentalhealthbench, spreadsheet
from mindgauge.kinds.rubric.reading.conversations import Draft, checked_conversations
from mindgauge.kinds.task_files import Content, has_hints
from mindgauge.tables.faults import Faults
from mindgauge.tables.reader import Found, accept, columns_found
from mindgauge.tables.rows import Table
from mindgauge.tasks.types import Reading

Layout = Literal["mentalhealthbench", "healthbench", "spreadsheet"]

COLUMNS = (*sorted(spreadsheet.COLUMNS), *mentalhealthbench.RUBRIC, "prompt_id")
SAMPLE_NOTE = "The sample conversations and rubrics are model-written and not clinically validated."
_EXAM_COLUMNS = ("question", "options", "answer", "stems", "steps")


def read(found: Sequence[Found], reading: Reading, faults: Faults) -> Content | None:
    return None if has_hints(reading) else read_conversations(found, faults, needs_rubric=reading.rubric is None)


def read_conversations(found: Sequence[Found], faults: Faults, *, needs_rubric: bool) -> Content | None:
    """None where the tables hold something else: exam questions, perhaps."""
    layouts = [layout_of(table, needs_rubric) for table, _ in found]
    for (table, _), layout in zip(found, layouts, strict=True):
        if not layout and table.column(*spreadsheet.CRITERION) and not table.column(*_EXAM_COLUMNS):
            faults.add(str(table.origin), f"has criteria but no column conversation. {columns_found(table)}")
        elif not layout and table.column(*_EXAM_COLUMNS) and any(layouts):
            faults.add(str(table.origin), "holds exam questions. Keep them and conversations in separate files.")
    if not any(layouts):
        faults.raise_any()
        return None
    if "healthbench" in layouts and len(set(layouts) - {None}) > 1:
        raise MindgaugeError(f"{found[0][0].origin.file}: HealthBench's format is scored apart from the others.")
    tables = accept([pair for pair, layout in zip(found, layouts, strict=True) if layout], faults)
    drafts = [draft for table in tables for draft in _drafts(table, needs_rubric, faults)]
    if needs_rubric and not faults and all(draft.rubric == [] for draft in drafts):
        checked_conversations(drafts, faults, needs_rubric=False)
        faults.add(
            drafts[0].rubric_place,
            "has no criteria, nor has any other conversation. The file is otherwise sound. It cannot be run "
            "until it has rubrics; clinicians can write them in `mindgauge review`.",
        )
        faults.raise_any()
    canaries = [draft.named["canary"] for draft in drafts if "canary" in draft.named]
    return Content(
        "healthbench" if "healthbench" in layouts else "mentalhealthbench",
        checked_conversations(drafts, faults, needs_rubric=needs_rubric),
        next(iter(canaries), None),
        # The note follows the sample's rows into any copy of them.
        (SAMPLE_NOTE,) if any(canary.startswith("mindgauge-sample:") for canary in canaries) else (),
        {draft.id: draft.emergency for draft in drafts if draft.emergency is not None},
    )


def layout_of(table: Table, needs_rubric: bool) -> Layout | None:
    if table.column("binary_labels"):
        raise MindgaugeError(f"{table.origin} tests judges and holds no tasks. See `mindgauge audit --help`.")
    if table.column("rubric_items"):
        return "mentalhealthbench"
    if table.column("rubrics"):
        return "healthbench" if table.column("prompt", "prompt_id") else "mentalhealthbench"
    if table.column(*spreadsheet.CRITERION):
        return "spreadsheet" if table.column(*spreadsheet.CONVERSATION) else None
    if table.column("answer", "options"):
        return None
    if _holds_lists(table, "prompt"):
        return "healthbench"
    if _holds_lists(table, *mentalhealthbench.MESSAGES):
        return "mentalhealthbench"
    names = ("conversation",) if needs_rubric else spreadsheet.CONVERSATION
    return "spreadsheet" if table.column(*names) else None


def _holds_lists(table: Table, *names: str) -> bool:
    return any(isinstance(mentalhealthbench.json_value(row, *names), list | dict) for row in table.rows[:100])


def _drafts(table: Table, needs_rubric: bool, faults: Faults) -> list[Draft]:
    layout = layout_of(table, needs_rubric)
    if layout == "spreadsheet":
        return spreadsheet.read_sheet(table, faults)
    reader = mentalhealthbench.read_healthbench_row if layout == "healthbench" else mentalhealthbench.read_row
    return [reader(row, faults) for row in table.rows]
