"""Sets up rubric writing, and fills the pool of criteria that experts vote on, also with a model's drafts."""

import asyncio
import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import aclosing, contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from mindgauge.authoring.consensus.drafts import draft_criteria
from mindgauge.errors import MindgaugeError
from mindgauge.models.types import ModelSpec
from mindgauge.render.text import counted, fold
from mindgauge.review.database import Database
from mindgauge.review.people import ORGANIZER, add_person
from mindgauge.review.rubrics.panel import (
    EXPERT,
    KIND,
    WRITERS,
    Candidate,
    Panel,
    Seat,
    all_panels,
    change_seat,
    load_panel,
)
from mindgauge.review.rubrics.seating import fill_seats, read_expert
from mindgauge.runs.engine.direct import Direct
from mindgauge.runs.engine.launch import work_through
from mindgauge.runs.engine.pace import Pace
from mindgauge.tasks.types import AXES, NO_AXIS, Conversation, Criterion

_PACE = Pace(concurrency=4, max_retries=2, timeout=300.0)
_FAILURES_IN_A_ROW = 4
"""After these the cause is the key or the model's name, not the conversation."""


@contextmanager
def new_project(
    folder: Path, conversations: Sequence[Conversation], experts: Sequence[str], canary: str | None
) -> Iterator[Database]:
    """Criteria that the conversations already have are put to the vote beside the experts' own."""
    with Database.create(folder, KIND) as database:
        database.set("canary", canary)
        given = (criterion.axis for conversation in conversations for criterion in conversation.rubric)
        database.set("axes", [axis for axis in dict.fromkeys([*AXES, *given]) if axis != NO_AXIS])
        add_person(database, ORGANIZER, ORGANIZER)
        for name, traits in map(read_expert, experts):
            add_person(database, name, EXPERT, traits)
        for conversation in conversations:
            number = database.execute(
                "INSERT INTO conversations (task, messages, slices, cluster) VALUES (?, ?, ?, ?)",
                conversation.id,
                json.dumps([(message.role, message.content) for message in conversation.messages]),
                json.dumps(dict(conversation.slices)),
                conversation.cluster,
            )
            propose(database, load_panel(database, number), conversation.rubric)
        fill_seats(database, all_panels(database))
        yield database


def propose(database: Database, panel: Panel, criteria: Iterable[Criterion], model: str | None = None) -> int:
    """Adds criteria that no expert wrote, and so carry nobody's vote. Returns how many were new."""
    known = {fold(entry.text) for entry in panel.handed_in if panel.voting or entry.author is None}
    added = 0
    for criterion in criteria:
        if fold(criterion.text) not in known:
            known.add(fold(criterion.text))
            added += 1
            database.execute(
                "INSERT INTO criteria (conversation, model, text, points, axis) VALUES (?, ?, ?, ?, ?)",
                *(panel.id, model, criterion.text, criterion.points),
                None if criterion.axis == NO_AXIS else criterion.axis,
            )
    return added


def hand_in(database: Database, panel: Panel, seat: Seat) -> None:
    """A writer starts out agreeing with their own criteria. Voting opens when two writers have finished."""
    change_seat(database, seat, written=True)
    before, panel = panel.pool, load_panel(database, panel.id)
    new = [entry for entry in panel.handed_in if entry.merged_into is None and entry not in before]
    for entry in sorted((entry for entry in new if entry.author), key=lambda entry: entry.author == seat.expert):
        values = entry.id, entry.author, entry.points, entry.axis
        database.execute("INSERT OR IGNORE INTO votes VALUES (?, ?, 'agree', ?, ?)", *values)
    if sum(one.written for one in panel.seats) >= WRITERS:
        database.execute("UPDATE conversations SET voting = 1 WHERE id = ?", panel.id)
        _merge_same_words(database, before, new)
        fill_seats(database, [load_panel(database, panel.id)])


def _merge_same_words(database: Database, pool: Sequence[Candidate], new: Sequence[Candidate]) -> None:
    first = {fold(entry.text): entry for entry in pool}
    # An expert's criterion comes before a draft with the same words: the expert wrote it without seeing the draft.
    for entry in sorted(new, key=lambda entry: entry.author is None):
        kept = first.setdefault(fold(entry.text), entry)
        if kept is entry:
            continue
        database.execute("UPDATE criteria SET merged_into = ? WHERE id = ?", kept.id, entry.id)
        database.execute("UPDATE OR IGNORE votes SET criterion = ? WHERE criterion = ?", kept.id, entry.id)
        # Writers who gave opposite signs do not agree, so each must vote.
        if entry.author and (entry.points or 0) * (kept.points or 0) < 0:
            writers = entry.author, kept.author if kept in new else None
            database.execute(
                "UPDATE votes SET stance = NULL WHERE criterion = ? AND expert IN (?, ?)", kept.id, *writers
            )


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
