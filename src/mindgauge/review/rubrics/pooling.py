"""The pool of criteria that a conversation's experts vote on."""

from collections.abc import Iterable

from mindgauge.render.text import fold
from mindgauge.review.database import Database
from mindgauge.review.rubrics.panel import WRITERS, Candidate, Panel
from mindgauge.tasks.types import NO_AXIS, Criterion


def propose(database: Database, panel: Panel, criteria: Iterable[Criterion], model: str | None = None) -> int:
    """Adds criteria that no expert wrote, and so carry nobody's vote. Gives the number that were new."""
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
