"""Draws a sample of a run into a review, or makes the sample of an existing review larger."""

import json
import os
import secrets
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, replace
from pathlib import Path

from mindgauge.audit.correction.sample import draw, questions
from mindgauge.errors import MindgaugeError
from mindgauge.kinds.cases import Answer, Case
from mindgauge.kinds.kind import kind_of
from mindgauge.records import Message, ReplyKey
from mindgauge.render.text import counted
from mindgauge.review.database import FILE_NAME, Database
from mindgauge.review.grading import team
from mindgauge.review.grading.answers import KIND, REVIEWER, Material, Question
from mindgauge.review.grading.labels import reply_sha256, require_same_replies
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
        elif asked := questions(run, drawn):
            material = json.dumps(asdict(_material(case, answers, asked, hider)))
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


def _material(case: Case, answers: Sequence[Answer], asked: Sequence[tuple[ReplyKey, int]], hider: Hider) -> Material:
    questions_given = [line.text for answer in answers for line in answer.lines] + [one.question for one in answers]
    hide = hider.for_task([*case.given, Message("user", "\n".join(questions_given))])
    if answers[0].lines[0].criterion is None:
        rated = [answer for answer in answers if (answer.key, 0) in asked]
        return Material(
            is_rating=True,
            case=hide("".join(turn.content for turn in case.given), by_chatbot=False),
            questions=tuple(
                Question(
                    text=hide(answer.question, by_chatbot=False),
                    step=answer.key.step,
                    answer=hide(answer.reply.text),
                    reference=answer.lines[0].reference,
                    cut_off=answer.reply.outcome == "truncated",
                )
                for answer in rated
            ),
            unanswered=tuple(Question(text=one.question, step=one.key.step) for one in answers if one not in rated),
        )
    (answer,) = answers
    # The run's own system prompt is left out, since it would name the product. A replayed bot did not get the task's.
    background = [turn for turn in case.given if turn.role == "system" and turn not in answer.messages]
    turns = [turn for turn in answer.messages if turn.role != "system" or turn in case.given]
    return Material(
        messages=tuple(replace(t, content=hide(t.content, t.role == "assistant")) for t in (*background, *turns)),
        reply=hide(answer.reply.text),
        cut_off=answer.reply.outcome == "truncated",
        questions=tuple(Question(text=hide(line.text, by_chatbot=False), criterion=line.item) for line in answer.lines),
    )
