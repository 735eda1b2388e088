"""A run folder, opened for writing by the one process that holds its lock."""

import itertools
import os
import re
import sqlite3
import time
import uuid
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

from filelock import FileLock, Timeout

from mindgauge.errors import MindgaugeError
from mindgauge.models.names import reply_file
from mindgauge.models.prices import cost
from mindgauge.models.types import Attempt, Failure, ModelSpec, Usage
from mindgauge.records import Reply, ReplyKey, Verdict
from mindgauge.render.text import repair_surrogates
from mindgauge.runs.store.database import FILE, creating, explained, for_reading, for_writing
from mindgauge.runs.store.manifest import Manifest, differences, manifest_to_json, task_to_json, tasks_digest
from mindgauge.runs.store.reading import read_manifest
from mindgauge.runs.store.rows import (
    CHECK,
    KEY,
    REPLY,
    VERDICT,
    VERDICT_ROW,
    CallKey,
    Role,
    places,
    reply_of,
    reply_row,
    verdict_of,
    verdict_row,
)
from mindgauge.tasks.types import Task

AT_KEY = "task = ? AND variant = ? AND sample = ? AND step = ?"


class Store:
    def __init__(self, folder: Path, db: sqlite3.Connection, manifest: Manifest) -> None:
        self.folder = folder
        self.db = db
        self.manifest = manifest

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Nothing is awaited inside one, so the calls that share the connection never interleave."""
        self.db.execute("BEGIN")
        with self.db:
            yield

    def note_options(self, options: str) -> None:
        self.db.execute("REPLACE INTO meta VALUES ('spending_options', ?)", (options,))

    def put_manifest(self, manifest: Manifest) -> None:
        self.manifest = manifest
        self.db.execute("UPDATE meta SET value = ? WHERE name = 'manifest'", (manifest_to_json(manifest),))

    def reply(self, key: ReplyKey) -> Reply | None:
        row = self.db.execute(f"SELECT {REPLY} FROM replies WHERE {AT_KEY}", key).fetchone()
        return reply_of(row) if row else None

    def graded(self, key: ReplyKey) -> dict[int, Verdict]:
        rows = self.db.execute(f"SELECT item, {VERDICT} FROM verdicts WHERE {AT_KEY} AND gap ISNULL", key)
        return {item: verdict_of(row) for item, *row in rows}

    def was_answered(self, key: ReplyKey) -> bool:
        """Whether a judge has said anything about this reply, readable or not."""
        return bool(
            self.db.execute(
                f"SELECT 1 FROM verdicts WHERE {AT_KEY} AND gap IS NOT 'error' AND mode != ?", (*key, CHECK)
            ).fetchone()
        )

    def put_reply(self, key: ReplyKey, reply: Reply) -> Reply:
        """Gives the reply back as it was stored, so that a judge sees the same text now as after a restart."""
        return reply_of(self.write_reply(key, reply))

    def write_reply(self, key: ReplyKey, reply: Reply) -> Sequence[object]:
        row = reply_row(reply)
        self.db.execute(f"REPLACE INTO replies ({KEY}, {REPLY}) VALUES (?,?,?,?,{places(REPLY)})", (*key, *row))
        return row

    def drop_reply(self, key: ReplyKey) -> None:
        self.db.execute(f"DELETE FROM replies WHERE {AT_KEY}", key)

    def drop_turns(self, key: ReplyKey) -> None:
        """The single messages of the dialogue that has this key."""
        self.db.execute("DELETE FROM replies WHERE task = ? AND variant <> '' AND sample = ?", (key.task, key.sample))

    def put_verdict(self, key: ReplyKey, item: int, verdict: Verdict, mode: str) -> None:
        judge = CHECK if mode == CHECK else self.manifest.judges[-1].spec.name
        self.db.execute(
            f"REPLACE INTO verdicts ({VERDICT_ROW}) VALUES ({places(VERDICT_ROW)})",
            (*key, item, *verdict_row(verdict), judge, mode, self.manifest.repeat),
        )

    def put_attempt(self, key: CallKey, result: Attempt, cost: float | None, *, batch: bool = False) -> None:
        came: tuple[str, str, str | None]
        if isinstance(result, Failure):
            came = (result.kind, repair_surrogates(result.message), None)
        else:
            came = (
                result.outcome,
                repair_surrogates(result.detail),
                result.served_model and repair_surrogates(result.served_model),
            )
            for deviation in result.deviations:
                self.db.execute("INSERT OR IGNORE INTO deviations VALUES (?, ?)", (key.role, deviation))
        u = result.usage
        tokens = (u.input, u.output, u.cache_read, u.cache_write, u.reasoning) if u else (None,) * 5
        self.db.execute(
            "INSERT INTO attempts VALUES (?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,0)",
            (key.role, key.kind, *key.reply, key.item, time.time(), *came, *tokens, cost, batch),
        )


def new_folder(manifest: Manifest) -> Path:
    """A folder under runs/ that no other run has, also when several start in the same second."""
    name = re.sub(r"[^A-Za-z0-9.]+", "-", f"{Path(manifest.source.name).stem[:30]}-{manifest.model.name[-40:]}")
    stem = f"{time.strftime('%Y%m%d-%H%M%S')}-{name.strip('-.')}"
    with explained(Path("runs")):
        Path("runs").mkdir(exist_ok=True)
        for number in itertools.count(1):
            folder = Path("runs", stem if number == 1 else f"{stem}-{number}")
            try:
                folder.mkdir(mode=0o700)
            except FileExistsError:
                continue
            break
    return folder


@contextmanager
def open_store(folder: Path, manifest: Manifest, tasks: Sequence[Task]) -> Iterator[Store]:
    """Starts the run in this folder, or takes it up again."""
    with ExitStack() as stack:
        with explained(folder):
            if folder.exists() and not folder.is_dir():
                raise MindgaugeError(f"{folder} is a file. A run needs a folder.")
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            if not os.listdir(folder):
                folder.chmod(0o700)
            try:
                stack.enter_context(FileLock(folder / "run.lock", mode=0o600).acquire(blocking=False))
            except Timeout:
                raise MindgaugeError(
                    f"Another mindgauge process is already running in {folder}. Wait for it, or use another folder."
                ) from None
            if not (folder / FILE).exists():
                with creating(folder) as new:
                    _describe(new, manifest, tasks)
            # Looked at first without writing, so that a run which is refused stays as it is, byte for byte.
            with for_reading(folder, thorough=True) as found:
                stored = check_same(found, folder, manifest, tasks)
            store = Store(folder, stack.enter_context(for_writing(folder)), manifest)
            with store.transaction():
                _take_up(store, stored, tasks)
        try:
            yield store
        except sqlite3.Error:
            with explained(folder):
                raise


def check_same(db: sqlite3.Connection, folder: Path, manifest: Manifest, tasks: Sequence[Task]) -> Manifest | None:
    """The stored manifest, if it is this run's. None for a run that never got an answer: any other may replace it."""
    stored, meta = read_manifest(db, folder)
    if stored.model_fingerprint != manifest.model_fingerprint and _file_only_grew(db, manifest):
        stored = replace(stored, model_fingerprint=manifest.model_fingerprint)
    changed = differences(stored, manifest)
    if meta.get("tasks_sha256") != tasks_digest(map(task_to_json, tasks)):
        count = db.execute("SELECT count(*) FROM tasks").fetchone()[0]
        changed.insert(0, f"tasks: {count:,} there, another set of {len(tasks):,} now (data, --where, --limit, --seed)")
    if not changed:
        return stored
    paid = "SELECT 1 FROM batches UNION SELECT 1 FROM attempts WHERE input AND outcome <> 'timeout'"
    kept = f"SELECT 1 FROM replies WHERE gap ISNULL UNION {paid}"
    if db.execute(kept).fetchone() is None:
        return None
    advice = "Use another --out."
    if all(line.startswith("judge") for line in changed):
        advice = f"To judge its replies another way: mindgauge regrade {folder} --judge J"
    raise MindgaugeError("\n".join([f"{folder} holds a different run.", *(f"  {line}" for line in changed), advice]))


def _file_only_grew(db: sqlite3.Connection, manifest: Manifest) -> bool:
    """Whether a file of replies still gives each one that is stored, so that missing rows can be added to it."""
    if (file := reply_file(manifest.model)) is None:
        return False
    for *key, text in db.execute(f"SELECT {KEY}, text FROM replies WHERE gap ISNULL"):
        found = file.look_up(ReplyKey(*key))
        if isinstance(found, Failure) or repair_surrogates(found.text) != text:
            return False
    return True


def _reprice(db: sqlite3.Connection, role: Role, before: ModelSpec, now: ModelSpec) -> None:
    """A price that is given late, or corrected, also applies to the calls that are stored."""
    if now.price not in (None, before.price):
        rows = db.execute(
            "SELECT rowid, batch, input, output, cache_read, cache_write FROM attempts "
            "WHERE role = ? AND input NOTNULL AND NOT inherited",
            (role,),
        )
        costs = [(cost(now, Usage(*tokens), batch=batch), rowid) for rowid, batch, *tokens in rows]
        db.executemany("UPDATE attempts SET cost = ? WHERE rowid = ?", costs)


def _take_up(store: Store, stored: Manifest | None, tasks: Sequence[Task]) -> None:
    wanted = store.manifest
    if stored is None:
        for table in ("meta", "tasks", "attempts", "replies", "verdicts", "deviations"):
            store.db.execute(f"DELETE FROM {table}")
        _describe(store.db, wanted, tasks)
        return
    _reprice(store.db, "model", stored.model, wanted.model)
    for role, user in wanted.user_specs.items():
        _reprice(store.db, role, stored.user_specs[role], user)
    if stored.judges:
        _reprice(store.db, "judge", stored.judges[-1].spec, wanted.judges[-1].spec)
    # Addresses, keys' names, prices and the group follow the latest command.
    latest = replace(stored, model=wanted.model, users=wanted.users, judge=wanted.judge, gap_judges=wanted.gap_judges)
    store.put_manifest(replace(latest, group=wanted.group or stored.group))


def _describe(db: sqlite3.Connection, manifest: Manifest, tasks: Sequence[Task]) -> None:
    db.executemany("INSERT INTO tasks VALUES (?, ?, ?)", ((i, t.id, task_to_json(t)) for i, t in enumerate(tasks)))
    meta = {
        "manifest": manifest_to_json(manifest),
        "tasks_sha256": tasks_digest(row for (row,) in db.execute("SELECT json FROM tasks")),
        "origin": manifest.replies_from or uuid.uuid4().hex,
    }
    db.executemany("INSERT INTO meta VALUES (?, ?)", meta.items())
