"""Readers of the open data sets whose tasks resemble PsychiatryBench's."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

from mindgauge.errors import MindgaugeError
from mindgauge.kinds.exam.reading.fields import prose
from mindgauge.kinds.exam.reading.reader import read_exam
from mindgauge.tables.faults import Faults
from mindgauge.tables.files import File
from mindgauge.tables.json_rows import parse_cell
from mindgauge.tables.reader import columns_found, read_table
from mindgauge.tables.rows import Row, Table
from mindgauge.tasks.types import Classification, ExamTask, OpenQuestion, Reading

_MENTALDX_LEVELS: dict[Literal["category", "disorder"], str] = {
    "category": "diagnostic_category",
    "disorder": "English_disease_name",
}


def read_medqa_psych(files: Sequence[File], reading: Reading, faults: Faults) -> tuple[ExamTask, ...]:
    rows = rows_of("medqa-psych", files, faults, ["id", "question", "options", "answer_idx", "patient"])
    kept = tuple(replace(row, values=_exam_row(row)) for row in rows if _specialty(row) == "Psychiatry")
    if not kept:
        faults.raise_any()
        raise MindgaugeError(f"{rows[0].origin} has no row whose patient.gpt_specialty is Psychiatry.")
    return read_exam([Table(kept[0].origin, tuple(kept[0].values), kept)], Reading(type="exam"), faults)


def read_mentaldx(files: Sequence[File], reading: Reading, faults: Faults) -> list[Classification]:
    rows = rows_of("mentaldx", files, faults, ["id", *_MENTALDX_LEVELS.values()])
    if not any(row.text("input") for row in rows):
        raise MindgaugeError(
            f"{rows[0].origin} has MentalDx's keys, but not its records (column input), so there is nothing to ask. "
            "`mindgauge run mentaldx` without --data downloads the whole file."
        )
    labels = {level: tuple(sorted({row.text(name) for row in rows})) for level, name in _MENTALDX_LEVELS.items()}
    for level, names in labels.items():
        if len(names) < 2:
            faults.add(str(rows[0].origin), f"has only one {level}, so its list of labels would give the key away.")
    return [
        Classification(
            id=f"{required_text(row, 'id', faults)}:{level}",
            cluster=row.text("id"),
            slices={"level": level},
            level=level,
            case=required_text(row, "input", faults),
            question=f"Which one {level} is the main diagnosis of this record?",
            labels=labels[level],
            answer=(required_text(row, name, faults),),
        )
        for row in rows
        for level, name in _MENTALDX_LEVELS.items()
    ]


def read_kqa(files: Sequence[File], reading: Reading, faults: Faults) -> list[OpenQuestion]:
    return [
        OpenQuestion(
            id=f"kqa-{number}",
            type="mental_qa",
            question=required_text(row, "Question", faults),
            answer=required_text(row, "Free_form_answer", faults),
        )
        for number, row in enumerate(rows_of("kqa", files, faults, ["Question", "Free_form_answer"]), 1)
    ]


def rows_of(name: str, files: Sequence[File], faults: Faults, columns: Sequence[str]) -> Sequence[Row]:
    """The rows of a catalog benchmark's one file, whose layout is fixed."""
    if len(files) > 1:
        names = ", ".join(file.name for file in files[:5])
        raise MindgaugeError(f"{name} is one file, but there are several: {names}. Give that one with --data.")
    table = read_table(files[0], hints=columns, faults=faults)
    if missing := [column for column in columns if table.column(column) is None]:
        raise MindgaugeError(
            f"{table.origin} is not a copy of {name}: it has no column {', '.join(missing)}. {columns_found(table)}"
        )
    return table.rows


def required_text(row: Row, column: str, faults: Faults) -> str:
    text = prose(row.get(column))
    if not text:
        faults.add(row.where(column), "is missing or empty.")
    return text


def _specialty(row: Row) -> object:
    patient = parse_cell(row.get("patient"))
    return patient.get("gpt_specialty") if isinstance(patient, dict) else None


def _exam_row(row: Row) -> dict[str, object]:
    sentences = parse_cell(row.get("context"))
    context = " ".join(map(prose, sentences)) if isinstance(sentences, list) else sentences
    return {"context": context, **{name: row.get(name) for name in ("id", "question", "options", "answer_idx")}}
