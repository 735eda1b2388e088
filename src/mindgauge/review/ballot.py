"""Turns the votes that experts gave in the app into the ballot that `consensus` reads."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from mindgauge.authoring.consensus.votes import AcuityView, Ballot, Proposal, Rejection, Vote
from mindgauge.render.text import counted
from mindgauge.review.database import Database
from mindgauge.review.people import everyone
from mindgauge.review.rubrics.panel import KIND, Panel, all_panels
from mindgauge.review.rubrics.seating import requirement


def is_project(path: Path) -> bool:
    """Whether `path` means the app's data, and not a table of votes."""
    return os.path.isdir(path) or path.suffix == ".db"


def load_ballot(path: Path) -> Ballot:
    with Database.open(path, KIND, read_only=True) as database:
        return ballot_of(database, all_panels(database))


def ballot_of(database: Database, panels: Sequence[Panel]) -> Ballot:
    names = {person.id: person.name for person in everyone(database)}
    seats = [(panel.conversation.id, names[seat.expert], seat) for panel in panels for seat in panel.seats]
    return Ballot(
        conversations=tuple(panel.conversation for panel in panels),
        votes=tuple(vote for panel in panels for vote in _votes(panel, names)),
        proposals=tuple(
            Proposal(panel.conversation.id, entry.text, entry.model, tuple(e.text for e in panel.merged_into(entry)))
            for panel in panels
            for entry in panel.pool
        ),
        acuities=tuple(AcuityView(task, name, seat.acuity) for task, name, seat in seats if seat.acuity),
        rejections=tuple(Rejection(task, name, seat.rejection) for task, name, seat in seats if seat.rejection),
        unfinished={panel.conversation.id: _waiting_for(panel, names) for panel in panels if not panel.is_finished},
        canary=database.get("canary"),
    )


def _waiting_for(panel: Panel, names: Mapping[int, str]) -> str:
    reasons = []
    if panel.empty_seats:
        needs = requirement(panel.conversation)
        reasons.append(f"needs {counted(panel.empty_seats, 'more expert')}" + (f" with {needs}" if needs else ""))
    for step in ("write", "vote"):
        if due := [names[seat.expert] for seat in panel.sitting if panel.step(seat) == step]:
            reasons.append(f"waiting for {' and '.join(due)} to {step}")
    return "; ".join(reasons)


def _votes(panel: Panel, names: Mapping[int, str]) -> list[Vote]:
    """A vote on a wording that was merged away is left out: each expert votes on the words that would be kept."""
    cast = ((entry, panel.votes.get((entry.id, seat.expert))) for entry in panel.pool for seat in panel.seats)
    return [
        Vote(panel.conversation.id, names[vote.expert], entry.text, vote.stance, vote.points, vote.axis)
        for entry, vote in cast
        if vote and vote.stance and vote.is_complete
    ]
