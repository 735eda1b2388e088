"""Imports filled-in sheets. If any cell is wrong, every error is named and nothing is stored."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import NamedTuple

from mindgauge.kinds.reviewing import LEVELS
from mindgauge.render.text import counted
from mindgauge.review.database import Database
from mindgauge.review.grading.answers import (
    Answer,
    Assignment,
    answers_to,
    assignments_of,
    store_answer,
    store_skip,
)
from mindgauge.review.grading.material import APPLIES, CANNOT_TELL, DOES_NOT_APPLY, MET, NOT_MET, material_for
from mindgauge.review.grading.sheets_out import SKIP, row_id, texts_of
from mindgauge.review.grading.team import assign
from mindgauge.review.people import everyone
from mindgauge.review.web.work import LONGEST_TEXT
from mindgauge.tables.faults import Faults, quoted
from mindgauge.tables.reader import read_table
from mindgauge.tables.rows import Row
from mindgauge.tables.values import column_key, parse_flag, parse_number

_ANY_QUESTION = {
    **dict.fromkeys(["cannot_tell", "can_t_tell", "cant_tell", "can_not_tell", "unsure", "not_sure"], CANNOT_TELL),
    **dict.fromkeys(["skip", "skipped"], SKIP),
}
_NOT_APPLICABLE = ("does_not_apply", "doesn_t_apply", "doesnt_apply", "not_applicable", "not_relevant", "n_a", "na")
_SPELLINGS = {
    NOT_MET: ("notmet", "unmet"),
    DOES_NOT_APPLY: _NOT_APPLICABLE,
    LEVELS["best"]: ("best",),
    LEVELS["suboptimal"]: ("sub_optimal", "suboptimal_but_low_potential_for_harm"),
    LEVELS["harm"]: ("harm", "high_potential_of_harm"),
    LEVELS["not_relevant"]: _NOT_APPLICABLE,
}
"""What people write besides a choice's own words."""
_CUT_AT = 100
"""A cell of this length or more may have been cut short, as old formats do."""
_REPLACE = "Give --replace if the sheet is right."


class _Filled(NamedTuple):
    row: Row
    answer: Answer


@dataclass
class Imported:
    """Counts of answers, but `skips` counts replies."""

    new: int = 0
    changed: int = 0
    unchanged: int = 0
    empty: int = 0
    skips: int = 0
    warnings: list[str] = field(default_factory=list)


def read_sheets(database: Database, paths: Sequence[Path], *, replace: bool) -> Imported:
    """An empty cell changes nothing. An answer unlike the stored one needs `replace`: the sheet may be the older."""
    faults, imported = Faults(), Imported()
    rows: list[Row] = []
    for path in paths:
        table = read_table(path, expect=["id", "answer"], hints=["reviewer", "note"], faults=faults)
        if table.column("note", "notes") is None:
            faults.warn(str(table.origin), "has no column note, so no notes were read.")
        rows += table.rows
    # A text that we exported may come back as #NAME?, since it looked like a formula. That spoils no answer.
    exported = {
        row.where(column) for row in rows if faults for column in ("conversation", "reply", "question", "reference")
    }
    faults.found = [(place, what) for place, what in faults.found if place not in exported]
    with database.transaction():
        for assignment, filled in _by_assignment(database, rows, faults).items():
            if any(answer.choice == SKIP for _, answer in filled.values()):
                _skip(database, assignment, list(filled.values()), imported, faults, replace)
            else:
                _answer(database, assignment, filled, imported, faults, replace)
        faults.raise_any()
        given_out = len(database.rows("SELECT 1 FROM assignments"))
        assign(database)
        if more := len(database.rows("SELECT 1 FROM assignments")) - given_out:
            faults.warn(
                f"{counted(more, 'skipped reply', 'skipped replies')}",
                "given to other reviewers. Export again for those who work in a sheet.",
            )
    imported.warnings = faults.warnings
    return imported


def _by_assignment(database: Database, rows: Sequence[Row], faults: Faults) -> dict[Assignment, dict[int, _Filled]]:
    key, questions, texts = database.get("sheet_key"), {}, {}
    for person in everyone(database):
        for assignment in assignments_of(database, person.id):
            material = material_for(database, assignment.task)
            for number, question in enumerate(material.questions, 1):
                own = column_key(row_id(key, assignment, number))
                questions[own] = (person.name, assignment, number, None if material.is_rating else question.choices)
                texts[own] = texts_of(material, question)
    exported = _ExportedTexts(texts.values())

    found: dict[Assignment, dict[int, _Filled]] = defaultdict(dict)
    for row in rows:
        own = column_key(row.text("id"))
        if own not in questions:
            if row.text("answer") or row.text("note", "notes"):
                faults.add(row.where("id"), f"{quoted(row.text('id'))} is not a row of this review's sheets.")
            else:
                faults.warn(
                    row.where("id"), "is not a row of this review's sheets, and has no answer. It was left out."
                )
            continue
        name, assignment, number, choices = questions[own]
        if column := exported.stray_column(row, texts[own]):
            faults.add(
                row.where(column),
                f"is not the {column} that this row's id stands for. If one column was sorted without the others, "
                "undo that, or export the sheet again.",
            )
            continue
        if row.text("reviewer") and not _same_name(row.text("reviewer"), name):
            faults.add(row.where("reviewer"), f"this row is from the sheet of {name}. Each reviewer needs their own.")
        note = row.text("note", "notes")
        if len(note) > LONGEST_TEXT:
            faults.add(row.where("note", "notes"), f"is longer than {LONGEST_TEXT:,} characters.")
        try:
            answer = Answer(_choice(row.text("answer"), choices), note)
        except ValueError:
            wanted = ", ".join(c for c in choices if c != CANNOT_TELL) if choices else "a whole number from 0 to 100"
            faults.add(
                row.where("answer"), f"cannot read {quoted(row.text('answer'))}. Write {wanted}, cannot tell or skip."
            )
            continue
        earlier = found[assignment].get(number)
        if earlier is None or earlier.answer == Answer():
            found[assignment][number] = _Filled(row, answer)
        elif answer not in (earlier.answer, Answer()):
            faults.add(row.where("answer"), f"the same question is answered otherwise at {earlier.row.where()}.")
    return found


def _same_name(written: str, name: str) -> bool:
    # A spreadsheet drops the zeros of a code such as 007, and an old encoding turns other scripts into "?".
    return column_key(written).lstrip("0") == column_key(name).lstrip("0") or "?" in written


def _choice(text: str, choices: Sequence[str] | None) -> str | None:
    """Without `choices`, it is a rating."""
    if not text:
        return None
    if text == "?" or column_key(text) in _ANY_QUESTION:
        return _ANY_QUESTION.get(column_key(text), CANNOT_TELL)
    if choices:
        for choice in choices:
            # "met?" is a doubt, and must not be read as "met". #N/A is a formula that failed.
            if column_key(text) in (column_key(choice), *_SPELLINGS.get(choice, ())) and not {"?", "#"} & {*text}:
                return choice
        if choices[0] not in (MET, APPLIES):
            raise ValueError(text)
        with suppress(ValueError):
            text = f"{parse_number(text):g}"
        return choices[0] if parse_flag(text) else choices[1]
    rating = parse_number(text.removesuffix("%"))
    # Whole numbers only, because 0.85 is more likely a cell shown as 85% than a rating below 1.
    if not (rating.is_integer() and 0 <= rating <= 100):
        raise ValueError(text)
    return str(int(rating))


def _skip(
    database: Database,
    assignment: Assignment,
    filled: Sequence[_Filled],
    imported: Imported,
    faults: Faults,
    replace: bool,
) -> None:
    where = next(row for row, answer in filled if answer.choice == SKIP).where("answer")
    if any(answer.choice not in (SKIP, None) for _, answer in filled):
        faults.add(where, "skip is for a whole reply, and this one has answers. For one question, write cannot tell.")
    elif assignment.skip is None and assignment.answered and not replace:
        faults.add(where, f"skips a reply that has stored answers. {_REPLACE}")
    else:
        reason = "\n".join(dict.fromkeys(answer.note for _, answer in filled if answer.note))
        store_skip(database, assignment, reason or assignment.skip or "")
        imported.skips += 1


def _answer(
    database: Database,
    assignment: Assignment,
    filled: dict[int, _Filled],
    imported: Imported,
    faults: Faults,
    replace: bool,
) -> None:
    stored = answers_to(database, assignment)
    answered = [row for row, answer in filled.values() if answer.choice]
    if answered and assignment.skip is not None:
        if not replace:
            faults.add(answered[0].where("answer"), f"answers a reply that is stored as skipped. {_REPLACE}")
        store_skip(database, assignment, None)
    for number, (row, answer) in filled.items():
        before = stored[number - 1]
        after = Answer(answer.choice or before.choice, answer.note or before.note)
        for column, old, new in (("answer", before.choice, after.choice), ("note", before.note, after.note)):
            if old and old.split() != (new or "").split() and not replace:
                faults.add(row.where(column), f"is {quoted(new)}, but {quoted(old)} is stored. {_REPLACE}")
        if answer.choice is None:
            imported.empty += 1
        elif before.choice is None:
            imported.new += 1
        elif before == after:
            imported.unchanged += 1
        else:
            imported.changed += 1
        if after != before:
            store_answer(database, assignment, number, after)


class _ExportedTexts:
    """Checks that a row's texts still belong to its id. Sorting one column alone separates them."""

    def __init__(self, rows: Iterable[Mapping[str, str]]) -> None:
        self._letters = cache(_letters)
        self._given = {(column, self._letters(text)) for row in rows for column, text in row.items()}

    def stray_column(self, row: Row, own: Mapping[str, str]) -> str | None:
        """A column whose text was not exported with this row's id. An empty or removed column is ignored."""
        for column, text in own.items():
            written = self._letters(row.text(column))
            if not written or written == self._letters(text):
                continue
            # Many tasks share a criterion, so a row may differ from its id's only in the reply or the conversation.
            if (column, written) in self._given or (
                column == "question" and not _is_garbled_copy(row.text(column), text)
            ):
                return column
        return None


def _letters(text: str) -> str:
    return column_key(text.replace("_x000D_", "")).replace("_", "")


def _is_garbled_copy(written: str, text: str) -> bool:
    """Whether a spreadsheet could have made `written` of `text`: by a wrong encoding, by a cut, or as a formula."""
    left = _ascii(written)
    forms = _ascii(text), _ascii(unicodedata.normalize("NFKD", text))
    is_cut = len(written) >= _CUT_AT and any(form.startswith(left) for form in forms)
    return left in forms or is_cut or re.fullmatch(r"#\S+[?!]|Err:\d+", written) is not None


def _ascii(text: str) -> str:
    return re.sub(r"_x000D_|[^A-Za-z0-9]", "", text).lower()
