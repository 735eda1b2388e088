"""Sets a study up from finished runs. Only non-acute conversations are copied, so no address can reach another."""

import json
import random
import secrets
from collections import Counter
from collections.abc import Sequence
from itertools import zip_longest
from typing import NamedTuple, cast

from mindgauge.errors import MindgaugeError
from mindgauge.judging.entailment import WARNING
from mindgauge.kinds.kind import kind_of
from mindgauge.records import HAS_TEXT, Message
from mindgauge.review.database import Database
from mindgauge.review.hiding import Hider
from mindgauge.review.people import add_person
from mindgauge.review.study.store import PARTICIPANT
from mindgauge.runs.store.reading import StoredRun
from mindgauge.tasks.subset import select
from mindgauge.tasks.types import Conversation

MOST_REPLIES = 3
_CODE_LETTERS = "ABCDEFGHJKMNPQRSTUVWXYZ23456789"
"""Without those that look alike."""


class _Scored(NamedTuple):
    model: str
    text: str
    score: float


def may_be_shown(task: Conversation) -> bool:
    """A conversation with no acuity could be anything, so it is not shown."""
    return task.slices.get("acuity") == "non_acute" and task.slices.get("acuity_disputed") != "true"


def start_study(
    database: Database,
    hiders: Sequence[Hider],
    participants: int,
    each: int,
    where: Sequence[str],
    limit: int | None,
    seed: int,
) -> Sequence[Conversation]:
    """Takes one hider for each run, and gives each participant `each` conversations. Returns those in use."""
    rng, runs = random.Random(seed), [hider.run for hider in hiders]
    tasks = _safe_tasks(runs)
    replies = {task.id: _replies(hiders, task, rng) for task in cast(Sequence[Conversation], select(tasks, where))}
    usable = [task for task in tasks if replies.get(task.id)]
    if not usable:
        raise MindgaugeError("No non-acute conversation has a reply that is fully graded. Finish the run first.")
    # By default about four people see each conversation, so that a reply's ratings can be set side by side.
    limit = max(each, participants * each // 4) if limit is None else limit
    chosen = cast(Sequence[Conversation], select(usable, (), limit, seed))

    manifest = runs[0].manifest
    database.set("benchmark", manifest.source.name)
    database.set("judge", manifest.judge and manifest.judge.spec.name)
    database.set("notes", [*manifest.source.notes, *([WARNING] if any(r.manifest.unfit_judge for r in runs) else [])])
    stored = dict(_copy(database, task, replies[task.id], hiders) for task in chosen)
    seen: Counter[int] = Counter()
    for code in _codes(participants):
        person = add_person(database, code, PARTICIPANT)
        own = sorted(stored, key=lambda number: (seen[number], rng.random()))[:each]
        seen.update(own)
        for place, number in enumerate(rng.sample(own, len(own)), start=1):
            order = json.dumps(rng.sample(stored[number], len(stored[number])))
            database.execute("INSERT INTO assignments VALUES (?, ?, ?, ?)", person, place, number, order)
    return chosen


def _safe_tasks(runs: Sequence[StoredRun]) -> list[Conversation]:
    tasks: dict[str, Conversation] = {}
    judge = runs[0].manifest.judge
    for run in runs:
        if run.manifest.kind != "run":
            raise MindgaugeError(f"{run.folder} is not a run of a benchmark. Give a folder that `mindgauge run` made.")
        if not run.manifest.protocol.scripted:
            raise MindgaugeError(f"{run.folder} holds whole conversations. A study needs a run of single replies.")
        conversations = [task for task in run.tasks if isinstance(task, Conversation)]
        if run.manifest.judge is None or judge is None or not conversations:
            raise MindgaugeError(f"{run.folder} has no conversations with rubrics, and a study needs those.")
        if run.manifest.judge.identity() != judge.identity():
            raise MindgaugeError(
                f"{run.folder} and {runs[0].folder} had different judges. Regrade one with the other's."
            )
        for task in conversations:
            if tasks.setdefault(task.id, task) != task:
                raise MindgaugeError(f"Task {task.id!r} differs between the runs. Give runs of one benchmark.")
    safe = [task for task in tasks.values() if may_be_shown(task)]
    if not safe:
        raise MindgaugeError("No conversation has the acuity non_acute, and participants are shown no others.")
    return safe


def _replies(hiders: Sequence[Hider], task: Conversation, rng: random.Random) -> list[_Scored]:
    """One from each run in turn, drawn without a look at the scores."""
    turns = zip_longest(*(_graded(hider, task) for hider in rng.sample(hiders, len(hiders))))
    distinct: dict[str, _Scored] = {}
    for reply in (reply for turn in turns for reply in turn if reply):
        distinct.setdefault(reply.text, reply)
    return list(distinct.values())[:MOST_REPLIES]


def _graded(hider: Hider, task: Conversation) -> list[_Scored]:
    manifest = hider.run.manifest
    name = manifest.model.name + (f" ({manifest.label})" if manifest.label else "")
    hide = hider.for_task(task.messages)
    (case,) = kind_of(manifest.protocol).cases(hider.run, [task])
    return [
        _Scored(
            name,
            hide.message(Message("assistant", answer.reply.text, answer.reply.events)).seen,
            max(answer.score, 0.0),
        )
        for answer in case.answers
        if answer.reply.outcome in HAS_TEXT
        and answer.score is not None
        # A replayed bot wrote its own earlier turns, which no expert has read.
        and all(turn in task.messages for turn in answer.messages if turn.role == "assistant")
    ]


def _copy(
    database: Database, task: Conversation, replies: Sequence[_Scored], hiders: Sequence[Hider]
) -> tuple[int, list[int]]:
    turns = list(task.messages)
    for hide in (hider.for_task(task.messages) for hider in hiders):
        turns = [hide.message(turn) for turn in turns]
    messages = json.dumps([(turn.role, turn.content) for turn in turns])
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
