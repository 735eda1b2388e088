"""The pages of rubric writing, and what any of a conversation's experts can do at any step."""

from typing import Any

from mindgauge.render.words import plain
from mindgauge.review.people import ORGANIZER
from mindgauge.review.rubrics import voting, writing
from mindgauge.review.rubrics.panel import EXPERT, Panel, Seat, change_seat, load_panel
from mindgauge.review.rubrics.seating import add_experts, fill_seats, pass_on
from mindgauge.review.rubrics.status import STAGES, status, status_lines
from mindgauge.review.rubrics.visits import FINISHED, form_choices, next_place, onward, seat_at, stay, steps_by_place
from mindgauge.review.web.work import Go, Page, RefusedError, Route, Team, Visit, Work
from mindgauge.tasks.types import ACUITIES

_TEMPLATES = {"write": "write", "vote": "vote", "done": "vote", "wait": "wait", "rejected": "rejected"}


def _progress(visit: Visit) -> dict[str, Any]:
    steps = steps_by_place(visit)
    return {"steps": steps, "done": sum(step in FINISHED for step in steps.values()), "next": next_place(steps)}


def _home(visit: Visit) -> Page:
    return Page("rubrics/home.html", _progress(visit))


def _conversation(visit: Visit) -> Page:
    panel, seat = seat_at(visit)
    slices, step = panel.conversation.slices, panel.step(seat)
    context = {
        **_progress(visit),
        **form_choices(visit),
        "seat": seat,
        "step": step,
        "here": f"{visit.person.base}/conversation/{seat.place}",
        "messages": panel.conversation.messages,
        "tags": [plain(slices[name]) for name in ("user_profile", "region") if name in slices],
        "acuities": [(acuity, plain(acuity)) for acuity in ACUITIES],
        "given_acuity": plain(slices.get("acuity", "")),
        "own": panel.written_by(seat.expert),
        "has_given": any(entry.author is None and entry.model is None for entry in panel.entries),
        "pool": _pool(panel, seat),
        "shown": voting.shown_mark(panel),
    }
    return Page(f"rubrics/{_TEMPLATES[step]}.html", context)


def _pool(panel: Panel, seat: Seat) -> list[dict[str, Any]]:
    """With this expert's votes and nobody else's."""
    return [
        {"entry": entry, "vote": panel.votes.get((entry.id, seat.expert)), "merged": panel.merged_into(entry)}
        for entry in voting.as_shown(panel.pool)
    ]


def _set_acuity(visit: Visit) -> Go:
    _, seat = seat_at(visit)
    visit.require_seen({"acuity": seat.acuity or ""})
    change_seat(visit.database, seat, acuity=visit.choice("acuity", ACUITIES, "Please choose one of the three."))
    return stay(seat)


def _reject(visit: Visit) -> Go:
    _, seat = seat_at(visit)
    if not visit.text("reason"):
        raise RefusedError("Please say in a few words what is unrealistic.")
    if seat.rejection not in (None, visit.text("reason")):
        raise RefusedError("You have already rejected this conversation, with another reason. Please reload the page.")
    change_seat(visit.database, seat, rejection=visit.text("reason"))
    return onward(visit, seat)


def _take_back(visit: Visit) -> Go:
    panel, seat = seat_at(visit)
    change_seat(visit.database, seat, rejection=None)
    fill_seats(visit.database, [load_panel(visit.database, panel.id)])
    return stay(seat)


def _skip(visit: Visit) -> Go:
    panel, seat = seat_at(visit, "write", "wait", "vote")
    pass_on(visit.database, panel, seat)
    return onward(visit, seat)


def _overview(visit: Visit) -> Page:
    return Page("rubrics/organizer.html", {**status(visit.database), "stage_names": STAGES})


_ACTIONS = {
    "acuity": _set_acuity,
    "reject": _reject,
    "take-back": _take_back,
    "skip": _skip,
    "add": writing.add,
    "criterion/{criterion}": writing.save,
    "criterion/{criterion}/remove": writing.remove,
    "written": writing.finish,
    "reopen": writing.reopen,
    "vote/{criterion}": voting.vote,
    "merge/{criterion}": voting.merge,
    "separate/{criterion}": voting.separate,
    "voted": voting.finish,
}

WORK = Work(
    "Rubric writing",
    [
        Route("GET", "", ORGANIZER, _overview),
        Route("GET", "", EXPERT, _home),
        Route("GET", "conversation/{place}", EXPERT, _conversation),
        *(Route("POST", f"conversation/{{place}}/{path}", EXPERT, action) for path, action in _ACTIONS.items()),
    ],
    Team(add_experts, status, status_lines),
    styles=["rubrics/rubrics.css"],
)
