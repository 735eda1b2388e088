"""How far each reviewer has got. It shows no answer: an organizer may also be a reviewer."""

from collections import Counter
from typing import Any

from mindgauge.review.database import Database
from mindgauge.review.grading.answers import REVIEWER, assignments_of
from mindgauge.review.people import everyone


def status(database: Database) -> dict[str, Any]:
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
