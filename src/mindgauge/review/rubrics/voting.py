"""What a voter can do: vote on the pooled criteria, and merge those that mean the same."""

from collections.abc import Iterable
from typing import get_args

from mindgauge.authoring.consensus.votes import Stance
from mindgauge.render.text import fold
from mindgauge.review.rubrics.panel import Candidate, Panel, Seat, change_seat, load_panel
from mindgauge.review.rubrics.seating import fill_seats
from mindgauge.review.rubrics.visits import (
    numbered,
    onward,
    points_and_axis,
    require_acuity,
    seat_at,
    stay,
    weight_shown,
)
from mindgauge.review.web.work import Go, NotFoundError, RefusedError, Visit

_CHANGED = "A colleague has just changed this list. Please reload the page."


def as_shown(entries: Iterable[Candidate]) -> list[Candidate]:
    """Like criteria side by side, in an order that does not tell who wrote which."""
    return sorted(entries, key=lambda entry: ((entry.points or 0) < 0, entry.axis or "", fold(entry.text)))


def vote(visit: Visit) -> Go:
    panel, seat, entry = _pooled_entry(visit)
    cast = panel.votes.get((entry.id, seat.expert))
    shown = cast or entry
    visit.require_seen(
        {"stance": (cast.stance if cast else None) or ""}, *weight_shown(visit, shown.points, shown.axis)
    )
    visit.database.execute(
        "INSERT OR REPLACE INTO votes VALUES (?, ?, ?, ?, ?)",
        *(entry.id, seat.expert, visit.choice("stance", get_args(Stance)), *points_and_axis(visit)),
    )
    return stay(seat)


def merge(visit: Visit) -> Go:
    panel, seat, entry = _pooled_entry(visit)
    if not visit.text("into"):
        raise RefusedError("Please choose the criterion that means the same.")
    # Both must still stand, or two experts merging at once could make each criterion part of the other.
    kept = next((other for other in panel.pool if str(other.id) == visit.text("into") and other != entry), None)
    if kept is None or entry not in panel.pool:
        raise RefusedError(_CHANGED)
    visit.database.execute(
        "UPDATE criteria SET merged_into = ?, merged_by = ? WHERE id = ?", kept.id, seat.expert, entry.id
    )
    return stay(seat, f"criterion-{kept.id}")


def separate(visit: Visit) -> Go:
    panel, seat, entry = _pooled_entry(visit)
    if entry.merged_by is None:
        raise RefusedError(_CHANGED)
    visit.database.execute("UPDATE criteria SET merged_into = NULL, merged_by = NULL WHERE id = ?", entry.id)
    fill_seats(visit.database, [load_panel(visit.database, panel.id)])
    return stay(seat, f"criterion-{entry.id}")


def finish(visit: Visit) -> Go:
    panel, seat = seat_at(visit, "vote", "done")
    require_acuity(seat)
    if visit.text("shown") != shown_mark(panel):
        raise RefusedError(_CHANGED)
    lacking = panel.lacking_vote(seat.expert)
    if numbers := [number for number, entry in enumerate(as_shown(panel.pool), 1) if entry in lacking]:
        raise RefusedError(f"Please vote on {numbered(numbers)}. Where you agree, give points and an axis too.")
    change_seat(visit.database, seat, voted=True)
    return onward(visit, seat)


def shown_mark(panel: Panel) -> str:
    """Tells whether the list on an expert's screen is still the pool."""
    return "-".join(str(entry.id) for entry in as_shown(panel.pool))


def _pooled_entry(visit: Visit) -> tuple[Panel, Seat, Candidate]:
    """Also one that is merged away: a vote that was on its way is kept, and counts if the merge is undone."""
    panel, seat = seat_at(visit)
    entry = next((entry for entry in panel.entries if entry.id == visit.number("criterion")), None)
    if entry is None or not panel.voting:
        raise NotFoundError
    return panel, seat, entry
