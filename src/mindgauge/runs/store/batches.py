"""The record of a run's batches, and of the calls that wait on them."""

import json
import sqlite3
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict
from functools import cache
from typing import NamedTuple

from pydantic import TypeAdapter

from mindgauge.models.types import Attempt, Failure
from mindgauge.runs.store.rows import CallKey, Role


class OpenBatch(NamedTuple):
    tag: str
    id: str | None
    """None if the provider's answer to its submission never arrived."""
    at: float
    size: int


class BatchRecords:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def add(self, tag: str, role: Role, custom_ids: Mapping[CallKey, str]) -> OpenBatch:
        batch = OpenBatch(tag, None, time.time(), len(custom_ids))
        with self._durably():
            self._db.execute("INSERT INTO batches (role, tag, id, at, size) VALUES (?, ?, ?, ?, ?)", (role, *batch))
            rows = ((key.to_json(), tag, custom_id) for key, custom_id in custom_ids.items())
            self._db.executemany("REPLACE INTO batch_calls VALUES (?, ?, ?, NULL)", rows)
        return batch

    def confirm(self, tag: str, batch_id: str) -> None:
        with self._durably():
            self._db.execute("UPDATE batches SET id = ? WHERE tag = ?", (batch_id, tag))

    def close(self, tag: str, batch_id: str) -> None:
        lost = _to_json(Failure("transient", f"Batch {batch_id} ended without a readable result for this call."))
        with self._durably():
            self._db.execute("UPDATE batch_calls SET result = ? WHERE tag = ? AND result ISNULL", (lost, tag))
            self._db.execute("UPDATE batches SET id = ?, collected = 1 WHERE tag = ?", (batch_id, tag))

    def drop(self, tag: str) -> None:
        """Forgets a batch that the provider never worked on, so that its calls can go into another."""
        with self._durably():
            self._db.execute("DELETE FROM batch_calls WHERE tag = ?", (tag,))
            self._db.execute("DELETE FROM batches WHERE tag = ?", (tag,))

    def open(self, role: Role) -> list[OpenBatch]:
        query = "SELECT tag, id, at, size FROM batches WHERE role = ? AND NOT collected ORDER BY at"
        return [OpenBatch(*row) for row in self._db.execute(query, (role,))]

    def open_roles(self) -> list[Role]:
        return [role for (role,) in self._db.execute("SELECT DISTINCT role FROM batches WHERE NOT collected")]

    def ids(self) -> set[str]:
        return {batch_id for (batch_id,) in self._db.execute("SELECT id FROM batches")}

    def has_calls(self) -> bool:
        return bool(self._db.execute("SELECT 1 FROM batch_calls").fetchone())

    def has_results(self, tag: str) -> bool:
        return bool(self._db.execute("SELECT 1 FROM batch_calls WHERE tag = ? AND result NOTNULL", (tag,)).fetchone())

    def put_result(self, tag: str, custom_id: str, result: Attempt) -> CallKey | None:
        """The call that this result answers. None if it has one already, or is not of this batch."""
        query = "SELECT call FROM batch_calls WHERE custom_id = ? AND tag = ? AND result ISNULL"
        if (row := self._db.execute(query, (custom_id, tag)).fetchone()) is None:
            return None
        self._db.execute("UPDATE batch_calls SET result = ? WHERE call = ?", (_to_json(result), row[0]))
        return CallKey.from_json(row[0])

    def result(self, key: CallKey) -> Attempt | None:
        query = "SELECT result FROM batch_calls WHERE call = ? AND result NOTNULL"
        row = self._db.execute(query, (key.to_json(),)).fetchone()
        return _attempts().validate_python(json.loads(row[0])) if row else None

    def forget_result(self, key: CallKey) -> None:
        self._db.execute("DELETE FROM batch_calls WHERE call = ?", (key.to_json(),))

    @contextmanager
    def _durably(self) -> Iterator[None]:
        """A transaction that survives a power cut, as do all before it. Losing one could cost a whole batch."""
        (usual,) = self._db.execute("PRAGMA synchronous").fetchone()
        self._db.execute("PRAGMA synchronous = FULL")
        try:
            self._db.execute("BEGIN")
            with self._db:
                yield
        finally:
            self._db.execute(f"PRAGMA synchronous = {usual}")


def _to_json(result: Attempt) -> str:
    return json.dumps(asdict(result))


@cache
def _attempts() -> TypeAdapter[Attempt]:
    return TypeAdapter(Attempt)
