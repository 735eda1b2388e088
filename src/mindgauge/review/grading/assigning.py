"""Shares replies out among reviewers. Who gets what, and in which order, is chance alone."""

import hashlib
import math
from collections import Counter, defaultdict

from mindgauge.review.database import Database
from mindgauge.review.grading.answers import REVIEWER, assignments_of
from mindgauge.review.grading.material import Material
from mindgauge.review.people import FORMER, everyone


def assign(database: Database) -> None:
    """Gives each reply a reviewer, and the overlap's share a second one. Work already given out stays where it is."""
    seed, reviewers = database.get("seed"), [person.id for person in everyone(database, REVIEWER)]
    sizes = {row[0]: len(Material.from_json(row[1]).questions) for row in database.rows("SELECT * FROM replies")}
    holders: dict[str, list[int]] = defaultdict(list)
    for reviewer in reviewers:
        for assignment in assignments_of(database, reviewer):
            holders[assignment.task].append(reviewer)
    for former in everyone(database, FORMER):
        for assignment in assignments_of(database, former.id):
            if not assignment.is_open:
                holders[assignment.task].append(former.id)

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
