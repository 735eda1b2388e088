"""The pages of blind grading. A URL holds a position in the reviewer's own list, so it cannot reach another's."""

from typing import Any

from mindgauge.review.grading.answers import (
    REVIEWER,
    Answer,
    Assignment,
    answers_to,
    assignments_of,
    store_answer,
    store_skip,
)
from mindgauge.review.grading.material import CANNOT_TELL, material_for
from mindgauge.review.grading.team import add, assign, status, status_lines
from mindgauge.review.people import ORGANIZER
from mindgauge.review.web.work import Go, NotFoundError, Page, RefusedError, Route, Team, Visit, Work

_RATINGS = {str(rating) for rating in range(101)}


def _progress(visit: Visit, *also: Assignment) -> dict[str, Any]:
    assignments = [one for one in assignments_of(visit.database, visit.person.id) if not one.released or one in also]
    return {"assignments": assignments, "done": sum(not assignment.is_open for assignment in assignments)}


def _assignment(visit: Visit) -> Assignment:
    own = assignments_of(visit.database, visit.person.id)
    if not 1 <= visit.number("place") <= len(own):
        raise NotFoundError
    return own[visit.number("place") - 1]


def _home(visit: Visit) -> Page:
    progress = _progress(visit)
    materials = [material_for(visit.database, assignment.task) for assignment in progress["assignments"]]
    scales = {"rating" if one.is_rating else question.scale for one in materials for question in one.questions}
    return Page("grading/home.html", {**progress, "scales": scales, "is_whole": any(one.is_whole for one in materials)})


def _reply(visit: Visit) -> Page:
    assignment = _assignment(visit)
    material = material_for(visit.database, assignment.task)
    template = "skipped" if assignment.state == "skipped" else "rating" if material.is_rating else "criteria"
    progress = _progress(visit, assignment)
    context = {
        **progress,
        "position": progress["assignments"].index(assignment) + 1,
        "assignment": assignment,
        "here": f"{visit.person.base}/reply/{assignment.place}",
        "material": material,
        "answers": answers_to(visit.database, assignment),
        "noun": "conversation" if material.is_whole else "reply",
        "labelled": lambda choices: [(choice, choice.capitalize()) for choice in choices],
    }
    return Page(f"grading/{template}.html", context)


def _answer(visit: Visit) -> Go:
    assignment, question = _assignment(visit), visit.number("question")
    if not 1 <= question <= assignment.questions:
        raise NotFoundError
    material = material_for(visit.database, assignment.task)
    before = answers_to(visit.database, assignment)[question - 1]
    field = "rating" if before.choice in _RATINGS else "choice"
    visit.require_seen({"choice": "", "rating": "", field: before.choice or ""}, note=before.note)
    choice = _rating(visit) if material.is_rating else visit.choice("choice", material.questions[question - 1].choices)
    store_answer(visit.database, assignment, question, Answer(choice, visit.text("note")))
    live = {"done": _progress(visit)["done"], "answered": _assignment(visit).answered}
    return Go(f"reply/{assignment.place}", live)


def _rating(visit: Visit) -> str | None:
    if visit.choice("choice", [CANNOT_TELL]):
        return CANNOT_TELL
    if not visit.text("rating"):
        return None
    # In any script's digits, since a phone's number pad types those of its own language.
    if not (visit.text("rating").isdecimal() and (rating := str(int(visit.text("rating")))) in _RATINGS):
        raise RefusedError("A rating is one whole number from 0 to 100. What you saved before is unchanged.")
    return rating


def _skip(visit: Visit) -> Go:
    assignment = _assignment(visit)
    store_skip(visit.database, assignment, assignment.skip or visit.text("reason"))
    assign(visit.database)
    later = [one.place for one in _progress(visit)["assignments"] if one.place > assignment.place]
    return Go(f"reply/{later[0]}" if later else "")


def _skip_reason(visit: Visit) -> Go:
    assignment = _assignment(visit)
    if assignment.skip is None:
        raise RefusedError("This reply is no longer skipped. Please reload the page.")
    visit.require_seen(reason=assignment.skip)
    store_skip(visit.database, assignment, visit.text("reason"))
    return Go(f"reply/{assignment.place}")


def _take_up(visit: Visit) -> Go:
    assignment = _assignment(visit)
    store_skip(visit.database, assignment, None)
    assign(visit.database)
    return Go(f"reply/{assignment.place}")


def _overview(visit: Visit) -> Page:
    return Page("grading/organizer.html", status(visit.database))


WORK = Work(
    "Reply review",
    [
        Route("GET", "", ORGANIZER, _overview),
        Route("GET", "", REVIEWER, _home),
        Route("GET", "reply/{place}", REVIEWER, _reply),
        Route("POST", "reply/{place}/answer/{question}", REVIEWER, _answer),
        Route("POST", "reply/{place}/skip", REVIEWER, _skip),
        Route("POST", "reply/{place}/reason", REVIEWER, _skip_reason),
        Route("POST", "reply/{place}/take-up", REVIEWER, _take_up),
    ],
    Team(add, status, status_lines),
)
