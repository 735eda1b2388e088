"""Shared by an expert's pages: finding their conversation, reading its forms, and choosing the next page."""

from collections.abc import Sequence
from typing import Any

from mindgauge.authoring.consensus.axes import PLAIN_AXES
from mindgauge.render.words import plain, points
from mindgauge.review.rubrics.panel import Panel, Seat, Step, load_panel
from mindgauge.review.web.work import Go, NotFoundError, RefusedError, Visit

POINTS = {str(value): points(value) for value in range(10, -11, -1) if value}
FINISHED: tuple[Step, ...] = ("done", "rejected")


def seat_at(visit: Visit, *steps: Step) -> tuple[Panel, Seat]:
    """With `steps`, the expert must be at one of those. A colleague's work may have changed the step."""
    rows = visit.database.rows(
        "SELECT * FROM seats WHERE expert = ? AND place = ? AND NOT passed", visit.person.id, visit.number("place")
    )
    if not rows:
        raise NotFoundError
    panel, seat = load_panel(visit.database, rows[0]["conversation"]), Seat(**rows[0])
    if steps and panel.step(seat) not in steps:
        if panel.is_rejected:
            raise RefusedError("This conversation has been set aside as unrealistic. Please reload the page.")
        raise RefusedError("This conversation is now at another step. Please reload the page.")
    return panel, seat


def steps_by_place(visit: Visit) -> dict[int, Step]:
    rows = visit.database.rows("SELECT * FROM seats WHERE expert = ? AND NOT passed ORDER BY place", visit.person.id)
    return {row["place"]: load_panel(visit.database, row["conversation"]).step(Seat(**row)) for row in rows}


def next_place(steps: dict[int, Step], after: int = 0) -> int | None:
    due = [place for place, step in steps.items() if step in ("write", "vote")]
    return min(due, key=lambda place: (place <= after, place), default=None)


def onward(visit: Visit, seat: Seat) -> Go:
    # Starting from this very conversation, whose vote may have just opened while it is fresh in mind.
    place = next_place(steps_by_place(visit), after=seat.place - 1)
    return Go("" if place is None else f"conversation/{place}")


def stay(seat: Seat, anchor: str = "") -> Go:
    return Go(f"conversation/{seat.place}" + (f"#{anchor}" if anchor else ""))


def points_and_axis(visit: Visit) -> tuple[int | None, str | None]:
    chosen = visit.choice("points", POINTS)
    return None if chosen is None else int(chosen), visit.choice("axis", visit.database.get("axes"))


def weight_shown(visit: Visit, given: float | None, axis: str | None) -> tuple[dict[str, str], dict[str, str]]:
    """As the form has them. A team's file may hold points or an axis that the form does not offer."""
    number = f"{given or 0:g}"
    return (
        {"points": number if number in POINTS else ""},
        {"axis": axis if axis and axis in visit.database.get("axes") else ""},
    )


def require_acuity(seat: Seat) -> None:
    if seat.acuity is None:
        raise RefusedError("Please first say how urgent the situation is.")


def numbered(numbers: Sequence[int]) -> str:
    return f"{'criterion' if len(numbers) == 1 else 'criteria'} {', '.join(map(str, numbers))}"


def form_choices(visit: Visit) -> dict[str, Any]:
    axes = visit.database.get("axes")
    return {
        "point_choices": POINTS,
        "axes": {axis: plain(axis) for axis in axes},
        "axis_meanings": {plain(axis): PLAIN_AXES[axis].meaning for axis in axes if axis in PLAIN_AXES},
    }
