"""Gathering concurrent calls, and working on them off the event loop."""

import asyncio
import ctypes
import os
import sys
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future, InvalidStateError, ThreadPoolExecutor
from contextlib import suppress
from typing import Generic, TypeVar

Job = TypeVar("Job")
Result = TypeVar("Result")

_GATHER_SECONDS = 0.02
_TURNS = ThreadPoolExecutor(1, thread_name_prefix="mindgauge-embedded")
"""Embedded models take turns, each with every core. Side by side, their threads would spin waiting for each other."""


def cores() -> int:
    """The threads to compute with. Small models gain little from more than 8."""
    asked = os.environ.get("OMP_NUM_THREADS", "")
    if asked.isdecimal() and int(asked) > 0:
        return int(asked)
    return min(8, len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1)


class Ticket(Generic[Job, Result]):
    """One call. The working thread settles it; the caller may give up on it at any time."""

    def __init__(self, job: Job) -> None:
        self.job = job
        self.future: Future[Result] = Future()

    @property
    def wanted(self) -> bool:
        return not self.future.done()

    def settle(self, result: Result) -> None:
        with suppress(InvalidStateError):
            self.future.set_result(result)

    def fail(self, error: Exception) -> None:
        with suppress(InvalidStateError):
            self.future.set_exception(error)


class Batcher(Generic[Job, Result]):
    """`work` is given the waiting tickets, oldest first, and settles at least one. The rest wait for its next turn."""

    def __init__(self, work: Callable[[Sequence[Ticket[Job, Result]]], None], release: Callable[[], None]) -> None:
        self._work, self._release = work, release
        self._waiting: list[Ticket[Job, Result]] = []
        self._pump: asyncio.Task[None] | None = None

    async def submit(self, job: Job) -> Result:
        ticket = Ticket[Job, Result](job)
        self._waiting.append(ticket)
        if self._pump is None or self._pump.done():
            self._pump = asyncio.create_task(self._take_turns())
        return await asyncio.wrap_future(ticket.future)

    async def aclose(self) -> None:
        """Cancels the calls that wait, and frees the model once the working thread has left it."""
        for ticket in self._waiting:
            ticket.future.cancel()
        if self._pump is not None:
            self._pump.cancel()
            await asyncio.shield(asyncio.wrap_future(_TURNS.submit(self._release)))

    async def _take_turns(self) -> None:
        while self._waiting:
            await asyncio.sleep(_GATHER_SECONDS)
            await asyncio.wrap_future(_TURNS.submit(self._turn))
            self._waiting = [ticket for ticket in self._waiting if ticket.wanted]

    def _turn(self) -> None:
        tickets = [ticket for ticket in tuple(self._waiting) if ticket.wanted]
        try:
            if tickets:
                self._work(tickets)
        except Exception as error:
            for ticket in tickets:
                ticket.fail(error)
        _return_freed_memory()


def _return_freed_memory() -> None:
    """glibc keeps what each thread has freed, so the peaks of the two models would add up."""
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)


class Once(Generic[Result]):
    """A slow step, such as a download, that begins when first awaited. Its thread never holds up Ctrl-C."""

    def __init__(self, step: Callable[[], Result]) -> None:
        self._step = step
        self._future: Future[Result] = Future()
        self._waiters: set[asyncio.Future[Result]] = set()

    async def get(self) -> Result:
        if not self._future.running() and not self._future.done():
            # A running future cannot be cancelled, so one caller who gives up does not fail the others.
            self._future.set_running_or_notify_cancel()
            threading.Thread(target=self._run, daemon=True).start()
        waiter = asyncio.wrap_future(self._future)
        self._waiters.add(waiter)
        waiter.add_done_callback(self._waiters.discard)
        return await waiter

    def abandon(self) -> None:
        """Cancels the calls that wait."""
        for waiter in tuple(self._waiters):
            waiter.cancel()

    def _run(self) -> None:
        try:
            self._future.set_result(self._step())
        except Exception as error:
            self._future.set_exception(error)
