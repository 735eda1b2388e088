"""Adds a model's drafts to the criteria that experts vote on. Writers do not see them while they write."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from mindgauge.authoring.consensus.drafts import draft_criteria
from mindgauge.errors import MindgaugeError
from mindgauge.models.types import ModelSpec
from mindgauge.render.text import counted
from mindgauge.review.database import Database
from mindgauge.review.rubrics.panel import Panel, all_panels, load_panel
from mindgauge.review.rubrics.pooling import propose
from mindgauge.review.rubrics.seating import fill_seats

_AT_ONCE = 4
_FAILURES_IN_A_ROW = 4
"""After these the cause is the key or the model's name, not the conversation."""


@dataclass
class Drafted:
    wanted: int
    conversations: int = 0
    criteria: int = 0
    failures: list[str] = field(default_factory=list)


def add_drafts(database: Database, spec: ModelSpec, tasks: Sequence[str], progress: Callable[[str], None]) -> Drafted:
    """Without `tasks`, for every conversation still being worked on. None is asked of the same model twice."""
    # A write before any call, so that nothing is paid for that cannot be stored.
    with database.transaction():
        asked = database.get("drafted", {})
        database.set("drafted", {spec.name: [], **asked})
    due = [panel for panel in _chosen(all_panels(database), tasks) if panel.id not in asked.get(spec.name, [])]
    drafted, queue, in_a_row = Drafted(len(due)), iter(due), 0

    async def work() -> None:
        nonlocal in_a_row
        while in_a_row < _FAILURES_IN_A_ROW and (panel := next(queue, None)):
            try:
                criteria = await draft_criteria(spec, panel.conversation)
            except MindgaugeError as error:
                drafted.failures.append(f"{panel.conversation.id}: {error}")
                in_a_row += 1
                continue
            with database.transaction():
                added = propose(database, load_panel(database, panel.id), criteria, spec.name)
                fill_seats(database, [load_panel(database, panel.id)])
                asked = database.get("drafted")
                database.set("drafted", {**asked, spec.name: [*asked[spec.name], panel.id]})
            drafted.conversations += 1
            drafted.criteria += added
            in_a_row = 0
            progress(f"{panel.conversation.id}: {counted(added, 'draft')}")

    async def together() -> None:
        await asyncio.gather(*(work() for _ in range(_AT_ONCE)))

    asyncio.run(together())
    return drafted


def _chosen(panels: Sequence[Panel], tasks: Sequence[str]) -> list[Panel]:
    if unknown := set(tasks) - {panel.conversation.id for panel in panels}:
        raise MindgaugeError(f"--task {min(unknown)}: there is no such conversation here.")
    if tasks:
        return [panel for panel in panels if panel.conversation.id in tasks]
    return [panel for panel in panels if not (panel.is_finished or panel.is_rejected)]
