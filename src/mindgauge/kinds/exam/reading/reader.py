"""Reads exam tasks from tables: decides each row's type, gives every task an id, and keeps short fields as slices."""

import re
import shlex
from collections import Counter, defaultdict
from collections.abc import Sequence, Set

from mindgauge.kinds.exam.reading.building import Builder
from mindgauge.kinds.exam.reading.drafts import Draft, choice_draft, classification_drafts, open_draft, set_drafts
from mindgauge.kinds.exam.reading.fields import COLUMNS, FINDINGS, NAMES, Record, Rule, TableState, parse_rules, prose
from mindgauge.kinds.exam.reading.labels import supply_labels
from mindgauge.kinds.exam.reading.options import has_options
from mindgauge.kinds.exam.reading.task_types import (
    CHOICE,
    OPEN,
    TYPE_LIST,
    ExamType,
    is_notes,
    type_given,
    type_named,
    type_of_origin,
)
from mindgauge.kinds.task_files import Content
from mindgauge.tables.faults import Faults, quoted
from mindgauge.tables.reader import Found, accept, columns_found
from mindgauge.tables.rows import Table
from mindgauge.tables.values import column_key
from mindgauge.tasks.slices import keep_short, plain_fields
from mindgauge.tasks.types import ExamTask, Reading

_BY_SHAPE = {"stems": "emi", "steps": "sequential_qa", "labels": "classification"}
_ANSWER_COLUMNS = {name for group in NAMES["answer"] for name in group}
_ABOUT_THE_ANSWER = re.compile(
    r"(^|_)(answers?|ans|correct|gold|truth|solutions?|rationales?|explanations?|exp|reasoning|justification|cot)(_|$)"
)
_OF_THE_CASE = FINDINGS.union({"age", "sex", "gender", "medication", "medications"}, *NAMES["case"])
_OF_THE_FILE = {"topic", "subtopic", "subject", "category", "chapter", "section", "book", "source", "specialty"}


def read(found: Sequence[Found], reading: Reading, faults: Faults) -> Content:
    return Content("psychiatrybench", read_exam(accept(found, faults), reading, faults))


def read_exam(tables: Sequence[Table], reading: Reading, faults: Faults) -> tuple[ExamTask, ...]:
    """The tasks, which are good only if nothing was added to `faults`."""
    rules = parse_rules(reading.map)
    given = type_given(reading.type, "--type") if reading.type else None
    met: set[Rule] = set()
    drafted = []
    for table in tables:
        if len(tables) > 1 and is_notes(table.origin):
            faults.warn(str(table.origin), "was left out: by its name it holds no tasks.")
            continue
        if not rules and _lacks_header(table):
            what = "seems to have no header row: its first row reads like a question."
            faults.add(
                str(table.origin), f"{what} Add a row of column names above it, such as question,A,B,C,D,answer."
            )
            continue
        sheet, named = TableState(table.columns, rules, faults, met), type_of_origin(table.origin)
        # Among several files, --type is for those whose name says nothing.
        kind = (named or given) if len(tables) > 1 else (given or named)
        if kind and not kind.level:
            kind = next((k for k in (given, named) if k and k.type == kind.type and k.level), kind)
        drafted.append((sheet, _drafts(table, sheet, kind, insist=kind is not None and kind == given)))
    for rule in rules:
        if rule not in met:
            scope = f"no table of type {rule.kind.type}" if rule.kind else "no table"
            faults.add(f"--map {rule.typed}", f"{scope} has that column. {' '.join(map(columns_found, tables[:3]))}")
    _assign_ids([drafts for _, drafts in drafted])
    return tuple(task for sheet, drafts in drafted for task in _tasks(drafts, sheet, reading.key_base))


def _lacks_header(table: Table) -> bool:
    unknown = bool(table.origin.letters) and table.column(*COLUMNS) is None
    return unknown and any(len(name.split()) > 6 or name.endswith(("?", "？")) for name in table.columns)


def _drafts(table: Table, sheet: TableState, default: ExamType | None, *, insist: bool) -> list[Draft]:
    rows = [Record(row, sheet) for row in table.rows]
    # A column `type` that never names one of ours is the user's own, such as recall or reasoning.
    typed = any(type_named(prose(row.row.values[column])) for row in rows for column in row.columns("type"))
    by_kind: dict[ExamType, list[Record]] = defaultdict(list)
    kind = None
    for row in rows:
        kind = _kind(row, table, default, before=kind, typed=typed, insist=insist)
        if kind:
            by_kind[kind].append(Record(row.row, sheet, kind))
    drafts: list[Draft] = []
    for kind, records in by_kind.items():
        if kind.type in ("emi", "sequential_qa"):
            drafts += set_drafts(records, kind)
        elif kind.type == "classification":
            drafts += [draft for record in records for draft in classification_drafts(record, kind)]
        else:
            drafts += [(choice_draft if kind.type in CHOICE else open_draft)(record, kind) for record in records]
    for draft in drafts:
        draft.cluster = draft.record.text("cluster") or draft.cluster
    supply_labels(drafts)
    return sorted(drafts, key=lambda draft: draft.record.row.number)


def _kind(
    row: Record, table: Table, default: ExamType | None, *, before: ExamType | None, typed: bool, insist: bool
) -> ExamType | None:
    columns = row.columns("type")
    written = prose(row.row.values[columns[0]]) if columns else ""
    own = type_named(written)
    if default and default.type in CHOICE and has_options(row) and (own is None or own.type in OPEN):
        return default
    if own:
        row.take(columns[0])
        if default and default.type == own.type:
            return own if own.level else default
        if insist:
            row.sheet.faults.warn(
                str(table.origin), "rows that name their type keep it, whatever --type says. See --where type=TYPE."
            )
        return own
    if written and (typed or (default is None and column_key(columns[0]) == "type" and not has_options(row))):
        row.fault("type", f"{quoted(written)} is not a task type. {TYPE_LIST}")
        return None
    if typed and before and before.type in ("emi", "sequential_qa") and not row.columns("id"):
        return before
    if default and (insist or default.type not in OPEN or not has_options(row)):
        return default
    return _by_shape(row, table, typed=typed)


def _by_shape(row: Record, table: Table, *, typed: bool) -> ExamType | None:
    shape = next((type_ for field, type_ in _BY_SHAPE.items() if row.columns(field)), None)
    if shape is None and has_options(row) and not typed:
        shape = "emi" if row.columns("theme") and row.columns("stem") else "mcq"
    if shape:
        row.sheet.faults.warn(str(table.origin), f"rows that name no type were read as {shape}, from their columns.")
        return ExamType(shape)
    if typed:
        row.missing("type")
    else:
        row.sheet.fault_once(
            str(table.origin),
            "nothing says what kind of tasks these are. For exam tasks give --type, add a column `type`, or name the "
            f"file after the type. {TYPE_LIST} Conversations need a column `conversation`, and simulated users a "
            f"column `persona`. A standing rubric or a question flow goes after --rubric. {columns_found(table)}",
        )
    return None


def _assign_ids(tables: Sequence[Sequence[Draft]]) -> None:
    """Files often each count from 1, so where ids clash between tables, every id gets its type in front."""
    owners = Counter(id_ for drafts in tables for id_ in {draft.id for draft in drafts if draft.id})
    clash = any(count > 1 for count in owners.values())
    counts: Counter[str] = Counter()
    seen: dict[str, Draft] = {}
    for draft in (draft for drafts in tables for draft in drafts):
        row = "_".join(filter(None, (draft.kind.type, draft.kind.level)))
        counts[row] += 1
        draft.id = f"{row}-{counts[row]}" if not draft.id else f"{row}:{draft.id}" if clash else draft.id
        if (first := seen.setdefault(draft.id, draft)) is not draft:
            draft.record.fault("id", f"{quoted(draft.id)} is also the id in {first.record.row.where()}.")


def _tasks(drafts: Sequence[Draft], sheet: TableState, key_base: int | None) -> list[ExamTask]:
    if not drafts:
        return []
    builder = Builder(drafts, sheet, key_base)
    # Whatever may hold a key stays out of the slices, which shareable reports show.
    hidden = sheet.used.union({"rationale", "exp"}, *NAMES["answer"], *NAMES["id"])
    slices = keep_short([plain_fields(draft.record.row, hidden) for draft in drafts])
    _warn_of_unused(drafts, sheet, {key for fields in slices for key in fields})
    for fields in slices:
        if "type" in fields:
            # The user's own types; --where type= means ours.
            fields.setdefault("question_type", fields.pop("type"))
    tasks = (builder.task(draft, fields) for draft, fields in zip(drafts, slices, strict=True))
    return [task for task in tasks if task]


def _warn_of_unused(drafts: Sequence[Draft], sheet: TableState, sliced: Set[str]) -> None:
    """Names the columns that the model will not see, since one of them may hold a part of the case."""
    records = [draft.record for draft in drafts]
    origin = str(records[0].row.origin)
    case = {column for record in records for column in record.columns("case")}
    findings = (FINDINGS & sheet.used) - {column_key(c) for record in records for c in record.columns("answer")}
    shown = [column for column in sheet.columns if column in case or column_key(column) in findings]
    for column in sheet.columns:
        key = column_key(column)
        if key in sheet.used or "canary" in key:
            continue
        texts = [text for record in records if (text := prose(record.row.values.get(column)))]
        rule = shlex.quote("case=" + ",".join([*shown, column]))
        advice = f"If the model should see it, add --map {rule}."
        if key in _ANSWER_COLUMNS or (_ABOUT_THE_ANSWER.search(key) and not key.endswith(("_type", "_format"))):
            advice = "It may hold the answer, so the model does not see it."
        elif key in sliced and key not in _OF_THE_CASE and (key in _OF_THE_FILE or not _reads_like_a_case(texts)):
            continue
        if texts:
            use = "is only a slice" if key in sliced else "is not used"
            sheet.faults.warn(origin, f"column {quoted(column)} {use}. {advice}")


def _reads_like_a_case(texts: Sequence[str]) -> bool:
    """A slice's values are names that repeat. Findings are sentences, or measures that differ from row to row."""
    longest = max(len(text.split()) for text in texts)
    measured = any(character.isdigit() for text in texts for character in text)
    return longest >= 6 or (2 * len(set(texts)) > len(texts) and longest >= 3 - measured)
