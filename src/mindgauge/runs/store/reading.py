"""A run folder, opened for reading. Texts are loaded only when asked for."""

import os
import shlex
import sqlite3
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from mindgauge.records import SILENT, Gap, Outcome, Reply, ReplyKey, Verdict
from mindgauge.runs.store.database import FILE, damaged, for_reading
from mindgauge.runs.store.manifest import Manifest, manifest_from_json, task_from_json
from mindgauge.runs.store.rows import KEY, REPLY, VERDICT, CallKey, reply_of, verdict_of
from mindgauge.runs.store.usage import read_usage, tokens_by_call
from mindgauge.tasks.turns import TurnCounts, count_turns, numbered
from mindgauge.tasks.types import Task

_TASKS_IN_PART = 200
VerdictKey = tuple[ReplyKey, int]
"""A reply, and the place of a criterion in its rubric; 0 for a rating."""


@dataclass(frozen=True, eq=False, repr=False)
class StoredRun:
    """A reply or verdict that has not been asked for yet is absent from each of these mappings."""

    folder: Path
    manifest: Manifest
    origin: str
    """Identifies the replies: a run and its regrades share it."""
    tasks: tuple[Task, ...]
    tasks_left: tuple[Task, ...]
    """Further tasks that `--until-decided` stopped short of."""
    tasks_sha256: str
    outcomes: Mapping[ReplyKey, Outcome]
    values: Mapping[VerdictKey, float]
    """The graded verdicts."""
    not_applicable: frozenset[VerdictKey]
    """Those of them whose condition never arose. Their value is 0."""
    turns: Mapping[VerdictKey, int]
    """The first turn that shows each verdict, where it names one."""
    reply_gaps: Mapping[ReplyKey, tuple[Gap, str]]
    verdict_gaps: Mapping[VerdictKey, tuple[Gap, str]]
    """Each with its cause in words."""
    verdicts_by_judge: Mapping[str, int]
    call_deviations: tuple[str, ...]
    usage: Mapping[str, Any]
    in_batches: frozenset[CallKey]
    """Calls that are bought, and whose results have not been taken in yet."""
    is_part: bool = False
    """Whether `tasks` are only some of the run's. Only their texts are loaded then."""

    @classmethod
    def open(cls, folder: str | os.PathLike[str]) -> Self:
        path = Path(folder)
        path = path.parent if path.name == FILE and os.path.isfile(path) else path
        with for_reading(path, thorough=True) as db:
            manifest, meta = read_manifest(db, path)
            try:
                tasks = tuple(task_from_json(row) for (row,) in db.execute("SELECT json FROM tasks ORDER BY position"))
            except ValueError as error:
                raise damaged(path, "a task in it cannot be read") from error
            started = manifest.until_decided.started if manifest.until_decided else len(tasks)
            keys = {row[:4]: ReplyKey(*row[:4]) for row in db.execute(f"SELECT {KEY} FROM replies")}
            graded = "FROM verdicts WHERE value IS NOT NULL"
            try:
                return cls(
                    folder=path,
                    manifest=manifest,
                    origin=meta["origin"],
                    tasks=tasks[:started],
                    tasks_left=tasks[started:],
                    tasks_sha256=meta["tasks_sha256"],
                    outcomes={keys[r[:4]]: r[4] for r in db.execute(f"SELECT {KEY}, outcome FROM replies")},
                    values={(keys[r[:4]], r[4]): r[5] for r in db.execute(f"SELECT {KEY}, item, value {graded}")},
                    not_applicable=frozenset(
                        (keys[r[:4]], r[4]) for r in db.execute(f"SELECT {KEY}, item {graded} AND NOT applies")
                    ),
                    turns={
                        (keys[r[:4]], r[4]): r[5] for r in db.execute(f"SELECT {KEY}, item, turn {graded} AND turn")
                    },
                    reply_gaps={
                        keys[r[:4]]: r[4:]
                        for r in db.execute(f"SELECT {KEY}, gap, detail FROM replies WHERE gap NOTNULL")
                    },
                    verdict_gaps={
                        (keys[r[:4]], r[4]): r[5:]
                        for r in db.execute(f"SELECT {KEY}, item, gap, text FROM verdicts WHERE gap NOTNULL")
                    },
                    verdicts_by_judge=dict(db.execute(f"SELECT judge, count(*) {graded} GROUP BY judge")),
                    call_deviations=tuple(r[0] for r in db.execute("SELECT DISTINCT text FROM deviations ORDER BY 1")),
                    usage=read_usage(db, manifest),
                    in_batches=frozenset(CallKey.from_json(r[0]) for r in db.execute("SELECT call FROM batch_calls")),
                )
            except KeyError as error:
                raise damaged(path, "a part of it is missing") from error

    def parts(self) -> Iterator[Self]:
        """The run a few tasks at a time, so that reading all its texts needs little memory."""
        for start in range(0, len(self.tasks), _TASKS_IN_PART):
            yield replace(self, tasks=self.tasks[start : start + _TASKS_IN_PART], is_part=True)

    def waits_on_batch(self, key: ReplyKey, item: int | None = None) -> bool:
        """Whether a reply does, or with `item` one of its verdicts."""
        if item is None:
            return CallKey("reply", key) in self.in_batches
        calls = (CallKey("criterion", key, item), CallKey("criteria", key), CallKey("rating", key))
        return not self.in_batches.isdisjoint(calls)

    def turn_counts(self, key: ReplyKey) -> TurnCounts:
        outcome = self.outcomes.get(key, "failed")
        return self._turn_counts.get(key) or TurnCounts(int(outcome != "failed"), int(outcome in SILENT), False)

    @cached_property
    def _turn_counts(self) -> Mapping[ReplyKey, TurnCounts]:
        """Each conversation is read and let go, so that a summary never holds them all."""
        if self.manifest.scripted:
            return {}
        each_in_turn = ((ReplyKey(*row[:4]), reply_of(row[4:])) for row in self._select(f"{REPLY} FROM replies"))
        replies = self.replies.items() if self.is_part else each_in_turn
        return {key: count_turns(numbered((), reply, scripted=False)) for key, reply in replies if reply.gap is None}

    @cached_property
    def cut_off(self) -> Counter[tuple[str, ReplyKey]]:
        """By speaker and dialogue, the turns whose last attempt ended at the limit on output tokens."""
        last = f"SELECT {KEY}, outcome, max(rowid) FROM attempts WHERE variant IN ('user', 'chatbot') GROUP BY {KEY}"
        with for_reading(self.folder) as db:
            rows = db.execute(f"SELECT variant, task, sample FROM ({last}) WHERE outcome = 'truncated'")
            return Counter((speaker, ReplyKey(task, sample=sample)) for speaker, task, sample in rows)

    @cached_property
    def replies(self) -> Mapping[ReplyKey, Reply]:
        return {ReplyKey(*row[:4]): reply_of(row[4:]) for row in self._select(f"{REPLY} FROM replies")}

    @cached_property
    def verdicts(self) -> Mapping[VerdictKey, Verdict]:
        rows = self._select(f"item, {VERDICT} FROM verdicts")
        return {(ReplyKey(*row[:4]), row[4]): verdict_of(row[5:]) for row in rows}

    @cached_property
    def verdict_sources(self) -> Mapping[VerdictKey, tuple[str, str, int]]:
        """The judge, mode and repeat of each verdict."""
        rows = self._select("item, judge, mode, repeat FROM verdicts")
        return {(ReplyKey(*row[:4]), row[4]): row[5:] for row in rows}

    @cached_property
    def tokens(self) -> Mapping[tuple[str, ReplyKey, int], tuple[int | None, ...]]:
        """By role, reply and item: the input, output and reasoning tokens as reported, retries included."""
        with for_reading(self.folder) as db:
            rows = tokens_by_call(db, join_turns=not self.manifest.protocol.scripted)
            return {(row[0], ReplyKey(*row[1:5]), row[5]): row[6:] for row in rows}

    def _select(self, columns: str) -> Iterator[Any]:
        ids = [task.id for task in self.tasks] if self.is_part else []
        where = f"WHERE task IN ({','.join('?' * len(ids))})" if self.is_part else ""
        with for_reading(self.folder) as db:
            yield from db.execute(f"SELECT {KEY}, {columns} {where}", ids)


def resume_command(folder: Path) -> str:
    """With the cap and the batch mode of the last command, so that pasting it brings no surprise bill."""
    with for_reading(folder) as db:
        (options,) = db.execute("SELECT value FROM meta WHERE name = 'spending_options'").fetchone() or ("",)
    return f"mindgauge resume {shlex.quote(str(folder))}{options}"


def read_manifest(db: sqlite3.Connection, folder: Path) -> tuple[Manifest, dict[str, str]]:
    """The manifest, and all of the table that holds it."""
    meta = dict(db.execute("SELECT name, value FROM meta"))
    try:
        return manifest_from_json(meta["manifest"]), meta
    except (KeyError, ValueError) as error:
        raise damaged(folder, "its record of the run cannot be read") from error
