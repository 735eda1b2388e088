"""Finds each field of a row: in the column that `--map` names, or else under one of its usual names."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import product
from typing import Any

from mindgauge.errors import MindgaugeError
from mindgauge.kinds.exam.reading.task_types import ExamType, type_given
from mindgauge.render.text import fold
from mindgauge.tables.faults import Faults, quoted
from mindgauge.tables.reader import columns_found
from mindgauge.tables.rows import Row, Table
from mindgauge.tables.values import as_text, column_key

# For each field, groups of names from the surest down. The first group that a row fills is the one that is read.
_USUAL = {
    "id": ("id", "task_id question_id item_id qid q_id uid"),
    "type": ("type", "task_type", "question_type task"),
    "case": (
        "case",
        "vignette case_text case_study case_history case_description clinical_case clinical_vignette history "
        "patient_history scenario clinical_scenario presentation",
        "context",
        "input",
    ),
    "question": ("question", "question_text questions query prompt lead_in", "instruction instructions q"),
    "options": ("options", "choices answer_options answer_choices option_list alternatives", "option"),
    "answer": (
        "answer answers correct_answer correct_answers correct_option correct_options correct_choice answer_key key "
        "answer_idx answer_index answer_letter answer_text gold gold_answer gold_label ground_truth reference_answer "
        "expert_answer ideal_answer",
        "correct cop reference solution target label",
        "model_answer output response",
    ),
    "level": ("level", "classification_level"),
    "labels": ("labels", "label_set candidate_labels possible_labels candidates"),
    "theme": ("theme",),
    "stems": ("stems", "items sub_questions subquestions"),
    "stem": ("stem", "question_stem stem_text item_text"),
    "steps": ("steps", "turns qa_pairs"),
    "step": ("step", "step_number step_no turn"),
    "set": ("set", "set_id emi_id group_id theme_id case_id"),
    "cluster": ("cluster",),
}
NAMES = {name: tuple(tuple(group.split()) for group in groups) for name, groups in _USUAL.items()}
# Parts of a case that stand beside it. None of these names is likely to hold a diagnosis or a plan.
_FINDINGS = (
    "chief_complaint presenting_complaint hpi history_of_present_illness history_of_presenting_complaint symptoms "
    "past_history medical_history past_medical_history psychiatric_history past_psychiatric_history family_history "
    "social_history personal_history substance_use_history drug_history medication_history current_medications "
    "allergies collateral_history examination physical_exam physical_examination examination_findings exam_findings "
    "clinical_findings findings mse mental_state mental_status mental_state_examination mental_status_examination "
    "mental_status_exam vitals vital_signs labs lab_results lab_findings laboratory laboratory_results "
    "laboratory_findings investigations investigation_results test_results imaging ecg eeg"
)
FINDINGS = frozenset(_FINDINGS.split())
_SHOWN = ("case", "question", "theme", "stem", "options", "labels")
COLUMNS = tuple(name for groups in NAMES.values() for group in groups for name in group)


def is_blank(value: Any) -> bool:
    return not value if isinstance(value, list | dict) else not as_text(value).strip()


def prose(value: Any) -> str:
    """Text as it is; a list with one item a line; a mapping as `name: text` lines."""
    if isinstance(value, list):
        return "\n".join(text for item in value if (text := prose(item)))
    if isinstance(value, dict):
        return "\n".join(f"{name}: {text}" for name, item in value.items() if (text := prose(item)))
    return as_text(value).strip()


def split(text: str) -> list[str]:
    """At line ends, or else at `|`, or else at `;`. Never at commas, which the names of disorders contain."""
    separator = next((each for each in "\n|;" if each in text.strip()), None)
    parts = text.split(separator) if separator else [text]
    return [trimmed for part in parts if (trimmed := part.strip().strip(";|").strip())]


@lru_cache(maxsize=4096)
def folded(text: str) -> str:
    """For comparing two spellings. A closing full stop does not count either."""
    return fold(text).removesuffix(".")


@dataclass(frozen=True, slots=True)
class Rule:
    """One `--map`."""

    typed: str
    kind: ExamType | None
    field: str
    column: str

    def applies_to(self, kind: ExamType | None) -> bool:
        if self.kind is None or kind is None:
            return self.kind is None
        return self.kind.type == kind.type and self.kind.level in (None, kind.level)

    def columns_in(self, columns: Iterable[str]) -> tuple[str, ...]:
        """The column, or the several that it lists with commas; none unless all are there."""
        written = {column_key(column) or column: column for column in columns}
        for names in ([self.column], self.column.split(",")):
            keys = [column_key(name) or name for name in names]
            if all(key in written for key in keys):
                return tuple(written[key] for key in keys)
        return ()


def parse_rules(texts: Sequence[str]) -> tuple[Rule, ...]:
    rules: dict[tuple[ExamType | None, str], Rule] = {}
    for text in texts:
        left, _, column = text.partition("=")
        type_, _, name = left.rpartition(":")
        if not column.strip():
            raise MindgaugeError(f"--map {text}: write [TYPE:]FIELD=COLUMN, such as mcq:answer=Key.")
        if column_key(name) not in NAMES:
            raise MindgaugeError(f"--map {text}: {quoted(name)} is not a field. The fields are: {', '.join(NAMES)}.")
        rule = Rule(text, type_given(type_, f"--map {text}") if type_ else None, column_key(name), column.strip())
        if rule.kind and rule.field == "type":
            raise MindgaugeError(f"--map {text}: the type's column cannot depend on the type. Leave out {type_}:.")
        if (earlier := rules.setdefault((rule.kind, rule.field), rule)).column != rule.column:
            raise MindgaugeError(f"--map {earlier.typed} and --map {text} name two columns for one field.")
    for key, shown in product(rules.values(), repeat=2):
        overlap = key.applies_to(shown.kind) or shown.applies_to(key.kind)
        if key.field == "answer" and shown.field in _SHOWN and overlap and _keys(key) & _keys(shown):
            raise MindgaugeError(f"--map {shown.typed} with --map {key.typed} would show the answer to the model.")
    # A rule for one type comes later, and so overrides a general one.
    return tuple(sorted(rules.values(), key=lambda rule: (rule.kind is not None, bool(rule.kind and rule.kind.level))))


def _keys(rule: Rule) -> set[str]:
    return {column_key(column) for column in rule.column.split(",")}


@dataclass(frozen=True)
class TableState:
    """What the rows of one table share while they are read."""

    columns: tuple[str, ...]
    rules: tuple[Rule, ...]
    faults: Faults
    rules_met: set[Rule]
    used: set[str] = field(default_factory=set)
    """The columns that were read, as `column_key` spells them."""
    said: set[str] = field(default_factory=set)

    def fault_once(self, where: str, what: str) -> None:
        """A fault of the whole table, which every row would repeat."""
        if what not in self.said:
            self.said.add(what)
            self.faults.add(where, what)


class Record:
    """A row, or an object inside one, seen as fields."""

    def __init__(self, row: Row, sheet: TableState, kind: ExamType | None = None, inside: str = "") -> None:
        self.row, self.sheet, self.kind, self.inside = row, sheet, kind, inside
        self.written = {column_key(column): column for column in reversed(list(row.values))}
        self.mapped: dict[str, tuple[str, ...]] = {}
        for rule in sheet.rules:
            if rule.applies_to(kind) and (columns := rule.columns_in(row.values if inside else sheet.columns)):
                self.mapped[rule.field] = columns
                sheet.rules_met.add(rule)
        for columns in self.mapped.values():
            for column in columns:
                self.written.pop(column_key(column), None)

    def item(self, values: Mapping[str, Any], place: str) -> "Record":
        return Record(replace(self.row, values=values), self.sheet, self.kind, place)

    def columns(self, name: str) -> tuple[str, ...]:
        """The filled columns that hold a field, in the file's order. Asking does not count as reading them."""
        if name in self.mapped:
            return tuple(column for column in self.mapped[name] if not is_blank(self.row.values.get(column)))
        for group in NAMES[name]:
            found = {self.written[key] for key in group if key in self.written}
            if filled := [c for c, value in self.row.values.items() if c in found and not is_blank(value)]:
                return tuple(filled)
            if found and name == "answer":
                # An empty answer is a fault. A column `reference` beside it is more likely a citation.
                break
        return ()

    def take(self, column: str) -> Any:
        self.sheet.used.add(column_key(column))
        return self.row.values.get(column)

    def value(self, name: str) -> Any:
        columns = self.columns(name)
        return self.take(columns[0]) if columns else None

    def text(self, name: str) -> str:
        """Every column of the field, joined: leaving one out would change the question."""
        return "\n\n".join(dict.fromkeys(prose(self.take(column)) for column in self.columns(name))).strip()

    def findings(self) -> list[str]:
        """Further parts of the case, each under its heading. With `--map case=`, the user says what the case is."""
        columns = [] if "case" in self.mapped else [c for c in self.row.values if column_key(c) in FINDINGS]
        return [self._headed(c) for c in columns if column_key(c) in self.written and not is_blank(self.row.values[c])]

    def case(self) -> str:
        if len(self.mapped.get("case", ())) > 1:
            # A bare 110 means nothing without its column's name.
            return "\n\n".join(map(self._headed, self.columns("case")))
        return "\n\n".join(filter(None, [self.text("case"), *self.findings()]))

    def _headed(self, column: str) -> str:
        return f"{column.strip()}: {prose(self.take(column))}"

    def at(self, column: str) -> str:
        return self.inside + f".{column}" if self.inside else self.row.where(column)

    def where(self, name: str) -> str:
        return self.at(next(iter(self.columns(name) or self._declared(name)), name))

    def fault(self, name: str, what: str) -> None:
        self.sheet.faults.add(self.where(name), what)

    def missing(self, name: str) -> None:
        if self.inside or self._declared(name):
            self.fault(name, "is missing or empty.")
            return
        advice = f"Name it with --map {name}=COLUMN. {columns_found(Table(self.row.origin, self.sheet.columns, ()))}"
        self.sheet.fault_once(self.where(name), f"no column holds the {name}. {advice}")

    def _declared(self, name: str) -> list[str]:
        if name in self.mapped:
            return list(self.mapped[name])
        usual = {key for group in NAMES[name] for key in group}
        claimed = {column for columns in self.mapped.values() for column in columns}
        columns = self.row.values if self.inside else self.sheet.columns
        return [column for column in columns if column_key(column) in usual and column not in claimed]
