"""Adds a model's drafts to the criteria that experts vote on. Writers do not see them while they write."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import aclosing
from dataclasses import dataclass, field
from functools import partial

from mindgauge.authoring.consensus.drafts import draft_criteria
from mindgauge.errors import MindgaugeError
from mindgauge.models.types import ModelSpec
from mindgauge.render.text import counted
from mindgauge.review.database import Database
from mindgauge.review.rubrics.panel import Panel, all_panels, load_panel
from mindgauge.review.rubrics.pooling import propose
from mindgauge.review.rubrics.seating import fill_seats
from mindgauge.runs.engine.direct import Direct
from mindgauge.runs.engine.launch import work_through
from mindgauge.runs.engine.pace import Pace

_PACE = Pace(concurrency=4, max_retries=2, timeout=300.0)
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
    drafted, writer, in_a_row = Drafted(len(due)), Direct("model", spec, _PACE), 0

    async def draft(panel: Panel) -> None:
        nonlocal in_a_row
        try:
            criteria = await draft_criteria(writer, panel.conversation)
        except MindgaugeError as error:
            drafted.failures.append(f"{panel.conversation.id}: {error}")
            in_a_row += 1
            return
        with database.transaction():
            added = propose(database, load_panel(database, panel.id), criteria, spec.name)
            fill_seats(database, [load_panel(database, panel.id)])
            asked = database.get("drafted")
            database.set("drafted", {**asked, spec.name: [*asked[spec.name], panel.id]})
        drafted.conversations += 1
        drafted.criteria += added
        in_a_row = 0
        progress(f"{panel.conversation.id}: {counted(added, 'draft')}")

    async def draft_all() -> None:
        async with aclosing(writer):
            units = (partial(draft, panel) for panel in due if in_a_row < _FAILURES_IN_A_ROW)
            await work_through(units, _PACE.concurrency)

    asyncio.run(draft_all())
    return drafted


def _chosen(panels: Sequence[Panel], tasks: Sequence[str]) -> list[Panel]:
    if unknown := set(tasks) - {panel.conversation.id for panel in panels}:
        raise MindgaugeError(f"--task {min(unknown)}: there is no such conversation here.")
    if tasks:
        return [panel for panel in panels if panel.conversation.id in tasks]
    return [panel for panel in panels if not (panel.is_finished or panel.is_rejected)]
