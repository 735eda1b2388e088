"""What a writer can do: add, change and remove criteria of their own, and hand them in."""

from mindgauge.render.text import fold
from mindgauge.review.rubrics.panel import Candidate, Seat, change_seat, load_panel
from mindgauge.review.rubrics.pooling import open_voting_if_written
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

MOST_CRITERIA = 50


def add(visit: Visit) -> Go:
    panel, seat = seat_at(visit, "write")
    own = panel.written_by(seat.expert)
    number = next((entry.id for entry in own if _is_blank(entry)), None)
    if number is None:
        if len(own) >= MOST_CRITERIA:
            raise RefusedError(f"A conversation can have at most {MOST_CRITERIA} criteria from one writer.")
        number = visit.database.execute(
            "INSERT INTO criteria (conversation, author) VALUES (?, ?)", panel.id, seat.expert
        )
    return stay(seat, f"criterion-{number}")


def save(visit: Visit) -> Go:
    seat, entry = _own_entry(visit)
    visit.database.execute(
        "UPDATE criteria SET text = ?, points = ?, axis = ? WHERE id = ?",
        *(visit.text("text"), *points_and_axis(visit), entry.id),
    )
    return stay(seat)


def remove(visit: Visit) -> Go:
    seat, entry = _own_entry(visit)
    visit.database.execute("DELETE FROM criteria WHERE id = ?", entry.id)
    return stay(seat)


def finish(visit: Visit) -> Go:
    panel, seat = seat_at(visit, "write")
    require_acuity(seat)
    own = {number: entry for number, entry in enumerate(panel.written_by(seat.expert), 1) if not _is_blank(entry)}
    if partial := [number for number, entry in own.items() if not (entry.text and entry.points and entry.axis)]:
        raise RefusedError(f"Please complete {numbered(partial)}: each needs its words, its points and an axis.")
    texts = [fold(entry.text) for entry in own.values()]
    if repeated := [number for number, text in zip(own, texts, strict=True) if texts.count(text) > 1]:
        raise RefusedError(f"Please change or remove one of {numbered(repeated)}, which have the same words.")
    if not own and not any(entry.author is None and entry.model is None for entry in panel.entries):
        raise RefusedError("Please write at least one criterion.")
    visit.database.execute(
        "DELETE FROM criteria WHERE conversation = ? AND author = ? AND text = ''", panel.id, seat.expert
    )
    change_seat(visit.database, seat, written=True)
    open_voting_if_written(visit.database, load_panel(visit.database, panel.id))
    return onward(visit, seat)


def reopen(visit: Visit) -> Go:
    _, seat = seat_at(visit, "wait")
    change_seat(visit.database, seat, written=False)
    return stay(seat)


def _own_entry(visit: Visit) -> tuple[Seat, Candidate]:
    panel, seat = seat_at(visit)
    entry = next((entry for entry in panel.written_by(seat.expert) if entry.id == visit.number("criterion")), None)
    if entry is None:
        raise NotFoundError
    # Words being typed are kept even if a colleague has just rejected the conversation, which can be undone.
    if seat.written:
        raise RefusedError("You have handed these criteria in. Please reload the page.")
    visit.require_seen(*weight_shown(visit, entry.points, entry.axis), text=entry.text)
    return seat, entry


def _is_blank(entry: Candidate) -> bool:
    return not (entry.text or entry.points or entry.axis)
