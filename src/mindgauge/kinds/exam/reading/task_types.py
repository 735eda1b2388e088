"""The task types, and the names that people give them in a column, a sheet or a file."""

import re
from dataclasses import dataclass
from pathlib import PurePath
from typing import get_args

from mindgauge.errors import MindgaugeError
from mindgauge.tables.faults import quoted
from mindgauge.tables.rows import Origin
from mindgauge.tables.values import column_key
from mindgauge.tasks.types import OpenType

OPEN: tuple[str, ...] = get_args(OpenType)
CHOICE = ("mcq", "exam")
LEVELS = {
    "category": ("category", "categories", "diagnostic_category", "disorder_category", "disorder_categories"),
    "disorder": ("disorder", "disorders", "specific_disorder", "specific_disorders", "specific"),
}
_NOTES = ("readme", "read_me", "about", "instructions", "legend", "metadata", "dataset_info", "license", "licence")
_NAMES = {
    "diagnosis": ("diagnosis", "diagnoses"),
    "treatment": ("treatment", "treatments"),
    "follow_up": ("follow_up", "followup", "treatment_follow_up", "treatment_followup"),
    "management_plan": ("management_plan", "management_plans", "management"),
    "clinical_approach": ("clinical_approach",),
    "mental_qa": ("mental_qa", "mentalqa", "mental_q_a"),
    "sequential_qa": ("sequential_qa", "sequential_q_a", "sequential", "sequential_question_answering"),
    "mcq": ("mcq", "mcqs", "multiple_choice", "multiple_choice_questions"),
    "exam": ("exam", "exams", "exam_simulation", "exam_simulations"),
    "emi": ("emi", "emis", "emq", "emqs", "extended_matching", "extended_matching_items"),
    "classification": ("classification", "classifications"),
}
TYPE_LIST = f"The types are: {', '.join(_NAMES)}."


@dataclass(frozen=True, slots=True)
class ExamType:
    type: str
    level: str | None = None


def level_named(name: str) -> str | None:
    return next((level for level, names in LEVELS.items() if column_key(name) in names), None)


def type_named(name: str) -> ExamType | None:
    """The type that the whole of `name` stands for: `MCQs`, `Follow-up`, `classification_disorder`."""
    key = column_key(name)
    if key.startswith("classification_") and (level := level_named(key.removeprefix("classification_"))):
        return ExamType("classification", level)
    return next((ExamType(type_) for type_, names in _NAMES.items() if key in names), None)


def type_given(name: str, flag: str) -> ExamType:
    kind = type_named(name)
    if kind is None:
        raise MindgaugeError(f"{flag}: {quoted(name)} is not a task type. {TYPE_LIST}")
    return kind


def type_of_origin(origin: Origin) -> ExamType | None:
    """The one type that a sheet's name mentions, or else its file's name: `03_Treatment_Follow-Up.csv`."""
    return _mentioned(origin.sheet or "") or _mentioned(_stem(origin))


def is_notes(origin: Origin) -> bool:
    """A sheet or file that by its name describes the data, and holds none."""
    return column_key(origin.sheet or _stem(origin)) in _NOTES


def _stem(origin: Origin) -> str:
    return PurePath(origin.file).name.rsplit(".", 1)[0]


def _mentioned(name: str) -> ExamType | None:
    words = f"_{column_key(re.sub(r'(?<=[a-z])(?=[A-Z])|(?<=[A-Za-z])(?=[0-9])', ' ', name))}_"
    found = {type_ for type_, names in _NAMES.items() if any(f"_{known}_" in words for known in names)}
    if "follow_up" in found:
        found.discard("treatment")
    if len(found) != 1:
        return None
    if found != {"classification"}:
        return ExamType(found.pop())
    # "Disorder categories" are categories.
    levels = (level for level, names in LEVELS.items() if any(f"_{known}_" in words for known in names))
    return ExamType("classification", next(levels, None))
