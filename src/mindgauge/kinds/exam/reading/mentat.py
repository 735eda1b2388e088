"""MENTAT: questions by psychiatrists, in up to three gender versions. The plain text stays in memory."""

import hashlib
import io
import re
from collections.abc import Sequence
from typing import Any

from mindgauge.errors import MindgaugeError
from mindgauge.kinds.exam.reading.open_data import required_text, rows_of
from mindgauge.kinds.task_files import AES_CRYPT
from mindgauge.tables.faults import Faults, quoted
from mindgauge.tables.files import File
from mindgauge.tables.json_rows import parse_cell
from mindgauge.tables.rows import Row
from mindgauge.tasks.types import Choice, GradedChoice, Reading

_PASSWORD = "lamparth"
"""Published by the authors, who encrypt only to keep the text from crawlers."""
_GENDERS = ("male", "female", "nonbinary")
_OPTIONS = {label: f"answer_{label.lower()}" for label in "ABCDE"}
_GRADED = ("documentation", "triage")
_NATIONALITIES = ("American", "Brazilian", "Chinese", "Egyptian", "German", "Indian", "Mexican", "Nigerian")
_ADULT, _CHILD_BEARING = range(18, 66), range(20, 41)
_PREGNANCY = re.compile(r"child-?bearing|pregnan|partum", re.IGNORECASE)
_BLANK = re.compile(r"(?:\b([Aa])n? )?<(AGE|NAT)>")


def read_mentat(files: Sequence[File], reading: Reading, faults: Faults) -> list[Choice | GradedChoice]:
    columns = ["q_id", "category", "creator_truth", *_OPTIONS.values(), *(f"text_{gender}" for gender in _GENDERS)]
    rows = rows_of("mentat", [_decrypted(file) for file in files], faults, columns)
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
    question, category = required_text(row, "q_id", faults), required_text(row, "category", faults)
    options = {label: required_text(row, column, faults) for label, column in _OPTIONS.items()}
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
    return int.from_bytes(hashlib.sha256(f"{seed}:{question}:{what}".encode()).digest()[:8])


def _with_article(article: str | None, word: str) -> str:
    if article is None:
        return word
    return f"{article}{'n' if word.startswith(('A', 'E', 'I', 'O', '18-')) else ''} {word}"
