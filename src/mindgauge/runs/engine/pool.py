"""Lets separate direct calls share a model's connections and its limit on calls in flight."""

import asyncio
import atexit
import os
import threading
from collections import Counter
from collections.abc import AsyncIterator, Coroutine, Hashable
from contextlib import asynccontextmanager
from functools import cache
from typing import Any, TypeVar

from mindgauge.models.types import ModelSpec
from mindgauge.runs.engine.direct import Direct
from mindgauge.runs.engine.pace import Pace
from mindgauge.runs.store.rows import Role

T = TypeVar("T")
_MOST_IDLE = 8
_POOLS: dict[asyncio.AbstractEventLoop, "_Pool"] = {}


class _Pool:
    def __init__(self) -> None:
        self.open: dict[Hashable, Direct] = {}
        self.users: Counter[Hashable] = Counter()
        self.lifetime = self._until_shutdown()

    async def _until_shutdown(self) -> AsyncIterator[None]:
        """An event loop closes its unfinished generators as it ends, and gives no other notice."""
        try:
            yield
        finally:
            del _POOLS[asyncio.get_running_loop()]
            for direct in self.open.values():
                await direct.aclose()


@asynccontextmanager
async def shared(role: Role, spec: ModelSpec, pace: Pace) -> AsyncIterator[Direct]:
    if (loop := asyncio.get_running_loop()) not in _POOLS:
        _POOLS[loop] = _Pool()
        await anext(_POOLS[loop].lifetime)
    # Keys, addresses and proxies come from the environment, which may change between two calls.
    pool, key = _POOLS[loop], (role, repr(spec), id(spec.function), pace, hash(frozenset(os.environ.items())))
    direct = pool.open[key] = pool.open.pop(key) if key in pool.open else Direct(role, spec, pace)
    pool.users[key] += 1
    try:
        yield direct
    finally:
        pool.users -= Counter([key])
        for idle in [pool.open.pop(key) for key in [key for key in pool.open if not pool.users[key]][:-_MOST_IDLE]]:
            await idle.aclose()


def on_shared_loop(work: Coroutine[Any, Any, T]) -> T:
    """Waits for work on a loop that outlives it, from any thread and also inside a notebook's running loop."""
    result = asyncio.run_coroutine_threadsafe(work, _loop(os.getpid()))
    try:
        return result.result()
    finally:
        result.cancel()


@cache
def _loop(process: int) -> asyncio.AbstractEventLoop:
    """One for each process, since a fork takes no thread with it."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, daemon=True).start()

    @atexit.register
    def close() -> None:
        if os.getpid() == process:
            asyncio.run_coroutine_threadsafe(loop.shutdown_asyncgens(), loop).result(timeout=5)

    return loop
