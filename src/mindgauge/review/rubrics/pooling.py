"""Sets up rubric writing, and fills the pool of criteria that each conversation's experts vote on."""

import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from mindgauge.render.text import fold
from mindgauge.review.database import Database
from mindgauge.review.people import ORGANIZER, add_person
from mindgauge.review.rubrics.panel import EXPERT, KIND, WRITERS, Candidate, Panel, all_panels, load_panel
from mindgauge.review.rubrics.seating import fill_seats, read_expert
from mindgauge.tasks.types import AXES, NO_AXIS, Conversation, Criterion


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
    known = {fold(entry.text) for entry in panel.entries if panel.voting or entry.author is None}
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


def open_voting_if_written(database: Database, panel: Panel) -> None:
    """Criteria with the same words become one, and each writer starts out agreeing with their own."""
    if panel.voting or sum(seat.written for seat in panel.seats) < WRITERS:
        return
    database.execute("UPDATE conversations SET voting = 1 WHERE id = ?", panel.id)
    first: dict[str, Candidate] = {}
    # An expert's criterion comes before a draft with the same words: the expert wrote it without seeing the draft.
    for entry in sorted(panel.entries, key=lambda entry: entry.author is None):
        kept = first.setdefault(fold(entry.text), entry)
        if kept is not entry:
            database.execute("UPDATE criteria SET merged_into = ? WHERE id = ?", kept.id, entry.id)
        if entry.author is not None:
            database.execute(
                "INSERT OR IGNORE INTO votes VALUES (?, ?, 'agree', ?, ?)",
                *(kept.id, entry.author, entry.points, entry.axis),
            )
