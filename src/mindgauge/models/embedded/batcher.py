"""Loads an embedded model at its first call, and runs concurrent calls in batches on a worker thread."""

import asyncio
import ctypes
import os
import sys
from abc import ABC, abstractmethod
from collections.abc import Sequence
from concurrent.futures import Future, InvalidStateError, ThreadPoolExecutor
from contextlib import suppress
from typing import Any, Generic, Protocol, TypeVar

from mindgauge.errors import MindgaugeError
from mindgauge.models.embedded.checkpoints import check_source
from mindgauge.models.threads import in_thread

Job = TypeVar("Job")
Result = TypeVar("Result")

_GATHER_SECONDS = 0.02
_TURNS = ThreadPoolExecutor(1, thread_name_prefix="mindgauge-embedded")
"""Embedded models take turns, each with every core. Side by side, their threads would spin waiting for each other."""


def cores() -> int:
    """How many threads to compute with. Small models gain little from more than 8."""
    asked = os.environ.get("OMP_NUM_THREADS", "")
    if asked.isdecimal() and int(asked) > 0:
        return int(asked)
    return min(8, len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1)


class Ticket(Future[Result], Generic[Job, Result]):
    """One call. The worker thread settles it with a result, and the caller may cancel it at any time."""

    def __init__(self, job: Job) -> None:
        super().__init__()
        self.job = job

    def settle(self, result: Result | Exception) -> None:
        with suppress(InvalidStateError):
            self.set_exception(result) if isinstance(result, Exception) else self.set_result(result)


class Worker(Protocol):
    """A loaded model. Both methods run on the worker thread."""

    def work(self, waiting: Sequence[Ticket[Any, Any]]) -> None:
        """Settles at least one of the tickets, which come oldest first. The rest wait for the next turn."""

    def release(self) -> None: ...


W = TypeVar("W", bound=Worker)


class Batcher(ABC, Generic[W]):
    """Raises MindgaugeError if the model at `source`, a folder or a hub name, cannot be loaded or run."""

    def __init__(self, source: str) -> None:
        check_source(source)
        self.source = source
        self._loading: asyncio.Future[W] | None = None
        self._waiting: list[Ticket[Any, Any]] = []
        self._running: asyncio.Task[None] | None = None

    @abstractmethod
    def load(self) -> W: ...

    async def worker(self) -> W:
        self._loading = self._loading or asyncio.wrap_future(in_thread(self.load))
        try:
            # Shielded, so that one caller who gives up does not cancel the loading for the others.
            return await asyncio.shield(self._loading)
        except MindgaugeError:
            raise
        # The tokenizers and CTranslate2 raise bare Exceptions, and a downloaded config can be wrong in any way.
        except Exception as error:
            cause = f"its files lack the setting {error}" if isinstance(error, KeyError) else str(error).rstrip(". ")
            raise MindgaugeError(f"Cannot load local/{self.source}: {cause or type(error).__name__}.") from error

    async def submit(self, job: Any) -> Any:
        worker = await self.worker()
        self._waiting.append(ticket := Ticket[Any, Any](job))
        if self._running is None or self._running.done():
            self._running = asyncio.create_task(self._take_turns(worker))
        try:
            return await asyncio.wrap_future(ticket)
        except Exception as error:
            raise MindgaugeError(f"local/{self.source} failed: {str(error) or type(error).__name__}") from error

    async def aclose(self) -> None:
        """Cancels the waiting calls, and frees the model once the worker thread has finished with it."""
        for pending in (self._loading, self._running, *self._waiting):
            if pending is not None:
                pending.cancel()
        if self._running is not None:
            await asyncio.shield(asyncio.wrap_future(_TURNS.submit((await self.worker()).release)))

    async def _take_turns(self, worker: W) -> None:
        while self._waiting:
            await asyncio.sleep(_GATHER_SECONDS)
            await asyncio.wrap_future(_TURNS.submit(self._turn, worker))
            self._waiting = [ticket for ticket in self._waiting if not ticket.done()]

    def _turn(self, worker: W) -> None:
        if tickets := [ticket for ticket in tuple(self._waiting) if not ticket.done()]:
            try:
                worker.work(tickets)
            except Exception as error:
                for ticket in tickets:
                    ticket.settle(error)
        # glibc keeps what each thread has freed, so the peaks of the two models would add up.
        if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
            trim(0)
