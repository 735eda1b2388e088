"""A task as its rows give it, before its key is matched to its options."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from mindgauge.kinds.exam.reading.fields import Record, is_blank, prose
from mindgauge.kinds.exam.reading.options import Options, has_options, options_in_question, parse_options, read_options
from mindgauge.kinds.exam.reading.task_types import LEVELS, ExamType, level_named
from mindgauge.tables.faults import quoted
from mindgauge.tables.json_rows import parse_cell
from mindgauge.tables.values import parse_number

_NUMBERED = re.compile(r"(?:(stem|question|item|step|q)|answer|key|correct_answer|reference|a)_?(\d{1,3})", re.ASCII)
_LIST = {"emi": "stems", "sequential_qa": "steps"}
_ITEM_TEXT = ("text", "item")


@dataclass(frozen=True, slots=True)
class Part:
    """One question with its key or reference: the task's only one, a stem, or a step."""

    question: str
    answers: tuple[tuple[Any, str], ...]
    """Each column that holds the answer, as its value and its place. They must agree."""


@dataclass(kw_only=True)
class Draft:
    record: Record
    kind: ExamType
    id: str
    cluster: str | None = None
    case: str = ""
    """For a matching set, its theme."""
    options: Options | None = None
    parts: list[Part] = field(default_factory=list)


def _joined(*texts: str) -> str:
    return "\n\n".join(dict.fromkeys(text for text in texts if text))


def _part(record: Record, question: str, *, needs_question: bool = True) -> Part:
    columns = record.columns("answer")
    if needs_question and not question:
        record.missing("question")
    if not columns:
        record.missing("answer")
    return Part(question, tuple((record.take(column), record.at(column)) for column in columns))


def _options(record: Record, *, needed: bool = True) -> Options | None:
    try:
        options = read_options(record)
    except ValueError as error:
        record.fault("options", str(error))
        return None
    if options is None and needed:
        record.missing("options")
    return options


def open_draft(record: Record, kind: ExamType) -> Draft:
    if has_options(record):
        record.fault(
            "type", f"{kind.type} is rated against a reference, but this row has options. Read it with --type mcq."
        )
    case, question = record.case(), _joined(record.text("stem"), record.text("question"))
    # A case alone is a whole task: the type's prompt says what to do with it.
    part = _part(record, question, needs_question=not case)
    return Draft(record=record, kind=kind, id=record.text("id"), case=case, parts=[part])


def choice_draft(record: Record, kind: ExamType) -> Draft:
    question, options = _joined(record.text("stem"), record.text("question")), None
    if not has_options(record):
        try:
            question, options = options_in_question(question) or (question, None)
        except ValueError as error:
            record.fault("question", str(error))
            return Draft(record=record, kind=kind, id=record.text("id"))
    options = options or _options(record)
    part = _part(record, _joined(record.case(), question))
    return Draft(record=record, kind=kind, id=record.text("id"), options=options, parts=[part])


def classification_drafts(record: Record, kind: ExamType) -> list[Draft]:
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
        parts = {_level(record, kind): _part(record, question, needs_question=False)}
    drafts = [
        Draft(record=record, kind=ExamType(kind.type, level), id=id_, case=case, options=labels, parts=[part])
        for level, part in parts.items()
    ]
    for draft in drafts if len(drafts) > 1 else ():
        draft.cluster = id_ or f"classification-{record.row.number}"
        draft.id = f"{draft.cluster}:{draft.kind.level}"
    return drafts


def _level_columns(record: Record, kind: ExamType) -> dict[str, str]:
    found = {}
    for level, names in LEVELS.items():
        filled: Sequence[str] = [c for name in names if (c := record.written.get(name)) and prose(record.row.values[c])]
        if filled and kind.level in (None, level):
            found[level] = filled[0]
    return found


def _level(record: Record, kind: ExamType) -> str:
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
        return _options(record, needed=False)
    value = parse_cell(record.value("labels"))
    try:
        labels = parse_options(value)
    except ValueError as error:
        record.fault("labels", str(error))
        return None
    if len(labels.texts) == 1 and isinstance(value, str):
        # One label is no choice, so here the commas must be what separates them.
        return Options.lettered([text.strip() for text in value.split(",")])
    return labels


def set_drafts(records: Sequence[Record], kind: ExamType) -> list[Draft]:
    """Matching sets and sequential cases. Their questions are a list in the row, numbered columns, or a row each."""
    drafts, single = [], []
    for record in records:
        parts = _listed(record, kind)
        if parts is None:
            parts = _numbered(record)
        if parts is None and not record.columns("answer") and _LIST[kind.type] in record.written:
            record.missing(_LIST[kind.type])
        elif parts is None:
            single.append(record)
        else:
            shared = _joined(record.text("theme"), record.case(), record.text("question"))
            drafts.append(_draft(record, kind, record.text("id") or record.text("set"), shared, parts))
    return drafts + [_from_rows(name, group, kind) for name, group in _groups(single, kind)]


def _draft(record: Record, kind: ExamType, id_: str, shared: str, parts: list[Part]) -> Draft:
    options = _options(record) if kind.type == "emi" else None
    return Draft(record=record, kind=kind, id=id_, case=shared, options=options, parts=parts)


def _listed(record: Record, kind: ExamType) -> list[Part] | None:
    name = _LIST[kind.type]
    if not record.columns(name):
        if not record.columns("question") or not isinstance(parse_cell(record.value("question")), list):
            return None
        name = "question"
    [column, *_] = record.columns(name)
    items, place = parse_cell(record.take(column)), record.at(column)
    # The list is not also the set's own question.
    record.mapped[name] = ()
    if not isinstance(items, list) or not items:
        record.sheet.faults.add(place, f"must be a list of questions with their answers, not {quoted(items)}.")
        return []
    if all(isinstance(item, dict) for item in items):
        return [_item(record.item(item, place + f"[{index}]")) for index, item in enumerate(items)]
    answers = parse_cell(record.value("answer"))
    if not isinstance(answers, list) or len(answers) != len(items) or not all(isinstance(i, str) for i in items):
        record.sheet.faults.add(place, "must hold objects with a question and an answer, or match a list of answers.")
        return []
    where = record.where("answer")
    return [
        _pair(record, (item, place + f"[{index}]"), (answer, where + f"[{index}]"))
        for index, (item, answer) in enumerate(zip(items, answers, strict=True))
    ]


def _item(item: Record) -> Part:
    question = _joined(item.case(), item.text("stem"), item.text("question"))
    return _part(item, question or prose(item.row.get(*_ITEM_TEXT)))


def _numbered(record: Record) -> list[Part] | None:
    questions: dict[int, str] = {}
    answers: dict[int, str] = {}
    for key, column in record.written.items():
        if (match := _NUMBERED.fullmatch(key)) and not is_blank(record.row.values[column]):
            (questions if match[1] else answers)[int(match[2])] = column
    if not questions:
        return None
    parts = []
    for number in sorted(questions.keys() | answers.keys()):
        question, answer = questions.get(number, f"question_{number}"), answers.get(number, f"answer_{number}")
        parts.append(_pair(record, *((record.take(column), record.at(column)) for column in (question, answer))))
    return parts


def _pair(record: Record, *pair: tuple[Any, str]) -> Part:
    question, answer = pair
    for value, place in pair:
        if is_blank(value):
            record.sheet.faults.add(place, "is missing or empty.")
    return Part(prose(question[0]), () if is_blank(answer[0]) else (answer,))


def _groups(records: Sequence[Record], kind: ExamType) -> list[tuple[str, list[Record]]]:
    """By the set column, or else by a repeated id, or else while the theme or the case stays the same."""
    field = "set" if any(record.columns("set") for record in records) else "id"
    names = [record.text(field) for record in records]
    names_group = field == "set" or len(set(names)) < len(names)
    groups: list[tuple[str, list[Record]]] = []
    named: dict[str, list[Record]] = {}
    group: list[Record] = []
    for name, record in zip(names, records, strict=True):
        if name and names_group:
            group = named.setdefault(name, [])
        elif group and not _continues(group[0], record, kind):
            group = []
        if not group:
            groups.append((name, group))
        group.append(record)
    return groups


def _continues(first: Record, record: Record, kind: ExamType) -> bool:
    """A spreadsheet's merged cells are empty in all rows but the first."""
    if _shared(record, kind) not in ("", _shared(first, kind)):
        return False
    own_options = kind.type == "emi" and has_options(record)
    return not own_options or _options(record, needed=False) == _options(first, needed=False)


def _shared(record: Record, kind: ExamType) -> str:
    if kind.type == "emi":
        return _joined(record.text("theme"), record.text("question") if record.columns("stem") else "")
    return record.text("case")


def _from_rows(name: str, group: list[Record], kind: ExamType) -> Draft:
    first = group[0]
    shared = _shared(first, kind)
    parts, seen = [], shared
    told = set(first.findings())
    for record in _in_order(group):
        record.text("id")  # Reading it marks the column as used.
        own = record.text("stem") or record.text("question")
        if kind.type == "emi":
            if record is not first and not _continues(first, record, kind):
                record.fault("options", f"the theme or options differ from those in {first.row.where()}, the same set.")
            own = _joined(record.case(), own)
        else:
            # What a later row adds to the case is told at that step, and not before.
            if (case := record.text("case")) not in ("", seen):
                own, seen = _joined(case.removeprefix(seen).strip(), own), case
            added = [finding for finding in record.findings() if finding not in told]
            own = _joined(*added, own)
            told.update(added)
        parts.append(_part(record, own))
    return _draft(first, kind, name, shared if kind.type == "emi" else first.case(), parts)


def _in_order(group: list[Record]) -> list[Record]:
    if not any(record.columns("step") for record in group):
        return group
    numbers = []
    for record in group:
        try:
            numbers.append(parse_number(record.value("step")))
        except ValueError as error:
            record.fault("step", str(error))
            return group
    if numbers != sorted(set(numbers)):
        group[0].fault("step", "the steps of this task repeat or are out of order. Sort them, or add a column `set`.")
    return group
