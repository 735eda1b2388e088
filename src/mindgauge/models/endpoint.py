"""Retries, backoff and the concurrency limit for one endpoint. The SDKs' own retries are off."""

import asyncio
import random
import time
from collections import deque
from collections.abc import Awaitable, Callable
from typing import TypeVar

from mindgauge.models.types import Failure

T = TypeVar("T")

FIRST_WAIT, LONGEST_WAIT = 0.5, 30.0
"""Seconds of backoff, which double with each retry."""
LONGEST_RETRY_AFTER = 900.0
"""A server that asks for a longer pause gets no retry: the run stops, to be resumed later."""
SLOW_DOWN = 0.7


def is_passing(result: object) -> bool:
    """Whether the same request may well succeed a little later."""
    return isinstance(result, Failure) and result.kind in ("transient", "timeout", "rate_limit")


def asks_too_long(result: object) -> bool:
    return isinstance(result, Failure) and is_passing(result) and (result.retry_after or 0) > LONGEST_RETRY_AFTER


class Endpoint:
    """Limits the calls in flight. The limit shrinks on a rate limit, and grows back slowly while calls succeed."""

    def __init__(self, *, concurrency: int, max_retries: int) -> None:
        self._ceiling = concurrency
        self.max_retries = max_retries
        self._window = float(concurrency)
        self._in_flight = 0
        self._waiting: deque[asyncio.Future[None]] = deque()
        self._slowdowns = 0
        self._paused_until = 0.0

    async def call(self, send: Callable[[], Awaitable[T]], on_retry: Callable[[T], None]) -> T:
        """Returns the last attempt, and passes each earlier one to `on_retry`."""
        retries = 0
        while True:
            result = await self._attempt(send, urgent=retries > 0)
            if not is_passing(result) or asks_too_long(result) or retries == self.max_retries:
                return result
            on_retry(result)
            backoff = min(FIRST_WAIT * 2 ** min(retries, 16), LONGEST_WAIT)
            if isinstance(result, Failure) and result.retry_after is not None:
                # The pause does the waiting. This only keeps retries from all landing at once.
                backoff = min(backoff, result.retry_after / 4 + 0.01)
            await asyncio.sleep(backoff * random.uniform(0.5, 1.0))
            retries += 1

    async def _attempt(self, send: Callable[[], Awaitable[T]], *, urgent: bool) -> T:
        await self._enter(urgent)
        try:
            while (pause := self._paused_until - time.monotonic()) > 0:
                await asyncio.sleep(pause + random.uniform(0, min(pause / 10, 1.0)))
            slowdowns = self._slowdowns
            result = await send()
            self._adapt(result, slowdowns)
            return result
        finally:
            self._leave()

    def _adapt(self, result: object, slowdowns_when_sent: int) -> None:
        if not isinstance(result, Failure):
            self._window = min(self._window + 1 / self._window, self._ceiling)
            return
        if result.retry_after and is_passing(result) and not asks_too_long(result):
            self._paused_until = max(self._paused_until, time.monotonic() + result.retry_after)
        # Calls that were sent together hit a limit together, so they shrink the window only once.
        if result.kind == "rate_limit" and slowdowns_when_sent == self._slowdowns:
            self._slowdowns += 1
            self._window = max(min(self._window, self._in_flight) * SLOW_DOWN, 1.0)

    async def _enter(self, urgent: bool) -> None:
        if self._in_flight < int(self._window) and not self._waiting:
            self._in_flight += 1
            return
        turn = asyncio.get_running_loop().create_future()
        (self._waiting.appendleft if urgent else self._waiting.append)(turn)
        try:
            await turn
        except asyncio.CancelledError:
            if not turn.cancelled():
                self._leave()
            raise

    def _leave(self) -> None:
        self._in_flight -= 1
        while self._waiting and self._in_flight < int(self._window):
            if not (turn := self._waiting.popleft()).done():
                self._in_flight += 1
                turn.set_result(None)
