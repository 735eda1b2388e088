"""Shares replies out among reviewers at random, and reports their progress."""

import hashlib
import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from mindgauge.errors import MindgaugeError
from mindgauge.render.text import counted
from mindgauge.review.database import Database
from mindgauge.review.grading.answers import REVIEWER, assignments_of, material_for
from mindgauge.review.people import add_person, everyone


def add(database: Database, names: Sequence[str]) -> None:
    for name in names:
        add_person(database, name, REVIEWER)
    if not everyone(database, REVIEWER):
        raise MindgaugeError(
            "That would leave no reviewer. Name each reviewer with --reviewer at the start, or with --add later."
        )
    assign(database)


def assign(database: Database) -> None:
    """Gives each reply a reviewer, and the overlap's share a second one. Work already given out stays where it is."""
    seed, reviewers = database.get("seed"), [person.id for person in everyone(database, REVIEWER)]
    sizes = {task: len(material_for(database, task).questions) for (task,) in database.rows("SELECT task FROM replies")}
    holders: dict[str, list[int]] = defaultdict(list)
    for person in everyone(database):
        for assignment in assignments_of(database, person.id):
            if person.role == REVIEWER or not assignment.is_open:
                holders[assignment.task].append(person.id)

    load = Counter(reviewer for held in holders.values() for reviewer in held)
    # Rounded first, or 0.07 * 100 would come to 8.
    twice = math.ceil(round(database.get("overlap") * len(sizes), 6))
    tasks = sorted(sizes, key=lambda task: (len(holders[task]) < 2, _lot(seed, "overlap", task)))
    added: dict[int, list[str]] = defaultdict(list)
    for position, task in enumerate(tasks):
        wanted = max(0, (2 if position < twice else 1) - len(holders[task]))
        free = [reviewer for reviewer in reviewers if reviewer not in holders[task]]
        for reviewer in sorted(free, key=lambda reviewer: (load[reviewer], _lot(seed, reviewer, task)))[:wanted]:
            load[reviewer] += 1
            added[reviewer].append(task)

    for reviewer, new in added.items():
        # Shuffled, so that a list which is only half done is still a random sample.
        shuffled = sorted(new, key=lambda task: _lot(seed, "order", reviewer, task))
        for place, task in enumerate(shuffled, len(assignments_of(database, reviewer)) + 1):
            database.execute("INSERT INTO assignments VALUES (?, ?, ?, ?, NULL)", reviewer, place, task, sizes[task])


def _lot(*parts: object) -> bytes:
    return hashlib.sha256(ascii(parts).encode()).digest()


def status(database: Database) -> dict[str, Any]:
    """Shows no answer, because the organizer may also be a reviewer."""
    reviewers, done = [], Counter[str]()
    for person in everyone(database):
        assignments = assignments_of(database, person.id)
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
        "reviewers": reviewers,
    }


def status_lines(status: Mapping[str, Any]) -> list[str]:
    lines = [
        f"{counted(status['drawn'], 'task')} drawn, {status['replies']:,} with a reply to review. "
        f"{status['reviewed']:,} reviewed, {status['reviewed_twice']:,} of them twice."
    ]
    for one in status["reviewers"]:
        lines.append(f"  {one['name']}: {one['open']} to do, {one['done']} done, {one['skipped']} skipped")
    return lines
