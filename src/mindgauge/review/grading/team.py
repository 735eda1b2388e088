"""Shares replies out among reviewers at random, and reports their progress."""

import hashlib
import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from mindgauge.errors import MindgaugeError
from mindgauge.render.text import counted
from mindgauge.review.database import Database
from mindgauge.review.grading.answers import REVIEWER, Assignment, assignments_of
from mindgauge.review.grading.material import material_for
from mindgauge.review.people import add_person, everyone, set_released


def add(database: Database, names: Sequence[str]) -> None:
    for name in names:
        add_person(database, name, REVIEWER)
    if not everyone(database, REVIEWER):
        raise MindgaugeError(
            "That would leave no reviewer. Name each reviewer with --reviewer at the start, or with --add later."
        )
    assign(database)


def assign(database: Database) -> None:
    """Gives each reply a reviewer, and the overlap's share a second one. It follows every skip and change of the team.

    When someone comes back to a reply, a colleague who took their place and has not begun is released.
    """
    seed, reviewers = database.get("seed"), [person.id for person in everyone(database, REVIEWER)]
    asked = _by_task(database)
    able = {task: _able(given, reviewers) for task, given in asked.items()}
    held = {task: [one for one in given if not one.released] for task, given in able.items()}
    load = Counter(one.reviewer for given in held.values() for one in given)
    # Rounded first, or 0.07 * 100 would come to 8.
    twice = math.ceil(round(database.get("overlap") * len(asked), 6))
    added: dict[int, list[str]] = defaultdict(list)
    for position, task in enumerate(sorted(asked, key=lambda task: (len(held[task]) < 2, _lot(seed, "overlap", task)))):
        wanted = 2 if position < twice else 1
        for rank, one in enumerate(sorted(able[task], key=lambda one: (not one.touched, one.order))):
            if one.released != (is_spare := rank >= wanted and not one.touched):
                set_released(database, *one.key, is_spare)
        free = [reviewer for reviewer in reviewers if all(one.reviewer != reviewer for one in asked[task])]
        free.sort(key=lambda reviewer: (load[reviewer], _lot(seed, reviewer, task)))
        for reviewer in free[: max(0, wanted - len(able[task]))]:
            load[reviewer] += 1
            added[reviewer].append(task)

    for reviewer, new in added.items():
        # Shuffled, so that a list which is only half done is still a random sample.
        shuffled = sorted(new, key=lambda task: _lot(seed, "order", reviewer, task))
        for place, task in enumerate(shuffled, len(assignments_of(database, reviewer)) + 1):
            size = len(material_for(database, task).questions)
            database.execute("INSERT INTO assignments VALUES (?, ?, ?, ?, NULL)", reviewer, place, task, size)


def _by_task(database: Database) -> dict[str, list[Assignment]]:
    found: dict[str, list[Assignment]] = {task: [] for (task,) in database.rows("SELECT task FROM replies")}
    for person in everyone(database):
        for assignment in assignments_of(database, person.id):
            found[assignment.task].append(assignment)
    return found


def _able(given: Sequence[Assignment], reviewers: Sequence[int]) -> list[Assignment]:
    """Those that are done, or still can be."""
    return [one for one in given if one.state == "done" or (one.is_open and one.reviewer in reviewers)]


def _lot(*parts: object) -> bytes:
    return hashlib.sha256(ascii(parts).encode()).digest()


def status(database: Database) -> dict[str, Any]:
    """Shows no answer, because the organizer may also be a reviewer."""
    reviewers, done, present = [], Counter[str](), [person.id for person in everyone(database, REVIEWER)]
    for person in everyone(database):
        assignments = [one for one in assignments_of(database, person.id) if not one.released]
        done.update(assignment.task for assignment in assignments if assignment.state == "done")
        if person.role == REVIEWER:
            states = Counter(assignment.state for assignment in assignments)
            reviewers.append(
                {
                    "name": person.name,
                    "assigned": len(assignments),
                    "done": states["done"],
                    "skipped": states["skipped"],
                    "open": states["new"] + states["started"],
                }
            )
    return {
        "kind": database.kind,
        "drawn": len(database.rows("SELECT task FROM drawn")),
        "replies": len(database.rows("SELECT task FROM replies")),
        "reviewed": len(done),
        "reviewed_twice": sum(count > 1 for count in done.values()),
        "blocked": sum(
            not _able(given, present) and {one.reviewer for one in given}.issuperset(present)
            for given in _by_task(database).values()
        ),
        "reviewers": reviewers,
    }


def status_lines(status: Mapping[str, Any]) -> list[str]:
    lines = [
        f"{counted(status['drawn'], 'task')} drawn, {status['replies']:,} with a reply to review. "
        f"{status['reviewed']:,} reviewed, {status['reviewed_twice']:,} of them twice."
    ]
    for one in status["reviewers"]:
        lines.append(f"  {one['name']}: {one['open']} to do, {one['done']} done, {one['skipped']} skipped")
    if status["blocked"]:
        lines.append(
            f"Blocked: every reviewer has skipped {counted(status['blocked'], 'reply', 'replies')}. "
            "A reviewer whom you add with `mindgauge review people --add NAME` gets them."
        )
    return lines
