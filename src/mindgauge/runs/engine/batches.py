"""Calls that go through a provider's Batch API. Each step is stored first, so that no batch is bought twice."""

import asyncio
import itertools
import secrets
import time
from collections.abc import Awaitable, Callable, Iterator
from dataclasses import replace
from typing import NamedTuple, TypeVar

from mindgauge.models.endpoint import Endpoint
from mindgauge.models.types import Attempt, Batching, Failure, Request
from mindgauge.runs.engine.watch import current_watch
from mindgauge.runs.store.batches import BatchRecords, OpenBatch
from mindgauge.runs.store.rows import CallKey, Role
from mindgauge.runs.store.writing import Store

T = TypeVar("T")
MOST_LINES, MOST_BYTES = 50_000, 32 * 2**20
"""Of one batch. Providers take more bytes, but the lines wait in memory."""
RESULTS_KEPT = 30 * 86400
"""Seconds. Providers then delete results, so an older batch that cannot be read is given up."""
FIRST_POLL, SLOWEST_POLL = 0.1, 60.0
LISTING_LAG, LAG_AFTER_ERROR = 30.0, 5.0
"""Seconds to look for a batch whose submission got no answer, or the provider's own error, before sending it again."""
MOST_REFUSALS = 12
"""After this many batches in a row found the queue full, down to a single line, the run stops."""


class BatchTrouble(Exception):
    def __init__(self, role: Role, failure: Failure) -> None:
        self.role, self.failure = role, failure


class _Unconfirmed(NamedTuple):
    """A submission that seemed to fail, but may have made a batch."""

    order: bytes
    failure: Failure
    listed_by: float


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
        self._store, self._records, self._role, self._model = store, BatchRecords(store.db), role, model
        self._endpoint, self._record = endpoint, record
        self._tag = secrets.token_hex(8)
        self._custom_ids: dict[CallKey, str] = {}
        self._lines: list[bytes] = []
        self._bytes = 0
        self._adding = asyncio.Lock()
        self._queue_room: int | None = None
        """Once the account's queue was found full, batches go one at a time, with at most this many lines."""
        self._largest = 0
        """The most lines in a batch since the last collection."""
        self._refusals = self._never_made = 0
        self._unconfirmed: dict[str, _Unconfirmed] = {}

    async def add(self, key: CallKey, request: Request) -> None:
        async with self._adding:
            size = len(self._model.batch_line(f"{self._tag}-{MOST_LINES}", request)) + 1
            if len(self._lines) >= (self._queue_room or MOST_LINES) or self._bytes + size > MOST_BYTES:
                await self.submit()
                if self._queue_room:
                    await self.collect()
            self._custom_ids[key] = f"{self._tag}-{len(self._lines)}"
            self._lines.append(self._model.batch_line(self._custom_ids[key], request))
            self._bytes += size

    async def submit(self) -> None:
        if not self._lines:
            return
        tag, custom_ids, lines = self._tag, self._custom_ids, self._lines
        self._tag, self._custom_ids, self._lines, self._bytes = secrets.token_hex(8), {}, [], 0
        order: bytes = await self._patiently(lambda: self._model.prepare_batch(lines, tag))
        batch = self._records.add(tag, self._role, custom_ids)
        self._largest = max(self._largest, batch.size)

        async def create() -> str | Failure | _Unconfirmed:
            made = await self._model.create_batch(order)
            if isinstance(made, Failure) and made.kind == "transient":
                # A gateway's 502 or 504 says as little as no answer at all.
                lag = LAG_AFTER_ERROR if made.status in (500, 503, 529) else LISTING_LAG
                return _Unconfirmed(order, made, time.time() + lag)
            return made

        made = await self._endpoint.call(create, lambda _: None)
        if isinstance(made, _Unconfirmed):
            self._unconfirmed[tag] = made
        elif isinstance(made, Failure):
            self._records.drop(tag)
            await self._delete(lambda: self._model.discard_order(order))
            if made.kind != "queue_full":
                raise BatchTrouble(self._role, made)
            await self._make_room(batch, made)
        else:
            self._records.confirm(tag, made)

    async def collect(self) -> None:
        """Waits for each open batch, and stores its results."""
        for batch in self._records.open(self._role):
            try:
                await (self._collect(batch, batch.id) if batch.id else self._find(batch))
            except BatchTrouble:
                if time.time() - batch.at < RESULTS_KEPT:
                    raise
                if batch.id:
                    self._records.close(batch.tag, batch.id)
                else:
                    self._records.drop(batch.tag)
        self._largest = 0

    async def _find(self, batch: OpenBatch) -> None:
        """Looks for a batch whose id never arrived. The provider's list can lag behind, so one look is not enough."""
        unconfirmed, others = self._unconfirmed.pop(batch.tag, None), self._records.ids()
        deadline = unconfirmed.listed_by if unconfirmed else batch.at + LISTING_LAG
        for pause in _pauses():
            is_last_look = time.time() >= deadline
            found: list[str] = await self._patiently(lambda: self._model.find_batches(batch.tag, batch.size, batch.at))
            for candidate in found:
                if candidate not in others and await self._collect(batch, candidate):
                    return
                others.add(candidate)
            if is_last_look:
                break
            await asyncio.sleep(min(pause, deadline - time.time()))
        self._records.drop(batch.tag)
        if unconfirmed:
            await self._delete(lambda: self._model.discard_order(unconfirmed.order))
            self._never_made += 1
            if self._never_made > self._endpoint.max_retries:
                raise BatchTrouble(self._role, unconfirmed.failure)

    async def _collect(self, batch: OpenBatch, batch_id: str) -> bool:
        """False if the id was only a candidate, and its results show that it is another batch."""
        for pause in _pauses():
            ended = await self._endpoint.call(lambda: self._model.batch_ended(batch_id), lambda _: None)
            if ended is not False:
                break
            await asyncio.sleep(pause)
        if isinstance(ended, Failure):
            if ended.kind != "queue_full":
                raise BatchTrouble(self._role, ended)
            self._records.drop(batch.tag)
            await self._delete(lambda: self._model.delete_batch(batch_id))
            await self._make_room(batch, ended)
            return True
        await self._patiently(lambda: self._read(batch_id, batch.tag))
        if not (batch.id or self._records.has_results(batch.tag)):
            return False
        self._records.close(batch.tag, batch_id)
        await self._delete(lambda: self._model.delete_batch(batch_id))
        self._refusals = self._never_made = 0
        # The queue may have been full of other work, so batches grow again. A refusal costs nothing.
        if self._queue_room == batch.size:
            self._queue_room = min(batch.size + batch.size // 4 + 1, MOST_LINES)
        return True

    async def _make_room(self, refused: OpenBatch, failure: Failure) -> None:
        # A small batch may be refused only because a large one went before it.
        self._queue_room = max(max(self._largest, refused.size) // 2, 1)
        self._refusals += 1
        if refused.size == 1 and self._refusals >= MOST_REFUSALS:
            advice = "The account's batch queue stays full. Wait for its other batches to end."
            raise BatchTrouble(self._role, replace(failure, message=f"{advice} {failure.message}"))
        await asyncio.sleep(next(itertools.islice(_pauses(), self._refusals, None)))

    async def _read(self, batch_id: str, tag: str) -> Failure | None:
        async for line in self._model.batch_results(batch_id):
            if isinstance(line, Failure):
                return line
            with self._store.transaction():
                if key := self._records.put_result(tag, *line):
                    self._record(key, line[1])
        return None

    async def _delete(self, send: Callable[[], Awaitable[Failure | None]]) -> None:
        """The run does not depend on this, so it is tried only briefly."""
        if failure := await Endpoint(concurrency=1, max_retries=2).call(send, lambda _: None):
            current_watch().messages.append(
                f"Warning: a batch's conversations could not be deleted from the provider's storage. {failure.message}"
            )

    async def _patiently(self, send: Callable[[], Awaitable[T | Failure]]) -> T:
        result = await self._endpoint.call(send, lambda _: None)
        if isinstance(result, Failure):
            raise BatchTrouble(self._role, result)
        return result


def _pauses() -> Iterator[float]:
    pause = FIRST_POLL
    while True:
        yield pause
        pause = min(pause * 1.5, SLOWEST_POLL)
