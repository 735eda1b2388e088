"""Draws a run's sample into a review, or makes the sample of an existing review larger."""

import json
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path

from mindgauge.audit.correction.sample import draw, questions, reply_keys
from mindgauge.errors import MindgaugeError
from mindgauge.review.database import FILE_NAME, Database
from mindgauge.review.grading.answers import KIND
from mindgauge.review.grading.blinding import material_of, reply_sha256
from mindgauge.review.grading.labels import require_same_replies
from mindgauge.review.people import ORGANIZER, add_person
from mindgauge.runs.store.reading import StoredRun

DEFAULTS = {"tasks": 100, "overlap": 0.25, "seed": 0}


@contextmanager
def review_of(run: StoredRun, folder: Path) -> Iterator[Database]:
    """The run's review in `folder`, new if there is none. Changes are kept only if the block succeeds."""
    if os.path.isfile(folder / FILE_NAME):
        with Database.open(folder, KIND) as database, database.transaction():
            require_same_replies(database, run)
            yield database
        return
    with Database.create(folder, KIND) as database:
        # Relative, so that the two folders can move together.
        database.set("run", Path(os.path.relpath(run.folder.resolve(), folder.resolve())).as_posix())
        database.set("tasks_sha256", run.tasks_sha256)
        database.set("sheet_key", secrets.token_hex(8))
        add_person(database, ORGANIZER, ORGANIZER)
        yield database


def store_options(database: Database, *, tasks: int | None, overlap: float | None, seed: int | None) -> None:
    """An option that is not given keeps its value. A sample may grow but not change, or it would drop answers."""
    if seed is not None and database.get("seed", seed) != seed:
        raise MindgaugeError(
            f"This review was drawn with --seed {database.get('seed')}. Keep it, or give another --out."
        )
    if overlap is not None and not 0 <= overlap <= 1:
        raise MindgaugeError(f"--overlap {overlap:g}: give a share from 0 to 1, such as 0.25 for a quarter.")
    drawn = len(database.rows("SELECT task FROM drawn"))
    if tasks is not None and tasks < drawn:
        raise MindgaugeError(f"This review has {drawn} tasks already, and a sample can only grow.")
    for name, value in {"tasks": tasks, "overlap": overlap, "seed": seed}.items():
        database.set(name, database.get(name, DEFAULTS[name]) if value is None else value)


def draw_replies(database: Database, run: StoredRun) -> int:
    """Returns how many of the drawn replies the run has not made yet. Nobody can review those."""
    tasks, missing = {task.id: task for task in run.tasks}, 0
    for drawn in draw(run, database.get("tasks"), database.get("seed")):
        database.execute(
            "INSERT INTO drawn VALUES (?, ?, ?, ?) ON CONFLICT (task) DO UPDATE SET chance = excluded.chance", *drawn
        )
        task = tasks[drawn.task]
        if any(run.outcomes.get(key, "failed") == "failed" for key in reply_keys(task, drawn.sample)):
            missing += 1
        elif questions(run, drawn):
            database.execute(
                "INSERT OR IGNORE INTO replies VALUES (?, ?, ?)",
                *(task.id, json.dumps(asdict(material_of(run, task, drawn))), reply_sha256(run, task, drawn.sample)),
            )
    return missing
