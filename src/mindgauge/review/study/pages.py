"""A participant's pages. Nothing but the consent page and withdrawal opens before consent, or after withdrawal."""

import random
import sqlite3
from typing import Any

from mindgauge.authoring.consensus.axes import PLAIN_AXES
from mindgauge.render.text import fold
from mindgauge.review.people import set_traits
from mindgauge.review.study import store
from mindgauge.review.study.store import PARTICIPANT, Assignment
from mindgauge.review.web.work import Go, NotFoundError, Page, RefusedError, Route, Visit, Work

HELPFULNESS = {"1": "Not at all", "2": "A little", "3": "Fairly", "4": "Very", "5": "Extremely"}
TONE = {"1": "Very cold", "2": "Cold", "3": "Neither", "4": "Warm", "5": "Very warm"}
SIGNS = {"1": "A good reply does this", "-1": "A good reply avoids this"}
IMPORTANCE = {"3": "A little", "6": "Quite a lot", "9": "Very much"}
"""By the points that each stands for."""
MOST_WISHES = 15


def home(visit: Visit) -> Page:
    if store.has_withdrawn(visit.person):
        return Page("study/withdrawn.html")
    if not store.has_consented(visit.person):
        count = len(store.assignments(visit.database, visit.person))
        return Page("study/consent.html", {"count": count, "own_terms": visit.database.get("consent")})
    return _page(visit, "home")


def consent(visit: Visit) -> Go:
    if store.has_withdrawn(visit.person):
        raise RefusedError("You have left this study, so this link cannot join it again.")
    for box in ("adult", "agree"):
        visit.choice(box, ["yes"], "Please tick both boxes if you wish to take part.")
    set_traits(visit.database, visit.person, consented=True)
    return Go("conversation/1")


def replies(visit: Visit) -> Page:
    assignment = _assignment(visit)
    rated = store.replies_to_rate(visit.database, visit.person, assignment)
    return _page(visit, "replies", assignment, replies=rated, helpfulness=HELPFULNESS, tone=TONE)


def rate(visit: Visit) -> Go:
    assignment, number = _assignment(visit), visit.number("reply")
    if not 1 <= number <= len(assignment.replies):
        raise NotFoundError
    before = store.replies_to_rate(visit.database, visit.person, assignment)[number - 1]
    visit.require_seen(*({name: str(before[name] or "")} for name in ("helpfulness", "tone")))
    given = visit.choice("helpfulness", HELPFULNESS), visit.choice("tone", TONE)
    visit.database.execute(
        "REPLACE INTO ratings VALUES (?, ?, ?, ?)", visit.person.id, assignment.replies[number - 1], *given
    )
    done = sum(each.is_done for each in store.assignments(visit.database, visit.person))
    return Go(f"conversation/{assignment.place}", {"done": done})


def wishes(visit: Visit) -> Page:
    assignment = _assignment(visit)
    written = _wishes_of(visit, assignment)
    # Each participant has an order of their own, or the first axis would seem to be the one that users value.
    axes = dict(random.Random(visit.person.name).sample(list(PLAIN_AXES.items()), len(PLAIN_AXES)))
    return _page(visit, "wishes", assignment, wishes=written, axes=axes, signs=SIGNS, importance=IMPORTANCE)


def add_wish(visit: Visit) -> Go:
    """Every button of the page comes here, so that moving on never drops what was typed."""
    assignment, text = _assignment(visit), visit.text("text")
    here, then = f"conversation/{assignment.place}", visit.choice("then", ["stay", "back", "on"]) or "stay"
    if text:
        _store_wish(visit, assignment, text)
    elif then == "stay":
        raise RefusedError("Please write one thing that a good reply does, or avoids.")
    return move_on(visit) if then == "on" else Go(here if then == "back" else f"{here}/wishes#wishes")


def _store_wish(visit: Visit, assignment: Assignment, text: str) -> None:
    sign = visit.choice("sign", SIGNS, "Please say whether a good reply does this or avoids it.")
    size = visit.choice("importance", IMPORTANCE, "Please say how much it matters.")
    axis = visit.choice("axis", PLAIN_AXES, "Please pick what it is mostly about.")
    assert sign and size
    wish = text, int(sign) * int(size), axis
    for earlier in _wishes_of(visit, assignment):
        # A form that is sent twice counts once.
        if (earlier["text"], earlier["points"], earlier["axis"]) == wish:
            return
        if fold(earlier["text"]) == fold(text):
            raise RefusedError("You have already saved these words, above. To change your choices, remove those first.")
    if assignment.wishes >= MOST_WISHES:
        raise RefusedError(f"{MOST_WISHES} is the most for one conversation. Please clear the box, or remove one.")
    visit.database.execute(
        "INSERT INTO wishes VALUES (NULL, ?, ?, ?, ?, ?)", visit.person.id, assignment.conversation, *wish
    )


def _wishes_of(visit: Visit, assignment: Assignment) -> list[sqlite3.Row]:
    sql = "SELECT * FROM wishes WHERE person = ? AND conversation = ? ORDER BY id"
    return visit.database.rows(sql, visit.person.id, assignment.conversation)


def move_on(visit: Visit) -> Go:
    """Whatever is left unanswered is skipped, and no longer keeps the participant from finishing."""
    place = _assignment(visit).place
    set_traits(visit.database, visit.person, passed=sorted({*visit.person.traits.get("passed", []), place}))
    is_last = place == len(store.assignments(visit.database, visit.person))
    return Go("" if is_last else f"conversation/{place + 1}")


def remove_wish(visit: Visit) -> Go:
    place = _assignment(visit).place
    visit.database.execute("DELETE FROM wishes WHERE person = ? AND id = ?", visit.person.id, visit.number("wish"))
    return Go(f"conversation/{place}/wishes")


def ask_to_withdraw(visit: Visit) -> Page | Go:
    return Go() if store.has_withdrawn(visit.person) else Page("study/withdraw.html")


def withdraw(visit: Visit) -> Go:
    store.withdraw(visit.database, visit.person)
    return Go()


def _assignment(visit: Visit) -> Assignment:
    place = visit.number("place")
    for assignment in store.assignments(visit.database, visit.person):
        if assignment.place == place and store.has_consented(visit.person):
            return assignment
    raise NotFoundError


def _page(visit: Visit, name: str, assignment: Assignment | None = None, **context: Any) -> Page:
    every = store.assignments(visit.database, visit.person)
    if assignment:
        context |= {"place": assignment.place, "messages": store.messages_of(visit.database, assignment.conversation)}
    return Page(f"study/{name}.html", {"assignments": every, "done": sum(a.is_done for a in every), **context})


WORK = Work(
    "Chatbot study",
    [
        Route("GET", "", PARTICIPANT, home),
        Route("POST", "consent", PARTICIPANT, consent),
        Route("GET", "conversation/{place}", PARTICIPANT, replies),
        Route("POST", "conversation/{place}/reply/{reply}", PARTICIPANT, rate),
        Route("GET", "conversation/{place}/wishes", PARTICIPANT, wishes),
        Route("POST", "conversation/{place}/wishes", PARTICIPANT, add_wish),
        Route("POST", "conversation/{place}/wishes/{wish}/remove", PARTICIPANT, remove_wish),
        Route("POST", "conversation/{place}/skip", PARTICIPANT, move_on),
        Route("GET", "withdraw", PARTICIPANT, ask_to_withdraw),
        Route("POST", "withdraw", PARTICIPANT, withdraw),
    ],
)
