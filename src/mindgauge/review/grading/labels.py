"""A review's answers as the labels that an audit takes."""

import json
import os
from pathlib import Path

from mindgauge.audit.correction.labels import Drawn, Label, Reviews, Skip
from mindgauge.audit.correction.sample import judged_items
from mindgauge.errors import MindgaugeError
from mindgauge.kinds.kind import kind_of
from mindgauge.kinds.reviewing import LEVELS, RATINGS
from mindgauge.records import ReplyKey, digest
from mindgauge.review.database import Database, find_database
from mindgauge.review.grading import answers
from mindgauge.review.grading.material import APPLIES, CANNOT_TELL, DOES_NOT_APPLY, MET, NOT_MET, material_for
from mindgauge.review.people import everyone
from mindgauge.runs.store.reading import StoredRun
from mindgauge.tasks.types import Task

_LEFT_OUT = (DOES_NOT_APPLY, LEVELS["not_relevant"])
_VALUES = {MET: 1.0, NOT_MET: 0.0, APPLIES: 1.0, DOES_NOT_APPLY: 0.0, CANNOT_TELL: None} | {
    choice: RATINGS[rating] for rating, choice in LEVELS.items()
}


def load_reviews(run: StoredRun, place: Path) -> Reviews | None:
    """The labels in `place`, a review folder or a run that holds one. `run` may be any regrade of the reviewed run."""
    if find_database(place) is None:
        return None
    with Database.open(place, answers.KIND, read_only=True) as database:
        require_same_replies(database, run)
        return stored_reviews(database)


def stored_reviews(database: Database) -> Reviews:
    sample = {row["task"]: Drawn(*row) for row in database.rows("SELECT * FROM drawn ORDER BY rowid")}
    labels, skips, notes = [], [], []
    for person in everyone(database):
        for assignment in answers.assignments_of(database, person.id):
            if assignment.skip is not None:
                skips.append(Skip(person.name, assignment.task, assignment.skip))
                continue
            questions = material_for(database, assignment.task).questions
            for question, (choice, note) in zip(questions, answers.answers_to(database, assignment), strict=True):
                key = ReplyKey(assignment.task, sample=sample[assignment.task].sample, step=question.step)
                if choice is None and note:
                    notes.append(Label(person.name, key, question.criterion, None, note))
                elif choice is not None:
                    value = _VALUES[choice] if choice in _VALUES else float(choice)
                    labels.append(Label(person.name, key, question.criterion, value, note, choice not in _LEFT_OUT))
    return Reviews(sample=tuple(sample.values()), labels=tuple(labels), skips=tuple(skips), notes=tuple(notes))


def reviewed_run(database: Database) -> StoredRun:
    folder = Path(os.path.normpath(database.path.resolve().parent / database.get("run")))
    if not os.path.isfile(folder / "run.db"):
        raise MindgaugeError(f"The reviewed run is no longer at {folder}. Name it with --run.")
    return StoredRun.open(folder)


def require_same_replies(database: Database, run: StoredRun) -> None:
    """Labels for other replies, or chances from another set of tasks, would give a wrong score that looks right."""
    if database.get("tasks_sha256") != run.tasks_sha256:
        raise MindgaugeError(f"{database.path} was drawn from other tasks than those of {run.folder}.")
    if database.get("flow") != kind_of(run.manifest.protocol).reviewing.fingerprint(run):
        raise MindgaugeError(f"{database.path} was rated by another question flow than that of {run.folder}.")
    tasks = {task.id: task for task in run.tasks}
    for task, sample, sha256 in database.rows("SELECT task, sample, sha256 FROM replies JOIN drawn USING (task)"):
        if reply_sha256(run, tasks[task], sample) != sha256:
            raise MindgaugeError(
                f"{database.path} is a review of other replies than those of {run.folder}: task {task} differs."
            )


def reply_sha256(run: StoredRun, task: Task, sample: int) -> str:
    replies = [run.replies.get(key) for key in judged_items(run, task, sample)]
    texts: list[object] = [reply and reply.text for reply in replies]
    # What format 1 could not hold is added only where there is any, so that its reviews keep their hashes.
    for reply in filter(None, replies):
        texts += reply.events
        if not run.manifest.protocol.scripted:
            texts += [(turn.role, turn.content, turn.events) for turn in (*(reply.transcript or ()), *reply.unanswered)]
    return digest(json.dumps(texts))
