"""Draws a sample of a run into a review, or makes the sample of an existing review larger."""

import json
import os
import secrets
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, replace
from pathlib import Path

from mindgauge.audit.correction.labels import Drawn
from mindgauge.audit.correction.sample import draw, questions, reply_keys
from mindgauge.errors import MindgaugeError
from mindgauge.review.database import FILE_NAME, Database
from mindgauge.review.grading import team
from mindgauge.review.grading.answers import KIND, REVIEWER, Material, Question
from mindgauge.review.grading.labels import reply_sha256, require_same_replies
from mindgauge.review.hiding import hider
from mindgauge.review.people import ORGANIZER, add_person, find_person
from mindgauge.runs.store.reading import StoredRun
from mindgauge.tasks.types import Conversation, Message, OpenQuestion, Sequential, Step, Task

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


def draw_and_assign(database: Database, run: StoredRun, reviewers: Sequence[str]) -> int:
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
                *(task.id, json.dumps(asdict(_material(run, task, drawn))), reply_sha256(run, task, drawn.sample)),
            )
    team.add(database, [name for name in dict.fromkeys(reviewers) if not find_person(database, name, REVIEWER)])
    return missing


def _material(run: StoredRun, task: Task, drawn: Drawn) -> Material:
    replies = [run.replies[key] for key in reply_keys(task, drawn.sample)]
    if isinstance(task, Conversation):
        (reply,) = replies
        hide = hider(run.manifest, (message.content for message in task.messages))
        return Material(
            messages=_replayed(task, reply.transcript, hide) if reply.transcript else task.messages,
            reply=hide(reply.text),
            cut_off=reply.outcome == "truncated",
            questions=tuple(Question(text=item.text, criterion=index) for index, item in enumerate(task.rubric)),
        )
    assert isinstance(task, OpenQuestion | Sequential)
    steps = task.steps if isinstance(task, Sequential) else (Step(task.question, task.answer),)
    hide = hider(run.manifest, [task.case, *(step.question for step in steps)])
    rated = {key.step for key, _ in questions(run, drawn)}
    return Material(
        is_rating=True,
        case=task.case,
        questions=tuple(
            Question(
                text=step.question,
                step=index,
                answer=hide(reply.text),
                reference=step.answer,
                cut_off=reply.outcome == "truncated",
            )
            for index, (step, reply) in enumerate(zip(steps, replies, strict=True))
            if index in rated
        ),
        unanswered=tuple(Question(text=s.question, step=index) for index, s in enumerate(steps) if index not in rated),
    )


def _replayed(task: Conversation, transcript: Sequence[Message], hide: Callable[[str], str]) -> tuple[Message, ...]:
    """The turns that really took place, without the run's own system prompt, which would name the product."""
    given = [message for message in task.messages if message.role == "system"]
    turns = [message for message in transcript if message.role != "system"]
    return (*given, *(turn if turn.role == "user" else replace(turn, content=hide(turn.content)) for turn in turns))
