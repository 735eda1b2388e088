"""Draws a run's sample into a review, or makes the sample of an existing review larger."""

import os
import secrets
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.resources import files
from pathlib import Path

from mindgauge.audit.correction.sample import draw, questions, reply_keys
from mindgauge.errors import MindgaugeError
from mindgauge.review.database import FILE_NAME, Database
from mindgauge.review.grading.answers import KIND, REVIEWER
from mindgauge.review.grading.assigning import assign
from mindgauge.review.grading.blinding import material_of, reply_sha256
from mindgauge.review.grading.labels import require_same_replies
from mindgauge.review.people import ORGANIZER, add_person, everyone, find_person
from mindgauge.runs.store.reading import StoredRun

DEFAULTS = {"tasks": 100, "overlap": 0.25, "seed": 0}


@contextmanager
def review_of(run: StoredRun, folder: Path) -> Iterator[Database]:
    """The run's review in `folder`, new if there is none. Nothing is kept unless the block ends well."""
    if os.path.isfile(folder / FILE_NAME):
        with Database.open(folder, KIND) as database, database.transaction():
            require_same_replies(database, run)
            yield database
        return
    with Database.create(folder, KIND, (files(__package__) / "schema.sql").read_text(encoding="utf-8")) as database:
        # Relative, so that the two folders can move together.
        database.set("run", Path(os.path.relpath(run.folder.resolve(), folder.resolve())).as_posix())
        database.set("tasks_sha256", run.tasks_sha256)
        database.set("sheet_key", secrets.token_hex(8))
        add_person(database, ORGANIZER, ORGANIZER)
        yield database


def settle(database: Database, *, tasks: int | None, overlap: float | None, seed: int | None) -> None:
    """What is not given stays as it was. A sample may grow but not change, or answers would fall outside it."""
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


def enlist(database: Database, names: Sequence[str]) -> None:
    for name in names:
        if not find_person(database, name, REVIEWER):
            add_person(database, name, REVIEWER)
    if not everyone(database, REVIEWER):
        raise MindgaugeError("Name each reviewer, as in --reviewer reviewer-a --reviewer reviewer-b.")


def draw_and_assign(database: Database, run: StoredRun) -> int:
    """Gives the number of drawn replies that the run has yet to make, and that nobody can review until it has."""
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
                *(task.id, material_of(run, task, drawn).to_json(), reply_sha256(run, task, drawn.sample)),
            )
    assign(database)
    return missing
