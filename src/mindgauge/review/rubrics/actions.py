"""What an expert can do in a conversation: write criteria, vote on them, and merge those that mean the same."""

from collections.abc import Iterable, Sequence
from typing import get_args

from mindgauge.authoring.consensus.votes import Stance
from mindgauge.render.text import fold
from mindgauge.render.words import points
from mindgauge.review.rubrics.panel import Candidate, Panel, Seat, Step, change_seat, load_panel
from mindgauge.review.rubrics.pooling import hand_in
from mindgauge.review.rubrics.seating import fill_seats
from mindgauge.review.web.work import Go, NotFoundError, RefusedError, Visit
from mindgauge.tasks.types import ACUITIES

MOST_CRITERIA = 50
_CHANGED = "A colleague has just changed this list. Please reload the page."
_OWN_SEATS = "SELECT place, conversation FROM seats WHERE expert = ? AND (expert, place) NOT IN released"
_SITTING = [step for step in get_args(Step) if step != "passed"]
POINTS = {str(value): points(value) for value in range(10, -11, -1) if value}


def seat_at(visit: Visit, *steps: Step) -> tuple[Panel, Seat]:
    """With `steps`, the expert must be at one of those. A colleague's work may have changed the step."""
    rows = visit.database.rows(f"{_OWN_SEATS} AND place = ?", visit.person.id, visit.number("place"))
    if not rows:
        raise NotFoundError
    panel = load_panel(visit.database, rows[0]["conversation"])
    seat = panel.seat_of(visit.person.id)
    if panel.step(seat) not in (steps or _SITTING):
        if panel.is_rejected:
            raise RefusedError("This conversation has been set aside as unrealistic. Please reload the page.")
        raise RefusedError("This conversation is now at another step. Please reload the page.")
    return panel, seat


def steps_by_place(visit: Visit) -> dict[int, Step]:
    rows = visit.database.rows(f"{_OWN_SEATS} ORDER BY place", visit.person.id)
    panels = {place: load_panel(visit.database, number) for place, number in rows}
    return {place: panel.step(panel.seat_of(visit.person.id)) for place, panel in panels.items()}


def next_place(steps: dict[int, Step], after: int = 0) -> int | None:
    due = [place for place, step in steps.items() if step in ("write", "vote")]
    return min(due, key=lambda place: (place <= after, place), default=None)


def onward(visit: Visit, seat: Seat) -> Go:
    # Starting from this very conversation, whose vote may have just opened while it is fresh in mind.
    place = next_place(steps_by_place(visit), after=seat.place - 1)
    return Go("" if place is None else f"conversation/{place}")


def stay(seat: Seat, anchor: str = "") -> Go:
    return Go(f"conversation/{seat.place}" + (f"#{anchor}" if anchor else ""))


def _points_and_axis(visit: Visit) -> tuple[int | None, str | None]:
    chosen = visit.choice("points", POINTS)
    return None if chosen is None else int(chosen), visit.choice("axis", visit.database.get("axes"))


def _weight_shown(visit: Visit, given: float | None, axis: str | None) -> tuple[dict[str, str], dict[str, str]]:
    """As the form has them. A team's file may hold points or an axis that the form does not offer."""
    number = f"{given or 0:g}"
    return (
        {"points": number if number in POINTS else ""},
        {"axis": axis if axis and axis in visit.database.get("axes") else ""},
    )


def _require_acuity(seat: Seat) -> None:
    if seat.acuity is None:
        raise RefusedError("Please first say how urgent the situation is.")


def _numbered(numbers: Sequence[int]) -> str:
    return f"{'criterion' if len(numbers) == 1 else 'criteria'} {', '.join(map(str, numbers))}"


def set_acuity(visit: Visit) -> Go:
    _, seat = seat_at(visit)
    visit.require_seen({"acuity": seat.acuity or ""})
    change_seat(visit.database, seat, acuity=visit.choice("acuity", ACUITIES, "Please choose one of the three."))
    return stay(seat)


def reject(visit: Visit) -> Go:
    _, seat = seat_at(visit)
    if not visit.text("reason"):
        raise RefusedError("Please say in a few words what is unrealistic.")
    if seat.rejection not in (None, visit.text("reason")):
        raise RefusedError("You have already rejected this conversation, with another reason. Please reload the page.")
    change_seat(visit.database, seat, rejection=visit.text("reason"))
    return onward(visit, seat)


def take_back(visit: Visit) -> Go:
    panel, seat = seat_at(visit)
    change_seat(visit.database, seat, rejection=None)
    fill_seats(visit.database, [load_panel(visit.database, panel.id)])
    return stay(seat)


def skip(visit: Visit) -> Go:
    """The expert's criteria and votes are kept. Votes and unfinished criteria count only if they return."""
    panel, seat = seat_at(visit, "write", "wait", "vote")
    change_seat(visit.database, seat, passed=True)
    fill_seats(visit.database, [load_panel(visit.database, panel.id)])
    return onward(visit, seat)


def take_up(visit: Visit) -> Go:
    panel, seat = seat_at(visit, "passed")
    change_seat(visit.database, seat, passed=False)
    fill_seats(visit.database, [load_panel(visit.database, panel.id)])
    return stay(seat) if seat.place in steps_by_place(visit) else Go()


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
        *(visit.text("text"), *_points_and_axis(visit), entry.id),
    )
    return stay(seat)


def remove(visit: Visit) -> Go:
    seat, entry = _own_entry(visit)
    visit.database.execute("DELETE FROM criteria WHERE id = ?", entry.id)
    return stay(seat)


def finish_writing(visit: Visit) -> Go:
    panel, seat = seat_at(visit, "write")
    _require_acuity(seat)
    own = {number: entry for number, entry in enumerate(panel.written_by(seat.expert), 1) if not _is_blank(entry)}
    if partial := [number for number, entry in own.items() if not (entry.text and entry.points and entry.axis)]:
        raise RefusedError(f"Please complete {_numbered(partial)}: each needs its words, its points and an axis.")
    texts = [fold(entry.text) for entry in own.values()]
    if repeated := [number for number, text in zip(own, texts, strict=True) if texts.count(text) > 1]:
        raise RefusedError(f"Please change or remove one of {_numbered(repeated)}, which have the same words.")
    if not (own or panel.voting or any(entry.author is None and entry.model is None for entry in panel.entries)):
        raise RefusedError("Please write at least one criterion.")
    visit.database.execute(
        "DELETE FROM criteria WHERE conversation = ? AND author = ? AND text = ''", panel.id, seat.expert
    )
    hand_in(visit.database, panel, seat)
    return onward(visit, seat)


def reopen(visit: Visit) -> Go:
    panel, seat = seat_at(visit, "wait")
    # Before voting opens, the only votes are those that handing in gave a writer on their own criteria.
    for entry in panel.written_by(seat.expert):
        visit.database.execute("DELETE FROM votes WHERE criterion = ?", entry.id)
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
    visit.require_seen(*_weight_shown(visit, entry.points, entry.axis), text=entry.text)
    return seat, entry


def _is_blank(entry: Candidate) -> bool:
    return not (entry.text or entry.points or entry.axis)


def as_shown(entries: Iterable[Candidate]) -> list[Candidate]:
    """Like criteria side by side, in an order that does not tell who wrote which."""
    return sorted(entries, key=lambda entry: ((entry.points or 0) < 0, entry.axis or "", fold(entry.text)))


def vote(visit: Visit) -> Go:
    panel, seat, entry = _pooled_entry(visit)
    cast = panel.votes.get((entry.id, seat.expert))
    shown = cast or entry
    visit.require_seen(
        {"stance": (cast.stance if cast else None) or ""}, *_weight_shown(visit, shown.points, shown.axis)
    )
    stance, (given, axis) = visit.choice("stance", get_args(Stance)), _points_and_axis(visit)
    # A tie between axes goes to the one given first, so a vote keeps its row unless it gives another axis.
    if cast and (cast.stance, cast.axis) == (stance, axis):
        visit.database.execute(
            "UPDATE votes SET points = ? WHERE (criterion, expert) = (?, ?)", given, entry.id, seat.expert
        )
    else:
        visit.database.execute("REPLACE INTO votes VALUES (?, ?, ?, ?, ?)", entry.id, seat.expert, stance, given, axis)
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


def finish_voting(visit: Visit) -> Go:
    panel, seat = seat_at(visit, "vote", "done")
    _require_acuity(seat)
    if visit.text("shown") != shown_mark(panel):
        raise RefusedError(_CHANGED)
    lacking = panel.lacking_vote(seat.expert)
    if numbers := [number for number, entry in enumerate(as_shown(panel.pool), 1) if entry in lacking]:
        raise RefusedError(f"Please vote on {_numbered(numbers)}. Where you agree, give points and an axis too.")
    change_seat(visit.database, seat, voted=True)
    return onward(visit, seat)


def shown_mark(panel: Panel) -> str:
    """Tells whether the list on an expert's screen is still the pool."""
    return "-".join(str(entry.id) for entry in as_shown(panel.pool))


def _pooled_entry(visit: Visit) -> tuple[Panel, Seat, Candidate]:
    """Also one that is merged away: a vote that was on its way is kept, and counts if the merge is undone."""
    panel, seat = seat_at(visit)
    entry = next((entry for entry in panel.handed_in if entry.id == visit.number("criterion")), None)
    if entry is None or not panel.voting or panel.step(seat) == "write":
        raise NotFoundError
    return panel, seat, entry
