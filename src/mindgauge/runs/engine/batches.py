"""Calls that go through a provider's Batch API. Each step is stored first, so that no batch is bought twice."""

import asyncio
import json
import secrets
import time
from collections.abc import Awaitable, Callable
from dataclasses import asdict
from typing import TypeVar

from mindgauge.models.endpoint import Endpoint
from mindgauge.models.types import Attempt, Batching, Completion, Failure, Request, Usage
from mindgauge.runs.store.rows import CallKey, Role
from mindgauge.runs.store.writing import Store

T = TypeVar("T")
MOST_LINES, MOST_BYTES = 50_000, 32 * 2**20
"""Of one batch. Providers take more bytes, but the lines wait in memory."""
RESULTS_KEPT = 30 * 86400
"""Seconds. Providers then delete results, so an older batch that cannot be read is given up."""
FIRST_POLL, SLOWEST_POLL = 0.1, 60.0


class BatchTrouble(Exception):
    def __init__(self, role: Role, failure: Failure) -> None:
        self.role, self.failure = role, failure


class Batches:
    """The batches of the model or of the judge."""

    def __init__(
        self,
        store: Store,
        role: Role,
        model: Batching,
        endpoint: Endpoint,
        record: Callable[[CallKey, Attempt], None],
    ) -> None:
        self._store, self._db, self._role, self._model = store, store.db, role, model
        self._endpoint, self._record = endpoint, record
        self._tag = secrets.token_hex(8)
        self._lines: list[tuple[CallKey, str, bytes]] = []
        self._bytes = 0
        self._submitting = asyncio.Lock()

    async def add(self, key: CallKey, request: Request) -> None:
        async with self._submitting:
            size = len(self._model.batch_line(f"{self._tag}-{MOST_LINES}", request)) + 1
            if len(self._lines) == MOST_LINES or self._bytes + size > MOST_BYTES:
                await self.submit()
            custom_id = f"{self._tag}-{len(self._lines)}"
            self._lines.append((key, custom_id, self._model.batch_line(custom_id, request)))
            self._bytes += size

    async def submit(self) -> None:
        if not self._lines:
            return
        tag, lines = self._tag, self._lines
        self._tag, self._lines, self._bytes = secrets.token_hex(8), [], 0
        with self._store.transaction():
            self._db.execute(
                "INSERT INTO batches VALUES (?, ?, NULL, ?, ?, 0)", (tag, self._role, time.time(), len(lines))
            )
            self._db.executemany(
                "REPLACE INTO batch_calls VALUES (?, ?, ?, NULL)", ((key.to_json(), tag, id_) for key, id_, _ in lines)
            )
        tried = False

        async def send() -> str | Failure | None:
            nonlocal tried
            # An attempt that seemed to fail may still have made the batch. If so, collecting will find it.
            if tried and (made := await self._candidates(tag)):
                return made if isinstance(made, Failure) else None
            tried = True
            return await self._model.submit_batch([line for _, _, line in lines], tag)

        self._db.execute("UPDATE batches SET id = ? WHERE tag = ?", (await self._patiently(send), tag))

    async def collect(self) -> None:
        """Waits for each open batch, and stores its results."""
        waiting = "SELECT tag, id, at FROM batches WHERE role = ? AND NOT collected ORDER BY at"
        for tag, known, submitted in self._db.execute(waiting, (self._role,)).fetchall():
            try:
                await self._collect(tag, known)
            except BatchTrouble:
                if time.time() - submitted < RESULTS_KEPT:
                    raise
                self._close(tag, known)

    async def _collect(self, tag: str, known: str | None) -> None:
        candidates: list[str] = [known] if known else await self._patiently(lambda: self._candidates(tag))
        for candidate in candidates:
            await self._wait(candidate, tag)
            if self._db.execute("SELECT 1 FROM batch_calls WHERE tag = ? AND result NOTNULL", (tag,)).fetchone():
                known = candidate
                break
        self._close(tag, known)

    def _close(self, tag: str, known: str | None) -> None:
        with self._store.transaction():
            if known:
                lost = _to_json(Failure("transient", f"Batch {known} ended without a result for this call."))
                self._db.execute("UPDATE batch_calls SET result = ? WHERE tag = ? AND result ISNULL", (lost, tag))
                self._db.execute("UPDATE batches SET id = ?, collected = 1 WHERE tag = ?", (known, tag))
            else:
                self._db.execute("DELETE FROM batch_calls WHERE tag = ?", (tag,))
                self._db.execute("DELETE FROM batches WHERE tag = ?", (tag,))

    async def _candidates(self, tag: str) -> list[str] | Failure:
        since, size = self._db.execute("SELECT at, size FROM batches WHERE tag = ?", (tag,)).fetchone()
        found = await self._model.find_batches(tag, size, since)
        ours = {batch_id for (batch_id,) in self._db.execute("SELECT id FROM batches")}
        return found if isinstance(found, Failure) else [batch_id for batch_id in found if batch_id not in ours]

    async def _wait(self, batch_id: str, tag: str) -> None:
        pause = FIRST_POLL
        while not await self._patiently(lambda: self._model.batch_ended(batch_id)):
            await asyncio.sleep(pause)
            pause = min(pause * 1.5, SLOWEST_POLL)
        await self._patiently(lambda: self._read(batch_id, tag))

    async def _read(self, batch_id: str, tag: str) -> Failure | None:
        unread = "SELECT call FROM batch_calls WHERE custom_id = ? AND tag = ? AND result ISNULL"
        async for line in self._model.batch_results(batch_id):
            if isinstance(line, Failure):
                return line
            custom_id, result = line
            if row := self._db.execute(unread, (custom_id, tag)).fetchone():
                with self._store.transaction():
                    self._record(CallKey.from_json(row[0]), result)
                    self._db.execute("UPDATE batch_calls SET result = ? WHERE call = ?", (_to_json(result), row[0]))
        return None

    async def _patiently(self, send: Callable[[], Awaitable[T | Failure]]) -> T:
        result = await self._endpoint.call(send, lambda _: None)
        if isinstance(result, Failure):
            raise BatchTrouble(self._role, result)
        return result


def open_roles(store: Store) -> list[Role]:
    return [role for (role,) in store.db.execute("SELECT DISTINCT role FROM batches WHERE NOT collected")]


def waiting_result(store: Store, key: CallKey) -> Attempt | None:
    row = store.db.execute(
        "SELECT result FROM batch_calls WHERE call = ? AND result NOTNULL", (key.to_json(),)
    ).fetchone()
    if row is None:
        return None
    fields = json.loads(row[0])
    fields["usage"] = fields["usage"] and Usage(**fields["usage"])
    return Failure(**fields) if "kind" in fields else Completion(**fields)


def forget_result(store: Store, key: CallKey) -> None:
    store.db.execute("DELETE FROM batch_calls WHERE call = ?", (key.to_json(),))


def _to_json(result: Attempt) -> str:
    return json.dumps(asdict(result))
