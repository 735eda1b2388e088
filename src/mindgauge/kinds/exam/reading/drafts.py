"""A task as its rows give it, before its key is matched to its options."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from mindgauge.kinds.exam.reading.cells import prose, structure
from mindgauge.kinds.exam.reading.fields import Record
from mindgauge.kinds.exam.reading.options import Options, has_options, options_in_question, parse_options, read_options
from mindgauge.kinds.exam.reading.task_types import LEVELS, OPEN, Kind, level_named
from mindgauge.tables.faults import quoted


@dataclass(frozen=True, slots=True)
class Part:
    """One question with its key or reference: the task's only one, a stem, or a step."""

    question: str
    answers: tuple[tuple[Any, str], ...]
    """Each column that holds the answer, as its value and its place. They must agree."""


@dataclass(kw_only=True)
class Draft:
    record: Record
    kind: Kind
    id: str
    cluster: str | None = None
    case: str = ""
    """For a matching set, its theme."""
    options: Options | None = None
    parts: list[Part] = field(default_factory=list)


def joined(*texts: str) -> str:
    return "\n\n".join(dict.fromkeys(text for text in texts if text))


def part_of(record: Record, question: str, *, needs_question: bool = True) -> Part:
    columns = record.columns("answer")
    if needs_question and not question:
        record.missing("question")
    if not columns:
        record.missing("answer")
    return Part(question, tuple((record.take(column), record.at(column)) for column in columns))


def options_of(record: Record, *, needed: bool = True) -> Options | None:
    try:
        options = read_options(record)
    except ValueError as error:
        record.fault("options", str(error))
        return None
    if options is None and needed:
        record.missing("options")
    return options


def open_draft(record: Record, kind: Kind) -> Draft:
    if kind.type in OPEN and has_options(record):
        record.fault(
            "type", f"{kind.type} is rated against a reference, but this row has options. Read it with --type mcq."
        )
    case, question = record.case(), joined(record.text("stem"), record.text("question"))
    # A case alone is a whole task: the type's prompt says what to do with it.
    part = part_of(record, question, needs_question=not case)
    return Draft(record=record, kind=kind, id=record.text("id"), case=case, parts=[part])


def choice_draft(record: Record, kind: Kind) -> Draft:
    question, options = joined(record.text("stem"), record.text("question")), None
    if not has_options(record):
        try:
            question, options = options_in_question(question) or (question, None)
        except ValueError as error:
            record.fault("question", str(error))
            return Draft(record=record, kind=kind, id=record.text("id"))
    options = options or options_of(record)
    part = part_of(record, joined(record.case(), question))
    return Draft(record=record, kind=kind, id=record.text("id"), options=options, parts=[part])


def classification_drafts(record: Record, kind: Kind) -> list[Draft]:
    """One task, or two where a row has no answer column but one for its category and one for its disorder."""
    case, question, id_ = record.case(), record.text("question"), record.text("id")
    if not case and not question:
        record.missing("case")
    case, question = (case, question) if case else (question, "")
    labels = _labels(record)
    by_level = {} if record.columns("answer") else _level_columns(record, kind)
    if by_level:
        parts = {level: Part(question, ((record.take(c), record.at(c)),)) for level, c in by_level.items()}
    else:
        parts = {_level(record, kind): part_of(record, question, needs_question=False)}
    drafts = [
        Draft(record=record, kind=Kind(kind.type, level), id=id_, case=case, options=labels, parts=[part])
        for level, part in parts.items()
    ]
    for draft in drafts if len(drafts) > 1 else ():
        draft.cluster = id_ or f"classification-{record.row.number}"
        draft.id = f"{draft.cluster}:{draft.kind.level}"
    return drafts


def _level_columns(record: Record, kind: Kind) -> dict[str, str]:
    found = {}
    for level, names in LEVELS.items():
        filled: Sequence[str] = [c for name in names if (c := record.written.get(name)) and prose(record.row.values[c])]
        if filled and kind.level in (None, level):
            found[level] = filled[0]
    return found


def _level(record: Record, kind: Kind) -> str:
    written = record.text("level")
    if written and not level_named(written):
        record.fault("level", f"{quoted(written)} is neither category nor disorder.")
    level = level_named(written) or kind.level or level_named(next(iter(record.columns("answer")), ""))
    if not level and not written:
        record.sheet.fault_once(
            str(record.row.origin),
            "nothing says the level of the classification. Add a column `level` with category or disorder, "
            "or give --type classification_category or --type classification_disorder.",
        )
    return level or "disorder"


def _labels(record: Record) -> Options | None:
    if not record.columns("labels"):
        return options_of(record, needed=False)
    value = structure(record.value("labels"))
    try:
        labels = parse_options(value)
    except ValueError as error:
        record.fault("labels", str(error))
        return None
    if len(labels.texts) == 1 and isinstance(value, str):
        # One label is no choice, so here the commas must be what separates them.
        return Options.lettered([text.strip() for text in value.split(",")])
    return labels
