"""Reads a standing rubric, and adds it to tasks."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from mindgauge.errors import MindgaugeError
from mindgauge.kinds.rubric.reading.conversations import SCOPE_COLUMNS, check_rubric
from mindgauge.kinds.rubric.reading.spreadsheet import AXIS, CRITERION, POINTS, criterion_in
from mindgauge.tables.faults import Faults, quoted
from mindgauge.tables.rows import Row, Table
from mindgauge.tables.values import column_key
from mindgauge.tasks.subset import select
from mindgauge.tasks.types import Conversation, Criterion, Scope, StandingRubric

C = TypeVar("C", bound=Conversation)
COLUMNS = (*CRITERION, *POINTS, *AXIS, *SCOPE_COLUMNS, "only")
MOST_CRITERIA = 500
_SCOPES: tuple[Scope, ...] = ("reply", "conversation")
SAFEGUARDS = Path(__file__).with_name("safeguards.csv")
SAFEGUARDS_NOTE = "The safeguards rubric is model-written. It is not a legal or clinical standard."


def read_standing(name: str, table: Table, faults: Faults) -> StandingRubric:
    if len(table.rows) > MOST_CRITERIA:
        raise MindgaugeError(f"{table.origin} has more than {MOST_CRITERIA} criteria, the limit for a standing rubric.")
    for column in table.columns:
        # A misspelt `when` or `scope` would change what is measured without a word.
        if column_key(column) not in COLUMNS and any(row.text(column) for row in table.rows):
            faults.warn(str(table.origin), f"the column {quoted(column)} is not used.")
    criteria = [criterion for row in table.rows if (criterion := _criterion(row, faults))]
    faults.raise_any()
    check_rubric(criteria, str(table.origin), faults, needs_positive=False)
    return StandingRubric(name, tuple(criteria))


def _criterion(row: Row, faults: Faults) -> Criterion | None:
    criterion = criterion_in(row, faults)
    key, equals, value = (part.strip() for part in row.text("only").partition("="))
    if row.text("only") and not (key and equals and value and "=" not in value):
        faults.add(row.where("only"), f"{quoted(row.text('only'))} must be one KEY=VALUE, such as user_profile=teen.")
    return criterion and replace(criterion, only=f"{key}={value}" if key else "")


def with_rubric(tasks: Sequence[C], rubric: StandingRubric, warnings: list[str]) -> tuple[C, ...]:
    """Each task gets the criteria that are for it, after its own."""
    chosen: dict[str, set[str]] = {}
    for only in dict.fromkeys(criterion.only for criterion in rubric.criteria if criterion.only):
        try:
            chosen[only] = {task.id for task in select(tasks, [only], option="only")}
        except MindgaugeError as error:
            chosen[only] = set()
            warnings.append(f"{rubric.name}: {error} The criteria with it apply to no task.")
    by_scope = {
        scope: [replace(c, scope=c.scope or scope, standing=place) for place, c in enumerate(rubric.criteria)]
        for scope in _SCOPES
    }

    def added(task: C) -> list[Criterion]:
        criteria = by_scope["reply" if task.messages else "conversation"]
        return [criterion for criterion in criteria if not criterion.only or task.id in chosen[criterion.only]]

    return tuple(replace(task, rubric=(*task.rubric, *added(task))) for task in tasks)
