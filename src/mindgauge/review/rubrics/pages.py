"""The pages of rubric writing."""

from typing import Any, get_args

from mindgauge.authoring.consensus.axes import PLAIN_AXES
from mindgauge.render.words import plain
from mindgauge.review.people import ORGANIZER
from mindgauge.review.rubrics import actions
from mindgauge.review.rubrics.actions import next_place, seat_at, steps_by_place
from mindgauge.review.rubrics.ballot import STAGES, status, status_lines
from mindgauge.review.rubrics.panel import EXPERT, Panel, Seat, Step
from mindgauge.review.rubrics.seating import add_experts, has_replacement
from mindgauge.review.web.work import Page, Route, Team, Visit, Work
from mindgauge.tasks.types import ACUITIES


def _progress(visit: Visit) -> dict[str, Any]:
    steps = steps_by_place(visit)
    return {
        "steps": steps,
        "done": sum(step in ("done", "rejected", "passed") for step in steps.values()),
        "next": next_place(steps),
    }


def _home(visit: Visit) -> Page:
    return Page("rubrics/home.html", _progress(visit))


def _conversation(visit: Visit) -> Page:
    panel, seat = seat_at(visit, *get_args(Step))
    slices, step, axes = panel.conversation.slices, panel.step(seat), visit.database.get("axes")
    context = {
        **_progress(visit),
        "point_choices": actions.POINTS,
        "axes": {axis: plain(axis) for axis in axes},
        "axis_meanings": {plain(axis): PLAIN_AXES[axis].meaning for axis in axes if axis in PLAIN_AXES},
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
        "has_replacement": has_replacement(visit.database, panel),
        "shown": actions.shown_mark(panel),
    }
    return Page("rubrics/vote.html" if step == "done" else f"rubrics/{step}.html", context)


def _pool(panel: Panel, seat: Seat) -> list[dict[str, Any]]:
    """With this expert's votes and nobody else's."""
    return [
        {
            "entry": entry,
            "vote": panel.votes.get((entry.id, seat.expert)),
            "merged": panel.merged_into(entry),
            "sign_conflict": panel.has_sign_conflict(entry),
        }
        for entry in actions.as_shown(panel.pool)
    ]


def _overview(visit: Visit) -> Page:
    return Page("rubrics/organizer.html", {**status(visit.database), "stage_names": STAGES})


_ACTIONS = {
    "acuity": actions.set_acuity,
    "reject": actions.reject,
    "take-back": actions.take_back,
    "skip": actions.skip,
    "take-up": actions.take_up,
    "add": actions.add,
    "criterion/{criterion}": actions.save,
    "criterion/{criterion}/remove": actions.remove,
    "written": actions.finish_writing,
    "reopen": actions.reopen,
    "vote/{criterion}": actions.vote,
    "merge/{criterion}": actions.merge,
    "separate/{criterion}": actions.separate,
    "voted": actions.finish_voting,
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
)
