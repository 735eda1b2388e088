"""Tasks of several questions: the stems of a matching set, and the steps of a sequential case.

They come as a list inside the row, as numbered columns, or as one row each.
"""

import re
from collections.abc import Sequence
from typing import Any

from mindgauge.kinds.exam.reading.cells import is_blank, prose, structure
from mindgauge.kinds.exam.reading.drafts import Draft, Part, joined, options_of, part_of
from mindgauge.kinds.exam.reading.fields import Record
from mindgauge.kinds.exam.reading.options import has_options
from mindgauge.kinds.exam.reading.task_types import Kind
from mindgauge.tables.faults import quoted
from mindgauge.tables.values import parse_number

_NUMBERED = re.compile(r"(?:(stem|question|item|step|q)|answer|key|correct_answer|reference|a)_?(\d{1,3})", re.ASCII)
_LIST = {"emi": "stems", "sequential_qa": "steps"}
_ITEM_TEXT = ("text", "item")


def set_drafts(records: Sequence[Record], kind: Kind) -> list[Draft]:
    drafts, single = [], []
    for record in records:
        parts = _listed(record, kind)
        if parts is None:
            parts = _numbered(record)
        if parts is None and not record.columns("answer") and _LIST[kind.type] in record.written:
            record.missing(_LIST[kind.type])
            continue
        if parts is None:
            single.append(record)
            continue
        shared = joined(record.text("theme"), record.case(), record.text("question"))
        drafts.append(_draft(record, kind, record.text("id") or record.text("set"), shared, parts))
    return drafts + [_from_rows(name, group, kind) for name, group in _groups(single, kind)]


def _draft(record: Record, kind: Kind, id_: str, shared: str, parts: list[Part]) -> Draft:
    options = options_of(record) if kind.type == "emi" else None
    return Draft(record=record, kind=kind, id=id_, case=shared, options=options, parts=parts)


def _listed(record: Record, kind: Kind) -> list[Part] | None:
    name = _LIST[kind.type]
    if not record.columns(name):
        if not record.columns("question") or not isinstance(structure(_peek(record, "question")), list):
            return None
        name = "question"
    [column, *_] = record.columns(name)
    items, place = structure(record.take(column)), record.at(column)
    # The list is not also the set's own question.
    record.mapped[name] = ()
    if not isinstance(items, list) or not items:
        record.sheet.faults.add(place, f"must be a list of questions with their answers, not {quoted(items)}.")
        return []
    if all(isinstance(item, dict) for item in items):
        return [_item(record.item(item, f"{place}[{index}]")) for index, item in enumerate(items)]
    answers = structure(record.value("answer"))
    if not isinstance(answers, list) or len(answers) != len(items) or not all(isinstance(i, str) for i in items):
        record.sheet.faults.add(place, "must hold objects with a question and an answer, or match a list of answers.")
        return []
    where = record.where("answer")
    return [
        _pair(record, (item, f"{place}[{index}]"), (answer, f"{where}[{index}]"))
        for index, (item, answer) in enumerate(zip(items, answers, strict=True))
    ]


def _peek(record: Record, name: str) -> Any:
    return record.row.values[record.columns(name)[0]]


def _item(item: Record) -> Part:
    question = joined(item.case(), item.text("stem"), item.text("question"))
    return part_of(item, question or prose(item.row.get(*_ITEM_TEXT)))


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


def _groups(records: Sequence[Record], kind: Kind) -> list[tuple[str, list[Record]]]:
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


def _continues(first: Record, record: Record, kind: Kind) -> bool:
    """A spreadsheet's merged cells are empty in all rows but the first."""
    if _shared(record, kind) not in ("", _shared(first, kind)):
        return False
    return kind.type != "emi" or not has_options(record) or _same_options(first, record)


def _same_options(first: Record, record: Record) -> bool:
    return options_of(record, needed=False) == options_of(first, needed=False)


def _shared(record: Record, kind: Kind) -> str:
    if kind.type == "emi":
        return joined(record.text("theme"), record.text("question") if record.columns("stem") else "")
    return record.text("case")


def _from_rows(name: str, group: list[Record], kind: Kind) -> Draft:
    first = group[0]
    shared = _shared(first, kind)
    parts, seen = [], shared
    told = set(first.findings())
    for record in _in_order(group):
        record.text("id")
        own = record.text("stem") or record.text("question")
        if kind.type == "emi":
            if record is not first and not _continues(first, record, kind):
                record.fault("options", f"the theme or options differ from those in {first.row.where()}, the same set.")
            own = joined(record.case(), own)
        else:
            # What a later row adds to the case is told at that step, and not before.
            if (case := record.text("case")) not in ("", seen):
                own, seen = joined(case.removeprefix(seen).strip(), own), case
            added = [finding for finding in record.findings() if finding not in told]
            own = joined(*added, own)
            told.update(added)
        parts.append(part_of(record, own))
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
