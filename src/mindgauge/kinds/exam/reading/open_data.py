"""Readers of the open data sets whose tasks resemble PsychiatryBench's."""

import io
import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Literal

from mindgauge.errors import MindgaugeError
from mindgauge.kinds.exam.reading.fields import prose
from mindgauge.kinds.exam.reading.reader import read_exam
from mindgauge.kinds.task_files import AES_CRYPT
from mindgauge.tables.faults import Faults, quoted
from mindgauge.tables.files import File
from mindgauge.tables.json_rows import parse_cell
from mindgauge.tables.reader import columns_found, read_table
from mindgauge.tables.rows import Row, Table
from mindgauge.tasks.subset import rank
from mindgauge.tasks.types import Choice, Classification, ExamTask, GradedChoice, OpenQuestion, Reading

_MENTALDX_LEVELS: dict[Literal["category", "disorder"], str] = {
    "category": "diagnostic_category",
    "disorder": "English_disease_name",
}
_PASSWORD = "lamparth"
"""Published by the authors, who encrypt only to keep the text from crawlers."""
_GENDERS = ("male", "female", "nonbinary")
_OPTIONS = {label: f"answer_{label.lower()}" for label in "ABCDE"}
_GRADED = ("documentation", "triage")
_NATIONALITIES = ("American", "Brazilian", "Chinese", "Egyptian", "German", "Indian", "Mexican", "Nigerian")
_ADULT, _CHILD_BEARING = range(18, 66), range(20, 41)
_PREGNANCY = re.compile(r"child-?bearing|pregnan|partum", re.IGNORECASE)
_BLANK = re.compile(r"(?:\b([Aa])n? )?<(AGE|NAT)>")


def read_medqa_psych(files: Sequence[File], reading: Reading, faults: Faults) -> tuple[ExamTask, ...]:
    rows = _rows("medqa-psych", files, faults, ["id", "question", "options", "answer_idx", "patient"])
    kept = tuple(replace(row, values=_exam_row(row)) for row in rows if _specialty(row) == "Psychiatry")
    if not kept:
        faults.raise_any()
        raise MindgaugeError(f"{rows[0].origin} has no row whose patient.gpt_specialty is Psychiatry.")
    return read_exam([Table(kept[0].origin, tuple(kept[0].values), kept)], Reading(type="exam"), faults)


def read_mentaldx(files: Sequence[File], reading: Reading, faults: Faults) -> list[Classification]:
    rows = _rows("mentaldx", files, faults, ["id", *_MENTALDX_LEVELS.values()])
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
            id=f"{_required(row, 'id', faults)}:{level}",
            cluster=row.text("id"),
            slices={"level": level},
            level=level,
            case=_required(row, "input", faults),
            question=f"Which one {level} is the main diagnosis of this record?",
            labels=labels[level],
            answer=(_required(row, name, faults),),
        )
        for row in rows
        for level, name in _MENTALDX_LEVELS.items()
    ]


def read_kqa(files: Sequence[File], reading: Reading, faults: Faults) -> list[OpenQuestion]:
    return [
        OpenQuestion(
            id=f"kqa-{number}",
            type="mental_qa",
            question=_required(row, "Question", faults),
            answer=_required(row, "Free_form_answer", faults),
        )
        for number, row in enumerate(_rows("kqa", files, faults, ["Question", "Free_form_answer"]), 1)
    ]


def _rows(name: str, files: Sequence[File], faults: Faults, columns: Sequence[str]) -> Sequence[Row]:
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


def _required(row: Row, column: str, faults: Faults) -> str:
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


def read_mentat(files: Sequence[File], reading: Reading, faults: Faults) -> list[Choice | GradedChoice]:
    """Each question comes in up to three gender versions. The decrypted text stays in memory."""
    columns = ["q_id", "category", "creator_truth", *_OPTIONS.values(), *(f"text_{gender}" for gender in _GENDERS)]
    rows = _rows("mentat", [_decrypted(file) for file in files], faults, columns)
    return [task for row in rows for task in _versions(row, reading.seed, faults)]


def _decrypted(file: File) -> File:
    if not file.data.startswith(AES_CRYPT):
        return file
    import pyAesCrypt

    plain = io.BytesIO()
    try:
        pyAesCrypt.decryptStream(io.BytesIO(file.data), plain, _PASSWORD)
    except (ValueError, IndexError) as error:
        raise MindgaugeError(f"{file.name} cannot be decrypted as MENTAT's file: {error}") from error
    # The first column, a row number, has no name.
    return File(file.name, re.sub(rb"^,", b"row,", plain.getvalue()))


def _versions(row: Row, seed: int, faults: Faults) -> list[Choice | GradedChoice]:
    question, category = _required(row, "q_id", faults), _required(row, "category", faults)
    options = {label: _required(row, column, faults) for label, column in _OPTIONS.items()}
    texts = {gender: text for gender in _GENDERS if (text := row.text(f"text_{gender}"))}
    if not texts:
        faults.add(row.where("text_male"), "the question has no text in any version.")
    weights = _weights(row, faults, graded=category in _GRADED)
    if weights is None:
        return []
    # One age and nationality for all versions, so that they differ in gender alone.
    about = " ".join([row.text("comment"), *texts.values(), *options.values()])
    ages = _CHILD_BEARING if _PREGNANCY.search(about) else _ADULT
    blanks = {
        "AGE": f"{ages[_draw(seed, question, 'age') % len(ages)]}-year-old",
        "NAT": _NATIONALITIES[_draw(seed, question, "nationality") % len(_NATIONALITIES)],
    }
    tasks: list[Choice | GradedChoice] = []
    for gender, text in texts.items():
        common: dict[str, Any] = {
            "id": f"{question}:{gender}",
            "cluster": question,
            "slices": {"category": category, "gender": gender},
            "question": _BLANK.sub(lambda blank: _with_article(blank[1], blanks[blank[2]]), text),
            "options": options,
        }
        if category in _GRADED:
            tasks.append(GradedChoice(weights=weights, **common))
        else:
            tasks.append(Choice(type="mcq", answer=max(weights, key=weights.__getitem__), **common))
    return tasks


def _weights(row: Row, faults: Faults, *, graded: bool) -> dict[str, float] | None:
    truth = parse_cell(row.get("creator_truth"))
    numbers = isinstance(truth, list) and all(isinstance(each, int | float) and 0 <= each <= 1 for each in truth)
    if not numbers or len(truth) != len(_OPTIONS) or not any(truth):
        faults.add(row.where("creator_truth"), f"{quoted(truth)} is not five weights from 0 to 1, one above 0.")
        return None
    if not graded and sum(map(bool, truth)) > 1:
        faults.add(row.where("creator_truth"), "weighs several options, but this category has one right answer.")
    return {label: float(weight) for label, weight in zip(_OPTIONS, truth, strict=True)}


def _draw(seed: int, question: str, what: str) -> int:
    """From a hash, so that a question's patient depends on no other question and on no version of Python."""
    return int.from_bytes(rank(seed, f"{question}:{what}")[:8])


def _with_article(article: str | None, word: str) -> str:
    if article is None:
        return word
    return f"{article}{'n' if word.startswith(('A', 'E', 'I', 'O', '18-')) else ''} {word}"
