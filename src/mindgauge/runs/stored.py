"""A run folder, opened for reading. Texts are loaded only when asked for."""

import os
import sqlite3
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from mindgauge.runs.database import FILE, damaged, for_reading
from mindgauge.runs.manifest import Manifest, manifest_from_json, task_from_json
from mindgauge.runs.rows import KEY, REPLY, VERDICT, reply_of, verdict_of
from mindgauge.runs.usage import read_usage
from mindgauge.scoring.records import Gap, Outcome, Reply, ReplyKey, Verdict
from mindgauge.tasks.types import Task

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
    tasks_sha256: str
    outcomes: Mapping[ReplyKey, Outcome]
    values: Mapping[VerdictKey, float]
    """The graded verdicts."""
    reply_gaps: Mapping[ReplyKey, tuple[Gap, str]]
    verdict_gaps: Mapping[VerdictKey, tuple[Gap, str]]
    """Each with its cause in words."""
    verdicts_by_judge: Mapping[str, int]
    call_deviations: tuple[str, ...]
    usage: Mapping[str, Any]
    open_batches: int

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
            keys = {row[:4]: ReplyKey(*row[:4]) for row in db.execute(f"SELECT {KEY} FROM replies")}
            graded = "FROM verdicts WHERE value IS NOT NULL"
            try:
                return cls(
                    folder=path,
                    manifest=manifest,
                    origin=meta["origin"],
                    tasks=tasks,
                    tasks_sha256=meta["tasks_sha256"],
                    outcomes={keys[r[:4]]: r[4] for r in db.execute(f"SELECT {KEY}, outcome FROM replies")},
                    values={(keys[r[:4]], r[4]): r[5] for r in db.execute(f"SELECT {KEY}, item, value {graded}")},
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
                    open_batches=db.execute("SELECT count(*) FROM batches WHERE NOT collected").fetchone()[0],
                )
            except KeyError as error:
                raise damaged(path, "a part of it is missing") from error

    @cached_property
    def replies(self) -> Mapping[ReplyKey, Reply]:
        with for_reading(self.folder) as db:
            return {ReplyKey(*row[:4]): reply_of(row[4:]) for row in db.execute(f"SELECT {KEY}, {REPLY} FROM replies")}

    @cached_property
    def verdicts(self) -> Mapping[VerdictKey, Verdict]:
        with for_reading(self.folder) as db:
            rows = db.execute(f"SELECT {KEY}, item, {VERDICT} FROM verdicts")
            return {(ReplyKey(*row[:4]), row[4]): verdict_of(row[5:]) for row in rows}

    @cached_property
    def verdict_sources(self) -> Mapping[VerdictKey, tuple[str, str, int]]:
        """The judge, mode and repeat of each verdict."""
        with for_reading(self.folder) as db:
            rows = db.execute(f"SELECT {KEY}, item, judge, mode, repeat FROM verdicts")
            return {(ReplyKey(*row[:4]), row[4]): row[5:] for row in rows}


def read_manifest(db: sqlite3.Connection, folder: Path) -> tuple[Manifest, dict[str, str]]:
    """The manifest, and all of the table that holds it."""
    meta = dict(db.execute("SELECT name, value FROM meta"))
    try:
        return manifest_from_json(meta["manifest"]), meta
    except (KeyError, ValueError) as error:
        raise damaged(folder, "its record of the run cannot be read") from error
