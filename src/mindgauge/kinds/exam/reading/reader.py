"""Reads exam tasks from tables: decides each row's type, gives every task an id, and keeps short fields as slices."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from mindgauge.kinds.exam.reading.building import Builder
from mindgauge.kinds.exam.reading.cells import prose
from mindgauge.kinds.exam.reading.drafts import Draft, choice_draft, classification_drafts, open_draft
from mindgauge.kinds.exam.reading.fields import HINTS, NAMES, Record, Rule, Sheet, parse_rules
from mindgauge.kinds.exam.reading.labels import supply_labels
from mindgauge.kinds.exam.reading.options import has_options
from mindgauge.kinds.exam.reading.sets import set_drafts
from mindgauge.kinds.exam.reading.task_types import (
    CHOICE,
    OPEN,
    Kind,
    is_notes,
    kind_given,
    kind_named,
    kind_of_origin,
    type_list,
)
from mindgauge.kinds.exam.reading.unused import warn_of_unused
from mindgauge.tables.faults import Faults, quoted
from mindgauge.tables.reader import columns_found
from mindgauge.tables.rows import Table
from mindgauge.tables.values import column_key
from mindgauge.tasks.slices import short_fields
from mindgauge.tasks.types import ExamTask, Reading

__all__ = ["HINTS", "read_exam"]

_BY_SHAPE = {"stems": "emi", "steps": "sequential_qa", "labels": "classification"}


def read_exam(tables: Sequence[Table], reading: Reading, faults: Faults) -> tuple[ExamTask, ...]:
    """The tasks, which are good only if nothing was added to `faults`."""
    rules = parse_rules(reading.map)
    given = kind_given(reading.type, "--type") if reading.type else None
    met: set[Rule] = set()
    read = []
    for table in tables:
        if len(tables) > 1 and is_notes(table.origin):
            faults.warn(str(table.origin), "was left out: by its name it holds no tasks.")
            continue
        sheet, named = Sheet(table.columns, rules, faults, met), kind_of_origin(table.origin)
        # Among several files, --type is for those whose name says nothing.
        kind = (named or given) if len(tables) > 1 else (given or named)
        if kind and not kind.level:
            kind = next((k for k in (given, named) if k and k.type == kind.type and k.level), kind)
        read.append((sheet, _drafts(table, sheet, kind, insist=kind is not None and kind == given)))
    for rule in rules:
        if rule not in met:
            scope = f"no table of type {rule.kind.type}" if rule.kind else "no table"
            faults.add(f"--map {rule.typed}", f"{scope} has that column. {' '.join(map(columns_found, tables[:3]))}")
    _name([drafts for _, drafts in read])
    return tuple(task for sheet, drafts in read for task in _tasks(drafts, sheet, reading.key_base))


def _drafts(table: Table, sheet: Sheet, default: Kind | None, *, insist: bool) -> list[Draft]:
    rows = [Record(row, sheet) for row in table.rows]
    # A column `type` that never names one of ours is the user's own, such as recall or reasoning.
    typed = any(kind_named(prose(row.row.values[column])) for row in rows for column in row.columns("type"))
    by_kind: dict[Kind, list[Record]] = defaultdict(list)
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
    row: Record, table: Table, default: Kind | None, *, before: Kind | None, typed: bool, insist: bool
) -> Kind | None:
    columns = row.columns("type")
    written = prose(row.row.values[columns[0]]) if columns else ""
    own = kind_named(written)
    if default and default.type in CHOICE and has_options(row) and (own is None or own.type in OPEN):
        return default
    if own:
        row.take(columns[0])
        if default and default.type == own.type:
            return own if own.level else default
        if insist:
            row.sheet.warn_once(
                str(table.origin), "rows that name their type keep it, whatever --type says. See --where type=TYPE."
            )
        return own
    if written and (typed or (default is None and column_key(columns[0]) == "type" and not has_options(row))):
        row.fault("type", f"{quoted(written)} is not a task type. {type_list()}")
        return None
    if typed and before and before.type in ("emi", "sequential_qa") and not row.columns("id"):
        return before
    if default and (insist or default.type not in OPEN or not has_options(row)):
        return default
    return _by_shape(row, table, typed=typed)


def _by_shape(row: Record, table: Table, *, typed: bool) -> Kind | None:
    shape = next((type_ for field, type_ in _BY_SHAPE.items() if row.columns(field)), None)
    if shape is None and has_options(row) and not typed:
        shape = "emi" if row.columns("theme") and row.columns("stem") else "mcq"
    if shape:
        row.sheet.warn_once(str(table.origin), f"rows that name no type were read as {shape}, from their columns.")
        return Kind(shape)
    if typed:
        row.missing("type")
    else:
        row.sheet.fault_once(
            str(table.origin),
            "nothing says what kind of tasks these are. For exam tasks give --type, add a column `type`, or name the "
            f"file after the type. {type_list()} {columns_found(table)}",
        )
    return None


def _name(tables: Sequence[Sequence[Draft]]) -> None:
    """Files that each count from 1 are usual, so ids that clash between tables all get their row's name in front."""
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


def _tasks(drafts: Sequence[Draft], sheet: Sheet, key_base: int | None) -> list[ExamTask]:
    if not drafts:
        return []
    builder = Builder(drafts, sheet, key_base)
    # Whatever may hold a key stays out of the slices, which shareable reports show.
    hidden = sheet.used | {name for field in ("answer", "id") for group in NAMES[field] for name in group}
    slices = short_fields([draft.record.row for draft in drafts], hidden | {"rationale", "exp"})
    warn_of_unused(drafts, sheet, {key for fields in slices for key in fields})
    for fields in slices:
        if "type" in fields:
            # The user's own types; --where type= means ours.
            fields.setdefault("question_type", fields.pop("type"))
    tasks = (builder.task(draft, fields) for draft, fields in zip(drafts, slices, strict=True))
    return [task for task in tasks if task]
