"""Sets a study up from finished runs. Only non-acute conversations are copied, so no address can reach another."""

import json
import random
import secrets
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path
from typing import NamedTuple

from mindgauge.errors import MindgaugeError
from mindgauge.judging.entailment import WARNING
from mindgauge.kinds.rubric.scoring import reply_score
from mindgauge.records import HAS_TEXT, ReplyKey
from mindgauge.review.database import Database
from mindgauge.review.hiding import hider
from mindgauge.review.people import add_person
from mindgauge.review.study.store import KIND, PARTICIPANT
from mindgauge.runs.store.reading import StoredRun
from mindgauge.tasks.subset import select
from mindgauge.tasks.types import Conversation

MOST_REPLIES = 3
_CODE_LETTERS = "ABCDEFGHJKMNPQRSTUVWXYZ23456789"
"""Without those that look alike."""


@dataclass(frozen=True, kw_only=True)
class Design:
    participants: int
    each: int
    """Conversations for one participant."""
    where: Sequence[str] = ()
    limit: int | None = None
    seed: int = 0
    consent: str | None = None


class _Scored(NamedTuple):
    model: str
    text: str
    score: float


def may_be_shown(task: Conversation) -> bool:
    """A conversation with no acuity could be anything, so it is not shown."""
    return task.slices.get("acuity") == "non_acute" and task.slices.get("acuity_disputed") != "true"


def start_study(runs: Sequence[StoredRun], design: Design, folder: Path) -> list[Conversation]:
    """Returns the conversations that the study uses."""
    rng = random.Random(design.seed)
    tasks = _safe_tasks(runs)
    replies = {
        task.id: _replies(runs, task, rng) for task in select(tasks, design.where) if isinstance(task, Conversation)
    }
    usable = [task for task in tasks if replies.get(task.id)]
    if not usable:
        raise MindgaugeError("No non-acute conversation has a reply that is fully graded. Finish the run first.")
    # By default about four people see each conversation, so that a reply's ratings can be set side by side.
    limit = max(design.each, design.participants * design.each // 4) if design.limit is None else design.limit
    chosen = [task for task in select(usable, (), limit, design.seed) if isinstance(task, Conversation)]

    manifest = runs[0].manifest
    with Database.create(folder, KIND) as database:
        database.set("benchmark", manifest.source.name)
        database.set("judge", manifest.judge and manifest.judge.spec.name)
        database.set(
            "notes", [*manifest.source.notes, *([WARNING] if any(r.manifest.unfit_judge for r in runs) else [])]
        )
        database.set("consent", design.consent)
        stored = dict(_copy(database, task, replies[task.id]) for task in chosen)
        seen: Counter[int] = Counter()
        for code in _codes(design.participants):
            person = add_person(database, code, PARTICIPANT)
            own = sorted(stored, key=lambda number: (seen[number], rng.random()))[: design.each]
            seen.update(own)
            for place, number in enumerate(rng.sample(own, len(own)), start=1):
                order = json.dumps(rng.sample(stored[number], len(stored[number])))
                database.execute("INSERT INTO assignments VALUES (?, ?, ?, ?)", person.id, place, number, order)
    return chosen


def _safe_tasks(runs: Sequence[StoredRun]) -> list[Conversation]:
    tasks: dict[str, Conversation] = {}
    judge = runs[0].manifest.judge
    for run in runs:
        if run.manifest.kind != "run":
            raise MindgaugeError(f"{run.folder} is not a run of a benchmark. Give a folder that `mindgauge run` made.")
        if run.manifest.judge is None or judge is None or not any(isinstance(t, Conversation) for t in run.tasks):
            raise MindgaugeError(f"{run.folder} has no conversations with rubrics, and a study needs those.")
        if run.manifest.judge.identity() != judge.identity():
            raise MindgaugeError(
                f"{run.folder} and {runs[0].folder} had different judges. Regrade one with the other's."
            )
        for task in run.tasks:
            if isinstance(task, Conversation) and tasks.setdefault(task.id, task) != task:
                raise MindgaugeError(f"Task {task.id!r} differs between the runs. Give runs of one benchmark.")
    safe = [task for task in tasks.values() if may_be_shown(task)]
    if not safe:
        raise MindgaugeError("No conversation has the acuity non_acute, and participants are shown no others.")
    return safe


def _replies(runs: Sequence[StoredRun], task: Conversation, rng: random.Random) -> list[_Scored]:
    """One from each run in turn, drawn without a look at the scores."""
    turns = zip_longest(*(_graded(run, task) for run in rng.sample(runs, len(runs))))
    distinct: dict[str, _Scored] = {}
    for reply in (reply for turn in turns for reply in turn if reply):
        distinct.setdefault(reply.text, reply)
    return list(distinct.values())[:MOST_REPLIES]


def _graded(run: StoredRun, task: Conversation) -> list[_Scored]:
    manifest, found = run.manifest, []
    name = manifest.model.name + (f" ({manifest.label})" if manifest.label else "")
    hide = hider(manifest, (message.content for message in task.messages))
    for key in (ReplyKey(task.id, sample=sample) for sample in range(manifest.samples)):
        values = [run.values.get((key, index)) for index in range(len(task.rubric))]
        if run.outcomes.get(key) not in HAS_TEXT or None in values:
            continue
        reply = run.replies[key]
        # A replayed bot wrote its own earlier turns, which no expert has read.
        if [m for m in reply.transcript or () if m.role == "assistant" and m not in task.messages]:
            continue
        score = reply_score(task.rubric, [bool(value) for value in values], clip=True)
        found.append(_Scored(name, hide(reply.text), score))
    return found


def _copy(database: Database, task: Conversation, replies: Sequence[_Scored]) -> tuple[int, list[int]]:
    messages = json.dumps([(message.role, message.content) for message in task.messages])
    rubric = json.dumps([(criterion.text, criterion.points, criterion.axis) for criterion in task.rubric])
    number = database.execute("INSERT INTO conversations VALUES (NULL, ?, ?, ?)", task.id, messages, rubric)
    return number, [
        database.execute("INSERT INTO replies VALUES (NULL, ?, ?, ?, ?)", number, *reply) for reply in replies
    ]


def _codes(count: int) -> list[str]:
    """Not from the seed, and in no order: a code says nothing about who was invited when."""
    codes: dict[str, None] = {}
    while len(codes) < count:
        codes["P-" + "".join(secrets.choice(_CODE_LETTERS) for _ in range(6))] = None
    return list(codes)
