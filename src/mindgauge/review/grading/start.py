"""Draws a sample of a run into a review, or makes the sample of an existing review larger."""

import os
import secrets
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from mindgauge.audit.correction.sample import draw, questions
from mindgauge.errors import MindgaugeError
from mindgauge.kinds.kind import kind_of
from mindgauge.render.text import counted
from mindgauge.review.database import FILE_NAME, Database
from mindgauge.review.grading import team
from mindgauge.review.grading.answers import KIND, REVIEWER
from mindgauge.review.grading.blinding import blind_material
from mindgauge.review.grading.labels import reply_sha256, require_same_replies
from mindgauge.review.grading.material import as_stored
from mindgauge.review.hiding import Hider
from mindgauge.review.people import ORGANIZER, add_person, find_person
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
        database.set("flow", kind_of(run.manifest.protocol).reviewing.fingerprint(run))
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


def draw_and_assign(database: Database, run: StoredRun, reviewers: Sequence[str], hide: Sequence[str]) -> list[str]:
    """Returns warnings. Names to `hide` add to those given before, and also apply to replies that are given out."""
    database.set("hide", list(dict.fromkeys([*database.get("hide", []), *hide])))
    hider = Hider(run, database.get("hide"))
    tasks, missing = {task.id: task for task in run.tasks}, 0
    sample = draw(run, database.get("tasks"), database.get("seed"))
    cases = kind_of(run.manifest.protocol).cases(run, [tasks[drawn.task] for drawn in sample])
    for drawn, case in zip(sample, cases, strict=True):
        database.execute(
            "INSERT INTO drawn VALUES (?, ?, ?, ?) ON CONFLICT (task) DO UPDATE SET chance = excluded.chance", *drawn
        )
        answers = [answer for answer in case.answers if answer.key.sample == drawn.sample]
        if any(answer.reply.outcome == "failed" for answer in answers):
            missing += 1
        elif questions(run, drawn):
            material = as_stored(blind_material(case, answers, hider))
            values = drawn.task, material, reply_sha256(run, case.task, drawn.sample)
            database.execute(
                "INSERT INTO replies VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET material = excluded.material", *values
            )
    team.add(database, [name for name in dict.fromkeys(reviewers) if not find_person(database, name, REVIEWER)])
    unmade = (
        f"The run failed to make {counted(missing, 'drawn reply', 'drawn replies')}. "
        "Finish it with `mindgauge resume`, then repeat this command to give them out."
    )
    return [unmade, hider.warning] if missing else [hider.warning]
